"""top, timeline, the report and the exports, on history of which only thinned levels are left."""

import re
import subprocess
import time
from typing import NamedTuple

import pytest

from harness.firefox_profile import FirefoxProfile
from harness.process import wait_until
from harness.report_page import agree, table
from harness.testbed import Testbed
from harness.thinning import await_stored
from harness.top import open_top

pytestmark = pytest.mark.time_limit(240)


class Past(NamedTuple):
    socket: tuple
    flags: tuple  # these choose the daemon, and the time in which the programs ran
    cpu_ns: int  # of two-phases, from full detail
    process_cpu_ns: int  # of its process, which may have been sampled before its exec too


@pytest.fixture(scope="module")
def past(binaries, build):
    """two-phases ran beside 150 brief runs of another program, one brief process waited for a
    lock, and full detail has expired."""
    phases, brief = build("two-phases.c"), build("spin.c", name="brief")
    with Testbed(binaries) as testbed:
        daemon = testbed.start_daemon("--frequency", 999)
        since = f"@{time.time():.3f}"
        runs = testbed.spawn("sh", "-c", f"for i in $(seq 150); do {brief} 0.005; done")
        locks = testbed.spawn("sh", "-c", "flock lock sleep 1 & sleep 0.2; flock lock true")
        pid = testbed.spawn(phases, 1.5, 0.2).finish().pid
        runs.finish()
        locks.finish()
        flags = "--since", since, "--until", f"@{time.time():.3f}"
        await_stored(testbed.profctl)
        cpu_ns = [testbed.profctl.json("tree", *flags, "--exact", *choice)["summary"]["cpu_ns"]
                  for choice in (("--process", "two-phases"), ("--pid", pid))]
        daemon.stop()

        stopped_ns = time.time_ns()
        daemon = testbed.start_daemon("--detail-retention", "5s")
        wait_until(lambda: (testbed.profctl.json("status")["detail_since_ns"] or 0) > stopped_ns,
                   "full detail to expire", 60)
        socket = "--socket", daemon.socket
        yield Past(socket, (*socket, *flags), *cpu_ns)


def only_track(answer, name):
    found = [each for each in answer["tracks"] if each["name"] == name]
    assert len(found) == 1, [{**each, "buckets": None} for each in found]
    return found[0]


def test_a_timeline_keeps_the_totals_and_shows_no_pid_for_a_pool(profctl, past):
    for flags, cpu_ns in ((["--totals"], past.cpu_ns), ([], past.process_cpu_ns),
                          (["--threads"], past.process_cpu_ns)):
        answer = profctl.json("timeline", *past.socket, "--since", "5m", *flags)
        assert answer["period_ns"] == 10e9
        phases = only_track(answer, "two-phases")
        assert sum(each["cpu_ns"] for each in phases["buckets"]) == cpu_ns
    brief = only_track(answer, "brief")
    assert brief["has_pool"] and "pid" not in brief
    text = profctl("timeline", *past.flags, "--threads").output
    assert "! thinned" in text and "id 0" not in text


def test_top_says_that_it_is_thinned_and_lists_a_pool(testbed, past):
    with open_top(testbed, *past.flags) as ui:
        ui.wait_for(" paused ", r"! thinned 1:[\d.]+ ±\d", r"%.* parse ")
        ui.press("t")
        ui.wait_for("pooled +brief", without=r"\] +0 ")
        ui.press("t", *"---", "[", "}", "}", "}")
        ui.wait_for(" paused ", "! thinned", r"%.* parse ")


def test_top_shows_the_stall_of_a_brief_process(testbed, past):
    with open_top(testbed, *past.flags, "--process", "flock", "--reason", "lock") as ui:
        ui.wait_for(" paused ", "^stalls .*■")
        ui.press("l")
        ui.wait_for("Stall 1: ", r"▸ lock .* flock (\[pooled\]|[1-9]\d*)$")


def test_top_refuses_to_be_exact(testbed, profctl, past):
    with open_top(testbed, *past.socket, "--exact", "--since", "1s") as ui:
        ui.wait_for(" live ")
        ui.press("p", *"-----")
        ui.wait_for(" failed ", "^ ! .*thinned", without=r"%.* parse ")


def test_the_report_agrees_with_profctl_and_can_choose_a_pool(browser, profctl, past):
    profctl("dump", *past.flags, "-o", "shown.profd")
    profctl("export", "-i", "shown.profd", "-o", "report.html")
    browser.open("report.html")
    assert any(text.startswith("thinned") for text in browser.texts("#caveats li"))
    assert "parse" in agree(browser, profctl)
    browser.click("#track-names button", "brief")
    names = browser.evaluate(
        "report.totals.rank().map(({id}) => report.profile.functions[id].name)")
    assert "inner" in names and "parse" not in names
    browser.reload()
    browser.click("#tabs button", "Processes")
    browser.click(".head button", "CPU ms")
    assert "brief[pooled]" in "".join(row[-1] for row in table(browser))


def test_exports_have_the_weight_and_the_count_of_full_detail(profctl, past):
    flags = *past.socket, "--since", "5m", "--process", "two-phases"
    profctl("dump", *flags, "-o", "a.pb.gz")
    text = subprocess.check_output(["go", "tool", "pprof", "-raw", "a.pb.gz"], text=True)
    rows = re.findall(r"^ +(\d+) +(\d+):", text, re.M)
    assert sum(int(ns) for _, ns in rows) == past.cpu_ns and "Comment: thinned" in text
    assert sum(int(count) for count, _ in rows) == pytest.approx(past.cpu_ns * 999e-9, rel=0.2)

    profctl("dump", *past.flags, "-o", "a.firefox.json")
    threads = FirefoxProfile("a.firefox.json").threads
    assert any(each["processName"] == "brief [pooled]" for each in threads)
