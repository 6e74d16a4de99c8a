"""The daemon and its workers share one budget: symbols come first, and no user takes it all."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import wire
from harness.faults import expect_health
from harness.large_programs import many_functions, with_compressed_dwarf
from harness.margins import margin
from harness.process import descendants, wait_until

pytestmark = pytest.mark.usefixtures("stored_names")
WHOLE = "_start", "...", "main", "outer", "inner"
MAP_MANY_FILES = """
import mmap, os, sys
for _ in range(15):
    os.mkdir("d" * 250)
    os.chdir("d" * 250)
kept = []
for number in range(5000):
    with open(str(number), "w+b") as file:
        file.truncate(1)
        kept.append(mmap.mmap(file.fileno(), 1, prot=mmap.PROT_READ | mmap.PROT_EXEC))
    os.closerange(3, 9)
print("ready", flush=True)
sys.stdin.read()
"""


def workers(daemon):
    return {Path(f"/proc/{pid}/comm").read_text().strip(): pid for pid in descendants(daemon.pid)}


def promised_bytes(daemon):
    """The sum of the workers' limits, each the last argument of its command."""
    commands = (Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(daemon.pid))
    limits = [int(command.split("\0")[-2]) for command in commands if command]
    assert limits, "the daemon has no worker"
    return sum(limits)


def run_copies(spawn, program, count):
    copies = [shutil.copy(program, Path(f"copy{number}").absolute()) for number in range(count)]
    return [each.finish().pid for each in [spawn(copy, 0.2, user="nobody") for copy in copies]]


@pytest.mark.plain_build
@pytest.mark.statistical
def test_dwarf_that_is_too_large_costs_only_its_lines(testbed, profctl, spawn, build):
    program = with_compressed_dwarf(build("spin.c"), Path("large"), 120)
    testbed.start_daemon("--frequency", 499)
    for pid in run_copies(spawn, program, 3):
        assert profctl.folded("dump", "--pid", pid).share(*WHOLE) > margin(0.7)
        assert "does not fit" in profctl("source", "inner", "--pid", pid, status=None).errors
    profctl("record", "-o", "a.profd", "--", build("spin.c"), 0.2, user="daemon")
    assert "spin.c" in profctl("source", "inner", "-i", "a.profd").output
    assert profctl.json("status")["workers_killed"] == 0


@pytest.mark.plain_build
def test_files_that_fit_only_one_at_a_time_all_get_lines(testbed, profctl, spawn, build):
    program = with_compressed_dwarf(build("spin.c"), Path("large"), 85)
    daemon = testbed.start_daemon("--frequency", 499)
    for pid in run_copies(spawn, program, 3):
        wait_until(lambda: "spin.c" in profctl("source", "inner", "--pid", pid, status=None).output,
                   "its lines")
        assert promised_bytes(daemon) < 256e6
    assert profctl.json("status")["workers_killed"] == 0
    assert "warning" not in daemon.process.errors


@pytest.mark.plain_build
def test_many_symbols_in_all_leave_room_for_lines(testbed, profctl, spawn, build):
    """They do not fit in the worker for symbols together, which is no reason for it to grow."""
    program = build("spin.c", str(many_functions(Path("some.s").absolute(), 150000)))
    daemon = testbed.start_daemon("--frequency", 499)
    for pid in run_copies(spawn, program, 8):
        wait_until(lambda: "spin.c" in profctl("source", "inner", "--pid", pid, status=None).output,
                   "its lines")
    assert promised_bytes(daemon) < 128e6
    assert "warning" not in daemon.process.errors


@pytest.mark.plain_build
def test_a_million_symbols(testbed, profctl, spawn, build):
    program = build("spin.c", str(many_functions(Path("many.s").absolute(), 1000000)))
    daemon = testbed.start_daemon("--frequency", 499)
    pid = spawn(program, 0.3).finish().pid
    wait_until(lambda: profctl.folded("dump", "--pid", pid).share(*WHOLE) > 0.7, "its names")
    assert promised_bytes(daemon) < 256e6
    assert profctl.json("status")["workers_killed"] == 0


@pytest.mark.time_limit(180)
def test_a_user_with_too_many_files_leaves_room_for_others(testbed, spawn, build):
    daemon = testbed.start_daemon("--frequency", 499)
    hog = spawn(sys.executable, "-c", MAP_MANY_FILES, user="nobody", stdin=subprocess.PIPE)
    hog.wait_for_output("ready")
    wait_until(lambda: "user 65534 has used up its share" in daemon.process.errors, "the limit")
    expect_health(testbed, build)


def test_lines_are_read_at_low_priority_until_a_reply_waits(testbed, spawn, build):
    def niceness(pid):
        return os.getpriority(os.PRIO_PROCESS, pid) - os.nice(0)

    first, second = build("spin.c"), build("lines.c")
    daemon = testbed.start_daemon("--frequency", 499)
    spawn(first, 0.2).finish()
    lines = wait_until(lambda: workers(daemon).get("profd-lines"), "the worker for lines")
    wait_until(lambda: niceness(lines) == 10, "a low priority")
    assert niceness(workers(daemon)["profd-names"]) == 0

    # The daemon meets the new program and the request together, so the reply has to wait.
    daemon.process.send_signal(signal.SIGSTOP)
    spawn(second, 0.2).finish()
    with wire.connect(daemon.socket) as client:
        client.sendall(wire.history_request())
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: niceness(lines) == 0, "the worker to be hurried")


def test_a_profile_says_how_offsets_map_to_addresses(daemon, profctl, spawn, build):
    program = build("spin.c", "-no-pie")
    headers = spawn("readelf", "--wide", "--segments", program).finish().output
    [(offset, address, size)] = re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", headers)
    profctl("record", "-o", "a.profd", "--", program, 0.1)
    stream = subprocess.run(["zstd", "-dc", "a.profd"], capture_output=True, check=True).stdout
    assert ",".join(f"{int(each, 16):x}" for each in (offset, size, address)).encode() in stream
