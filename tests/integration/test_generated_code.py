"""The stacks of a JIT that profd knows nothing about, and the workers that read its code."""

import os
import signal
from pathlib import Path

import pytest

from harness.faults import expect_health
from harness.margins import margin
from harness.perf_maps import WITH_OWN_TMP
from harness.process import descendants, proc_fields, wait_until
from harness.true_stacks import assert_true_callers, assert_true_roots

WORKERS_MAX, PROCESSES_MAX = 24, 4096
FOR_EVER, IN_BURSTS = 1000, 0
CALLERS = "main", "with_frame", "without_frame"


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def start(spawn, build):
    def run(place, seconds, *shapes, uid=0, is_dumpable=True, children=0):
        group = f"--regid={uid}" if is_dumpable else "--egid=1"
        user = ["setpriv", f"--reuid={uid}", group, "--clear-groups"]
        process = spawn(*WITH_OWN_TMP, build("runtimes/generated.c"), *user, "./generated", place,
                        seconds, *shapes, env={"CHILDREN": str(children)})
        process.wait_for_output("ready")
        return process
    return run


def stacks_of(profctl, process, *options):
    return profctl.folded("dump", "--pid", process.pid, *options).of("generated")


def workers_of(daemon):
    """The PID of each worker, by that of the process whose memory it has open."""
    found = {}
    for worker in descendants(daemon.pid):
        try:
            links = [os.readlink(link) for link in Path(f"/proc/{worker}/fd").iterdir()]
        except FileNotFoundError:
            continue
        found |= {int(link.split("/")[2]): worker for link in links if link.endswith("/mem")}
    return found


@pytest.mark.threads
@pytest.mark.statistical
@pytest.mark.parametrize("place", ["anonymous", "memfd"])
def test_no_caller_is_skipped(daemon, profctl, start, place):
    shapes = "reuses_rbp", "framed", "frameless"
    profile = stacks_of(profctl, start(place, 1, *shapes).finish())
    assert_true_roots(profile)
    assert_true_callers(profile, ";".join([*CALLERS, *shapes, "leaf"]))
    assert profile.share("_start", "...", *CALLERS, shapes[0]) > margin(0.85)
    assert profile.whole_share > margin(0.98)


@pytest.mark.statistical
@pytest.mark.parametrize("shapes, is_dumpable", [
    pytest.param(["framed_switch", "frameless"], True, id="by-its-prologue"),
    pytest.param(["interpreter", "frameless"], True, id="by-the-stack"),
    pytest.param(["framed", "interpreter"], False, id="without-a-worker")])
def test_a_frame_pointer_is_used_where_it_is_seen(daemon, profctl, start, shapes, is_dumpable):
    profile = stacks_of(profctl, start("anonymous", 0.5, *shapes, is_dumpable=is_dumpable).finish())
    assert_true_callers(profile, ";".join([*CALLERS, *shapes, "leaf"]))
    assert profile.through("leaf").whole_share > margin(0.95)


@pytest.mark.parametrize("shape, is_dumpable", [("frameless_switch", True), ("frameless", False),
                                                ("reuses_rbp", False)])
def test_code_with_no_frame_that_cannot_be_followed_ends_the_stack(daemon, profctl, start, shape,
                                                                   is_dumpable):
    process = start("anonymous", 0.5, "framed", shape, is_dumpable=is_dumpable).finish()
    profile = stacks_of(profctl, process)
    assert_true_callers(profile, ";".join([*CALLERS, "framed", shape, "leaf"]))
    assert profile.through(shape, "leaf").whole_share == 0


@pytest.mark.statistical
@pytest.mark.parametrize("place", ["precompiled.dll", "private memfd"])
def test_code_in_a_file_that_is_not_elf_is_unwound(daemon, profctl, start, place):
    profile = stacks_of(profctl, start(place, 0.5, "frameless").finish())
    in_leaf = profile.through("leaf")
    assert in_leaf.whole_share > margin(0.95)
    assert {stack.user[-5:-2] for stack in in_leaf.stacks if not stack.incomplete} == {CALLERS}


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda machine: machine.is_supported and not machine.is_unpacked)
def test_a_librarys_own_code_in_a_virtual_machine(daemon, profctl, spawn, build, java_or_node):
    library = build("runtimes/generated.c", "-DPRELOADED", "-shared", "-fPIC", "-Wl,-Bsymbolic",
                    name="generated.so")
    Path("Idle.java").write_text(
        "class Idle { public static void main(String[] words) throws Exception { "
        "Thread.sleep(99999); } }")
    idle = (["-XX:-UsePerfData", "Idle.java"] if java_or_node.path.name == "java"
            else ["--eval", "setTimeout(() => {}, 99999)"])
    process = spawn(java_or_node, *idle, env={"LD_PRELOAD": str(library)}).finish()
    in_leaf = profctl.folded("dump", "--pid", process.pid, "--show-runtime").through("leaf")
    assert in_leaf.whole_share > margin(0.9)
    whole = {stack.user[-6:-3] for stack in in_leaf.stacks if not stack.incomplete}
    assert whole == {CALLERS}
    assert not any(name.startswith("[java") for name in in_leaf.functions)


@pytest.mark.plain_build
@pytest.mark.statistical
def test_one_users_many_processes_leave_room_for_anothers(testbed, profctl, start):
    testbed.start_daemon("--frequency", 9999)
    start("anonymous", IN_BURSTS, "framed", uid=1234, children=PROCESSES_MAX + 400)
    profile = stacks_of(profctl, start("anonymous", 0.5, "frameless").finish())
    assert profile.through("leaf").whole_share > margin(0.8)


@pytest.mark.plain_build
def test_a_worker_has_one_process_and_nothing_else(daemon, start):
    first, second = (start("anonymous", FOR_EVER, "framed", uid=1234) for _ in range(2))
    wait_until(lambda: workers_of(daemon).keys() == {first.pid, second.pid}, "their workers")
    workers = workers_of(daemon)
    assert workers[first.pid] != workers[second.pid]
    status = proc_fields(workers[first.pid])
    assert (status["Seccomp"], int(status["CapEff"], 16)) == ("2", 0)
    assert status["Uid"].split()[0] not in ("0", "1234")
    links = {os.readlink(link): link for link in Path(f"/proc/{workers[first.pid]}/fd").iterdir()}
    files = {name for name in links if not name.startswith(("socket:", "/dev/null"))}
    assert files == {f"/proc/{first.pid}/mem"}
    assert links[files.pop()].lstat().st_mode & 0o600 == 0o400

    first.kill()
    wait_until(lambda: workers_of(daemon).keys() == {second.pid}, "the worker to end")


def test_a_process_that_is_not_dumpable_has_no_worker(daemon, profctl, start):
    process = start("anonymous", FOR_EVER, "frameless")
    wait_until(lambda: process.pid in workers_of(daemon), "its worker")
    process.send_signal(signal.SIGUSR1)
    wait_until(lambda: not workers_of(daemon), "the worker to end")
    profctl("mark", "hidden")
    wait_until(lambda: stacks_of(profctl, process, "--since", "mark:hidden").seconds > 0.5,
               "more samples")
    assert not workers_of(daemon)


def test_a_worker_that_is_killed_is_replaced(testbed, daemon, profctl, build, start):
    testbed.expect_workers_to_die(signal.SIGKILL)
    process = start("anonymous", FOR_EVER, "frameless")
    wait_until(lambda: process.pid in workers_of(daemon), "its worker")
    killed = workers_of(daemon)[process.pid]
    os.kill(killed, signal.SIGKILL)
    wait_until(lambda: workers_of(daemon).get(process.pid, killed) != killed, "another worker")
    assert_true_callers(stacks_of(profctl, process), ";".join([*CALLERS, "frameless", "leaf"]))
    expect_health(testbed, build)


@pytest.mark.plain_build
def test_workers_go_to_each_user_and_to_the_busiest(daemon, profctl, start):
    crowd = [start("anonymous", IN_BURSTS, "frameless", uid=1234) for _ in range(WORKERS_MAX + 3)]
    wait_until(lambda: len(workers_of(daemon)) == WORKERS_MAX, "every worker to be taken")
    wait_until(lambda: profctl.json("status")["processes_without_worker"], "some to go without")
    assert profctl.json("status")["jit_workers"] <= WORKERS_MAX
    assert "without a worker" in profctl("status").errors

    guest = start("anonymous", IN_BURSTS, "frameless", uid=1235)
    busy = start("anonymous", FOR_EVER, "frameless", uid=1234)
    wait_until(lambda: {guest.pid, busy.pid} <= workers_of(daemon).keys(), "their workers")
    assert len(workers_of(daemon)) <= WORKERS_MAX
    for process in crowd:
        assert_true_callers(stacks_of(profctl, process), ";".join([*CALLERS, "frameless", "leaf"]))
