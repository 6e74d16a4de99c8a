"""Did my change help? `profctl diff` on builds of a program whose times are known."""

import json
import time
from pathlib import Path

import pytest

from harness.margins import about, margin
from harness.testbed import Testbed, public_folder

[UNKNOWN_EXTENT] = (Path(__file__).parents[1] / "unit" / "history" / "format-1").glob("*.profd")
RUNS = {  # file: the program's name, its flags, and the seconds in parse() and in render()
    "before": ("app", [], 0.4, 0.4),
    "again": ("app", ["-O1"], 0.4, 0.4),
    "slower": ("candidate", ["-O1"], 0.9, 0.4),
    "brief": ("app", [], 0.01, 0.01),
    "stripped": ("app", ["-s"], 0.1, 0.1),
    "restripped": ("app", ["-s", "-O1"], 0.1, 0.1),
}


@pytest.fixture(scope="module")
def recordings(binaries, build):
    with public_folder() as folder:
        with Testbed(binaries) as testbed:
            testbed.start_daemon()
            for file, (name, flags, *seconds) in RUNS.items():
                program = build("two-phases.c", *flags, name=name)
                testbed.profctl("record", "-o", folder / f"{file}.profd", "--", program, *seconds)
        yield folder


@pytest.fixture(autouse=True)
def files(testbed, recordings):
    for file in RUNS:
        Path(file).symlink_to(recordings / f"{file}.profd")


def by_name(answer):
    return {function["name"]: function for function in answer["functions"]}


@pytest.mark.statistical
def test_the_function_that_grew_comes_first_in_a_rebuilt_and_renamed_program(profctl):
    answer = profctl.json("diff", "before", "slower")
    first = answer["functions"][0]
    assert (first["name"], first["module"]) == ("parse", "candidate")
    assert first["self"]["old_ns"] == about(0.4e9, rel=0.2)
    assert first["self"]["change_ns"] == about(0.5e9, rel=0.2)
    assert not first["self"]["within_noise"]
    assert by_name(answer)["render"]["self"]["within_noise"] == margin(True)
    assert answer["paths"][0]["path"][-2:] == ["main", "parse"]
    assert answer["paths"][0]["self"]["old_ns"] == first["self"]["old_ns"]
    assert {"kind": "process", "old": "app", "new": "candidate"} in answer["renamed"]


def test_the_changes_add_up(profctl):
    answer = profctl.json("diff", "before", "slower")
    change = answer["summary"]["cpu_ns"] - answer["old_summary"]["cpu_ns"]
    assert answer["cpu"]["change_ns"] == change
    assert sum(path["self"]["change_ns"] for path in answer["paths"]) == change


@pytest.mark.statistical
def test_text_marks_noise(profctl):
    rows = profctl("diff", "before", "slower", "--min", 0).output.splitlines()
    parse, render = (next(row for row in rows if f" {name} " in row)
                     for name in ("parse", "render"))
    assert parse.split()[0].startswith("+") and "~" not in parse
    assert render.split()[1] == margin("~")


@pytest.mark.parametrize("old, new, limit, status, words", [
    ("before", "slower", "10", 3, "Failed"),
    ("before", "slower", "150%", 0, "Passed"),
    ("slower", "before", "0", 0, "Passed"),
    ("before", "again", "10", 0, "Passed"),
    ("before", "before", "0", 0, "Passed"),
    ("brief", "brief", "10", 1, "Too few samples"),
])
def test_the_gate(profctl, old, new, limit, status, words):
    assert words in profctl("diff", old, new, "--fail-above", limit, status=status).errors


def test_a_failed_gate_still_prints_json(profctl):
    run = profctl("diff", "before", "slower", "--fail-above", 10, "--json", status=3)
    assert json.loads(run.output)["gate"] == {"limit_percent": 10, "result": "failed"}


@pytest.mark.statistical
def test_filters_apply_to_both_sides_and_to_the_gate(profctl):
    answer = profctl.json("diff", "before", "slower", "--hide", "parse", "--fail-above", 10)
    assert "parse" not in by_name(answer)
    assert answer["cpu"]["old_ns"] == about(0.4e9, rel=0.2)
    assert answer["cpu"]["new_ns"] == about(0.4e9, rel=0.2)
    profctl("diff", "before", "slower", "--focus", "parse", "--fail-above", 70, status=3)


def test_a_highlight_marks_functions_and_paths(profctl):
    answer = profctl.json("diff", "before", "slower", "--highlight", "parse=red")
    assert answer["paths"][0]["highlight"] == by_name(answer)["parse"]["highlight"] == "red"
    assert "highlight" not in by_name(answer)["render"]


def test_a_filter_that_empties_one_side_passes_no_gate(profctl):
    arguments = ["diff", "before", "slower", "--process", "app"]
    assert "slower: No samples match" in profctl(*arguments).errors
    profctl(*arguments, "--fail-above", 10, status=1)


@pytest.mark.statistical
def test_addresses_are_matched_within_one_build_only(profctl):
    same = by_name(profctl.json("diff", "stripped", "stripped"))
    assert any(name.startswith("app+0x") for name in same)
    rebuilt = by_name(profctl.json("diff", "stripped", "restripped"))
    assert not any(name.startswith("app+0x") for name in rebuilt)
    pooled = rebuilt["app+[unnamed]"]["self"]
    assert min(pooled["old_ns"], pooled["new_ns"]) > margin(0.1e9)


def test_runs_are_compared_in_total(profctl):
    run = profctl("diff", "before", "slower")
    assert "Compared in total, as both are runs" in run.output
    assert "lengths differ" not in run.errors
    answer = profctl.json("diff", "before", "slower", "--per", "second")
    assert (answer["per"], answer["summary"]["extent"]) == ("second", "run")
    assert answer["cpu"]["new_ns"] == pytest.approx(
        answer["summary"]["cpu_ns"] * 1e9 / answer["summary"]["data_ns"], rel=1e-4)


@pytest.mark.statistical
def test_stretches_of_history_are_compared_per_second(testbed, profctl, spawn, build):
    """The same work in a third of the time is three times the load."""
    program = build("two-phases.c", name="app")
    testbed.start_daemon("--frequency", 999)
    time.sleep(1)
    start = time.time()
    spawn(program, 0.2, 0.2).finish()
    length = time.time() - start
    time.sleep(2 * length)
    for name, seconds in (("long", 3 * length), ("short", length)):
        profctl("dump", "--since", f"@{start:.6f}", "--until", f"@{start + seconds:.6f}",
                "--process", "app", "-o", "dumped.profd")
        profctl("export", "-i", "dumped.profd", "--format", "profd", "-o", name)

    run = profctl("diff", "long", "short", "--fail-above", 100, status=3)
    assert "Compared per second of data" in run.output and "self ms/s" in run.output
    answer = profctl.json("diff", "long", "short")
    assert answer["cpu"]["new_ns"] == about(3 * answer["cpu"]["old_ns"], rel=0.02)
    assert not by_name(answer)["parse"]["self"]["within_noise"]
    assert sum(path["self"]["change_ns"] for path in answer["paths"]) == answer["cpu"]["change_ns"]
    run = profctl("diff", "long", "short", "--fail-above", 5, "--per", "run")
    assert "Compared in total, as --per asks" in run.output and "lengths differ" not in run.errors


def test_mixed_or_unknown_kinds_are_compared_in_total_with_a_warning(daemon, profctl, spawn):
    profctl("attach", spawn("sleep", 60).pid, "--duration", "0.2s", "-o", "attached.profd")
    for other, extent in (("attached.profd", "stretch"), (UNKNOWN_EXTENT, None)):
        run = profctl("diff", "slower", other, "--json")
        answer = json.loads(run.output)
        assert (answer["per"], answer["summary"]["extent"]) == ("run", extent)
        assert "lengths differ" in run.errors
    assert "lengths differ" not in profctl("diff", UNKNOWN_EXTENT, UNKNOWN_EXTENT).errors


def test_a_stretch_without_data_has_no_rate(daemon, profctl, spawn, build):
    spawn(build("spin.c"), 0.2).finish()
    profctl("dump", "-o", "now.profd")
    profctl("dump", "--since", "3h", "--until", "2h", "-o", "gap.profd")
    for files in (("gap.profd", "now.profd"), ("now.profd", "gap.profd")):
        run = profctl("diff", *files, status=1)
        assert "gap.profd has no data" in run.errors and not run.output


def test_a_file_that_is_cut_short_decides_nothing(profctl):
    Path("cut").write_bytes(Path("before").read_bytes()[:-3])
    assert "cut short" in profctl("diff", "cut", "slower", "--fail-above", 10, status=1).errors


@pytest.mark.parametrize("arguments, status, words", [
    (["before"], 2, "OLD NEW"),
    (["before", "again", "--fail-above", "much"], 2, "percentage"),
    (["before", "again", "--fail-above", "-5"], 2, "percentage"),
    (["before", "again", "--fail-above", "nan"], 2, "percentage"),
    (["before", "again", "--per", "hour"], 2, "run or second"),
    (["-", "-"], 2, "only one"),
    (["before", "slower", "--since", "start:app"], 1, "slower: nothing matches"),
    (["before", "absent"], 1, "cannot read absent"),
])
def test_bad_input(profctl, arguments, status, words):
    Path("profile.profd").touch()
    errors = profctl("diff", *arguments, status=status).errors
    assert words in errors and " -i" not in errors
