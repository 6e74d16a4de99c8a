"""Keeps profd away from the rest of the machine.

profd samples its own PID namespace and nothing else, so tests and benchmarks run in a fresh one.
Run as a script, this file is that namespace's init. When it exits, the kernel kills every process
that is left in the namespace.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

MARK = "PROFD_TEST_NAMESPACE"
UNSHARE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def is_private() -> bool:
    return os.environ.get(MARK) == os.readlink("/proc/self/ns/pid")


def enter(command: list[str]) -> NoReturn:
    """Replaces this process with `command`, run in new PID and mount namespaces."""
    os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, __file__, *command])


@contextlib.contextmanager
def bind_mount(source: Path, target: str) -> Iterator[None]:
    """Shows `source` at `target`, to the processes of this namespace alone."""
    assert is_private(), "refusing to mount outside a private namespace"
    subprocess.run(["mount", "--bind", source, target], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", target], check=True)


@contextlib.contextmanager
def private_network() -> Iterator[None]:
    """Gives this thread, and what it starts, a network that has only a loopback of its own."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as earlier:
        assert libc.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        try:
            with socket.socket() as probe:
                fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            assert libc.setns(earlier.fileno(), CLONE_NEWNET) == 0


def run_as_init(command: list[str]) -> int:
    assert os.getpid() == 1, "not the init of a PID namespace"
    os.environ[MARK] = os.readlink("/proc/self/ns/pid")
    # The terminal sends Ctrl-C to the child too. The kernel drops a signal to an init that has no
    # handler for it, so the init lives until the child has cleaned up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    child = os.posix_spawnp(command[0], command, os.environ, setsigdef=[signal.SIGINT])
    while True:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(run_as_init(sys.argv[1:]))
