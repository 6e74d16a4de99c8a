"""Calls that continue on another stack, and fibers, whose stacks begin where no thread does."""

import pytest

from harness.margins import margin
from harness.true_stacks import assert_true_callers, assert_true_roots

CALLS = [
    "main;calls;by_frame_pointer;in_frame_pointer;leaf",
    "main;calls;by_register;in_register;leaf",
    "main;calls;by_saved_word;in_saved_word;leaf",
    "main;calls;by_frame_pointer;in_spilled;spill;spill",
    "main;calls;by_register;in_second;by_saved_word;in_third;by_frame_pointer;in_fourth;leaf",
    "main;calls;with_array;by_frame_pointer;in_array;leaf",
    "thread_main;by_frame_pointer;in_higher;leaf",
    "thread_main;by_register;in_lower;leaf",
]
FIBERS = ["zero_fiber;leaf", "start_at_dead_end;dead_end_fiber;leaf"]


def whole(profile):
    return profile.where(lambda stack: not stack.incomplete)


@pytest.mark.statistical
@pytest.mark.parametrize("flags, arguments", [([], []), (["--wall"], ["asleep"])],
                         ids=["running", "asleep"])
def test_calls_lead_back_and_fibers_have_roots(profctl, build, flags, arguments):
    command = build("stacks/other-stacks.c"), *arguments
    profile = profctl.folded("record", *flags, "--frequency", 499, "--", *command)
    profile = profile.of("other-stacks").through("leaf")
    assert_true_roots(profile, also=["zero_fiber", "start_at_dead_end"])
    assert_true_callers(profile, *(path.removesuffix(";leaf") for path in CALLS), "spill;spill")
    for path in CALLS + FIBERS:
        assert whole(profile).through(*path.split(";")).seconds > margin(0.04, (path, profile))
    assert {stack.frames.count("spill")
            for stack in whole(profile).through("spill", "leaf").stacks} == {4001}

    # A zero in the middle of a stack is no root, and a guessed rule finds none.
    for function in ("hide_caller", "under_guess"):
        below = profile.through(function, "leaf")
        assert below.seconds > margin(0.08, profile)
        assert not whole(below).stacks


@pytest.mark.statistical
@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_a_split_stack_is_whole(profctl, build, linker):
    """With gold, a function that calls the C library gets a large segment of its own."""
    program = build("stacks/split-stack.c", "-fsplit-stack", f"-fuse-ld={linker}")
    profile = profctl.folded("record", "--", program).of("split-stack")
    assert_true_roots(profile)
    in_leaf = profile.through("leaf")
    assert in_leaf.whole_share > margin(0.99, in_leaf)
    for entry in ("main", "thread_main"):
        assert in_leaf.share(entry, "...", "__morestack", "...", "leaf") > margin(0.3, in_leaf)
    assert {stack.frames.count("descend") for stack in whole(in_leaf).stacks} == {200}


@pytest.mark.statistical
def test_a_boost_fiber_begins_where_boost_made_it(profctl, build):
    program = build("stacks/boost-fibers.cpp", "-lboost_context")
    profile = profctl.folded("record", "--frequency", 1999, "--", program).of("boost-fibers")
    assert_true_roots(profile, also=["make_fcontext"])
    assert set(profile.through("step").roots) == {"make_fcontext"}
    assert profile.through("step").whole_share == 1
    assert profile.share("take_turns", "step") > margin(0.8, profile)


@pytest.mark.statistical
def test_searches_are_bounded_and_read_no_device(profctl, build):
    def reads(memory):
        command = build("stacks/doorbell.c"), memory
        output = profctl("record", "--frequency", 999, "-o", "out.folded", "--", *command).output
        return [int(count) for count in output.split()]

    counts = reads("plain")
    assert all(counts)
    # Some processors count a read once for each byte, and two samples may come in a row.
    assert max(counts) <= 2 * 8 * 2048
    assert reads("driver") == [0] * 6
