"""How many stacks reach their root at 999 Hz, from a daemon that has seen nothing before."""

from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row
from harness import workloads


def measure(bench: Bench) -> Iterator[Row]:
    for name, whole_share in workloads.WHOLE_SHARES.items():
        with bench.testbed() as testbed:
            testbed.profctl("record", "-o", "run.profd", "--", workloads.RUN, name)
            profile = testbed.profctl.folded("export", "-i", "run.profd")
            summary = testbed.profctl.json("functions", "-i", "run.profd")["summary"]
        yield Row(f"{name}: whole stacks, of {summary['samples']:,} samples",
                  100 * profile.whole_share, "%", at_least=100 * whole_share, decimals=2)
        yield Row(f"{name}: samples lost", summary["lost"], at_most=0, decimals=0)
