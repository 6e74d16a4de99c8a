"""profctl record, through a private daemon and through one that is running."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from harness.process import descendants, is_running, proc_fields, wait_until
from harness.terminal import open_terminal


@pytest.fixture(params=["private", "running"])
def either_daemon(request, testbed):
    if request.param == "running":
        testbed.start_daemon()


def profd_processes(record):
    return [pid for pid in descendants(record.pid)
            if Path(f"/proc/{pid}/exe").resolve().name in ("profd", "profd-worker")]


@pytest.mark.statistical
def test_prints_the_tree_and_keeps_the_profile(either_daemon, profctl, build):
    done = profctl("record", "--", build("spin.c"), 0.3)
    places = [done.output.index(name) for name in ("ready", "main", "outer", "inner")]
    assert places == sorted(places)
    assert "-i profile.profd" in done.errors
    assert "\x1b" not in done.output + done.errors
    kept = profctl.folded("export", "-i", "profile.profd")
    assert kept.share("_start", "...", "main", "outer", "inner") > margin(0.9)


def test_an_earlier_profile_is_moved_aside(profctl, build):
    Path("profile.profd").write_text("earlier")
    profctl("record", "--", build("spin.c"), 0.05)
    assert Path("profile.profd.old").read_text() == "earlier"
    assert "spin" in profctl.folded("export", "-i", "profile.profd").processes


def test_holds_the_command_and_nothing_else(either_daemon, profctl, spawn, build):
    spawn(build("spin.c", name="bystander"), 60).wait_for_output("ready")
    profile = profctl.folded("record", "--", build("spin.c"), 0.3)
    assert "spin" in profile.processes
    assert profile.where(lambda stack: stack.user).processes == {"spin"}


@pytest.mark.statistical
def test_follows_children_unless_told_not_to(profctl, build):
    command = ["--", "sh", "-c", f"({build('spin.c')} 0.3; true); true"]
    assert profctl.folded("record", *command).of("spin").seconds > margin(0.2)
    assert "spin" not in profctl.folded("record", "--no-children", *command).processes


def test_does_not_wait_for_what_the_command_leaves_running(profctl, build):
    script = f"{build('spin.c', name='left')} 600 & {build('spin.c')} 0.2; echo $! > pid"
    assert {"left", "spin"} <= profctl.folded("record", "--", "sh", "-c", script).processes
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)


@pytest.mark.statistical
@pytest.mark.parametrize("flags, hz", [([], 999), (["--frequency", "250"], 250),
                                       (["--frequency", " 3000 Hz"], 3000)])
def test_frequency_changes_the_samples_and_not_the_time(either_daemon, profctl, build, flags, hz):
    summary = profctl.json("record", *flags, "--", build("spin.c"), 1)["summary"]
    assert summary["samples"] == about(hz, rel=0.3)
    assert summary["cpu_ns"] == about(1e9, rel=0.3)


def test_a_format_has_standard_output_to_itself(profctl, build):
    done = profctl("record", "--format", "folded", "--", build("spin.c"), 0.1)
    assert "ready" in done.errors
    assert "inner" in Profile.parse(done.output).functions
    assert not os.listdir()


def test_the_command_has_our_streams_and_no_other_descriptor(profctl):
    Path("input").write_text("typed\n")
    with open("input") as stdin:
        done = profctl("record", "-o", "a.profd", "--", "sh", "-c", "cat; ls /proc/$$/fd",
                       stdin=stdin)
    assert done.output.split() == ["typed", "0", "1", "2"]


def test_the_command_has_the_signals_that_it_would_have_had(profctl, spawn):
    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    done = profctl("record", "-o", "a.profd", "--", *command)
    assert done.output == spawn(*command).finish().output


def test_options_after_the_command_are_its_own(profctl):
    done = profctl("record", "-o", "a.profd", "echo", "--json", "--", "--help")
    assert done.output == "--json -- --help\n"


def test_the_command_reaches_the_same_daemon(either_daemon, profctl):
    done = profctl("record", "-o", "a.profd", "--", profctl.path, "status", "--json")
    assert json.loads(done.output)["current_frequency_hz"] == 999


@pytest.mark.statistical
def test_user_runs_the_command_as_that_user(profctl, build):
    nobody = pwd.getpwnam("nobody")
    script = f"id -u; id -G; echo $HOME; {build('spin.c')} 0.2"
    done = profctl("record", "--user", "nobody", "-o", "a.folded", "--", "sh", "-c", script)
    assert done.output.split()[:3] == [str(nobody.pw_uid), str(nobody.pw_gid), nobody.pw_dir]
    profile = Profile.parse(Path("a.folded").read_text())
    assert profile.of("spin").share("outer", "inner") > margin(0.9)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("exit 127", 127),
                                            ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
def test_exits_with_the_commands_status(profctl, script, status):
    profctl("record", "--", "sh", "-c", script, status=status)
    assert "summary" in profctl.json("tree", "-i", "profile.profd")


def test_exit_status_survives_an_ignored_sigchld(profctl):
    profctl("record", "--", "sh", "-c", "exit 7", status=7,
            preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


@pytest.mark.parametrize("command, status, says", [
    ("no-such-command", 127, "command not found"),
    ("./plain", 126, "Permission denied"),
    ("/tmp", 126, "Permission denied"),
    ("./orphan-script", 127, "interpreter"),
    ("orphan-script", 127, "./orphan-script"),
])
def test_a_command_that_cannot_run(profctl, command, status, says):
    Path("plain").touch()
    Path("orphan-script").write_text("#!/no/such/shell\n")
    Path("orphan-script").chmod(0o755)
    error = profctl("record", "--", command, status=status).only_error()
    assert command in error and says in error
    assert not Path("profile.profd").exists()


def test_a_closed_folder_in_path_does_not_hide_that_a_command_is_missing(profctl, testbed):
    Path("closed").mkdir(0o700)
    done = profctl("record", "--user", "nobody", "--", "no-such-command", status=127,
                   env={"PATH": f"{testbed.folder}/closed:/usr/bin"})
    assert "command not found" in done.only_error()


@pytest.mark.parametrize("flags, user, status, says", [
    ([], "nobody", 1, "sudo"),
    (["--user", "root"], "nobody", 1, "sudo"),
    (["--user", "no-such-user"], "", 2, "no-such-user"),
    (["-o", "no/such/folder.profd"], "", 1, "no/such"),
    (["--format", "jpeg"], "", 2, "folded"),
    (["--since", "teatime"], "", 2, "teatime"),
    *[(["--frequency", text], "", 2, "10000") for text in ("0", "10001", "-5", "9.5", "fast", "")],
])
def test_refuses_before_it_runs_the_command(profctl, flags, user, status, says):
    done = profctl("record", *flags, "--", "touch", "ran", user=user, status=status)
    assert says in done.only_error()
    assert not os.listdir()


def test_root_without_capabilities_gets_the_daemons_reason_alone(profctl, spawn):
    done = spawn("setpriv", "--bounding-set=-all", profctl.path, "record", "--", "touch", "ran")
    error = done.finish(1).only_error()
    assert "CAP_" in error or "root" in error
    assert not os.listdir()


def test_a_private_daemon_that_dies_at_once(profctl, spawn):
    shutil.copy(profctl.path, "profctl")
    Path("profd").write_text("#!/bin/sh\nkill -KILL $$\n")
    Path("profd").chmod(0o755)
    assert "Killed" in spawn("./profctl", "record", "--", "touch", "ran").finish(1).only_error()
    assert not Path("ran").exists()


@pytest.mark.statistical
@pytest.mark.parametrize("send", [os.killpg, os.kill])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_still_gives_the_profile(profctl, build, send, number):
    script = f"{build('spin.c')} 0.2; echo halfway; exec sleep 600"
    record = profctl.start("record", "--", "sh", "-c", script, start_new_session=True)
    record.wait_for_output("halfway")
    send(record.pid, number)
    assert "inner" in record.finish(128 + number).output
    assert profctl.folded("export", "-i", "profile.profd").of("spin").seconds > margin(0.1)


def test_a_second_interrupt_stops_waiting_for_the_command(profctl, build):
    script = f"trap '' INT; echo $$ > pid; exec {build('spin.c')} 600"
    record = profctl.start("record", "--", "sh", "-c", script)
    record.wait_for_output("ready")
    record.send_signal(signal.SIGINT)
    time.sleep(0.5)
    assert record.poll() is None
    record.send_signal(signal.SIGINT)
    record.finish(130)
    pid = int(Path("pid").read_text())
    os.kill(pid, signal.SIGKILL)
    assert f"pid {pid}" in record.errors and "inner" in record.output


@pytest.mark.parametrize("ending", ["exit", "kill -9"])
def test_no_private_daemon_or_worker_outlives_it(profctl, build, ending):
    script = f"{build('spin.c')} 0.5; echo halfway; exec cat"
    record = profctl.start("record", "--", "sh", "-c", script, stdin=subprocess.PIPE)
    record.wait_for_output("halfway")
    started = wait_until(lambda: len(found := profd_processes(record)) > 1 and found, "workers")
    with record.stdin:
        if ending == "kill -9":
            record.kill()
            wait_until(lambda: not any(map(is_running, started)), "the daemon and workers to end")
    record.finish(None)
    wait_until(lambda: not any(map(is_running, started)), "the workers to end", seconds=5)


def test_a_daemon_that_dies_costs_neither_the_command_nor_the_samples_so_far(profctl, build):
    script = f"{build('spin.c')} 3; echo halfway; cat; echo finished"
    record = profctl.start("record", "--", "sh", "-c", script, stdin=subprocess.PIPE)
    record.wait_for_output("halfway")
    [daemon] = [pid for pid in profd_processes(record)
                if int(proc_fields(pid)["PPid"]) == record.pid]
    os.kill(daemon, signal.SIGKILL)
    record.stdin.close()
    record.finish(1)
    assert "finished" in record.output and "spin" in record.output
    assert "cut short" in record.errors and "Killed" in record.errors


def test_progress_leaves_the_commands_lines_alone(testbed, profctl, build):
    script = f"seq 40; printf 'a prompt: '; {build('spin.c')} 600 > /dev/null"
    with open_terminal(testbed, profctl.path, "record", "--", "sh", "-c", script) as terminal:
        lines = terminal.wait_for("Profiling:").splitlines()
        assert [line.strip() for line in lines[:41]] == [*map(str, range(1, 41)), "a prompt:"]
        terminal.press("C-c")
        shown = terminal.wait_for("exit status 130")
    assert "inner" in shown and "Profiling:" not in shown
