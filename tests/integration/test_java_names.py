"""Java's frames have the names and lines that the JVM itself gives them, and never another's."""

import re
import signal
import time
from collections import Counter

import pytest

from harness.folded import INCOMPLETE
from harness.java_calls import CallOracle
from harness.javas import (CALL_STUB, NO_SOURCE, UNNAMED, VIRTUAL_THREAD, JavaPrograms, in_java,
                           is_java, is_whole, java_frames, java_names, not_whole, on_installed_jdks,
                           plain_name, record)
from harness.margins import margin
from harness.pprof import Frame

TRACES = "-XX:+ShowHiddenFrames", "-XX:MaxJavaStackTraceDepth=10000"
TIERS = {"interpreted": ["-Xint"], "C1": ["-Xbatch", "-XX:TieredStopAtLevel=1"],
         "C2": ["-Xbatch", "-XX:-TieredCompilation"]}
SERIAL_BITS = 12


@pytest.fixture
def programs(java, build):
    return JavaPrograms.of(java, build)


def printed_stacks(output):
    lines = re.sub(r"(?<=\$\$Lambda)\$\d+", "", output).splitlines()
    return {tuple(line.split()[1:]) for line in lines if line.startswith("stack ")}


def as_printed(sample):
    return tuple(f"{plain_name(frame)}:{frame.line}" for frame in java_frames(sample))


def held(samples):
    return samples.through("native_spin")


@pytest.mark.statistical
@pytest.mark.parametrize("tier", TIERS)
def test_callers_are_those_of_a_stack_trace(daemon, profctl, programs, tier):
    samples, output = record(profctl, *programs.command("Lines", *TRACES, *TIERS[tier]), 0.06)
    whole = held(samples).where(is_whole)
    assert len(printed_stacks(output)) == 8
    assert set(map(as_printed, whole)) == printed_stacks(output)
    assert whole.count >= margin(0.98 * held(samples).count, not_whole(held(samples)))

    frames = {frame for sample in whole for frame in java_frames(sample)}
    assert {frame.name for frame in frames if plain_name(frame) == "shop.Lines.price"} == {
        "shop.Lines.price(double)", "shop.Lines.price(double, String)",
        "shop.Lines.price(double, int[][], long)"}
    assert {(frame.name, frame.file) for frame in frames} >= {
        ("shop.Lines$Größe.計算", "shop/Lines.java"), ("shop.Lines$Größe.𝒻", "shop/Lines.java"),
        ("shop.Native.hold", "shop/Native.java")}
    assert {frame.file for frame in frames if "$$Lambda" in frame.name} == {NO_SOURCE}
    for sample in whole.through("shop.Lines.callsBack"):
        assert re.search(r"shop\.Native\.callBack;Java_shop_Native_callBack;.*"
                         rf"{CALL_STUB};shop\.Lines\$\$Lambda", ";".join(sample.names))

    # These show that the scenes ran compiled, also the loop and the frame that is deoptimized.
    inlined = {plain_name(frame) for frame in frames if frame.is_inlined}
    expected = {"shop.Lines.price", "shop.Lines$Größe.𝒻", "shop.Lines.step", "shop.Lines$Till.pay"}
    assert not inlined if tier == "interpreted" else inlined >= expected


@pytest.mark.statistical
@pytest.mark.parametrize("records_all", [False, True], ids=["default", "DebugNonSafepoints"])
def test_a_running_frame_shows_only_what_the_jvm_records(daemon, profctl, programs, records_all):
    flags = *TIERS["C2"], "-XX:CompileCommand=dontinline,shop.Running::outer"
    samples, _ = record(profctl, *programs.command(
        "Running", *flags, *["-XX:+DebugNonSafepoints"] * records_all), 0.5)
    running = samples.through("shop.Running.outer").where(lambda sample: is_java(sample.frames[-1]))
    leaf = (Frame("shop.Running.inner", "shop/Running.java", 8, False, is_inlined=True)
            if records_all else Frame("shop.Running.outer", "shop/Running.java", 0, False))
    assert running.share(lambda sample: sample.frames[-1] == leaf) > margin(0.8, running)
    assert records_all or not running.where(lambda sample: sample.frames[-1].is_inlined)
    CallOracle(programs.classes).assert_right(samples)


@pytest.mark.statistical
def test_frame_pointers_and_a_perf_map_change_no_name(daemon, profctl, java, programs):
    flags = ["-XX:+PreserveFramePointer", *["-XX:+DumpPerfMapAtExit"] * (java.version >= 17)]
    with_own_tmp = "unshare", "--mount", "sh", "-c", """
        mkdir kept && mount --rbind /tmp kept && cd kept && mount -t tmpfs tmpfs /tmp &&
        mkdir -p "$0" && mount --no-canonicalize --bind ".${0#/tmp}" "$0" && exec "$@"
        """, programs.folder
    samples, output = record(
        profctl, *with_own_tmp, *programs.command("Lines", *TRACES, "-Xbatch", *flags), 0.06)
    assert set(map(as_printed, held(samples).where(is_whole))) == printed_stacks(output)
    CallOracle(programs.classes).assert_right(samples)
    assert in_java(samples).share(is_whole) > margin(0.98, not_whole(in_java(samples)))


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda java: java.is_supported and java.version >= 21)
def test_a_virtual_thread_says_where_its_stack_ends(daemon, profctl, programs):
    one_carrier = "-Djdk.virtualThreadScheduler.parallelism=1"
    samples, output = record(profctl, *programs.command("Virtual", *TRACES, one_carrier), 0.3)
    traces = printed_stacks(output)
    fresh, resumed = map(held(samples).through, ["shop.Virtual.fresh", "shop.Virtual.resumed"])
    assert fresh.share(is_whole) > margin(0.98, fresh)
    # A trace stops at the virtual thread's first frame, and profd goes on through its carrier.
    for sample in fresh.where(is_whole):
        assert any(as_printed(sample)[-len(trace):] == trace for trace in traces), sample
        assert "java.util.concurrent.ForkJoinWorkerThread.run" in sample.names

    cut = resumed.through(VIRTUAL_THREAD)
    assert cut.count > margin(0.9 * resumed.count, resumed)
    for sample in cut.where(lambda sample: UNNAMED not in sample.names):
        assert sample.names[:2] == [INCOMPLETE, VIRTUAL_THREAD]
        frames = as_printed(sample)
        assert any(trace[-len(frames):] == frames for trace in traces), sample

    # No stack joins the carrier's frames to the newest ones, with the older ones left out.
    joined = samples.through("shop.Virtual.resumed").where(is_whole)
    assert all("shop.Virtual.work" in sample.names for sample in joined), joined
    CallOracle(programs.classes).assert_right(samples)
    told = in_java(samples).where(lambda sample: is_whole(sample) or VIRTUAL_THREAD in sample.names)
    print(f"\n{programs.java.name}, Virtual: of {in_java(samples).count} samples, {told.count} are "
          f"whole or marked, {samples.through(VIRTUAL_THREAD).count} of them marked")
    assert told.count > margin(0.98 * in_java(samples).count)


def judge_churn(sample):
    """Whether the names of the churned methods are those that the rest of the stack spells."""
    names = java_names(sample)
    digits = [int(match[1]) for name in names
              for match in re.finditer(r"(?:Copy|inner|outer|choice)(\d+)", name)
              if name.startswith("shop.Churn$") and not name.endswith("<init>")]
    bits = "".join({"shop.Churn.zero": "0", "shop.Churn.one": "1"}.get(name, "") for name in names)
    if not is_whole(sample):
        is_mixed = len(set(digits)) > 1
        return "wrong" if is_mixed else "unnamed"
    if not digits:
        return "elsewhere"
    serial = int(bits[::-1] or "0", 2)
    expected = serial % 3 if any("Redefined" in name for name in names) else serial
    return "named" if len(bits) == SERIAL_BITS and set(digits) == {expected} else "wrong"


@pytest.mark.statistical
@pytest.mark.parametrize("how, collector, is_late", [
    ("load", "G1", False), ("load", "G1", True), ("redefine", "G1", False),
    pytest.param("load", "Z", True, marks=on_installed_jdks(since=17))  # earlier, it frees no class
], ids=lambda value: {True: "late", False: "prompt"}.get(value))
def test_code_that_takes_the_place_of_other_code_never_gets_its_name(
        testbed, profctl, spawn, programs, how, collector, is_late):
    daemon = testbed.start_daemon("--frequency", 999)
    churn = spawn(*programs.command(
        "Churn", f"-XX:+Use{collector}GC", "-XX:ReservedCodeCacheSize=4m", "-Xbatch", "-Xmx32m",
        "-XX:CompileCommand=dontinline,shop.Churn$*::outer*"), 0.6, how)
    churn.wait_for_output("started")
    pause = 0.01
    while is_late and churn.poll() is None:
        time.sleep(0.1)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(pause)
        daemon.process.send_signal(signal.SIGCONT)
        pause = 2 * pause if pause < 0.3 else 0.01
    churn.finish()

    samples = in_java(profctl.pprof("dump", "--show-runtime", "--pid", churn.pid))
    counts = Counter()
    for sample in samples:
        counts[judge_churn(sample)] += sample.count
    print(f"\n{programs.java.name}, churn by {how} with {collector}{', late' * is_late}: "
          + ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("named", "unnamed", "wrong")))
    assert not counts["wrong"], samples.where(lambda sample: judge_churn(sample) == "wrong")
    assert counts["named"] > margin(20, samples)
