"""History outlives the daemon and the binaries, and a reply says what it lacks."""

import os
import random
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from harness import wire
from harness.margins import margin
from harness.process import wait_until


@pytest.fixture
def start(testbed):
    return lambda *flags: testbed.start_daemon("--frequency", 999, *flags)


@pytest.fixture
def run(spawn, build):
    return lambda name: spawn(build("spin.c", name=name), 0.1).finish()


def moment(seconds):
    return datetime.fromtimestamp(seconds).astimezone().isoformat()


def segments(daemon):
    return sorted(daemon.state_dir.glob("*.profd"), key=lambda path: int(path.name.split("_")[0]))


def test_survives_a_restart_and_says_when_profd_was_not_running(start, profctl, run):
    daemon = start()
    since = moment(time.time())
    run("before")
    daemon.stop()
    stopped = time.time()
    run("unseen")
    away = time.time() - stopped
    start()
    run("after")
    profile = profctl.folded("dump", "--since", since).through("main", "outer", "inner")
    assert profile.processes == {"before", "after"}
    assert "profd was not running" in profctl("dump", "--since", since).output
    assert profctl.json("dump", "--since", since)["summary"]["gap_ns"] >= away * 1e9
    assert "profd was not running" in profctl("dump", "--since", since, "-o", "a.folded").errors


@pytest.mark.statistical
def test_keeps_names_and_lines_of_a_deleted_program(start, profctl, spawn, build):
    daemon = start()
    shutil.copy(build("spin.c"), "gone")
    spawn("./gone", 0.2).finish()
    os.unlink("gone")
    daemon.stop()
    daemon = start()
    assert profctl.folded("dump").of("gone").share("main", "outer", "inner") > margin(0.8)
    reply = wire.ask(daemon.socket, "root", wire.history_request(wire.field(3, b"gone")))
    assert b"programs/spin.c\0" in reply


def test_kill_9_at_random_moments_loses_at_most_two_seconds(testbed, profctl, spawn, build):
    """Several daemons watch one program, so that many moments take little time."""
    chance = random.Random(1)
    target = spawn(build("spin.c"), 60)
    paths = [testbed.private / f"socket-{number}" for number in range(4)]
    lives = []
    for shortest, longest in [(2.5, 3.5), (0, 1), (2.5, 3.5)]:
        daemons = [testbed.start_daemon(socket_path=path) for path in paths]
        began = time.time()
        for daemon, delay in zip(daemons, sorted(chance.uniform(shortest, longest) for _ in paths)):
            time.sleep(max(began + delay - time.time(), 0))
            lives.append((daemon.socket, began, time.time()))
            daemon.kill()
    for path in paths:
        testbed.start_daemon(socket_path=path)
        assert "damaged" not in profctl("dump", "--socket", path, "--since", "5m").output
    for path, began, killed in lives:
        asked = ["dump", "--socket", path, "--pid", target.pid, "--until", moment(killed)]
        assert profctl.json(*asked, "--since", moment(began))["summary"]["gap_ns"] <= 2e9
        if killed - began > 2:
            assert profctl.json(*asked, "--since", moment(killed - 2))["summary"]["samples"]


@pytest.fixture
def disk(testbed, spawn):
    """A small file system where the daemon will keep its history."""
    folder = testbed.socket.with_suffix(".state")
    folder.mkdir()
    spawn("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder).finish()
    yield folder
    spawn("umount", "--lazy", folder).finish()


def test_a_full_disk_costs_nothing_and_heals(disk, start, profctl, spawn, run):
    daemon = start()
    run("before")
    spawn("dd", "if=/dev/zero", f"of={disk}/filler").finish(1)
    wait_until(lambda: run("during") and profctl.json("status")["history_error"], "the error")
    run("full")
    assert "No space left" in profctl("status").errors
    assert "No space left" in daemon.process.errors
    assert profctl.folded("dump").of("full")

    (disk / "filler").unlink()
    wait_until(lambda: not profctl.json("status")["history_error"], "the recovery")
    assert "reaching the disk again" in daemon.process.errors
    daemon.stop()
    start()
    assert profctl.folded("dump").processes >= {"before", "during", "full"}
    assert "damaged" not in profctl("dump").output


def test_starts_on_a_disk_that_is_full_already(disk, start, profctl, spawn, run):
    spawn("dd", "if=/dev/zero", f"of={disk}/filler").finish(1)
    daemon = start()
    run("full")
    assert profctl.folded("dump").of("full")
    assert "No space left" in profctl("status").errors
    daemon.stop()
    assert "the newest history is lost" in daemon.process.errors


@pytest.fixture
def two_runs(start, run):
    """The first segment holds "early", and the second "late"."""
    for name in ("early", "late"):
        daemon = start()
        run(name)
        daemon.stop()
    return segments(daemon)


@pytest.mark.statistical
def test_a_flipped_byte_costs_the_rest_of_its_segment(two_runs, start, profctl):
    data = bytearray(two_runs[0].read_bytes())
    data[len(data) // 2] ^= 0x10
    two_runs[0].write_bytes(data)
    daemon = start()
    assert "history is damaged" in profctl("dump").output
    assert profctl.folded("dump").of("late").share("outer", "inner") > margin(0.7)
    assert "skipping the rest of history segment 1" in daemon.process.errors
    assert two_runs[0].read_bytes() == data


def test_a_newer_format_is_skipped_and_kept(two_runs, start, profctl, spawn):
    record = wire.field(wire.HEADER, wire.field(1, 1000))
    Path("header").write_bytes(wire.varint(len(record)) + record)
    data = two_runs[0].read_bytes()[:16] + spawn("zstd", "-c", "header").finish().output_bytes
    two_runs[0].write_bytes(data)
    daemon = start()
    assert profctl.folded("dump").processes & {"early", "late"} == {"late"}
    assert "a later release of profd wrote it" in profctl("dump").output
    assert "upgrade" in daemon.process.errors
    daemon.stop()
    assert two_runs[0].read_bytes() == data


def test_a_second_daemon_refuses(testbed, daemon, profctl, spawn):
    def second(socket, state_dir):
        return spawn(testbed.binaries / "profd", "--config", "/dev/null", "--socket", socket,
                     "--state-dir", state_dir).finish(1).only_error()

    assert f"already using {daemon.state_dir}" in second("other", daemon.state_dir)
    assert f"answers on {daemon.socket}" in second(daemon.socket, "other")
    assert profctl.json("status")["pid"] == daemon.pid


@pytest.mark.threads
def test_retention_by_age(start, profctl, run):
    daemon = start("--retention", "2s")
    run("early")
    assert profctl.folded("dump").of("early")
    first = segments(daemon)[0].name.split("_")[0]
    wait_until(lambda: run("late") and not profctl.folded("dump").of("early"), "it to age")
    assert not list(daemon.state_dir.glob(f"{first}_*"))
    assert profctl.folded("dump").of("late")
    assert "does not go back that far" in profctl("dump").output
    assert not profctl("status").errors


def test_retention_by_size_is_warned_of(start, profctl, spawn, run):
    daemon = start("--max-size", "64K", "--frequency", 5000)
    run("early")
    churn = spawn("sh", "-c", "while :; do ls -lR /usr/include/linux; done > /dev/null")
    wait_until(lambda: profctl.json("status")["history_cut_short"], "the limit")
    churn.kill()
    assert "raise max-size" in profctl("status").errors
    daemon.stop()
    assert sum(path.stat().st_size for path in segments(daemon)) <= 96 << 10


def test_replies_and_new_segments_have_the_hosts_current_name(testbed, profctl, spawn):
    daemon = testbed.start_daemon(wrapper=["unshare", "--uts"])
    spawn("nsenter", "--uts", "--target", daemon.pid, "hostname", "renamed-host").finish()
    assert profctl.json("dump")["summary"]["host"] == "renamed-host"
    wait_until(lambda: len(segments(daemon)) > 1, "a new segment")
    daemon.stop()
    hosts = [profctl.json("tree", "-i", path)["summary"]["host"] for path in segments(daemon)]
    assert (hosts[0], hosts[-1]) == (os.uname().nodename, "renamed-host")
