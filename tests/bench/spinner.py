"""The time that one sample takes from a program, as spinner.c sees it at 5 kHz."""

import re
from pathlib import Path

from bench.fixture import Bench
from harness.process import Argument
from harness.testbed import Testbed

FREQUENCY_HZ = 5000
SECONDS = 1
SAVED = "spinner.profd"


def gap_us(bench: Bench, testbed: Testbed, *profiler: Argument, keys: int = 0) -> float:
    spinner = bench.build(str(Path(__file__).with_suffix(".c")), f"-DKEYS={keys}")
    errors = testbed.spawn(*profiler, spinner, SECONDS).finish().errors
    [(gap, count)] = re.findall(r"^gap (\S+) count (\d+)$", errors, re.MULTILINE)
    check_count(int(count))
    return float(gap)


def check_count(gaps: int) -> None:
    assert gaps > FREQUENCY_HZ * SECONDS / 2, f"only {gaps} gaps: is the machine busy?"


def profd_record(testbed: Testbed, frequency_hz: int = FREQUENCY_HZ) -> list[Argument]:
    """What to put before a command."""
    return [testbed.profctl.path, "record", "--frequency", frequency_hz, "-o", SAVED, "--"]


def profd_gap_us(bench: Bench, testbed: Testbed) -> float:
    return gap_us(bench, testbed, *profd_record(testbed))
