"""What it costs a query to add names: the workloads, recorded without libc's debug file."""

import shutil
import time
from collections.abc import Iterator

from bench.fixture import DEBUG_FILES, ROUNDS, Bench
from bench.table import Row, median_row
from harness.testbed import Testbed
from harness.workloads import IN_A_ROW

REPEATS = 15


def query_ms(testbed: Testbed, *flags: str, **environment: str) -> float:
    start = time.perf_counter()
    testbed.profctl("functions", "-i", "a.profd", *flags, env=environment)
    return 1000 * (time.perf_counter() - start)


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        shutil.copytree(DEBUG_FILES, testbed.folder / "debug", symlinks=True)
        with bench.without_debug_files():
            testbed.profctl("record", "-o", "a.profd", "--", *IN_A_ROW)
            yield median_row("stored names alone", [query_ms(testbed, PROFD_STORED_NAMES="1")
                                                    for _ in range(REPEATS)], "ms")
            for title, flags in (("no debug files", ()), ("--debug-dir", ("--debug-dir", "debug"))):
                first = []
                for _ in range(ROUNDS):
                    shutil.rmtree(testbed.environment["XDG_CACHE_HOME"], ignore_errors=True)
                    first.append(query_ms(testbed, *flags))
                yield median_row(f"{title}: first query", first, "ms")
                yield median_row(f"{title}: later queries",
                                 [query_ms(testbed, *flags) for _ in range(REPEATS)], "ms")
