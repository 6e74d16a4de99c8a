"""Provokes faults in a daemon, and checks that the daemon has recovered."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.process import Argument, Process, descendants, wait_until
from harness.programs import Programs
from harness.testbed import Daemon, Testbed

LONG_AGO = (1e9, 1e9)


class Cued:
    """A run of programs/faults/on-cue.c, which waits to be told when to spin."""

    def __init__(self, testbed: Testbed, *command: Argument) -> None:
        self.process = testbed.spawn(*command, stdin=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid
        self.process.wait_for_output("ready")

    def spin(self, line: str = "") -> None:
        before = self.process.output
        assert self.process.stdin
        self.process.stdin.write(f"{line}\n".encode())
        wait_until(lambda: self.process.output != before, "the spin to end")


def aged(path: Path) -> Path:
    """Makes the file look old. profd copies a small new file, but reads an old one in place."""
    os.utime(path, LONG_AGO)
    return path


def signal_workers(daemon: Daemon, number: int) -> None:
    for pid in descendants(daemon.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def run_newcomer(testbed: Testbed, build: Programs, user: str = "") -> Process:
    """Runs a file that profd has never seen, so that the workers must read it."""
    folder = Path(tempfile.mkdtemp(dir=testbed.folder))
    folder.chmod(0o755)
    return testbed.spawn(shutil.copy(build("spin.c"), folder / "newcomer"), 0.2, user=user).finish()


def is_profiled(testbed: Testbed, pid: int) -> bool:
    """Whether most of the process's time has whole stacks with the functions of spin.c."""
    profile = testbed.profctl.folded("dump", "--since", "10m", "--pid", pid)
    whole = profile.where(lambda stack: not stack.incomplete).through("main", "outer", "inner")
    return whole.seconds > profile.seconds / 2


def expect_health(testbed: Testbed, build: Programs) -> None:
    """Checks that a new program is sampled, unwound and named, and that the counts add up."""
    pid = run_newcomer(testbed, build).pid
    wait_until(lambda: is_profiled(testbed, pid), "a new program's stacks")
    status = testbed.profctl.json("status")
    assert status["samples_taken"] == (status["samples_stored"] + status["samples_pending"]
                                       + status["lost"])
