"""What a call of the shared libprofd costs the program, with a daemon and without."""

from collections.abc import Iterator
from pathlib import Path

from bench.fixture import Bench
from bench.table import Row


def call_rows(output: str, setting: str, target_ns: float) -> Iterator[Row]:
    for line in output.splitlines():
        name, call_ns = line.split("=")
        yield Row(f"{name}, {setting}", float(call_ns), "ns", at_most=target_ns)


def measure(bench: Bench) -> Iterator[Row]:
    program = bench.build.with_libprofd(str(Path(__file__).parents[1] / "library-calls.c"))
    with bench.testbed() as testbed:
        yield from call_rows(testbed.spawn(program).finish().output, "no daemon", 15)
        testbed.start_daemon()
        yield from call_rows(testbed.spawn(program).finish().output, "with a daemon", 50)
        summary = testbed.profctl.json("regions")["summary"]
        yield Row("calls that were dropped", summary["losses"]["marks"], at_most=0, decimals=0)
