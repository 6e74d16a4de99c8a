"""Stacks are whole and times are true, on programs without frame pointers.

The margins hold on a busy machine. tests/bench holds the same figures to their targets.
"""

import pytest

from harness import workloads
from harness.margins import about, margin

pytestmark = pytest.mark.plain_build


@pytest.mark.statistical
@pytest.mark.time_limit(240)
@pytest.mark.parametrize("name, process", [
    ("sqlite", "sqlite3"), ("xz", "xz"), ("python", "python3"), ("compile", "cc1plus"),
    ("short-lived", "sort")])
def test_stock_programs_have_whole_stacks(profctl, name, process):
    profctl("record", "-o", "a.profd", "--", workloads.RUN, name)
    profile = profctl.folded("export", "-i", "a.profd")
    assert profile.of(process).seconds > margin(0.2)
    assert profile.whole_share >= margin(workloads.WHOLE_SHARES[name], profile.where(
        lambda stack: stack.incomplete))
    assert profctl.json("functions", "-i", "a.profd")["summary"]["lost"] == 0


@pytest.mark.statistical
def test_five_millisecond_processes_come_out_like_any_other(profctl, build):
    loop = f"for i in $(seq 200); do {build('spin.c')} 0.005; done > /dev/null"
    profile = profctl.folded("record", "--", "sh", "-c", loop).of("spin")
    named = profile.through("_start", "...", "main", "outer", "inner")
    assert named.seconds == about(1, rel=0.2)
    assert profile.whole_share > margin(0.99)


@pytest.mark.statistical
@pytest.mark.parametrize("hz", [999, 4000])
def test_a_known_split_is_reported(testbed, build, hz):
    split = workloads.record_split(testbed, build("split.c"), 3, "--frequency", hz)
    assert split.share_error < margin(0.03)
    assert split.total_error < margin(0.06)


@pytest.mark.statistical
def test_a_known_split_is_reported_across_changes_of_rate(testbed, daemon, build):
    split = workloads.dump_split_around_attach(testbed, build("split.c"), 8)
    assert split.share_error < margin(0.05)
    assert split.total_error < margin(0.10)


@pytest.mark.statistical
def test_a_bystander_keeps_its_time_while_another_is_attached(daemon, profctl, spawn, build):
    target = spawn("sleep", 600)
    attach = profctl.start("attach", target.pid, "--json")
    bystander = spawn(build("spin.c"), 5).finish()
    assert attach.poll() is None
    summary = profctl.json("dump", "--pid", bystander.pid)["summary"]
    assert summary["cpu_ns"] == about(5e9, rel=0.2)
    assert summary["samples"] == about(5 * 99, rel=0.3)
