"""A file system that stops answering costs its own files' names, and nothing else."""

import signal
import socket

import pytest

from harness import wire
from harness.faults import Cued, expect_health, is_profiled, run_newcomer, signal_workers
from harness.process import wait_until
from harness.stuck_mount import stuck_mount


@pytest.fixture
def on_cue(build):
    return build("faults/on-cue.c")


def recover(testbed, build):
    """Samples do not wait for ever for a worker that is stuck, so some may stay incomplete."""
    wait_until(lambda: is_profiled(testbed, run_newcomer(testbed, build).pid), "whole stacks", 50)


@pytest.mark.parametrize("fault, files, unanswered", [
    ("everything", 6, 4),
    ("all-but-opening", 6, 4),
    ("closing", 6, 4),
    ("closing-again", 6, 4),
    ("workers", 1, 1),
])
def test_programs_on_a_mount_that_stops(testbed, profctl, build, on_cue, fault, files, unanswered):
    with stuck_mount(testbed, on_cue, fault) as mount:
        programs = [Cued(testbed, mount.folder / str(name), 0.1) for name in range(files)]
        mount.begin_to_fail()
        daemon = testbed.start_daemon("--frequency", 499)
        for program in programs:
            program.spin()
        wait_until(lambda: mount.unanswered >= unanswered, "profd to meet the fault")
        recover(testbed, build)
        signal_workers(daemon, signal.SIGKILL)
        recover(testbed, build)

        dump = "dump", "--since", "10m", "--pid", programs[0].pid
        wait_until(lambda: profctl.folded(*dump).seconds > 0.05, "its time")
        profile = profctl.folded(*dump)
        assert all(root == "_start" or root.startswith("0+") for root in profile.roots)
        blamed = [line for line in daemon.process.errors.splitlines() if "warning" in line]
        assert all(str(mount.folder) in line for line in blamed)
        assert mount.server.poll() is None


def test_files_of_such_a_mount_that_a_client_sends(testbed, daemon, build, on_cue):
    with stuck_mount(testbed, on_cue, "closing") as mount:
        client = wire.connect(daemon.socket, "daemon")
        # They wait in the socket until it is sent, so that we have closed ours before the fault.
        daemon.process.send_signal(signal.SIGSTOP)
        with open(mount.folder / "0", "rb") as file:
            socket.send_fds(client, [b"x"], [file.fileno()] * 3)
        mount.begin_to_fail()
        daemon.process.send_signal(signal.SIGCONT)
        assert wire.failure(wire.read_reply(client))
        wait_until(lambda: mount.unanswered, "profd to close one")
        signal_workers(daemon, signal.SIGKILL)
        expect_health(testbed, build)
        assert mount.server.poll() is None


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_no_file_is_blamed_for_what_befalls_a_worker(testbed, daemon, profctl, build, number):
    def is_replaced():
        signal_workers(daemon, number)
        recover(testbed, build)
        return profctl.json("status")["workers_killed"]

    wait_until(is_replaced, "a worker to be there, and to be replaced", 60)
    expect_health(testbed, build)
    assert "the worker for " in daemon.process.errors
    assert "warning" not in daemon.process.errors
