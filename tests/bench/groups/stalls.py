"""What keeping waits in history costs, and how exact they are."""

import os
import re
import signal
import time
from collections.abc import Iterator

from bench.fixture import Bench, bytes_in
from bench.groups.overhead import wake_ups_a_second
from bench.table import Row, median_row, ratios
from harness.process import Process
from harness.testbed import Testbed

RALLY_ROUNDS, RALLY_SECONDS = 9, 2
CROWD_THREADS = 2000
WARM_SECONDS = 8
# As long as a segment of history, so that its end is paid for once.
COST_SECONDS = 120
IDLE_SECONDS = 60
NAP_SECONDS = 60
STALLS = 6


def printed(process: Process, name: str) -> list[float]:
    return [float(each) for each in re.findall(rf"^{name} (.*)$", process.output, re.MULTILINE)]


def switches_a_second(bench: Bench, stalls: bool) -> float:
    with bench.testbed() as testbed:
        testbed.start_daemon("--stalls", stalls)
        rally = testbed.spawn("taskset", "--cpu-list", min(os.sched_getaffinity(0)),
                              bench.build("stalls.c"), "rally", RALLY_SECONDS).finish()
        return printed(rally, "switches")[0] / RALLY_SECONDS


def measure_switches(bench: Bench) -> Iterator[Row]:
    rounds = [(switches_a_second(bench, True), switches_a_second(bench, False))
              for _ in range(RALLY_ROUNDS)]
    with_waits, without = zip(*rounds)
    yield median_row("switches a second of two threads, without waits", without, at_least=100000,
                     decimals=0)
    yield median_row("with waits / without", ratios(with_waits, without), at_least=0.98, decimals=3)


def cpu_ns(testbed: Testbed) -> int:
    status = testbed.profctl.json("status")
    return int(status["daemon_cpu_ns"] + status["workers_cpu_ns"])


def measure_crowd(bench: Bench) -> Iterator[Row]:
    """Two daemons run side by side, so that they see the same threads on the same machine."""
    with bench.testbed() as with_waits, bench.testbed() as without:
        daemons = [with_waits.start_daemon(), without.start_daemon("--stalls", "false")]
        crowd = with_waits.spawn(bench.build("stalls.c"), "crowd", CROWD_THREADS)
        crowd.wait_for_output("ready")
        time.sleep(WARM_SECONDS)

        def read_figures() -> tuple[int, int]:
            return (cpu_ns(with_waits) - cpu_ns(without),
                    bytes_in(daemons[0].state_dir) - bytes_in(daemons[1].state_dir))

        before = read_figures()
        time.sleep(COST_SECONDS)
        added_ns, added_bytes = (now - then for now, then in zip(read_figures(), before))
        yield Row(f"of one CPU, added by {CROWD_THREADS:,} restless threads' waits",
                  added_ns / 1e7 / COST_SECONDS, "%", at_most=0.5, decimals=2)
        yield Row("bytes a second that those waits add", added_bytes / COST_SECONDS, "B",
                  decimals=0)


def measure_idle(bench: Bench) -> Iterator[Row]:
    for stalls, threads, label in [(False, 0, "idle, without waits"), (True, 0, "idle"),
                                   (True, 20, "idle but for 20 threads' timers")]:
        with bench.testbed() as testbed:
            if threads:
                testbed.spawn(bench.build("stalls.c"), "crowd", threads).wait_for_output("ready")
            daemon = testbed.start_daemon("--stalls", stalls)
            yield Row(f"wake-ups a second, {label}",
                      wake_ups_a_second(testbed, daemon.pid, 2 * WARM_SECONDS, IDLE_SECONDS),
                      at_most=5)


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def measure_accuracy(bench: Bench) -> Iterator[Row]:
    """Nothing is asked until the end, since a query sweeps too."""
    with bench.testbed() as testbed:
        testbed.start_daemon()
        crowd = testbed.spawn(bench.build("stalls.c"), "crowd", 1000)
        napper = testbed.spawn(bench.build("stalls.c"), "naps", NAP_SECONDS)
        moments = []
        for _ in range(STALLS):
            time.sleep(NAP_SECONDS / (STALLS + 1))
            moments.append(time.time())
            crowd.send_signal(signal.SIGUSR1)
        napper.wait_for_output("ready")
        while "cpu" not in napper.output:
            time.sleep(0.02)
        testbed.profctl("mark", "done")

        errors = []
        for moment, seconds in zip(moments, printed(crowd, "take_order"), strict=True):
            rows = testbed.profctl.json("waits", "--pid", crowd.pid, "--since", clock(moment - 1),
                                        "--until", clock(moment + 3))["waits"]
            found = [row["longest_ns"] for row in rows
                     if (row["function"], row["reason"]) == ("take_order", "lock")]
            errors.append(abs(max(found, default=0) / 1e9 - seconds))
        yield Row(f"worst error in {STALLS} lock waits of 1.5 s among 1,000 threads", max(errors),
                  "s", at_most=0.2, decimals=3)
        profile = testbed.profctl.folded("dump", "--wall", "--pid", napper.pid, "--until",
                                         "mark:done")
        waited = profile.through("[off-cpu]").seconds
        true_seconds = NAP_SECONDS - printed(napper, "cpu")[0]
        yield Row("error in a minute of one thread's short waits",
                  100 * abs(waited / true_seconds - 1), "%", at_most=10)
        yield Row("the share of the longer naps, which is truly about 75%",
                  100 * profile.through("long_nap", "...", "[off-cpu]").seconds / waited, "%")


def measure(bench: Bench) -> Iterator[Row]:
    yield from measure_switches(bench)
    yield from measure_crowd(bench)
    yield from measure_idle(bench)
    yield from measure_accuracy(bench)
