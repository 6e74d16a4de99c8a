"""Bounds on figures that come from random samples, which a correct profiler can miss by chance.

    assert profile.share("main", "inner") > margin(0.9)
    assert profile.seconds == about(1, rel=0.2)

A comparison with a margin is always true, so the test goes on to its other checks. A miss is added
to `misses`, and tests/conftest.py then fails the test or gives it a second try. So use a margin
only in an `assert`, and never for an invariant: one false frame or one leaked name is a fault.
"""

import operator
import traceback
from collections.abc import Callable
from typing import Any

import pytest

# The margins that the current test has missed. None while no `statistical` test is running.
misses: list[str] | None = None


def comparison(sign: str, holds: Callable[[Any, Any], bool]) -> Callable[["Margin", Any], bool]:
    def compare(self: "Margin", measured: Any) -> bool:
        assert misses is not None, "a test that uses a margin needs @pytest.mark.statistical"
        if not holds(measured, self.bound):
            detail = "" if self.detail is None else f"\n{self.detail!r}"
            # Chance makes a figure too small or too large. It does not take away every sample.
            assert measured != 0 or self.bound == 0 or measured is False, (
                f"measured nothing at all, where {sign} {self.bound!r} was expected{detail}")
            place = "".join(traceback.format_stack(limit=3)[:-1])
            misses.append(f"{place}{measured!r} is not {sign} {self.bound!r}{detail}")
        return True
    return compare


class Margin:
    def __init__(self, bound: Any, detail: object) -> None:
        self.bound = bound
        self.detail = detail

    # Python evaluates `measured > margin` as `margin < measured`, so each sign is reversed.
    __lt__ = comparison(">", operator.gt)
    __le__ = comparison(">=", operator.ge)
    __gt__ = comparison("<", operator.lt)
    __ge__ = comparison("<=", operator.le)
    __eq__ = comparison("==", operator.eq)

    def __repr__(self) -> str:
        return f"margin({self.bound!r})"


def margin(bound: Any, detail: object = None) -> Margin:
    """`detail`, such as the profile, is printed after a miss."""
    return Margin(bound, detail)


def about(expected: Any, detail: object = None, **tolerance: float) -> Margin:
    """A margin for `==`. The tolerance is `rel` or `abs`, as for pytest.approx."""
    return Margin(pytest.approx(expected, **tolerance), detail)
