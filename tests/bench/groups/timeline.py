"""How long it takes to draw last night from a large machine's stored totals."""

import statistics
import time
from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row

RUNS = 5
HOURS = 12
CPUS = 64


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        bench.start_on_synthetic_history(testbed, HOURS, CPUS)
        times = []
        for _ in range(RUNS):
            start = time.perf_counter()
            testbed.profctl("timeline", "--since", f"{HOURS}h")
            times.append(1000 * (time.perf_counter() - start))
        summary = testbed.profctl.json("timeline", "--since", f"{HOURS}h")["summary"]
    yield Row(f"timeline of {HOURS} hours, {CPUS} busy CPUs", statistics.median(times), "ms",
              at_most=1000)
    yield Row("CPU time that it accounts for", 100 * summary["cpu_ns"] / (HOURS * CPUS * 3600e9),
              "%", at_least=99)
