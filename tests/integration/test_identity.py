"""Code is named from what is really mapped, whatever has become of its path."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.faults import run_newcomer, signal_workers
from harness.margins import margin

SECONDS = 0.15
# Builds that differ in a name alone, which lies beyond the first page.
BUILD_IDS = {"none": "-Wl,--build-id=none", "forged": "-Wl,--build-id=0x" + "5a" * 20}


@pytest.fixture
def named(build):
    return lambda word, *flags: build("processes/named.c", f"-DNAME={word}_work", *flags)


@pytest.fixture
def start(spawn):
    """Gives a process that has its mappings, and works once it is released."""
    def start(*command, **options):
        process = spawn(*command, stdin=subprocess.PIPE, **options)
        process.wait_for_output("ready")
        return process
    return start


def release(process):
    process.stdin.close()
    return process.finish()


def work_of(profile):
    return {name for name in profile.functions if name.endswith("_work")}


def assert_named(profctl, process, word):
    profile = profctl.folded("dump", "--pid", process.pid)
    assert work_of(profile) == {f"{word}_work"}, profile
    assert profile.share("_start", "...", "main", f"{word}_work") > margin(0.7, profile)


@pytest.mark.statistical
@pytest.mark.parametrize("daemon_is_first", [True, False])
def test_the_file_is_gone(testbed, profctl, start, named, daemon_is_first):
    real, decoy = named("real"), named("fake")
    if daemon_is_first:
        testbed.start_daemon("--frequency", 999)

    paths = ["deleted", "replaced", "moved", "linked", "folder/buried",
             "new\nline", "odd (deleted)"]
    os.mkdir("folder")
    processes = [start(Path(shutil.copy(real, path)).absolute(), SECONDS) for path in paths]
    for fd in os.memfd_create("nameless"), os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o755):
        os.write(fd, real.read_bytes())
        with open(f"/proc/self/fd/{fd}", "rb") as readable:
            os.close(fd)
            processes.append(start(f"/proc/self/fd/{readable.fileno()}", SECONDS,
                                   pass_fds=[readable.fileno()]))
    for path in "deleted", "replaced", "linked":
        os.unlink(path)
    os.rename("moved", "elsewhere")
    os.symlink(decoy, "linked")
    shutil.rmtree("folder")
    for path in "replaced", "replaced (deleted)", "moved", "odd":
        shutil.copy(decoy, path)

    if not daemon_is_first:
        testbed.start_daemon("--frequency", 999)
    for process in processes:
        profctl("status")
        assert_named(profctl, release(process), "real")


@pytest.mark.statistical
@pytest.mark.parametrize("daemon_is_first", [True, False])
def test_a_chroot_is_named_from_its_own_files(testbed, profctl, start, named, daemon_is_first):
    outside = Path(shutil.copy(named("fake"), "program")).absolute()
    inside = Path(f"jail{outside}")
    inside.parent.mkdir(parents=True)
    shutil.copy(named("real", "-static"), inside)
    if daemon_is_first:
        testbed.start_daemon("--frequency", 999)
    process = start(outside, SECONDS, preexec_fn=lambda: os.chroot("jail"))
    if not daemon_is_first:
        testbed.start_daemon("--frequency", 999)
    assert_named(profctl, release(process), "real")


def overwrite(path, source):
    """In place, so that neither its inode, its size nor its time of modification tells."""
    before = os.stat(path)
    Path(path).write_bytes(source.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (os.stat(path).st_ino, os.stat(path).st_size) == (before.st_ino, before.st_size)


@pytest.mark.statistical
@pytest.mark.parametrize("build_id", BUILD_IDS)
@pytest.mark.parametrize("age", ["fresh", "old"])
def test_each_build_at_one_inode_has_its_own_names(testbed, profctl, spawn, named, build_id, age):
    builds = {word: named(word, BUILD_IDS[build_id], "-g0") for word in ("real", "next")}
    testbed.start_daemon("--frequency", 999)
    shutil.copy(builds["real"], "program")
    if age == "old":
        os.utime("program", (1e9, 1e9))
    runs = []
    for word in "real", "next", "real":
        overwrite("program", builds[word])
        runs.append((spawn("./program", SECONDS).finish(), word))
        assert_named(profctl, *runs[-1])
    for run in runs:
        assert_named(profctl, *run)


@pytest.mark.statistical
def test_a_build_that_was_overwritten_unseen_takes_no_later_names(testbed, profctl, spawn, start,
                                                                  named):
    builds = [named(word, BUILD_IDS["none"], "-g0") for word in ("real", "next")]
    shutil.copy(builds[0], "program")
    daemon = testbed.start_daemon("--frequency", 999)
    daemon.process.send_signal(signal.SIGSTOP)
    first = spawn("./program", SECONDS).finish()
    overwrite("program", builds[1])
    second = start("./program", SECONDS)
    daemon.process.send_signal(signal.SIGCONT)

    lost = profctl.folded("dump", "--pid", first.pid)
    assert lost.seconds > margin(SECONDS / 2, lost) and not work_of(lost), lost
    assert_named(profctl, release(second), "next")


@pytest.mark.statistical
def test_a_forged_build_id_names_nobody_elses_code(testbed, profctl, spawn, named):
    testbed.start_daemon("--frequency", 999)
    runs = []
    for user, word in ("nobody", "fake"), ("root", "real"), ("daemon", "next"):
        shutil.copy(named(word, BUILD_IDS["forged"], "-g0"), user)
        shutil.chown(user, user)
        runs.append((spawn(f"./{user}", SECONDS, user=user).finish(), word))
    for run in runs:
        assert_named(profctl, *run)
    everything = profctl.folded("dump")
    assert everything.through("fake_work").processes == {"nobody"}
    assert everything.through("real_work").processes == {"root"}


def assert_bpf_named(profctl, runs):
    for name, process in runs.items():
        profile = profctl.folded("dump", "--pid", process.pid)
        inside = profile.where(lambda stack: stack.frames and re.fullmatch(
            rf"bpf_prog_[0-9a-f]{{16}}_{name}_\[k\]", stack.frames[-1]))
        assert inside.seconds > margin(SECONDS / 2, f"{name}: {profile!r}")


@pytest.mark.threads
@pytest.mark.statistical
def test_bpf_programs_are_named_whenever_they_were_loaded(testbed, profctl, start, build):
    runner = build("processes/bpf-runner.c")
    older = {name: start(runner, name, SECONDS) for name in ("older", "older_and_named_by_btf")}
    testbed.start_daemon("--frequency", 999)
    runs = {name: release(process) for name, process in older.items()}
    for name in "newer", "successor":  # each is likely to get the address of the one before
        runs[name] = release(start(runner, name, SECONDS))
    assert_bpf_named(profctl, runs)


@pytest.mark.statistical
def test_a_bpf_program_may_be_gone_when_its_samples_are_unwound(testbed, profctl, start, build):
    runner = build("processes/bpf-runner.c")
    daemon = testbed.start_daemon("--frequency", 999)
    run_newcomer(testbed, build)
    signal_workers(daemon, signal.SIGSTOP)
    runs = {name: release(start(runner, name, SECONDS)) for name in ("first", "second", "third")}
    assert profctl.json("status")["samples_pending"]
    signal_workers(daemon, signal.SIGCONT)
    assert_bpf_named(profctl, runs)
