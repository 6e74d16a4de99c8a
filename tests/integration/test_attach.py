"""profctl attach, to processes that were running before it, or before the daemon."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from harness.process import wait_until
from harness.terminal import open_terminal


@pytest.fixture
def target(spawn, build):
    process = spawn(build("spin.c"), 600)
    process.wait_for_output("ready")
    return process


def wait_for_rate(profctl, hz):
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == hz, f"{hz} Hz")


def wait_for_samples(profctl, count):
    goal = profctl.json("status")["samples_stored"] + count
    wait_until(lambda: profctl.json("status")["samples_stored"] >= goal, f"{count} samples")


@pytest.mark.statistical
def test_gives_whole_stacks_of_a_process_older_than_the_daemon(target, daemon, profctl):
    profile = profctl.folded("attach", target.pid, "--duration", "0.5s")
    assert profile.processes == {"spin"}
    assert profile.share("_start", "...", "main", "outer", "inner") > margin(0.99)
    assert target.poll() is None


def test_prints_the_tree_and_keeps_the_profile(daemon, target, profctl):
    done = profctl("attach", target.pid, "--duration", "300ms")
    assert f"spin (pid {target.pid})" in done.output and "inner" in done.output
    assert "inner" in profctl.folded("export", "-i", "profile.profd").functions


@pytest.mark.statistical
@pytest.mark.parametrize("flags, children_seconds", [([], 0.5), (["--no-children"], 0)])
def test_ends_when_the_process_does(daemon, profctl, spawn, build, flags, children_seconds):
    shell = spawn("sh", "-c", f"read go; {build('spin.c')} 0.5; true", stdin=subprocess.PIPE)
    attach = profctl.start("attach", shell.pid, "--format", "folded", *flags)
    wait_for_rate(profctl, 999)
    shell.stdin.close()
    profile = Profile.parse(attach.finish().output)
    assert profile.of("spin").seconds == about(children_seconds, rel=0.3)


@pytest.mark.statistical
def test_covers_children_that_were_there_already(daemon, profctl, spawn, build):
    shell = spawn("sh", "-c", f"({build('spin.c')} 3; true); true")
    shell.wait_for_output("ready")
    summary = profctl.json("attach", shell.pid, "--process", "spin")["summary"]
    assert summary["samples"] > margin(500)
    assert summary["cpu_ns"] / summary["samples"] == about(1e6, rel=0.3)


@pytest.mark.statistical
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_still_saves_the_profile(daemon, target, profctl, number):
    attach = profctl.start("attach", target.pid, "-o", "a.profd")
    wait_for_rate(profctl, 999)
    wait_for_samples(profctl, 200)
    attach.send_signal(number)
    attach.finish()
    assert profctl.folded("export", "-i", "a.profd").share("outer", "inner") > margin(0.9)
    assert target.poll() is None


def test_the_rate_is_the_highest_that_anyone_still_asks_for(daemon, target, profctl):
    slow = profctl.start("attach", target.pid, "--frequency", 500, "--json")
    wait_for_rate(profctl, 500)
    fast = profctl.start("attach", target.pid, "--frequency", 2000, "--json")
    wait_for_rate(profctl, 2000)
    fast.kill()
    wait_for_rate(profctl, 500)
    slow.kill()
    wait_for_rate(profctl, 99)


def test_a_sleeping_process_is_no_failure(daemon, profctl, spawn):
    sleeper = spawn("sh", "-c", "echo ready; read never", stdin=subprocess.PIPE)
    sleeper.wait_for_output("ready")
    done = profctl("attach", sleeper.pid, "--duration", "0.3s")
    assert "no samples" in (done.output + done.errors).lower()


@pytest.mark.statistical
def test_a_daemon_that_dies_leaves_what_had_arrived(daemon, target, profctl):
    attach = profctl.start("attach", target.pid, "--format", "folded")
    wait_for_rate(profctl, 999)
    wait_for_samples(profctl, 3000)
    daemon.kill()
    assert Profile.parse(attach.finish(1).output).of("spin").seconds > margin(0.1)
    assert "cut short" in attach.errors


def test_shows_progress_on_a_terminal(testbed, daemon, target, profctl):
    with open_terminal(testbed, profctl.path, "attach", target.pid, columns=60) as terminal:
        wait_until(lambda: re.search(r"Profiling: .* [1-9]\S* samples", terminal.text), "samples")
        terminal.press("C-c")
        shown = terminal.wait_for("exit status 0")
    assert "inner" in shown and "Profiling:" not in shown


def test_no_such_process(daemon, profctl, spawn):
    gone = spawn("true").finish()
    error = profctl("attach", gone.pid, status=1).only_error()
    assert "no such process" in error and str(gone.pid) in error
    assert not Path("profile.profd").exists()


def test_a_zombie_is_not_waited_for(daemon, profctl, spawn):
    zombie = spawn("true")
    wait_until(lambda: ") Z" in Path(f"/proc/{zombie.pid}/stat").read_text(), "its exit")
    assert profctl("attach", zombie.pid, status=None).returncode in (0, 1)


@pytest.mark.parametrize("text", ["0", "", " ", "1,0", "99999999999"])
def test_what_is_not_a_pid(profctl, text):
    assert "pgrep" in profctl("attach", text, status=2).only_error()


@pytest.mark.parametrize("text", ["0", "0s", "soon", ""])
def test_what_is_not_a_duration(profctl, target, text):
    assert profctl("attach", target.pid, "--duration", text, status=2).only_error()


def test_no_daemon(profctl, target):
    error = profctl("attach", target.pid, status=1).only_error()
    assert "profd is not running" in error and "systemctl start profd" in error


def test_another_users_process_is_refused(daemon, target, profctl):
    error = profctl("attach", target.pid, user="nobody", status=1).only_error()
    assert "sudo" in error or "root" in error
