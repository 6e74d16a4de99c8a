"""Notices the crash of any of profd's programs, in any build.

A daemon replaces a crashed worker and asks again, and the private daemon of `profctl record` does
not even log the crash. So the tests use the kernel's process accounting, acct(2), which records how
each process ended. Accounting is a setting of the PID namespace, and covers no process outside.
"""

import contextlib
import ctypes
import os
import signal
import struct
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from harness import namespace
from harness.process import SANITIZER_STATUS

# Of `struct acct_v3`: the version, the wait status, the PID and the name.
RECORD = struct.Struct("xB2xI8xI28x16s")
FATAL_SIGNALS = (signal.SIGILL, signal.SIGTRAP, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE,
                 signal.SIGSEGV, signal.SIGSYS)


def crash_cause(wait_status: int) -> str | None:
    code = os.waitstatus_to_exitcode(wait_status)
    if code == SANITIZER_STATUS:
        return "a sanitizer's report"
    # A worker catches SIGABRT and SIGTRAP, and exits with 128 plus the signal's number.
    return next((each.name for each in FATAL_SIGNALS if code in (-each, 128 + each)), None)


class CrashLog:
    def __init__(self, records: BinaryIO) -> None:
        self.records = records

    def check(self, expected_worker_signals: set[str]) -> None:
        """Fails if a program has crashed since the last check, but for workers by these signals."""
        crashes = []
        for version, wait_status, pid, padded_name in RECORD.iter_unpack(self.records.read()):
            assert version == 3, "the tests need a kernel with CONFIG_BSD_PROCESS_ACCT_V3"
            name = os.fsdecode(padded_name.split(b"\0")[0])
            cause = name.startswith(("profd", "profctl")) and crash_cause(wait_status)
            if cause and not (name.startswith("profd-") and cause in expected_worker_signals):
                crashes.append(f"{name} (pid {pid}) crashed: {cause}")
        assert not crashes, "\n".join(crashes)


@contextlib.contextmanager
def open_crash_log() -> Iterator[CrashLog]:
    assert namespace.is_private(), "refusing to turn on accounting outside a private PID namespace"
    libc = ctypes.CDLL(None, use_errno=True)
    # The file is in memory, because the kernel pauses accounting on a disk that is nearly full.
    with tempfile.NamedTemporaryFile(prefix="profd-", dir="/dev/shm", buffering=0) as records:
        if libc.acct(os.fsencode(records.name)):
            raise OSError(ctypes.get_errno(), "cannot turn on process accounting")
        try:
            yield CrashLog(records)
        finally:
            libc.acct(None)
