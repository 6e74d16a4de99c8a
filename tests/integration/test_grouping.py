"""Who was it? --by, the labels in each view, and the rows of `functions`."""

import re
from pathlib import Path

import pytest

from harness.margins import margin

GROUPINGS = ["process", "label", "pid", "thread", "tid", "unit", "container", "user"]
SLOW_SOURCE = """
    #include <map>
    #include <string>
    #include <vector>
    std::map<std::string, std::vector<int>> parse() { return {{"a", {1}}}; }
"""
BUILD = f"""
    printf '%s' '{SLOW_SOURCE}' > parser.cc
    echo 'int lex() {{ return 1; }}' > lexer.cc
    echo 'int main() {{}}' > main.cc
    printf 'app: parser.o lexer.o main.o\\n\\t$(CXX) -o $@ $^\\n' > Makefile
    exec make -s -j2 CXX=g++ CXXFLAGS='-O2 -g'
"""


@pytest.fixture
def build_profile(record_once):
    record_once("make.profd", "sh", "-c", BUILD)
    return "-i", "make.profd"


def totals(rows, key="total_ns"):
    return {row["name"]: row[key] for row in rows}


@pytest.mark.statistical
def test_which_file_made_the_build_slow(profctl, build_profile):
    table = profctl("tree", "--by", "label", "--depth", 1, *build_profile).output
    heading, first = table.split("\n\n")[1].splitlines()[:2]
    assert heading.split() == ["total", "ms", "%", "kernel", "label"]
    assert first.endswith("%  cc1plus parser.cc")

    # The default tree keeps names as its roots, and answers too.
    assert re.search(r" cc1plus\n.*% cc1plus parser\.cc", profctl("tree", *build_profile).output)
    root = profctl.json("tree", *build_profile)["roots"][0]
    assert (root["name"], root["labels"][0]["label"]) == ("cc1plus", "cc1plus parser.cc")
    assert root["labels"][0]["total_ns"] / root["total_ns"] > margin(0.7)


def test_views_show_labels(profctl, build_profile):
    processes = profctl.json("processes", *build_profile)["processes"]
    compilers = [each for each in processes if each["name"] == "cc1plus"]
    assert sorted(each["label"] for each in compilers) == [
        "cc1plus lexer.cc", "cc1plus main.cc", "cc1plus parser.cc"]
    for each in compilers:
        assert each["execs"][-1]["label"] == each["label"]
        assert each["ancestors"][0]["label"] == each["label"].replace("cc1plus", "g++")
        assert each["container"] is None
    assert next(each["label"] for each in processes if each["name"] == "make") == "make"

    assert "cc1plus lexer.cc\n" in profctl("processes", *build_profile).output
    one = (*build_profile, "--process", "cc1plus parser.cc")
    assert "\ncc1plus parser.cc\ncc1plus " in profctl("timeline", *one).output
    assert [each["label"] for each in profctl.json("timeline", *one)["tracks"]] == [one[-1]]
    since = profctl.json("tree", *build_profile, "--since", "start:cc1plus main.cc")["summary"]
    assert since["since_ns"] == next(each["execs"][-1]["time_ns"] for each in compilers
                                     if each["label"] == "cc1plus main.cc")


@pytest.mark.parametrize("by", GROUPINGS)
def test_every_view_has_the_same_groups(profctl, build_profile, by):
    tree = profctl.json("tree", "--by", by, "--depth", 1, *build_profile)
    roots = totals(tree["roots"])
    assert sum(roots.values()) == tree["summary"]["cpu_ns"]
    for root in tree["roots"]:
        assert sum(each["total_ns"] for each in root["labels"]) == root["total_ns"]

    lines = profctl("export", "--format", "folded", "--by", by, *build_profile).output.splitlines()
    assert {re.split(r";| \d+$", line)[0] for line in lines} == roots.keys()
    kernel_us = sum(int(line.split()[-1]) for line in lines if re.search(r"_\[k\] \d+$", line))
    kernel_ns = sum(root["kernel_ns"] for root in tree["roots"])
    assert kernel_ns / 1000 == pytest.approx(kernel_us, abs=len(lines))
    if by != "process":
        tracks = profctl.json("timeline", "--by", by, *build_profile)["tracks"]
        assert totals(tracks, "cpu_ns") == roots


def test_no_grouping(profctl, build_profile):
    def stacks(*flags):
        lines = profctl("export", "--format", "folded", *flags, *build_profile).output.splitlines()
        return {line.rsplit(" ", 1)[0] for line in lines}

    assert stacks("--by", "none") == {stack.split(";", 1)[1] for stack in stacks()}
    running = profctl.json("tree", "--by", "none", "--inverted", "--depth", 1, *build_profile)
    functions = profctl.json("functions", *build_profile)["functions"]
    assert (sorted((row["name"], row["total_ns"]) for row in running["roots"])
            == sorted((row["name"], row["self_ns"]) for row in functions if row["self_ns"]))


def test_default_tree_fits_two_screens(profctl, build_profile):
    assert len(profctl("tree", "--min", 0.5, *build_profile).output.splitlines()) > 80
    for flags in [(), ("--inverted",), ("--by", "pid")]:
        text = profctl("tree", *flags, *build_profile).output
        assert 10 < len(text.split("\n\n")[1].splitlines()) <= 73
        assert "or 5 samples" in " ".join(text.split())


def test_missing_names_get_one_warning_where_functions_are_shown(profctl, build_profile):
    def warnings(*arguments):
        return profctl(*arguments).errors.count("lacks names")

    assert warnings("tree", *build_profile) == warnings("diff", "make.profd", "make.profd") == 1
    assert warnings("tree", "--depth", 1, *build_profile) == 0


def test_functions_by_module_and_file(profctl, build_profile):
    functions = profctl.json("functions", *build_profile)["functions"]
    modules = profctl.json("functions", "--by", "module", *build_profile)["functions"]
    for row in modules:
        assert row["self_ns"] == sum(each["self_ns"] for each in functions
                                     if each["module"] == row["name"])
    in_libc = profctl.json("tree", "--focus", "module:libc.so.6", *build_profile)["summary"]
    assert totals(modules)["libc.so.6"] == in_libc["cpu_ns"]

    files = profctl.json("functions", "--by", "file", *build_profile)["functions"]
    assert sum(row["self_ns"] for row in files) == sum(row["self_ns"] for row in functions)
    assert any(row["name"].endswith("malloc.c") for row in files)
    assert ("[no source file]", "cc1plus") in [(row["name"], row["module"]) for row in files]

    by_total = profctl.json("functions", "--sort", "total", "--min", 20, *build_profile)
    whole_ns = by_total["summary"]["cpu_ns"]
    assert [row["total_ns"] for row in by_total["functions"]] == sorted(
        (row["total_ns"] for row in functions if row["total_ns"] * 5 >= whole_ns), reverse=True)


def test_view_files_keep_the_grouping(profctl, build_profile):
    for verb, flags in [("tree", ("--by", "Label")),
                        ("functions", ("--by", "module", "--sort", "total"))]:
        saved = profctl(verb, *flags, "--save-view", "my.view", *build_profile).output
        assert profctl(verb, "--view", "my.view", *build_profile).output == saved
    assert "sort = total" in Path("my.view").read_text()
    assert (profctl("tree", "--view", "my.view", *build_profile).output
            == profctl("tree", *build_profile).output)
    assert "only `profctl functions`" in profctl("tree", "--by", "file", status=2).errors
    assert "self or total" in profctl("functions", "--sort", "comm", status=2).errors


def test_totals_are_grouped_too(profctl, daemon, spawn):
    for user, script in [("root", "first.py"), ("nobody", "second.py")]:
        Path(script).write_text("import time\nwhile time.process_time() < 0.2: pass")
        spawn("/usr/bin/python3", script, user=user).finish()
    chosen = "--process", "first.py", "--process", "second.py"
    for by in ["process", "label", "pid", "unit", "container", "user"]:
        roots = profctl.json("tree", "--by", by, *chosen)["roots"]
        tracks = profctl.json("timeline", "--totals", "--by", by, *chosen)["tracks"]
        assert totals(tracks, "cpu_ns") == pytest.approx(totals(roots), rel=0.01)
    assert totals(roots).keys() == {"root", "nobody"}
    assert "no threads" in profctl("timeline", "--totals", "--by", "thread", status=2).errors
