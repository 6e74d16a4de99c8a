"""tally.py NAME REPORT STATUS: prints the results in pytest's or meson's report, for tests/run.

Each line is "passed", "failed" or "retried", a tab and a test's name. A skipped test has failed.
A "cause" line follows a failure in pytest, with the start of its message after the name.
NAME and STATUS are the name and the exit status of the command that wrote the report.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

NO_TEST_CHOSEN = 5  # pytest's exit status
CAUSE_CHARACTERS = 800

Result = tuple[str, str]


def pytest_results(report: Path) -> Iterator[Result]:
    for case in ElementTree.parse(report).iter("testcase"):
        name = case.get("name", "")
        if case.find("properties/property[@name='first_try']") is not None:
            yield "retried", name
        if case.find("skipped") is not None:
            yield "failed", f"{name} was skipped"
        else:
            faults = [child for child in case if child.tag in ("failure", "error")]
            yield "failed" if faults else "passed", name
            for fault in faults:
                message = " ".join(fault.get("message", "").split())
                yield "cause", f"{name}: {message[:CAUSE_CHARACTERS]}"


def meson_results(report: Path) -> Iterator[Result]:
    """A GLib test program prints "ok" for each case that passes, and aborts at a failure."""
    for program in map(json.loads, report.read_text().splitlines()):
        cases = re.findall(r"^ok \d+ ?(.*)", program["stdout"], re.MULTILINE)
        for case in cases:
            yield "failed" if "# SKIP" in case else "passed", f"{program['name']} {case}"
        if program["result"] != "OK":
            yield "failed", f"{program['name']}: {program['result']}"
        elif not cases:
            yield "passed", program["name"]


def main(name: str, report: Path, status: int) -> None:
    read = pytest_results if report.suffix == ".xml" else meson_results
    results = list(read(report)) if report.exists() else [("failed", "no report")]
    is_empty_choice = status == NO_TEST_CHOSEN and not results
    if (status or not results) and not is_empty_choice and "failed" not in dict(results):
        results.append(("failed", f"exit status {status}, after {len(results)} tests"))
    # pytest lists a test twice if it fails and its tear-down fails too.
    for outcome, test in dict.fromkeys(results):
        # Stages append to one file at once, so each line is a write of its own.
        print(f"{outcome}\t{name} :: {test}\n", end="", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
