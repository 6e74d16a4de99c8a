"""A program leaves parts of itself out of its profile, with profd_suspend() and profd_resume()."""

import signal
import subprocess

import pytest

from harness.margins import about, margin
from harness.process import is_running, wait_until

CONTAINER = ("unshare", "--pid", "--fork", "--mount-proc", "--time", "--boottime", 100000)


@pytest.fixture
def marked(build):
    return build.with_libprofd("marked.c")


def seconds_in(profile, function):
    return profile.through(function).seconds


def answer(process):
    process.stdin.write(b"\n")
    process.stdin.flush()


@pytest.mark.statistical
@pytest.mark.parametrize("scope", [0, 1], ids=["thread", "process"])
def test_ten_thousand_suspensions_a_second_are_exact(profctl, marked, scope):
    run = profctl("record", "--frequency", 4999, "-o", "run.profd", "--", marked, "flicker", scope)
    profile = profctl.folded("export", "-i", "run.profd")
    assert profile.share("hidden_briefly") < margin(0.005)
    assert profile.seconds == about(float(run.output), rel=0.05)
    assert profctl.json("functions", "-i", "run.profd")["summary"]["losses"]["marks"] == 0


@pytest.mark.statistical
@pytest.mark.parametrize("scene", ["nest", "scopes", "thread_exit", "worker", "forks", "execs"])
def test_only_what_is_suspended_is_left_out(profctl, marked, scene):
    profctl("record", "-o", "run.profd", "--", marked, scene)
    profile = profctl.folded("export", "-i", "run.profd")
    assert seconds_in(profile, "hidden") == 0
    assert seconds_in(profile, "shown") == about(0.2, rel=0.25)
    whole = profctl.folded("export", "-i", "run.profd", "--include-suspended")
    assert seconds_in(whole, "hidden") == about(0.2, rel=0.25)


@pytest.mark.statistical
def test_in_a_container_with_its_own_ids_and_clock(profctl, marked):
    profctl("record", "-o", "run.profd", "--", *CONTAINER, marked, "worker")
    profile = profctl.folded("export", "-i", "run.profd")
    assert seconds_in(profile, "hidden") == 0
    in_region = profctl.folded("export", "-i", "run.profd", "--region", "job")
    assert seconds_in(in_region, "shown") == about(0.2, rel=0.25)


@pytest.mark.statistical
def test_processes_that_exit_before_they_are_accepted(testbed, profctl, spawn, marked):
    daemon = testbed.start_daemon("--frequency", 999)
    daemon.process.send_signal(signal.SIGSTOP)
    spawn(marked, "brief", user="nobody").finish()
    daemon.process.send_signal(signal.SIGCONT)
    assert seconds_in(profctl.folded("dump"), "hidden") == 0
    assert seconds_in(profctl.folded("dump", "--include-suspended"), "hidden") > margin(0.1)
    assert len({mark["pid"] for mark in profctl.json("timeline")["marks"]}) == 40


@pytest.mark.statistical
@pytest.mark.parametrize("flood", [0, 1], ids=["suspensions", "marks"])
def test_state_stays_right_when_the_ring_overflows(testbed, profctl, spawn, marked, flood):
    daemon = testbed.start_daemon("--frequency", 999)
    program = spawn(marked, "flood", flood, stdin=subprocess.PIPE)
    program.wait_for_output("connected")
    profctl.folded("dump")
    daemon.process.send_signal(signal.SIGSTOP)
    answer(program)
    program.wait_for_output("flooded")
    daemon.process.send_signal(signal.SIGCONT)
    profctl.folded("dump")
    answer(program)
    program.finish()

    profile = profctl.folded("dump")
    assert seconds_in(profile, "hidden") == 0
    assert seconds_in(profile, "shown") == about(0.2, rel=0.25)
    timeline = profctl.json("timeline")
    lost = timeline["summary"]["losses"]["marks"]
    assert lost > 100_000
    if flood:
        assert lost + len(timeline["marks"]) == 200_001


@pytest.mark.statistical
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_new_daemon_learns_of_a_thread_that_is_suspended(testbed, profctl, spawn, marked, end):
    first = testbed.start_daemon()
    program = spawn(marked, "lasting", stdin=subprocess.PIPE)
    program.wait_for_output("suspended")
    getattr(first, end)()
    testbed.start_daemon("--frequency", 999, "--state-dir", testbed.folder / "second")
    wait_until(lambda: profctl.json("timeline")["marks"], "the program to connect again")
    assert is_running(program.pid)
    answer(program)
    program.finish()
    assert seconds_in(profctl.folded("dump"), "hidden") == 0
    assert seconds_in(profctl.folded("dump", "--include-suspended"), "hidden") > margin(0.1)
