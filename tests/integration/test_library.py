"""libprofd as a guest in someone's program, and its ring as foreign input to the daemon."""

import fcntl
import mmap
import multiprocessing
import os
import random
import socket
import struct
import subprocess
import time
from collections import Counter
from string import ascii_lowercase

import pytest

from harness import wire
from harness.margins import about, margin
from harness.process import wait_until
from harness.programs import INCLUDE, LIBRARY

CALLS = {"profd_mark", "profd_begin", "profd_end", "profd_suspend", "profd_resume"}

# The first version of common/mark-ring.h, which programs built with it will always speak.
RING_BYTES, HEAD_AT, SPILLED_AT, CELLS_AT, CELL_COUNT = 2162880, 128, 144, 65728, 1 << 17
TEXT, MOMENT, BEGIN, END, THREAD_SUSPEND, PROCESS_RESUME, OPTIONAL = 1, 2, 3, 4, 5, 8, 128
THREAD_EXIT = 9
CREATED_AT, TAIL_AT = 8, 64
RING_REQUEST = wire.request(6)


@pytest.fixture
def marked(build):
    return build.with_libprofd("marked.c")


def record(profctl, *command):
    return profctl("record", "-o", "run.profd", "--", *command)


def marks(profctl, *flags):
    return profctl.json("timeline", *flags)["marks"]


def regions(profctl):
    return {each["name"]: each for each in profctl.json("regions", "-i", "run.profd")["regions"]}


def test_exports_five_calls_and_needs_only_libc():
    shared = LIBRARY / "libprofd.so.0"
    assert set(subprocess.check_output(["nm", "-Dj", "--defined-only", shared], text=True)
               .split()) == CALLS
    lines = subprocess.check_output(["objdump", "-p", shared], text=True).splitlines()
    assert [line.split() for line in lines if "NEEDED" in line or "SONAME" in line] == [
        ["NEEDED", "libc.so.6"], ["SONAME", "libprofd.so.0"]]


@pytest.mark.parametrize("compiler, standard", [("gcc", "c89"), ("g++", "c++98")])
@pytest.mark.parametrize("linked", [LIBRARY / "libprofd.a", "-DPROFD_DISABLE"])
def test_header_suits_strict_c_and_cpp(spawn, testbed, compiler, standard, linked):
    (testbed.folder / "user.c").write_text("""#include <profd.h>
        int main(void) {
            const char *name = "name";
            profd_mark(name); profd_begin("region"); profd_end();
            profd_suspend(PROFD_THREAD); profd_resume(PROFD_PROCESS);
            return 0;
        }\n""")
    spawn(compiler, f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}",
          "user.c", linked).finish()
    spawn("./a.out").finish()


def test_without_a_daemon_it_is_silent_unless_asked(spawn, marked, testbed):
    assert spawn(marked, "keeps_errno").finish().errors == ""
    errors = spawn(marked, "keeps_errno", env={"PROFD_DEBUG": "1"}).finish().errors
    assert f"until profd answers at {testbed.socket}: No such file or directory" in errors


def test_with_a_daemon_errno_is_kept(daemon, spawn, marked):
    assert spawn(marked, "keeps_errno", env={"PROFD_DEBUG": "1"}).finish().errors == ""


def test_a_limit_on_file_size_does_not_kill_the_program(daemon, spawn, marked):
    run = spawn("prlimit", "--fsize=4096", marked, "keeps_errno", env={"PROFD_DEBUG": "1"})
    assert "cannot make a ring: File too large" in run.finish().errors


@pytest.mark.parametrize("static", [False, True])
def test_odd_names_and_unmatched_ends(profctl, build, static):
    record(profctl, build.with_libprofd("marked.c", static=static), "names")
    assert [mark["name"] for mark in marks(profctl, "-i", "run.profd")] == [
        "[unnamed]", "x" + "é" * 49, *(ascii_lowercase[-length:] for length in range(1, 27))]
    found = regions(profctl)
    assert {name: each["count"] for name, each in found.items()} == {"outer": 1, "inner": 1}
    assert found["outer"]["total_ns"] - 20e6 >= found["inner"]["total_ns"] >= 20e6


@pytest.mark.parametrize("scene, expected, processes", [
    ("closes", {"before": 1, "after": 1}, 1),
    ("forks", {"parent": 1, "child": 1}, 2),
    ("brief", {"brief": 40}, 40),
    ("race", {"together": 4000}, 1),
])
def test_no_mark_is_missed(profctl, marked, scene, expected, processes):
    record(profctl, marked, scene)
    found = marks(profctl, "-i", "run.profd")
    assert Counter(mark["name"] for mark in found) == expected
    assert len({mark["pid"] for mark in found}) == processes


def test_a_signal_handler_may_interrupt_any_call(profctl, marked):
    loops, alarms = map(int, record(profctl, marked, "signals").output.split())
    assert {name: each["count"] for name, each in regions(profctl).items()} == {
        "loop": loops, "handler": alarms}


def test_a_child_cannot_write_to_its_parents_ring(profctl, marked):
    mappings = record(profctl, marked, "child_maps").output
    assert "[stack]" in mappings and "profd-marks" not in mappings


def make_ring(size=RING_BYTES, seals=fcntl.F_SEAL_SHRINK, version=1):
    fd = os.memfd_create("ring", os.MFD_ALLOW_SEALING)
    os.ftruncate(fd, size)
    os.pwrite(fd, struct.pack("Qq", version, time.clock_gettime_ns(time.CLOCK_BOOTTIME)), 0)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    return fd


def offer(daemon, fd, user="root", request=RING_REQUEST):
    """Closes it, and returns why it was refused."""
    client = wire.connect(daemon.socket, user)
    socket.send_fds(client, [request], [fd])
    os.close(fd)
    return wire.failure(wire.read_reply(client))


def write_cells(fd, *cells):
    os.pwrite(fd, b"".join(cells), CELLS_AT)
    os.pwrite(fd, struct.pack("Q", len(cells)), HEAD_AT)


def mark_cells(name, tid, time_ns):
    return (struct.pack("IIq", MOMENT | len(name) << 8, tid, time_ns),
            struct.pack("I12s", TEXT, name))


def test_what_is_not_a_ring_is_refused(daemon):
    assert "not a sealed memfd" in offer(daemon, make_ring(seals=0))
    assert "not a sealed memfd" in offer(daemon, make_ring(size=4096))
    assert "not a sealed memfd" in offer(daemon, os.open("/dev/null", os.O_RDWR))
    assert "cannot map" in offer(daemon, make_ring(seals=fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_WRITE))
    assert "version" in offer(daemon, make_ring(version=2))
    assert "version" in offer(daemon, make_ring(version=2, size=4096))
    assert "only a ring" in offer(daemon, make_ring(), request=wire.STATUS_REQUEST)
    assert "needs its descriptor" in wire.failure(wire.ask(daemon.socket, "root", RING_REQUEST))


def test_a_users_rings_are_limited(daemon, profctl, spawn, marked):
    crowd = spawn(marked, "crowd", 520, user="nobody", stdin=subprocess.PIPE)
    crowd.wait_for_output("connected")
    assert len(marks(profctl)) == 512
    assert "512 processes connected, which is the limit" in offer(daemon, make_ring(), "nobody")
    assert offer(daemon, make_ring()) == ""
    crowd.stdin.close()
    crowd.finish()
    wait_until(lambda: offer(daemon, make_ring(), "nobody") == "", "their rings to be freed")


def lost_marks(profctl):
    return profctl.json("timeline")["summary"]["losses"]["marks"]


def test_an_optional_record_is_passed_over(daemon, profctl):
    fd = make_ring()
    write_cells(fd, struct.pack("I12x", OPTIONAL | 200 << 8), *mark_cells(b"next", 1, 0))
    assert offer(daemon, fd) == ""
    assert [mark["name"] for mark in marks(profctl)] == ["next"]
    assert lost_marks(profctl) == 0


def test_an_empty_ring_is_not_read_to_its_end(daemon, profctl):
    with open(make_ring(), "rb") as ring:
        os.pwrite(ring.fileno(), struct.pack("Q", CELL_COUNT), HEAD_AT)
        assert offer(daemon, os.dup(ring.fileno())) == ""
        assert not marks(profctl)
        assert os.fstat(ring.fileno()).st_blocks * 512 < RING_BYTES / 8


@pytest.fixture
def nine_rings(daemon):
    """Each of another process."""
    def hold(fd):
        os.pwrite(fd, struct.pack("q", time.clock_gettime_ns(time.CLOCK_BOOTTIME)), CREATED_AT)
        offer(daemon, fd)
        offered.release()
        time.sleep(600)

    forking = multiprocessing.get_context("fork")
    offered = forking.Semaphore(0)
    holders = {fd: forking.Process(target=hold, args=[fd], daemon=True)
               for fd in (make_ring() for _ in range(9))}
    for holder in holders.values():
        holder.start()
        assert offered.acquire(timeout=30)
    yield list(holders)
    for fd, holder in holders.items():
        holder.kill()
        holder.join()
        os.close(fd)


@pytest.mark.parametrize("kinds", [[THREAD_SUSPEND], [BEGIN, END]], ids=["threads", "regions"])
def test_what_a_user_keeps_open_is_limited(nine_rings, profctl, kinds):
    now_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    cells = []
    for kind in kinds:
        cells += [struct.pack("IIq", kind, tid, now_ns) for tid in range(8000)]
        for fd in nine_rings:
            write_cells(fd, *cells)
        lost = lost_marks(profctl)
    assert lost == 9 * 8000 - 65536


def test_a_users_share_of_history_is_limited(daemon, profctl, spawn, marked):
    started = time.monotonic()
    for program in [spawn(marked, "steady", 1_200_000, user="nobody") for _ in range(2)]:
        program.finish()
    time.sleep(5)  # until the daemon has forgotten both
    spawn(marked, "steady", 80_000, user="nobody").finish()
    found = profctl.json("regions")
    stored = sum(region["count"] for region in found["regions"])
    assert 2_000_000 <= stored <= 2_001_000 + 1000 * (time.monotonic() - started)
    assert stored + found["summary"]["losses"]["marks"] == 2_480_000


@pytest.mark.statistical
def test_forged_ids_and_times_stay_with_the_sender(testbed, profctl, spawn, build):
    daemon = testbed.start_daemon("--frequency", 999)
    spin = build("spin.c")
    started_ns = time.time_ns()
    fd = make_ring()
    assert offer(daemon, os.dup(fd)) == ""
    other = spawn(spin, 0.5)
    write_cells(fd, struct.pack("IIq", THREAD_SUSPEND, other.pid, 0),
                bytes(16),  # as a thread leaves it that is killed in the middle of a call
                *mark_cells(b"past", other.pid, -1 << 63), *mark_cells(b"future", 0, (1 << 63) - 1))
    os.close(fd)
    other.finish()
    assert profctl.folded("dump").of("spin").seconds == about(0.5, rel=0.25)
    found = marks(profctl)
    assert [(mark["name"], mark["pid"]) for mark in found] == [
        ("past", os.getpid()), ("future", os.getpid())]
    assert all(started_ns - 1e9 < mark["time_ns"] < time.time_ns() for mark in found)


@pytest.mark.statistical
def test_a_spilled_suspension_does_not_come_back(testbed, profctl):
    daemon = testbed.start_daemon("--frequency", 999)
    fd = make_ring()
    assert offer(daemon, os.dup(fd)) == ""
    now_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    os.pwrite(fd, struct.pack("QQ", 1, now_ns << 1 | 1), SPILLED_AT)
    write_cells(fd, struct.pack("IIq", PROCESS_RESUME, 0, now_ns + 1))
    time.sleep(1.2)  # until both are forgotten
    profctl.folded("dump")
    os.pwrite(fd, struct.pack("Q", 2), SPILLED_AT)
    os.close(fd)
    until = time.thread_time() + 0.1
    while time.thread_time() < until:
        pass
    summary = profctl.json("functions", "--pid", os.getpid())["summary"]
    assert summary["samples"] > margin(50) and summary["suspended_samples"] == 0


def test_a_suspension_that_is_read_too_late_is_counted(daemon, profctl):
    def append(kind, count):
        nonlocal head
        for position in range(head, head + count):
            struct.pack_into("IIq", ring, CELLS_AT + 16 * (position % CELL_COUNT),
                             kind | position // CELL_COUNT << 24, 1, now_ns)
        head += count
        struct.pack_into("Q", ring, HEAD_AT, head)

    def is_read():
        return struct.unpack_from("Q", ring, TAIL_AT) == (head,)

    def flood():
        nonlocal now_ns
        now_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        append(THREAD_EXIT, 40000)  # which use up a second's allowance
        wait_until(lambda: profctl("regions") and is_read(), "the flood to be read")
        append(THREAD_SUSPEND, 1)
        wait_until(lambda: profctl("regions") and is_read(), "the suspension to be read")
        return lost_marks(profctl)

    head = now_ns = 0
    fd = make_ring()
    with mmap.mmap(fd, RING_BYTES) as ring:
        assert offer(daemon, fd) == ""
        assert wait_until(flood, "a store in the second of a flood") == 1


def test_garbage_harms_nobody(daemon, profctl, spawn, marked):
    chance = random.Random(5)
    fd = make_ring()
    assert offer(daemon, os.dup(fd)) == ""
    with mmap.mmap(fd, RING_BYTES) as ring:
        for head in 1000, CELL_COUNT, (1 << 64) - 1, CELL_COUNT + 5000:
            ring[:] = chance.randbytes(RING_BYTES)
            for cell in range(0, CELL_COUNT, 7):
                struct.pack_into("4B", ring, CELLS_AT + 16 * cell, chance.randrange(12),
                                 chance.randrange(110), chance.randrange(70), chance.randrange(2))
            struct.pack_into("Q", ring, HEAD_AT, head)
            profctl.folded("dump")
    os.close(fd)
    program = spawn(marked, "closes").finish()
    wait_until(lambda: len([mark for mark in marks(profctl) if mark["pid"] == program.pid]) == 2,
               "another program's marks")
    assert profctl.json("timeline")["summary"]["losses"]["marks"] > 0
