"""Code that a program has copied to other memory at the same address, as for huge pages."""

import shutil
import signal
from pathlib import Path

import pytest

from harness.margins import margin
from harness.mounts import mounted
from harness.true_stacks import assert_true_roots

CALLS = ("_start", "...", "main", "outer", "inner")
WAYS = ["anonymous", "writable", "mremap", "exact", "memfd", "shared", "unlinked", "named", "all"]
LAYOUTS = {"lld": ["-fuse-ld=lld"], "merged": ["-no-pie", "-Wl,-z,noseparate-code"]}
pytestmark = pytest.mark.statistical


@pytest.fixture
def install(build):
    """Returns a copy of moved.c, whose process has the given name."""
    def install_as(name, *flags):
        mover = build("files/mover.c", "-shared", "-fPIC", "-Wl,-z,now")
        return Path(shutil.copy(build("files/moved.c", str(mover), *flags), name)).resolve()
    return install_as


@pytest.fixture
def commands(install):
    """Each way of moving, and some for other layouts of the file, by the name of the process."""
    return {**{way: [install(way), way] for way in WAYS},
            **{f"{layout}-{way}": [install(f"{layout}-{way}", *flags), way]
               for layout, flags in LAYOUTS.items() for way in ("exact", "memfd", "all")}}


@pytest.fixture
def sample(testbed, profctl, spawn):
    """Runs the commands one after another, and returns all of history."""
    def run(*commands):
        testbed.start_daemon("--frequency", 999)
        for command in commands:
            spawn(*command).wait_for_output("done")
        return profctl.folded("dump")
    return run


def test_moved_code_keeps_its_names(sample, commands):
    profile = sample(*([*command, 0.1] for command in commands.values()))
    for name in commands:
        assert profile.of(name).share(*CALLS) > margin(0.8, (name, profile.of(name)))
        assert_true_roots(profile.of(name))


def test_a_slow_move(sample, install):
    """Copying into huge pages can take longer than profd goes on comparing."""
    profile = sample([install("slow"), "slow", 0.2]).of("slow")
    assert profile.through(*CALLS).seconds > margin(0.15, profile)


def test_code_that_moved_before_the_daemon_started(testbed, profctl, spawn, commands):
    processes = {}
    for name, command in commands.items():
        processes[name] = spawn(*command, 60)
        processes[name].wait_for_output("ready")
        processes[name].send_signal(signal.SIGSTOP)
    testbed.start_daemon()
    for name, process in processes.items():
        process.send_signal(signal.SIGCONT)
        profile = profctl.folded("attach", process.pid, "--duration", "0.15s")
        process.kill()
        assert profile.share(*CALLS) > margin(0.8, (name, profile))


def test_a_forked_child_of_a_program_on_another_mount(sample, install):
    with mounted(Path("mount")) as folder:
        profile = sample([install(folder / "moved"), "anonymous", 0.2, "fork"])
    assert profile.of("moved").share(*CALLS) > margin(0.8)


@pytest.mark.parametrize("way, then", [("anonymous", "patch"), ("anonymous", "replace"),
                                       ("stay", "replace"), ("stay", "restore")])
def test_other_code_at_the_same_address_has_no_name(sample, install, way, then):
    profile = sample([install("moved"), way, 0.2, then]).of("moved")
    assert "victim" not in profile.functions
    assert profile.share("[anonymous]") > margin(0.3)
    assert profile.share(*CALLS) > margin(0.3)
    assert_true_roots(profile)


def test_other_code_that_was_there_before_the_daemon_started(testbed, profctl, spawn, install):
    process = spawn(install("moved"), "anonymous", 60, "patch")
    process.wait_for_output("ready")
    testbed.start_daemon()
    profile = profctl.folded("attach", process.pid, "--duration", "0.3s")
    assert "victim" not in profile.functions
    assert profile.share("main", "run_other_code", "[anonymous]") > margin(0.8)


def test_memory_that_is_not_dumpable_is_not_compared(sample, install):
    profile = sample([install("moved"), "anonymous", 0.2, "secret"])
    assert "inner" not in profile.of("moved").functions
    assert profile.of("moved").share("[anonymous]") > margin(0.8)
