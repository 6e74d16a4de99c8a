"""What a group of the benchmark is handed."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import namespace
from harness.process import Argument
from harness.programs import Programs
from harness.testbed import Testbed, copy_binaries, public_folder

DEBUG_FILES = "/usr/lib/debug"
ROUNDS = 3


@dataclass(frozen=True)
class Bench:
    binaries: Path
    build: Programs

    def testbed(self) -> Testbed:
        return Testbed(self.binaries)

    @contextlib.contextmanager
    def without_debug_files(self) -> Iterator[None]:
        with public_folder() as empty, namespace.bind_mount(empty, DEBUG_FILES):
            yield


def bytes_in(folder: Path, pattern: str = "*") -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern))


def seconds_to_run(testbed: Testbed, *command: Argument) -> float:
    start = time.perf_counter()
    testbed.spawn(*command).finish()
    return time.perf_counter() - start


@contextlib.contextmanager
def open_bench() -> Iterator[Bench]:
    with public_folder() as binaries, public_folder() as programs:
        yield Bench(copy_binaries(binaries), Programs(programs))
