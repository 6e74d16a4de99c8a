"""When the state directory stops answering, profd goes on with all that needs no history."""

import os
import signal

import pytest

from harness.memory_disk import hung, memory_disk
from harness.process import descendants, wait_until


@pytest.fixture
def disk(testbed):
    with memory_disk(testbed, testbed.socket.with_suffix(".state")) as server:
        yield server


def error_of(profctl):
    return profctl.json("status")["history_error"]


def sampled_programs(profctl):
    return profctl.folded("dump", "--since", "5m").through("main", "outer", "inner").processes


@pytest.mark.threads
def test_sampling_status_and_attach_go_on_and_nothing_is_lost(testbed, disk, profctl, spawn, build):
    before, during, target = (build("spin.c", name=name) for name in ("before", "during", "target"))
    # With this retention a segment lasts 10 s, so one ends while the disk hangs.
    daemon = testbed.start_daemon("--frequency", 999, "--retention", "80s")
    spawn(before, 0.1).finish()
    with hung(disk):
        waiting = profctl.start("dump", "--format", "folded")
        assert "has not answered for" in error_of(profctl)
        testbed.expect_workers_to_die(signal.SIGKILL)
        for worker in descendants(daemon.pid):
            os.kill(worker, signal.SIGKILL)
        spawn(during, 0.2).finish()
        program = spawn(target, 60)
        attached = profctl.folded("attach", program.pid, "--duration", "1s")
        program.kill()
        assert attached.through("main", "outer", "inner")
        wait_until(lambda: int(error_of(profctl).split()[-2]) >= 10, "a long stall")
        assert "cannot read history" in profctl("dump", status=1).only_error()

    assert "before;" in waiting.finish().output
    wait_until(lambda: not error_of(profctl), "the recovery")
    status = profctl.json("status")
    assert not status["losses"]["ring_full"]
    assert sampled_programs(profctl) == {"before", "during", "target"}
    daemon.stop()
    assert daemon.process.errors.count("has not answered") == 1
    assert "reaching the disk again" in daemon.process.errors

    restarted = testbed.start_daemon()
    assert sampled_programs(profctl) == {"before", "during", "target"}
    assert "damaged" not in profctl("dump", "--since", "5m").output
    restarted.stop()


def test_a_stop_waits_for_the_disk(testbed, disk, profctl, spawn, build):
    program = build("spin.c", name="during")
    daemon = testbed.start_daemon("--frequency", 999)
    with hung(disk):
        spawn(program, 0.1).finish()
        daemon.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "has not answered" in daemon.process.errors, "the warning")
    daemon.process.finish()
    restarted = testbed.start_daemon()
    assert sampled_programs(profctl) == {"during"}
    restarted.stop()
