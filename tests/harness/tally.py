"""Prints how many tests passed, failed and were skipped, by pytest's or meson's report."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def pytest_outcomes(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed"
        else:
            yield "skipped" if "skipped" in tags else "passed"


def meson_outcomes(report: Path) -> Iterator[str]:
    """A GLib test program prints a line for each case that holds, and aborts at the first other."""
    for program in map(json.loads, report.read_text().splitlines()):
        cases = re.findall(r"^ok \d+.*", program["stdout"], re.MULTILINE)
        yield from ("skipped" if "# SKIP" in case else "passed" for case in cases)
        if program["result"] not in ("OK", "SKIP"):
            yield "failed"
        elif not cases:
            yield "passed" if program["result"] == "OK" else "skipped"


def main(report: Path) -> None:
    read = pytest_outcomes if report.suffix == ".xml" else meson_outcomes
    counts = Counter(read(report) if report.exists() else ["failed"])
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
