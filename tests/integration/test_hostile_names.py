"""One program gives a hostile name to all that it can, and every output keeps it as text."""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.containers import in_container
from harness.faults import Cued
from harness.folded import Profile
from harness.process import wait_until
from harness.programs import SOURCES
from harness.saved_files import STRINGS, TEXT, edit_chunks
from harness.stuck_mount import stuck_mount
from harness.terminal import open_terminal
from harness.testbed import Testbed

# A task's name has room for the first 15 bytes. U+009B starts a control sequence, as ESC [ does.
NAME = b"_\x1b]2;x\x07\nEVIL\xff%n\r\xc2\x9b\xe2\x80\xae\"\\</script><!--%s"
FILE_NAME = os.fsdecode(NAME.replace(b"/", b"|"))
# Holds the place of the sources' folder in the debug data.
BLANK = "/" + "x" * 200
ACTIVE = set("\x1b\x07\r\x9b\u202e")
VIEWS = [
    ["tree"], ["tree", "--inverted"], ["functions"], ["callers", "*EVIL*script*"],
    ["callers", "run"], ["callers", "*"], ["callers", "EVIL"], ["source", "*EVIL*script*"],
    ["source", "run", "--asm"], ["timeline"], ["timeline", "--threads"], ["processes"],
    ["processes", "--libraries"], ["regions"], ["tree", "--region", "none"],
    ["tree", "--since", "mark:none"], ["tree", "--since", "exec:none"],
    ["functions", "--by", "module"], ["functions", "--by", "file", "--sort", "total"],
    ["tree", "--skip", "*EVIL*", "--no-inline"], ["tree", "--skip", "EVIL"],
    ["tree", "--hide", "run;_EVIL"], ["tree", "--thread", "\x1b]2;x"],
    ["tree", "--region", "_\x1b]"], ["tree", "--since", "mark:_\x1b]"],
]
GROUPINGS = ["process", "label", "pid", "thread", "tid", "unit", "container", "user", "none"]
# It also has the separators of a folded stack.
OWNER = NAME + b"; 1"
UNIT = OWNER.replace(b"/", b"|") + b".service"


def expect_inert(data, what):
    text = data.decode()
    assert not ACTIVE & set(text), what
    assert "\nEVIL" not in text, what


@pytest.fixture(scope="module")
def saved(binaries, build):
    with Testbed(binaries) as testbed:
        folder = testbed.folder / FILE_NAME
        (folder / "faults").mkdir(parents=True)
        shutil.copy(SOURCES / "spin.h", folder)
        source = (SOURCES / "faults/ill-named.c").read_bytes()
        (folder / "faults/ill-named.c").write_bytes(
            source.replace(b"SPIN(0.15);", b"SPIN(0.15); // " + NAME.replace(b"\n", b"")))
        built = build.with_libprofd("faults/ill-named.c", f"-fdebug-prefix-map={SOURCES}={BLANK}")
        program = folder / FILE_NAME
        subprocess.run([b"objcopy", b"--redefine-sym", b"inner=" + NAME, built, program],
                       check=True)
        padded = os.fsencode(folder).rjust(len(BLANK), b"/")
        program.write_bytes(program.read_bytes().replace(BLANK.encode(), padded)
                            .replace(b"\0inner\0", b"\0\x1b\nEV\xff\0"))
        done = testbed.profctl("record", "--frequency", 999, "-o", "a.profd", "--", program,
                               os.fsdecode(NAME))
        expect_inert(done.output_bytes + os.fsencode(done.errors), "record")
        yield testbed.folder / "a.profd"


@pytest.fixture(scope="module")
def owned(binaries):
    """A script in a container. Its label, host name and cgroup are hostile."""
    with Testbed(binaries) as testbed:
        script = testbed.folder / "mild.py"
        script.write_text("import time\nwhile time.process_time() < 0.1: sum(range(999))\n")
        path = testbed.folder / "owned.profd"
        done = testbed.profctl("record", "-o", path, "--",
                               *in_container(os.fsdecode(OWNER), "/usr/bin/python3", script))
        expect_inert(done.output_bytes + os.fsencode(done.errors), "record")
        # A file from elsewhere may hold what this daemon would not record.
        cgroups = re.findall(rb"^\d+:[^:]*:(.*)", Path("/proc/self/cgroup").read_bytes(), re.M)
        forged = {b"python3 mild.py": b"python3 " + OWNER, OWNER.split(b"\n")[0]: OWNER,
                  **dict.fromkeys(cgroups, b"/" + UNIT)}
        edit_chunks(path, (STRINGS, TEXT),
                    lambda text: b"\0".join(forged.get(each, each) for each in text.split(b"\0")))
        yield path


def hostile_output(profctl, *arguments):
    """Runs the command as text and as JSON, and returns all that the text run printed."""
    for flags in ["--json"], []:
        done = profctl(*arguments, *flags, status=None, env={"LC_ALL": "C.UTF-8", "COLUMNS": "400"})
        assert done.returncode in (0, 1), done.describe()
        shown = done.output_bytes + os.fsencode(done.errors)
        expect_inert(shown, arguments)
        assert not flags or done.returncode or json.loads(done.output_bytes)
    return shown


@pytest.mark.parametrize("by", GROUPINGS)
def test_labels_containers_and_cgroups(profctl, saved, owned, by):
    for view in ["tree"], ["tree", "--depth", 1], ["timeline"], ["callers", "_start"]:
        shown = hostile_output(profctl, *view, "--by", by, "-i", owned)
        assert b"\\x1b" in shown or by in ("user", "none") or view[0] == "callers", view
    assert b"EVIL" in hostile_output(profctl, "diff", saved, owned, "--by", by)

    for name in "a.folded", "a.firefox.json", "a.html":
        profctl("export", "-i", owned, "--by", by, "-o", name)
        expect_inert(Path(name).read_bytes(), name)
    assert "<!--%s" not in Path("a.html").read_text()
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in open("a.folded")]
    assert {stack.index("_start") for stack in stacks if "<module>" in stack and "_start" in stack
            } == {0 if by == "none" else 1}


def test_waits(profctl):
    name = os.fsdecode(NAME).encode(errors="replace").decode()
    Path("nap.py").write_text("import threading\nlock = threading.Lock()\n"
                              "def nap(seconds): lock.acquire(timeout=seconds)\n"
                              f"nap.__code__ = nap.__code__.replace(co_filename={name!r},\n"
                              f"    co_name={name!r}, co_qualname={name!r})\n"
                              "for turn in range(6): nap(turn / 15)\n")
    profctl("record", "--wall", "-o", "a.profd", "--", "/usr/bin/python3", "nap.py")
    for view in ["waits"], ["waits", "--idle"], ["timeline", "--wall"]:
        assert b"EVIL" in hostile_output(profctl, *view, "-i", "a.profd"), view


def test_processes_pages_and_hints(profctl, saved, owned):
    assert b"EVIL" in hostile_output(profctl, "processes", "-i", owned)
    for flag, name in ("--process", b"python3 " + OWNER), ("--container", OWNER), ("--unit", UNIT):
        misspelt = os.fsdecode(name.replace(b"EVIL", b"EVL"))
        assert re.search(b"did you mean .*EVIL",
                         hostile_output(profctl, "tree", "-i", owned, flag, misspelt)), flag
    hostile_output(profctl, "tree", "-i", owned, "--since", "start:python3 _")
    profctl("diff", saved, owned, "--by", "container", "-o", "a.html")
    expect_inert(Path("a.html").read_bytes(), "diff")
    assert "<!--%s" not in Path("a.html").read_text()
    profctl("export", "-i", owned, "-o", "a.pb.gz")
    assert b"EVIL\xff" not in gzip.decompress(Path("a.pb.gz").read_bytes())


def test_what_a_view_file_or_the_command_line_holds(profctl, saved):
    name = os.fsdecode(NAME)
    for key in "by", "sort", "uid", "container", "cgroup", "skip", "no-inline", "reason", "b\x1by":
        Path("a.view").write_bytes(key.encode() + b" = " + NAME.replace(b"\n", b""))
        hostile_output(profctl, "tree", "-i", saved, "--view", "a.view")
    for words in ([name], ["tree", "-" + name], ["tree", "--" + name], ["tree", "--by", name],
                  ["diff", name + "..", name], ["diff", f"mark:{name}..", "1h.."]):
        expect_inert(os.fsencode(profctl(*words, status=None).only_error()), words)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_text_views(profctl, saved, locale):
    shown = b""
    for view in [*([*view, "-i", saved] for view in VIEWS), ["diff", saved, saved]]:
        done = profctl(*view, status=None, env={"LC_ALL": locale, "COLUMNS": "400"})
        assert done.returncode in (0, 1, 2) and "nknown option" not in done.errors, done.describe()
        expect_inert(done.output_bytes + os.fsencode(done.errors), view)
        shown += done.output_bytes
    assert b"%n" in shown and b"</script>" in shown


def test_json_views(profctl, saved):
    for view in [*([*view, "-i", saved] for view in VIEWS), ["diff", saved, saved]]:
        done = profctl(*view, "--json", status=None)
        expect_inert(done.output_bytes + os.fsencode(done.errors), view)
        assert done.returncode in (0, 1, 2), done.describe()
        assert done.returncode or json.loads(done.output_bytes)
    [region] = profctl.json("regions", "-i", saved)["regions"]
    assert region["name"] == NAME.decode(errors="replace")


def test_exports(profctl, saved):
    for name in "a.folded", "a.firefox.json", "a.html", "a.pb.gz":
        expect_inert(os.fsencode(profctl("export", "-i", saved, "-o", name).errors), name)
    for name in "a.folded", "a.firefox.json", "a.html":
        expect_inert(Path(name).read_bytes(), name)
    assert set(Profile.parse(Path("a.folded").read_text()).through("main").roots) == {"_start"}
    assert b"EVIL" in Path("a.firefox.json").read_bytes()
    json.loads(Path("a.firefox.json").read_bytes())
    assert "<!--%s" not in Path("a.html").read_text()
    assert b"EVIL\xff" not in gzip.decompress(Path("a.pb.gz").read_bytes())


def test_top(testbed, profctl, saved):
    with open_terminal(testbed, profctl.path, "top", "-i", saved) as screen:
        screen.wait_for("q quit")
        for key in "123456t":
            screen.press(key)
            assert "\nEVIL" not in screen.wait_for("EVIL")


def test_who_is_busy_in_top(testbed, profctl, owned):
    with open_terminal(testbed, profctl.path, "top", owned, columns=300) as screen:
        screen.wait_for("q quit")
        for by in "pid", "container", "unit":
            screen.press("b")
            screen.wait_for(f"by {by}")
            for keys, hint in [(["w"], "Enter only this"), (["Enter", "2"], "Enter open"),
                               (["3"], "Enter zoom"), (["1"], "Enter callers")]:
                screen.press(*keys)
                shown = screen.wait_for(hint)
                assert "EVIL" in shown and "\nEVIL" not in shown
        assert screen.tmux("display-message", "-p", "#{pane_title}").strip() != "x"


def test_the_daemons_log(testbed, build):
    with stuck_mount(testbed, build("faults/on-cue.c"), "everything", FILE_NAME) as mount:
        program = Cued(testbed, mount.folder / "0", 0.1)
        mount.begin_to_fail()
        daemon = testbed.start_daemon()
        program.spin()
        wait_until(lambda: re.search("warning.*EVIL", daemon.process.errors),
                   "a warning that names it")
    expect_inert(os.fsencode(daemon.process.errors), "log")
