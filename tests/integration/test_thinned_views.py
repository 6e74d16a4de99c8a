"""Every view on a range that is thinned at its start and in full detail at its end, compared with
what --exact said while history still had the detail."""

import json
import re
import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest

from harness import wire
from harness.margins import margin
from harness.process import wait_until
from harness.store import Store
from harness.terminal import open_terminal
from harness.testbed import BUILD, Testbed
from harness.thinning import await_stored

BRIEF_COUNT = 300
PROGRAMS = ["split", "brief", "ticks"]
OLD = ["--since", "1h", "--until", "mark:old"]
ALL = ["--since", "1h"]
DIRECT = {"no_proxy": "*"}


def cpu_ns(profctl, *flags):
    return profctl.json("functions", *flags)["summary"]["cpu_ns"]


def totals(profctl, *flags):
    return {name: cpu_ns(profctl, *flags, "--process", name) for name in PROGRAMS}


@pytest.fixture(scope="module")
def history(binaries, build):
    """The first daemon keeps its detail. The second has so short a retention that it thins it."""
    split, ticks = build("split.c"), build.with_libprofd("ticks.c")
    brief, recent = (build("spin.c", name=name) for name in ("brief", "recent"))
    with Testbed(binaries) as testbed:
        profctl = testbed.profctl
        daemon = testbed.start_daemon("--frequency", 999)
        profctl("mark", "begin")
        busy = testbed.spawn(split, 3)
        loop = f"for i in $(seq {BRIEF_COUNT}); do {brief} 0.002 >/dev/null; done"
        shell = testbed.spawn("sh", "-c", loop).finish()
        testbed.spawn(ticks).finish()
        busy.finish()
        profctl("mark", "old")
        await_stored(profctl)
        profctl("dump", *OLD, "--exact", "-o", "exact.profd")
        exact = SimpleNamespace(
            totals=totals(profctl, *OLD, "--exact"),
            functions=profctl.json("functions", *OLD, "--exact", "--process", "split"),
            regions=profctl.json("regions", *OLD, "--exact")["regions"],
            processes=profctl.json("processes", *OLD, "--exact")["processes"])
        daemon.stop()

        testbed.start_daemon("--frequency", 999, "--detail-retention", "2s")
        old_ns = exact.functions["summary"]["until_ns"]
        wait_until(lambda: (profctl.json("status")["detail_since_ns"] or 0) > old_ns, "thinning")
        testbed.spawn(recent, 0.2).finish()
        yield SimpleNamespace(testbed=testbed, exact=exact, shell=shell.pid, busy=busy.pid)


@pytest.fixture
def profctl(history):
    return history.testbed.profctl


def brief_rows(processes):
    return [row for row in processes if row["name"] == "brief"]


def test_exact_merges_samples_without_changing_the_answer(history, profctl):
    saved = profctl.json("functions", "-i", "exact.profd", "--exact", "--process", "split")
    merged = history.exact.functions
    assert merged["functions"] == saved["functions"]
    for key in "samples", "cpu_ns", "stolen_ns", "incomplete", "thinned":
        assert merged["summary"][key] == saved["summary"][key]
    assert merged["summary"]["thinned"] == 1


def test_totals_by_program_stay_exact(history, profctl):
    assert totals(profctl, *ALL) == history.exact.totals
    busy = ["--pid", history.busy]
    assert cpu_ns(profctl, *ALL, *busy) == cpu_ns(profctl, "-i", "exact.profd", *busy)
    summary = profctl.json("functions", *ALL, "--process", "split")["summary"]
    assert summary["thinned"] > 2 and summary["resolution_ns"] and not summary["thinned_error_ns"]
    assert round(summary["samples"] * summary["thinned"]) == \
        history.exact.functions["summary"]["samples"]
    assert cpu_ns(profctl, *ALL, "--process", "recent") > 0


@pytest.mark.statistical
def test_shares_are_as_exact_as_the_header_says(history, profctl):
    def share(answer):
        [row] = (row for row in answer["functions"] if row["name"] == "sixty")
        return 100 * row["total_ns"] / answer["summary"]["cpu_ns"]

    answer = profctl.json("functions", *ALL, "--process", "split", "--min", 0)
    exact = profctl.json("functions", "-i", "exact.profd", "--process", "split", "--min", 0)
    error = answer["summary"]["thinned_error_points"]
    assert abs(share(answer) - share(exact)) < margin(1.5 * error)


@pytest.mark.parametrize("command", [
    "tree", "tree --inverted --by pid", "tree --by tid", "tree --by thread", "tree --by label",
    "tree --by unit", "tree --by user --uid root", "tree --wall", "tree --thread split",
    "functions --focus sixty", "functions --hide ten --skip work --collapse thirty", "callers work",
    "source work --process split", "waits", "waits --by pid --idle", "processes", "regions",
    "timeline --threads", "dump"])
def test_every_view_says_that_it_is_thinned(profctl, command):
    text = profctl(*command.split(), *ALL).output
    assert "! thinned" in text
    assert not re.search(r"\b(pid|tid|-t|brief) 0\b", text)
    answer = profctl(*command.split(), *ALL, "--json").output
    assert json.loads(answer)["summary"]["resolution_ns"] > 0
    assert not re.search(r'[pt]id":0\b', answer)


def test_exports_keep_the_totals(history, profctl):
    seconds = history.exact.totals["brief"] / 1e9
    assert profctl.folded("dump", *ALL).of("brief").seconds == pytest.approx(seconds, rel=0.001)
    assert profctl.pprof("dump", *ALL, "--process", "split").count == \
        history.exact.functions["summary"]["samples"]
    for name in "html", "firefox":
        assert "thinned" in profctl("dump", *ALL, "--format", name).output


def test_a_saved_file_reads_the_same(history, profctl):
    assert "thinned" in profctl("dump", *OLD, "--wall", "-o", "thinned.profd").errors
    saved = ["-i", "thinned.profd"]
    assert totals(profctl, *saved) == history.exact.totals
    assert profctl.json("regions", *saved)["regions"][0]["merged"] > 0
    rows = brief_rows(profctl.json("processes", *saved)["processes"])
    assert sum(row["count"] for row in rows) == BRIEF_COUNT
    assert profctl.json("tree", *saved)["summary"]["thinned"] > 1
    assert "drop --exact" in profctl("tree", *saved, "--exact", status=1).only_error()

    profctl("dump", *OLD, "--thread", "split", "-o", "part.profd")
    assert profctl.json("tree", "-i", "part.profd")["summary"]["thinned_error_ns"] > 0


def test_exact_fails_where_only_thinned_history_is_left(history, profctl):
    for command in ["tree", *ALL], ["timeline", *ALL], ["diff", "1h..mark:old", "mark:old.."]:
        refused = profctl(*command, "--exact", status=1)
        assert "thinned" in refused.only_error() and not refused.output
        assert re.search(r"within the last (\d+m)?\d+s$", refused.only_error())
    profctl("tree", "--since", "1s", "--exact", "--save-view", "exact.view")
    assert "thinned" in profctl("tree", "--view", "exact.view", *ALL, status=1).only_error()


def test_a_pool_is_one_row_under_its_parent(history, profctl):
    rows = brief_rows(profctl.json("processes", *ALL)["processes"])
    [pool] = (row for row in rows if row["pool"])
    assert pool["pid"] is None and pool["ppid"] == history.shell
    assert sum(row["count"] for row in rows) == BRIEF_COUNT
    # A process that keeps its PID also has its time from before the exec.
    before_exec_ns = sum(cpu_ns(profctl, *ALL, "--pid", row["pid"], "--process", "sh")
                         for row in rows if not row["pool"])
    assert sum(row["cpu_ns"] for row in rows) == history.exact.totals["brief"] + before_exec_ns
    assert re.search(rf"pool .* brief [x×]{pool['count']}\n", profctl("processes", *ALL).output)
    assert "brief [pooled]" in profctl("tree", *ALL, "--by", "pid", "--depth", 1).output


def test_a_pooled_pid_is_explained(history, profctl):
    left = {row["pid"] for row in profctl.json("processes", *ALL)["processes"]}
    pid = next(row["pid"] for row in brief_rows(history.exact.processes) if row["pid"] not in left)
    assert "choose by name with --process" in profctl("tree", *ALL, "--pid", pid).errors
    assert profctl.json("tree", *ALL, "--pid", pid)["summary"]["selection_pooled"]
    assert "did you mean 'brief'?" in profctl("tree", *ALL, "--process", "breif").errors


def test_regions_keep_their_counts_and_extremes(history, profctl):
    [exact] = history.exact.regions
    answer = profctl.json("regions", *ALL, "--slower-than", "250ms")
    [thinned] = answer["regions"]
    assert thinned["merged"] > 1000
    for key in "count", "min_ns", "max_ns":
        assert thinned[key] == exact[key]
    assert thinned["total_ns"] == pytest.approx(exact["total_ns"], rel=0.001)
    assert exact["max_ns"] in [slow["duration_ns"] for slow in answer["slow"]]
    assert "approximate" in profctl("regions", *ALL).output
    assert "matching regions" in profctl("tree", *ALL, "--region", "tick").output


def test_times_find_events_in_thinned_history(history, profctl):
    def since_ns(*flags):
        return profctl.json("functions", "--since", *flags)["summary"]["since_ns"]

    latest_ns = max(row["execs"][-1]["time_ns"] for row in brief_rows(history.exact.processes))
    assert since_ns("start:brief", "--until", "mark:old") == pytest.approx(latest_ns, abs=1e6)
    assert since_ns("mark:begin") < latest_ns < since_ns("load:libprofd*") < since_ns("mark:old")
    too_early = profctl("tree", "--since", "start:brief", "--until", "mark:begin", status=1)
    assert "thinned history keeps only the latest starts" in too_early.only_error()


def test_a_pooled_start_is_looked_up_again_in_a_finer_level(history, profctl):
    """A daemon answers from a coarser level than it has only past 12 MiB of detail. So a stand-in
    replies with thinned history first, and with the detail after that."""
    def answer(name):
        """Returns the start of the range that the request asks for."""
        with listener.accept()[0] as client:
            [(_, request)] = wire.records(client.recv(4096))
            client.sendall(subprocess.check_output(["zstd", "-dc", history.testbed.folder / name]))
        return wire.last(wire.decode(request), 1) >> 1

    def flags(start_ns):
        return "--since", "start:brief", "--until", f"@{(start_ns + 100_000) / 1e9:.6f}"

    def is_hidden(start_ns):
        output = profctl("functions", "--json", *flags(start_ns), status=None).output
        return not output or json.loads(output)["summary"]["since_ns"] < start_ns - 1e6

    profctl("dump", *OLD, "-o", "coarse.profd")
    left = {row["pid"] for row in profctl.json("processes", *OLD)["processes"]}
    pooled = [row["execs"][-1]["time_ns"] for row in brief_rows(history.exact.processes)
              if row["pid"] not in left]
    start_ns = next(filter(is_hidden, reversed(pooled)))

    path = history.testbed.private / "stand-in"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(30)
        client = history.testbed.spawn(profctl.path, "functions", "--socket", path, "--json",
                                       *flags(start_ns))
        assert answer("coarse.profd") == 0
        assert answer("exact.profd") < start_ns - 1e6
        # The new candidate is checked in turn, and then its samples are read.
        for _ in range(2):
            assert answer("exact.profd") == pytest.approx(start_ns, abs=1e5)
        summary = json.loads(client.finish().output)["summary"]
    assert summary["since_ns"] == pytest.approx(start_ns, abs=1e5)


def test_a_diff_with_the_detail_finds_no_change(history, profctl):
    flags = ["exact.profd", "1h..", "--process", "split", "--per", "run"]
    answer = profctl.json("diff", *flags, "--fail-above", 1, "--min", 0)
    assert answer["cpu"]["change_ns"] == 0
    # Two standard deviations of 3,000 samples on each side.
    assert answer["cpu"]["noise_ns"] < answer["cpu"]["old_ns"] * 0.1
    [sixty] = (row["total"] for row in answer["functions"] if row["name"] == "sixty")
    assert sixty["within_noise"] and sixty["noise_ns"] > 2 * answer["cpu"]["noise_ns"]
    assert profctl("diff", "1h..mark:old", "mark:old..").output.count("! thinned") >= 1


def test_push_sends_a_thinned_backlog(history, profctl):
    shutil.copy(BUILD / "profd-push", history.testbed.binaries)
    with Store() as store:
        push = ["push", store.url, *ALL, "--until", "2s", "--interval", "10m", "--cursor"]
        assert "drop --exact" in profctl(*push, "a", "--exact", status=1, env=DIRECT).errors
        profctl(*push, "b", env=DIRECT)
        assert sum(upload.cpu_ns for upload in store.of("split")) == history.exact.totals["split"]


def test_status_says_how_far_detail_reaches(profctl):
    status = profctl.json("status")
    assert status["history_since_ns"] < status["detail_since_ns"]
    assert status["detail_retention_ns"] == 2e9 and not status["thinning_error"]
    text = profctl("status").output
    assert re.search(r"^History .*kept for 30 days\nDetail .* in full, .*kept for 2 s,", text, re.M)


def test_a_diff_asks_for_both_ranges_at_once_and_shows_their_progress(testbed):
    def progress(percent):
        record = wire.field(8, wire.field(1, percent) + wire.field(2, 100))
        return wire.varint(len(record)) + record

    def shows_progress():
        old.sendall(progress(20))
        new.sendall(progress(80))
        return re.search(r"Reading history \[.*\] 50%, about \d+ s left", terminal.text)

    command = testbed.profctl.path, "diff", "--exact", "2h..1h", "1h.."
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(testbed.socket))
        listener.listen()
        listener.settimeout(30)
        with open_terminal(testbed, *command) as terminal:
            with listener.accept()[0] as old, listener.accept()[0] as new:
                wait_until(shows_progress, "a progress bar")
            assert "Reading history" not in terminal.wait_for("exit status 1")
