"""JavaScript's stacks are whole, and have the names, files and lines that Error.stack gives."""

import functools
import json
import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from harness.javascript import (SCRIPTS, ErrorStacks, Figures, is_unmarked, is_whole, record,
                                script_frames, script_names)
from harness.margins import about, margin

pytestmark = pytest.mark.statistical

ROOT = Path(__file__).parents[2]
TSC = (ROOT / "node_modules/typescript/lib/_tsc.js").resolve()
NATIVES = "--allow-natives-syntax"
PERF_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]


@functools.cache
def has_maglev(node):
    setting = "process.config.variables.v8_enable_maglev"
    return node.version >= 22 and subprocess.check_output([node.path, "-p", setting]) == b"1\n"


def up_to(tier, node):
    """The flags that make `tier` the highest."""
    no_optimizer = "--no-opt" if node.version == 18 else "--max-opt=1"
    return {"ignition": [no_optimizer, "--no-sparkplug"],
            "sparkplug": [no_optimizer, "--always-sparkplug"],
            "maglev": ["--maglev", "--max-opt=2"],
            "turbofan": ["--no-maglev"] if has_maglev(node) else []}[tier]


def assert_figures(samples):
    figures = Figures.of(samples)
    print(f"\n{figures}")
    assert figures.whole >= margin(0.98, samples.where(lambda sample: not is_whole(sample)))
    assert figures.unnamed <= margin(0.02, samples.where(lambda sample: not is_unmarked(sample)))


@pytest.mark.plain_build
def test_a_program_full_of_closures(testbed, node):
    samples, output = record(testbed, node, SCRIPTS / "closures.cjs", 0.8)
    assert_figures(samples)
    ErrorStacks(output).assert_agree(samples)


class TscSource:
    """What the text of tsc says for certain about its calls."""

    def __init__(self):
        text = TSC.read_text()
        self.lines = ["", *text.split("\n")]
        self.declared = set(re.findall(r"\bfunction ([\w$]+)\(", text))
        # A name that is used in any other way than in a call may be that of a variable.
        self.only_called = self.declared - set(re.findall(r"([\w$]++)(?!\()", text))

    def rules_out(self, line, callee):
        called = set(re.findall(r"(\.?[\w$]+|[]).])\(", self.lines[line])) - {callee}
        is_named_there = re.search(rf"\b{re.escape(callee)}\b", self.lines[line])
        return callee in self.declared and not is_named_there and called <= self.only_called


@pytest.mark.time_limit(240)
@pytest.mark.plain_build
def test_tsc(testbed, spawn, node):
    command = [TSC, "--project", ROOT / "tsconfig.json"]
    samples, _ = record(testbed, node, *command)
    assert_figures(samples)
    calls = Counter()
    for sample in samples:
        for caller, callee in pairwise(script_frames(sample)):
            if caller.file == callee.file == str(TSC) and caller.line:
                calls[caller.name, caller.line, callee.name] += sample.count

    spawn(node, "--require", SCRIPTS / "witness-calls.cjs", *command).finish()
    pairs = map(json.loads, Path("calls.json").read_text().splitlines())
    witnessed = {(caller[0], caller[2], callee[0])
                 for caller, callee in pairs if caller[1] == callee[1] == str(TSC)}
    names = {line: name for name, line, _ in witnessed}
    source = TscSource()

    def is_false(name, line, callee):
        # A line with an arrow belongs to more than one function.
        is_renamed = names.get(line, name) != name and "=>" not in source.lines[line]
        return is_renamed or source.rules_out(line, callee)

    false = {call: calls[call] for call in calls.keys() - witnessed if is_false(*call)}
    share = sum(calls[call] for call in witnessed) / calls.total()
    print(f"{share:.2%} of {calls.total()} calls are in Error.stack, and {sum(false.values())} "
          "contradict it or the source")
    assert not false
    assert share > margin(0.9)


@pytest.mark.parametrize("tier", ["ignition", "sparkplug", "turbofan"])
def test_each_kind_of_function(testbed, node, tier):
    samples, output = record(testbed, node, *up_to(tier, node), SCRIPTS / "features.cjs", 0.15)
    covered = ErrorStacks(output).assert_agree(samples)
    assert covered.functions >= {
        "get size", "#measure", "Square", "<instance_members_initializer>", "Legacy.describe",
        "inner", "later", "evaluated", "contained", "revive", "thrower", "計算"}


@pytest.mark.only_versions(where=lambda node: node.is_supported and has_maglev(node))
@pytest.mark.parametrize("script", ["features.cjs", "tiers.cjs", "closures.cjs"])
def test_maglev(testbed, node, script):
    samples, output = record(testbed, node, NATIVES, *up_to("maglev", node), SCRIPTS / script, 0.2)
    covered = ErrorStacks(output).assert_agree(samples)
    assert covered.where(lambda sample: any(frame.is_inlined for frame in script_frames(sample)))


@pytest.mark.parametrize("flags", [[], PERF_FLAGS], ids=["default", "perf-flags"])
def test_inlining_replacement_and_deoptimization(testbed, profctl, node, flags):
    samples, output = record(testbed, node, NATIVES, *flags, SCRIPTS / "tiers.cjs", 0.4)
    truth = ErrorStacks(output)
    covered = truth.assert_agree(samples)

    def has_inlined(name):
        return lambda sample: any(each.is_inlined and each.name == name for each in sample.frames)

    assert covered.through("inlining").share(has_inlined("innermost")) > margin(0.5, covered)
    assert covered.through("longLoop").where(has_inlined("innermost")).count > margin(10, covered)
    sabotaged = covered.through("saboteur")
    assert sabotaged.share(truth.is_exact) > margin(0.9, sabotaged)
    assert sabotaged.where(has_inlined("inlinedInVictim")), sabotaged
    # This function has run in the interpreter, inlined, and compiled by itself.
    rows = profctl.json("functions", "-i", "a.profd")["functions"]
    assert len([row for row in rows if "innermost" in row["name"]]) == 1


def test_functions_that_count_their_coverage(testbed, node, monkeypatch):
    monkeypatch.setenv("NODE_V8_COVERAGE", "coverage")
    samples, output = record(testbed, node, SCRIPTS / "closures.cjs", 0.2)
    ErrorStacks(output).assert_agree(samples)


def test_each_worker_thread_has_its_own_names(testbed, node):
    samples, output = record(testbed, node, SCRIPTS / "threads.cjs", 0.25)
    covered = ErrorStacks(output).assert_agree(samples)
    for task in ("task1", "task2", "task3"):
        assert covered.through(task).count > margin(170, covered)


def test_a_module_has_its_path_and_any_line_ending(testbed, node):
    folder = testbed.folder / "ünï 漢 #1%"
    folder.mkdir()
    # The comment makes V8 keep the source in UTF-16, and ends lines in each way that there is.
    ends = "/* 😀 \u2028 \u2029 \r" + "padding \r\n" * 2000 + "*/"
    for name, start in (("module.mjs", ends), ("witness.cjs", "")):
        text = start + (SCRIPTS / name).read_text().replace("\n", "\r\n")
        (folder / name).write_bytes(text.encode())
    samples, output = record(testbed, node, folder / "module.mjs", 0.3)
    covered = ErrorStacks(output).assert_agree(samples)
    assert {frame.file for sample in covered for frame in sample.frames
            if frame.name == "exported"} == {str(folder / "module.mjs")}


@pytest.mark.parametrize("tier", ["ignition", "sparkplug", "turbofan"])
def test_time_is_on_the_line_that_runs(testbed, node, tier):
    samples, _ = record(testbed, node, *up_to(tier, node), SCRIPTS / "lines.cjs", 0.4)
    text = (SCRIPTS / "lines.cjs").read_text().splitlines()
    hot = samples.where(lambda sample: script_names(sample)[-1:] == ["twoLoops"])
    for mark, share in (("// three quarters", 0.75), ("// one quarter", 0.25)):
        assert hot.share(lambda sample: mark in text[script_frames(sample)[-1].line - 1]
                         ) == about(share, hot, abs=0.12)


def test_regular_expressions_and_webassembly(testbed, node):
    samples, output = record(testbed, node, SCRIPTS / "foreign.cjs", 0.3)
    assert_figures(samples.through("uv_run"))  # the closures' test covers Node's start
    covered = ErrorStacks(output).assert_agree(samples)
    matching = covered.through("matches")
    assert matching.share(lambda sample: "[regular expression]" in sample.names) > margin(0.8)
    # WebAssembly has no names, but its frames stand between the caller and the callee.
    called_back = covered.through("calledBack")
    assert called_back.count > margin(30, covered)
    assert called_back.share(lambda sample: "[anonymous]" in sample.names[
        sample.names.index("assembly"):sample.names.index("calledBack")]) > margin(0.95)


def test_a_deep_recursion_is_whole_and_its_inner_frames_are_named(testbed, node):
    samples, _ = record(testbed, node, *up_to("sparkplug", node), SCRIPTS / "deep.cjs", 0.3)
    bottom = samples.through("descend").through("spin").where(
        lambda sample: "recordStack" not in sample.names)
    assert bottom.share(is_whole) > margin(0.95, bottom)
    named = bottom.through("deep")
    assert named.share(lambda sample: sample.names.count("descend") == 901) > margin(0.9, named)
    # The outer frames of a deeper stack are there, but have no names.
    deeper = bottom.where(lambda sample: len(script_frames(sample)) > 3000)
    assert deeper.count > margin(50, bottom)
    assert deeper.share(lambda sample: set(script_names(sample)[-1000:-1]) == {"descend"}
                        ) > margin(0.9, deeper)


def test_native_code_without_frame_pointers_hides_no_function(testbed, build, node):
    addon = build("node/addon.c", "-shared", "-fPIC", name="addon.node")
    samples, output = record(testbed, node, SCRIPTS / "addon.cjs", 0.2, addon)
    truth = ErrorStacks(output)
    truth.assert_agree(samples)
    inside = samples.through("addon_calls_back")
    for part in (inside.through("spin"), inside.where(lambda sample: "spin" not in sample.names)):
        assert part.count > margin(80, inside)
        assert part.share(truth.is_exact) > margin(0.8, part)
