"""Thinning loses nothing, counts nothing twice and leaks nothing, whatever happens meanwhile."""

import contextlib
import json
import os
import random
import shutil
import signal
import socket
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import ledger, thinning, wire
from harness.containers import in_container
from harness.process import descendants, is_running, wait_until
from harness.testbed import Testbed
from harness.thinning import await_thinned, files, sequences

USER = "nobody"
SOON = ("--detail-retention", "1s")
BRIEF_COUNT = 80
REPEAT = ["sh", "-c", f'for i in $(seq {BRIEF_COUNT}); do "$0" 0.001; done']
PROGRAMS = {"roots-busy", "roots-brief", "mine-busy", "mine-brief", "boxed-brief"}
HOUR_NS = 3600 * 10**9
GAP_NOT_RUNNING = 1


def totals(tree):
    return {root["name"]: root["total_ns"] for root in tree["roots"] if root["name"] in PROGRAMS}


def ask(profctl, *flags, **options):
    return totals(profctl.json("tree", "--since", "1d", "--depth", 1, *flags, **options))


def ask_inside(testbed, pid, *arguments):
    """LeakSanitizer needs the /proc of its own PID namespace."""
    done = testbed.spawn("nsenter", "--target", pid, "--pid", "unshare", "--mount-proc",
                         testbed.profctl.path, *arguments, "--since", "1d", "--json").finish()
    return json.loads(done.output)


@pytest.fixture(scope="module")
def recorded(binaries, build):
    """Raw segments of a second each, and what they held. A container of that time is still up."""
    spin = {name: build("spin.c", name=name) for name in PROGRAMS}
    with Testbed(binaries) as testbed:
        state_dir = testbed.socket.with_suffix(".state")
        with thinning.blocked(state_dir):
            daemon = testbed.start_daemon("--frequency", 4999, *SOON)
            box = testbed.spawn(*in_container(
                "box", "sh", "-c", '"$@"; echo done; exec sleep 1000', "-", *REPEAT,
                spin["boxed-brief"]))
            for process in [testbed.spawn(*REPEAT, spin["roots-brief"]),
                            testbed.spawn(*REPEAT, spin["mine-brief"], user=USER),
                            testbed.spawn(spin["roots-busy"], 1),
                            testbed.spawn(spin["mine-busy"], 0.5, user=USER)]:
                process.finish()
            box.wait_for_output("done")
            thinning.await_stored(testbed.profctl)
            wait_until(lambda: len(files(state_dir, "ended")) >= 3, "three segments")
            answer = SimpleNamespace(state_dir=state_dir, box=descendants(box.pid)[0],
                                     totals=ask(testbed.profctl))
            answer.inside = totals(ask_inside(testbed, answer.box, "tree"))
            daemon.stop()
        assert answer.totals.keys() == PROGRAMS
        answer.last = sequences(files(state_dir)[-1])[-1]
        yield answer


@pytest.fixture
def state_dir(testbed):
    return testbed.socket.with_suffix(".state")


@pytest.fixture
def history(recorded, state_dir):
    shutil.copytree(recorded.state_dir, state_dir, dirs_exist_ok=True)
    return recorded


def repeat_hourly(recorded, state_dir, count):
    """Makes a history of the largest segment, as if from a boot in each of the last hours."""
    source = max(files(recorded.state_dir), key=lambda path: path.stat().st_size)
    _, _, epoch_ns, rest = source.name.split("_", 3)
    state_dir.mkdir(exist_ok=True)
    for number in range(1, count + 1):
        earlier_ns = int(epoch_ns) - (count + 1 - number) * HOUR_NS
        shutil.copy(source, state_dir / f"{number:010}_{uuid.uuid4().hex}_{earlier_ns}_{rest}")


def expect_whole(profctl, history):
    assert ask(profctl) == history.totals
    assert "damaged" not in profctl("dump", "--since", "1d").output


def test_kill_9_at_random_moments(testbed, history, state_dir, profctl, spawn):
    chance = random.Random(1)
    for kills_thinner in [False, True, False, True]:
        daemon = spawn(testbed.binaries / "profd", "--socket", testbed.socket, "--state-dir",
                       state_dir, "--config", "/dev/null", *SOON)
        thinner = thinning.stop_while_reading(daemon.pid)
        if chance.random() < 0.75:
            os.kill(thinner, signal.SIGCONT)
            time.sleep(chance.uniform(0, 0.005))
        if kills_thinner and is_running(thinner):
            with contextlib.suppress(ProcessLookupError):
                os.kill(thinner, signal.SIGKILL)
            assert ask(profctl) == history.totals
        daemon.kill()
        daemon.wait()
        wait_until(lambda: not is_running(thinner), "profd-thin to end")
    testbed.start_daemon(*SOON)
    await_thinned(state_dir, history.last)
    assert ask(profctl) == history.totals
    assert profctl.json("dump", "--since", "1d")["summary"]["thinned"] > 1


def test_a_stopped_thinner_dies_with_its_daemon(testbed, history):
    daemon = testbed.start_daemon(*SOON)
    thinner = thinning.stop_while_reading(daemon.pid)
    assert os.getpriority(os.PRIO_PROCESS, thinner) == min(os.nice(0) + 10, 19)
    daemon.kill()
    wait_until(lambda: not is_running(thinner), "profd-thin to end")


@pytest.fixture
def disk(state_dir, spawn):
    state_dir.mkdir()
    spawn("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", state_dir).finish()
    yield
    spawn("umount", "--lazy", state_dir).finish()


@pytest.mark.threads
@pytest.mark.parametrize("cause", ["No space left", "Killed"])
def test_a_failure_is_reported_once_and_heals(disk, testbed, history, state_dir, profctl, spawn,
                                              cause):
    daemon = testbed.start_daemon(*SOON)
    thinner = thinning.stop_while_reading(daemon.pid)
    if cause != "Killed":
        spawn("dd", "if=/dev/zero", f"of={state_dir}/filler", "bs=4k").finish(1)
    os.kill(thinner, signal.SIGKILL if cause == "Killed" else signal.SIGCONT)
    wait_until(lambda: f"cannot thin history: {cause}" in daemon.process.errors, "the warning")
    if cause != "Killed":
        assert "history is not being thinned" in profctl("status").errors
    expect_whole(profctl, history)

    (state_dir / "filler").unlink(missing_ok=True)
    wait_until(lambda: not profctl.json("status")["thinning_error"], "thinning to resume")
    await_thinned(state_dir, history.last)
    expect_whole(profctl, history)
    assert daemon.process.errors.count("cannot thin history") == 1


@pytest.mark.parametrize("script", ["rm $1/*", "rm -r $1"])
def test_removed_history_does_not_come_back(testbed, history, state_dir, profctl, spawn, script):
    daemon = testbed.start_daemon(*SOON)
    thinner = thinning.stop_while_reading(daemon.pid)
    daemon.process.send_signal(signal.SIGSTOP)
    spawn("sh", "-ec", script, "sh", state_dir).finish()
    os.kill(thinner, signal.SIGCONT)
    wait_until(lambda: not is_running(thinner), "profd-thin to end")
    daemon.process.send_signal(signal.SIGCONT)
    assert not ask(profctl)
    daemon.stop()
    assert not [path for path in files(state_dir) if sequences(path).start <= history.last]


def test_a_faulty_file_is_a_gap_or_is_read_from_another_level(testbed, recorded, state_dir,
                                                              profctl):
    repeat_hourly(recorded, state_dir, 3)
    daemon = testbed.start_daemon()
    whole = ask(profctl)
    await_thinned(state_dir, 3, keeps_detail=True)
    files(state_dir, "level0-*")[1].unlink()
    assert ask(profctl) == whole
    daemon.stop()

    files(state_dir, "level0-*")[0].unlink()
    path = files(state_dir, "level1-*")[0]
    data = path.read_bytes()
    for faulty in [data[:len(data) // 2], data[:40] + bytes(8) + data[48:]]:
        path.write_bytes(faulty)
        daemon = testbed.start_daemon()
        assert "history is damaged" in profctl("dump", "--since", "1d").output
        daemon.stop()

    path.write_bytes(data)
    files(state_dir, "level1-*")[1].unlink()
    testbed.start_daemon()
    assert "history is damaged" in profctl("dump", "--since", "1d").output
    assert ask(profctl) == {name: total_ns // 3 * 2 for name, total_ns in whole.items()}


def test_a_newer_format_is_left_alone(testbed, recorded, state_dir, profctl, spawn):
    repeat_hourly(recorded, state_dir, 3)
    newer = files(state_dir)[1]
    record = wire.field(wire.HEADER, wire.field(1, 1000))
    Path("header").write_bytes(wire.varint(len(record)) + record)
    data = newer.read_bytes()[:16] + spawn("zstd", "-c", "header").finish().output_bytes
    newer.write_bytes(data)
    testbed.start_daemon(*SOON)
    whole = ask(profctl)
    wait_until(lambda: [path.name.split("_")[-1] for path in files(state_dir)[:3]] == [
        "level1-1.profd", "ended.profd", "level1-3.profd"], "its neighbours to be thinned")
    assert newer.read_bytes() == data and ask(profctl) == whole
    assert "a later release of profd wrote it" in profctl("dump", "--since", "1d").output


def test_limits_take_detail_first_and_then_every_level(testbed, recorded, state_dir, profctl):
    def stored_bytes():
        return sum(path.stat().st_size for path in files(state_dir))

    repeat_hourly(recorded, state_dir, 8)
    daemon = testbed.start_daemon()
    whole = ask(profctl)
    await_thinned(state_dir, 8, keeps_detail=True)
    daemon.stop()

    limit = stored_bytes() * 3 // 4
    daemon = testbed.start_daemon("--max-size", f"{limit >> 10}K")
    status = profctl.json("status")
    assert status["detail_since_ns"] > status["history_since_ns"] + HOUR_NS // 2
    assert ask(profctl) == whole
    daemon.stop()
    assert stored_bytes() <= limit

    testbed.start_daemon("--retention", "150m")
    wait_until(lambda: profctl.json("status")["history_since_ns"] > time.time_ns() - 3 * HOUR_NS,
               "the levels to be cut")
    assert ask(profctl) == {name: total_ns // 4 for name, total_ns in whole.items()}


def test_a_user_and_a_container_see_their_own_time_alone(testbed, history, state_dir, profctl):
    def pooled(answer):
        return {each["name"] for each in answer["processes"] if each["pool"]} & PROGRAMS

    def count(answer, name):
        return sum(each["count"] or 0 for each in answer["processes"] if each["name"] == name)

    daemon = testbed.start_daemon(*SOON)
    await_thinned(state_dir, history.last)
    everyones = profctl.json("processes", "--since", "1d")
    assert pooled(everyones)
    assert ask(profctl, user=USER) == {
        name: total_ns for name, total_ns in history.totals.items() if "mine" in name}
    mine = profctl.json("processes", "--since", "1d", user=USER)
    assert count(mine, "mine-brief") == count(everyones, "mine-brief") > 0
    assert {each["name"] for each in mine["processes"]} & PROGRAMS == {"mine-busy", "mine-brief"}
    for flags in [b"", wire.field(4, 1), wire.field(4, 1) + wire.field(5, 1), wire.field(7, 1)]:
        request = wire.request(3, flags + wire.field(9, 1000))
        to_root, to_user = (wire.ask(daemon.socket, user, request) for user in ("root", USER))
        assert b"mine-brief" in to_user
        for word in (b"roots-", b"boxed-"):
            assert word in to_root and word not in to_user

    assert totals(ask_inside(testbed, history.box, "tree")) == history.inside
    assert history.inside == {"boxed-brief": history.totals["boxed-brief"]}
    inside = ask_inside(testbed, history.box, "processes")
    assert count(inside, "boxed-brief") == count(everyones, "boxed-brief") > 0


@pytest.mark.threads
def test_a_stalled_reader_gets_everything_while_its_files_are_thinned(testbed, recorded, state_dir):
    def count_samples(reply):
        assert {cause for kind, _, cause in ledger.events_of(reply)
                if kind == ledger.KIND_GAP} == {GAP_NOT_RUNNING}
        return sum(len(ledger.column(wire.parts(body).get(ledger.CHUNK_SAMPLES, b""),
                                     ledger.SAMPLE_TIME))
                   for kind, body in wire.records(reply) if kind == wire.CHUNK)

    repeat_hourly(recorded, state_dir, 40)
    request = wire.request(3, wire.field(2, 2 * (time.time_ns() - HOUR_NS // 2)))
    with thinning.blocked(state_dir):
        daemon = testbed.start_daemon(*SOON)
        reader = wire.connect(daemon.socket)
        reader.sendall(request)
        reader.recv(1, socket.MSG_PEEK)
        whole = wire.ask(daemon.socket, "root", request)
    wait_until(lambda: any(40 in sequences(path) for path in files(state_dir, "level1-*")),
               "the last segment to be thinned", seconds=70)
    assert count_samples(wire.read_reply(reader)) == count_samples(whole)
    await_thinned(state_dir, 40)
