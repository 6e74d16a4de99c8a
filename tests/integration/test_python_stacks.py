"""Python's frames are true: each function, each line, and each place among the native frames."""

import json
import re
from pathlib import Path

import pytest

from harness.call_graph import CallGraph
from harness.margins import margin
from harness.pprof import EVAL_LOOP, TRAMPOLINE
from harness.pythons import SCRIPTS, write_script

KNOWN = SCRIPTS / "known.py"
FAST = ("--frequency", 2999)
# -X perf writes /tmp/perf-PID.map, and other PID namespaces have the same PIDs. The shell keeps the
# extension's folder open, since that is in /tmp too.
WITH_OWN_TMP = ["unshare", "--mount", "sh", "-c", """
    cd "$PYTHONPATH" && exec 3< native.so && mount -t tmpfs tmpfs /tmp && cd /tmp &&
    cat <&3 > native.so && PYTHONPATH=/tmp exec "$@" """, "-"]


def scenes(python):
    """In 3.9, throw() through `yield from` cuts Python's own chain of frames."""
    return ["calls", "threads", "tasks", *["throw"] * (python.version != (3, 9))]


def report(python, what, samples):
    print(f"\n{python.name}, {what}: {samples.count} samples, none wrong, "
          f"{samples.complete_share:.2%} complete")


@pytest.mark.statistical
def test_a_known_call_graph_has_no_wrong_frame(profctl, python, extension):
    samples = profctl.pprof("record", *FAST, "--", python, KNOWN, 0.7, *scenes(python))
    graph = CallGraph(KNOWN, python)
    graph.assert_right(samples)
    report(python, "known call graph", samples)
    assert samples.complete_share >= margin(0.995, samples.not_complete)

    too_brief = {"...", "Order", "serve_twice", "threads", *["throw", "delegates", "thrown_at"]}
    unseen = graph.functions - too_brief - samples.functions
    assert len(unseen) == margin(0, unseen)
    # Python has no line for a few instructions, such as those that clean up after an exception.
    lineless = samples.where(lambda sample: sample.python and not sample.python[-1].line)
    assert lineless.count / samples.count < margin(0.03, lineless)


@pytest.mark.statistical
def test_throw_has_no_wrong_frame(profctl, python, extension):
    samples = profctl.pprof("record", *FAST, "--", python, KNOWN, 0.4, "throw")
    CallGraph(KNOWN, python).assert_right(samples)
    report(python, "throw()", samples)
    assert samples.through("thrown_at").count / samples.count > margin(0.1, samples)


@pytest.mark.statistical
def test_python_frames_lie_directly_below_their_eval_loop(profctl, python, extension):
    samples = profctl.pprof("record", "--show-runtime", "--", python, KNOWN, 0.3, "calls")
    CallGraph(KNOWN, python).assert_right(samples)
    stacks = [[frame for frame in sample.frames if not frame.is_inlined]
              for sample in samples if sample.is_complete]
    hosts = {above.name for stack in stacks for above, frame in zip(stack, stack[1:])
             if frame.is_python and not above.is_python}
    # In a stripped file, the cold part of the loop has an address for a name.
    assert {name.split(".cold")[0] for name in hosts if "+0x" not in name} == {EVAL_LOOP}
    assert samples.share(lambda sample: sample.python) > margin(0.8, samples)


@pytest.mark.statistical
def test_library_code_agrees_with_what_python_itself_reports(profctl, python):
    stops = 300
    samples = profctl.pprof("record", "--", python, SCRIPTS / "witnessed.py", stops, "chains.json")
    chains = json.loads(Path("chains.json").read_text())
    compared = set()
    for sample in samples.where(lambda sample: not sample.is_marked):
        innermost = ";".join(sample.python_names[-3:])
        if stop := re.fullmatch(r"on_alarm;<module>;stop_(\d+)", innermost):
            found = [[frame.name, frame.file, frame.line] for frame in sample.python[:-3]]
            assert found == chains[int(stop[1])], sample
            compared.add(int(stop[1]))
    functions = {(name, file) for stop in compared for name, file, _ in chains[stop]}
    print(f"\n{python.name}, sys._getframe(): {len(compared)} of {stops} stacks compared, through "
          f"{len(functions)} functions; none differs")
    assert len(compared) > margin(0.8 * stops, samples.not_complete)
    assert len(functions) > margin(40)


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda python: python.is_supported and python.version >= (3, 12))
def test_perf_trampolines_do_no_harm(profctl, python, extension):
    profctl("record", *FAST, "-o", "a.profd", "--", *WITH_OWN_TMP, python, "-X", "perf", KNOWN, 0.5,
            *scenes(python))
    samples = profctl.pprof("export", "-i", "a.profd")
    CallGraph(KNOWN, python).assert_right(samples)
    report(python, "-X perf", samples)
    assert samples.complete_share >= margin(0.995, samples.not_complete)
    everything = profctl.pprof("export", "-i", "a.profd", "--show-runtime").functions
    assert TRAMPOLINE in everything
    assert not samples.through(TRAMPOLINE).where(lambda sample: sample.python)
    # A name from Python's perf map would show a function twice.
    assert not samples.where(
        lambda sample: sample.python and any(name.startswith("py::") for name in sample.names))


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda python: python.is_supported and not python.is_musl)
def test_other_generated_code_is_not_taken_for_a_trampoline(profctl, python):
    samples = profctl.pprof("record", "--", python, SCRIPTS / "generated.py").through("callback")
    assert samples.complete_share > margin(0.98, samples.not_complete)
    for sample in samples.where(lambda sample: sample.is_complete):
        assert sample.python_names == ["<module>", "main", "callback"]
        assert sample.names[sample.names.index("callback") - 1] == "[anonymous]"


@pytest.mark.only_versions(where=lambda python: python.is_supported and python.version >= (3, 14))
def test_pythons_own_jit_is_never_shown_as_the_caller_of_its_frames(profctl, python):
    script = write_script("a.py", "work", 0.3)
    samples = profctl.pprof("record", "--", python, script, env={"PYTHON_JIT": "1"}).through("work")
    assert samples
    for sample in samples:
        assert "[anonymous]" not in sample.names[:sample.names.index("work")], sample


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda python: python.is_supported and python.has_greenlet)
def test_each_greenlet_has_its_own_frames(profctl, python):
    script = SCRIPTS / "greenlets.py"
    samples = profctl.pprof("record", *FAST, "--", python, script, 0.5)
    CallGraph(script, python).assert_right(samples)
    report(python, "greenlets", samples)
    for path in (["ping", "ping_work"], ["pong", "pong_work"]):
        assert samples.share(lambda sample: sample.python_names == path) > margin(0.3, samples)
