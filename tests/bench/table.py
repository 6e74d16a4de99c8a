"""The benchmark's figures, printed as a Markdown table while they come."""

import os
import platform
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Row:
    figure: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    decimals: int = 1
    spread: tuple[float, float] | None = None  # the least and the most, where `value` is a median

    @property
    def is_met(self) -> bool:
        return ((self.at_least is None or self.value >= self.at_least)
                and (self.at_most is None or self.value <= self.at_most))

    @property
    def target(self) -> str:
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        return ", ".join(f"{sign} {bound:g} {self.unit}".strip()
                         for sign, bound in bounds if bound is not None)


def median_row(figure: str, values: Sequence[float], unit: str = "", **options: Any) -> Row:
    return Row(figure, statistics.median(values), unit, spread=(min(values), max(values)),
               **options)


def ratios(values: Sequence[float], others: Sequence[float]) -> list[float]:
    """Round by round, since the machine's speed drifts."""
    return [value / other for value, other in zip(values, others, strict=True)]


def print_cells(*cells: str) -> None:
    print("| {:<9} | {:<58} | {:>12} | {:<18} | {:<12} | {:<6} |".format(*cells), flush=True)


def print_heading() -> None:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    model = models[0] if models else platform.machine()
    print(f"{os.cpu_count()} x {model}, Linux {platform.release()}, "
          f"load {os.getloadavg()[0]:.1f} at the start\n")
    print_cells("group", "figure", "measured", "spread", "target", "")
    print_cells("-" * 9, "-" * 58, "-" * 11 + ":", "-" * 18, "-" * 12, "-" * 6)


def print_row(group: str, row: Row) -> None:
    verdict = "" if not row.target else "met" if row.is_met else "MISSED"
    value = f"{row.value:,.{row.decimals}f} {row.unit}".strip()
    spread = " to ".join(f"{each:,.{row.decimals}f}" for each in row.spread or ())
    print_cells(group, row.figure, value, spread, row.target, verdict)
