"""Programs in other namespaces, PIDs that are used again, and the filters by unit and thread."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.folded import Profile
from harness.margins import margin
from harness.process import descendants, wait_until

pytestmark = pytest.mark.usefixtures("stored_names")
CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
LIBRARIES = ["/lib/x86_64-linux-gnu/libc.so.6", "/lib64/ld-linux-x86-64.so.2"]
ON_OVERLAY = """
    mkdir -p layers && mount -t tmpfs tmpfs layers && cp -r "$0" layers/image && cd layers &&
    mkdir upper work root &&
    mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work overlay root &&
    cd root && mkdir old && pivot_root . old && exec "$@"
"""


@pytest.fixture
def start_container(spawn, build):
    """Its /usr/bin/sleep spins in WORD_function. Outside, that path is another program."""
    def start(word, seconds):
        files = {path: path for path in LIBRARIES}
        files["/usr/bin/sleep"] = build("secretive.c", f"-DSECRET={word}_function")
        for path, source in files.items():
            Path(word + path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, word + path)
        return spawn(*CONTAINER, "sh", "-c", ON_OVERLAY, word, "/usr/bin/sleep", seconds)
    return start


@pytest.mark.statistical
def test_each_container_is_named_from_its_own_files(testbed, profctl, start_container):
    testbed.start_daemon("--frequency", 999)
    for container in [start_container("one", 0.3), start_container("two", 0.3)]:
        container.finish()
    profile = profctl.folded("dump").of("sleep")
    for word in ("one", "two"):
        assert profile.share("_start", "...", "main", f"{word}_function") > margin(0.35)


@pytest.mark.statistical
def test_attach_to_a_container_older_than_the_daemon(testbed, profctl, start_container):
    container = start_container("one", 30)
    [pid] = wait_until(lambda: [pid for pid in descendants(container.pid)[:1]
                                if Path(f"/proc/{pid}/comm").read_text() == "sleep\n"], "its exec")
    testbed.start_daemon()
    profile = profctl.folded("attach", pid, "--duration", "0.3s")
    assert profile.share("_start", "...", "main", "one_function") > margin(0.9)


@pytest.mark.statistical
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_client_inside_uses_its_own_pids(testbed, profctl, spawn, build, user):
    testbed.start_daemon("--frequency", 999)
    spawn(build("spin.c", name="outside"), 0.1, user=user).finish()
    script = """set -e
        "$1" 30 > /dev/null & spin=$!
        "$0" attach $spin --duration 0.3s -o attached.folded
        "$0" dump --pid $spin --tid $spin -o chosen.folded
        "$0" record -o recorded.folded -- "$1" 0.1 > /dev/null
        "$0" dump -o all.folded
        "$0" status --json"""
    done = spawn(*CONTAINER, "setpriv", "--reuid", user, "--regid=1", "--clear-groups",
                 "sh", "-c", script, profctl.path, build("spin.c")).finish()
    for name in ("attached", "chosen", "recorded"):
        profile = Profile.parse(Path(f"{name}.folded").read_text())
        assert profile.share("outer", "inner") > margin(0.7)
    assert Profile.parse(Path("all.folded").read_text()).processes & {"spin", "outside"} == {"spin"}
    assert json.loads(done.output)["pid"] == 0


def test_a_pid_that_is_used_again_is_another_process(testbed, profctl, spawn, build):
    testbed.start_daemon()
    first, second = (build("secretive.c", f"-DSECRET={word}_function", name=word)
                     for word in ("first", "second"))
    # ns_last_pid belongs to the container's own PID namespace.
    script = """set -e
        "$1" 30 & pid=$!
        "$0" attach $pid -o attached.folded & attach=$!
        read line; kill $pid; wait $pid || :
        echo $((pid - 1)) > /proc/sys/kernel/ns_last_pid
        "$2" 0.2 & test $! = $pid
        wait $pid $attach
        "$0" dump --pid $pid -o both.folded"""
    container = spawn(*CONTAINER, "sh", "-c", script, profctl.path, first, second,
                      stdin=subprocess.PIPE)
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "attach")
    spawn("sleep", 0.3).finish()
    container.communicate(b"\n")
    container.finish()
    assert Profile.parse(Path("attached.folded").read_text()).processes - {"sh"} == {"first"}
    both = Profile.parse(Path("both.folded").read_text())
    assert both.through("first_function").processes == {"first"}
    assert both.through("second_function").processes == {"second"}


def test_threads_are_chosen_by_id_and_by_name(testbed, profctl, spawn, build):
    testbed.start_daemon("--frequency", 999)
    output = spawn(build("two-workers.c"), 0.1).finish().output
    tids = dict(line.split() for line in output.splitlines())
    profctl("dump", "-o", "saved.profd")

    for source in (["dump"], ["export", "-i", "saved.profd"]):
        def chosen(*filters):
            return profctl.folded(*source, *filters).functions & {"work_left", "work_right"}

        assert chosen("--tid", tids["left"]) == {"work_left"}
        assert chosen("--thread", "r*t") == {"work_right"}
        assert chosen("--thread", "left", "--thread", "right") == {"work_left", "work_right"}
        assert chosen("--thread", "left", "--tid", tids["right"]) == set()


def test_a_unit_is_chosen_by_its_cgroup(testbed, profctl, spawn, build):
    cgroup = Path("/proc/self/cgroup").read_text().split("0::")[1].strip()
    testbed.start_daemon("--frequency", 999)
    spawn(build("spin.c"), 0.1).finish()
    assert "spin" in profctl.folded("dump", "--unit", cgroup).processes
    assert not profctl.folded("dump", "--unit", "no-such.service")
