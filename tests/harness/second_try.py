"""Prints the failed tests in pytest's report, if chance alone could have failed them all."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

MOST_TESTS = 4
# A sanitizer's report, death by SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE or SIGSEGV, a failed unit.
CRASH = re.compile(
    r"\w+Sanitizer|: runtime error: |exit status (86|-[4-8]|-11)\b|Failed with result")


def node_id(case: ElementTree.Element) -> str:
    return f"{case.attrib['classname'].replace('.', '/')}.py::{case.attrib['name']}"


def main(report: Path) -> None:
    tree = ElementTree.parse(report)
    # An error is one of set-up or of the checks after a test, such as the daemon's exit status.
    if tree.find(".//error") is not None:
        return
    if any(CRASH.search(failure.text or "") for failure in tree.iter("failure")):
        return
    failed = [node_id(case) for case in tree.iterfind(".//testcase[failure]")]
    if 0 < len(failed) <= MOST_TESTS:
        print(*failed, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
