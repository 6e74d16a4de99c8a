"""How long it takes to draw last night from a large machine's stored totals."""

import statistics
import time
from collections.abc import Iterator

from bench import synthetic
from bench.fixture import Bench
from bench.table import Row

RUNS = 5
HOURS = 12
CPUS = 64
REACHES = (0.05, 0.5, 2)


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        history = synthetic.generate(testbed, testbed.folder / "history", HOURS, CPUS, REACHES)
        history.start_daemon(testbed)
        night = history.last(HOURS * 3600)
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            testbed.profctl("timeline", *night)
            times.append(1000 * (time.perf_counter() - start))
        summary = testbed.profctl.json("timeline", *night)["summary"]
    yield Row(f"timeline of {HOURS} hours, {CPUS} busy CPUs", statistics.median(times), "ms",
              at_most=1000)
    yield Row("CPU time that it accounts for", 100 * summary["cpu_ns"] / (HOURS * CPUS * 3600e9),
              "%", at_least=99)
