"""The perf maps that name code that is generated as a program runs."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.faults import expect_health
from harness.margins import margin
from harness.perf_maps import WITH_OWN_TMP
from harness.process import descendants, wait_until
from harness.programs import SOURCES
from harness.stuck_mount import stuck_mount
from harness.true_stacks import assert_true_roots

FOLDER = SOURCES / "runtimes"
CONTAINER = ["unshare", "--pid", "--fork", "--kill-child"]
NOBODY = ["setpriv", "--reuid=nobody", "--regid=1", "--clear-groups"]
FIRST_SLOT = "10000000 40"


class Compiler:
    """A run of programs/runtimes/compiler.c."""

    def __init__(self, spawn, build, *wrapper, flags=()):
        self.process = spawn(*WITH_OWN_TMP, build("runtimes/compiler.c", *flags), *wrapper,
                             "./compiler", stdin=subprocess.PIPE, bufsize=0)
        self.process.wait_for_output("ready")
        self.tmp = Path(f"/proc/{self.process.pid}/root/tmp")
        self.map = self.tmp / f"perf-{self.process.pid}.map"

    def run(self, slot, name):
        self.obey(f"{slot} {name}")

    def obey(self, *lines):
        """It gets them all at once."""
        done = self.process.output.count("done") + len(lines)
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())
        wait_until(lambda: self.process.output.count("done") == done, "the function to return")


@pytest.fixture
def seconds_in(testbed, profctl):
    testbed.start_daemon("--frequency", 499)
    return lambda name: profctl.folded("dump").through("_start", "...", "main", name,
                                                       "builtin").seconds


@pytest.mark.statistical
@pytest.mark.parametrize("wrapper", [[], NOBODY, [*CONTAINER, *NOBODY]],
                         ids=["root", "user", "container"])
def test_a_map_is_read_again_as_it_grows(seconds_in, spawn, build, wrapper):
    compiler = Compiler(spawn, build, *wrapper)
    for slot, name in enumerate(["JS:first file.js:1", "JS:second file.js:9"]):
        compiler.run(slot, name)
        assert seconds_in(name) > margin(0.1)


@pytest.mark.statistical
def test_new_code_at_an_old_address_has_its_own_name(seconds_in, spawn, build):
    compiler = Compiler(spawn, build)
    compiler.run(0, "old")
    assert seconds_in("old") > margin(0.1)
    wait_until(lambda: compiler.run(0, "new") or seconds_in("new") > 0.1, "the new name")
    old_seconds = seconds_in("old")
    compiler.run(0, "new")
    assert seconds_in("old") == old_seconds > margin(0.1)


@pytest.mark.statistical
def test_a_map_that_is_written_last_names_earlier_samples(seconds_in, spawn, build):
    compiler = Compiler(spawn, build)
    for _ in range(6):
        compiler.run(0, "-")
    compiler.map.write_text(f"{FIRST_SLOT} late\n")
    compiler.run(0, "-")  # its /tmp goes with it, so it must give profd a moment, as Java does
    compiler.process.communicate()
    assert seconds_in("late") > margin(0.9)


@pytest.mark.statistical
@pytest.mark.parametrize("first_map", ["", "10000040 40 other\n"], ids=["none", "partial"])
def test_a_later_map_names_what_a_query_left_anonymous(seconds_in, spawn, build, first_map):
    compiler = Compiler(spawn, build)
    if first_map:
        compiler.map.write_text(first_map)
    compiler.run(0, "-")
    unnamed_seconds = seconds_in("[anonymous]")
    assert unnamed_seconds > margin(0.1)
    with compiler.map.open("a", buffering=1) as still_open:  # closing it would notify profd
        still_open.write(f"{FIRST_SLOT} late\n")
        wait_until(lambda: seconds_in("late"), "its name")
    assert (seconds_in("late"), seconds_in("[anonymous]")) == (unnamed_seconds, 0)


@pytest.mark.threads
@pytest.mark.statistical
def test_a_deleted_map_is_read_while_its_process_writes_it(seconds_in, spawn, build):
    compiler = Compiler(spawn, build)
    compiler.run(0, "before")
    assert seconds_in("before") > margin(0.1)
    compiler.map.unlink()
    compiler.run(1, "after")
    assert seconds_in("after") > margin(0.1)


def test_a_map_that_once_did_not_open_is_tried_again(testbed, profctl, spawn, build):
    daemon = testbed.start_daemon("--frequency", 499)
    with stuck_mount(testbed, build("spin.c"), "everything") as mount:
        script = 'mount --bind "$0" /mnt && exec "$@"'
        compiler = Compiler(lambda *command, **options: spawn(
            "unshare", "--mount", "sh", "-c", script, mount.folder, *command, **options), build)
        inside = "nsenter", "--mount", "--target", compiler.process.pid
        compiler.run(0, "early")
        spawn(*inside, "mount", "--move", "/mnt", "/tmp").finish()
        mount.begin_to_fail()
        wait_until(lambda: "perf map of process" in daemon.process.errors, "profd to give up")
        spawn(*inside, "umount", "--lazy", "--no-canonicalize", "/tmp").finish()
    wait_until(lambda: compiler.run(1, "late") or "late" in profctl.folded("dump").functions,
               "its name")


@pytest.mark.statistical
def test_code_that_the_map_leaves_out_takes_no_neighbours_name(seconds_in, spawn, build):
    compiler = Compiler(spawn, build)
    compiler.run(0, "listed")
    compiler.run(1, "-")
    assert seconds_in("[anonymous]") > margin(0.1)
    assert seconds_in("listed") < margin(0.3)


@pytest.mark.statistical
@pytest.mark.parametrize("kind", ["symlink", "fifo", "device", "anothers", "roots-private"])
def test_what_is_not_its_own_file_is_no_map(testbed, seconds_in, profctl, spawn, build, kind):
    compiler = Compiler(spawn, build, *NOBODY)
    secret = compiler.tmp / "secret"
    secret.write_text(f"{FIRST_SLOT} secret\n")
    if kind == "symlink":
        compiler.map.symlink_to("secret")
    elif kind == "fifo":
        os.mkfifo(compiler.map)
    elif kind == "device":
        os.mknod(compiler.map, 0o20666, os.stat("/dev/zero").st_rdev)
    elif kind == "anothers":
        os.chown(secret, 1234, 1234)  # first: for a moment, it would be a valid map of root's
        secret.rename(compiler.map)
    else:
        secret.chmod(0o600)
        secret.rename(compiler.map)
    compiler.run(0, "-")
    assert seconds_in("[anonymous]") > margin(0.1)
    assert "secret" not in profctl.folded("dump").functions
    expect_health(testbed, build)


@pytest.mark.parametrize("steps, names", [
    pytest.param(["fork", "1 parents", ">1 childs"], {"childs"}, id="own-map"),
    pytest.param(["fork", "1 parents", ">1 -"], {"[anonymous]"}, id="no-own-map"),
    pytest.param([("fork", "1 parents"), ">1 -"], {"[anonymous]"}, id="parent-compiles-at-once"),
    pytest.param(["fork", ">0 ="], {"first"}, id="inherited"),
    pytest.param([("+1 last", "fork"), ">2 childs", ">1 =", ">0 ="], {"first", "last", "childs"},
                 id="inherited-beside-its-own"),
    pytest.param(["fork", ">0 childs"], {"childs"}, id="overwritten"),
    pytest.param([("fork", "0 parents"), ">1 childs", ">0 ="], {"childs", "[anonymous]"},
                 id="overwritten-by-the-parent"),
    pytest.param(["fork", ">remap", ">0 -"], {"[anonymous]"}, id="mapped-afresh"),
    pytest.param(["fork", ">1 childs", ">fork", "2 parents", ">>0 =", ">>1 =", ">>2 -"],
                 {"first", "childs", "[anonymous]"}, id="grandchild"),
    pytest.param(["fork", ">grow", ">fork", ">>0 ="], {"first"}, id="grandchild-of-a-compiler"),
    pytest.param(["fork", ">remap", ">0 -", ">fork", ">>0 ="], {"[anonymous]"},
                 id="grandchild-of-code-mapped-afresh"),
])
def test_a_forked_child_has_the_names_of_its_own_code(testbed, profctl, spawn, build, steps, names):
    testbed.start_daemon("--frequency", 499)
    compiler = Compiler(spawn, build)
    compiler.run(0, "first")
    for step in steps:
        compiler.obey(*step if isinstance(step, tuple) else [step])
    assert generated_names(profctl, descendants(compiler.process.pid)[-1]) == names


def generated_names(profctl, pid):
    stacks = profctl.folded("dump", "--pid", pid).through("builtin").stacks
    return {stack.frames[stack.frames.index("builtin") - 1] for stack in stacks}


def test_inherited_code_keeps_its_name_after_the_parent_has_gone(daemon, profctl, spawn, build):
    compiler = Compiler(spawn, build)
    compiler.run(0, "first")
    compiler.obey("fork")
    [child] = descendants(compiler.process.pid)
    with open(f"/proc/{child}/fd/0", "w", buffering=1) as childs_input:
        profctl("status")
        compiler.process.kill()
        compiler.process.wait()
        childs_input.write("0 =\n")
        wait_until(lambda: compiler.process.output.count("done") == 3, "the function to return")
        assert generated_names(profctl, child) == {"first"}


def test_code_in_shared_memory_has_the_same_name_in_a_child(daemon, profctl, spawn, build):
    compiler = Compiler(spawn, build, flags=["-DSHARING=MAP_SHARED"])
    for step in "fork", "0 later", ">0 =":
        compiler.obey(step)
    assert generated_names(profctl, *descendants(compiler.process.pid)) == {"later"}


def having(profile, *parts):
    """The stacks with frames that hold these words, in this order."""
    def matches(stack):
        frames = iter(stack.frames)
        return all(any(part in name for name in frames) for part in parts)
    return profile.where(matches)


UNREAD = pytest.mark.only_versions(where=lambda runtime: not runtime.is_supported)


@UNREAD
@pytest.mark.statistical
def test_a_node_that_profd_cannot_read_is_named_by_its_map(daemon, profctl, node):
    profile = profctl.folded("record", "--show-runtime", "--", *WITH_OWN_TMP, FOLDER / "orders.js",
                             node, "--perf-basic-prof", "--interpreted-frames-native-stack",
                             "--no-turbo-inlining", "orders.js").of("node")
    assert_true_roots(profile.where(lambda stack: any("orders.js" in f for f in stack.frames)))
    assert profile.whole_share > margin(0.9)
    for callees in ["price "], ["encode ", "Stringif"]:
        assert having(profile, "_start", "node::Start", "serve ", *callees).seconds > margin(0.1)


@UNREAD
@pytest.mark.statistical
def test_a_jvm_that_profd_cannot_read_is_named_by_its_map(daemon, profctl, java):
    subprocess.run([java.home / "bin/javac", "-d", ".", FOLDER / "Orders.java"], check=True)
    profile = profctl.folded(
        "record", "--", *WITH_OWN_TMP, "Orders.class", java, "-XX:+PreserveFramePointer",
        "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline", "Orders")
    priced = having(profile, "Orders.price")
    assert_true_roots(priced)
    assert priced.seconds > margin(0.5)
    assert priced.whole_share > margin(0.9)
