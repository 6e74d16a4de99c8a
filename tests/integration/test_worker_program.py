"""profd-worker is a program of its own: how profd finds it, and what only it links."""

import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import wire
from harness.faults import expect_health, signal_workers
from harness.process import descendants, wait_until
from harness.testbed import BUILD


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def prefix(testbed, binaries):
    """An installation of profd that the test may damage. The testbed runs its daemon."""
    for name, folder in ("profd", "bin"), ("profd-worker", "libexec"):
        (testbed.folder / folder).mkdir()
        shutil.copy(binaries / name, testbed.folder / folder)
    testbed.binaries = testbed.folder / "bin"
    return testbed.folder


def error_at_start(prefix, spawn, **options):
    daemon = spawn(prefix / "bin/profd", "--socket", "socket", "--state-dir", "state", **options)
    return daemon.finish(1).only_error()


def test_the_daemon_links_no_parser():
    """libbpf loads libelf by itself, and reads only profd's own BPF programs with it."""
    needed = re.findall(r"NEEDED.*\[(lib[a-z]+)", output_of("readelf", "-d", BUILD / "profd"))
    assert "libbpf" in needed
    assert not {"libelf", "libdw", "liblzma", "libseccomp"} & set(needed)
    parser = re.compile(r" (?:g?elf_|dwarf_|lzma_|seccomp_|cplus_demangle|rust_demangle)\w*")
    assert parser.search(output_of("nm", BUILD / "profd-worker"))
    assert parser.findall(output_of("nm", BUILD / "profd")) == []


def test_it_is_found_in_the_build_tree(testbed, build):
    testbed.binaries = BUILD
    daemon = testbed.start_daemon()
    expect_health(testbed, build)
    assert {Path(f"/proc/{pid}/exe").resolve() for pid in descendants(daemon.pid)} == {
        BUILD / "profd-worker"}


def test_it_is_found_under_any_prefix(testbed, prefix, build):
    testbed.start_daemon()
    expect_health(testbed, build)


def test_it_is_not_taken_from_the_path_or_the_working_directory(prefix, spawn):
    (prefix / "libexec/profd-worker").rename(prefix / "profd-worker")
    error = error_at_start(prefix, spawn, cwd=prefix, env={"PATH": f"{prefix}:/usr/bin"})
    assert f"profd-worker is neither in {prefix}/libexec nor in {prefix}/bin" in error


def test_another_users_file_is_not_run(prefix, spawn):
    shutil.chown(prefix / "libexec/profd-worker", "nobody")
    assert "belongs to root or to the owner of" in error_at_start(prefix, spawn)


def test_another_version_is_refused(prefix, spawn):
    worker = prefix / "libexec/profd-worker"
    version = spawn(prefix / "bin/profd", "--version").finish().output.split()[-1].encode()
    worker.write_bytes(worker.read_bytes().replace(version + b"\0", b"9" * len(version) + b"\0"))
    assert f"is not of version {version.decode()}" in error_at_start(prefix, spawn)


@pytest.mark.parametrize("successor", [None, "/bin/false"])
def test_an_upgrade_or_removal_changes_nothing(testbed, prefix, build, successor):
    testbed.expect_workers_to_die(signal.SIGKILL)
    daemon = testbed.start_daemon()
    (prefix / "libexec/profd-worker").unlink()
    if successor:
        shutil.copy(successor, prefix / "libexec/profd-worker")
    signal_workers(daemon, signal.SIGKILL)
    expect_health(testbed, build)


def test_an_overwritten_file_is_not_run(testbed, prefix, spawn, build):
    testbed.expect_workers_to_die(signal.SIGKILL)
    daemon = testbed.start_daemon()

    def overwrite():
        """The kernel refuses this while a worker runs."""
        signal_workers(daemon, signal.SIGKILL)
        return subprocess.run(["cp", "/bin/false", prefix / "libexec/profd-worker"],
                              capture_output=True).returncode == 0

    wait_until(overwrite, "a moment with no worker")
    spawn(build("spin.c"), 60)
    wait_until(lambda: "has been overwritten: restart profd" in daemon.process.errors, "a warning")


def test_it_explains_itself_when_run_by_hand(spawn, binaries):
    assert "is started by profd" in spawn(binaries / "profd-worker").finish(2).only_error()


def ask_for_lines(worker, memory_bytes, library, debug_file):
    """Returns the fields of the worker's answer, or None if it gave none."""
    def send(message, path):
        with open(path) as file:
            socket.send_fds(ours, [wire.varint(len(message)) + message], [file.fileno()])

    ours, theirs = socket.socketpair()
    with subprocess.Popen([worker, "lines", str(memory_bytes)], stdin=theirs), ours:
        theirs.close()
        offsets = b"".join(map(wire.varint, range(0x11000, 0x80000, 0x2c00)))
        send(wire.field(2, 1) + wire.field(3, offsets), library)
        while reply := ours.recv(1 << 20):
            fields = wire.decode(reply[wire.read_varint(reply, 0)[1]:])
            if not fields[1]:
                return fields
            send(b"", debug_file)


@pytest.mark.plain_build
def test_running_out_of_memory_is_never_a_crash(testbed):
    library = "/usr/lib/x86_64-linux-gnu/libm.so.6"
    [(folder, name)] = re.findall(r"Build ID: (..)(\w+)", output_of("readelf", "-n", library))
    debug_file = f"/usr/lib/debug/.build-id/{folder}/{name}.debug"
    answers = [ask_for_lines(testbed.binaries / "profd-worker", limit, library, debug_file)
               for limit in range(1 << 20, 6 << 20, 64 << 10)]
    assert None not in answers
    assert {wire.last(fields, 8) for fields in answers} == {0, 1}, "`lacks_memory` never changes"
