"""What needs a daemon that samples real programs."""

import itertools
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.fixture import Bench, bytes_in
from bench.long_ranges import queries
from bench.synthetic import History
from bench.table import Row, median_row
from harness import workloads
from harness.process import Process
from harness.testbed import Testbed

FREQUENCY_HZ = 99
QUERIES_AT_ONCE = 8
QUERY_SECONDS = 40
# This is longer than a segment of a busy machine.
DUMP_SECONDS = 75
STORAGE_SECONDS = 300
# For each second of CPU time. `short-lived` alone starts several times as many.
STARTS_PER_CPU_SECOND = 133
STARTS_PER_SHORT_LIVED = 1500


def lose_under_queries(bench: Bench, history: History, frequency_hz: int) -> Row:
    with bench.testbed() as testbed, ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        history.start_daemon(testbed, "--frequency", frequency_hz, rewrites=True)
        commands = [arguments for span in queries.SPANS
                    for arguments in queries.commands(testbed, history, span, []).values()]
        deadline = time.monotonic() + QUERY_SECONDS

        def ask(first: int) -> None:
            for arguments in itertools.islice(itertools.cycle(commands), 2 * first, None):
                if time.monotonic() >= deadline:
                    return
                testbed.profctl(*arguments)

        askers = [pool.submit(ask, first) for first in range(QUERIES_AT_ONCE)]
        workloads.run_mixed(testbed, QUERY_SECONDS)
        for asker in askers:
            asker.result()
        status = testbed.profctl.json("status")
    return Row(f"lost under {QUERIES_AT_ONCE} queries, of {status['samples_taken']:,} "
               f"at {frequency_hz} Hz", status["lost"], at_most=0, decimals=0)


def dump_while_busy(bench: Bench, frequency_hz: int) -> Row:
    with bench.testbed() as testbed, ThreadPoolExecutor(1) as pool:
        testbed.start_daemon("--frequency", frequency_hz)
        load = pool.submit(workloads.run_mixed, testbed, DUMP_SECONDS)
        time.sleep(10)
        times = []
        while not load.done():
            start = time.perf_counter()
            testbed.profctl("dump", "--since", "10s")
            times.append(1000 * (time.perf_counter() - start))
            time.sleep(2)
        load.result()
    return median_row(f"dump --since 10s, during the workloads at {frequency_hz} Hz", times, "ms",
                      at_most=50, decimals=0)


def children_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def run_with_many_starts(testbed: Testbed, seconds: float) -> float:
    """Keeps a workload on each core, and picks `short-lived` whenever too few processes have
    started. Returns how many started in a second."""
    cores, start, started = len(os.sched_getaffinity(0)), time.monotonic(), 0
    cpu_before = children_cpu_seconds()
    others = itertools.cycle(name for name in workloads.WHOLE_SHARES if name != "short-lived")
    running: list[Process] = []
    while time.monotonic() - start < seconds:
        running = [each for each in running if each.poll() is None]
        if len(running) == cores:
            time.sleep(0.02)
            continue
        is_behind = started <= STARTS_PER_CPU_SECOND * (children_cpu_seconds() - cpu_before)
        started += STARTS_PER_SHORT_LIVED * is_behind
        running.append(testbed.spawn(workloads.RUN, "short-lived" if is_behind else next(others)))
    for each in running:
        each.finish()
    return started / (time.monotonic() - start)


def store_five_minutes(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        daemon = testbed.start_daemon()
        starts = run_with_many_starts(testbed, STORAGE_SECONDS)
        testbed.profctl("dump", "--since", "1s")  # waits for the names
        samples = testbed.profctl.json("status")["samples_stored"]
        daemon.stop()
        stored_bytes = bytes_in(daemon.state_dir)
    yield Row(f"bytes a sample, of {samples:,} in five minutes", stored_bytes / samples, "B",
              at_most=32)
    yield Row("processes started meanwhile", starts, "a second", decimals=0)


def measure(bench: Bench, history: History, cpus: int) -> Iterator[Row]:
    # At this rate, the cores here give the daemon as many samples as the large machine's would.
    equal_hz = FREQUENCY_HZ * cpus // len(os.sched_getaffinity(0))
    for frequency_hz in FREQUENCY_HZ, equal_hz:
        yield lose_under_queries(bench, history, frequency_hz)
    yield dump_while_busy(bench, equal_hz)
    yield from store_five_minutes(bench)
