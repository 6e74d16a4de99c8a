"""The questions that are asked of the month."""

from bench.synthetic import NS_PER_S, History, moment, range_flags
from harness.testbed import Testbed

VIEWS = ("tree", "functions", "source", "timeline", "diff")
SPANS = ("hour", "day", "month")
SPAN_NS = {"hour": 3600 * NS_PER_S, "day": 86400 * NS_PER_S}
# History ends on a whole second. With this much more, a range starts inside a cell of every level.
ODD_NS = 4_300_000_000
QUIET_PROCESS = "sshd"  # a sample in ten seconds
UNIT = "postgres"  # 200 processes, and a fifth of the machine


def selections(history: History) -> dict[str, list[str]]:
    return {"machine": [], "quiet process": ["--pid", str(history.pids[QUIET_PROCESS])],
            "unit": ["--unit", UNIT]}


def span_range(history: History, span: str) -> tuple[int, int]:
    if span not in SPAN_NS:
        return history.ranges[span]
    return history.until_ns - SPAN_NS[span] - ODD_NS, history.until_ns


def diff_sides(history: History, span: str) -> list[str]:
    """An hour or a day against the one before it, and the two halves of the month."""
    since_ns, until_ns = span_range(history, span)
    if span in SPAN_NS:
        since_ns -= until_ns - since_ns
    middle = moment((since_ns + until_ns) // 2)
    return [f"{moment(since_ns)}..{middle}", f"{middle}..{moment(until_ns)}"]


def commands(testbed: Testbed, history: History, span: str,
             selection: list[str]) -> dict[str, list[str]]:
    """Returns profctl's arguments for each view. `source` gets the hottest function with lines."""
    flags = [*range_flags(*span_range(history, span)), *selection]
    functions = testbed.profctl.json("functions", *flags)["functions"]
    hottest = next(each["name"] for each in functions if each["file"])
    arguments = {"source": [hottest, *flags], "diff": [*diff_sides(history, span), *selection]}
    return {view: [view, *arguments.get(view, flags)] for view in VIEWS}
