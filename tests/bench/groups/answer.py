"""How long a user waits: for the call tree of the five workloads, and for a private daemon."""

import time
from collections import defaultdict
from collections.abc import Iterator

from bench import perf
from bench.fixture import ROUNDS, Bench, seconds_to_run
from bench.table import Row, median_row, ratios
from harness import workloads

REPORTS = {"with inlines": ("--inline", 10), "without": ("--no-inline", 3)}
RECORD_ROUNDS = 15


def profd_seconds(bench: Bench) -> float:
    """The daemon has seen nothing before, and the tree has inlines."""
    with bench.testbed() as testbed:
        testbed.start_daemon("--frequency", 999)
        testbed.spawn(*workloads.IN_A_ROW).finish()
        return seconds_to_run(testbed, testbed.profctl.path, "dump", "--since", "10m")


def measure(bench: Bench) -> Iterator[Row]:
    seconds = defaultdict(list)
    with bench.testbed() as testbed:
        recording = perf.Recording(testbed, testbed.folder / "run")
        for _ in range(ROUNDS):
            seconds["profd"].append(profd_seconds(bench))
            testbed.spawn(*perf.record(recording.path, 999, *perf.MODES[perf.DWARF_64K]),
                          *workloads.IN_A_ROW).finish()
            for name, (flag, _) in REPORTS.items():
                start = time.perf_counter()
                recording.read("report", "--stdio", "--percent-limit", 1, flag)
                seconds[name].append(time.perf_counter() - start)
        yield median_row("until the call tree, profd", seconds["profd"], "s", decimals=2)
        for name, (_, factor) in REPORTS.items():
            yield median_row(f"until the call tree, perf report {name}", seconds[name], "s")
            yield median_row("that over profd's", ratios(seconds[name], seconds["profd"]), "x",
                             at_least=factor)

        record = (testbed.profctl.path, "record", "--", "true")
        yield median_row("record -- true, private daemon",
                         [1000 * seconds_to_run(testbed, *record) for _ in range(RECORD_ROUNDS)],
                         "ms", at_most=300, decimals=0)
