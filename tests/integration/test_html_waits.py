"""A stall in history, as the reader of a report finds it afterwards."""

import signal
import time
from pathlib import Path

import pytest

from harness.report_page import HIGHLIGHTED, ROWS, agree, is_in_sight, number, save_view, table
from harness.testbed import Testbed

IDLE_THREADS = 30
REASONS = "other disk lock sleep poll pipe network child page cpu".split()
FRAMES, MEANWHILE = (f"[aria-label={name}] {ROWS}" for name in ("frames", "meanwhile"))


@pytest.fixture(scope="module")
def history(binaries, build):
    """Files from history. After the mark, take_order waits for a lock that crowd holds asleep."""
    with Testbed(binaries) as testbed:
        testbed.start_daemon()
        crowd = testbed.spawn(build("stalls.c"), "crowd", IDLE_THREADS)
        crowd.wait_for_output("ready")
        testbed.profctl("mark", "start")
        time.sleep(3)
        testbed.profctl("mark", "deploy")
        crowd.send_signal(signal.SIGUSR1)
        crowd.wait_for_output("take_order")
        time.sleep(1)
        chosen = "--pid", crowd.pid
        testbed.profctl("dump", "--wall", *chosen, "--since", "mark:start", "-o", "shown.profd")
        testbed.profctl("dump", "--since", "mark:start", "-o", "cpu.html")
        testbed.profctl("diff", "--wall", *chosen, "mark:start..mark:deploy", "mark:deploy..",
                        "-o", "diff.html")
        return {name: (testbed.folder / name).read_bytes()
                for name in ("shown.profd", "cpu.html", "diff.html")}


@pytest.fixture
def page(history, browser, profctl):
    for name, content in history.items():
        Path(name).write_bytes(content)
    profctl("export", "-i", "shown.profd", "-o", "report.html")
    browser.open("report.html")
    return browser


def compare_places(page, profctl):
    """Returns the names of the places that the Waits screen lists, which must be profctl's."""
    answer = profctl.json("waits", "-i", "shown.profd", "--view", save_view(page), "--min", 0)
    rows = page.evaluate("""report.shell.screen.table.rows.filter(row => !row.isIdle).map(row =>
        [report.profile.functions[row.id].name, row.reason, row.total, row.count, row.longest,
         row.tids.size])""")
    assert rows == [[row["function"], REASONS.index(row["reason"]), row["total_ns"], row["count"],
                     row["longest_ns"], row["threads"]] for row in answer["waits"]]
    return [row[0] for row in rows]


def stall_of(page, function):
    """Returns the function's longest stall. Its `middle` is a fraction of the report's length."""
    stall = page.evaluate("report.stalls.find(({id}) => "
                          f"report.profile.functions[id].name === '{function}')")
    length = page.evaluate("report.profile.length")
    return stall | {"middle": (stall["since"] + stall["until"]) / 2 / length}


@pytest.mark.firefox
def test_a_click_on_a_stall_shows_its_stack_and_who_held_the_lock(page, profctl):
    page.click("#wait-bar button", "lock")
    stall = stall_of(page, "take_order")
    lanes, name = page.place("#lanes"), page.place("#track-names div", "Longest stalls")
    page.click_at(lanes["x"] + lanes["width"] * stall["middle"], name["y"] + 10)

    assert page.evaluate("report.choices.range") == [stall["since"], stall["until"]]
    assert "s in take_order (lock)" in page.texts(".stall-title")[0]
    assert page.texts(f"{HIGHLIGHTED} .name") == ["take_order"]
    assert is_in_sight(page, f"{HIGHLIGHTED} .name")
    frames = page.texts(f"{FRAMES} .name")
    assert frames[frames.index("take_order") - 1] == "clerk"
    holder = table(page, MEANWHILE)[0]
    assert (holder[1], holder[2][:5]) == ("sleep", "crowd")
    assert number(holder[0]) > 1000
    assert any(row[2].startswith("▸Idle in this process") for row in table(page, MEANWHILE))
    assert "take_order" in agree(page, profctl)

    page.reload()
    assert "s in take_order (lock)" in page.texts(".stall-title")[0]
    page.click(f"{MEANWHILE} .name", "crowd", times=2)
    functions = agree(page, profctl)
    assert "crowd" in functions and "take_order" not in functions


def test_places_are_ranked_as_by_profctl(page, profctl):
    assert "statistical" in "".join(page.texts("#caveats li"))
    page.press("w")
    assert {"take_order", "crowd"} <= set(compare_places(page, profctl))
    assert "statistical" in page.texts("#screen .bar")[0]
    # The range cuts the stall, and the sums around it.
    whole = stall_of(page, "take_order")
    page.drag("#lanes", 0.1, whole["middle"])
    assert "take_order" in compare_places(page, profctl)
    [row] = [row for row in table(page) if row[-1].startswith("take_order")]
    assert row[2].startswith(">") and row[4] == "lock"

    page.click(f"{ROWS} .name", "take_order", times=2)
    assert page.evaluate("report.choices.range") == [whole["since"], whole["until"]]
    page.go(-1)
    assert page.texts("#tabs [aria-selected=true]") == ["Waits"]


def test_idle_waits_are_one_row_until_asked_for(page, profctl):
    hidden = agree(page, profctl)
    page.press("w", "End")
    [[total, _, _, threads, _, label]] = table(page, HIGHLIGHTED)
    assert "Idle" in label and total.startswith("~") and number(threads) >= IDLE_THREADS
    page.press("Enter", "ArrowDown")
    assert page.texts(f"{HIGHLIGHTED} .name")[0] == "restless"
    page.press("I")
    shown = agree(page, profctl)
    assert shown["take_order"] == hidden["take_order"]
    assert shown["[off-cpu]"][0] - hidden["[off-cpu]"][0] == pytest.approx(
        number(total[1:]) * 1e6, abs=1e5)


def test_keys_step_through_the_stalls(page):
    page.resize(700)
    page.press("]")
    assert is_in_sight(page, "#tabs [aria-selected=true]", "Stalls")
    [longest] = page.texts(".stall-title")
    page.press("]")
    [second] = page.texts(".stall-title")
    assert sorted(title.split()[3] for title in (longest, second)) == ["crowd", "take_order"]
    page.press("[")
    assert page.texts(".stall-title") == [longest]
    page.drag("#lanes", 0.01, 0.02)
    page.click("#wait-bar button", "lock")
    assert "No thread was held up" in page.texts(".stall-title")[0]


def test_a_diff_shows_the_wait_that_grew(page):
    page.open("diff.html")
    assert "--idle adds" in page.texts("#caveats li")[0]
    page.click("#tabs button", "Functions")
    # Thirty idle threads would wait for 30,000 ms in each second.
    [waiting] = [row for row in table(page) if row[-1] == "[off-cpu]"]
    assert number(waiting[2]) < 10_000
    page.click("#tabs button", "Waits")
    [[change, old, _, reason, _]] = [row for row in table(page)[:2] if "take_order" in row[-1]]
    assert (change[0], old, reason) == ("+", "", "lock")
    # The holder sleeps in the function in which it otherwise waits for work.
    assert [row[0][0] for row in table(page)[:2] if row[-1].startswith("crowd")] == ["+"]
    page.click(f"{ROWS} .name", "take_order", times=2)
    assert page.texts("#screen [role=status]")[0].startswith("take_order")


def test_a_report_without_waits_has_nothing_of_them(page):
    page.open("cpu.html")
    page.press("w", "]")
    assert page.texts("#tabs button")[-1] == "Events"
    assert page.texts("#tabs [aria-selected=true]") == ["Flame graph"]
    assert "wait" not in page.evaluate("document.body.innerText").lower()
