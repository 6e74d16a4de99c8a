"""Holds samples to the call graph that a Python script states in its comments.

    native.call_back(step)  # -> native_call_back, step

says that this line calls the C function native_call_back, which calls `step`. `...` stands for the
standard library's Python frames. `|` separates alternatives, and one that begins with `3.8:` holds
in that version alone. On a line of its own, the comment `# start -> ..., worker` says how another
thread's or a greenlet's stack starts.
"""

import ast
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from harness.pprof import Sample, Samples
from harness.pythons import Python

TOP_LEVEL = "<module>"
ARROW = re.compile(r"# (start )?-> (.*)")


class Step(NamedTuple):
    name: str
    line: int = 0  # 0 for a C function, and for LIBRARY


LIBRARY = Step("...")
Steps = tuple[Step, ...]


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, range]]:
    """The qualified name and the lines of each function and class, outer ones first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            first = min(each.lineno for each in [child, *child.decorator_list])
            yield prefix + child.name, range(first, child.end_lineno + 1)
            yield from definitions(child, f"{prefix}{child.name}.")


class CallGraph:
    def __init__(self, script: Path, python: Python) -> None:
        self.file = str(script)
        text = script.read_text()
        self.extents = {TOP_LEVEL: range(1, text.count("\n") + 1)}
        self.extents |= {python.shown(name): lines for name, lines in definitions(ast.parse(text))}
        self.calls: list[tuple[Step, list[str]]] = []
        starts = [[TOP_LEVEL]]
        for number, line in enumerate(text.splitlines(), 1):
            arrow = ARROW.search(line)
            for choice in arrow[2].split(" | ") if arrow else []:
                version, _, choice = choice.rpartition(": ")
                if version not in ("", "{}.{}".format(*python.version)):
                    continue
                names = [name if name == LIBRARY.name else python.shown(name)
                         for name in choice.split(", ")]
                if arrow[1]:
                    starts.append(names)
                else:
                    # The line that starts a class runs in the code around the class.
                    around = [name for name, lines in self.extents.items() if number in lines[1:]]
                    self.calls.append((Step(around[-1], number), names))
        self.paths = {path for names in starts for path in self._paths((), names)}
        self.functions = {step.name for path in self.paths for step in path}

    def _paths(self, above: Steps, names: list[str]) -> Iterator[Steps]:
        """Every legal stack that goes on from `above` through `names`. Its leaf has no line."""
        for name in names:
            above = (*above, Step(name))
            yield above
        for caller, callees in self.calls:
            if caller.name == names[-1]:
                yield from self._paths((*above[:-1], caller), callees)

    def _steps(self, sample: Sample) -> list[Step]:
        steps = []
        for frame in sample.frames:
            if frame.is_python:
                steps.append(Step(frame.name, frame.line) if frame.file == self.file else LIBRARY)
            elif frame.name in self.functions - self.extents.keys():
                steps.append(Step(frame.name))
        return [each for step, run in groupby(steps)
                for each in ([step] if step == LIBRARY else run)]

    def is_right(self, sample: Sample) -> bool:
        """A stack that says that it is not complete may lack frames. The others must be right."""
        steps = self._steps(sample)
        if steps in ([], [LIBRARY]):  # Python is starting or ending
            return True
        *callers, leaf = steps
        if leaf.line and leaf.line not in self.extents.get(leaf.name, ()):
            return False
        if sample.is_complete:
            return (*callers, Step(leaf.name)) in self.paths
        return any(path[-1].name == leaf.name and is_subsequence(callers, path[:-1])
                   for path in self.paths)

    def assert_right(self, samples: Samples) -> None:
        files = {frame.file for sample in samples for frame in sample.python}
        assert self.file in files, f"no frame of {self.file} is in {samples!r}"
        wrong = samples.where(lambda sample: not self.is_right(sample))
        assert not wrong, f"of {samples.count}, with a wrong frame: {wrong!r}"


def is_subsequence(some: list[Step], path: Steps) -> bool:
    rest = iter(path)
    return all(step in rest for step in some)
