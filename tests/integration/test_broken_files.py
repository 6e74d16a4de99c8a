"""A binary that is broken, or that points at what it should not, loses its own names at most."""

import os
import random
import secrets
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness.faults import Cued, aged, expect_health, signal_workers
from harness.margins import margin
from harness.true_stacks import assert_true_roots, entry_names

LOADER = "/lib64/ld-linux-x86-64.so.2"
SECTIONS_AT, SECTION_COUNT_AT, SECTION_BYTES = 0x28, 0x3c, 64
TERABYTE = 1 << 40


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def daemon_with_sigbus(testbed):
    """A worker is meant to die of SIGBUS when a file shrinks under its mapping, so ASan is told not
    to report that signal. The daemon itself must still exit 0."""
    testbed.expect_workers_to_die(signal.SIGBUS)
    return testbed.start_daemon("--frequency", 999, sanitizer=":handle_sigbus=0")


class Elf(bytearray):
    def header_of(self, name):
        [first] = struct.unpack_from("Q", self, SECTIONS_AT)
        count, names = struct.unpack_from("HH", self, SECTION_COUNT_AT)
        headers = [first + SECTION_BYTES * index for index in range(count)]
        [text] = struct.unpack_from("Q", self, headers[names] + 24)
        return next(at for at in headers if self.startswith(
            name.encode() + b"\0", text + struct.unpack_from("I", self, at)[0]))

    def span(self, name):
        offset, size = struct.unpack_from("QQ", self, self.header_of(name) + 24)
        return range(offset, offset + size)

    def put(self, at, layout, value):
        changed = Elf(self)
        struct.pack_into(layout, changed, at, value)
        return changed

    def fill(self, name, make):
        span = self.span(name)
        return self.put(span.start, f"{len(span)}s", make(len(span)))

    def resize(self, name, size):
        return self.put(self.header_of(name) + 32, "Q", size)


def broken_copies(build):
    """Each still runs: the kernel and the loader need none of what is damaged."""
    elf = Elf(build("spin.c").read_bytes())
    packed = Elf(build("spin.c", "-gz").read_bytes())
    chance = random.Random(7)
    yield "cut-in-dwarf", elf[:elf.span(".debug_info").start + 40]
    yield "cut-in-headers", elf[:-100]
    yield "far-headers", elf.put(SECTIONS_AT, "Q", 1 << 62)
    yield "many-headers", elf.put(SECTION_COUNT_AT, "H", 0xffff)
    yield "own-strings", elf.put(elf.header_of(".symtab") + 40, "I", 0xffffffff)
    yield "zlib-bomb", packed.put(packed.span(".debug_info").start + 8, "Q", TERABYTE)
    for name in ".symtab", ".debug_info", ".debug_abbrev", ".debug_line", ".eh_frame":
        yield f"noise{name}", elf.fill(name, chance.randbytes)
        yield f"ones{name}", elf.fill(name, lambda size: b"\xff" * size)
        yield f"long{name}", elf.resize(name, TERABYTE)
    yield "noise.eh_hdr", elf.fill(".eh_frame_hdr", chance.randbytes)


def install(name, content):
    path = Path(name).resolve()
    path.write_bytes(content)
    path.chmod(0o755)
    return aged(path)


def expect_time_and_true_roots(profile, seconds, name, original):
    """`original` is the program before it was damaged and installed as `name`."""
    assert profile.seconds > margin(seconds / 2, name)
    assert_true_roots(profile, also=entry_names(original, name))
    whole = profile.where(lambda stack: not stack.incomplete and "inner" in stack.frames)
    assert all("__libc_start_main" in stack.frames for stack in whole.stacks), name


@pytest.mark.statistical
def test_damaged_programs(testbed, daemon, profctl, spawn, build):
    names = [spawn(install(name, content), 0.05).finish() and name
             for name, content in broken_copies(build)]
    expect_health(testbed, build)
    profile = profctl.folded("dump", "--since", "10m")
    for name in names:
        expect_time_and_true_roots(profile.of(name[:15]), 0.05, name, build("spin.c"))
        if "debug" in name or name == "zlib-bomb":
            assert profile.of(name[:15]).through("main", "outer", "inner"), name
    blamed = [line for line in daemon.process.errors.splitlines() if "warning" in line]
    assert all(any(f"/{name} " in line for name in names) for line in blamed)


@pytest.mark.statistical
@pytest.mark.parametrize("section", [None, ".symtab", ".debug_info"])
def test_a_huge_program(testbed, daemon, profctl, spawn, build, section):
    elf = Elf(build("spin.c").read_bytes())
    path = install("huge", elf.resize(section, 24 << 32) if section else elf)
    os.truncate(path, 1 << 37)
    pid = spawn(aged(path), 0.1).finish().pid
    expect_health(testbed, build)
    profile = profctl.folded("dump", "--since", "10m", "--pid", pid)
    expect_time_and_true_roots(profile, 0.1, "huge", build("spin.c"))
    assert section or profile.share("main", "outer", "inner") > margin(0.5)


@pytest.mark.statistical
def test_a_program_that_shrinks_under_the_workers(testbed, daemon_with_sigbus, profctl, build):
    elf = Elf(build("faults/on-cue.c").read_bytes())
    path = install("shrinking", elf)
    program = Cued(testbed, LOADER, path, 0.1)  # the kernel guards only what it ran itself
    program.spin()
    profctl.folded("dump")
    os.truncate(path, elf.span(".debug_info").start)
    program.spin()
    os.truncate(path, 0)
    expect_health(testbed, build)
    profile = profctl.folded("dump", "--since", "10m", "--pid", program.pid)
    expect_time_and_true_roots(profile, 0.2, "shrinking", build("faults/on-cue.c"))
    assert profile.through("main", "outer", "inner")


@pytest.mark.statistical
def test_a_program_that_is_emptied_before_it_is_read(testbed, daemon_with_sigbus, profctl, build):
    daemon = daemon_with_sigbus
    path = install("emptied", build("faults/on-cue.c").read_bytes())
    program = Cued(testbed, LOADER, path, 0.1)
    program.spin()
    profctl.folded("dump")
    signal_workers(daemon, signal.SIGSTOP)
    program.spin("elsewhere")
    os.truncate(path, 0)
    signal_workers(daemon, signal.SIGCONT)
    expect_health(testbed, build)
    profile = profctl.folded("dump", "--since", "10m", "--pid", program.pid)
    expect_time_and_true_roots(profile, 0.2, "emptied", build("faults/on-cue.c"))
    assert profile.through("main", "outer", "inner")
    assert "died reading a binary" in profctl("status").errors
    assert f"died while reading {path}\n" in daemon.process.errors


def test_unwind_information_that_loops(testbed, daemon, profctl, spawn, build):
    pid = spawn(build("faults/looping-cfi.c")).finish().pid
    expect_health(testbed, build)
    profile = profctl.folded("dump", "--since", "10m", "--pid", pid)
    for name in ("endless_expression", "endless_pushing", "its_own_caller", "its_own_interruption",
                 "same_return_address", "downwards"):
        stacks = profile.through(name, "leaf").stacks
        assert stacks, name
        for stack in stacks:
            assert stack.frames.count(name) == 1, stack
            assert stack.incomplete or stack.has("_start", "...", "main", name), stack


def owned_by(user, mode):
    def place(link, real):
        shutil.copy(real, link)
        shutil.chown(link, user)
        link.chmod(mode)
    return place


DEBUG_FILES = {
    "own": owned_by("nobody", 0o600),
    "anothers": owned_by("daemon", 0o644),
    "roots-private": owned_by("root", 0o600),
    "symlink": lambda link, real: link.symlink_to(real),
    "fifo": lambda link, real: os.mkfifo(link),
    "device": lambda link, real: os.mknod(link, 0o20666, os.stat("/dev/zero").st_rdev),
    "folder": lambda link, real: link.mkdir(),
}


def test_debug_links_that_the_program_controls(daemon, profctl, spawn, build):
    real = Path("real.debug").resolve()
    subprocess.run(["objcopy", "--only-keep-debug", build("spin.c"), real], check=True)
    for name, place in DEBUG_FILES.items():
        link = Path(shutil.copy(real, f"{name}.debug"))
        subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={link}", build("spin.c"),
                        name], check=True)
        shutil.chown(name, "nobody")
        link.unlink()
        place(link, real)
        spawn(f"./{name}", 0.05, user="nobody").finish()

    profile = profctl.folded("dump", "--since", "10m")
    assert set(DEBUG_FILES) <= profile.processes
    assert profile.through("inner").processes == {"own"}
    assert "warning" not in daemon.process.errors


def test_roots_reports_hold_no_source_that_the_owner_cannot_read(daemon, profctl, spawn, build):
    # Before its exec, the process is a copy of pytest. A sample from then has another main(), and
    # brings this function's own source into the reports.
    password = secrets.token_hex()
    Path("secret.c").write_text(f"the password is {password}\n" * 50)
    source = Path("secret.c").resolve()
    Path("spy.c").write_text(f'#line 1 "{source}"\n'
                             "int main(void) { for (volatile int i = 0; i < 1e8; i++); }\n")
    spawn("gcc", "-g", "spy.c", "-o", "spy").finish()
    shutil.chown("spy", "nobody")
    pid = spawn("./spy").finish().pid

    def leaks():
        profctl("dump", "--pid", pid, "-o", "a.profd")
        profctl("dump", "--pid", pid, "-o", "a.html")
        outputs = [subprocess.check_output(["zstd", "-dc", "a.profd"]), Path("a.html").read_bytes(),
                   profctl("source", "spy:main", "--pid", pid).output_bytes]
        return [password.encode() in output for output in outputs]

    assert all(leaks())
    source.chmod(0o600)
    assert not any(leaks())
