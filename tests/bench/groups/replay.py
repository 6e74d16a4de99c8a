"""Samples a second on one core, from the rings of the five workloads into history on disk."""

from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row, median_row
from harness import workloads
from harness.testbed import BUILD


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        done = testbed.spawn(BUILD / "tests/bench/replay", testbed.folder, *workloads.IN_A_ROW)
        cold, *warm = (dict(zip(words[::2], map(float, words[1::2])))
                       for words in map(str.split, done.finish().output.splitlines()))
    yield Row("samples in the rings", cold["samples"], decimals=0)
    yield Row("ring bytes a sample", cold["bytes"] / cold["samples"], "B", decimals=0)
    yield Row("a second, reading each file for the first time",
              cold["samples"] / cold["seconds"], decimals=0)
    yield median_row("a second, with rules and names cached",
                     [each["samples"] / each["seconds"] for each in warm], at_least=100_000,
                     decimals=0)
    yield Row("incomplete or lost, of those", 100 * max(
        1 - each["whole"] / each["samples"] for each in warm), "%", at_most=0.5, decimals=2)
