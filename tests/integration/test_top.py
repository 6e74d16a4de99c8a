"""profctl top, driven in a real terminal."""

import functools
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.process import wait_until
from harness.top import open_top


@pytest.fixture
def top(testbed):
    return functools.partial(open_top, testbed)


@pytest.fixture
def saved(record_once, build):
    record_once("a.profd", build("two-phases.c"), 0.4, 0.2)
    return "-i", "a.profd"


def row(name):
    return rf"%.* {name}( |$)"


def milliseconds(profctl, name, *flags):
    [found] = [each for each in profctl.json("functions", *flags)["functions"]
               if each["name"] == name]
    return found["total_ns"] / 1e6


def shown_milliseconds(screen, name):
    """The total, in a wide list of functions."""
    return float(re.search(rf"([\d.]+) +[\d.]+% [^%\n]* {name} ", screen)[1])


@pytest.fixture
def scripts(record_once):
    """Two scripts on the host, and one of them again in a container."""
    for name in "billing", "payroll":
        Path(f"{name}.py").write_text(
            f"import time\ndef {name}_work():\n"
            "    while time.process_time() < 0.25: sum(range(999))\n"
            f"{name}_work()\n")
    record_once("who.profd", "sh", "-c",
                f"cd {Path.cwd()}; /usr/bin/python3 billing.py; /usr/bin/python3 payroll.py; "
                "unshare --uts --pid --ipc --mount-proc --fork "
                "sh -c 'hostname web; exec /usr/bin/python3 billing.py'")
    return "who.profd"


ON_HOST, IN_WEB = r"%.* python3 billing.py$", r"%.* python3 billing.py +web$"


def test_the_first_screen_says_who_is_busy_and_one_row_can_be_picked(top, scripts):
    with top(scripts, columns=80, rows=24) as ui:
        ui.wait_for(ON_HOST, IN_WEB, row("python3 payroll.py"), "self ms .* function")
        ui.press("2")
        ui.wait_for("▾ python3 billing.py, payroll.py")
        ui.press("t")
        ui.wait_for(r"python3 payroll.py \d+$")
        ui.press("1", "w", "/", *"payroll", "Enter", "Enter")
        ui.wait_for("only python3 payroll.py", row("payroll_work"), without="billing")
        ui.press("w")
        ui.wait_for(ON_HOST, IN_WEB, "^▌.* python3 payroll.py")
        ui.press("Enter")
        ui.wait_for(ON_HOST, IN_WEB, "self ms", without="^ only")
    assert not Path(f"{scripts}.view").exists()


def test_a_click_picks_a_busy_row(top, scripts):
    with top(scripts, columns=80, rows=24) as ui:
        lines = ui.wait_for(ON_HOST, IN_WEB, "q quit").splitlines()
        [y] = [number for number, line in enumerate(lines, 1) if re.search(IN_WEB, line)]
        ui.drag(y, 40, 40)
        ui.wait_for("only python3 billing.py +container web", IN_WEB, without=f"payroll|{ON_HOST}")


def test_a_container_and_then_what_runs_in_it(top, scripts):
    with top(scripts, "--by", "container") as ui:
        ui.wait_for("by container", r"%.* \[host\] ", r"%.* web +python3 billing.py")
        ui.press("w", "/", *"web", "Enter", "Enter", "B", "B")
        ui.wait_for("^ container web$", IN_WEB, without=f"payroll|{ON_HOST}")
        ui.press("x", "b")
        ui.wait_for("by pid", r"%.* python3 payroll.py \d+$")
        ui.press("u", "u")
        ui.wait_for("^ container web$", without="payroll")
    with top(scripts, "--container", "web", "--uid", "root") as ui:
        ui.wait_for(IN_WEB, row("billing_work"), without=f"payroll|{ON_HOST}")


def test_a_path_from_a_group_is_saved_with_its_grouping(top, scripts):
    with top(scripts, "--by", "container") as ui:
        ui.wait_for("q quit")
        ui.press("2")
        ui.find("web")
        ui.press("f", "q")
        ui.wait_for("exit status 0")
    with top(scripts) as ui:
        ui.wait_for("by container", "focus web", row("billing_work"), without="payroll")
        ui.press("b")
        ui.wait_for("a root of the last grouping")


def test_every_pane_at_80_by_24(top, saved):
    with top(*saved, columns=80, rows=24) as ui:
        ui.wait_for(row("parse"), row("render"), "q quit")
        ui.press("2")
        ui.wait_for("▾ main", "├─. parse")
        ui.press("i")
        ui.wait_for("its callers", "▸ parse")
        ui.press("i", "3")
        ui.wait_for("▏parse.*▏render", "▏main")
        ui.find("render")
        ui.press("Enter")
        ui.wait_for("▏render", without="▏parse")
        ui.press("4")
        ui.wait_for(r"Called by.*\n.* main +two-phases.c:\d+")
        ui.press("s")
        ui.wait_for(r"^▌.*%.* \d+ +SPIN\(seconds\);", r"void render\(double")
        ui.press("?")
        ui.wait_for("pick threads", "pause, or return to now")
        ui.press("q")
        ui.wait_for("exit status 0")
    assert not Path("a.profd.view").exists()


def test_figures_are_those_of_functions_also_in_a_range(top, saved, profctl):
    with top(*saved) as ui:
        screen = ui.wait_for(row("parse"), "q quit")
        assert shown_milliseconds(screen, "parse") == pytest.approx(
            milliseconds(profctl, "parse", *saved), abs=0.06)
        ui.press("[", "}")
        screen = ui.wait_for("━{25}", row("render"))
        since, until = re.search(r"(\+[\d.]+s) to (\+[\d.]+s)", screen).groups()
        expected = milliseconds(profctl, "render", *saved, "--since", since, "--until", until)
        # The rows are painted after the range above them.
        wait_until(lambda: shown_milliseconds(ui.wait_for(row("render")), "render")
                   == pytest.approx(expected, abs=5), f"{expected} ms in render")
        ui.press("Escape")
        ui.wait_for(r"\+0.000s to", row("parse"))


def test_dragging_on_the_timeline_chooses_a_range(top, saved):
    with top(*saved) as ui:
        ui.wait_for(row("render"))
        ui.drag(3, 9, 38)
        ui.wait_for("^ {7}.━{30}[─┬]", without=row("render"))
        ui.drag(3, 100, 109)
        ui.wait_for("^ {7}[─┬]{92}━{10}[─┬]")


def test_an_unknown_key_does_nothing(top, saved):
    with top(*saved) as ui:
        ui.wait_for(row("parse"))
        ui.press("-l", "\x1b[99;99Hu")
        ui.wait_for("Nothing to undo", "self ms")


def test_hidden_and_coloured_paths_are_there_again_and_in_a_view_file(top, saved, profctl):
    with top(*saved) as ui:
        ui.wait_for(row("parse"))
        ui.press("2")
        ui.find("render")
        ui.press("c")
        ui.find("parse")
        ui.press("h")
        ui.wait_for("hidden", "●.* render", without=row("parse"))
        ui.press("u")
        ui.wait_for(row("parse"), without="hidden")
        ui.find("parse")
        ui.press("h", "q")
        ui.wait_for("exit status 0")

    assert re.search(r"^hide = two-phases;.*;main;parse$", Path("a.profd.view").read_text(), re.M)
    answer = profctl.json("functions", *saved, "--view", "a.profd.view")
    assert {each["name"] for each in answer["functions"]} & {"parse", "render"} == {"render"}
    with top(*saved) as ui:
        ui.wait_for("hidden", "%.*● render", without=row("parse"))
        ui.press("v", "Down", "Enter", "Escape")
        ui.wait_for(row("parse"), "%.*● render", without="hidden")


def test_a_focus_replaces_earlier_ones_until_it_is_undone(top, saved):
    with top(*saved, "--focus", "main") as ui:
        ui.wait_for("focus main", row("parse"), row("render"))
        ui.find("__libc_start_main")
        ui.press("F", "g")  # back to the top of the list, where the hot rows are
        ui.wait_for("focus __libc_start_main", row("render"), without="focus main")
        ui.find("parse")
        ui.press("f")
        ui.wait_for("focus parse", without="render|focus __libc_start_main")
        ui.press("u", "g")
        ui.wait_for("focus __libc_start_main", row("render"), without="focus (main|parse)")
        ui.press("u")
        ui.wait_for("focus main", without="focus __libc_start_main")


def test_a_skipped_function_gives_its_time_to_its_caller(top, saved):
    with top(*saved, "--skip", "rendre") as ui:
        ui.wait_for(row("parse"), "skip rendre no match")
        ui.find("parse")
        ui.press("D", "g")
        ui.wait_for("skip parse", row("main"), row("render"), without=row("parse"))
        ui.press("v")
        ui.wait_for("nearest: 'render'")
    assert "skip = parse" in Path("a.profd.view").read_text()


def test_skipped_time_is_the_same_as_in_functions(top, saved, profctl):
    flags = *saved, "--skip", "parse"
    with top(*flags) as ui:
        screen = ui.wait_for(row("main"), row("render"), "q quit", without=row("parse"))
    [main] = [each for each in profctl.json("functions", *flags)["functions"]
              if each["name"] == "main"]
    shown = re.search(r"([\d.]+) +[\d.]+% +[\d.]+ +[\d.]+% [^%\n]* main ", screen)[1]
    assert float(shown) == pytest.approx(main["self_ns"] / 1e6, abs=0.06)


def test_a_search_prefers_the_exact_name(top, saved):
    with top(*saved) as ui:
        ui.wait_for(row("parse"))
        for pane in "123":
            ui.press(pane)
            ui.find("main")


def test_focus_and_threads(top, daemon, profctl, build):
    profctl("record", "-o", "a.profd", "--", build("two-workers.c"), 0.2)
    with top("-i", "a.profd") as ui:
        ui.wait_for(row("work_left"), row("work_right"))
        ui.find("work_left")
        ui.press("f")
        ui.wait_for("focus work_left", without="work_right")
        ui.press("x", "t", "/", *"right", "Enter", "Enter")
        ui.wait_for(r"^ tid \d+", row("work_right"), without="work_left")


@pytest.mark.time_limit(180)
def test_live_choices_outlast_refreshes_and_a_restart(top, testbed, daemon, spawn, build):
    workers = build("two-workers.c")
    spawn(build("two-phases.c"), 0.2, 80)
    with top("--process", "two-*") as ui:
        ui.wait_for(" live ", row("parse"), row("render"), without="cut short")
        ui.find("parse")
        ui.press("h", "2")
        ui.find("_start")
        ui.press("c", "Left")
        before = ui.wait_for("●.*▸ _start", "hide parse").splitlines()[0]
        ui.wait_for("●.*▸ _start", "hide parse", without=re.escape(before))

        daemon.stop()
        ui.wait_for(" retrying ", "●.*▸ _start")
        testbed.start_daemon()
        spawn(workers, 1)
        ui.wait_for(" live ", "●.*▸ _start", "two-workers", "░", without="retrying")
    assert "hide = parse" in Path("profd/top.view").read_text()


def test_pause_and_back_into_history(top, daemon, profctl, spawn, build):
    spawn(build("two-phases.c"), 0.3, 0).finish()
    profctl("mark", "later")
    spawn(build("two-workers.c"), 0.3).finish()
    with top("--since", "mark:later", "--process", "two-*") as ui:
        ui.wait_for(" live ", row("work_left"), without=row("parse"))
        ui.press("p")
        ui.wait_for(" paused ")
        ui.press(*"--------")
        ui.wait_for(" paused ", row("parse"), "▲later")
        ui.press("p")
        ui.wait_for(" live ")


def test_hours_of_history_show_totals_and_a_range(top, daemon, spawn, build):
    spawn(build("two-phases.c"), 0.3, 0).finish()
    with top("--since", "3h", "--process", "two-*") as ui:
        ui.wait_for(" paused ", "^ total", row("parse"))


def test_resizing(top, saved):
    with top(*saved) as ui:
        ui.wait_for("total ms")
        for pane in "235vw?1":
            for columns, rows, expected in ((20, 5, "Needs 40x13"), (40, 13, "^.{33}q quit$"),
                                            (200, 60, "^.{193}q quit$")):
                ui.terminal.tmux("resize-window", "-x", columns, "-y", rows)
                ui.wait_for(expected)
            ui.press(pane)


def test_without_colour_or_unicode(top, saved):
    with top(*saved, "--highlight", "render", env=["NO_COLOR=1", "LC_ALL=C"]) as ui:
        for pane, expected in ("1", r"^>.* parse[\s\S]*%.*\* render"), ("3", r"\|\*render"):
            ui.press(pane)
            assert ui.wait_for(expected).isascii()
            styled = ui.terminal.tmux("capture-pane", "-p", "-e")
            assert not re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", styled)


def test_hostile_names_are_text(top, daemon, profctl, build):
    name = os.fsdecode(b"\x1b]2;x\x07\xff%s*[")
    shutil.copy(build("two-phases.c"), name)
    profctl("record", "-o", "a.profd", "--", f"./{name}", 0.2, 0.1)
    with top("-i", "a.profd") as ui:
        for pane in "123tw":
            ui.press(pane)
            ui.wait_for(r"\\x1b\]2;x\\x07\\xff%s\*\[")
        assert ui.ask("#{pane_title}") != "x"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_the_terminal_is_restored_after_a_signal(top, testbed, daemon, number):
    with top() as ui:
        ui.wait_for("q quit")
        assert ui.ask("#{alternate_on} #{cursor_flag}") == "1 0"
        os.kill(ui.pid, number)
        ui.wait_for(f"exit status {0 if number == signal.SIGINT else 128 + number}")
        assert ui.ask("#{alternate_on} #{cursor_flag} #{mouse_any_flag}") == "0 1 0"
        modes = testbed.spawn("stty", "-a", "-F", ui.ask("#{pane_tty}")).finish().output.split()
        assert "echo" in modes and "icanon" in modes


def test_refusals_name_the_next_step(top, profctl):
    assert "profctl functions" in profctl("top", status=1).only_error()
    assert "unexpected argument 'b'" in profctl("top", "a", "b", status=2).only_error()
    with top("absent.profd") as ui:
        ui.wait_for("cannot read absent.profd", "exit status 1")
    with top() as ui:
        ui.wait_for("profd is not running", "exit status 1")


def test_a_broken_view_file_or_terminal_type_is_named(top, saved):
    with top(*saved, env=["TERM=no-such"]) as ui:
        ui.wait_for("set TERM=", "exit status 1")
    Path("a.profd.view").write_text("hid = parse\n")
    with top(*saved) as ui:
        ui.wait_for("a.profd.view: line 1", "exit status 1")
    assert Path("a.profd.view").read_text() == "hid = parse\n"
