"""--focus, --hide, --collapse and --highlight, and the files that keep them."""

import re
from pathlib import Path

import pytest

SAVED = ("-i", "parents.profd")


@pytest.fixture(autouse=True)
def recorded(record_once, build):
    record_once("parents.profd", build("parents.c"), 0.5)


def folded(profctl, *flags):
    return sorted(profctl("export", "--format", "folded", *flags).output.splitlines())


def functions(profctl, *flags):
    return {row["name"]: row for row in profctl.json("functions", *flags)["functions"]}


def test_every_view_hides_the_same_and_says_how_much(profctl):
    whole_ns = profctl.json("tree", *SAVED)["summary"]["cpu_ns"]
    light_ns = functions(profctl, *SAVED)["light"]["total_ns"]
    for view in (["tree"], ["tree", "--inverted"], ["functions"], ["callers", "helper"]):
        summary = profctl.json(*view, *SAVED, "--hide", "light")["summary"]
        assert (summary["hidden_ns"], summary["cpu_ns"]) == (light_ns, whole_ns - light_ns)
        header, body = profctl(*view, *SAVED, "--hide", "light").output.split("\n\n", 1)
        assert "hidden by --hide" in header and "light" not in body
    summary = profctl.json("tree", *SAVED, "--focus", "main;light")["summary"]
    assert (summary["cpu_ns"], summary["unfocused_ns"]) == (light_ns, whole_ns - light_ns)


def test_a_saved_profile_reads_as_it_was_filtered(profctl):
    flags = ("--hide", "light", "--collapse", "heavy;helper", "--highlight", "heavy=red")
    profctl("export", *SAVED, *flags, "-o", "less.profd")
    assert folded(profctl, "-i", "less.profd") == folded(profctl, *SAVED, *flags)
    rows = functions(profctl, "-i", "less.profd")
    assert "light" not in rows and "burn" not in rows
    assert rows["helper"]["self_ns"] == rows["helper"]["total_ns"]
    assert rows["helper"]["highlight"] == "red" and "highlight" not in rows["main"]
    assert "when the file was saved" in profctl("tree", "-i", "less.profd").output


def test_a_view_file_keeps_the_filters_however_it_is_saved(profctl):
    flags = ("--process", "par*", "--hide", "light", "--collapse", "heavy;helper")
    expected = folded(profctl, *SAVED, *flags, "--save-view", "mine.view")
    assert expected != folded(profctl, *SAVED)
    assert folded(profctl, *SAVED, "--view", "mine.view") == expected
    text = Path("mine.view").read_bytes().replace(b" = ", b"\t=\t").replace(b"\n", b" \r\n")
    Path("mine.view").write_bytes(b"\xef\xbb\xbf" + text + b"# caf\xe9")
    assert folded(profctl, *SAVED, "--view", "mine.view") == expected


def test_bad_patterns_and_view_files_are_explained(profctl):
    assert "'ligth' matches nothing" in profctl("tree", *SAVED, "--hide", "ligth").errors
    assert "matches nothing" not in profctl("tree", *SAVED, "--focus", "module:parents").errors
    assert "not a colour" in profctl("tree", *SAVED, "--highlight", "main=puce", status=2).errors
    assert "lacks a name" in profctl("tree", *SAVED, "--focus", "a;;b", status=2).errors
    Path("bad.view").write_text("[view]\nhdie = light\n")
    assert "bad.view: line 2" in profctl("tree", *SAVED, "--view", "bad.view", status=1).errors
    assert "not a view file" in profctl("tree", *SAVED, "--view", SAVED[1], status=1).errors
    assert "is empty" in profctl("tree", *SAVED, "--view", "/dev/null", status=1).errors
    assert "cannot read" in profctl("tree", *SAVED, "--view", "absent", status=1).errors


def test_a_function_that_a_filter_removed_is_not_called_unknown(profctl):
    for flag, pattern in (("--hide", "light"), ("--focus", "heavy"), ("--collapse", "main")):
        for view in ("callers", "source"):
            assert f"left out by {flag}" in profctl(view, "light", *SAVED, flag, pattern).errors
            answer = profctl.json(view, "light", *SAVED, flag, pattern)
            assert (answer["function"], answer["total_ns"]) == ("light", 0)
    for view in ("callers", "source"):
        assert "nearest" in profctl(view, "lihgt", *SAVED, status=1).only_error()
        assert "choose one" in profctl(view, "h*", *SAVED, status=1).only_error()


def test_callers_and_source_describe_their_function_alike(profctl):
    callers, source = (profctl.json(view, "helper", *SAVED) for view in ("callers", "source"))
    assert source["function"] == "helper"
    for key in ("function", "name", "module", "self_ns", "total_ns"):
        assert source[key] == callers[key]


def test_a_view_is_never_saved_over_the_input(profctl):
    content = Path("parents.profd").read_bytes()
    Path("keep.bin").write_bytes(content)
    Path("link").symlink_to("keep.bin")
    for command in (("tree", "-i", "keep.bin"), ("tree", "-i", "link"), ("tree", "-i", "-"),
                    ("diff", "parents.profd", "keep.bin")):
        with open("keep.bin", "rb") as stdin:
            run = profctl(*command, "--save-view", "keep.bin", stdin=stdin, status=2)
        assert "would overwrite" in run.only_error()
    assert Path("keep.bin").read_bytes() == content
    error = profctl("tree", *SAVED, "--save-view", "absent/mine.view", status=1).only_error()
    assert "No such file or directory; choose another place with --save-view" in error


def test_the_manual_lists_the_json_keys(daemon, profctl):
    manual = (Path(__file__).parents[2] / "packaging/man/profctl.1.scd").read_text()
    listed = set(re.findall(r"\w+", manual.split("# JSON KEYS\n")[1].split("\n# ")[0]))
    outputs = [profctl(*view.split(), *SAVED, "--json").output
               for view in ("tree", "functions", "callers helper", "source helper --asm",
                            "timeline", "waits", "processes", "regions")]
    for output in (*outputs, profctl("status", "--json").output):
        without_causes = re.sub(r'("losses": ?){[^}]*}', r"\1", output)
        assert set(re.findall(r'"(\w+)":', without_causes)) - listed == set()


def test_diff_takes_a_socket_as_every_view_does(profctl):
    answer = profctl.json("diff", "parents.profd", "parents.profd", "--socket", "unused")
    assert answer["cpu"]["change_ns"] == 0


def test_path_filters_act_in_source_timeline_processes_and_diff(profctl):
    both = ("diff", SAVED[1], SAVED[1])
    for flags in (("--hide", "light"), ("--focus", "light")):
        shown_ns = profctl.json("tree", *SAVED, *flags)["summary"]["cpu_ns"]
        for view in (("source", "helper", *SAVED), both):
            assert profctl.json(*view, *flags)["summary"]["cpu_ns"] == shown_ns
        for view, rows in (("timeline", "tracks"), ("processes", "processes")):
            answer = profctl.json(view, *SAVED, *flags)
            assert sum(row["cpu_ns"] for row in answer[rows]) == shown_ns

    for view in (("timeline", *SAVED), both):
        assert "burn" in str(profctl.json(*view))
        assert "burn" not in str(profctl.json(*view, "--collapse", "helper"))
    source = ("source", "helper", *SAVED)
    lines = profctl.json(*source, "--collapse", "helper")["files"][0]["lines"]
    assert all(line["self_ns"] == line["total_ns"] for line in lines)
    assert lines != profctl.json(*source)["files"][0]["lines"]
    assert "'red'" in str(profctl.json(*both, "--highlight", "heavy=red"))
    everyone = profctl.json("processes", *SAVED)["processes"]
    for flag in ("--collapse", "--highlight"):
        assert profctl.json("processes", *SAVED, flag, "heavy")["processes"] == everyone
