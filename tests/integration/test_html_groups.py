"""Labels, containers and --by in the report."""

import re

import pytest

from harness.containers import in_container
from harness.report_page import ROWS, agree, all_rows, save_view
from harness.saved_files import replace_text

pytestmark = pytest.mark.time_limit(240)

SCRIPT = "import time\nwhile time.process_time() < 0.1:\n    pass\n"
HOSTILE_SCRIPT = "<b>tax\u202e.py"
HOSTILE_HOST = "<img src=x>\x1b\u202e"
SHOWN_HOST = "<img src=x>\ufffd\ufffd"


@pytest.fixture
def show(browser, profctl, record_once, build):
    """Two scripts and a program with regions run in one container, and a script in another."""
    python = "/usr/bin/python3 -I"
    script = f"""cd "$(mktemp -d)"; echo "$0" >billing.py; cp billing.py tax.py
        "$@" '{HOSTILE_HOST}' {python} billing.py
        "$@" web sh -c "{python} billing.py; {python} tax.py; \\
            {build.with_libprofd('frames.c')} 0.05"
        rm -r "$PWD" """
    record_once("shown.profd", "sh", "-c", script, SCRIPT, *in_container("")[:-1])
    # profd keeps no such label, but a saved file can come from anywhere.
    replace_text("shown.profd", "python3 tax.py", f"python3 {HOSTILE_SCRIPT}")

    def show(*flags):
        profctl("export", "-i", "shown.profd", "-o", "report.html", *flags)
        browser.open("report.html")
    return show


def roots(browser):
    return browser.evaluate("""(({tree}, {total}) => tree.children(0, total).map(path =>
        [tree.functionAt(path).name, total[path]]))(report.profile, report.totals)""")


def profctls_roots(profctl, *flags):
    answer = profctl.json("tree", "-i", "shown.profd", "--depth", 1, "--min", 0, *flags)
    return [[each["name"], each["total_ns"]] for each in answer["roots"]]


def test_processes_have_their_labels_and_containers_as_text(browser, show):
    show()
    browser.press("6")
    # The two scripts in "web" share a track if they happen to be brief.
    for selector, label, host in (("#track-names button", "billing.py", SHOWN_HOST),
                                  (ROWS, "billing.py", SHOWN_HOST), (ROWS, "billing.py", "web"),
                                  (ROWS, "<b>tax\ufffd.py", "web")):
        shown = browser.texts(selector)
        assert any(f"python3 {label}" in each and f"in {host}" in each for each in shown), shown
    browser.press("8")
    assert browser.texts(f"{ROWS} .muted")[0].endswith(" in web")
    browser.press("7")
    assert any(each.startswith("frames ") and each.endswith(" in web")
               for each in browser.texts(".owner"))
    for by in "label", "container":
        browser.choose("#grouping", by)
        browser.click("#track-names button", "<")
        for screen in "1234678":
            browser.press(screen)
            assert not browser.texts("img, b")
            assert not {"\x1b", "\u202e"} & set(browser.evaluate("document.body.innerText"))


def test_a_root_names_its_labels_and_keeps_its_name_whole(browser, profctl, show):
    browser.resize(900)
    show("--process", "python3")
    root = profctl.json("tree", "-i", "shown.profd", "--process", "python3")["roots"][0]
    expected = {each["label"].split()[-1]: 100 * each["total_ns"] / root["total_ns"]
                for each in root["labels"]}
    browser.evaluate("""void (window.drawn = [], CanvasRenderingContext2D.prototype.fillText =
        text => drawn.push(text))""")
    browser.press("ArrowDown", "2")
    [text] = set(browser.texts(".labels, #details .subject p"))
    assert f"python3 · {text}" in browser.evaluate("drawn")
    shares = re.findall(r"(\S+) ([\d.]+)%", text.replace("\ufffd", "\u202e"))
    assert {label: float(share) for label, share in shares} == pytest.approx(expected, abs=0.051)
    name = browser.place("#details h2")["width"]
    browser.evaluate("void (document.querySelector('.subject p').hidden = true)")
    assert browser.place("#details h2")["width"] == name
    browser.resize()
    browser.press("6")
    browser.click(ROWS, "billing.py", times=2)
    browser.press("2")
    assert browser.texts(".labels") == ["billing.py"]


@pytest.mark.parametrize("made_by", ["process", "none", "tid"])
def test_each_grouping_has_profctls_roots(browser, profctl, show, made_by):
    show("--by", made_by)
    assert browser.texts("#grouping :checked") == [made_by]
    *groupings, last = browser.texts("#grouping option")
    for by in groupings:
        browser.choose("#grouping", by)
        assert sorted(roots(browser)) == sorted(profctls_roots(profctl, "--by", by)), by
    browser.choose("#grouping", last)
    browser.press("2")
    assert browser.texts(f"{ROWS}[aria-level='1'] .name, #track-names button :first-child") == [
        "all", "all"]
    # profctl's tree starts below the one root.
    below = profctls_roots(profctl, "--view", save_view(browser))
    assert roots(browser) == [["all", sum(time for _, time in below)]]
    assert not {"python3", "all"} & {name for name, _ in below}


def test_a_container_is_chosen_and_then_split_by_label(browser, profctl, show):
    show("--by", "container")
    browser.click("#track-names button", "web")
    browser.choose("#grouping", "label")
    browser.reload()
    assert browser.texts(".chip") == ["containerweb×"]
    assert sorted(roots(browser)) == sorted(
        profctls_roots(profctl, "--container", "web", "--by", "label"))
    browser.press("a")
    browser.click("#track-names button", "billing.py")
    browser.press("6")
    busy = all_rows(browser, "cpu && `${row.label} in ${row.container}`")
    assert sorted(each.split(" (")[0] for each in busy if each) == [
        f"python3 billing.py in {host}" for host in (HOSTILE_HOST, "web")]
    saved = dict(profctls_roots(profctl, "--view", save_view(browser)))
    assert roots(browser) == [["python3 billing.py", saved["python3 billing.py"]]]
    assert len(saved) == 1 or "another label" in browser.texts("#notice")[0]


def test_the_reports_own_filters_are_in_the_saved_view(browser, profctl, show):
    show("--container", "web", "--cgroup", "*", "--uid", "root", "--process", "billing.py",
         "--by", "label")
    agree(browser, profctl)
    view = save_view(browser)
    lines = {"container = web", "cgroup = *", "uid = 0", "process = billing.py", "by = label"}
    assert lines <= set(view.read_text().splitlines())
    expected = roots(browser)
    show("--view", view)
    assert roots(browser) == expected and expected[0][0] == "python3 billing.py"
