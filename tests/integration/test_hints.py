"""What profctl says to a misspelt word, and to the verbs and flags of perf. Also its --help."""

import re
from collections import defaultdict
from pathlib import Path

import pytest


def flags_in(help_text):
    return {flag for line in re.findall(r"^  (?:(-\w), )?(--[\w-]+)[= ]", help_text, re.M)
            for flag in line if flag}


@pytest.fixture
def verbs(profctl):
    return re.findall(r"^  ([a-z][a-z-]*) ", profctl("--help").output, re.M)


@pytest.mark.parametrize("typed, hint", [
    ("recrod", "`profctl record`"), ("func", "`profctl functions`"), ("Tree", "`profctl tree`"),
    ("process", "`profctl processes`"), ("--status", "`profctl status`"),
    ("frobnicate", "`profctl --help`"), ("report", "`profctl tree -i"),
    ("script", "--format folded"), ("annotate", "`profctl source"), ("stat", "counters"),
    ("flamegraph", ".html"), ("-a", "`profctl dump"),
    ("record -ag -- true", "`profctl dump"), ("top -a", "whole machine"),
    ("record -F99 -e cycles true", "--wall"), ("record --event=cycles true", "--wall"),
    ("tree --proces=x", "--process?"), ("attach --freq 99", "--frequency?"),
    ("tree -json", "--json?"), ("dump -output a.html", "--output?"), ("tree -sinse 1", "--since?"),
    ("tree --no_inline", "--no-inline?"), ("tree --json=no", "takes no value"),
    ("tree -p", "--pid"), ("tree -Z", "-Z: see"), ("tree -\xe9", "-\xe9: see"),
    ("tree --by contaner", "did you mean container?"), ("tree --by threads", "mean thread?"),
    ("functions --by modules", "did you mean module?"), ("tree --by uid", "mean user?"),
    ("tree --by pod", "mean container?"), ("tree --by unit,label", "one grouping"),
    ("tree --group-by unit", "use --by"), ("reprot", "`profctl tree -i"),
])
def test_wrong_words(profctl, typed, hint):
    assert hint in profctl(*typed.split(), status=2, env={"LANG": "C.UTF-8"}).only_error()


def test_a_misspelt_key_of_a_view_file(profctl):
    Path("a.view").write_text("colapse = malloc\n")
    assert "did you mean collapse?" in profctl("tree", "--view", "a.view", status=1).only_error()


def test_help_is_short_and_names_every_flag(profctl, verbs):
    for verb in verbs:
        short = profctl(verb, "--help").output
        assert len(short.splitlines()) <= 40, verb
        whole = profctl(verb, "--help-all").output
        assert not [line for line in (short + whole).splitlines() if len(line) > 80], verb
        assert flags_in(whole) - {"-g", "-h", "-t", "-p", "-i"} <= set(
            re.findall(r"-[\w-]+", short)), verb


def test_a_flag_of_other_verbs_names_them(profctl, verbs):
    owners = defaultdict(set)
    for verb in verbs:
        for flag in flags_in(profctl(verb, "--help-all").output):
            owners[flag].add(verb)
    for flag, expected in owners.items():
        if "mark" not in expected:
            hint = profctl("mark", flag, status=2).only_error().partition("an option of")[2]
            named = owners["--since"] if "that show samples" in hint else set(
                re.findall(r"[a-z]+", hint.split(";")[0]))
            assert named == expected, f"{flag}: correct client/cli/hints.c"


def test_misspelt_names_in_history_and_in_a_file(daemon, profctl, spawn, build):
    spawn(build("spin.c", name="billing"), 0.3).finish()
    profctl("mark", "deploy")
    profctl("dump", "-o", "a.profd")
    for source in (["--until", "mark:deploy"], ["-i", "a.profd"]):
        for flags in (["--process", "biling"], ["--thread", "biling"],
                      ["--process", "billing", "--process", "Billing"]):
            errors = profctl("tree", *source, *flags).errors
            assert f"{flags[-2]} '{flags[-1]}'" in errors and "did you mean 'billing'?" in errors
        for flags in (["--process", "billing", "--pid", 99999], ["--process", "unheard-of"]):
            assert "did you mean" not in profctl("tree", *source, *flags).errors
        error = profctl("tree", *source, "--since", "mark:delpoy", status=1).only_error()
        assert "did you mean 'deploy'?" in error
    assert "did you mean 'billing'?" in profctl("timeline", "--totals", "--process", "bill").errors
