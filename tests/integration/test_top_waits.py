"""Waits and stalls in profctl top."""

import functools
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.margins import about
from harness.testbed import Testbed
from harness.top import open_top

# A thread's habits decide which of its waits are idle, and it takes two sweeps to see them.
HABIT_SECONDS = 2
MARK = r"^stalls .*■.+■"  # a wide mark has its label inside
STALL = r"^▌.*▸ lock +take_order "


@pytest.fixture
def top(testbed):
    return functools.partial(open_top, testbed)


def start_crowd(testbed, build):
    crowd = testbed.spawn(build("stalls.c"), "crowd", 50)
    crowd.wait_for_output("ready")
    time.sleep(HABIT_SECONDS)
    return crowd


def stall(crowd):
    """Returns how many seconds take_order() waited for its lock."""
    crowd.send_signal(signal.SIGUSR1)
    crowd.wait_for_output("take_order")
    return float(crowd.output.split()[-1])


@pytest.fixture(scope="module")
def recordings():
    return {}


@pytest.fixture
def night(recordings, binaries, build):
    """History in which a thread stalls among 50 idle ones, while another process computes."""
    if not recordings:
        worker = build("two-phases.c")
        with Testbed(binaries) as testbed:
            testbed.start_daemon()
            crowd = start_crowd(testbed, build)
            testbed.spawn(worker, 60, 0)
            stall(crowd)
            time.sleep(0.5)
            testbed.profctl("dump", "--wall", "--process", "stalls", "--process", "two-phases",
                            "-o", "night.profd")
            recordings["night"] = (testbed.folder / "night.profd").read_bytes()
    Path("night.profd").write_bytes(recordings["night"])
    return "-i", "night.profd"


def go_to_place(ui, function):
    ui.press("6")
    ui.wait_for("function that waited")
    ui.press("/", *function, "Enter", "Escape")
    ui.wait_for(rf"^ {function} .* in [\d,]+ thread", without="search:")


def test_a_place_leads_to_its_stack_and_to_its_longest_wait(top, night, profctl):
    [place] = [each for each in profctl.json("waits", *night)["waits"]
               if each["function"] == "take_order"]
    with top(*night, "--wall", rows=45) as ui:
        screen = ui.wait_for(MARK, "function that waited", "take_order +stalls$", "q quit")
        total = re.search(r"([\d,.]+) +[\d.]+% .* 1 +1 +[\d.]+ s +lock +take_order", screen)[1]
        assert float(total.replace(",", "")) == pytest.approx(place["total_ns"] / 1e6, abs=0.06)
        go_to_place(ui, "take_order")
        ui.press("Enter")
        ui.wait_for(r"▾ clerk .*\n▌.*▾ take_order .*\n.*▾ \w*pthread_mutex_lock")
        ui.press("6", "L")
        ui.wait_for(STALL, r"│ +clerk +stalls.c:\d+",
                    r"Meanwhile, in its process.*\n(.*▸.*\n)*.*sleep +crowd ",
                    r"in other processes.*\n(.*▸.*\n)*.*ran +parse +two-phases",
                    r"Idle meanwhile.*\n(.*▸.*\n)*.*~sleep +restless +stalls, 50 threads")
        ui.press("Enter")
        ui.wait_for(r"▾ lock +take_order.*\n.*│ +\[off-cpu\]")


def test_stalls_are_visited_longest_first(top, night):
    def visit(ui, key, rank):
        ui.press(key)
        screen = ui.wait_for(rf"^ Stall {rank}: ", r"^▌ +[\d,.]+ ", "Meanwhile")
        ms, function = re.search(r"^▌ +([\d,.]+) .*▸ \w+ +(\w+)", screen, re.M).groups()
        return float(ms.replace(",", "")), function

    with top(*night, "--process", "stalls", columns=80, rows=24) as ui:
        ui.wait_for(MARK, "q quit")
        first, second = visit(ui, "l", 1), visit(ui, "l", 2)
        assert first[0] >= second[0]
        assert {first[1], second[1]} == {"take_order", "crowd"}
        assert visit(ui, "L", 1) == first
        ui.press("L")
        ui.wait_for("This is the longest stall")
        ui.press("u", "u", "u")
        ui.wait_for("self ms", r"\+0.000s to", without="Stall")


def test_a_click_on_a_lane_chooses_its_stall(top, night):
    with top(*night, "--process", "stalls") as ui:
        lines = ui.wait_for("^  lock .*▇{5}", "q quit").splitlines()
        [(y, lane)] = [each for each in enumerate(lines, 1) if each[1].startswith("  lock")]
        x = lane.index("▇▇▇▇▇") + 3
        ui.drag(y, x, x)
        chosen = re.search("^ {7}[─┬]*(━+)", ui.wait_for(STALL), re.M)
        columns = [end - chosen.start() for end in chosen.span(1)]
        assert columns == pytest.approx(re.search("[▁-▇]{5,}", lane).span(), abs=1)


def test_idle_waits_are_hidden_until_asked_for(top, night):
    busy = r"^ +[\d,.]+ +([\d,.]+) [━╸ ]+ stalls$"

    def waited_ms(screen):
        return float(re.search(busy, screen, re.M)[1].replace(",", ""))

    with top(*night) as ui:
        hidden = waited_ms(ui.wait_for(r"idle waits hidden \(I\)", "of idle waiting", busy))
        assert not Path("night.profd.view").exists()
        ui.press("I")
        shown = waited_ms(ui.wait_for("idle waits shown", busy, r"▌ +\d{3},.*\[off-cpu\]"))
        assert shown > 10 * hidden
        ui.press("6")
        ui.wait_for(r"take_order[\s\S]*Idle: only waiting for work.*\n.* 50 .*sleep +restless")
        ui.press("q")
        ui.wait_for("exit status 0")
    with top(*night) as ui:
        ui.wait_for("idle waits shown")
    with top(*night, "--no-idle") as ui:
        ui.wait_for("idle waits hidden", "take_order", without="sleep +restless")


def test_a_reason_is_kept_in_the_view_file(top, night, profctl):
    with top(*night) as ui:
        ui.wait_for("q quit")
        go_to_place(ui, "take_order")
        ui.press("R")
        ui.wait_for("^ reason lock", "lock +take_order", without="^ sleep|crowd")
        ui.press("q")
        ui.wait_for("exit status 0")
    saved = Path("night.profd.view").read_text()
    assert "no-idle = true\nreason = lock\n" in saved
    [place] = profctl.json("waits", *night, "--view", "night.profd.view")["waits"]
    assert place["function"] == "take_order"
    with top(*night, "--reason", "sleep") as ui:
        ui.wait_for("^ reason sleep", "sleep +crowd", without="take_order")
    with top(*night) as ui:
        ui.wait_for("^ reason lock")
        ui.press("l")
        ui.wait_for(STALL, "sleep +crowd")
        ui.press("R")
        ui.wait_for("^ sleep ", without="^ reason")


def test_waits_on_small_and_plain_terminals(top, night):
    with top(*night, "--reason", "lock", env=["NO_COLOR=1", "LC_ALL=C"], columns=40, rows=13) as ui:
        assert ui.wait_for("^stalls .*===", "^>.*lock +take_order").isascii()
        ui.press("l")
        assert ui.wait_for(r"^>.*\+ lock +take_order").isascii()


def test_a_hostile_name_stays_text_in_the_panes_of_waits(top, daemon, profctl):
    name = os.fsdecode(b"\x1b]2;x\x07\xff%s*[")
    shutil.copy(shutil.which("sleep"), name)
    profctl("record", "--wall", "-o", "a.profd", "--", f"./{name}", 0.3)
    escaped = r"\\x1b\]2;x\\x07\\xff%s\*\["
    with top("a.profd", "--reason", "sleep", columns=200) as ui:
        ui.wait_for("q quit")
        ui.press("I")
        ui.wait_for("idle waits shown", f"^▌.* sleep +{escaped}")
        ui.press("L")
        ui.wait_for(f"^▌.*▸ sleep +{escaped}")
        assert ui.ask("#{pane_title}") != "x"


def test_a_profile_without_waits_says_so(top, record_once, build):
    record_once("a.profd", build("two-phases.c"), 0.1, 0)
    with top("a.profd") as ui:
        ui.wait_for("q quit")
        for key in "WI6l":
            ui.press(key)
            ui.wait_for("This profile has no waits", without="6 Waits|^stalls|idle waits")
            ui.press("1")
            ui.wait_for("q quit")
    assert not Path("a.profd.view").exists()


@pytest.mark.statistical
def test_a_stall_is_seen_live_and_hours_later(top, testbed, daemon, build):
    def seconds_shown(ui):
        screen = ui.wait_for(" paused ", STALL, r"Stall \d: [\d.]+ s, from")
        return float(re.search(r"Stall \d: ([\d.]+) s", screen)[1])

    crowd = start_crowd(testbed, build)
    with top("--process", "stalls") as ui:
        ui.wait_for(" live ", without="6 Waits|^stalls")
        ui.press("W")
        ui.wait_for(" live ", "6 Waits", "^stalls")
        seconds = stall(crowd)
        ui.wait_for(" live ", "^  lock .*▇{3}", r"[ ■][\d.]+ s (take|cro)")
        go_to_place(ui, "take_order")
        ui.press("L")
        assert seconds_shown(ui) == about(seconds, abs=0.2)
        assert "no-idle = true" in Path("profd/top.view").read_text()
        ui.press("W")
        ui.wait_for("%CPU|No samples", without="6 Waits|^stalls|off-cpu|loading")
    with top("--process", "stalls", "--since", "3h", "--reason", "lock") as ui:
        ui.wait_for("^ total", r"^stalls .*s take_order")
        ui.press("l")
        assert seconds_shown(ui) == about(seconds, abs=0.2)
