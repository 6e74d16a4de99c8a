"""A stall that nobody watched stands out in the timeline, and in a diff of two ranges."""

import re
import shlex
import signal
import time
from types import SimpleNamespace

import pytest

from harness.margins import about
from harness.testbed import Testbed

CALM, STALLED = "mark:calm..mark:before", "mark:before..mark:after"


@pytest.fixture(scope="module")
def history(binaries, build):
    """One thread waits 1.5 s for a lock, among 100 that only wait for work."""
    program = build("stalls.c")
    with Testbed(binaries) as testbed:
        testbed.start_daemon()
        crowd = testbed.spawn(program, "crowd", 100)
        crowd.wait_for_output("ready")
        testbed.profctl("mark", "calm")
        time.sleep(3)
        testbed.profctl("mark", "before")
        start_ns = time.time_ns()
        crowd.send_signal(signal.SIGUSR1)
        crowd.wait_for_output("take_order")
        time.sleep(1)
        testbed.profctl("mark", "after")
        length_ns = float(re.search(r"take_order ([\d.]+)", crowd.output)[1]) * 1e9
        yield SimpleNamespace(profctl=testbed.profctl, pid=crowd.pid, start_ns=start_ns,
                              length_ns=length_ns, folder=testbed.folder)


def only(rows, name):
    [row] = [row for row in rows if row["name"] == name]
    return row


@pytest.mark.statistical
@pytest.mark.parametrize("since", ["1m", "12h"])
def test_the_timeline_has_the_stall(history, since):
    answer = history.profctl.json("timeline", "--wall", "--since", since)
    assert answer["from_totals"] == (since == "12h")
    stall = only(answer["stalls"], "take_order")
    assert (stall["reason"], stall["pid"], stall["ongoing"]) == ("lock", history.pid, False)
    assert stall["start_ns"] == about(history.start_ns, abs=0.3e9)
    assert stall["end_ns"] - stall["start_ns"] == about(history.length_ns, abs=0.2e9)

    track = only(answer["tracks"], "stalls")
    assert track["reasons"]["lock"] == about(history.length_ns, abs=0.2e9)
    assert track["off_cpu_ns"] > 100 * history.length_ns
    assert sum(bucket["stalled_ns"] for bucket in track["buckets"]) == track["stalled_ns"]
    for bucket in track["buckets"]:
        assert (bucket["reason"] is None) == (bucket["stalled_ns"] == 0)
        if stall["start_ns"] <= bucket["start_ns"] <= stall["end_ns"] - answer["bucket_ns"]:
            assert bucket["stalled_ns"] >= answer["bucket_ns"]
    assert answer["summary"]["cpu_ns"] > 0


@pytest.mark.statistical
@pytest.mark.parametrize("since", ["1m", "12h"])
def test_the_timeline_s_commands_explain_the_stall(history, since):
    text = history.profctl("timeline", "--wall", "--since", since, "--pid", history.pid).output
    assert re.search(r"^stall \d .* take_order", text, re.MULTILINE)
    assert re.search(r"^  lock wait +1\.\d\d s", text, re.MULTILINE)
    stack = re.search(r"lock wait in take_order.*\n +profctl (.*)", text)[1]
    tree = history.profctl(*shlex.split(stack)).output
    assert "clerk" in tree and "take_order" in tree and "restless" not in tree
    others = history.profctl(*shlex.split(re.search("profctl (timeline .*)", text)[1])).output
    assert f"tid {history.pid}" in others and "all waiting" in others


@pytest.mark.statistical
def test_a_diff_names_the_wait_that_grew(history):
    sides = CALM, STALLED, "--pid", history.pid
    answer = history.profctl.json("diff", "--wall", *sides)
    wait = only([row for row in answer["waits"][:3] if row["reason"] == "lock"], "take_order")
    assert not wait["total"]["within_noise"] and wait["path"][-2:] == ["clerk", "take_order"]
    assert (wait["old_waited_ns"], wait["new_summed_ns"]) == (0, 0)
    assert wait["new_waited_ns"] == about(history.length_ns, abs=0.2e9)
    assert answer["idle"]["old_ns"] > 50e9
    assert "waits more in take_order (lock)" in history.profctl("diff", "--wall", *sides).output

    everything = history.profctl.json("diff", "--idle", *sides)
    assert everything["idle"]["old_ns"] == 0 and everything["waiting"]["old_ns"] > 50e9


def test_without_wall_there_is_no_waiting(history):
    assert "waits" not in history.profctl.json("diff", CALM, STALLED)
    for flags in [], ["--totals"]:
        answer = history.profctl.json("timeline", *flags)
        assert "stalls" not in answer and answer["total"]["off_cpu_ns"] == 0
        assert "wait" not in history.profctl("timeline", "--pid", history.pid, *flags).output


@pytest.mark.statistical
def test_a_file_s_commands_name_the_file(history):
    path = str(history.folder / "it's a.profd")
    history.profctl("dump", "--wall", "--pid", history.pid, "-o", path)
    text = history.profctl("timeline", "--wall", "-i", path).output
    words = shlex.split(re.search(r"lock wait in take_order.*\n +profctl (.*)", text)[1])
    assert path in words and "take_order" in history.profctl(*words).output


@pytest.mark.statistical
def test_the_flags_of_a_file_s_waits_can_be_pasted(history):
    path = str(history.folder / "waits.profd")
    history.profctl("dump", "--wall", "--pid", history.pid, "-o", path)
    text = history.profctl("waits", "-i", path).output
    command = re.search(r"`profctl (tree[^`]*)`", text)[1]
    flags = re.search(r"take_order.*\n.*  (-t .*)", text)[1]
    assert "take_order" in history.profctl(*shlex.split(f"{command} {flags}")).output
