"""The report's address holds its whole view: for Back, a reload, a second tab and a colleague."""

import random
from pathlib import Path
from urllib.parse import quote

import pytest

from harness.process import wait_until
from harness.report_page import HIGHLIGHTED, ROWS, add_pattern, agree, search, select_function

pytestmark = pytest.mark.time_limit(240)

MARKUP = quote('"><img src=x onerror=alert(1)></script>\u202e\x1b')


def looks(browser):
    """Returns what the user can tell about the view."""
    texts = browser.texts("#amount, #range, #zoom, #chips, #match-count, #details, #screen .bar, "
                          "[aria-pressed=true], [aria-selected=true], [aria-sort], .track")
    return texts + browser.evaluate(
        "[search.value, grouping.value, axis.ariaLabel, report.shell.screen.flame?.zoom]")


def address(browser):
    return browser.evaluate("location.hash")


@pytest.mark.firefox
def test_back_forward_reload_and_a_copy_restore_each_step(scenes):
    steps = [
        lambda: scenes.choose("#grouping", "thread"),
        lambda: scenes.click("#track-names button", "scenes"),
        lambda: scenes.drag("#lanes", 0.02, 0.7),
        lambda: scenes.press("z"),
        lambda: (search(scenes, "draw"), scenes.press("n")),
        lambda: scenes.press("Enter"),
        lambda: scenes.press("c"),
        lambda: add_pattern(scenes, "skip", "@std"),
        lambda: scenes.press("t"),
        lambda: scenes.press("i"),
        lambda: scenes.press("3"),
        lambda: scenes.click(".head button", "Total ms"),
        lambda: scenes.press("b", "ArrowDown"),
        lambda: scenes.press("8", "ArrowDown", "ArrowDown"),
    ]
    seen = [(address(scenes), looks(scenes))]
    for step in steps:
        step()
        assert looks(scenes) != seen[-1][1]
        seen.append((address(scenes), looks(scenes)))
    for direction, expected in (-1, seen[-2::-1]), (1, seen[1:]):
        for each in expected:
            scenes.go(direction)
            assert (address(scenes), looks(scenes)) == each
    scenes.reload()
    assert (address(scenes), looks(scenes)) == seen[-1]
    Path("report.html").rename("copy.html")
    for fragment, expected in seen[6], seen[10], seen[13]:
        scenes.evaluate("localStorage.clear()")
        scenes.open("copy.html", fragment)
        assert looks(scenes) == expected and scenes.evaluate("notice.hidden")


@pytest.mark.firefox
def test_two_tabs_keep_their_own_filters(scenes):
    with scenes.second_tab() as other:
        other.open("report.html")
        add_pattern(other, "hide", "load")
        scenes.reload()
        assert not scenes.texts(".chip")
        add_pattern(scenes, "focus", "draw")
        other.reload()
        assert other.texts(".chip") == ["hideload×"]
    scenes.reload()
    assert scenes.texts(".chip") == ["focusdraw×"]


def test_without_an_address_the_last_filters_return_with_a_notice(scenes):
    add_pattern(scenes, "focus", "draw")
    scenes.open("report.html")
    assert scenes.texts(".chip .name") == ["draw"]
    assert "last chose" in scenes.texts("#notice")[0]
    scenes.press("u")
    scenes.open("report.html")
    assert not scenes.texts(".chip")


def test_typing_dragging_and_moving_add_one_entry_at_most(scenes):
    seen = [looks(scenes)]
    scenes.press("/", *"shade", "Backspace", "Enter", "Enter", "Escape", "ArrowUp", "ArrowUp")
    seen.append(looks(scenes))
    scenes.drag("#lanes", 0.1, 0.4)
    seen.append(looks(scenes))
    scenes.press("r", *["ArrowRight"] * 4)
    for expected in reversed(seen):
        scenes.go(-1)
        assert looks(scenes) == expected


@pytest.mark.firefox
def test_a_held_key_does_not_outrun_the_browsers_limit(scenes):
    scenes.press("2", "ArrowDown")
    scenes.evaluate("""Array.from({length: 221}, (_, turn) => document.activeElement.dispatchEvent(
        new KeyboardEvent('keydown', {key: turn % 2 ? 'ArrowUp' : 'ArrowDown'})))""")
    scenes.press("ArrowDown")
    steps = "-".join(map(str, scenes.evaluate("report.highlighted.steps")))
    wait_until(lambda: address(scenes).endswith(f"selection={steps}"), "the address")
    assert steps.count("-") == 2 and scenes.evaluate("notice.hidden")


def test_a_highlight_of_the_report_stays_removed(scenes, profctl):
    profctl("export", "-i", "shown.profd", "-o", "report.html", "--highlight", "draw=red")
    scenes.open("report.html")
    scenes.click(".chip", "draw")
    scenes.reload()
    assert not scenes.texts(".chip")


def test_an_address_of_another_report_keeps_only_what_has_a_meaning_here(scenes, profctl):
    scenes.drag("#lanes", 0.1, 0.9)
    add_pattern(scenes, "hide", "load")
    select_function(scenes, "shade")
    profctl("export", "-i", "shown.profd", "-o", "other.html", "--process", "scenes")
    scenes.open("other.html", address(scenes))
    assert "another report" in scenes.texts("#notice")[0]
    assert scenes.texts("#tabs [aria-selected=true], .chip .name") == ["Functions", "load"]
    assert scenes.texts("#range") == ["Drag to select a range"] and not scenes.texts(HIGHLIGHTED)


def test_a_damaged_or_hostile_address_gives_a_working_page(scenes, profctl):
    everything = agree(scenes, profctl)
    own = address(scenes)
    keys = ("screen search selection row sort zoom span inverted threads clock widths range by pid "
            "tid label none hide skip focus highlight __proto__ constructor").split()
    values = [MARKUP, "", "%", "%ff%00", "0", "0-0", "1", "2-1", "0-1", "3-9999999", "1e999", "NaN",
              "9" * 30, "true", "__proto__", "constructor", "a;;b", "a=b", "*", "tid", "none",
              "tree:/1/1", "regions:1", "regions:1e99", "callers:1-1", "events:Length"]
    screens = "x call-tree functions callers source processes events regions".split()
    chance = random.Random(1)
    fragments = [f"{own}&screen={screen}" + "".join(f"&{key}={chance.choice(values)}"
                                                    for key in chance.sample(keys, 6))
                 for screen in screens * 6]
    fragments += [own + "".join(f"&{key}={MARKUP}" for key in keys), "#%", own + "&hide=a" * 2000]
    # These would take minutes if a pattern's time grew with the square of its length.
    fragments += [f"{own}&hide=a{'+' * 500000}a", own + f"&hide={'[' * 65000}" * 7]
    for fragment in fragments:
        scenes.evaluate(f"void (location.hash = {fragment!r})")
        scenes.settle()
        assert not scenes.problems and not scenes.texts("img"), fragment[:999]
        assert not {"\x1b", "\u202e"} & set(scenes.evaluate("document.body.innerText"))
    scenes.open("report.html", f"{own}&screen=functions&range=9-1&selection=99999999&by=x&hide=;"
                f"&search={'x' * 1001}")
    assert "does not fit" in scenes.texts("#notice")[0]
    assert scenes.texts(ROWS) and agree(scenes, profctl) == everything


def test_a_diff_has_an_address_and_one_highlight_too(scenes, profctl):
    profctl("export", "-i", "shown.profd", "-o", "old.profd", "--hide", "draw")
    profctl("diff", "old.profd", "shown.profd", "--per", "run", "-o", "diff.html")
    scenes.open("diff.html")
    scenes.click("#screen button", "New")
    search(scenes, "shade")
    scenes.press("n", "Enter")
    parts = "#match-count, #screen .bar, [aria-pressed=true], #screen button:enabled"
    zoomed = scenes.texts(parts)
    assert zoomed[0].startswith("1 of ") and zoomed[-2:] == ["New", "Zoom out"]
    scenes.press("2")
    scenes.reload()
    assert scenes.texts(f"{HIGHLIGHTED} .name") == ["shade"]
    scenes.go(-1)
    assert scenes.texts(parts) == zoomed
