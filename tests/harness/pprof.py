"""Reads profctl's pprof export, which has what the folded format lacks: files, lines and counts."""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.folded import INCOMPLETE
from harness.wire import Fields, decode, last, numbers

FRAMES_MISSING, UNNAMED = "[python: frames missing]", "[python: unnamed]"
TRAMPOLINE = "[python: trampoline]"
EVAL_LOOP = "_PyEval_EvalFrameDefault"
# The export tells functions of one name apart by a suffix, such as " (twin.py)".
NAMESAKE_SUFFIX = re.compile(r" \(.*\)$")


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    is_mapped: bool
    is_inlined: bool = False

    @property
    def is_python(self) -> bool:
        """A script is not mapped. A marker has no file, and is no Python frame."""
        return bool(self.file) and not self.is_mapped

    @property
    def is_marker(self) -> bool:
        return self.name in (FRAMES_MISSING, UNNAMED)

    def __str__(self) -> str:
        return f"{self.name[:60]}:{self.line}" if self.is_python else self.name


@dataclass(frozen=True)
class Sample:
    """All the samples of one thread that have the same stack."""

    frames: tuple[Frame, ...]  # root first
    count: int
    pid: int

    @property
    def names(self) -> list[str]:
        return [frame.name for frame in self.frames]

    @property
    def python(self) -> list[Frame]:
        return [frame for frame in self.frames if frame.is_python]

    @property
    def python_names(self) -> list[str]:
        return [frame.name for frame in self.python]

    @property
    def is_marked(self) -> bool:
        return any(frame.is_marker for frame in self.frames)

    @property
    def is_complete(self) -> bool:
        return self.frames[0].name != INCOMPLETE and not self.is_marked

    def __str__(self) -> str:
        frames = list(map(str, self.frames))
        if len(frames) > 60:
            frames[30:-30] = [f"({len(frames) - 60} more)"]
        return f"{';'.join(frames)} {self.count}"


class Samples:
    """Each query returns a subset. `repr` shows the commonest stacks."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.samples = list(samples)

    @classmethod
    def parse(cls, gzipped: bytes) -> "Samples":
        profile = decode(gzip.decompress(gzipped))
        strings = [text.decode() for text in profile[6]]
        locations, functions = (
            {last(row, 1): row for row in map(decode, profile[number])} for number in (4, 5))

        def frame(line: Fields, mapping: int, is_inlined: bool) -> Frame:
            function = functions[last(line, 1)]
            return Frame(NAMESAKE_SUFFIX.sub("", strings[last(function, 2)]),
                         strings[last(function, 4)], last(line, 2), mapping != 0, is_inlined)

        frames = {id: [frame(decode(line), last(row, 2), place < len(row[4]))
                       for place, line in enumerate(row[4], 1)]
                  for id, row in locations.items()}

        def sample(row: Fields) -> Sample:
            stack = [each for id in numbers(b"".join(row[1])) for each in frames[id]]
            labels = {strings[last(label, 1)]: last(label, 3) for label in map(decode, row[3])}
            return Sample(tuple(reversed(stack)), next(numbers(b"".join(row[2]))),
                          labels.get("pid", 0))

        return cls(sample(decode(row)) for row in profile[2] if decode(row)[1])

    def where(self, keep: Callable[[Sample], object]) -> "Samples":
        return Samples(filter(keep, self.samples))

    def through(self, name: str) -> "Samples":
        return self.where(lambda sample: name in sample.names)

    @property
    def count(self) -> int:
        return sum(sample.count for sample in self.samples)

    @property
    def functions(self) -> set[str]:
        return {name for sample in self.samples for name in sample.names}

    def share(self, keep: Callable[[Sample], object]) -> float:
        assert self.samples, "there is no sample"
        return self.where(keep).count / self.count

    @property
    def not_complete(self) -> "Samples":
        return self.where(lambda sample: not sample.is_complete)

    @property
    def complete_share(self) -> float:
        """The fraction whose stack reaches its root and has no marker."""
        return self.share(lambda sample: sample.is_complete)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __bool__(self) -> bool:
        return bool(self.samples)

    def __repr__(self) -> str:
        commonest = sorted(self.samples, key=lambda sample: -sample.count)[:12]
        return "\n".join([f"{self.count} samples", *map(str, commonest)])
