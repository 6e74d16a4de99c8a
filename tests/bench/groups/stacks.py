"""The five workloads at 999 Hz under no profiler, profd and perf, in turns.

Each time profd is a private daemon, which has seen nothing before.
"""

from collections import defaultdict
from collections.abc import Iterator

from bench import perf
from bench.fixture import ROUNDS, Bench, seconds_to_run
from bench.table import Row, median_row, ratios
from harness import workloads
from harness.testbed import Testbed

PROFILERS = ("profd", *perf.MODES)


def compare(testbed: Testbed, name: str) -> Iterator[Row]:
    run = (workloads.RUN, name)
    saved, recording = testbed.folder / "run.profd", perf.Recording(testbed, testbed.folder / "run")
    seconds, whole, lost, unreadable = defaultdict(list), defaultdict(list), 0, 0
    testbed.spawn(*run).finish()  # so that nobody pays for reading its files
    for _ in range(ROUNDS):
        seconds["none"].append(seconds_to_run(testbed, *run))
        seconds["profd"].append(
            seconds_to_run(testbed, *run, testbed.profctl.path, "record", "-o", saved, "--"))
        whole["profd"].append(100 * testbed.profctl.folded("export", "-i", saved).whole_share)
        lost += testbed.profctl.json("functions", "-i", saved)["summary"]["lost"]
        for mode, flags in perf.MODES.items():
            seconds[mode].append(
                seconds_to_run(testbed, *run, *perf.record(recording.path, 999, *flags)))
            whole[mode].append(100 * recording.whole_share())
            unreadable += not recording.is_readable()

    others = [median_row(f"{name}: whole stacks, {mode}", whole[mode], "%", decimals=2)
              for mode in perf.MODES]
    floor = max(100 * workloads.WHOLE_SHARES[name], *(row.value for row in others))
    yield median_row(f"{name}: whole stacks, profd", whole["profd"], "%", at_least=floor,
                     decimals=2)
    yield from others
    yield Row(f"{name}: samples lost, profd", lost, at_most=0, decimals=0)
    yield Row(f"{name}: recordings that perf could not read back", unreadable, decimals=0)
    yield median_row(f"{name}: run time, no profiler", seconds["none"], "s", decimals=2)
    for each in PROFILERS:
        yield median_row(f"{name}: time until saved over that, {each}",
                         ratios(seconds[each], seconds["none"]), "x", decimals=2)


def measure(bench: Bench) -> Iterator[Row]:
    for name in workloads.WHOLE_SHARES:
        with bench.testbed() as testbed:
            yield from compare(testbed, name)
