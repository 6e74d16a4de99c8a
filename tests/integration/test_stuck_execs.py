"""An exec that never ends blocks whoever reads its process's stat or namespaces in /proc.

Files that never answer are mounted in their place.
"""

import contextlib
import os
import signal
import socket
from pathlib import Path

import pytest

from harness import wire
from harness.faults import expect_health
from harness.margins import margin
from harness.namespace import bind_mount
from harness.process import descendants, wait_until
from harness.stuck_mount import stuck_mount

CONTAINER = "unshare", "--pid", "--fork", "--kill-child"
FIRST_UID = 200_000


@pytest.mark.threads
@pytest.mark.parametrize("wrapper", [(), CONTAINER], ids=["host", "container"])
def test_a_client_that_is_stuck_holds_up_nobody(testbed, daemon, spawn, build, wrapper):
    def connections():
        return Path("/proc/net/unix").read_text().count(f" {daemon.socket}\n") - 1

    wait_until(lambda: not connections(), "earlier clients to go")
    daemon.process.send_signal(signal.SIGSTOP)
    client = spawn(*wrapper, testbed.binaries / "profctl", "dump", "--json")
    wait_until(connections, "the client to connect")
    [pid] = descendants(client.pid) or [client.pid]
    os.kill(pid, signal.SIGSTOP)
    with stuck_mount(testbed, build("spin.c"), "everything") as mount:
        Path("ns").mkdir()
        Path("ns/pid").symlink_to(mount.folder / "0")
        mount.begin_to_fail()
        with bind_mount(Path("ns"), f"/proc/{pid}/ns"):
            daemon.process.send_signal(signal.SIGCONT)
            expect_health(testbed, build)
        assert mount.server.poll() is None
    os.kill(pid, signal.SIGCONT)
    client.finish(1 if wrapper else 0)
    assert ("stuck in an exec" in client.errors) == bool(wrapper)


@pytest.mark.statistical
@pytest.mark.parametrize("stuck_uids, uid", [
    ([0], 0),
    ([FIRST_UID], FIRST_UID),
    (range(FIRST_UID, FIRST_UID + 70), FIRST_UID + 70),
], ids=["root", "same-user", "70-users"])
def test_other_processes_are_still_found(testbed, profctl, spawn, build, stuck_uids, uid):
    def start(user, *command):
        process = spawn("setpriv", "--reuid", user, "--regid", user, "--clear-groups", *command)
        process.wait_for_output("ready")
        return process

    asleep = "sh", "-c", "echo ready; exec sleep 60"
    os.mkfifo("fifo")
    with contextlib.ExitStack() as mounts:
        for stuck in [start(each, *asleep) for each in stuck_uids]:
            mounts.enter_context(bind_mount(Path("fifo"), f"/proc/{stuck.pid}/stat"))
        sleeper, spinner = start(uid, *asleep), start(uid, build("spin.c"), 30)
        testbed.start_daemon()
        profctl("attach", sleeper.pid, "--duration", "0.1s")
        profile = profctl.folded("attach", spinner.pid, "--duration", "0.3s").of("spin")
        assert profile.share("_start", "...", "main", "outer", "inner") > margin(0.8)


def test_a_client_that_has_gone_is_not_taken_for_the_hosts(daemon):
    """Or a container could see outside itself, by leaving its connection to a child."""
    with socket.socket(socket.AF_UNIX) as client:
        daemon.process.send_signal(signal.SIGSTOP)
        if not (child := os.fork()):
            os._exit(client.connect_ex(str(daemon.socket)))
        assert os.waitpid(child, 0)[1] == 0
        daemon.process.send_signal(signal.SIGCONT)
        client.sendall(wire.history_request())
        assert "cannot tell your PID namespace" in wire.failure(wire.read_reply(client))
