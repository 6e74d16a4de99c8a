"""Overloads, and static functions of one name, stay apart in every view, export and diff."""

import json
import shutil
from pathlib import Path

import pytest

from harness.browser import open_browser
from harness.margins import about
from harness.names import run
from harness.process import wait_until
from harness.programs import SOURCES
from harness.terminal import open_terminal
from harness.testbed import Testbed, public_folder

FOLDER = SOURCES / "namesakes"
TWIN = str(FOLDER / "twin.c")
NUMBER, TEXT = "shop::parse(int)", "shop::parse(std::string const&)"


def rebuild_elsewhere(folder, compiler, name, *sources):
    """Another build, from another folder and with its lines moved."""
    shutil.copytree(FOLDER, folder / "copy" / "namesakes", dirs_exist_ok=True)
    shutil.copy(SOURCES / "spin.h", folder / "copy")
    paths = [folder / "copy" / "namesakes" / source for source in sources]
    run(compiler, "-O1", "-g", "-DMOVED", *paths, "-o", folder / name)
    return folder / name


@pytest.fixture(scope="module")
def recordings(binaries, build):
    with public_folder() as folder:
        run("strip", "--strip-debug", build("namesakes/statics.c", TWIN), "-o", folder / "bare")
        runs = {
            "statics": [build("namesakes/statics.c", TWIN), 0.1, 0.4],
            "symbols": [build("namesakes/statics.c", TWIN, "-g0"), 0.1, 0.4],
            "addresses": [folder / "bare", 0.1, 0.4],
            "moved-statics": [rebuild_elsewhere(folder, "gcc", "statics", "twin.c", "statics.c"),
                              0.4, 0.1],
            "overloads": [build("namesakes/overloads.cpp"), 0.1, 0.4],
            "mangled": [build("namesakes/overloads.cpp", "-g0"), 0.1, 0.4],
            "moved-overloads": [rebuild_elsewhere(folder, "g++", "overloads", "overloads.cpp"),
                                0.4, 0.1],
        }
        with Testbed(binaries) as testbed:
            testbed.start_daemon()
            for name, command in runs.items():
                testbed.profctl("record", "-o", folder / f"{name}.profd", "--", *command)
        yield folder


@pytest.fixture(autouse=True)
def files(testbed, recordings):
    for path in recordings.glob("*.profd"):
        shutil.copy(path, path.stem)


def about_ns(seconds):
    return about(seconds * 1e9, abs=0.07e9)


def rows_named(answer, name):
    return {row["long_name"]: row for row in answer["functions"] if row["name"] == name}


@pytest.mark.statistical
@pytest.mark.parametrize("file", ["statics", "symbols"])
def test_static_functions_are_told_apart_by_their_files(profctl, file):
    rows = rows_named(profctl.json("functions", "-i", file), "work")
    assert {name: row["total_ns"] for name, row in rows.items()} == {
        "work (statics.c)": about_ns(0.1), "work (twin.c)": about_ns(0.4)}
    twin = rows["work (twin.c)"]
    assert (twin["file"], twin["line"]) == ((TWIN, 7) if file == "statics" else ("twin.c", None))
    assert (twin["signature"], twin["language"]) == (None, "c")
    for verb in ("functions", "tree"):
        assert "work (twin.c)" in profctl(verb, "-i", file).output
    callers = profctl.json("callers", "work (twin.c)", "-i", file)["callers"]
    assert [caller["name"] for caller in callers] == ["run_twin"]
    errors = profctl("callers", "work", "-i", file, status=1).errors
    assert "'statics:work (twin.c)', 'statics:work (statics.c)'" in errors


@pytest.mark.statistical
def test_without_files_they_are_told_apart_by_their_addresses(profctl):
    rows = rows_named(profctl.json("functions", "-i", "addresses"), "work")
    assert [row["total_ns"] for row in rows.values()] == [about_ns(0.4), about_ns(0.1)]
    assert [profctl.json("callers", name, "-i", "addresses")["callers"][0]["name"]
            for name in rows] == ["run_twin", "main"]


@pytest.mark.statistical
@pytest.mark.time_limit(240)
def test_an_address_fits_also_where_the_function_has_no_namesake(profctl):
    twin = next(iter(rows_named(profctl.json("functions", "-i", "addresses"), "work")))
    profctl("export", "-i", "addresses", "--focus", "run_twin", "-o", "twin.profd")
    answer = profctl.json("callers", twin, "-i", "twin.profd")
    assert "long_name" not in answer and answer["total_ns"] == about_ns(0.4)
    profctl("export", "-i", "twin.profd", "-o", "report.html")
    with open_browser() as browser:
        browser.open("report.html")
        patterns = json.dumps([{"effect": "focus", "text": twin, "colour": ""}])
        assert answer["total_ns"] == browser.evaluate(
            f"report.choose({{patterns: {patterns}}}), report.totals.total[0]")


@pytest.mark.parametrize("file", ["overloads", "mangled"])
def test_an_overload_has_only_its_own_callees(profctl, file):
    for typed, signature, callee in [
            ("parse(int)", "(int)", "read_digits"),
            ("parse(const string &)", "(std::string const&)", "read_words")]:
        answer = profctl.json("callers", typed, "-i", file)
        assert (answer["name"], answer["signature"]) == ("shop::parse", signature)
        assert answer["language"] == "c++"
        assert {each["name"] for each in answer["callees"] if each["module"] == "overloads"} == {
            callee}


@pytest.mark.statistical
def test_inlined_overloads_stay_apart_and_have_their_own_source(profctl):
    rows = rows_named(profctl.json("functions", "-i", "overloads"), "scan")
    assert {name: row["total_ns"] for name, row in rows.items()} == {
        "scan(unsigned long)": about_ns(0.1), "scan(char const*)": about_ns(0.1)}
    text = profctl("source", "scan(const char *)", "-i", "overloads").output
    assert "scan(const char *const)" in text and "scan(unsigned long)" not in text


@pytest.mark.statistical
def test_filters_take_the_same_names_and_folded_stacks_keep_plain_ones(profctl):
    both = profctl.folded("export", "-i", "overloads", "--focus", "parse")
    assert both.share("main", "shop::parse") == 1 and both.seconds * 1e9 == about_ns(0.5)
    profctl("tree", "-i", "overloads", "--focus", "main;parse(int)", "--save-view", "view")
    one = profctl.folded("export", "-i", "overloads", "--view", "view")
    assert one.seconds * 1e9 == about_ns(0.1) and "read_words" not in one.functions


def test_other_viewers_get_names_that_differ(profctl, spawn):
    profctl("export", "-i", "overloads", "-o", "out.pb.gz")
    top = spawn("go", "tool", "pprof", "-top", "-cum", "out.pb.gz",
                env={"GOPROXY": "off", "GOTOOLCHAIN": "local"}).finish().output
    assert NUMBER in top and TEXT in top
    profctl("export", "-i", "overloads", "-o", "out.firefox.json")
    shared = json.loads(Path("out.firefox.json").read_text())["shared"]
    assert {NUMBER, TEXT} <= {shared["stringArray"][name] for name in shared["funcTable"]["name"]}


@pytest.mark.statistical
@pytest.mark.parametrize("old, new, name, grew, shrank", [
    ("statics", "moved-statics", "work", "work (statics.c)", "work (twin.c)"),
    ("symbols", "moved-statics", "work", "work (statics.c)", "work (twin.c)"),
    ("overloads", "moved-overloads", "shop::parse", NUMBER, TEXT),
    ("mangled", "moved-overloads", "shop::parse", NUMBER, TEXT),
])
def test_diff_pairs_each_with_itself_in_another_build(profctl, old, new, name, grew, shrank):
    rows = rows_named(profctl.json("diff", old, new), name)
    assert {key: (row["total"]["old_ns"], row["total"]["new_ns"]) for key, row in rows.items()} == {
        grew: (about_ns(0.1), about_ns(0.4)), shrank: (about_ns(0.4), about_ns(0.1))}


def test_top_hides_only_the_function_under_the_cursor(testbed, profctl):
    with open_terminal(testbed, testbed.binaries / "profctl", "top", "-i", "statics") as terminal:
        terminal.wait_for("work (statics.c)")
        terminal.press("H")
        terminal.wait_for("hide work (twin.c)")
        wait_until(Path("statics.view").exists, "the view file")
    left = profctl.json("functions", "-i", "statics", "--view", "statics.view")
    assert list(rows_named(left, "work")) == ["work (statics.c)"]


@pytest.mark.time_limit(240)
def test_the_report_reads_names_as_profctl_does(profctl):
    profctl("export", "-i", "overloads", "-o", "report.html")
    with open_browser() as browser:
        browser.open("report.html")
        browser.press("3")
        assert {NUMBER, TEXT} <= set(browser.texts(".rows .name"))
        for typed in ["parse", "parse(int)", "overloads:parse(const string &)", "parse(long)", TEXT,
                      "scan(const char*)", "parse (overloads.cpp)", "parse (other.cpp)", "arse",
                      f"parse ({FOLDER}/overloads.cpp:25)", "main;shop::p*;read_words",
                      "…::parse(std…&)"]:
            patterns = json.dumps([{"effect": "focus", "text": typed, "colour": ""}])
            shown = browser.evaluate(
                f"report.choose({{patterns: {patterns}}}), report.totals.total[0]")
            summary = profctl.json("functions", "-i", "overloads", "--focus", typed)["summary"]
            assert shown == summary["cpu_ns"], typed
        browser.evaluate("report.choose({patterns: []})")
        browser.click(".rows .name", NUMBER)
        browser.press("H")
        names = browser.texts(".rows .name")
        assert TEXT in names and NUMBER not in names
        assert not browser.problems
