"""Ordinary users profile their own processes through the system daemon, and see nothing else."""

import os
import pwd
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import ledger, wire
from harness.margins import margin
from harness.namespace import bind_mount
from harness.process import wait_until

USER, OTHER = "nobody", "daemon"
AS_USER = ["setpriv", "--reuid", USER, "--regid", "nogroup", "--clear-groups"]


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def secretive(build):
    return lambda word: build("secretive.c", f"-DSECRET={word}_function", name=f"{word}-name")


@pytest.fixture
def setuid_program(testbed, secretive, spawn):
    """On a file system of its own, since /tmp may be mounted nosuid."""
    folder = testbed.folder / "setuid"
    folder.mkdir()
    spawn("mount", "-t", "tmpfs", "tmpfs", folder).finish()
    program = Path(shutil.copy(secretive("veiled"), folder))
    shutil.chown(program, OTHER)
    program.chmod(0o4755)
    yield program
    spawn("umount", "--lazy", folder).finish()


@pytest.mark.statistical
def test_record_attach_and_dump(daemon, profctl, spawn, build):
    program = build("spin.c")
    recorded = profctl.folded("record", "--", program, 0.2, user=USER)
    target = spawn(program, 30, user=USER)
    target.wait_for_output("ready")
    attached = profctl.folded("attach", target.pid, "--duration", "0.4s", user=USER)
    dumped = profctl.folded("dump", "--pid", target.pid, user=USER)
    for profile in (recorded, attached, dumped):
        assert profile.of("spin").share("_start", "...", "main", "outer", "inner") > margin(0.8)


def test_is_told_that_the_answer_is_partial(daemon, profctl, spawn, build):
    spawn(build("spin.c"), 0.1, user=USER).finish()
    assert "your own processes only" in profctl("dump", user=USER).output
    assert "your own processes only" in profctl("status", user=USER).output
    assert profctl.json("dump", user=USER)["summary"]["own_processes_only"]
    assert not profctl.json("dump")["summary"]["own_processes_only"]


def test_kernel_frames_are_folded(daemon, profctl, spawn):
    spawn("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=300", user=USER).finish()
    whole = profctl.folded("dump").of("dd")
    folded = profctl.folded("dump", user=USER).of("dd")
    assert any(len(stack.kernel) > 2 for stack in whole.stacks)
    assert {stack.kernel for stack in folded.stacks} - {()} == {("[kernel]_[k]",)}
    assert folded.seconds == pytest.approx(whole.seconds, rel=0.01)
    assert b"urandom_read" not in wire.ask(daemon.socket, USER, wire.history_request())


def test_no_byte_of_a_reply_is_anothers(daemon, spawn, secretive, setuid_program):
    programs = {word: secretive(word) for word in ("mine", "roots", "theirs", "hidden")}
    followers = {user: wire.connect(daemon.socket, user) for user in (USER, "root")}
    for follower in followers.values():
        follower.sendall(wire.follow_request())
        follower.recv(1, socket.MSG_PEEK)
    for process in [spawn(programs["mine"], 0.1, user=USER), spawn(programs["roots"], 0.1),
                    spawn(programs["theirs"], 0.1, user=OTHER),
                    spawn(programs["hidden"], 0.1, "hide", user=USER),
                    spawn(setuid_program, 0.1, user=USER)]:
        process.finish()

    def replies(user):
        followers[user].sendall(wire.STOP_REQUEST)
        return [wire.read_reply(followers[user]),
                wire.ask(daemon.socket, user, wire.history_request()),
                wire.ask(daemon.socket, user, wire.history_request(outline=True))]

    for to_root, to_user in zip(replies("root"), replies(USER)):
        assert b"mine-name" in to_user
        for word in (b"roots", b"theirs", b"veiled"):
            assert word + b"-name" in to_root and word not in to_user
        assert b"hidden_function" not in to_user


def test_no_wait_of_a_reply_is_anothers(daemon, spawn, secretive, setuid_program):
    """From `since_ns` on, the programs only wait for their input."""
    reader, writer = os.pipe()
    mine, roots, theirs, hidden = map(secretive, ("mine", "roots", "theirs", "hidden"))
    processes = [spawn(mine, 0, user=USER, stdin=reader), spawn(roots, 0, stdin=reader),
                 spawn(theirs, 0, user=OTHER, stdin=reader),
                 spawn(hidden, 0, "hide", user=USER, stdin=reader),
                 spawn(setuid_program, 0, user=USER, stdin=reader)]
    for process in processes:
        process.wait_for_output("done")
    since_ns = time.time_ns()
    followers = {user: wire.connect(daemon.socket, user) for user in (USER, "root")}
    for follower in followers.values():
        follower.sendall(wire.follow_request(wall=True))
        follower.recv(1, socket.MSG_PEEK)
    pids = {process.pid for process in processes}

    def has_their_waits():
        reply = wire.ask(daemon.socket, "root", wire.waits_request(since_ns))
        return pids <= ledger.threads_of(reply) and b"pipe_read" in reply

    wait_until(has_their_waits, "their waits")

    def replies(user):
        followers[user].sendall(wire.STOP_REQUEST)
        return [wire.read_reply(followers[user]),
                wire.ask(daemon.socket, user, wire.waits_request(since_ns)),
                wire.ask(daemon.socket, user, wire.waits_request(since_ns, waits_only=True))]

    for to_root, to_user in zip(replies("root"), replies(USER)):
        assert ledger.threads_of(to_root) >= pids
        assert ledger.threads_of(to_user) == {processes[0].pid}
        for word in (b"roots", b"theirs", b"veiled", b"pipe_read"):
            assert word in to_root and word not in to_user
    os.close(reader)
    os.close(writer)


def test_a_shared_file_does_not_show_anothers_path_to_it(daemon, profctl, spawn, build):
    Path("confidential").mkdir(0o700)
    shutil.copy(build("spin.c"), "confidential/roots-name")
    os.link("confidential/roots-name", "mine")
    spawn("confidential/roots-name", 30).wait_for_output("ready")
    spawn("./mine", 0.2, user=USER).finish()
    reply = wire.ask(daemon.socket, USER, wire.history_request())
    assert b"inner" in reply
    assert b"confidential" not in reply and b"roots-name" not in reply


def test_anothers_ancestor_is_a_pid_and_a_name(daemon, spawn, secretive):
    shutil.copy("/bin/sh", "roots-shell")
    spawn("./roots-shell", "-c", '"$@"; :', "-", *AS_USER, secretive("mine"), 0.1).finish()
    reply = wire.ask(daemon.socket, USER, wire.history_request())
    assert b"\0roots-shell\0" in reply and b"/roots-shell" not in reply
    uids = {uid for kind, chunk in wire.records(reply) if kind == wire.CHUNK
            for uid in wire.numbers(wire.parts(wire.parts(chunk).get(10, b"")).get(8, b""))}
    assert uids == {pwd.getpwnam(USER).pw_uid, 2**32 - 1}


@pytest.mark.parametrize("kind", ["setuid", "hide", "late"])
def test_attach_refuses_ones_own_guarded_process(daemon, profctl, spawn, secretive, setuid_program,
                                                 kind):
    program = setuid_program if kind == "setuid" else secretive("hidden")
    target = spawn(program, 0.02, kind, user=USER, stdin=subprocess.PIPE)
    target.wait_for_output("done")
    refusal = profctl("attach", target.pid, "--duration", "0.1s", user=USER, status=1).only_error()
    assert "is setuid" in refusal and "sudo" in refusal
    profctl("attach", target.pid, "--duration", "0.1s", "--format", "folded")


def test_record_leaves_out_a_setuid_command(daemon, profctl, setuid_program):
    recorded = profctl.folded("record", "--", setuid_program, 0.1, user=USER)
    assert "veiled-name" not in recorded.processes
    assert "veiled-name" in profctl.folded("dump").processes


def test_group_profd_sees_everything(testbed, profctl, spawn, build):
    groups = testbed.folder / "group"
    groups.write_text("root:x:0:\nprofd:x:54321:\n")
    with bind_mount(groups, "/etc/group"):
        testbed.start_daemon()
    target = spawn(build("spin.c"), 30)
    target.wait_for_output("ready")

    def attach(*group_flags):
        return spawn("setpriv", "--reuid", USER, *group_flags, profctl.path, "attach", target.pid,
                     "--duration", "0.3s", "--frequency", 2000, "--format", "folded")

    assert "outer;inner" in attach("--regid=1", "--groups=7,54321").finish().output
    assert "outer;inner" in attach("--regid=54321", "--clear-groups").finish().output
    assert "group profd" in attach("--regid=1", "--groups=7,54320").finish(1).only_error()


def test_the_rate_is_limited(daemon, profctl):
    done = profctl("record", "--frequency", 1000, "--", "touch", "ran", user=USER, status=1)
    assert "at most 999" in done.only_error()
    assert not Path("ran").exists()


def test_history_on_disk_is_roots_alone(daemon, profctl):
    profctl("dump")
    daemon.stop()
    paths = [daemon.state_dir, *daemon.state_dir.iterdir()]
    assert len(paths) > 2 and not any(path.stat().st_mode & 0o077 for path in paths)
