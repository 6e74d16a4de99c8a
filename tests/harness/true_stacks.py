"""Asserts that a profile's stacks are true: no false root, no invented or skipped frame."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness.folded import Profile, Stack
from harness.names import symbols

# The functions in which the kernel, the C library or Go starts a stack. The loader's _start falls
# through into _dl_start_user, so that function has no caller either.
TRUE_ROOTS = frozenset({
    "_start", "_dl_start_user", "_dlstart", "clone", "__clone", "clone3", "__clone3",
    "__start_context", "runtime.goexit", "runtime.mstart", "runtime.rt0_go"})


def entry_names(program: Path, module: str) -> set[str]:
    """The names, such as "MODULE+0x1040", that the program's _start has without its symbols."""
    return {f"{module}+{address:#x}" for address in symbols(program)["_start"]}


def assert_true_roots(profile: Profile, also: Iterable[str] = ()) -> None:
    """Every stack that is not marked incomplete begins at a true root, or at one of `also`."""
    assert profile.where(lambda stack: stack.user), f"no user stack to check: {profile!r}"
    roots = TRUE_ROOTS.union(also)
    false = profile.where(
        lambda stack: stack.user and not stack.incomplete and stack.user[0] not in roots)
    assert not false.stacks, f"under a false root: {false!r}"


def assert_true_callers(profile: Profile, *paths: str) -> None:
    """Wherever a function of `paths` appears, it has one of the callers that `paths` give it.

    A path is like "main;sort;...;compare", where `...` is any gap. The outermost frame of an
    incomplete stack has no caller to check.
    """
    callers: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for path in paths:
        names = path.split(";")
        for place, name in enumerate(names[1:], 1):
            if name != "...":
                callers[name].append(tuple(names[place - 1 - (names[place - 1] == "..."):place]))

    def is_false(stack: Stack) -> bool:
        frames = stack.user
        for place, name in enumerate(frames):
            if name in callers and not (place == 0 and stack.incomplete) and not any(
                    (stack.incomplete or caller in frames[:place]) if gap
                    else frames[place - 1:place] == (caller,) for caller, *gap in callers[name]):
                return True
        return False

    assert profile.functions & callers.keys(), f"no function of {paths} is in {profile!r}"
    false = profile.where(is_false)
    assert not false.stacks, f"with a false caller: {false!r}"
