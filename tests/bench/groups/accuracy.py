"""How far the figures are from the truth, on a program that splits its time 60/30/10."""

from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row
from harness import workloads


def rows(how: str, split: workloads.Split) -> Iterator[Row]:
    yield Row(f"{how}: worst share is off by", 100 * split.share_error, "points", at_most=2,
              decimals=2)
    yield Row(f"{how}: total is off getrusage by", 100 * split.total_error, "%", at_most=3,
              decimals=2)


def measure(bench: Bench) -> Iterator[Row]:
    program = bench.build("split.c")
    with bench.testbed() as testbed:
        yield from rows("record", workloads.record_split(testbed, program, 4))
        testbed.start_daemon()
        split = workloads.dump_split_around_attach(testbed, program, 10)
        yield from rows("dump over attach", split)
