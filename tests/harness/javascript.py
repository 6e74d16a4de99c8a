"""Reads JavaScript's frames in samples, and holds them to the stacks that Error.stack gave."""

import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from harness.folded import INCOMPLETE
from harness.margins import margin
from harness.pprof import Frame, Sample, Samples
from harness.process import Argument
from harness.testbed import Testbed

FREQUENCY = 999
SCRIPTS = Path(__file__).parents[1] / "integration/programs/node"
UNNAMED, FRAMES_MISSING = "[javascript: unnamed]", "[javascript: frames missing]"

Call = tuple[str, str, int]  # a function, its file and the line that it is at


def is_marker(frame: Frame) -> bool:
    return frame.name in (UNNAMED, FRAMES_MISSING)


def is_named(frame: Frame) -> bool:
    return bool(frame.file) and not frame.is_mapped


def script_frames(sample: Sample) -> list[Frame]:
    """The JavaScript functions and the markers, root first."""
    return [frame for frame in sample.frames if is_named(frame) or is_marker(frame)]


def script_names(sample: Sample) -> list[str]:
    return [frame.name for frame in script_frames(sample)]


def is_whole(sample: Sample) -> bool:
    return sample.frames[0].name != INCOMPLETE


def is_unmarked(sample: Sample) -> bool:
    return not any(map(is_marker, sample.frames))


def record(testbed: Testbed, *command: Argument) -> tuple[Samples, str]:
    """Saves a.profd, and returns its samples and the command's output. The daemon has seen Node's
    files before, as one that runs all the time has."""
    testbed.start_daemon()
    for each in ([command[0], "--eval", "setTimeout(() => {}, 100)"], command):
        process = testbed.profctl("record", "--frequency", FREQUENCY, "-o", "a.profd", "--", *each)
    return testbed.profctl.pprof("export", "--show-runtime", "-i", "a.profd"), process.output


@dataclass
class Figures:
    samples: int  # those that have a JavaScript frame
    whole: float
    unmarked: float
    unnamed: float  # a share of the frames, in which every marker counts

    @classmethod
    def of(cls, samples: Samples) -> "Figures":
        samples = samples.where(lambda sample: script_frames(sample) or not is_whole(sample))
        frames = [(frame, sample.count) for sample in samples for frame in script_frames(sample)]
        unnamed = sum(count for frame, count in frames if is_marker(frame))
        return cls(samples.count, samples.share(is_whole), samples.share(is_unmarked),
                   unnamed / sum(count for _, count in frames))

    def __str__(self) -> str:
        return (f"{self.samples} samples, {self.whole:.2%} whole, {self.unmarked:.2%} with no "
                f"marker, {self.unnamed:.2%} of frames unnamed")


class ErrorStacks:
    """The stacks that a program has printed through witness.cjs."""

    def __init__(self, output: str) -> None:
        self.stacks: set[tuple[Call, ...]] = {
            tuple(map(tuple, json.loads(line))) for line in output.splitlines() if line[:1] == "["}
        assert self.stacks, f"the program has printed no stack: {output!r}"
        # For the callers of each stack: the name and file of each function that they may call.
        self.callees: dict[tuple[Call, ...], set[tuple[str, str]]] = defaultdict(set)
        for stack in self.stacks:
            for depth, call in enumerate(stack):
                self.callees[stack[:depth]].add(call[:2])
        self.calls = {(caller, callee[:2])
                      for stack in self.stacks for caller, callee in pairwise(stack)}

    def covered(self, samples: Samples) -> Samples:
        """The samples of the workloads, less those in which the witness itself is at work."""
        return samples.where(lambda sample: {"repeat", "spin"} & set(script_names(sample))
                             and not {"recordStack", "errorStack"} & set(sample.names))

    def is_exact(self, sample: Sample) -> bool:
        *callers, leaf = (frame[:3] for frame in script_frames(sample))
        return leaf[:2] in self.callees.get(tuple(callers), ())

    def is_honest(self, sample: Sample) -> bool:
        """Frames may be left out only where the stack says so, and a line only as 0."""
        if self.is_exact(sample):
            return True
        frames = script_frames(sample)
        # An optimizer moves instructions, and V8 gives some of them the place of their neighbour.
        # So the functions inlined at the running instruction need only be true calls.
        while frames[-1].is_inlined:
            callee = frames.pop()
            if frames[-1].line and (frames[-1][:3], callee[:2]) not in self.calls:
                return False
        frames[-1] = frames[-1]._replace(line=0)
        return any(fits(frames, stack, is_whole(sample)) for stack in self.stacks)

    def assert_agree(self, samples: Samples) -> Samples:
        """Returns the samples that it has checked."""
        covered = self.covered(samples)
        false = covered.where(lambda sample: not self.is_honest(sample))
        exact = covered.share(self.is_exact)
        print(f"{exact:.2%} of {covered.count} equal Error.stack, and {false.count} contradict it")
        assert not false, f"of {covered.count}, unlike Error.stack: {false!r}"
        assert exact > margin(0.95, covered.where(lambda sample: not self.is_exact(sample)))
        return covered


def fits(frames: list[Frame], stack: tuple[Call, ...], has_root: bool) -> bool:
    depths = {0} if has_root else set(range(len(stack)))
    for frame in frames:
        if is_marker(frame):
            depths = set(range(min(depths, default=len(stack) + 1), len(stack) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(stack)
                      and stack[depth][:2] == frame[:2] and frame.line in (0, stack[depth][2])}
    return bool(depths)
