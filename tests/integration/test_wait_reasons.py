"""Each kind of wait has its reason and its caller in history."""

import re
import signal
import time
from pathlib import Path

import pytest

from harness.margins import about, margin
from harness.programs import SOURCES
from harness.stuck_mount import stuck_mount

pytestmark = pytest.mark.statistical

# The scenes of one-wait.c that end by themselves.
REASONS = {"take_mutex": "lock", "lock_file": "lock", "nap": "sleep", "poll_nothing": "sleep",
           "await_events": "poll", "read_pipe": "pipe", "read_socket": "network",
           "await_child": "child", "read_terminal": "other"}
HANG_SECONDS = 2


def begin(spawn, build, scenes, *arguments):
    programs = {scene: spawn(build("one-wait.c"), scene, *arguments) for scene in scenes}
    for program in programs.values():
        program.wait_for_output("ready")
    return programs


def cue(programs, number=signal.SIGUSR1):
    for program in programs.values():
        program.send_signal(number)


def check_wait(profctl, program, function, reason):
    """Returns the stacks of the program's waits for that reason."""
    program.wait_for_output("took")
    chosen = "--pid", program.pid, "--reason", reason
    places = profctl.json("waits", "--idle", *chosen)["waits"]
    [place] = [place for place in places if place["function"] == function]
    assert place["longest_ns"] == about(float(program.output.split()[-1]) * 1e9, place, abs=0.2e9)
    return profctl.folded("dump", *chosen).through(function)


def test_system_calls(daemon, profctl, spawn, build):
    programs = begin(spawn, build, REASONS)
    cue(programs)
    for program in programs.values():
        program.wait_for_output("took")
    for scene, program in programs.items():
        profile = check_wait(profctl, program, scene, REASONS[scene])
        assert profile.share("_start", "...", "main", "perform", scene) == 1


def test_a_file_system_that_hangs(testbed, daemon, profctl, spawn, build):
    reasons = {"read_file": "disk", "touch_mapping": "page"}
    Path("content").write_text("text")
    with stuck_mount(testbed, Path("content").absolute(), "everything") as mount:
        programs = {scene: begin(spawn, build, [scene], mount.folder / str(number))[scene]
                    for number, scene in enumerate(reasons)}
        mount.server.send_signal(signal.SIGSTOP)
        cue(programs)
        time.sleep(HANG_SECONDS)
        mount.server.send_signal(signal.SIGCONT)
        for scene, program in programs.items():
            profile = check_wait(profctl, program, scene, reasons[scene])
            assert profile.share("_start", "...", "main", "perform", scene) == 1


def test_a_stopped_program(daemon, profctl, spawn, build):
    programs = begin(spawn, build, ["work"])
    for number in signal.SIGUSR1, signal.SIGSTOP, signal.SIGCONT:
        cue(programs, number)
        time.sleep(HANG_SECONDS if number == signal.SIGSTOP else 0.2)
    cue(programs, signal.SIGUSR2)
    programs["work"].wait_for_output("took")
    assert check_wait(profctl, programs["work"], "work", "other").share("main", "perform") == 1


def test_a_stack_that_its_owner_may_not_read_is_not_read(daemon, profctl, spawn, build):
    programs = begin(spawn, build, ["nap_unreadable"])
    cue(programs)
    [stack] = check_wait(profctl, programs["nap_unreadable"], "nap_unreadable", "sleep").stacks
    assert stack.incomplete
    assert stack.user == ("nap_unreadable", "[off-cpu]")


def test_a_stall_in_compiled_code_of_a_program_that_has_ended(daemon, profctl, spawn, java_or_node):
    if java_or_node.path.name == "java":
        spawn(java_or_node.home / "bin/javac", "-d", ".", SOURCES / "sleepers/Shop.java").finish()
        prefix, shop = "Shop.", spawn(java_or_node, "-XX:-UsePerfData", "Shop")
    else:
        prefix, shop = "", spawn(java_or_node, SOURCES / "sleepers/shop.js")
    shop.finish()
    path = [prefix + name for name in ("main", "serve", "takeOrder")]
    places = profctl.json("waits", "--idle", "--pid", shop.pid)["waits"]
    mine = [place for place in places if place["function"] == path[-1]]
    assert max(place["longest_ns"] for place in mine) == about(2e9, places, abs=0.2e9)
    profile = profctl.folded("dump", "--wall", "--pid", shop.pid).through(*path, "...", "[off-cpu]")
    assert profile.where(lambda stack: not stack.incomplete).seconds > margin(1.8, profile)


def test_sampling_goes_on_when_the_kernel_refuses_sweeps(testbed, profctl, spawn, build):
    testbed.start_daemon(wrapper=[build("faults/no-iterators.c")])
    status = profctl.json("status")
    assert (status["capture"], status["stalls"]) == ("bpf", False)
    assert re.search("Waits +not kept in history: the kernel refused .*: Operation not permitted",
                     profctl("status").output)
    spinner = spawn(build("spin.c"), 0.3).finish()
    assert profctl.folded("dump", "--pid", spinner.pid).through("main", "outer", "inner")
    assert profctl.json("tree", "--wall")["summary"]["losses"]["waits_not_kept"] > 0
