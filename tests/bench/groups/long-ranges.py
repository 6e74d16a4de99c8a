"""A month of 64 busy CPUs: how fast and how exact its answers are, and what it costs to keep.

PROFD_HISTORY names a folder in which the generated history is kept for later runs.
PROFD_DETAIL_HOURS says how much of a new history has full detail: 24.1 gives a whole day."""

import os
from collections.abc import Iterator
from pathlib import Path

from bench import synthetic
from bench.fixture import Bench
from bench.long_ranges import errors, live, sizes, speed
from bench.table import Row

HOURS, CPUS = 30 * 24, 64
# How many hours levels 1 to 3 reach back. Level 4 has the whole month.
REACHES = (26, 50, 120)


def measure(bench: Bench) -> Iterator[Row]:
    detail_hours = float(os.environ.get("PROFD_DETAIL_HOURS", "2.2"))
    with bench.testbed() as testbed:
        folder = Path(os.environ.get("PROFD_HISTORY", testbed.folder / "history")).resolve()
        history = synthetic.generate(testbed, folder, HOURS, CPUS, (detail_hours, *REACHES))
        daemon = history.start_daemon(testbed)
        yield from speed.measure(testbed, daemon, history)
        yield from errors.measure(testbed, history)
        daemon.stop()
        yield from sizes.measure(bench, history, CPUS)
        yield from live.measure(bench, history, CPUS)
