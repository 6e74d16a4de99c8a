"""A daemon that falls behind tells of what it lost, and catches up with what it missed."""

import signal

from harness.faults import Cued, expect_health, is_profiled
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
