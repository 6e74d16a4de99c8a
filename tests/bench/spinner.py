"""The time that one sample takes from a program, as spinner.c sees it at 5 kHz."""

import re
from pathlib import Path

from bench.fixture import Bench
from harness.process import Argument
from harness.testbed import Testbed

FREQUENCY_HZ = 5000
SECONDS = 1


def gap_us(bench: Bench, testbed: Testbed, *profiler: Argument) -> float:
    spinner = bench.build(str(Path(__file__).with_suffix(".c")))
    errors = testbed.spawn(*profiler, spinner, SECONDS).finish().errors
    [(gap, count)] = re.findall(r"^gap (\S+) count (\d+)$", errors, re.MULTILINE)
    assert int(count) > FREQUENCY_HZ * SECONDS / 2, f"only {count} gaps: is the machine busy?"
    return float(gap)


def profd_gap_us(bench: Bench, testbed: Testbed) -> float:
    return gap_us(bench, testbed, testbed.profctl.path, "record", "--frequency", FREQUENCY_HZ,
                  "-o", "spinner.profd", "--")
