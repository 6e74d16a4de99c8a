"""The time and memory that each view takes of a million samples, and how its time grows."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.fixture import Bench
from bench.table import Row
from harness.testbed import BUILD, public_folder

SAMPLES = 1_000_000
STACKS = 200_000
RUNS = 3
VIEWS = (
    "tree",
    "tree --json",
    "tree --inverted",
    "tree --inverted --json",
    "tree --hide *1 --collapse *2 --highlight *3",
    "functions",
    "callers main",
    "source main",
    "timeline",
    "processes",
    "diff",
    "export --format folded",
)


def generate(folder: Path, samples: int) -> Path:
    path = folder / f"{samples}.profd"
    with path.open("wb") as file:
        subprocess.run([BUILD / "tests/bench/synthetic-profile", str(samples), str(STACKS)],
                       stdout=file, check=True)
    return path


def run_view(bench: Bench, view: str, path: Path) -> tuple[float, float]:
    """Its seconds, and its peak of resident megabytes."""
    inputs = [str(path)] * 2 if view == "diff" else ["-i", str(path)]
    command = [str(bench.binaries / "profctl"), *view.split(), *inputs]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(bench: Bench) -> Iterator[Row]:
    with public_folder() as folder:
        usual, tenfold = generate(folder, SAMPLES), generate(folder, 10 * SAMPLES)
        for view in VIEWS:
            name = "tree with patterns" if "--hide" in view else view
            seconds, megabytes = min(run_view(bench, view, usual) for _ in range(RUNS))
            yield Row(f"{name}: 1M samples", 1000 * seconds, "ms", at_most=1000, decimals=0)
            yield Row(f"{name}: memory", megabytes, "MB", at_most=200, decimals=0)
            yield Row(f"{name}: 10M over 1M", run_view(bench, view, tenfold)[0] / seconds, "x",
                      at_most=10)
