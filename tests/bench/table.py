"""The benchmark's figures, printed as a Markdown table while they come."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    figure: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    decimals: int = 1

    @property
    def is_met(self) -> bool:
        return ((self.at_least is None or self.value >= self.at_least)
                and (self.at_most is None or self.value <= self.at_most))

    @property
    def target(self) -> str:
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        return ", ".join(f"{sign} {bound:g} {self.unit}".strip()
                         for sign, bound in bounds if bound is not None)


def print_cells(group: str, figure: str, value: str, target: str, verdict: str) -> None:
    print(f"| {group:<9} | {figure:<46} | {value:>12} | {target:<12} | {verdict:<6} |", flush=True)


def print_heading() -> None:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    model = models[0] if models else platform.machine()
    print(f"{os.cpu_count()} x {model}, Linux {platform.release()}, "
          f"load {os.getloadavg()[0]:.1f} at the start\n")
    print_cells("group", "figure", "measured", "target", "")
    print_cells("-" * 9, "-" * 46, "-" * 11 + ":", "-" * 12, "-" * 6)


def print_row(group: str, row: Row) -> None:
    verdict = "" if not row.target else "met" if row.is_met else "MISSED"
    value = f"{row.value:,.{row.decimals}f} {row.unit}".strip()
    print_cells(group, row.figure, value, row.target, verdict)
