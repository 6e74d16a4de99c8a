"""Reads the folded format, and answers questions about it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

INCOMPLETE = "[incomplete]"
KERNEL_SUFFIX = "_[k]"


@dataclass(frozen=True)
class Stack:
    process: str
    frames: tuple[str, ...]  # root first, without the process and the [incomplete] mark
    incomplete: bool
    microseconds: int

    @classmethod
    def parse(cls, line: str) -> "Stack":
        path, weight = line.rsplit(" ", 1)
        process, *frames = path.split(";")
        incomplete = frames[:1] == [INCOMPLETE]
        return cls(process, tuple(frames[incomplete:]), incomplete, int(weight))

    @property
    def user(self) -> tuple[str, ...]:
        return tuple(name for name in self.frames if not name.endswith(KERNEL_SUFFIX))

    @property
    def kernel(self) -> tuple[str, ...]:
        return tuple(name for name in self.frames if name.endswith(KERNEL_SUFFIX))

    def has(self, *path: str) -> bool:
        """Whether these functions call one another directly, in this order. `...` is any gap."""
        start = 0
        text = ";".join(("", *self.frames, ""))
        for part in ";".join(("", *path, "")).split("...;"):
            found = text.find(part if part.startswith(";") else ";" + part, start)
            if found < 0:
                return False
            start = found + len(part.lstrip(";"))
        return True

    def __str__(self) -> str:
        frames = self.frames
        if len(frames) > 40:
            frames = (*frames[:20], f"({len(frames) - 40} more)", *frames[-20:])
        mark = [INCOMPLETE] if self.incomplete else []
        return f"{';'.join([self.process, *mark, *frames])} {self.microseconds}"


class Profile:
    """A set of stacks. Each query returns a subset. `repr` shows the heaviest stacks."""

    def __init__(self, stacks: Iterable[Stack]) -> None:
        self.stacks = list(stacks)

    @classmethod
    def parse(cls, text: str) -> "Profile":
        return cls(Stack.parse(line) for line in text.split("\n") if line)

    def where(self, keep: Callable[[Stack], object]) -> "Profile":
        return Profile(filter(keep, self.stacks))

    def of(self, process: str) -> "Profile":
        return self.where(lambda stack: stack.process == process)

    def through(self, *path: str) -> "Profile":
        return self.where(lambda stack: stack.has(*path))

    @property
    def seconds(self) -> float:
        return sum(stack.microseconds for stack in self.stacks) / 1e6

    @property
    def processes(self) -> set[str]:
        return {stack.process for stack in self.stacks}

    @property
    def functions(self) -> set[str]:
        return {name for stack in self.stacks for name in stack.frames}

    def share(self, *path: str) -> float:
        """The fraction of the time that is spent in this call path or in its callees."""
        assert self.stacks, "the profile is empty"
        return self.through(*path).seconds / self.seconds

    @property
    def whole_share(self) -> float:
        """Of the time that has a user stack, the fraction whose stack reaches its root."""
        with_user = self.where(lambda stack: stack.user or stack.incomplete)
        assert with_user.stacks, "no sample has a user stack"
        return with_user.where(lambda stack: not stack.incomplete).seconds / with_user.seconds

    @property
    def roots(self) -> Counter[str]:
        """Microseconds under each outermost user frame of the whole stacks."""
        roots: Counter[str] = Counter()
        for stack in self.stacks:
            if stack.user and not stack.incomplete:
                roots[stack.user[0]] += stack.microseconds
        return roots

    def __len__(self) -> int:
        return len(self.stacks)

    def __repr__(self) -> str:
        heaviest = sorted(self.stacks, key=lambda stack: -stack.microseconds)[:12]
        return "\n".join([f"{len(self)} stacks, {self.seconds:.3f} s", *map(str, heaviest)])
