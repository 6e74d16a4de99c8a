"""profctl callers, on a helper that two parents call 90/10."""

from pathlib import Path

import pytest

from harness.margins import about

SOURCE = Path(__file__).parent / "programs" / "parents.c"
SAVED = ("-i", "parents.profd")


@pytest.fixture(autouse=True)
def recorded(record_once, build):
    record_once("parents.profd", build("parents.c"), 0.6)


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if text in line)


@pytest.mark.statistical
def test_splits_the_time_by_parent_and_call_site(profctl):
    answer = profctl.json("callers", "helper", *SAVED)
    total = answer["total_ns"]
    heavy, light = answer["callers"]
    assert (answer["function"], heavy["name"], light["name"]) == ("helper", "heavy", "light")
    assert heavy["ns"] / total == about(0.9, abs=0.05)
    assert [site["line"] for site in heavy["sites"]] == [line_of("sixty"), line_of("thirty")]
    assert heavy["sites"][0]["ns"] / total == about(0.6, abs=0.08)

    assert heavy["ns"] + light["ns"] == total
    assert answer["self_ns"] + sum(callee["ns"] for callee in answer["callees"]) == total
    assert answer["callees"][0]["name"] == "burn"
    assert answer["recursive_ns"] / total == about(0.1, abs=0.05)
    path = [frame["name"] for frame in answer["heaviest_path"]["frames"]]
    assert path[:2] + path[-3:] == ["parents", "_start", "main", "heavy", "helper"]

    text = profctl("callers", "helper", *SAVED).output
    places = [text.index(part) for part in ("called by", "heavy", f"parents.c:{line_of('sixty')}",
                                            "light", "spent in", "burn", "Heaviest path")]
    assert places == sorted(places)


def test_a_name_that_is_unknown_or_ambiguous_gets_the_choices(profctl):
    assert "nearest: 'helper'" in profctl("callers", "hepler", *SAVED, status=1).errors
    errors = profctl("callers", "he[al]*", *SAVED, status=1).errors
    assert "'parents:helper'" in errors and "'parents:heavy'" in errors
    assert profctl.json("callers", "parents:heavy", *SAVED)["callers"][0]["name"] == "main"


def test_no_samples_is_no_failure(profctl):
    assert profctl.json("callers", "helper", *SAVED, "--process", "absent")["callers"] == []
    assert "No samples match" in profctl("callers", "helper", *SAVED, "--hide", "*").errors
