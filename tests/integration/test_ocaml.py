"""OCaml's stacks. From version 5 on, OCaml code and C code run on different stacks."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from harness.folded import Profile
from harness.margins import margin
from harness.process import wait_until
from harness.true_stacks import assert_true_callers, assert_true_roots

# Such as camlScenes__main_12, camlScenes.main_12 or Scenes.main.
OWN_FUNCTION = re.compile(r"(?:caml)?(?:Scenes|Effects|Raises)(?:\.|__)(\w+?)(?:_\d+)?(?: \(.*\))?")
SCENES = [
    "main;in_ocaml;repeat;count",
    "main;in_collector;repeat;allocate;...;caml_call_gc",
    "main;in_c;c_work;c_leaf",
    "main;in_noalloc;c_work;c_leaf",
    "main;in_unlocked;c_work_unlocked;c_leaf",
    "main;descend;...;in_deep;repeat;count",
    "main;call_back;c_call_back;...;in_callback;c_call_back;...;in_inner_callback;repeat;count",
    "main;call_back;...;in_callback;...;in_inner_callback;c_work;c_leaf",
    "in_thread;c_work_unlocked;c_leaf",
    "in_thread;repeat;count",
]
HANDLED = "handlers;handle;...;in_outer;handle;...;in_middle;handle;...;in_fiber"
IN_FIBER = ["c_work;c_leaf", "repeat;pause;count", "repeat;allocate;...;caml_call_gc"]


def plainly_named(profile):
    """Leaves out caml_c_call too, which has a frame from version 5 on."""
    def plain(name):
        return match[1] if (match := OWN_FUNCTION.fullmatch(name)) else name

    def frames(stack):
        return tuple(plain(name) for name in stack.frames if name != "caml_c_call")

    return Profile(replace(stack, frames=frames(stack)) for stack in profile.stacks)


def whole(profile):
    return profile.where(lambda stack: not stack.incomplete)


def assert_whole(profile, paths):
    assert_true_roots(profile)
    assert profile.whole_share > margin(0.99, profile.where(lambda stack: stack.incomplete))
    for path in paths:
        assert whole(profile).through(*path.split(";")).seconds > margin(0.005, (path, profile))


@pytest.mark.statistical
def test_stacks_pass_through_c_the_collector_and_callbacks(profctl, ocaml):
    profile = plainly_named(profctl.folded("record", "--", ocaml.build("scenes.ml")).of("scenes"))
    assert_whole(profile, SCENES)
    assert_true_callers(profile, *(f"main;{name}" for name in (
        "in_ocaml", "in_collector", "in_c", "in_noalloc", "in_unlocked", "call_back", "descend")),
        "descend;descend;in_deep", "call_back;...;in_callback;...;in_inner_callback",
        "repeat;count", "repeat;allocate")
    assert {stack.frames.count("descend") for stack in profile.through("in_deep").stacks} == {8000}


@pytest.mark.statistical
def test_threads_that_are_already_asleep_are_whole(daemon, profctl, spawn, ocaml):
    process = spawn(ocaml.build("scenes.ml"), "asleep")
    tasks = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: sum("nanosleep" in wait.read_text() for wait in tasks.glob("*/wchan")) >= 2,
               "the threads to sleep")
    profile = plainly_named(profctl.folded("attach", process.pid, "--wall", "--duration", "0.3s"))
    assert_true_roots(profile.through("c_sleep"))
    assert whole(profile).through("in_sleep", "c_sleep").seconds > margin(0.45)
    assert whole(profile).through("main", "in_threads").seconds > margin(0.2, profile)


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda ocaml: ocaml.version >= 5)
def test_a_fiber_is_under_its_handlers_in_each_domain(profctl, ocaml):
    profile = plainly_named(profctl.folded("record", "--", ocaml.build("effects.ml")).of("effects"))
    assert_whole(profile, [f"{entry};{HANDLED};{path}"
                           for entry in ("main", "in_domain") for path in IN_FIBER])
    assert_true_callers(profile, "in_outer;...;in_middle;...;in_fiber;repeat;pause;count",
                        "handlers;...;in_outer", "repeat;allocate")


@pytest.mark.statistical
def test_no_instruction_of_a_raise_or_a_return_misleads(profctl, ocaml):
    program = ocaml.build("raises.ml")
    profile = plainly_named(profctl.folded("record", "--frequency", 4000, "--", program))
    profile = profile.of("raises")
    assert_true_roots(profile)
    assert_true_callers(profile, "main;repeat;catch;pass;throw", "repeat;allocate",
                        "repeat;catch_quietly;pass_quietly;throw_quietly", "repeat;overrun")
    collecting = profile.through("allocate", "caml_call_gc")
    assert collecting.seconds > margin(0.01, profile)
    assert collecting.whole_share > margin(0.99, collecting)
    if ocaml.version >= 5:
        assert whole(profile).through("throw", "...", "caml_stash_backtrace").seconds > margin(0.01)
