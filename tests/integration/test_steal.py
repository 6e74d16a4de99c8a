"""Time that the hypervisor steals is no part of a weight.

How much is stolen is the host's choice, and may be nothing. test-tick-weight.c simulates much more.
"""

import pytest

from harness.margins import about


@pytest.mark.statistical
@pytest.mark.parametrize("hz", [99, 999])
def test_work_reads_as_its_cpu_time_and_steal_is_kept_apart(testbed, profctl, spawn, build, hz):
    testbed.start_daemon("--frequency", hz)
    program = spawn(build("stolen-time.c"), 3).finish()
    cpu_ns, stolen_ns = map(int, program.output.split())

    samples = profctl.json("dump", "--pid", program.pid)["summary"]
    assert samples["cpu_ns"] == about(cpu_ns, rel=0.2 if hz == 99 else 0.05)
    assert samples["stolen_ns"] == about(stolen_ns, rel=0.5, abs=40e6)
    totals = profctl.json("timeline", "--totals", "--pid", program.pid)["summary"]
    assert totals["stolen_ns"] == about(samples["stolen_ns"], rel=0.05)
