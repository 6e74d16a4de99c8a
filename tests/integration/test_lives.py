"""Each sample is named by the process, thread and mappings of its own moment."""

import os
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness.margins import margin
from harness.namespace import bind_mount
from harness.process import wait_until


@pytest.fixture
def libraries(build):
    return [build("processes/named.c", f"-DNAME={word}_work", "-DLIBRARY", "-shared", "-fPIC",
                  name=f"lib{word}.so") for word in ("one", "two")]


@pytest.fixture
def mappings(build):
    return build("processes/mappings.c")


@pytest.fixture
def lives(build):
    """Without PIE, so that the two builds' code has the same addresses."""
    return lambda word: build("processes/lives.c", f"-DNAME={word}_work", "-no-pie", name=word)


def unknown_leaves(profile):
    return profile.where(lambda stack: not stack.kernel and "[unknown]" in stack.frames[-1])


@pytest.mark.statistical
@pytest.mark.parametrize("mode", ["swap", "diverge"])
def test_two_libraries_at_one_address(daemon, profctl, mappings, libraries, mode):
    profile = profctl.folded("record", "--", mappings, mode, *libraries)
    for turn, own, other in ("first_turn", "one", "two"), ("second_turn", "two", "one"):
        assert profile.share("main", "...", turn, "run", f"{own}_work") > margin(0.25)
        assert not profile.through(turn, "...", f"{other}_work")


@pytest.mark.statistical
def test_a_mapping_runs_at_once_on_another_cpu(daemon, profctl, mappings, libraries):
    profile = profctl.folded("record", "--", mappings, "hop", *libraries)
    assert not unknown_leaves(profile)
    for word in "one", "two":
        assert profile.share("_start", "...", "run", f"{word}_work") > margin(0.2)


@pytest.mark.statistical
@pytest.mark.parametrize("mode", ["protect", "move"])
def test_code_that_mprotect_or_mremap_made(testbed, profctl, spawn, mappings, mode):
    testbed.start_daemon("--frequency", 999)
    process = spawn(mappings, mode, stdin=subprocess.PIPE)
    process.wait_for_output("ready")
    profile = profctl.folded("dump", "--pid", process.pid)
    assert profile.share("_start", "...", "count_with", "movable") > margin(0.8)
    assert not unknown_leaves(profile)


@pytest.mark.plain_build
@pytest.mark.statistical
@pytest.mark.parametrize("daemon_is_first", [True, False])
def test_sixty_thousand_mappings(testbed, profctl, spawn, mappings, daemon_is_first):
    if daemon_is_first:
        testbed.start_daemon("--frequency", 999)
    process = spawn(mappings, "multiply", stdin=subprocess.PIPE)
    process.wait_for_output("ready")
    if not daemon_is_first:
        testbed.start_daemon("--frequency", 999)
    process.stdin.write(b"\n")
    process.stdin.flush()
    process.wait_for_output("ready\nready")
    profile = profctl.folded("dump", "--pid", process.pid)
    assert profile.through("_start", "...", "count_with", "movable").seconds > margin(0.25, profile)


@pytest.mark.threads
@pytest.mark.statistical
def test_mappings_that_cannot_be_read_hold_up_nobody(testbed, profctl, spawn, build):
    """A FIFO in their place blocks its reader, as a stuck mmap lock does."""
    stuck = spawn(build("spin.c", name="stuck"), 30)
    stuck.wait_for_output("ready")
    os.mkfifo("fifo")
    with bind_mount(Path("fifo"), f"/proc/{stuck.pid}/task/{stuck.pid}/maps"):
        testbed.start_daemon()
        recorded = profctl.folded("record", "--", build("spin.c"), 0.2)
        assert recorded.share("outer", "inner") > margin(0.8)
        blind = wait_until(lambda: profctl.folded("dump", "--pid", stuck.pid), "its samples")
        assert blind.whole_share == 0
    wait_until(lambda: profctl.folded("dump", "--pid", stuck.pid).through("main", "outer", "inner"),
               "another try")


@pytest.mark.statistical
@pytest.mark.parametrize("mode", ["exec", "thread-exec"])
def test_exec_in_a_loop(daemon, profctl, lives, mode):
    profile = profctl.folded("record", "--", lives("one"), mode, 30, lives("two"))
    for word in "one", "two":
        assert profile.through(f"{word}_work").processes == {word}
        whole = profile.through("_start", "...", "main", "...", f"{word}_work")
        assert whole.seconds > margin(0.08)


def test_one_pid_twenty_times_in_a_row(testbed, profctl, spawn, lives):
    command = lives("one"), "reuse", lives("one"), lives("two")
    testbed.start_daemon("--frequency", 999)
    pid = int(spawn(*command).finish().output)
    profile = profctl.folded("dump", "--pid", pid)
    for word in "one", "two":
        assert profile.through(f"{word}_work").processes == {word}
    rows = [row for row in profctl.json("processes")["processes"] if row["pid"] == pid]
    assert [row["name"] for row in sorted(rows, key=lambda row: row["start_ns"])] == [
        "one", "two"] * 10


def test_attach_does_not_wait_for_an_exec(daemon, profctl, spawn):
    """Reading its stat does, and a FIFO in that place is an exec that never ends."""
    stuck = spawn("sleep", 60)
    os.mkfifo("fifo")
    profctl("status")
    with bind_mount(Path("fifo"), f"/proc/{stuck.pid}/stat"):
        attach = profctl.start("attach", stuck.pid, "--duration", "0.1s")
        assert attach.wait(30) == 0


@pytest.mark.threads
@pytest.mark.statistical
def test_an_exec_that_never_ends_holds_up_no_scan(testbed, profctl, spawn, build):
    stuck = spawn("sleep", 60, user="nobody")
    other = spawn(build("spin.c"), 30, user="daemon")
    other.wait_for_output("ready")
    os.mkfifo("fifo")
    with bind_mount(Path("fifo"), f"/proc/{stuck.pid}/stat"):
        testbed.start_daemon()
        profile = profctl.folded("attach", other.pid, "--duration", "0.3s")
        assert profile.share("inner") > margin(0.8)


@pytest.mark.statistical
@pytest.mark.parametrize("daemon_is_first", [True, False])
def test_the_main_thread_exits_first(testbed, profctl, spawn, lives, daemon_is_first):
    if daemon_is_first:
        testbed.start_daemon()
    process = spawn(lives("one"), "main-exits", stdin=subprocess.PIPE)
    process.wait_for_output("ready")
    if not daemon_is_first:
        testbed.start_daemon()
    attach = profctl.start("attach", process.pid, "-o", "a.profd")
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "attach")
    process.stdin.close()
    attach.finish()
    profile = profctl.folded("export", "-i", "a.profd").of("one")
    assert profile.share("start_thread", "survive", "one_work") > margin(0.8)
    assert profile.seconds > margin(0.1)


@pytest.mark.statistical
def test_a_thread_has_the_name_of_the_moment(daemon, profctl, lives):
    profctl("record", "-o", "a.profd", "--", lives("one"), "rename")
    for name, other in ("early", "late"), ("late", "early"):
        profile = profctl.folded("export", "-i", "a.profd", "--thread", name)
        assert profile.processes == {"one"}
        assert profile.share(f"as_{name}", "one_work") > margin(0.8)
        assert not profile.through(f"as_{other}")


@pytest.mark.statistical
@pytest.mark.parametrize("mode", ["relay", "nest"])
def test_a_descendant_after_300_forks_is_followed(daemon, profctl, lives, mode):
    profile = profctl.folded("record", "--", lives("one"), mode)
    assert profile.through("main", "...", "one_work").seconds > margin(0.1)


@pytest.mark.parametrize("zone, hours", [("EAST-14", 14), ("WEST+9:30", -9.5)])
def test_the_time_zone_moves_clock_times_alone(testbed, profctl, spawn, build, zone, hours):
    testbed.start_daemon("--frequency", 999)
    spawn(build("spin.c", name="before"), 0.1).finish()
    between = datetime.now(timezone(timedelta(hours=hours))).strftime("%FT%T.%f")
    spawn(build("spin.c", name="after"), 0.1).finish()

    def seen(*range_of_time):
        return profctl.folded("dump", *range_of_time, env={"TZ": zone}).through("inner").processes

    assert seen("--since", "60s") == {"before", "after"}
    assert seen("--since", between) == {"after"}
    assert seen("--until", between) == {"before"}


@pytest.mark.parametrize("rule, hours_before, hours_after",
                         [("{change},{far}", 0, 1), ("{far},{change}", 1, 0)],
                         ids=["begins", "ends"])
def test_daylight_saving_moves_clock_times_alone(testbed, profctl, spawn, build, rule,
                                                 hours_before, hours_after):
    testbed.start_daemon("--frequency", 999)
    spawn(build("spin.c", name="before"), 0.1).finish()
    between = datetime.now(timezone.utc).replace(microsecond=0) + timedelta(seconds=1)
    wait_until(lambda: datetime.now(timezone.utc) > between, "the next whole second")
    spawn(build("spin.c", name="after"), 0.1).finish()
    # TZ gives a change as the day of the year, from 0, and the clock that held until then.
    day = between.timetuple().tm_yday - 1
    zone = "WINTER0SUMMER," + rule.format(
        change=f"{day}/{between.hour + hours_before}:{between:%M:%S}", far=(day + 180) % 365)
    clock = f"{between + timedelta(hours=hours_after):%T}"

    def seen(*range_of_time):
        return profctl.folded("dump", *range_of_time, env={"TZ": zone}).through("inner").processes

    assert seen("--since", "60s") == {"before", "after"}
    assert seen("--since", clock) == {"after"}
    assert seen("--until", clock) == {"before"}
