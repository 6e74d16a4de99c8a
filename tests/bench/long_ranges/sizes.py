"""What the levels take on disk, and what it costs to make them."""

import time
from collections.abc import Iterator

from bench.fixture import Bench
from bench.long_ranges.speed import resident_megabytes
from bench.synthetic import History
from bench.table import Row
from harness.process import descendants, proc_fields

DAY_NS = 86400e9
# From daemon/thinning/level.c, and the daemon's default limits.
LEVEL_REACHES = (1, 1.25, 2, 8, 40, 200, 1000, 5000)
LIMIT_DAYS = (1, 30, 30, 30, 30, 30, 30, 30)
BYTES_PER_CPU = 256 << 20
# The daemon starts the next rewrite within a flush or two.
SETTLED_SECONDS = 4


def bytes_a_day(history: History, level: int) -> float:
    """Counts only the segments that the daemon's own rewrites made from a finer level."""
    since_ns = min(each.since_ns for each in history.stretches if each.level < max(level, 1))
    segments = [each for each in history.segments
                if each.level == level and each.since_ns >= since_ns]
    return (DAY_NS * sum(each.size for each in segments)
            / sum(each.until_ns - each.since_ns for each in segments))


def days_kept(rates: list[float], max_bytes: int) -> list[float]:
    """How far each level reaches once the limits on age and size have been met."""
    def reach(scale: float) -> list[float]:
        return [min(scale * each, days) for each, days in zip(LEVEL_REACHES, LIMIT_DAYS)]

    low, high = 0.0, 30.0
    while high - low > 1e-4:
        middle = (low + high) / 2
        fits = sum(rate * days for rate, days in zip(rates, reach(middle))) <= max_bytes
        low, high = (middle, high) if fits else (low, middle)
    return reach(low)


def rewrite_peak_megabytes(bench: Bench, history: History) -> float:
    """Watches the daemon rewrite the last raw segment, and whatever becomes due by that."""
    with bench.testbed() as testbed:
        daemon = history.start_daemon(testbed, rewrites=True)
        peak, last_seen = 0.0, time.monotonic()
        while time.monotonic() - last_seen < SETTLED_SECONDS:
            for pid in descendants(daemon.pid):
                try:
                    if proc_fields(pid)["Name"] == "profd-thin":
                        peak = max(peak, resident_megabytes(pid, "VmHWM"))
                        last_seen = time.monotonic()
                except (FileNotFoundError, ProcessLookupError):
                    continue
        return peak


def measure(bench: Bench, history: History, cpus: int) -> Iterator[Row]:
    detail = [each for each in history.stretches if each.level == 0]
    minutes = sum(each.until_ns - each.since_ns for each in detail) / 60e9
    yield Row("rewrites: CPU time for a minute of history",
              sum(each.rewrite_cpu_ns for each in detail) / 1e6 / minutes, "ms", decimals=0)
    yield Row("rewrites: peak memory", rewrite_peak_megabytes(bench, history), "MB", decimals=0)

    rates = [bytes_a_day(history, level) for level in range(len(LEVEL_REACHES))]
    kept = days_kept(rates, cpus * BYTES_PER_CPU)
    for level, (rate, days) in enumerate(zip(rates, kept)):
        yield Row(f"level {level}: a day takes", rate / 1e6, "MB")
        yield Row(f"level {level}: the default limits would keep", days, "days", decimals=2)
    yield Row("a month with no limit on size would take",
              sum(rate * days for rate, days in zip(rates, LIMIT_DAYS)) / 2**30, "GiB")
    yield Row(f"history that {cpus * BYTES_PER_CPU >> 30} GiB would keep", max(kept), "days",
              at_least=30)
