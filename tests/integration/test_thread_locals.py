"""A thread's thread-local data lies just above its stack, and is no part of it."""

import subprocess
from pathlib import Path

import pytest

from harness.margins import margin
from harness.process import wait_until

SOURCE = "stacks/thread-locals.c"
SMALL, LARGE = 900_000, 8_000_000
BUILDS = {
    "glibc": ("gcc", ()),
    "static-glibc": ("gcc", ("-static",)),
    "musl": ("musl-gcc", ()),
    "static-musl": ("musl-gcc", ("-static",)),
}


def program(build, kind, size):
    compiler, flags = BUILDS[kind.removesuffix("-library")]
    flags = f"-DLOCAL_BYTES={size}", *flags
    if kind.endswith("-library"):
        library = build(SOURCE, *flags, "-DLIBRARY", "-shared", "-fPIC", compiler=compiler,
                        name="liblocals.so")
        flags = *flags, "-DUSES_LIBRARY", str(library)
    return build(SOURCE, *flags, compiler=compiler)


def assert_whole(profile, seconds):
    in_leaf = profile.through("leaf")
    assert in_leaf.seconds > margin(seconds, profile)
    assert in_leaf.whole_share == 1, in_leaf
    assert {stack.frames.count("descend") for stack in in_leaf.stacks} == {100}


@pytest.mark.statistical
@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("kind", [*BUILDS, "glibc-library", "musl-library"])
def test_the_data_of_a_thread_older_than_profd_is_never_read(testbed, profctl, spawn, build, kind,
                                                             size):
    process = spawn(program(build, kind, size), "watched", stdin=subprocess.PIPE)
    process.wait_for_output("ready")
    testbed.start_daemon("--frequency", 199)
    process.stdin.close()
    assert process.finish().output.splitlines()[-1] == "0 KB read"
    assert_whole(profctl.folded("dump", "--pid", process.pid), 0.2)


@pytest.mark.statistical
@pytest.mark.parametrize("mode", ["brief", "forking"])
@pytest.mark.parametrize("kind", ["glibc", "musl"])
def test_new_threads_and_their_forks_are_whole(profctl, build, kind, mode):
    command = program(build, kind, LARGE), mode
    assert_whole(profctl.folded("record", "--frequency", 499, "--", *command), 0.15)


@pytest.mark.statistical
def test_data_behind_many_libraries_is_found(profctl, build):
    small = build(SOURCE, "-DLOCAL_BYTES=8", "-Dlocals=others", "-DLIBRARY", "-shared", "-fPIC")
    copies = [Path(f"lib{number}.so").resolve() for number in range(100)]
    for copy in copies:
        copy.write_bytes(small.read_bytes())
    preload = "LD_PRELOAD=" + ":".join(map(str, copies))
    command = "env", preload, program(build, "glibc-library", LARGE), "plain"
    assert_whole(profctl.folded("record", "--frequency", 499, "--", *command), 0.2)


@pytest.mark.statistical
@pytest.mark.parametrize("kind", ["glibc", "musl"])
def test_a_thread_that_is_already_asleep_is_whole(daemon, profctl, spawn, build, kind):
    process = spawn(program(build, kind, LARGE), "asleep")
    tasks = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: any("nanosleep" in wait.read_text() for wait in tasks.glob("*/wchan")),
               "the thread to sleep")
    assert_whole(profctl.folded("attach", process.pid, "--wall", "--duration", "0.3s"), 0.2)
