"""What Python frames cost: the Python program, beside py-spy; other programs; and the daemon."""

import math
import re
import statistics
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from bench import py_spy, spinner
from bench.fixture import ROUNDS, Bench, bytes_in
from bench.groups.cost import cpu_and_samples
from bench.table import Row, median_row, ratios
from harness.process import Argument, Process
from harness.testbed import Testbed

PYTHON = "/usr/bin/python3"
NESTED_SPINNER = Path(__file__).resolve().parents[1] / "nested-spinner.py"
# What to put before profd or `profctl record`. It loads the BPF program without the Python walk.
WITHOUT_PYTHON = ["env", "PROFD_NO_PYTHON=1"]
# The most that a sample may take from the program, for each depth of its stack.
LIMITS_US = {20: 25, 200: None}
SLOW_FREQUENCY_HZ, SLOW_SECONDS = 99, 2
HOLD_UP_ROUNDS = 5
# The difference looked for is a small part of a gap, so it takes more rounds.
DIFFERENCE_ROUNDS = 11
KEYS = 8
# A real program that is all Python, with deep and varied stacks. It exits 1, having found faults.
LINTER = [PYTHON, "-m", "pyflakes", sysconfig.get_path("stdlib")]


def spin(testbed: Testbed, profiler: list[Argument], depth: int, seconds: int,
         status: int | None = 0) -> Process:
    return testbed.spawn(*profiler, PYTHON, NESTED_SPINNER, depth, seconds).finish(status)


def gaps_us(done: Process) -> list[float]:
    """Longest first."""
    [gaps_ns] = re.findall(r"^gaps (.*)$", done.errors, re.MULTILINE)
    return sorted((int(gap) / 1000 for gap in gaps_ns.split()), reverse=True)


def named_share(testbed: Testbed, depth: int) -> float:
    """Of the last recording's time, the share that has the spinner's whole chain of calls."""
    chain = [f"level_{level}" for level in range(depth - 1, 0, -1)]
    return testbed.profctl.folded("export", "-i", spinner.SAVED).share(*chain, "spin")


def profd_us(testbed: Testbed, depth: int, has_walk: bool = True) -> float:
    record = ([] if has_walk else WITHOUT_PYTHON) + spinner.profd_record(testbed)
    gaps = gaps_us(spin(testbed, record, depth, spinner.SECONDS))
    spinner.check_count(len(gaps))
    share = named_share(testbed, depth)
    assert share > 0.9 if has_walk else share == 0, f"{share:.0%} of the samples have Python frames"
    return statistics.median(gaps)


# At about 100 Hz most gaps are the kernel's own ticks. The longest gaps, one for each sample, are
# taken for the profiler's.
def slow_profd_us(testbed: Testbed, depth: int) -> float:
    done = spin(testbed, spinner.profd_record(testbed, SLOW_FREQUENCY_HZ), depth, SLOW_SECONDS)
    return statistics.median(gaps_us(done)[:SLOW_FREQUENCY_HZ * SLOW_SECONDS])


def py_spy_us(testbed: Testbed, program: Path | None, depth: int) -> float:
    if not program:
        return math.nan  # which meets no target
    # After a whole recording, py-spy sometimes exits 1 because its child is already reaped.
    done = spin(testbed, py_spy.record(program), depth, SLOW_SECONDS, status=None)
    return statistics.median(gaps_us(done)[:py_spy.samples(done.output)])


def hold_up_rows(testbed: Testbed, program: Path | None, depth: int) -> Iterator[Row]:
    ours, native, slow, theirs = zip(*(
        (profd_us(testbed, depth), profd_us(testbed, depth, has_walk=False),
         slow_profd_us(testbed, depth), py_spy_us(testbed, program, depth))
        for _ in range(HOLD_UP_ROUNDS)))
    held_up = f"depth {depth}: held up a sample"
    yield median_row(f"{held_up}, profd", ours, "µs", at_most=LIMITS_US[depth])
    yield median_row(f"{held_up}, profd without Python frames", native, "µs")
    yield median_row(f"{held_up}, profd at {SLOW_FREQUENCY_HZ} Hz, at most", slow, "µs")
    yield median_row(f"{held_up}, py-spy record", theirs, "µs", decimals=0)
    yield median_row(f"depth {depth}: py-spy's over profd's", ratios(theirs, ours), "x",
                     at_least=10)


def other_program_row(bench: Bench, testbed: Testbed, keys: int) -> Row:
    record = spinner.profd_record(testbed)
    more_us = [spinner.gap_us(bench, testbed, *record, keys=keys)
               - spinner.gap_us(bench, testbed, *WITHOUT_PYTHON, *record, keys=keys)
               for _ in range(DIFFERENCE_ROUNDS)]
    return median_row(f"a C program with {keys} pthread keys pays more a sample", more_us, "µs",
                      at_most=1, decimals=2)


def daemon_rows(bench: Bench, mode: str, wrapper: list[str]) -> Iterator[Row]:
    with bench.without_debug_files(), bench.testbed() as testbed:
        daemon = testbed.start_daemon("--frequency", 999, wrapper=wrapper)

        def lint() -> tuple[int, int]:
            testbed.spawn(*LINTER).finish(1)
            testbed.profctl("dump", "--since", "1s")  # waits for the names
            return cpu_and_samples(testbed)

        totals = [lint() for _ in range(1 + ROUNDS)]  # the first run warms the daemon
        daemon.stop()
        stored_bytes = bytes_in(daemon.state_dir)
    cpu_us = [(cpu_ns - cpu_before_ns) / (samples - samples_before) / 1000
              for (cpu_before_ns, samples_before), (cpu_ns, samples) in zip(totals, totals[1:])]
    yield median_row(f"pyflakes: profd's CPU a sample, {mode}", cpu_us, "µs")
    yield Row(f"pyflakes: bytes a sample, {mode}", stored_bytes / totals[-1][1], "B")


def measure(bench: Bench) -> Iterator[Row]:
    program = py_spy.find_or_install()
    with bench.testbed() as testbed:
        for depth in LIMITS_US:
            yield from hold_up_rows(testbed, program, depth)
        for keys in 0, KEYS:
            yield other_program_row(bench, testbed, keys)
    yield from daemon_rows(bench, "with Python frames", [])
    yield from daemon_rows(bench, "without", WITHOUT_PYTHON)
