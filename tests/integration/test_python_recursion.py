"""Deep Python stacks are whole up to the limit, and marked and counted past it."""

from pathlib import Path

import pytest

from harness.margins import margin
from harness.pprof import FRAMES_MISSING
from harness.pythons import SCRIPTS

FRAME_LIMIT = 2048
STACK_LIMIT_KIB = 1024
SAVED = ("-i", "a.profd")


@pytest.fixture
def at_the_bottom(profctl, python, extension):
    def record(function, depth):
        profctl("record", "--frequency", 199, "-o", "a.profd", "--", python,
                SCRIPTS / "recursion.py", function, depth)
        samples = profctl.pprof("export", *SAVED)
        assert samples.through("bottom").count > margin(50, samples)
        return samples.through("bottom")
    return record


@pytest.mark.statistical
def test_a_thousand_calls_are_all_there(at_the_bottom):
    samples = at_the_bottom("descend", 1000)
    assert samples.complete_share > margin(0.95, samples.not_complete)
    for sample in samples.where(lambda sample: sample.is_complete):
        assert sample.python_names == ["<module>", *["descend"] * 1000, "bottom"]


@pytest.mark.statistical
def test_a_thousand_calls_through_c_alternate_with_its_frames(at_the_bottom):
    samples = at_the_bottom("descend_through_c", 1000)
    assert samples.share(lambda sample: sample.is_marked) < margin(0.05, samples.not_complete)
    # Some builds need more C stack for this than profd copies. They lose outer C frames only.
    if int(Path("stack").read_text()) < STACK_LIMIT_KIB:
        assert samples.complete_share > margin(0.95, samples.not_complete)
    level = ["native_call_back", "native_invoke", "descend_through_c"]
    expected = ["<module>", "descend_through_c", *level * 999, "bottom"]
    for sample in samples.where(lambda sample: not sample.is_marked):
        assert sample.python_names == ["<module>", *["descend_through_c"] * 1000, "bottom"]
        names = [frame.name for frame in sample.frames if frame.is_python or frame.name in level]
        start = 0 if sample.is_complete else names.index("native_call_back")
        assert names[start:] == expected[start - len(names):], sample


@pytest.mark.statistical
def test_past_the_limit_the_innermost_frames_are_kept_and_marked(profctl, at_the_bottom):
    samples = at_the_bottom("descend", 3000)
    for sample in samples:
        *callers, leaf = sample.python_names
        assert (set(callers), leaf) == ({"descend"}, "bottom")
        # From 3.12 on, the limit also counts the hidden frame with which an eval loop starts.
        assert FRAME_LIMIT - 2 <= len(callers) < FRAME_LIMIT
        assert FRAMES_MISSING in sample.names[:sample.names.index("descend")], sample
    marked = profctl.pprof("export", *SAVED).where(lambda sample: sample.is_marked)
    assert profctl.json("functions", *SAVED)["summary"]["interpreted_incomplete"] == marked.count
