"""What it costs to leave the daemon on, as installed: at 99 Hz, with debug files about."""

import os
import statistics
import time
from collections.abc import Callable, Iterator

from bench import spinner
from bench.fixture import Bench, bytes_in
from bench.table import Row, median_row
from harness import workloads
from harness.process import descendants, proc_fields
from harness.testbed import Testbed

IDLE_SECONDS, IDLE_AGAIN_SECONDS = 10, 50
WARM_SECONDS = 60
# Together they are as long as a segment of history, so that its end is paid for once.
BUSY_ROUNDS, BUSY_SECONDS = 3, 40
STEADY_SECONDS = 10
# The workers keep a file that was dear to read for a minute.
REST_SECONDS = 65


def family(pid: int) -> list[int]:
    return [pid, *descendants(pid)]


def wake_ups_a_second(testbed: Testbed, pid: int, after_seconds: float, seconds: float) -> float:
    """As context switches, by perf: /proc forgets those of a worker or thread that ends. perf
    starts at once, because a new program on the machine is work for profd."""
    report = testbed.private / "switches.csv"
    testbed.spawn("perf", "stat", "--event", "context-switches", "--field-separator", ",",
                  "--output", report, "--pid", ",".join(map(str, family(pid))),
                  "--delay", int(after_seconds * 1000),
                  "--", "sleep", after_seconds + seconds).finish()
    return int(report.read_text().splitlines()[-1].split(",")[0]) / seconds


def memory_mb(pid: int) -> float:
    """Resident. What the daemon and a worker share counts twice."""
    return sum(int(proc_fields(each).get("VmRSS", "0").split()[0]) for each in family(pid)) / 976.6


def machine_percent(testbed: Testbed, gap_us: float, work: Callable[[], None]) -> float:
    start, before = time.monotonic(), testbed.profctl.json("status")
    work()
    seconds, after = time.monotonic() - start, testbed.profctl.json("status")
    samples, *cpu_ns = (after[key] - before[key]
                        for key in ("samples_taken", "daemon_cpu_ns", "workers_cpu_ns"))
    return 100 * (samples * gap_us / 1e6 + sum(cpu_ns) / 1e9) / (seconds * os.cpu_count())


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        gap_us = statistics.median(spinner.profd_gap_us(bench, testbed) for _ in range(3))
        daemon = testbed.start_daemon()
        pid = daemon.pid
        yield Row("wake-ups a second with workers, idle and just started",
                  wake_ups_a_second(testbed, pid, 3, IDLE_SECONDS))

        def spin() -> None:
            for each in [testbed.spawn(bench.build("split.c"), STEADY_SECONDS)
                         for _ in range(os.cpu_count())]:
                each.finish()

        spin()
        shares = [machine_percent(testbed, gap_us, spin) for _ in range(BUSY_ROUNDS)]
        yield median_row("of the machine, a steady program on each core", shares, "%",
                         at_most=0.3, decimals=2)

        workloads.run_mixed(testbed, WARM_SECONDS)
        shares, memory = [], []
        for _ in range(BUSY_ROUNDS):
            shares.append(machine_percent(testbed, gap_us,
                                          lambda: workloads.run_mixed(testbed, BUSY_SECONDS)))
            memory.append(memory_mb(pid))
        yield median_row("of the machine, the workloads on each core", shares, "%",
                         at_most=0.3, decimals=2)
        yield median_row("memory with workers, under the workloads", memory, "MB", at_most=64)
        yield Row("wake-ups a second with workers, idle again",
                  wake_ups_a_second(testbed, pid, REST_SECONDS - IDLE_AGAIN_SECONDS,
                                    IDLE_AGAIN_SECONDS),
                  at_most=5)
        yield Row("memory with workers, a minute later", memory_mb(pid), "MB", at_most=64)
        samples = testbed.profctl.json("status")["samples_stored"]
        daemon.stop()
        yield Row("bytes a sample on disk, in all", bytes_in(daemon.state_dir) / samples, "B")
