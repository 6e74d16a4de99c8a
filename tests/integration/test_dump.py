"""profctl dump and status: what a daemon saw while nobody was asking."""

import json
import re
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest

from harness.margins import margin
from harness.process import wait_until


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def run(spawn, build):
    return lambda name, seconds=0.3: spawn(build("spin.c", name=name), seconds).finish()


@pytest.mark.statistical
def test_holds_a_program_that_has_ended(daemon, profctl, run):
    run("spin")
    profile = profctl.folded("dump", "--since", "1m").of("spin")
    assert profile.share("_start", "...", "main", "outer", "inner") > margin(0.9)
    assert "inner" in profctl("dump").output


@pytest.mark.statistical
def test_holds_the_last_sample_of_a_program_that_has_just_ended(daemon, profctl, run):
    at_once = {}
    for _ in range(10):
        pid = run("spin", 0.05).pid
        at_once[pid] = profctl.json("dump", "--pid", pid)["summary"]["samples"]
    time.sleep(2)
    assert at_once == {pid: profctl.json("dump", "--pid", pid)["summary"]["samples"]
                       for pid in at_once}
    assert min(at_once.values()) > margin(10)


def test_since_and_until_cut_history(daemon, profctl, run):
    run("early")
    between = datetime.now().isoformat()
    run("late")
    both = {"early", "late"}
    assert profctl.folded("dump", "--since", between).processes & both == {"late"}
    assert profctl.folded("dump", "--until", between).processes & both == {"early"}
    time.sleep(1.1)
    assert not profctl.folded("dump", "--since", "1s").processes & both


def test_filters_choose_processes(daemon, profctl, run):
    one, two = run("spin-one"), run("spin-two")
    run("other")

    def chosen(*filters):
        return profctl.folded("dump", *filters).where(lambda stack: stack.has("inner")).processes

    assert chosen("--pid", one.pid) == {"spin-one"}
    assert chosen("--pid", one.pid, "--pid", two.pid) == {"spin-one", "spin-two"}
    assert chosen("--process", "spin-*") == {"spin-one", "spin-two"}
    assert chosen("--process", "spin-*", "--pid", two.pid) == {"spin-two"}


def test_views_read_history_as_dump_does(daemon, profctl, run):
    pid = run("spin").pid
    dumped = profctl.json("dump", "--pid", pid)
    assert profctl.json("tree", "--pid", pid)["roots"] == dumped["roots"]
    assert profctl.json("functions", "--pid", pid)["functions"][0]["name"] == "inner"


def test_a_saved_dump_reads_the_same_without_the_daemon(daemon, profctl, run):
    pid = run("spin").pid
    profctl("dump", "-o", "a.profd")
    live = profctl.folded("dump", "--pid", pid)
    daemon.stop()
    assert set(profctl.folded("export", "-i", "a.profd", "--pid", pid).stacks) == set(live.stacks)


def test_no_match_is_explained_and_no_failure(daemon, profctl, run):
    run("spin", 0.05)
    done = profctl("dump", "--process", "no-such-name")
    assert "no sample" in (done.output + done.errors).lower()


@pytest.mark.statistical
def test_status_accounts_for_every_sample(testbed, profctl, run):
    before_ns = time.time_ns()
    daemon = testbed.start_daemon("--frequency", 500)
    run("spin", 0.5)
    dumped = profctl.json("dump")["summary"]["samples"]
    status = profctl.json("status")
    assert (status["capture"], status["frequency_hz"], status["pid"]) == ("bpf", 500, daemon.pid)
    assert before_ns <= status["started_ns"] <= time.time_ns()
    assert status["samples_stored"] >= dumped > margin(150)
    assert status["samples_taken"] == (status["samples_stored"] + status["samples_pending"]
                                       + status["lost"])
    assert status["losses"]["ring_full"] == status["lost"] == 0
    text = profctl("status").output
    assert "BPF" in text and "500 Hz" in text


def test_samples_lost_by_a_stopped_daemon_are_counted_and_shown(testbed, profctl, run):
    daemon = testbed.start_daemon("--frequency", 10000)
    daemon.process.send_signal(signal.SIGSTOP)
    run("spin", 4)
    daemon.process.send_signal(signal.SIGCONT)
    run("after")
    wait_until(lambda: profctl.json("status")["losses"]["ring_full"], "the loss to be counted")
    assert "ring_full" in profctl("status").output
    assert profctl.json("dump")["summary"]["lost"] > 0
    assert "lost" in profctl("dump").output


def test_the_share_of_a_cpu_leaves_out_time_with_no_data(daemon, profctl, run):
    run("spin")
    profctl("dump", "--since", "10m", "--process", "spin", "-o", "a.profd")
    summary = profctl.json("tree", "-i", "a.profd")["summary"]
    assert summary["data_ns"] + summary["gap_ns"] == summary["until_ns"] - summary["since_ns"]
    assert summary["data_ns"] < 90e9
    share = re.search(r"([\d.]+)% of one CPU over", profctl("tree", "-i", "a.profd").output)[1]
    assert float(share) == pytest.approx(100 * summary["cpu_ns"] / summary["data_ns"], abs=0.1)


@pytest.mark.parametrize("flag, value", [
    ("--pid", 999999), ("--tid", 999999), ("--process", "absent"), ("--thread", "absent"),
    ("--unit", "absent"), ("--focus", "absent"), ("--hide", "*_*"), ("--region", "absent")])
def test_the_filter_that_leaves_no_sample_is_blamed(daemon, profctl, run, flag, value):
    run("spin", 0.1)
    profctl("dump", "-o", "a.profd")
    flags = ["--since", "30s", "--until", "0s", "--collapse", "outer", flag, value]
    if flag == "--hide":
        flags += ["--focus", "inner"]
    for source in ([], ["-i", "a.profd"]):
        errors = profctl("tree", *source, *flags).errors
        assert re.search(f"No samples match {flag} {re.escape(str(value))}[:;]", errors), errors


def test_an_empty_view_says_nothing_of_time_without_data(daemon, profctl, run):
    run("spin", 0.1)
    errors = profctl("tree", "--since", "1h", "--pid", 999999).errors
    assert "ran in the part of this range that has data" in " ".join(errors.split())
    errors = profctl("tree", "--since", "tomorrow 12:00").errors
    assert "--since must be in the past" in errors and "covers" not in errors


def test_a_profile_that_was_saved_cut_short_reads_back_so(daemon, profctl, spawn, build):
    recording = profctl.start("record", "-o", "cut.profd", "--", "sh", "-c",
                              f"{build('spin.c')} 1.5; echo spun; sleep 1")
    recording.wait_for_output("spun")
    daemon.kill()
    recording.finish(1)
    profctl("export", "-i", "cut.profd", "-o", "again.profd", status=1)
    for file in ("cut.profd", "again.profd"):
        read = profctl("functions", "-i", file, "--json", status=1)
        summary = json.loads(read.output)["summary"]
        assert summary["cut_short"] and summary["samples"] and "cut short" in read.errors
    profctl("export", "-i", "again.profd", "-o", "a.html", status=1)
    assert "the data is cut short" in Path("a.html").read_text()
