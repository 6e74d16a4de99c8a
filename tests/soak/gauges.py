"""The memory and descriptors of a daemon and its workers, and whether they are level."""

import contextlib
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.churn import descriptors
from harness.process import descendants, proc_fields

# The daemon's memory rises and falls with each segment of history.
SEGMENT_SECONDS = 120


class Reading(NamedTuple):
    daemon_mb: float
    daemon_descriptors: float
    workers_mb: float
    workers_descriptors: float


LABELS = ("daemon MB", "daemon descriptors", "workers MB", "workers descriptors")
# The workers hold whichever files the workload of the moment needs.
SLACK = Reading(daemon_mb=2, daemon_descriptors=16, workers_mb=8, workers_descriptors=8)


def private_mb(pid: int) -> float:
    """Without mapped files, which the kernel drops and reads again as it sees fit."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, KeyError):
        status = proc_fields(pid)
        return sum(int(status[name].split()[0]) for name in ("RssAnon", "VmSwap")) * 1024 / 1e6
    return 0


def read_gauges(daemon_pid: int) -> Reading:
    workers = descendants(daemon_pid)
    return Reading(private_mb(daemon_pid), descriptors(daemon_pid).total(),
                   sum(map(private_mb, workers)), sum(descriptors(pid).total() for pid in workers))


def mean(readings: Sequence[Reading]) -> Reading:
    return Reading(*map(statistics.mean, zip(*readings)))


def judge_growth(readings: Sequence[Reading]) -> Iterator[tuple[bool, str]]:
    """Compares the last third of the readings, one a second, with the third before."""
    third = len(readings) // 3
    early, late = mean(readings[-2 * third:-third]), mean(readings[-third:])
    for label, before, after, slack in zip(LABELS, early, late, SLACK):
        text = f"{label}: {before:.1f}, then {after:.1f}"
        if third >= 2 * SEGMENT_SECONDS:
            yield after - before <= slack, f"{text}; may grow by {slack}"
        else:
            print(f"--    {text}; judged from {6 * SEGMENT_SECONDS // 60} minutes on")
