"""Clients that misbehave are refused or dropped, while others are served and sampling goes on."""

import contextlib
import os
import random
import resource
import select
import signal
import socket
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import ledger, wire
from harness.process import wait_until

RUDE, POLITE = "daemon", "nobody"


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def others_are_served(daemon, profctl, spawn, build):
    def check():
        pid = spawn(build("spin.c"), 0.1, user=POLITE).finish().pid
        for user in (POLITE, "root"):
            assert profctl.folded("dump", "--pid", pid, user=user).through("outer", "inner")
    return check


def sent(daemon, data, user=RUDE):
    client = wire.connect(daemon.socket, user)
    client.sendall(data)
    return client


def test_one_that_never_reads(daemon, profctl, spawn, build, others_are_served):
    target = spawn(build("spin.c"), 30, user=RUDE)
    target.wait_for_output("ready")
    clients = [sent(daemon, wire.follow_request(target.pid)) for _ in range(20)]
    clients += [sent(daemon, wire.history_request()) for _ in range(20)]
    others_are_served()
    for client in clients:
        client.close()
    wait_until(lambda: profctl.json("status")["connections"] == 1, "the connections to be freed")


def test_one_that_falls_behind_is_told_of_all_that_it_missed(daemon, profctl, spawn, build):
    regions = 900_000  # far more than its backlog holds
    client = sent(daemon, wire.follow_request(), "root")
    spawn(build.with_libprofd("marked.c"), "steady", regions).finish()
    spawn("true").finish()
    profctl("suspend")
    profctl("resume")
    client.sendall(wire.STOP_REQUEST)

    kinds, losses = Counter(), Counter()
    for kind, value, cause in ledger.events_of(wire.read_reply(client)):
        kinds[kind] += 1
        losses[cause] += value * (kind == ledger.KIND_LOSS)
    assert kinds[ledger.KIND_REGION] + losses[ledger.CAUSE_MARKS] == regions
    assert losses[ledger.CAUSE_SLOW_READER] and losses[ledger.CAUSE_SIDEBAND]
    assert kinds[ledger.KIND_GAP] == 1


def test_half_a_frame_is_dropped_in_time(daemon, others_are_served):
    clients = [sent(daemon, wire.history_request()[:-2]), sent(daemon, b"\x80"), sent(daemon, b"")]
    others_are_served()
    assert [wire.read_reply(client) for client in clients] == [b""] * 3


def test_half_a_frame_and_then_no_more_is_told_so(daemon):
    client = sent(daemon, wire.history_request()[:-2])
    client.shutdown(socket.SHUT_WR)
    assert "cut short" in wire.failure(wire.read_reply(client))


@pytest.mark.parametrize("data, reason", [
    (wire.varint(4 << 30), "cannot read the request"),
    (b"\xff" * 20, "cannot read the request"),
    (b"\x03\xff\xff\xff", "cannot read the request"),
    (wire.request(99), "does not know this request"),
    (wire.history_request() * 2, "one request"),
    (wire.history_request(wire.field(3, b"*a") * 1000), "at most 256"),
    (wire.history_request(wire.field(5, b"*" * 20000)), "at most 256"),
], ids=["4GB", "endless-length", "garbage", "unknown", "two", "many-patterns", "long-pattern"])
def test_a_bad_request_is_told_why(daemon, profctl, data, reason):
    assert reason in wire.failure(wire.ask(daemon.socket, RUDE, data))
    profctl("status", user=RUDE)


def test_damaged_requests_harm_nobody(daemon, others_are_served):
    chance = random.Random(1)
    extremes = wire.field(1, 2**64 - 1) + wire.field(2, 2**64 - 2)
    for _ in range(200):
        data = bytearray(chance.choice([wire.STATUS_REQUEST, wire.follow_request(1),
                                        wire.request(3, extremes), wire.request(4, extremes)]))
        data[chance.randrange(len(data))] = chance.randrange(256)
        with sent(daemon, data) as client:
            select.select([client], [], [], 0.002)
    others_are_served()


def test_a_thousand_connections(daemon, profctl, others_are_served):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    clients = [wire.connect(daemon.socket, RUDE) for _ in range(1000)]
    assert "64 connections" in wire.failure(wire.read_reply(clients.pop()))
    assert "64 connections" in profctl("status", user=RUDE, status=1).only_error()
    assert profctl.json("status")["connections"] == 65
    others_are_served()
    for client in clients:
        client.close()
    wait_until(lambda: profctl("status", user=RUDE, status=None).returncode == 0, "a free place")
    assert len(list(Path(f"/proc/{daemon.pid}/fd").iterdir())) < 500


def lingering(listener):
    """A socket whose last close waits ten minutes for a peer that never reads."""
    tcp = socket.create_connection(listener.getsockname())
    tcp.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            tcp.send(bytes(1 << 16))
    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
    return tcp


@pytest.mark.threads
@pytest.mark.parametrize("held, before, others, flags", [
    (0, b"", 0, 0),
    (0, b"", 252, 0),
    (0, b"\x7f", 0, 0),
    (0, b"\x7f", 0, socket.MSG_OOB),
    (0, b"\xff" * 20000, 0, 0),
    (64, b"", 0, 0),
], ids=["first", "last-of-many", "mid-request", "out-of-band", "never-read", "refused"])
def test_a_descriptor_that_is_slow_to_close(daemon, held, before, others, flags):
    def is_all_closed():
        found = set()
        for path in folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                found.add(os.readlink(path))
        return not found & passed and Path("/proc/net/unix").read_text().count(ours) == 1

    folder, ours, passed = Path(f"/proc/{daemon.pid}/fd"), f" {daemon.socket}\n", set()
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as spare:
        # It is stopped until we have let go, so that the last reference is its own.
        os.kill(daemon.pid, signal.SIGSTOP)
        try:
            idle = [wire.connect(daemon.socket, RUDE) for _ in range(held)]
            clients = [sent(daemon, before) for _ in range(5)]
            for client in clients:
                with lingering(listener) as tcp:
                    passed.add(os.readlink(f"/proc/self/fd/{tcp.fileno()}"))
                    fds = struct.pack(f"{others + 1}i", *[spare.fileno()] * others, tcp.fileno())
                    client.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, fds)], flags)
                client.shutdown(socket.SHUT_WR)
        finally:
            os.kill(daemon.pid, signal.SIGCONT)
        for client in clients:
            client.settimeout(20)
            assert wire.failure(wire.read_reply(client))
        polite = sent(daemon, wire.STATUS_REQUEST, POLITE)
        polite.settimeout(20)
        assert wire.STATUS in dict(wire.records(wire.read_reply(polite)))
        for client in idle:
            client.close()
        wait_until(is_all_closed, "all of them to be closed")


def test_asking_for_everything_again_and_again(daemon, profctl, spawn, others_are_served):
    loop = 'until [ -e enough ]; do "$0" dump --since 1d > /dev/null 2>&1; echo $?; done'
    askers = [spawn("sh", "-c", loop, profctl.path, user=RUDE) for _ in range(6)]
    wait_until(lambda: all(asker.output for asker in askers), "each to have asked")
    others_are_served()
    # Killing the shells would leave their clients writing to a cache that is being removed.
    Path("enough").touch()
    assert {line for asker in askers for line in asker.finish().output.split()} <= {"0", "1"}
    assert profctl.json("status")["lost"] == 0
