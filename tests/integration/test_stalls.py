"""History keeps waits, which are asked for only afterwards."""

import json
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import pythons, wire
from harness.folded import Profile
from harness.margins import about, margin
from harness.process import wait_until

WAIT = "[off-cpu]"
USER, OTHER = "nobody", "daemon"
# The longest time between two sweeps. Nothing may ask meanwhile, since a query sweeps too.
SWEEP_SECONDS = 1


def waits(profctl, *flags, **options):
    profile = profctl.folded("dump", "--wall", *flags, **options)
    return profile.where(lambda stack: stack.frames[-1] == WAIT)


def place(profctl, function, *flags):
    [row] = [row for row in profctl.json("waits", *flags)["waits"] if row["function"] == function
             and not row["idle"] and row["reason"] != "cpu"]
    return row


def printed(process):
    lines = re.findall(r"^(\w+) ([\d.]+)$", process.output, re.MULTILINE)
    return {name: float(value) for name, value in lines}


def start_sleeper(spawn, build, **options):
    process = spawn(build("waiter.c"), "deep", 600, **options)
    process.wait_for_output("ready")
    wait_until(lambda: ") S " in Path(f"/proc/{process.pid}/stat").read_text(), "its sleep")
    return process


@pytest.mark.statistical
def test_redis_in_debug_sleep(daemon, profctl, spawn):
    """Debian's redis-check-rdb is the server, under that name."""
    Path("redis-server").symlink_to(shutil.which("redis-check-rdb"))
    redis = spawn("./redis-server", "--port", 0, "--unixsocket", "redis", "--save", "",
                  "--enable-debug-command", "yes")
    redis.wait_for_output("accept connections")
    time.sleep(2 * SWEEP_SECONDS)
    before = time.time_ns()
    spawn("redis-cli", "-s", "redis", "debug", "sleep", 2).finish()
    time.sleep(SWEEP_SECONDS)

    first = profctl.json("waits", "--pid", redis.pid)["waits"][0]
    assert (first["function"], first["reason"]) == margin(("debugCommand", "sleep"))
    stall = place(profctl, "debugCommand", "--pid", redis.pid)
    assert stall["count"] == 1
    assert stall["longest_ns"] == about(2e9, abs=0.2e9)
    assert stall["longest_start_ns"] == about(before, abs=0.3e9)
    [stack] = waits(profctl, "--pid", redis.pid).through("debugCommand").stacks
    assert stack.has("_start", "...", "aeMain", "...", "processCommand", "...", "debugCommand")

    plain = profctl.json("tree")["summary"]
    assert plain["off_cpu_ns"] == 0
    assert WAIT not in profctl.folded("dump").functions


@pytest.mark.statistical
def test_a_lock_among_a_thousand_restless_threads(daemon, profctl, spawn, build):
    crowd = spawn(build("stalls.c"), "crowd", 1000)
    crowd.wait_for_output("ready")
    time.sleep(3 * SWEEP_SECONDS)
    crowd.send_signal(signal.SIGUSR1)
    crowd.wait_for_output("take_order")
    time.sleep(SWEEP_SECONDS)

    stall = place(profctl, "take_order", "--pid", crowd.pid)
    assert (stall["reason"], stall["count"], stall["threads"]) == ("lock", 1, 1)
    assert stall["longest_ns"] == about(printed(crowd)["take_order"] * 1e9, abs=0.2e9)
    everything = waits(profctl, "--pid", crowd.pid)
    assert everything.through("clone3", "start_thread", "clerk", "take_order").stacks
    assert everything.share("restless") > margin(0.95)

    text = profctl("waits", "--pid", crowd.pid).output
    assert re.search(r"^Idle: 1,00\d threads .* restless", text, re.MULTILINE)
    assert "restless" in profctl("waits", "--pid", crowd.pid, "--idle").output.split("idle in")[1]
    flags = re.search(r"lock +take_order .*\n +stalls.c:\d+ +(-t .*)", text)[1].split()
    pasted = profctl.folded("dump", "--wall", *flags)
    assert pasted.share("take_order") > 0.99
    assert pasted.seconds == pytest.approx(stall["longest_ns"] / 1e9, abs=0.01)

    assert "`profctl waits`" in profctl("functions", "--wall", "--pid", crowd.pid).errors
    profctl("dump", "--no-idle", "--pid", crowd.pid, "-o", "a.profd")
    saved = profctl.json("waits", "-i", "a.profd")
    assert saved["summary"]["idle_ns"] == 0
    assert place(profctl, "take_order", "-i", "a.profd")["longest_ns"] == stall["longest_ns"]


@pytest.mark.statistical
def test_short_waits_add_up(daemon, profctl, spawn, build):
    seconds = 8
    napper = spawn(build("stalls.c"), "naps", seconds)
    napper.wait_for_output("cpu")
    profctl("mark", "done")
    took = printed(napper)
    profile = waits(profctl, "--pid", napper.pid, "--until", "mark:done")
    assert profile.seconds == about(seconds - took["cpu"], profile, rel=0.1)
    naps = profile.through("short_nap").seconds + profile.through("long_nap").seconds
    assert naps > margin(0.5 * (took["short_nap"] + took["long_nap"]), profile)
    assert "statistical" in profctl("tree", "--wall", "--pid", napper.pid).output


@pytest.mark.statistical
def test_short_lived_threads_are_weighted(daemon, profctl, spawn, build):
    server = spawn(build("stalls.c"), "serve", 6).finish()
    time.sleep(SWEEP_SECONDS)
    row = place(profctl, "request", "--pid", server.pid)
    assert row["total_ns"] == about(4 * 6e9, rel=0.35)
    assert (row["summed_ns"], row["longest_ns"]) == (row["total_ns"], 0)


def test_a_containers_threads_keep_their_ids_without_a_stack(daemon, profctl, spawn, build):
    """The threads are too young for their stacks to be read."""
    script = """mkfifo ready; "$1" crowd 100 > ready & read line < ready; sleep 0.1
        "$0" tree --wall --by tid --depth 1 --json --process stalls"""
    done = spawn("unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                 "sh", "-c", script, profctl.path, build("stalls.c"))
    roots = [root["name"] for root in json.loads(done.finish().output)["roots"]]
    assert len(roots) > 90 and "stalls 0" not in roots


def test_an_open_wait_is_counted_once(testbed, profctl, spawn, build):
    """Whether it is cut by queries, by the ends of segments, or traced by `attach` meanwhile."""
    sleeper = start_sleeper(spawn, build)
    daemon = testbed.start_daemon("--detail-retention", "8s")  # segments of a second
    profctl("mark", "start")
    for _ in range(2):
        summary = profctl.json("attach", sleeper.pid, "--wall", "--duration", "0.6s")["summary"]
        assert summary["off_cpu_ns"] == pytest.approx(summary["until_ns"] - summary["since_ns"],
                                                      rel=0.001)
        summary = profctl.json("tree", "--wall", "--pid", sleeper.pid, "--since",
                               "mark:start")["summary"]
        assert summary["off_cpu_ns"] == pytest.approx(summary["until_ns"] - summary["since_ns"],
                                                      rel=0.001)
    profctl("mark", "end")
    daemon.stop()

    testbed.start_daemon()
    chosen = "--pid", sleeper.pid, "--since", "mark:start", "--until", "mark:end"
    summary = profctl.json("tree", "--wall", *chosen)["summary"]
    [stack] = waits(profctl, *chosen).stacks
    assert stack.has("_start", "...", "main", "descend", "...", "nap", "...", "do_syscall_64_[k]")
    assert stack.frames.count("descend") == 151
    assert summary["off_cpu_ns"] == pytest.approx(summary["until_ns"] - summary["since_ns"],
                                                  rel=0.001)


def test_users_see_only_their_own_waits(daemon, profctl, spawn, build):
    own = start_sleeper(spawn, build, user=USER)
    start_sleeper(spawn, build, user=OTHER)
    start_sleeper(spawn, build)
    wait_until(lambda: any(stack.kernel for stack in waits(profctl, "--pid", own.pid).stacks),
               "its wait in the kernel")
    profile = waits(profctl, "--by", "pid", "--process", "waiter", user=USER)
    assert len(profile.processes) == 1 and str(own.pid) in min(profile.processes)
    assert {frame for stack in profile.stacks for frame in stack.kernel} == {"[kernel]_[k]"}
    users = waits(profctl, "--by", "user", user=USER).processes
    assert users == {USER}


def test_python_frames_are_kept(daemon, profctl, spawn):
    Path("shop.py").write_text("import threading, time\n"
                               "lock = threading.Lock()\n"
                               "def take_order():\n"
                               "    lock.acquire(timeout=1.5)\n"
                               "def serve():\n"
                               "    take_order()\n"
                               "lock.acquire()\n"
                               "serve()\n")
    shop = spawn(pythons.DEBIAN, "shop.py").finish()
    [stack] = waits(profctl, "--pid", shop.pid).through("take_order").stacks
    assert stack.has("<module>", "serve", "take_order")
    assert place(profctl, "take_order", "--pid", shop.pid)["reason"] == "lock"


@pytest.mark.statistical
def test_a_suspended_wait_is_left_out(daemon, profctl, spawn, build):
    program = spawn(build.with_libprofd("suspended-waiter.c"), "long").finish()
    assert waits(profctl, "--pid", program.pid).through("hidden_nap").seconds < margin(0.1)
    everything = waits(profctl, "--pid", program.pid, "--include-suspended")
    assert everything.through("hidden_nap").seconds == about(2.4, abs=0.2)


@pytest.mark.statistical
def test_a_long_suspension_does_not_grow_history(daemon, profctl, spawn, build):
    """A suspend has its program's waits stored at each sweep, but only for a few seconds."""
    program = spawn(build.with_libprofd("suspended-waiter.c"), *["long"] * 50)
    time.sleep(4 * SWEEP_SECONDS)
    profctl("mark", "start")
    time.sleep(2 * SWEEP_SECONDS)
    chosen = "--wall", "--pid", program.pid, "--since", "mark:start"
    assert profctl.json("tree", *chosen, "--include-suspended")["summary"]["samples"] == margin(1)
    assert profctl.json("tree", *chosen)["summary"]["off_cpu_ns"] == 0


def test_a_streams_last_sweep_is_charged_to_its_user(daemon, spawn, build):
    spawn(build("stalls.c"), "crowd", 2000).wait_for_output("ready")

    def is_refused():
        client = wire.connect(daemon.socket, USER)
        client.sendall(wire.follow_request(wall=True) + wire.STOP_REQUEST)
        return "your share of profd's time" in wire.failure(wire.read_reply(client))

    wait_until(lambda: any(is_refused() for _ in range(200)), "a refusal")


def test_nothing_waits_while_the_machine_is_suspended(daemon, profctl, spawn, build):
    sleeper = start_sleeper(spawn, build)
    wait_until(lambda: waits(profctl, "--pid", sleeper.pid).stacks, "its wait")
    profctl("mark", "start")
    profctl("suspend")
    time.sleep(0.5)
    profctl("resume")
    time.sleep(0.5)
    summary = profctl.json("tree", "--wall", "--pid", sleeper.pid,
                           "--since", "mark:start")["summary"]
    assert 0.5e9 <= summary["off_cpu_ns"]
    assert summary["off_cpu_ns"] <= summary["until_ns"] - summary["since_ns"] - 0.5e9


def test_stalls_can_be_turned_off(testbed, profctl, spawn, build):
    sleeper = start_sleeper(spawn, build)
    testbed.start_daemon("--stalls", "false")
    status = profctl.json("status")
    assert (status["stalls"], status["stalls_reason"]) == (False, "")
    assert re.search("Waits +not kept", profctl("status").output)
    traced = Profile.parse(profctl("attach", sleeper.pid, "--wall", "--duration", "0.3s",
                                   "--format", "folded").output)
    assert traced.through("nap").stacks
    summary = profctl.json("tree", "--wall")["summary"]
    assert (summary["off_cpu_ns"], summary["lost"]) == (0, 0)
    assert summary["losses"]["waits_not_kept"] > 0
    assert profctl.json("tree")["summary"]["losses"]["waits_not_kept"] == 0


def test_a_crash_keeps_a_stall_and_says_what_it_lost(testbed, profctl, spawn, build):
    daemon = testbed.start_daemon()
    crowd = spawn(build("stalls.c"), "crowd", 1)
    crowd.wait_for_output("ready")
    crowd.send_signal(signal.SIGSTOP)
    wait_until(lambda: waits(profctl, "--pid", crowd.pid, "--reason", "other").seconds > 1, "it")
    assert profctl.json("tree", "--wall")["summary"]["losses"]["waits_not_kept"] == 0
    daemon.kill()

    testbed.start_daemon("--stalls", "false")
    assert waits(profctl, "--pid", crowd.pid, "--reason", "other").seconds > 1
    assert profctl.json("tree", "--wall")["summary"]["losses"]["waits_not_kept"] == 2


def test_mistakes_are_named(daemon, profctl):
    assert "--reason takes disk, lock," in profctl("waits", "--reason", "io", status=2).only_error()
    assert "CPU time only" in profctl("push", "--wall", "http://localhost:1", status=2).only_error()
    assert "`profctl waits`" in profctl("tree", "--process", "nothing").errors
    profctl("dump", "-o", "a.profd")
    assert "saved without --wall" in profctl("waits", "-i", "a.profd").errors
