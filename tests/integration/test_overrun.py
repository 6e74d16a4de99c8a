"""A daemon that falls behind tells of what it lost, and catches up with what it missed."""

import signal

import pytest

from harness.faults import Cued, expect_health, is_profiled, signal_workers
from harness.margins import about
from harness.process import wait_until


def test_mappings_made_during_an_overrun_are_read_again(testbed, profctl, spawn, build):
    daemon = testbed.start_daemon("--frequency", 499)
    library = build("faults/on-cue.c", "-shared", "-fPIC", name="late.so")
    host = Cued(testbed, build("faults/on-cue.c"), 0.2, library)
    profctl("status")
    daemon.process.send_signal(signal.SIGSTOP)
    spawn(build("faults/flood-rings.c")).finish()
    host.spin()
    newcomer = Cued(testbed, build("faults/on-cue.c"), 0.2)
    daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: profctl.json("status")["losses"]["sideband"], "the loss to be counted")

    for program in host, newcomer:
        wait_until(lambda: program.spin() or is_profiled(testbed, program.pid), "its stacks")
        assert set(profctl.folded("dump", "--pid", program.pid).roots) == {"_start"}
    functions = profctl.json("functions", "--pid", host.pid)["functions"]
    assert {each["module"] for each in functions if each["name"] == "inner"} == {"late.so"}

    profctl("dump", "-o", "all.profd")
    for source in [], ["-i", "all.profd"]:
        for view in (["tree"], ["functions"], ["callers", "main"], ["source", "inner"],
                     ["timeline"], ["processes"], ["regions"]):
            arguments = *view, *source, "--pid", newcomer.pid
            losses = profctl.json(*arguments)["summary"]["losses"]
            assert losses["sideband"] and losses["ring_full"], view
            shown = profctl(*arguments)
            assert "lost" in shown.output + shown.errors, view
    for name in "a.folded", "a.pb.gz", "a.firefox.json", "a.html":
        assert "lost" in profctl("export", "-i", "all.profd", "-o", name).errors, name
    expect_health(testbed, build)


@pytest.mark.statistical
@pytest.mark.parametrize("user", ["nobody", "daemon"], ids=["same-user", "another-user"])
def test_processes_that_fill_the_queue_lose_only_their_own_samples(testbed, profctl, spawn, build,
                                                                   user):
    """Samples queue up while the workers are stopped."""
    def stop_workers_until(condition, what):
        wait_until(lambda: signal_workers(daemon, signal.SIGSTOP) or condition(), what)

    daemon = testbed.start_daemon("--frequency", 499)
    expect_health(testbed, build)
    deep, small = build("stacks/deep.c", "-DSECONDS=60"), build("spin.c", name="small")
    signal_workers(daemon, signal.SIGSTOP)
    hogs = [spawn(deep, 200, 1000, user="nobody") for _ in range(2)]
    stop_workers_until(lambda: profctl.json("status")["losses"]["unwind_queue"], "a full queue")
    bystander = spawn(small, 0.3, user=user)
    stop_workers_until(lambda: bystander.poll() is not None, "the bystander to end")
    for hog in hogs:
        hog.kill()
    signal_workers(daemon, signal.SIGCONT)

    wait_until(lambda: is_profiled(testbed, bystander.pid), "its stacks")
    assert profctl.folded("dump", "--pid", bystander.pid).seconds == about(0.3, rel=0.25)
    expect_health(testbed, build)
