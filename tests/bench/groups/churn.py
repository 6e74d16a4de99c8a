"""Whether the daemon's memory and descriptors stay level over ten minutes of short processes."""

import os
import statistics
import time
from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row
from harness import workloads

MINUTES = 10
# Memory rises and falls with each segment, so whole segments are compared.
WINDOW_SECONDS = 240


def measure(bench: Bench) -> Iterator[Row]:
    memory, descriptors = [], []
    with bench.testbed() as testbed:
        daemon = testbed.start_daemon()
        testbed.spawn("sh", "-c", 'while :; do "$0" short-lived; done', workloads.RUN)
        for _ in range(MINUTES * 60):
            time.sleep(1)
            memory.append(testbed.profctl.json("status")["daemon_memory_bytes"] / 1e6)
            descriptors.append(len(os.listdir(f"/proc/{daemon.pid}/fd")))

    for name, unit, values, slack in (("memory", "MB", memory, 2),
                                      ("descriptors", "", descriptors, 8)):
        early = statistics.mean(values[-2 * WINDOW_SECONDS:-WINDOW_SECONDS])
        late = statistics.mean(values[-WINDOW_SECONDS:])
        yield Row(f"{name}, mean of minutes 7 to 10", late, unit)
        yield Row(f"{name}, growth over minutes 3 to 6", late - early, unit, at_most=slack)
