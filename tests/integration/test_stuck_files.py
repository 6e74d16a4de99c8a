"""A file system that stops answering costs its own files' names, and nothing else."""

import json
import signal
import socket
import time

import pytest

from harness import wire
from harness.faults import Cued, expect_health, is_profiled, run_newcomer, signal_workers
from harness.margins import about, margin
from harness.mounts import install_large
from harness.process import wait_until
from harness.stuck_mount import stuck_mount
from harness.testbed import WORKER_DIED
from harness.true_stacks import assert_true_roots, entry_names

pytestmark = pytest.mark.usefixtures("stored_names")


@pytest.fixture
def on_cue(testbed, build):
    """Workers never see a small file of such a mount: they get a copy."""
    return install_large(build("faults/on-cue.c"), testbed.folder / "on-cue")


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
    testbed.expect_workers_to_die(signal.SIGKILL)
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
        assert_true_roots(profile, also=entry_names(on_cue, "0"))
        blamed = [line for line in daemon.process.errors.splitlines() if "warning" in line]
        assert all(str(mount.folder) in line for line in blamed)
        # With that fault only a close hangs, after the file has opened, and profd logs nothing.
        assert blamed or fault == "closing-again"
        assert mount.server.poll() is None


def test_a_program_gets_its_names_when_its_mount_goes_on(testbed, profctl, build):
    with stuck_mount(testbed, build("faults/on-cue.c"), "everything") as mount:
        program = Cued(testbed, mount.folder / "0", 0.1)
        program.spin()
        mount.server.send_signal(signal.SIGSTOP)
        daemon = testbed.start_daemon("--frequency", 499)
        program.spin()
        wait_until(lambda: "does not open in time" in daemon.process.errors, "profd to give up")
        mount.server.send_signal(signal.SIGCONT)
        dump = "dump", "--since", "10m", "--pid", program.pid
        whole = "_start", "...", "inner"
        wait_until(lambda: program.spin() or profctl.folded(*dump).through(*whole),
                   "its names", 40)


@pytest.fixture
def held_up(testbed, on_cue):
    """A daemon whose reader of unwind rules is a minute behind, until the mount's server ends."""
    with stuck_mount(testbed, on_cue, "workers") as mount:
        programs = [Cued(testbed, mount.folder / str(name), 0.03) for name in range(20)]
        mount.begin_to_fail()
        testbed.start_daemon("--frequency", 499)
        for program in programs:
            program.spin()
        wait_until(lambda: mount.unanswered, "profd to meet the fault")
        yield mount


@pytest.mark.statistical
def test_a_dump_counts_the_samples_that_are_not_unwound_yet(profctl, spawn, build, held_up):
    pid = spawn(build("spin.c"), 0.4).finish().pid
    ended = time.monotonic()
    dump = "dump", "--since", "10m", "--pid", pid
    as_text = profctl.start(*dump)
    of_another = profctl.start("dump", "--json", "--since", "10m", "--pid", 4000000)
    summary = profctl.json(*dump)["summary"]
    assert summary["lost"] == summary["losses"]["not_unwound"] > margin(100)
    assert "missing: profd was still reading unwind rules" in as_text.finish().output
    assert json.loads(of_another.finish().output)["summary"]["lost"] == 0
    afterwards = f"{int((time.monotonic() - ended - 1) * 1000)}ms"
    assert profctl.json("dump", "--since", afterwards, "--pid", pid)["summary"]["lost"] == 0

    held_up.server.kill()
    wait_until(lambda: not profctl.json(*dump)["summary"]["lost"], "the samples to be unwound")
    assert profctl.json(*dump)["summary"]["samples"] == summary["samples"] + summary["lost"]


@pytest.mark.statistical
def test_a_recording_outwaits_a_slow_reader_of_unwind_rules(profctl, build, held_up):
    recording = profctl.start("record", "-o", "a.profd", "--", build("spin.c"), 0.4)
    time.sleep(8)
    held_up.server.kill()
    recording.finish()
    profile = profctl.folded("export", "-i", "a.profd")
    assert profile.through("main", "outer", "inner").seconds == about(0.4, rel=0.25)
    assert profctl.json("tree", "-i", "a.profd")["summary"]["lost"] == 0


@pytest.mark.statistical
def test_a_recording_counts_what_it_cannot_wait_for(profctl, build, held_up):
    profctl("record", "-o", "a.profd", "--", build("spin.c"), 0.4)
    summary = profctl.json("tree", "-i", "a.profd")["summary"]
    assert summary["lost"] == summary["losses"]["not_unwound"] > margin(200)
    assert summary["samples"] + summary["lost"] == about(400, rel=0.25)


def test_waits_whose_stacks_never_arrive_are_a_loss(testbed, daemon, profctl, build):
    content = testbed.folder / "content"
    content.write_bytes(bytes(256 << 10))
    with stuck_mount(testbed, content, "all-but-opening") as mount:
        sleeper = testbed.spawn(build("faults/stack-in-file.c"), mount.folder / "0")
        sleeper.wait_for_output("ready")
        mount.begin_to_fail()
        answer = profctl.json("attach", "--wall", "--duration", "0.5s", sleeper.pid)
        assert mount.unanswered
        assert answer["summary"]["lost"] == answer["summary"]["losses"]["waits_unread"] == 1


@pytest.mark.threads
def test_files_of_such_a_mount_that_a_client_sends(testbed, daemon, build, on_cue):
    testbed.expect_workers_to_die(signal.SIGKILL)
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

    if number == signal.SIGKILL:
        testbed.expect_workers_to_die(number)
    wait_until(is_replaced, "a worker to be there, and to be replaced", 60)
    expect_health(testbed, build)
    assert "the worker for " in daemon.process.errors
    assert bool(WORKER_DIED.search(daemon.process.errors)) == (number == signal.SIGKILL)
    assert "warning" not in daemon.process.errors
