"""Runs synthetic-history, reads what it says about its result, and starts a daemon on that."""

import collections
import datetime
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.process import Argument
from harness.testbed import BUILD, Daemon, Testbed

NS_PER_S = 10**9


@dataclass(frozen=True)
class Stretch:
    """A time for which `level` is the finest that was written."""

    level: int
    since_ns: int
    until_ns: int
    rewrite_cpu_ns: int


@dataclass(frozen=True)
class Segment:
    path: Path
    level: int | None  # None if it is raw
    since_ns: int
    until_ns: int
    size: int

    @classmethod
    def from_path(cls, path: Path) -> "Segment":
        _, _, epoch, since, until, _, _, state = path.stem.split("_")
        level = int(state[len("level")]) if state.startswith("level") else None
        return cls(path, level, int(epoch) + int(since), int(epoch) + int(until),
                   path.stat().st_size)


def moment(time_ns: int) -> str:
    return datetime.datetime.fromtimestamp(time_ns / NS_PER_S).isoformat(" ", "milliseconds")


def range_flags(since_ns: int, until_ns: int) -> list[str]:
    return ["--since", moment(since_ns), "--until", moment(until_ns)]


class History:
    """A folder with the state directory `state`, and the generator's output in `facts`."""

    def __init__(self, folder: Path) -> None:
        self.segments = [Segment.from_path(each) for each in sorted(folder.glob("state/*.profd"))]
        self.until_ns = max(segment.until_ns for segment in self.segments)
        self.stretches: list[Stretch] = []
        self.ranges: dict[str, tuple[int, int]] = {}
        self.pids: dict[str, int] = {}
        # The CPU time that was generated, by range and kind of sum, and then by name.
        self.tallies: dict[tuple[str, str], collections.Counter[str]] = (
            collections.defaultdict(collections.Counter))
        for line in (folder / "facts").read_text().splitlines():
            match line.split():
                case ["stretch", *numbers]:
                    self.stretches.append(Stretch(*map(int, numbers)))
                case ["range", name, since, until]:
                    self.ranges[name] = (int(since), int(until))
                case ["pid", name, pid]:
                    self.pids[name] = int(pid)
                case ["tally", span, kind, name, cpu_ns]:
                    self.tallies[span, kind][name] += int(cpu_ns)

    def last(self, seconds: float) -> list[str]:
        """The flags for the end of this history, which is older than the daemon's."""
        return range_flags(self.until_ns - round(seconds * NS_PER_S), self.until_ns)

    def start_daemon(self, testbed: Testbed, *flags: Argument, rewrites: bool = False) -> Daemon:
        """The daemon gets a copy, in which nothing expires. Without `rewrites`, the newest segment
        stays raw, as the open one of a busy machine is."""
        state_dir = testbed.socket.with_suffix(".state")
        state_dir.mkdir(mode=0o700)
        is_near = state_dir.stat().st_dev == self.segments[0].path.stat().st_dev
        for segment in self.segments:
            (os.link if is_near else shutil.copy)(segment.path, state_dir / segment.path.name)
        if not rewrites:
            (state_dir / "unfinished").mkdir()  # takes the name that a rewrite needs
        return testbed.start_daemon("--max-size", "100G", "--retention", "365d",
                                    "--detail-retention", "365d", *flags)


def generate(testbed: Testbed, folder: Path, hours: float, cpus: int,
             reaches: Sequence[float] = ()) -> History:
    """Reuses a history that is complete in `folder`."""
    if not (folder / "facts").exists():
        folder.mkdir(exist_ok=True)
        done = testbed.spawn(BUILD / "tests/bench/synthetic-history", folder / "state", hours, cpus,
                             *reaches).finish()
        (folder / "facts").write_text(done.output)
    return History(folder)
