"""Whether push keeps up with a store that answers only at its next flush."""

import shutil
import sys
import time
from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row
from harness.programs import SOURCES
from harness.store import Store
from harness.testbed import BUILD

INTERVAL_SECONDS = 15
INTERVALS = 4
SERIES = 500


def measure(bench: Bench) -> Iterator[Row]:
    shutil.copy(BUILD / "profd-push", bench.binaries)
    with bench.testbed() as testbed, Store(ticks=True) as store:
        testbed.start_daemon("--frequency", 999)
        pusher = testbed.profctl.start("push", store.url, "--cursor", "cursor",
                                       env={"no_proxy": "*"})
        end = time.monotonic() + (INTERVALS + 1) * INTERVAL_SECONDS
        while time.monotonic() < end:
            testbed.spawn(sys.executable, SOURCES / "renamer.py", SERIES).finish()
        pusher.terminate()
        pusher.finish()

    ends = sorted({upload.until_ns for upload in store.uploads})[:INTERVALS]
    intervals = [[each for each in store.uploads if each.until_ns == end_ns] for end_ns in ends]
    yield Row("series in an interval, fewest", min(map(len, intervals)), at_least=SERIES,
              decimals=0)
    seconds = [(uploads[-1].arrival_ns - uploads[0].arrival_ns) / 1e9 for uploads in intervals]
    yield Row(f"time to send {INTERVAL_SECONDS} s, longest", max(seconds), "s",
              at_most=INTERVAL_SECONDS)
    yield Row("lag of the last interval's last series",
              (intervals[-1][-1].arrival_ns - ends[-1]) / 1e9, "s", at_most=INTERVAL_SECONDS)
