"""Java's and Node's frames come with every way to ask, and only to those who may see them."""

import contextlib
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import wire
from harness.faults import Cued
from harness.margins import about, margin
from harness.namespace import bind_mount
from harness.process import wait_until
from harness.programs import SOURCES

FOLDER = SOURCES / "sleepers"
USER, OTHER = "nobody", "daemon"


def as_user(user, group="nogroup"):
    return "setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"


@pytest.fixture
def name(java_or_node):
    """What profd calls a function of the program."""
    return lambda function: f"Sleepers.{function}" if java_or_node.path.name == "java" else function


@pytest.fixture
def start(testbed, java_or_node):
    """`start(*wrapper)` runs the program of programs/sleepers, and returns a `Cued`."""
    path, home = java_or_node.path, java_or_node.home
    if path.name == "java":
        subprocess.run([home / "bin/javac", "-d", ".", FOLDER / "Sleepers.java"], check=True)
        arguments = ["-XX:-UsePerfData", "Sleepers"]
    else:
        arguments = [shutil.copy(FOLDER / "sleepers.js", ".")]
    with contextlib.ExitStack() as stack:
        if not path.is_relative_to("/usr"):  # other users may be unable to enter its folder
            installed = home.parent.parent if path.name == "java" else home
            (public := Path("installed").absolute()).mkdir()
            stack.enter_context(bind_mount(installed, str(public)))
            path = public / path.relative_to(installed)
        yield lambda *wrapper: Cued(testbed, *wrapper, path, *arguments)


def is_asleep(pid):
    return all(") S " in file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/stat"))


@pytest.mark.statistical
@pytest.mark.parametrize("is_older_than_profd", [False, True], ids=["seen", "idle"])
def test_wall_shows_where_each_thread_sleeps(testbed, profctl, start, name, is_older_than_profd):
    if not is_older_than_profd:
        testbed.start_daemon()
    program = start()
    program.spin()
    wait_until(lambda: is_asleep(program.pid), "its sleep")
    if is_older_than_profd:
        testbed.start_daemon()
    profctl("attach", program.pid, "--wall", "--duration", "2s", "-o", "a.profd")
    summary = profctl.json("functions", "-i", "a.profd")["summary"]
    seconds = (summary["until_ns"] - summary["since_ns"]) / 1e9
    profile = profctl.folded("export", "-i", "a.profd")
    for path in [name("hibernate")], [name("main"), name("listen")]:
        asleep = profile.through(*path, "...", "[off-cpu]")
        assert asleep.seconds == about(seconds, profile, rel=0.2)
        assert asleep.seconds < seconds * 1.05
        assert asleep.whole_share > margin(0.9)


@pytest.mark.statistical
@pytest.mark.parametrize("is_older_than_profd", [False, True], ids=["seen", "idle"])
def test_history_shows_where_each_thread_sleeps(testbed, profctl, start, name, is_older_than_profd):
    if not is_older_than_profd:
        testbed.start_daemon()
    program = start()
    program.spin()
    wait_until(lambda: is_asleep(program.pid), "its sleep")
    if is_older_than_profd:
        testbed.start_daemon()
    profctl("mark", "asleep")
    time.sleep(1)
    profile = profctl.folded("dump", "--wall", "--pid", program.pid, "--since", "mark:asleep")
    for path in [name("hibernate")], [name("main"), name("listen")]:
        asleep = profile.through(*path, "...", "[off-cpu]")
        assert asleep.seconds > margin(0.9, profile)
        assert asleep.whole_share > margin(0.9)


@pytest.mark.statistical
def test_history_keeps_the_names_after_the_process_and_profd_have_ended(testbed, profctl, start,
                                                                        name):
    daemon = testbed.start_daemon("--frequency", 499)
    program = start()
    program.spin()
    program.process.communicate()
    daemon.stop()
    testbed.start_daemon()
    profile = profctl.folded("dump", "--pid", program.pid)
    assert profile.through(name("main"), name("privateWork")).seconds > margin(0.15)


@pytest.mark.statistical
def test_a_user_sees_only_their_own_names(testbed, profctl, start, name):
    daemon = testbed.start_daemon("--frequency", 499)
    start(*as_user(OTHER)).spin()
    assert profctl.folded("dump", user=OTHER).through(name("privateWork")).seconds > margin(0.15)
    to_root, to_user = (wire.ask(daemon.socket, user, wire.history_request())
                        for user in ("root", USER))
    assert b"privateWork" in to_root and b"privateWork" not in to_user


def test_a_process_that_is_not_dumpable_is_not_read(testbed, profctl, build, start):
    daemon = testbed.start_daemon("--frequency", 499)
    library = build("sleepers/hidden.c", "-shared", "-fPIC", name="hidden.so")
    program = start("env", f"LD_PRELOAD={library}")
    program.spin()
    assert "not dumpable" in profctl("functions", "--pid", program.pid).output
    assert b"privateWork" not in wire.ask(daemon.socket, "root", wire.history_request())
    assert profctl.json("status")["jit_workers"] == 0
