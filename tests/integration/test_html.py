"""The HTML report in a real browser. With any filters, its figures must equal profctl's."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness.programs import SOURCES
from harness.report_page import ROWS, add_pattern, agree, number, save_view, select_function, table
from harness.testbed import Testbed, public_folder

pytestmark = pytest.mark.time_limit(240)

SCREENS = "1234567"
HOSTILE_FUNCTION = b'</script><img src=x><!--"\\\x1b[31m;\xff*\xe2\x80\xae # 7'
HOSTILE_PROCESS = b"<b>'\x1b\xff"


@pytest.fixture(scope="module")
def recordings(binaries, build):
    plugin = build("plugin-host.c", "-DPLUGIN", "-shared", "-fPIC", name="libplugin.so")
    phases = build("two-phases.c")
    runs = {
        "lines": ["--", build("lines.c"), 0.2],
        "frames": ["--wall", "--", "sh", "-c", f"{build.with_libprofd('frames.c')}; sleep 0.3"],
        "plugin": ["--", build("plugin-host.c"), plugin],
        "brief": ["--", "sh", "-c", f"for i in $(seq 40); do {build('spin.c')} 0.02; done"],
        "namesakes": ["--", build("namesakes/statics.c", str(SOURCES / "namesakes/twin.c")),
                      0.1, 0.2],
        "before": ["--", phases, 0.2, 0.7],
        "after": ["--", phases, 0.8, 0.2],
    }
    with public_folder() as folder:
        with Testbed(binaries) as testbed:
            testbed.start_daemon()
            for name, arguments in runs.items():
                testbed.profctl("record", "-o", folder / f"{name}.profd", *arguments)
        yield folder


@pytest.fixture
def show(browser, profctl, recordings):
    def show(name, *flags):
        Path("shown.profd").unlink(missing_ok=True)
        Path("shown.profd").symlink_to(recordings / f"{name}.profd")
        profctl("export", "-i", "shown.profd", "-o", "report.html", *flags)
        browser.open("report.html")
    return show


def test_functions_of_one_name_have_figures_of_their_own(browser, profctl, show):
    show("namesakes")
    assert {"work (statics.c)", "work (twin.c)"} <= agree(browser, profctl).keys()


def test_the_table_of_functions_is_profctls(browser, profctl, show):
    show("lines")
    expected = agree(browser, profctl)
    browser.press("3")
    rows = table(browser)
    assert rows[0][-1] == "two_lineslines"
    assert [number(rows[0][0]), number(rows[0][2])] == pytest.approx(
        [ns / 1e6 for ns in expected["two_lines"][:2]], abs=0.051)


def test_dragging_selects_a_range_and_cuts_waits_at_its_ends(browser, profctl, show):
    show("frames")
    everything = agree(browser, profctl)
    browser.drag("#lanes", 0.3, 0.6)
    part = agree(browser, profctl)
    assert 0 < part["[off-cpu]"][0] < everything["[off-cpu]"][0]
    assert 0 < part["bystander"][1] < everything["bystander"][1]
    browser.press("z")
    browser.drag("#lanes", 0.6, 0.1)
    assert agree(browser, profctl)["[off-cpu]"][0] < part["[off-cpu]"][0]
    browser.click("#clear")
    assert agree(browser, profctl) == everything


def test_a_hidden_path_and_a_colour_are_there_when_it_is_opened_again(browser, profctl, show):
    show("lines")
    everything = agree(browser, profctl)
    select_function(browser, "two_lines")
    browser.press("c", "c", "i")
    browser.click(f"{ROWS} .name", "callee", times=2)
    browser.click(ROWS, "split_in_two")
    browser.press("h")
    browser.open("report.html")
    assert browser.texts(".chip .name") == ["two_lines", "split_in_two;callee"]
    left = agree(browser, profctl)
    assert 0 < left["callee"][1] < everything["callee"][1]
    assert left["two_lines"][3] == "yellow"
    browser.click(".chip", "split_in_two")
    assert agree(browser, profctl)["callee"] == everything["callee"]
    browser.press("u")
    assert agree(browser, profctl) == left


def test_a_focus_replaces_earlier_ones_until_it_is_undone(browser, profctl, show):
    show("lines")
    add_pattern(browser, "focus", "main")
    wide = agree(browser, profctl)
    select_function(browser, "two_lines")
    browser.press("f")
    assert browser.texts(".chip .name") == ["two_lines"]
    assert "recursive" in wide.keys() - agree(browser, profctl).keys()
    browser.press("u")
    assert browser.texts(".chip .name") == ["main"]


def test_patterns_mean_what_they_mean_to_profctl(browser, profctl, show):
    show("lines", "--hide", "rare", "--highlight", "caller=red")
    assert "hidden by --hide" in browser.texts("#caveats")[0]
    for effect, text in [("highlight", "module:libc*"), ("highlight", "*_[k]"),
                         ("hide", "recursive; recursive;rec?rsive"), ("focus", "lines:[a-d]all*"),
                         ("focus", "t[!a][[:alpha:]]_*s"), ("hide", "lines;[incomplete]"),
                         ("hide", "[kernel]"), ("hide", "m\\ain;split*")]:
        add_pattern(browser, effect, text)
        left = agree(browser, profctl)
        if text == "lines:[a-d]all*":
            assert "inlined" in left
    assert "two_lines" in left
    assert not {"rare", "recursive", "split_in_two"} & left.keys()
    add_pattern(browser, "hide", "a;;b")
    assert "lacks a name" in browser.texts("#notice")[0]
    browser.evaluate("pattern.value = ''")
    add_pattern(browser, "hide", "*")
    assert "No samples are left" in browser.texts("#screen")[0]


def test_a_skip_moves_time_and_lines_as_in_profctl(browser, profctl, show):
    show("lines")
    whole = agree(browser, profctl)
    for effect, text in [("skip", "@system"), ("skip", "inlined"), ("skip", "caller;callee"),
                         ("hide", "caller;inlined;callee"), ("highlight", "main;caller")]:
        add_pattern(browser, effect, text)
        left = agree(browser, profctl)
    assert "inlined" not in left and "callee" in left
    view = save_view(browser)
    select_function(browser, "caller")
    browser.press("s")
    [file] = profctl.json("source", "caller", "-i", "shown.profd", "--view", view)["files"]
    for comment in ("inlined call", "last of loop"):
        [line] = [line for line in file["lines"] if f"/* {comment} */" in line["text"]]
        [row] = [row for row in table(browser) if row[-1] == line["text"]]
        assert number(row[0]) == pytest.approx(line["self_ns"] / 1e6, abs=0.051) and row[0]
    browser.press(*"uuuuu")
    assert agree(browser, profctl) == whole
    add_pattern(browser, "skip", "recrusive")
    assert "nearest: recursive" in browser.texts(".chip")[0]


def test_source_is_hot_where_profctl_says_and_follows_the_range(browser, profctl, show):
    show("lines")
    browser.drag("#lanes", 0.05, 1)
    view = save_view(browser)
    for name, comment in (("two_lines", "thirty"), ("caller", "inlined call"),
                          ("recursive", "recursion")):
        select_function(browser, name)
        browser.press("s")
        answer = profctl.json("source", name, "-i", "shown.profd", "--view", view)
        [line] = [line for file in answer["files"] for line in file["lines"]
                  if f"/* {comment} */" in line["text"]]
        [row] = [row for row in table(browser) if row[-1] == line["text"]]
        assert [number(row[0]), number(row[1]), number(row[3])] == pytest.approx(
            [line["self_ns"] / 1e6, line["total_ns"] / 1e6, line["line"]], abs=0.051)

    show("lines", "--no-source")
    browser.press("5")
    assert "has no source" in browser.texts("#screen")[0]
    assert "seventy" not in Path("report.html").read_text()


def test_callers_and_callees_are_profctls_also_in_recursion(browser, profctl, show):
    show("lines")
    for name in ("callee", "recursive", "main"):
        select_function(browser, name)
        browser.press("b")
        answer = profctl.json("callers", name, "-i", "shown.profd", "--min", 0)
        sides = browser.evaluate("report.shell.screen.tables.map(({rows}) => rows"
                                 ".filter(row => !row.isInner)"
                                 ".map(row => [report.profile.functions[row.id].name, row.total]))")
        for rows, side in zip(sides, ("callers", "callees")):
            assert sorted(rows) == sorted([each["name"], each["ns"]] for each in answer[side])
        assert answer["callers"][0]["name"] in table(browser)[0][-1]


def test_the_flame_graph_zooms_and_searches(browser, profctl, show):
    show("lines", "--focus", "main")
    times = agree(browser, profctl)
    canvas = browser.place(".flame canvas")
    depth = browser.evaluate("report.shell.screen.flame.levels.findIndex(([box]) =>"
                             "report.profile.tree.functionAt(box.path).name === 'two_lines')")
    browser.click_at(canvas["x"] + 20, canvas["y"] + 20 * depth + 10, times=2)
    assert browser.texts("#details h2") == ["two_lines"]
    boxes = f"report.shell.screen.flame.levels[{depth}].map(box => Math.round(box.width))"
    assert browser.evaluate(boxes) == [round(canvas["width"])]
    browser.press("Escape")
    assert len(browser.evaluate(boxes)) >= 4
    browser.press("/")
    browser.type("RECURS")
    found = re.search(r"Found in (\S+) ms", browser.texts("#screen .bar")[0])
    assert number(found[1]) == pytest.approx(times["recursive"][1] / 1e6, abs=0.051)


def test_the_inverted_tree_has_processes_on_top_and_follows_the_search(browser, profctl, show):
    show("lines", "--focus", "main")
    times = agree(browser, profctl)
    browser.press("i")
    assert browser.texts(f"{ROWS} .name")[:2] == ["lines", "two_lines"]
    assert number(table(browser)[1][2]) == pytest.approx(times["two_lines"][0] / 1e6, abs=0.051)
    browser.press("/")
    browser.type("recursive")
    process, *running = browser.evaluate("report.shell.screen.table.rows.map(row => row.total)")
    assert (process, sum(running)) == (times["main"][1], times["recursive"][1])


def test_the_keyboard_is_enough(browser, profctl, show):
    show("lines", "--focus", "main")
    browser.press("2", "ArrowDown", "ArrowLeft")
    assert len(table(browser)) == 1
    browser.press("ArrowRight", "ArrowRight")
    assert browser.texts("#details h2") == ["_start"]
    browser.press("1", "ArrowUp")
    assert browser.texts("#details h2") == ["lines"]
    browser.press("r", "ArrowRight", "ArrowRight")
    browser.press("ArrowRight", shift=True)
    since, until = browser.evaluate("report.choices.range.map(at => at / report.profile.length)")
    assert (since, until) == pytest.approx((0.05, 0.2))

    background = "getComputedStyle(document.body).backgroundColor"
    earlier = browser.evaluate(background)
    browser.press("d")
    browser.open("report.html")
    assert browser.evaluate(background) != earlier
    browser.press("?")
    assert browser.evaluate("help.open")


def test_brief_runs_share_a_track_and_are_chosen_together(browser, profctl, show):
    show("brief")
    [name] = [text for text in browser.texts("#track-names button") if text.startswith("spin")]
    assert "40 runs" in name
    browser.click("#track-names button", "spin")
    assert "inner" in agree(browser, profctl)
    assert browser.texts("#track-names [aria-pressed=true]") == [name]
    browser.click("#track-names button", "spin")
    assert not browser.texts("#track-names [aria-pressed=true]")


def test_tracks_events_and_processes_can_be_chosen(browser, profctl, show):
    show("frames")
    assert {"Marks", "Regions"} <= set(browser.texts("#track-names div"))
    browser.press("6")
    levels = dict(zip(browser.texts(f"{ROWS} .name"), browser.evaluate(
        f"[...document.querySelectorAll('{ROWS}')].map(row => Number(row.ariaLevel))")))
    assert levels["renamed"] == levels["sh"] + 1
    browser.click(ROWS, "renamed", times=2)
    assert "bystander" in agree(browser, profctl)
    browser.click("#threads")
    browser.click("#track-names button", "renamed")
    chosen = agree(browser, profctl)
    assert "slow_work" in chosen and "bystander" not in chosen

    browser.press("7")
    assert any(row[-1].startswith("frameregionrenamed ") for row in table(browser))
    browser.click(".head button", "Length")
    browser.click(ROWS, times=2)
    slowest = agree(browser, profctl)
    assert 0.1 < slowest["slow_work"][1] / chosen["slow_work"][1] < 0.9

    show("plugin")
    browser.press("7")
    browser.click(ROWS, "libplugin.so", times=2)
    after = agree(browser, profctl)
    assert "plugin_work" in after and "before_plugin" not in after


def test_hostile_names_stay_text_and_can_be_hidden(browser, profctl, build):
    subprocess.run([b"objcopy", b"--strip-debug", b"--redefine-sym", b"inner=" + HOSTILE_FUNCTION,
                    build("spin.c"), HOSTILE_PROCESS], check=True)
    profctl("record", "-o", "shown.profd", "--", "./" + os.fsdecode(HOSTILE_PROCESS), 0.2)
    profctl("export", "-i", "shown.profd", "-o", "report.html")
    assert "\x1b" not in Path("report.html").read_text(encoding="utf-8")
    browser.open("report.html")
    for screen in SCREENS:
        browser.press(screen)
        assert not browser.texts("img, b")
        assert not {"\x1b", "\u202e"} & set(browser.evaluate("document.body.innerText"))
    select_function(browser, "</script>")
    assert browser.texts("#details h2")[0].startswith('</script><img src=x><!--"\\')
    browser.press("c")
    [times] = [times for name, times in agree(browser, profctl).items() if "img" in name]
    assert times[3] == "cyan"
    browser.press("2")
    browser.click(f"{ROWS} .name", "outer")
    browser.press("h")
    assert "outer" not in agree(browser, profctl)
    browser.press("u")
    select_function(browser, "</script>")
    browser.press("H")
    assert not any("img" in name for name in agree(browser, profctl))


def test_the_policy_refuses_every_other_script(browser, show):
    show("lines")
    page = Path("report.html")
    page.write_text(page.read_text().replace("</body>", "<script>window.ran = 1</script></body>"))
    browser.open(page)
    assert browser.evaluate("[window.ran ?? 0, Boolean(window.report)]") == [0, True]
    assert re.search("Content.Security.Policy", str(browser.problems.pop()))


def test_a_gap_in_history_is_told_and_has_its_place_in_time(browser, daemon, profctl, spawn, build):
    spawn(build("spin.c"), 0.2).finish()
    profctl("suspend")
    time.sleep(0.5)
    profctl("resume")
    spawn(build("spin.c"), 0.2).finish()
    profctl("dump", "--since", "5m", "-o", "report.html")
    browser.open("report.html")
    assert any("sampling was suspended" in caveat for caveat in browser.texts("#caveats li"))
    assert "Missing data" in browser.texts("#track-names div")
    box = browser.place("#lanes")
    browser.mouse("Moved", box["x"] + 5, box["y"] + browser.place("#track-names button")["y"] -
                  browser.place("#track-names")["y"] + 5)
    browser.settle()
    assert "No data at" in browser.texts("#tooltip")[0]
    browser.press("7")
    assert "no datagap" in [row[-1] for row in table(browser)]


def test_stacks_without_a_root_are_told_and_can_be_hidden(browser, profctl, build):
    profctl("record", "-o", "shown.profd", "--", build("misdescribed.c"))
    profctl("export", "-i", "shown.profd", "-o", "report.html")
    summary = profctl.json("functions", "-i", "shown.profd")["summary"]
    browser.open("report.html")
    assert any("did not reach a root" in caveat for caveat in browser.texts("#caveats li"))
    browser.press("2", "/")
    browser.type("[incomplete]")
    browser.click(f"{ROWS} .name", "[incomplete]")
    browser.press("H")
    agree(browser, profctl)
    assert browser.evaluate("report.totals.samples") == summary["samples"] - summary["incomplete"]


def test_an_empty_profile_says_so(browser, show):
    show("lines", "--process", "nothing")
    assert browser.texts("#screen")[0].startswith("No samples match --process nothing")


def test_a_diff_is_red_where_it_grew_and_blue_where_it_shrank(browser, profctl, recordings):
    files = recordings / "before.profd", recordings / "after.profd"
    profctl("diff", *files, "-o", "report.html", "--fail-above", 500)
    browser.open("report.html")
    red, blue = browser.evaluate("""(() => {
        const canvas = document.querySelector('.flame canvas');
        const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        const count = (high, low) =>
            data.filter((_, at) => at % 4 === 0 && data[at + high] > data[at + low] + 60).length;
        return [count(0, 2), count(2, 0)];
    })()""")
    assert red > 5000 and blue > 5000
    lengths = re.findall(r"\(([\d.]+ m?s)\)$", profctl("diff", *files).output, re.MULTILINE)
    assert re.findall(r"samples over ([\d.]+ m?s)", browser.texts("#chips")[0]) == lengths
    assert len(lengths) == 2
    browser.press("2")
    changes = {row["name"] + row["module"]: row["self"]["change_ns"] / 1e6
               for row in profctl.json("diff", *files)["functions"][:2]}
    shown = {row[-1]: number(row[0]) for row in table(browser)[:2]}
    assert shown == pytest.approx(changes, abs=0.051)
    assert ".html" in profctl("diff", *files, "-o", "a.txt", status=2).only_error()
