"""The check of Python stacks accepts what a script can do, and nothing else."""

import pytest

from harness.call_graph import CallGraph
from harness.pprof import Frame, Sample
from harness.pythons import DEBIAN, SCRIPTS, Python

SCRIPT = SCRIPTS / "known.py"
LINES = SCRIPT.read_text().splitlines()
GRAPH = CallGraph(SCRIPT, Python.at(DEBIAN))


def at(function, text):
    [number] = [number for number, line in enumerate(LINES, 1) if text in line]
    return Frame(function, str(SCRIPT), number, is_mapped=False)


def native(name):
    return Frame(name, "", 0, is_mapped=True)


TOP, CALLS = at("<module>", "globals()[scene]"), at("calls", "# -> calls_c")
CALLS_C, LEAF = at("calls_c", "(called_back, number)"), at("called_back", "def called_back(")
CALL_BACK, INVOKE = native("native_call_back"), native("native_invoke")
MISSING = native("[python: frames missing]")


@pytest.mark.parametrize("is_right, frames", [
    (True, [TOP, CALLS, CALLS_C, CALL_BACK, INVOKE, LEAF]),
    (True, [TOP, CALLS, CALLS_C, CALL_BACK]),
    (True, [MISSING, CALLS_C, CALL_BACK, INVOKE, LEAF]),
    (False, [CALLS_C, CALL_BACK, INVOKE, LEAF]),
    (False, [TOP, CALLS_C, CALL_BACK, INVOKE, LEAF]),
    (False, [TOP, CALLS, CALLS_C, CALL_BACK, INVOKE, LEAF, LEAF]),
    (False, [TOP, CALLS, CALLS_C, LEAF, CALL_BACK, INVOKE]),
    (False, [TOP, at("calls", "# -> sorts"), CALLS_C]),
    (False, [TOP, CALLS, CALLS_C._replace(line=LEAF.line)]),
    (False, [MISSING, at("calls", "# -> sorts"), LEAF]),
    (False, [MISSING, CALL_BACK, CALLS_C]),
])
def test_a_stack_is_judged(is_right, frames):
    assert GRAPH.is_right(Sample(tuple(frames), 1, 1)) == is_right
