"""--wall: time spent waiting, beside CPU time."""

import json
import os
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from harness.process import wait_until

WAIT = "[off-cpu]"
USER = "nobody"


def waits(profile):
    return profile.where(lambda stack: stack.frames[-1] == WAIT)


def parts_of(done):
    """What waiter says that its parts took."""
    lines = re.findall(r"^(\w+) ([\d.]+)$", done.errors, re.MULTILINE)
    return {part: float(seconds) for part, seconds in lines}


def record(profctl, *command, **options):
    done = profctl("record", "--wall", "--format", "folded", "--", *command, **options)
    return parts_of(done), Profile.parse(done.output)


def range_ns(summary):
    return summary["until_ns"] - summary["since_ns"]


def bpf_links(daemon):
    folder = Path(f"/proc/{daemon.pid}/fd")
    return sum(os.path.realpath(fd).endswith("bpf_link") for fd in folder.iterdir())


@pytest.fixture
def sleeper(spawn, build):
    process = spawn(build("waiter.c"), "deep", 600)
    process.wait_for_output("ready")
    wait_until(lambda: ") S " in Path(f"/proc/{process.pid}/stat").read_text(), "its sleep")
    return process


@pytest.mark.statistical
@pytest.mark.parametrize("rivals", [0, 3])
def test_each_part_takes_its_elapsed_time(daemon, profctl, spawn, build, rivals):
    for _ in range(rivals):
        spawn(build("spin.c"), 600)
    took, profile = record(profctl, build("waiter.c"), "parts", 0.8)
    thread = profile.through("start_thread", "three_parts")
    assert thread.seconds == about(sum(took.values()), profile, rel=0.05)
    for part in ("nap", "take_lock"):
        assert waits(thread.through(part)).seconds == about(took[part], rel=0.05)
    work = thread.through("work")
    assert work.seconds == about(took["work"], rel=0.1)
    assert work.seconds - waits(work).seconds == about(0.8, rel=0.15)


@pytest.mark.statistical
def test_kernel_stack_ends_in_the_scheduler(daemon, profctl, build):
    _, profile = record(profctl, build("waiter.c"), "deep", 0.3)
    nap = waits(profile.through("nap"))
    assert nap.share("_start", "...", "main", "descend", "...", "do_syscall_64_[k]", "...",
                     "schedule_[k]", "__schedule_[k]", WAIT) > margin(0.99)
    assert {stack.frames.count("descend") for stack in nap.stacks} == {151}
    assert not [name for name in nap.functions if "bpf" in name or "trace" in name]


def test_thread_blocked_throughout_shows_for_just_the_range(sleeper, daemon, profctl):
    summary = profctl.json("attach", sleeper.pid, "--wall", "--duration", "1.2s")["summary"]
    profile = profctl.folded("export", "-i", "profile.profd")
    [stack] = profile.stacks
    assert stack.has("_start", "...", "main", "descend", "...", "nap", "...", "do_syscall_64_[k]")
    assert stack.frames.count("descend") == 151 and stack.frames[-1] == WAIT
    assert summary["cpu_ns"] == 0
    assert summary["off_cpu_ns"] == pytest.approx(range_ns(summary), rel=0.001)
    assert profile.seconds == pytest.approx(range_ns(summary) / 1e9, rel=0.001)


@pytest.mark.statistical
def test_fast_switching_is_thinned_and_keeps_its_totals(daemon, profctl, build):
    done = profctl("record", "--wall", "--json", "--", build("waiter.c"), "rallies", 2)
    took, profile = parts_of(done), profctl.folded("export", "-i", "profile.profd")
    assert waits(profile.through("nap")).seconds == about(took["nap"], rel=0.05)
    assert profile.through("rally").seconds == about(took["rally"], rel=0.15)
    assert profile.through("echo").seconds == about(sum(took.values()), rel=0.15)
    assert profile.seconds == about(2 * sum(took.values()), rel=0.05)
    summary = json.loads(done.output)["summary"]
    assert summary["lost"] == 0
    assert summary["samples"] < 4000 * sum(took.values())


@pytest.mark.statistical
def test_thinning_keeps_the_shares_of_like_waits(daemon, profctl, build):
    took, profile = record(profctl, build("waiter.c"), "naps", 4)
    assert profile.seconds == about(sum(took.values()), rel=0.05)
    for part in ("brief_nap", "longer_nap"):
        assert profile.share(part) == about(took[part] / sum(took.values()), abs=0.1)


@pytest.mark.statistical
def test_views_keep_cpu_and_waiting_apart(profctl, build):
    profctl("record", "--wall", "--", build("waiter.c"), "parts", 0.3)
    saved = ("-i", "profile.profd")
    functions = {row["name"]: row for row in profctl.json("functions", *saved)["functions"]}
    assert functions["nap"]["off_cpu_ns"] > margin(0.29e9)
    assert functions["work"]["total_ns"] - functions["work"]["off_cpu_ns"] > margin(0.2e9)

    source = profctl.json("source", "three_parts", *saved)
    lines = [line for file in source["files"] for line in file["lines"]]
    assert source["off_cpu_ns"] == functions["three_parts"]["off_cpu_ns"]
    [nap] = [line for line in lines if "nap(seconds)" in line["text"]]
    assert nap["off_cpu_ns"] == functions["nap"]["off_cpu_ns"]
    for view in ["tree"], ["functions"], ["processes"], ["callers", "nap"], ["source", "nap"]:
        assert "wait ms" in profctl(*view, *saved).output


@pytest.mark.statistical
def test_a_suspended_wait_is_left_out(daemon, profctl, build):
    profctl("record", "--wall", "--", build.with_libprofd("suspended-waiter.c"))
    shown = waits(profctl.folded("export", "-i", "profile.profd"))
    assert shown.through("shown_nap").seconds > margin(0.29)
    assert not shown.through("hidden_nap").stacks
    everything = waits(profctl.folded("export", "-i", "profile.profd", "--include-suspended"))
    assert everything.through("hidden_nap").seconds > margin(1.19)


@pytest.mark.statistical
@pytest.mark.parametrize("scene, margin", [("late", 0.1), ("early", 0.1), ("flicker", 0.25)])
def test_a_wait_is_split_where_suspension_changes(daemon, profctl, build, scene, margin):
    program = build.with_libprofd("suspended-worker.c")
    seconds = float(profctl("record", "--wall", "-o", "run.profd", "--", program, scene).output)
    shown = waits(profctl.folded("export", "-i", "run.profd"))
    assert shown.through("nap").seconds == about(seconds, abs=margin)
    everything = waits(profctl.folded("export", "-i", "run.profd", "--include-suspended"))
    assert everything.through("nap").seconds == about(1, abs=0.2)


@pytest.mark.statistical
def test_children_inherit(profctl):
    profile = profctl.folded("record", "--wall", "--", "sh", "-c", "sleep 0.4; true")
    child, parent = (waits(profile.of(name)).seconds for name in ("sleep", "sh"))
    assert margin(0.39) < child <= margin(parent + 0.05)


@pytest.mark.statistical
def test_nobody_else_gets_the_waits(sleeper, daemon, profctl):
    idle_links = bpf_links(daemon)
    wall = profctl.start("attach", sleeper.pid, "--wall", "--format", "folded")
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "the attach")
    assert bpf_links(daemon) > idle_links
    plain = profctl.json("attach", sleeper.pid, "--duration", "0.3s")
    wall.terminate()
    assert waits(Profile.parse(wall.finish(None).output)).seconds > margin(0.3)
    assert plain["summary"]["off_cpu_ns"] == 0
    assert profctl.json("dump")["summary"]["off_cpu_ns"] == 0
    assert bpf_links(daemon) == idle_links


@pytest.mark.threads
def test_two_readers_each_get_their_own_range(sleeper, daemon, profctl):
    longer = profctl.start("attach", sleeper.pid, "--wall", "--duration", "2s", "--json")
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "the attach")
    shorter = profctl.json("attach", sleeper.pid, "--wall", "--duration", "0.3s")
    for result in shorter, json.loads(longer.finish().output):
        summary = result["summary"]
        assert summary["off_cpu_ns"] == pytest.approx(range_ns(summary), rel=0.001)


@pytest.mark.threads
def test_suspending_the_machine_stops_waits_too(sleeper, daemon, profctl):
    idle_links = bpf_links(daemon)
    attach = profctl.start("attach", sleeper.pid, "--wall", "--json")
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "the attach")
    profctl("suspend")
    assert bpf_links(daemon) == idle_links
    time.sleep(1)
    profctl("resume")
    time.sleep(2)
    attach.terminate()
    summary = json.loads(attach.finish(None).output)["summary"]
    assert summary["gap_ns"] > 1e9
    assert 1.9e9 < summary["off_cpu_ns"] <= range_ns(summary) - summary["gap_ns"] + 1e6


@pytest.mark.statistical
def test_a_user_gets_their_own_waits_without_kernel_frames(sleeper, daemon, profctl, build):
    _, profile = record(profctl, build("waiter.c"), "deep", 0.3, user=USER)
    assert {stack.kernel for stack in waits(profile).stacks} - {()} == {("[kernel]_[k]",)}
    assert profile.through("nap").seconds > margin(0.29)
    idle_links = bpf_links(daemon)
    refused = profctl("attach", sleeper.pid, "--wall", user=USER, status=1)
    assert "belongs to another user" in refused.errors
    assert bpf_links(daemon) == idle_links


def test_waits_that_cannot_be_watched_are_a_loss_for_as_long(daemon, profctl, spawn):
    """A suspension unloads their programs, and a lack of descriptors keeps those from loading."""
    attach = profctl.start("attach", spawn("sleep", 60).pid, "--wall", "-o", "a.profd")
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "attach")
    profctl("suspend")
    wait_until(lambda: not any(name.read_text() == "waits\n" for name in
                               Path(f"/proc/{daemon.pid}/task").glob("*/comm")), "the unloading")
    used = {int(path.name) for path in Path(f"/proc/{daemon.pid}/fd").iterdir()}
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    third_free = sorted(set(range(len(used) + 3)) - used)[2]
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (third_free, limits[1]))
    profctl("resume")
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
    time.sleep(3)
    attach.send_signal(signal.SIGINT)
    attach.finish()

    timeline = profctl.json("timeline", "-i", "a.profd")
    assert timeline["summary"]["lost"] == timeline["summary"]["losses"]["waits_unread"]
    assert sum(loss["end_ns"] - loss["start_ns"] for loss in timeline["losses"]) > 2.9e9
    assert "could not read all of the waiting" in profctl("tree", "-i", "a.profd").output
