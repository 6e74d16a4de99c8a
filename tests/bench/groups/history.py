"""How long `dump --since 10s` takes, and whether that grows with the length of history."""

import statistics
import time
from collections.abc import Iterator

from bench import synthetic
from bench.fixture import Bench
from bench.table import Row
from harness import workloads
from harness.testbed import Testbed

RUNS = 15
BUSY_CPUS = 16
REACHES = (0.1, 0.5, 2)


def dump_milliseconds(testbed: Testbed, *flags: str) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        testbed.profctl("dump", *flags)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def synthetic_milliseconds(bench: Bench, hours: float) -> float:
    with bench.testbed() as testbed:
        history = synthetic.generate(testbed, testbed.folder / "history", hours, BUSY_CPUS, REACHES)
        history.start_daemon(testbed)
        return dump_milliseconds(testbed, *history.last(10))


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        testbed.start_daemon()
        workloads.run_mixed(testbed, 20)
        yield Row("dump --since 10s, after the workloads",
                  dump_milliseconds(testbed, "--since", "10s"), "ms", at_most=100)

    minute = synthetic_milliseconds(bench, 1 / 60)
    day = synthetic_milliseconds(bench, 24)
    yield Row(f"10 s of a minute's history, {BUSY_CPUS} busy CPUs", minute, "ms", at_most=100)
    yield Row(f"10 s of a day's history, {BUSY_CPUS} busy CPUs", day, "ms", at_most=100)
    yield Row("the day's time over the minute's", day / minute, "x", at_most=1.2, decimals=2)
