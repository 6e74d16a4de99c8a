"""What Java's and Node's frames cost a warm service, with the daemon as installed."""

import json
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from bench import spinner
from bench.fixture import ROUNDS, Bench
from bench.groups.overhead import BUSY_SECONDS
from bench.table import Row, median_row
from harness.faults import Cued
from harness.pprof import Sample
from harness.process import Argument, descendants, proc_fields
from harness.testbed import Testbed

FOLDER = Path(__file__).resolve().parents[1]
SERVICES = {"Java": ["java", FOLDER / "Shop.java"], "Node": ["node", FOLDER / "shop.js"]}
DEEP = 100
# By then the code is compiled, and profd no longer reads the rings early for the process.
WARM_SECONDS = 120


def gaps_us(bench: Bench, command: list[Argument], depth: int) -> list[float]:
    """The median of each round but the first, in which the code is compiled."""
    with bench.testbed() as testbed:
        testbed.start_daemon("--frequency", spinner.FREQUENCY_HZ)
        program = Cued(testbed, *command, depth, spinner.SECONDS)
        for _ in range(1 + ROUNDS):
            program.spin()
        program.process.communicate()
        spinning = testbed.profctl.folded("dump", "--pid", program.pid).where(
            lambda stack: sum(name.endswith("spin") for name in stack.frames) == depth)
        assert spinning.seconds > ROUNDS * spinner.SECONDS / 2, "the calls have no names"
        rounds = [json.loads(line) for line in program.process.output.splitlines()[2:]]
    for gaps_ns in rounds:
        spinner.check_count(len(gaps_ns))
    return [statistics.median(gaps_ns) / 1000 for gaps_ns in rounds]


def counts(testbed: Testbed, pid: int) -> tuple[float, float, int]:
    """The seconds of CPU of the service and of profd, and the samples."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    status = testbed.profctl.json("status")
    return (sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
            (status["daemon_cpu_ns"] + status["workers_cpu_ns"]) / 1e9, status["samples_taken"])


def is_sound(sample: Sample) -> bool:
    return not any(name.startswith(("[incomplete]", "[java:", "[javascript:"))
                   for name in sample.names)


def service_rows(bench: Bench, name: str, command: list[Argument]) -> Iterator[Row]:
    with bench.testbed() as testbed:
        daemon = testbed.start_daemon()
        pid = testbed.spawn(*command).pid
        totals = []
        for seconds in [WARM_SECONDS] + [BUSY_SECONDS] * ROUNDS:
            time.sleep(seconds)
            totals.append(counts(testbed, pid))
        [worker] = (fields for fields in map(proc_fields, descendants(daemon.pid))
                    if fields["Name"] == "profd-jit")
        samples = testbed.profctl.pprof("dump", "--since", f"{BUSY_SECONDS * ROUNDS}s",
                                        "--pid", pid)
    depth = round(sum(sample.count for sample in samples for frame in sample.frames
                      if frame.file and not frame.is_mapped) / samples.count)
    gaps = gaps_us(bench, command, depth)
    yield Row(f"{name}: the service's mean depth of calls", depth, decimals=0)
    yield median_row(f"{name}: held up a sample, at that depth", gaps, "µs")
    yield median_row(f"{name}: held up a sample, {DEEP} deep", gaps_us(bench, command, DEEP), "µs")
    # One of the rounds pays for the end of a segment, so they are added up.
    service_s, profd_s, taken = (last - first for first, last in zip(totals[0], totals[-1]))
    yield Row(f"{name}: profd's CPU a sample", profd_s / taken * 1e6, "µs")
    yield Row(f"{name}: of the service's CPU, in all",
              100 * (profd_s + taken * statistics.median(gaps) / 1e6) / service_s, "%",
              at_most=0.5, decimals=2)
    yield Row(f"{name}: whole stacks with no marker", 100 * samples.share(is_sound), "%",
              decimals=2)
    for figure, field in ("own memory", "RssAnon"), ("peak resident memory", "VmHWM"):
        yield Row(f"{name}: the worker's {figure}", int(worker[field].split()[0]) / 976.6, "MB")


def measure(bench: Bench) -> Iterator[Row]:
    for name, command in SERVICES.items():
        yield from service_rows(bench, name, command)
