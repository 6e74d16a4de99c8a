"""How far thinned answers are from exact ones, and from what the generator counted."""

from collections import Counter
from collections.abc import Iterator

from bench.long_ranges import queries
from bench.synthetic import History, range_flags
from bench.table import Row
from harness.testbed import Testbed

KINDS = ("self", "total")
Shares = dict[str, float]


def function_shares(testbed: Testbed, *flags: str) -> dict[str, Shares]:
    """In percent, by kind and then by name."""
    answer = testbed.profctl.json("functions", "--min", "0", *flags)
    sums: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
    for function in answer["functions"]:
        for kind in KINDS:
            sums[kind][function["name"]] += function[f"{kind}_ns"]
    return {kind: in_percent(sums[kind], answer["summary"]["cpu_ns"]) for kind in KINDS}


def in_percent(sums: Counter[str], all_ns: int) -> Shares:
    return {name: 100 * cpu_ns / all_ns for name, cpu_ns in sums.items()}


def program_totals(testbed: Testbed, *flags: str) -> Counter[str]:
    """A label starts with the program's name."""
    totals: Counter[str] = Counter()
    for group in testbed.profctl.json("tree", "--min", "0", "--depth", "1", *flags)["roots"]:
        totals[group["name"].split()[0]] += group["total_ns"]
    return totals


def share_row(figure: str, shares: Shares, truth: Shares) -> Row:
    return Row(figure, max(abs(shares.get(name, 0) - share) for name, share in truth.items()),
               "points", at_most=0.3, decimals=3)


def total_row(figure: str, totals: Counter[str], truth: Counter[str]) -> Row:
    return Row(figure, max(100 * abs(totals[name] / cpu_ns - 1) for name, cpu_ns in truth.items()),
               "%", at_most=0.1, decimals=4)


def against_exact(testbed: Testbed, history: History) -> Iterator[Row]:
    hour = range_flags(*queries.span_range(history, "hour"))
    for name, selection in queries.selections(history).items():
        shares, truth = (function_shares(testbed, *hour, *selection, *flags)
                         for flags in ([], ["--exact"]))
        for kind in KINDS:
            yield share_row(f"worst {kind} share against --exact, hour, {name}", shares[kind],
                            truth[kind])
    yield total_row("worst program's total against --exact, hour", program_totals(testbed, *hour),
                    program_totals(testbed, *hour, "--exact"))


def against_tallies(testbed: Testbed, history: History) -> Iterator[Row]:
    for span in queries.SPANS:
        flags = range_flags(*history.ranges[span])
        programs = history.tallies[span, "program"]
        # A tally's totals leave out inlined calls.
        shares = {"self": function_shares(testbed, *flags)["self"],
                  "total": function_shares(testbed, *flags, "--no-inline")["total"]}
        for kind in KINDS:
            yield share_row(f"worst {kind} share against the generator, {span}", shares[kind],
                            in_percent(history.tallies[span, kind], programs.total()))
        yield total_row(f"worst program's total against the generator, {span}",
                        program_totals(testbed, *flags), programs)


def as_stated(testbed: Testbed, history: History) -> Iterator[Row]:
    """The generator keeps no tallies for a selection."""
    for name, selection in queries.selections(history).items():
        for span in queries.SPANS:
            flags = [*range_flags(*queries.span_range(history, span)), *selection]
            summary = testbed.profctl.json("functions", *flags)["summary"]
            yield Row(f"the error that the header states, {span}, {name}",
                      summary["thinned_error_points"] or 0, "points", decimals=2)


def measure(testbed: Testbed, history: History) -> Iterator[Row]:
    yield from against_exact(testbed, history)
    yield from against_tallies(testbed, history)
    yield from as_stated(testbed, history)
