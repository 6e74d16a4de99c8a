"""Time in the report: regions, events and processes within a range, and the axis with its clock.
Also the room that names and source get in a narrow window."""

import datetime
import re

import pytest

from harness.report_page import (HIGHLIGHTED, ROWS, agree, all_rows, is_in_sight, number, save_view,
                                 search, select_function, table)

pytestmark = pytest.mark.time_limit(240)


def longest_draw(browser):
    """Returns the region, with its start and end as fractions of the report's length."""
    return browser.evaluate("""(({events, length}) => events.filter(({name}) => name === 'draw')
        .map(each => ({...each, from: each.since / length, to: each.until / length}))
        .sort((a, b) => b.to - b.from - a.to + a.from)[0])(report.profile)""")


@pytest.mark.parametrize("where", ["timeline", "events", "regions"])
def test_selecting_a_region_chooses_its_thread(scenes, profctl, where):
    region = longest_draw(scenes)
    if where == "timeline":
        lanes, name = scenes.place("#lanes"), scenes.place("#track-names div", "Regions: scenes")
        scenes.click_at(lanes["x"] + lanes["width"] * (region["from"] + region["to"]) / 2,
                        name["y"] + 10)
    else:
        scenes.press("7" if where == "events" else "8")
        search(scenes, "draw")
        if where == "events":
            scenes.click(".head button", "Length")
        scenes.press(*["ArrowDown"] * (1 + (where == "regions")), "Enter")
    assert scenes.evaluate("report.choices.range") == [region["since"], region["until"]]
    assert re.fullmatch(r"tidscenes \d+×", *scenes.texts(".chip"))
    functions = agree(scenes, profctl)
    assert "draw" in functions and "load" not in functions
    scenes.go(-1)
    assert not scenes.texts(".chip")


def test_a_chosen_region_names_its_thread(scenes):
    scenes.press("8")
    search(scenes, "load")
    scenes.press("ArrowDown", "ArrowDown", "Enter")
    assert re.fullmatch(r"tidloader \d+×", *scenes.texts(".chip"))


def test_the_figures_of_regions_are_profctls(scenes, profctl):
    scenes.press("8")
    region = longest_draw(scenes)
    middle = (region["from"] + region["to"]) / 2
    for change, names in (
            (lambda: None, {"draw", "load"}),
            (lambda: scenes.drag("#lanes", middle, 1), {"draw", "load"}),
            (lambda: (scenes.press("t"), scenes.click("#track-names button", "scenes")), {"draw"})):
        change()
        view = save_view(scenes)
        answer = profctl.json("regions", "-i", "shown.profd", "--view", view)["regions"]
        assert {each["name"] for each in answer} == names
        rows = table(scenes, f"{ROWS}[aria-level=\"1\"]")
        assert [row[-1].lstrip("▸") for row in rows] == [each["name"] for each in answer]
        for row, each in zip(rows, answer):
            assert number(row[0]) == each["count"]
            assert number(row[1]) == pytest.approx(each["total_ns"] / 1e6, abs=0.051)
            assert [number(cell) for cell in row[2:5]] == pytest.approx(
                [each[key] / 1e6 for key in ("median_ns", "p99_ns", "max_ns")], abs=0.00051)
    scenes.press("ArrowDown", "Enter")
    assert len(all_rows(scenes, "group.name")) == 1 + answer[0]["count"]


def test_events_and_processes_follow_the_range(scenes):
    scenes.press("7")
    everything = all_rows(scenes, "name")
    region = longest_draw(scenes)
    scenes.drag("#lanes", region["from"] + 0.01, region["to"] - 0.01)
    names = all_rows(scenes, "name")
    assert (everything.count("draw"), names.count("draw")) == (8, 1)
    assert "drawn" in everything and "drawn" not in names
    assert f"{len(names)} of {len(everything)} events" in scenes.texts("#screen .bar")[0]
    scenes.press("6")
    assert scenes.texts(f"{ROWS} .name")[-2:] == ["sh", "scenes"]
    scenes.click("#clear")
    assert scenes.texts(f"{ROWS} .name")[-3:] == ["sh", "scenes", "sleep"]


def test_the_axis_stays_in_sight_and_is_not_shaded(scenes):
    scenes.resize(height=480)
    scenes.press("t")
    scenes.drag("#lanes", 0.4, 0.5)
    scroller = "document.getElementById('lanes-scroller')"
    assert scenes.evaluate(f"({scroller}.scrollTop = 1000, {scroller}.scrollTop)") > 20
    scenes.settle()
    assert is_in_sight(scenes, "#axis") and is_in_sight(scenes, "#zone")
    # The shade is the selection's shadow. With this, the topmost of the two can be asked for.
    scenes.evaluate("void (selection.style.pointerEvents = 'auto')")
    axis, selection = scenes.place("#axis"), scenes.place("#selection")
    assert scenes.evaluate(f"document.elementFromPoint({selection['x'] + 9}, {axis['y'] + 9}).id"
                           ) == "axis"


def test_clock_times_are_in_the_zone_that_the_page_names(scenes, profctl):
    profctl("export", "-i", "shown.profd", "-o", "report.html", env={"TZ": "IST-5:30"})
    scenes.open("report.html")
    [mark] = profctl.json("timeline", "-i", "shown.profd")["marks"]
    scenes.press("7")
    search(scenes, "drawn")
    assert scenes.texts("#zone :checked") == ["UTC+05:30 IST"]
    for zone, minutes in ("UTC+05:30", 330), ("UTC", 0):
        scenes.choose("#zone", zone)
        scenes.reload()
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(
            minutes=minutes, milliseconds=mark["time_ns"] // 10**6)
        clock = moment.isoformat(timespec="milliseconds")[11:]
        assert table(scenes)[0][0] == clock
        scenes.press("Home", "Enter")
        assert scenes.texts("#range")[0].startswith(f"{clock} to ")
        ticks = re.findall(r"(\d\d):(\d\d):([\d.]+)", scenes.evaluate("axis.ariaLabel"))
        midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
        length = scenes.evaluate("report.profile.length") / 1e9
        assert len(ticks) >= 3
        for hours, minutes, seconds in ticks:
            apart = (int(hours) * 3600 + int(minutes) * 60 + float(seconds) -
                     (moment - midnight).total_seconds()) % 86400
            assert min(apart, 86400 - apart) <= length
        scenes.click("#clear")


@pytest.mark.parametrize("width", [900, 1280])
def test_deep_names_and_source_have_room(scenes, width):
    scenes.resize(width)
    scenes.press("2")
    search(scenes, "descend")
    scenes.press("n", "*")
    for _ in range(4):
        scenes.press("PageDown")
        assert scenes.texts(f"{HIGHLIGHTED} .name") == ["descend"]
        assert is_in_sight(scenes, f"{HIGHLIGHTED} .name")
    assert scenes.evaluate("report.highlighted.steps.length") > 45
    assert scenes.evaluate("document.querySelector('.table').scrollLeft") == 0
    select_function(scenes, "shade")
    scenes.press("s")
    characters = scenes.evaluate(f"""(code => {{
        const text = new Range();
        text.selectNodeContents(code);
        const {{left, width}} = text.getBoundingClientRect();
        return (code.closest('.table').getBoundingClientRect().right - left) /
            (width / code.textContent.length);
    }})({scenes.element(".code", "This line is long")})""")
    assert characters >= 60
    search(scenes, "spin")
    for selector in "#tabs :last-child", "#end-search", "#threads", "#pattern", "#help-button":
        assert is_in_sight(scenes, selector)
