"""Where the kernel or the event loop does not do what one would take for granted."""

import os

import pytest

from harness.process import wait_until


def test_a_period_longer_than_the_time_between_batches(testbed, profctl, spawn, build):
    """Setting a perf event's period starts that period again."""
    testbed.start_daemon("--frequency", 1)
    for cpu in sorted(os.sched_getaffinity(0))[:2]:
        spawn("taskset", "--cpu-list", cpu, build("spin.c"), 80)
    wait_until(lambda: profctl.folded("dump").of("spin"), "a sample", 70)


@pytest.mark.plain_build  # under ASan, one turn of the flooded loop can outlast profctl's patience
def test_clients_are_served_while_samples_come_faster_than_they_are_read(testbed, profctl, spawn,
                                                                         build):
    """sd-event's priorities are strict, and an ordinary user's requests have the lowest."""
    testbed.start_daemon("--frequency", 5000)
    program = build.with_libprofd("churner.c", static=True)
    hogs = [spawn(program, "deep", 600) for _ in range(2)]
    wait_until(lambda: profctl.json("status")["losses"]["ring_full"], "a ring to overflow")
    for _ in range(15):
        profctl("status", user="nobody")
    assert all(hog.poll() is None for hog in hogs)


def test_a_shifted_boot_clock_is_refused(testbed, spawn):
    """perf and BPF stamp records by the machine's clock, whatever the reader's time namespace."""
    def start(offset_seconds):
        return ["unshare", "--time", "--boottime", offset_seconds]

    refused = spawn(*start(1000), testbed.binaries / "profd", "--socket", testbed.socket,
                    "--state-dir", "state", "--config", "/dev/null")
    assert "time namespace" in refused.finish(1).only_error()
    testbed.start_daemon(wrapper=start(0))
