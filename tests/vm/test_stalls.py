"""Stalls that need a whole machine, on Debian's kernels and under the unit's sandbox. History is
asked only afterwards."""

import contextlib

import pytest

from harness.margins import about, margin
from harness.process import wait_until

pytestmark = pytest.mark.statistical


@pytest.fixture(params=["vm", "newer_machine"], ids=["6.1", "6.12"])
def guest(request):
    machine = request.getfixturevalue(request.param)
    machine.run("systemctl start profd")
    return machine


@contextlib.contextmanager
def meanwhile(guest, script, undo):
    guest.run(script)
    try:
        yield
    finally:
        guest.run(undo)


@contextlib.contextmanager
def one_wait(guest, arguments):
    """Yields the PID of one-wait.c, which is ready for its cue."""
    pid = int(guest.run(f"""
        rm -f /run/said; taskset --cpu-list 1 one-wait {arguments} >/run/said 2>&1 &
        until [ -s /run/said ]; do sleep 0.2; done; echo $!
    """).output)
    try:
        yield pid
    finally:
        guest.run(f"kill -KILL {pid}; while [ -e /proc/{pid}/fd/1 ]; do sleep 0.2; done")


@pytest.fixture
def cgroup(guest):
    path = "/sys/fs/cgroup/stalls"
    with meanwhile(guest, f"mkdir {path}; echo +cpu >{path}/../cgroup.subtree_control",
                   f"rmdir {path}"):
        yield path


def check_stall(guest, pid, function, reason):
    """Compares history with what the program itself has measured. Returns the stall's stacks."""
    said = guest.run("until grep -qv ready /run/said; do sleep 0.5; done; cat /run/said").output
    assert "took" in said
    took_ns = float(said.split()[-1]) * 1e9
    chosen = f"--pid {pid} --since 5m --reason {reason}"
    # A program that is stopped at random may be in the function that reads its clock.
    places = guest.json(f"waits --skip now {chosen}")["waits"]
    assert function in [place["function"] for place in places], places
    [place] = [place for place in places if place["function"] == function]
    print(f"{function} took {took_ns / 1e9:.3f} s; history has {place['longest_ns'] / 1e9:.3f} s")
    assert took_ns > margin(1.5e9)
    assert place["longest_ns"] == about(took_ns, place, abs=0.2e9)
    return guest.dump(chosen).through(function)


def assert_whole(profile, function):
    assert profile.share("_start", "...", "main", "perform", function) == 1, profile


@pytest.mark.parametrize("guest", [pytest.param("vm", marks=pytest.mark.smoke), "newer_machine"],
                         ids=["6.1", "6.12"], indirect=True)
def test_a_write_to_a_frozen_file_system(guest):
    """It is the one that holds profd's own history, and the program's code."""
    status = guest.json("status")
    assert (status["stalls"], status["stalls_reason"]) == (True, "")
    guest.run(": >/var/tmp/written")
    with one_wait(guest, "write_file /var/tmp/written") as pid:
        with meanwhile(guest, "fsfreeze --freeze /", "fsfreeze --unfreeze /"):
            guest.run(f"kill -USR1 {pid}; sleep 3")
        profile = check_stall(guest, pid, "write_file", "disk")
    assert_whole(profile, "write_file")
    assert profile.through("write_file", "...", "vfs_write_[k]")


def test_a_program_that_its_cgroup_throttles(guest, cgroup):
    """The kernel notices only at a tick that the 1 ms is used up, and the debt takes seconds."""
    with one_wait(guest, "work") as pid:
        guest.run(f"""
            echo {pid} >{cgroup}/cgroup.procs; kill -USR1 {pid}; sleep 1
            echo 1000 1000000 >{cgroup}/cpu.max; sleep 6
            echo max >{cgroup}/cpu.max; sleep 1; kill -USR2 {pid}
        """)
        assert_whole(check_stall(guest, pid, "work", "cpu"), "work")


def test_a_frozen_cgroup(guest, cgroup):
    with one_wait(guest, "work") as pid:
        guest.run(f"""
            echo {pid} >{cgroup}/cgroup.procs; kill -USR1 {pid}; sleep 1
            echo 1 >{cgroup}/cgroup.freeze; sleep 3
            echo 0 >{cgroup}/cgroup.freeze; sleep 1; kill -USR2 {pid}
        """)
        assert_whole(check_stall(guest, pid, "work", "other"), "work")


def test_a_stack_that_is_swapped_out_stays_there(guest):
    swap_on = "fallocate --length 16M /swap; chmod 600 /swap; mkswap /swap; swapon /swap"
    with meanwhile(guest, swap_on, "swapoff /swap; rm /swap"):
        with one_wait(guest, "nap_swapped_out") as pid:
            guest.run(f"kill -USR1 {pid}")
            [stack] = check_stall(guest, pid, "nap_swapped_out", "sleep").stacks
    assert stack.incomplete
    assert stack.user == ("nap_swapped_out", "[off-cpu]")
    assert "do_syscall_64_[k]" in stack.kernel


@pytest.mark.parametrize("command, path", [
    ("python3 -c 'import sys; print(\"ready\", flush=True); (lambda: sys.stdin.read())()'",
     ("<module>", "<lambda>")),
    ("java -cp /usr/local/bin Sleepers", ("Sleepers.main", "Sleepers.listen")),
    ("node /usr/local/bin/sleepers.js", ("main", "listen"))], ids=["python", "java", "node"])
def test_a_runtime_has_its_frames(guest, command, path):
    pid = int(guest.run(f"""
        rm -f said; sleep 600 | {command} >said 2>&1 &
        until grep -qs ready said; do sleep 0.5; done; echo $!
    """, "user").output)

    def whole_seconds():
        waits = guest.dump(f"--pid {pid} --reason pipe").through(*path)
        return waits.where(lambda stack: not stack.incomplete).seconds

    try:
        wait_until(lambda: whole_seconds() > 1, "its wait", 120)
    finally:
        guest.run("pkill --uid user")
