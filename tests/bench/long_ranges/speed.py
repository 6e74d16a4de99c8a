"""The time and memory that queries take."""

import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.fixture import ROUNDS
from bench.long_ranges import queries
from bench.synthetic import NS_PER_S, History, moment, range_flags
from bench.table import Row, median_row
from harness.process import proc_fields
from harness.testbed import Daemon, Testbed

DUMP_ROUNDS = 15


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    megabytes: float  # profctl's peak
    daemon_megabytes: float  # how far the daemon's peak rose above its size before the query
    status: int


def resident_megabytes(pid: int, field: str) -> float:
    return int(proc_fields(pid).get(field, "0").split()[0]) * 1024 / 1e6


def run(testbed: Testbed, daemon: Daemon, arguments: Sequence[str], status: int | None = 0) -> Cost:
    """A child of this process would inherit its peak of memory, so `time` starts profctl."""
    report = testbed.private / "peak"
    Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")  # resets the daemon's peak
    before = resident_megabytes(daemon.pid, "VmRSS")
    start = time.perf_counter()
    done = testbed.spawn("time", "--quiet", "--format", "%M", "--output", report,
                         testbed.profctl.path, *arguments).finish(status)
    return Cost(1000 * (time.perf_counter() - start), int(report.read_text()) * 1024 / 1e6,
                resident_megabytes(daemon.pid, "VmHWM") - before, done.returncode)


def time_row(figure: str, costs: Sequence[Cost], at_most: float | None = None) -> Row:
    return median_row(figure, [cost.milliseconds for cost in costs], "ms", at_most=at_most,
                      decimals=0)


def memory_row(figure: str, costs: Sequence[Cost], at_most: float | None = None) -> Row:
    return Row(f"{figure}: memory", max(cost.megabytes for cost in costs), "MB", at_most=at_most,
               decimals=0)


def measure_views(testbed: Testbed, daemon: Daemon, history: History) -> Iterator[Row]:
    growths = []
    start_megabytes = resident_megabytes(daemon.pid, "VmRSS")
    for name, selection in queries.selections(history).items():
        for span in queries.SPANS:
            for view, arguments in queries.commands(testbed, history, span, selection).items():
                costs = [run(testbed, daemon, arguments) for _ in range(ROUNDS)]
                growths += [cost.daemon_megabytes for cost in costs]
                yield time_row(f"{view}, {span}, {name}", costs, 1000)
                if not selection:
                    yield memory_row(f"{view}, {span}, {name}", costs, 200)
    yield Row("the daemon's growth during one of those", statistics.median(growths), "MB",
              decimals=0, spread=(min(growths), max(growths)))
    yield Row("the daemon's growth after them all",
              resident_megabytes(daemon.pid, "VmRSS") - start_megabytes, "MB", decimals=0)


def measure_events(testbed: Testbed, daemon: Daemon, history: History) -> Iterator[Row]:
    month = range_flags(*history.ranges["month"])
    # The mark is up to three weeks old, and the process is older than history.
    lookups = {f"functions --since {event}": ["functions", "--since", event,
                                              "--until", moment(history.until_ns)]
               for event in ("mark:deploy-unbound", f"start:{queries.QUIET_PROCESS}")}
    views = {f"{view}, month": [view, *month] for view in ("regions", "processes", "waits")}
    for figure, arguments in (lookups | views).items():
        costs = [run(testbed, daemon, arguments) for _ in range(ROUNDS)]
        yield time_row(figure, costs)
        yield memory_row(figure, costs)


def measure_dumps(testbed: Testbed, daemon: Daemon, history: History) -> Iterator[Row]:
    earlier_ns = history.until_ns - 600 * NS_PER_S
    for figure, flags in (("at the end of a raw segment", history.last(10)),
                          ("ten minutes ago", range_flags(earlier_ns - 10 * NS_PER_S, earlier_ns))):
        yield time_row(f"dump of 10 s, {figure}",
                       [run(testbed, daemon, ["dump", *flags]) for _ in range(DUMP_ROUNDS)], 50)


def measure_exact(testbed: Testbed, daemon: Daemon, history: History) -> Iterator[Row]:
    oldest_ns = min(each.since_ns for each in history.stretches if each.level == 0)
    for since_ns in history.until_ns - queries.SPAN_NS["hour"], oldest_ns:
        flags = range_flags(since_ns, history.until_ns)
        cost = run(testbed, daemon, ["functions", "--exact", *flags], status=None)
        figure = f"functions --exact, {(history.until_ns - since_ns) / 3600e9:.1f} hours"
        yield Row(f"{figure}: exit status", cost.status, at_most=0, decimals=0)
        yield Row(figure, cost.milliseconds / 1000, "s")
        yield memory_row(figure, [cost])
        yield Row(f"{figure}: the daemon's growth", cost.daemon_megabytes, "MB", decimals=0)


def measure(testbed: Testbed, daemon: Daemon, history: History) -> Iterator[Row]:
    yield from measure_views(testbed, daemon, history)
    yield from measure_events(testbed, daemon, history)
    yield from measure_dumps(testbed, daemon, history)
    yield from measure_exact(testbed, daemon, history)
