"""--skip and --no-inline take frames out of stacks, and give their time to the callers."""

from collections import Counter
from pathlib import Path

import pytest

from harness.margins import margin

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = (Path(__file__).parent / "programs" / "lines.c").read_text().splitlines()
SAVED = ("-i", "lines.profd")
SHAPES = [(("--skip", "caller"), {"caller"}),
          (("--skip", "inlined", "--skip", "callee"), {"inlined", "callee"})]


@pytest.fixture(autouse=True)
def recorded(record_once, build):
    record_once("lines.profd", build("lines.c"), 0.1)


def folded(profctl, *flags):
    lines = profctl("export", "--format", "folded", *flags).output.splitlines()
    return {stack: int(time) for stack, time in (line.rsplit(" ", 1) for line in lines)}


def functions(profctl, *flags):
    answer = profctl.json("functions", "--min", 0, *flags)
    return {(row["module"], row.get("long_name", row["name"])): row for row in answer["functions"]}


@pytest.mark.parametrize("flags, skipped", SHAPES)
def test_stacks_lose_those_frames_and_no_time(profctl, flags, skipped):
    expected, merged = Counter(), Counter()
    for stack, time in folded(profctl, *SAVED).items():
        rest = ";".join(name for name in stack.split(";") if name not in skipped)
        expected[rest] += time
        merged[rest] += 1
    actual = folded(profctl, *SAVED, *flags, "--save-view", "skip.view")
    assert actual.keys() == expected.keys()
    # Each line is rounded to a microsecond.
    assert all(abs(actual[each] - expected[each]) <= merged[each] + 1 for each in actual)
    assert folded(profctl, *SAVED, "--view", "skip.view") == actual
    profctl("export", *SAVED, *flags, "-o", "less.profd")
    assert folded(profctl, "-i", "less.profd") == actual
    assert f"was saved with --skip {flags[1]}" in profctl("tree", "-i", "less.profd").output


@pytest.mark.parametrize("flags", [("--skip", "inlined"), ("--no-inline",)], ids=" ".join)
def test_no_view_shows_a_removed_function(profctl, flags):
    whole_ns = profctl.json("tree", *SAVED)["summary"]["cpu_ns"]
    for view in (["tree"], ["tree", "--inverted"], ["functions"], ["callers", "callee"],
                 ["timeline"]):
        assert profctl.json(*view, *SAVED, *flags)["summary"]["cpu_ns"] == whole_ns
        header, body = profctl(*view, *SAVED, *flags).output.split("\n\n", 1)
        assert " ".join(flags) in " ".join(header.split()) and "inlined" not in body
    assert '"name":"inlined"' not in profctl("diff", SAVED[1], SAVED[1], "--min", 0, "--json",
                                             *flags).output.replace(" ", "")
    assert flags[0] in profctl("callers", "inlined", *SAVED, *flags).errors


def test_skipped_time_is_on_the_line_of_the_call(profctl):
    def line(*flags):
        [file] = profctl.json("source", "caller", *SAVED, *flags)["files"]
        [row] = (row for row in file["lines"] if "inlined call" in SOURCE[row["line"] - 1])
        return row

    flags = ("--skip", "caller;*")
    assert line(*flags)["self_ns"] == line(*flags)["total_ns"] == line()["total_ns"] > 0


def test_the_header_says_how_much_time_moved(profctl):
    moved_ns = functions(profctl, *SAVED)["lines", "callee"]["self_ns"]
    assert profctl.json("tree", *SAVED, "--skip", "callee")["summary"]["skipped_ns"] == moved_ns
    assert "frames left out by --skip" in profctl("tree", *SAVED, "--skip", "callee").output


def test_functions_hold_all_the_time_whatever_is_skipped(profctl):
    whole, bare = (functions(profctl, *SAVED, *flags) for flags in ((), ("--skip", "*")))
    assert ("lines", "main") in whole.keys() - bare.keys()
    whole_ns, bare_ns = (sum(row["self_ns"] for row in rows.values()) for rows in (whole, bare))
    assert bare_ns == whole_ns


@pytest.mark.parametrize("flag, pattern, advice", [
    ("--skip", "calee", "nearest: 'callee'"),
    ("--skip", "std", "nearest: '@std'"),
    ("--skip", "[off-cpu]", "only a function can be skipped"),
    ("--hide", "main;recrusive", "nearest to 'recrusive': 'recursive'"),
    ("--hide", "callee;main", "each step must call the next"),
    ("--collapse", "TWO_LINES", "nearest: 'two_lines'"),
    ("--highlight", "module:liness", "nearest: 'module:lines'"),
    ("--focus", "lines", "use --process"),
    ("--focus", "qqqqqq", "must fit a whole name"),
])
def test_a_pattern_that_matches_nothing_gets_advice(profctl, flag, pattern, advice):
    errors = profctl("tree", *SAVED, flag, pattern).errors
    assert f"{flag} '{pattern}' matches nothing" in errors and advice in errors


def test_nothing_is_suggested_if_nothing_is_near(profctl):
    assert "nearest" not in profctl("source", "qqqqqq", *SAVED, status=1).only_error()


@pytest.mark.statistical
@pytest.mark.parametrize("debug", ["-Cdebuginfo=2", "-Cdebuginfo=0"])
def test_one_flag_leaves_a_rust_program_its_own_functions(daemon, profctl, spawn, debug):
    spawn("rustc", "-O", debug, EXAMPLES / "words.rs").finish()
    profctl("record", "-o", "words.profd", "--", "./words")

    def own_share(*flags):
        rows = profctl.json("functions", "-i", "words.profd", "--min", 0, *flags)["functions"]
        own = [row for row in rows if row["name"].lstrip("<").startswith("words::")]
        return sum(row["self_ns"] for row in own) / sum(row["self_ns"] for row in rows)

    assert own_share("--skip", "@system") > margin(0.9)
    assert own_share("--skip", "@system") > own_share()
    answer = profctl.json("callers", "Words::next", "-i", "words.profd", "--skip", "@std")
    assert answer["callers"][0]["name"] == "words::main"
