"""What a sample takes from the program. perf without stacks shows the floor: the timer alone."""

from collections import defaultdict
from collections.abc import Iterator

from bench import perf, spinner
from bench.fixture import Bench
from bench.table import Row, median_row, ratios

ROUNDS = 7


def measure(bench: Bench) -> Iterator[Row]:
    gaps_us = defaultdict(list)
    with bench.testbed() as testbed:
        for _ in range(ROUNDS):
            gaps_us["profd"].append(spinner.profd_gap_us(bench, testbed))
            for mode, flags in {**perf.MODES, "perf without stacks": []}.items():
                record = perf.record(testbed.folder / "run", spinner.FREQUENCY_HZ, *flags)
                gaps_us[mode].append(spinner.gap_us(bench, testbed, *record))
    for profiler, gaps in gaps_us.items():
        yield median_row(f"taken from the program a sample, {profiler}", gaps, "µs")
    yield median_row(f"profd's over that of {perf.DWARF}",
                     ratios(gaps_us["profd"], gaps_us[perf.DWARF]), "x", at_most=1, decimals=2)
