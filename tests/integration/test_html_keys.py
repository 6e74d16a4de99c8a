"""In the report, keys act on what is highlighted, and a search steps through its matches."""

import pytest

from harness.report_page import (HIGHLIGHTED, ROWS, add_pattern, all_rows, is_in_sight, save_view,
                                 search, select_function, table)

pytestmark = pytest.mark.time_limit(240)

SITES = """report.shell.screen.tables.map(({rows}) => rows.filter(row => row.site).map(row =>
    [report.profile.functions[row.id].name, row.site.path, row.site.line, row.total]))"""


def highlighted(browser):
    return browser.texts(f"{HIGHLIGHTED} .name, .chosen .name")


def pattern_of(browser, key):
    """Returns the pattern that the key makes, and undoes it."""
    browser.press(key)
    [title] = browser.evaluate("[...document.querySelectorAll('.chip')].map(chip => chip.title)")
    browser.press("u")
    return title.removeprefix("Remove: ")


def flame_pixels(browser, test):
    """Counts the opaque pixels whose r, g and b pass the test."""
    return browser.evaluate(f"""(canvas => {{
        const {{data}} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).filter(pixel => (([r, g, b, a]) => a === 255 && {test})(
            [0, 8, 16, 24].map(shift => pixel >>> shift & 255))).length;
    }})(document.querySelector('.flame canvas'))""")


def test_the_highlight_follows_from_screen_to_screen(scenes):
    scenes.press("2", "ArrowDown", "ArrowDown", "1", "ArrowDown")
    select_function(scenes, "draw")
    for screen in "2", "i", "i", "3", "4", "5":
        scenes.press(screen)
        assert highlighted(scenes) == scenes.texts("#details h2") == ["draw"]
        assert is_in_sight(scenes, f"{HIGHLIGHTED} .name, .chosen .name")
        assert pattern_of(scenes, "C") == "draw"
    scenes.press("1")
    assert pattern_of(scenes, "c").endswith(";main;draw")
    scenes.press("ArrowUp", "2")
    assert highlighted(scenes) == ["main"]


def test_keys_do_nothing_to_what_is_not_shown(scenes):
    select_function(scenes, "draw")
    place = all_rows(scenes, "id").index(scenes.evaluate("report.highlighted.id"))
    scenes.press("H", "F")
    assert scenes.texts(".chip") == ["hidedraw×"]
    assert scenes.texts("#notice") == ["Select a function first."]
    scenes.press("ArrowDown")
    assert scenes.evaluate("report.shell.screen.table.cursor") == min(
        place, len(all_rows(scenes, "id")) - 1)
    scenes.press("u")
    select_function(scenes, "draw")
    for screen in "678":
        scenes.press(screen, "h", "F", "c")
        assert not scenes.texts(".chip, #details h2")


def test_keys_go_to_the_highlight_after_a_click_on_a_button(scenes):
    select_function(scenes, "draw")
    scenes.click("#details button", "Colour")
    scenes.press("Enter")
    assert scenes.texts("#tabs [aria-selected=true]") == ["Callers"]
    scenes.drag("#lanes", 0.01, 0.99)
    scenes.press("ArrowDown")
    assert highlighted(scenes) == ["main"]


def test_escape_returns_the_keys_from_the_list_of_groupings(scenes):
    select_function(scenes, "draw")
    scenes.press("g", "ArrowDown", "Escape", "Enter")
    assert scenes.texts("#grouping :checked, #tabs [aria-selected=true]") == ["label", "Callers"]


@pytest.mark.firefox
def test_in_callers_keys_act_on_the_highlighted_row(scenes):
    select_function(scenes, "draw")
    scenes.press("b", "ArrowDown")
    assert highlighted(scenes) == ["main"]
    assert [pattern_of(scenes, key) for key in "cC"] == ["main;draw", "main"]
    scenes.press("ArrowDown")
    assert highlighted(scenes) == ["shade"]
    assert [pattern_of(scenes, key) for key in "cC"] == ["draw;shade", "shade"]
    scenes.press("Escape")
    assert highlighted(scenes) == ["draw"]
    scenes.click(f"{ROWS} .name", "shade")
    scenes.press("s")
    assert highlighted(scenes) == ["shade"] and "SPIN" in scenes.texts(HIGHLIGHTED)[0]


def test_in_processes_keys_act_on_the_highlighted_process(scenes):
    scenes.press("6")
    scenes.click(f"{ROWS} .name", "sleep")
    scenes.press("f")
    assert [chip.split()[0] for chip in scenes.texts(".chip .name")] == ["sleep"]
    scenes.press("u", "h")
    assert {chip.split()[0] for chip in scenes.texts(".chip .name")} == {"sh", "scenes"}


def test_call_sites_are_profctls_under_every_filter(scenes, profctl):
    for change in (lambda: None, lambda: scenes.drag("#lanes", 0.02, 0.98),
                   lambda: scenes.choose("#grouping", "tid"),
                   lambda: add_pattern(scenes, "skip", "draw")):
        change()
        view = save_view(scenes)
        for name in "shade", "descend", "main":
            select_function(scenes, name)
            scenes.press("b")
            answer = profctl.json("callers", name, "-i", "shown.profd", "--view", view, "--min", 0)
            for rows, side in zip(scenes.evaluate(SITES), ("callers", "callees")):
                assert sorted(row[1:] for row in rows) == sorted(
                    [site["path"] or "", site["line"] or 0, site["ns"]]
                    for each in answer[side] for site in each["sites"])


def test_a_call_site_leads_to_its_line(scenes, profctl):
    select_function(scenes, "shade")
    scenes.press("b")
    lines = {each["name"]: [site["line"] for site in each["sites"]] for each in
             profctl.json("callers", "shade", "-i", "shown.profd", "--min", 0)["callers"]}
    [once] = lines["descend"]
    assert f"descendscenesat scenes.c:{once}" in [row[-1] for row in table(scenes)]
    scenes.click(f"{ROWS} .site", f"scenes.c:{max(lines['draw'])}", times=2)
    assert "second call" in scenes.texts(HIGHLIGHTED)[0]


@pytest.mark.firefox
def test_search_steps_through_call_paths_and_brings_them_into_sight(scenes):
    scenes.press("/")
    scenes.type("scenes:shade")
    assert scenes.texts("#match-count") == ["3 found"]
    callers = []
    for place in 1, 2, 3, 1:
        scenes.press("Enter")
        assert scenes.texts("#match-count, #details h2") == [f"{place} of 3", "shade"]
        callers.append(scenes.evaluate(
            "report.profile.functions[report.highlighted.steps.at(-2)].name"))
        top, width = scenes.evaluate("""(({tree, cursor, levels, root}) => [
            (20 * tree.depth[cursor] - root.scrollTop) / (root.clientHeight - 20),
            levels[tree.depth[cursor]].find(box => box.path === cursor).width,
        ])(report.shell.screen.flame)""")
        assert 0 <= top <= 1 and width >= 59
    assert set(callers) == {"draw", "descend", "help"}
    scenes.press("Enter", shift=True)
    scenes.press("Escape", "2")
    for place, key in (3, "n"), (1, "n"), (2, "N"), (1, "n"):
        assert scenes.texts("#match-count") == [f"{place} of 3"]
        assert highlighted(scenes) == ["shade"] and is_in_sight(scenes, f"{HIGHLIGHTED} .name")
        scenes.press(key)


def test_search_steps_on_every_screen(scenes):
    """The kernel has functions such as mas_descend, so a function is named with its module."""
    select_function(scenes, "draw")
    for key, text in (("4", "scenes:shade"), ("3", "scenes:draw"), ("5", "second call"),
                      ("i", "scenes:descend"), ("6", "sleep"), ("7", "drawn"), ("8", "load")):
        scenes.press(key)
        search(scenes, text)
        scenes.click("#next-match")
        assert scenes.texts("#match-count") == ["1 of 1"], key
        assert text.removeprefix("scenes:") in scenes.texts(HIGHLIGHTED)[0]
    search(scenes, "nothing")
    scenes.press("n")
    assert scenes.texts("#match-count") == ["0 found"]


def test_search_keeps_colours(scenes):
    add_pattern(scenes, "focus", "draw")
    add_pattern(scenes, "highlight", "draw=green")
    green = "r === 98 && g === 204 && b === 120"
    scenes.evaluate("void (document.documentElement.dataset.theme = 'light')")
    scenes.press("1")
    before = flame_pixels(scenes, green)
    search(scenes, "__libc_start_main")
    assert flame_pixels(scenes, green) == before > 10000


def test_sorting_scrolls_to_the_top(scenes):
    scenes.resize(height=480)
    scenes.press("7", "End")
    scroll = "document.querySelector('.table').scrollTop"
    assert scenes.evaluate(scroll) > 0
    scenes.click(".head button", "Length")
    assert scenes.evaluate(scroll) == 0 and is_in_sight(scenes, f"{HIGHLIGHTED} .name")
    lengths = all_rows(scenes, "until - row.since")
    assert lengths == sorted(lengths, reverse=True)
