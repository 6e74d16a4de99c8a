"""What changed at a mark? `profctl diff` on ranges of one history, which is recorded once."""

import json
import shutil
import time
from pathlib import Path

import pytest

from harness.browser import open_browser
from harness.margins import margin
from harness.process import wait_until
from harness.testbed import Testbed

SHOP = Path(__file__).parent / "programs" / "shop.py"
BEFORE, AFTER = "mark:warm..mark:v1.2", "mark:v1.2..mark:a..b"


def wait_for_cpu(process, seconds):
    def used():
        return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9

    goal = used() + seconds
    wait_until(lambda: used() > goal, f"{seconds} s of CPU")


@pytest.fixture(scope="module")
def history(binaries, build):
    """shop.py gets slower at v1.2, beside another script. Then one program follows another, and the
    second runs through a suspension."""
    first, second = (build("spin.c", name=name) for name in ("first", "second"))
    with Testbed(binaries) as testbed:
        testbed.start_daemon("--frequency", 499)
        profctl = testbed.profctl
        flag = testbed.folder / "deployed"
        other = shutil.copy(SHOP, testbed.folder / "other.py")
        shop = testbed.spawn("/usr/bin/python3", SHOP, flag)
        steady = testbed.spawn("/usr/bin/python3", other, "never")
        for script in shop, steady:
            script.wait_for_output("ready")
        wait_until(lambda: "serve" in profctl("functions", "--pid", shop.pid).output, "names")
        profctl("mark", "warm")
        wait_for_cpu(shop, 0.15)
        profctl("mark", "v1.2")
        flag.touch()
        wait_for_cpu(shop, 1)
        profctl("mark", "a..b")
        for script in shop, steady:
            script.kill()
        testbed.spawn(first, 0.4).finish()
        profctl("mark", "swap")
        testbed.spawn(second, 0.4).finish()
        profctl("suspend")
        time.sleep(0.5)
        profctl("resume")
        profctl("mark", "end")
        yield testbed


@pytest.fixture
def diff(history, profctl):
    def run(*arguments, status=0):
        return profctl("diff", "--socket", history.socket, *arguments, status=status)
    return run


def answer(diff, *arguments):
    return json.loads(diff(*arguments, "--json").output)


@pytest.mark.statistical
def test_the_first_lines_name_the_script_and_the_path(diff):
    lines = diff(BEFORE, AFTER).output.splitlines()
    assert lines[0].startswith("python3 shop.py grew: +") == margin(True)
    assert ("serve;audit" in lines[1]) == margin(True)
    explanation = answer(diff, BEFORE, AFTER)["explanation"]
    assert explanation["lines"][0] == lines[0]
    cause = explanation["causes"][0]
    assert (cause["kind"], cause["name"], cause["label"]) == ("grew", "python3", "python3 shop.py")
    assert "audit" in cause["paths"][0]["path"] and cause["paths"][0]["total"]["old_ns"] < 5e7
    alone = answer(diff, BEFORE, AFTER, "--process", "shop.py")["cpu"]
    assert cause["total"]["change_ns"] == pytest.approx(alone["change_ns"], rel=1e-4)


def test_one_program_vanishes_and_another_appears(diff):
    result = answer(diff, "mark:a..b..mark:swap", "mark:swap..mark:end", "--per", "run",
                    "--process", "first", "--process", "second")
    causes = {cause["name"]: cause["kind"] for cause in result["explanation"]["causes"]}
    assert causes == {"first": "vanished", "second": "appeared"} and not result["renamed"]


@pytest.mark.statistical
@pytest.mark.parametrize("by, root", [("label", "python3 shop.py"), ("user", "root"),
                                      ("none", "all")])
def test_each_grouping_still_names_the_process(diff, by, root):
    cause = answer(diff, BEFORE, AFTER, "--by", by)["explanation"]["causes"][0]
    assert (cause["name"], cause["label"]) == margin((root, "python3 shop.py"))


def test_a_range_is_the_same_as_its_dump(diff, history, profctl):
    profctl("dump", "--socket", history.socket, "--since", "mark:warm", "--until", "mark:v1.2",
            "--format", "profd", "-o", "2h..1h")
    mixed, ranges = answer(diff, "2h..1h", AFTER), answer(diff, BEFORE, AFTER)
    assert mixed["per"] == "second"
    assert mixed["cpu"]["change_ns"] == pytest.approx(ranges["cpu"]["change_ns"], rel=1e-3)


@pytest.mark.statistical
def test_rates_leave_out_the_time_without_data(diff):
    result = answer(diff, "1h..mark:swap", "mark:swap..mark:end")
    old, new = result["old_summary"], result["summary"]
    assert old["gap_ns"] > 3000e9 and new["gap_ns"] > 0.4e9
    for summary, rate in (old, "old_ns"), (new, "new_ns"):
        assert result["cpu"][rate] == pytest.approx(
            summary["cpu_ns"] * 1e9 / summary["data_ns"], rel=1e-4)
    assert new["cpu_ns"] > margin(0.3e9)


def test_both_sides_have_one_now(diff):
    run = diff("1h..", "1h..now", "--process", "first", "--json")
    result = json.loads(run.output)
    assert result["summary"]["since_ns"] == result["old_summary"]["since_ns"]
    assert result["explanation"]["verdict"] == "unchanged" and "overlap" in run.errors
    result = answer(diff, "-1h..-1s", "1s..", "--process", "first", "--per", "run")
    assert result["old_summary"]["until_ns"] == result["summary"]["since_ns"]


def test_ends_that_count_from_the_other_end(diff):
    def lengths(*arguments):
        result = answer(diff, *arguments)
        return [result[side]["until_ns"] - result[side]["since_ns"]
                for side in ("old_summary", "summary")]

    assert lengths("..mark:v1.2", "mark:v1.2..+0.5s") == [60e9, 0.5e9]
    whole = lengths(BEFORE, AFTER)
    assert lengths(BEFORE, AFTER, "--since", "+0.1s") == [each - 0.1e9 for each in whole]
    assert lengths("..mark:v1.2", "mark:v1.2..", "--since", "mark:warm",
                   "--until", "mark:a..b") == whole


@pytest.mark.parametrize("arguments, status, words", [
    (["../a.profd", AFTER], 1, "cannot read ../a.profd: No such file"),
    (["mark:v1.2", AFTER], 1, "profctl diff ..mark:v1.2 mark:v1.2.."),
    (["2h..soon", AFTER], 2, "neither a file nor a range: cannot read the time 'soon'"),
    (["2h...1h", AFTER], 2, "two dots"),
    (["mark:v1.2..mark:warm", AFTER], 2, "put the earlier time first"),
    ([BEFORE, "mark:end..mark:end"], 2, "mark:end..mark:end: the range is empty"),
    ([BEFORE, "2100-01-01.."], 2, "in the future"),
    (["+1s..", AFTER], 2, "drop the +"),
    ([BEFORE, "mark:v2.."], 1, "nothing matches mark:v2: choose from"),
    (["3h..2h", AFTER], 1, "3h..2h has no data"),
    (["..mark:v1.2", AFTER, "--since", "mark:end"], 2, "leave nothing of this range"),
    (["2h..1h", "1h..", "--socket", "absent"], 1, "not running on absent"),
])
def test_bad_ranges(diff, arguments, status, words):
    run = diff(*arguments, status=status)
    assert words in run.errors and not run.output


# This comes last, because the daemon then spends seconds on reading the browser's unwind rules.
def test_the_page_begins_with_the_same_lines(diff):
    diff(BEFORE, AFTER, "-o", "report.html")
    explanation = answer(diff, BEFORE, AFTER)["explanation"]
    is_zoomed = "![...document.querySelectorAll('button')].find(" \
                "(each) => each.textContent === 'Zoom out').disabled"
    with open_browser() as browser:
        browser.open("report.html")
        shown = browser.texts(".causes li")
        assert len(shown) == len(explanation["lines"]) and shown[0] == explanation["lines"][0]
        assert shown[1].endswith(explanation["lines"][1].split(";")[-1])
        assert not browser.evaluate(is_zoomed)
        browser.evaluate("document.querySelector('.causes button').click()")
        assert browser.evaluate(is_zoomed) and not browser.problems
