"""The CPU time and memory of the daemon and its workers at 999 Hz, with no debug files about."""

from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row
from harness import workloads
from harness.process import descendants, proc_fields
from harness.testbed import Testbed


def cpu_and_samples(testbed: Testbed) -> tuple[int, int]:
    status = testbed.profctl.json("status")
    return status["daemon_cpu_ns"] + status["workers_cpu_ns"], status["samples_stored"]


def peak_bytes(pid: int) -> int:
    """An upper bound: the processes' peaks need not coincide, and shared pages count in each."""
    return sum(int(proc_fields(each).get("VmHWM", "0").split()[0]) * 1024
               for each in (pid, *descendants(pid)))


def measure(bench: Bench) -> Iterator[Row]:
    for name in workloads.WHOLE_SHARES:
        with bench.without_debug_files(), bench.testbed() as testbed:
            daemon = testbed.start_daemon()
            record = ("record", "-o", "run.folded", "--", workloads.RUN, name)
            testbed.profctl(*record)  # warms it
            cpu_before_ns, samples_before = cpu_and_samples(testbed)
            testbed.profctl(*record)
            cpu_ns, samples = cpu_and_samples(testbed)
            memory_bytes = peak_bytes(daemon.pid)
        yield Row(f"{name}: CPU a sample, once warm",
                  (cpu_ns - cpu_before_ns) / (samples - samples_before) / 1000, "µs", at_most=10)
        yield Row(f"{name}: peak resident memory", memory_bytes / 1e6, "MB", at_most=64)
