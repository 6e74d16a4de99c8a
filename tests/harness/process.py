"""Child processes whose output is kept, and checked for sanitizer reports."""

import os
import pwd
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

SANITIZER_STATUS = 86
SANITIZER_REPORT = re.compile(r"==\d+==ERROR|\w+Sanitizer|: runtime error: ")

Argument = str | int | float | Path
Value = TypeVar("Value")


def wait_until(condition: Callable[[], Value], what: str, seconds: float = 30) -> Value:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return value


def descendants(pid: int) -> list[int]:
    listing = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True)
    children = [int(child) for child in listing.stdout.split()]
    return children + [below for child in children for below in descendants(child)]


def proc_fields(pid: int, file: str = "status") -> dict[str, str]:
    """The `Name: value` lines of /proc/PID/FILE."""
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_running(pid: int) -> bool:
    try:
        return not proc_fields(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return False


class Process(subprocess.Popen):
    """A child whose output goes to files, so that it never blocks and can be read at any time."""

    def __init__(self, command: Sequence[Argument], logs: Path, user: str = "", **options: Any):
        self.logs = logs
        if user:
            account = pwd.getpwnam(user)
            options.update(user=account.pw_uid, group=account.pw_gid, extra_groups=[])
        with open(logs / "stdout", "wb") as stdout, open(logs / "stderr", "wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            super().__init__([str(word) for word in command], **(streams | options))

    @property
    def output_bytes(self) -> bytes:
        return (self.logs / "stdout").read_bytes()

    @property
    def output(self) -> str:
        return os.fsdecode(self.output_bytes)

    @property
    def errors(self) -> str:
        return os.fsdecode((self.logs / "stderr").read_bytes())

    @errors.setter
    def errors(self, _: object) -> None:
        """Ignores the value that Popen assigns to `errors`, which only text pipes would use."""

    def wait_for_output(self, text: str) -> None:
        wait_until(lambda: text in self.output or self.poll() is not None, repr(text))
        assert text in self.output, self.describe()

    def finish(self, status: int | None = 0) -> "Process":
        """Waits for the process to exit with `status`. None accepts any status."""
        self.wait()
        assert status in (None, self.returncode), self.describe()
        return self

    def only_error(self) -> str:
        """Checks that the process printed one line of error and nothing else. Returns the line."""
        assert not self.output and len(self.errors.splitlines()) == 1, self.describe()
        return self.errors

    def has_sanitizer_report(self) -> bool:
        return self.returncode == SANITIZER_STATUS or bool(SANITIZER_REPORT.search(self.errors))

    def describe(self) -> str:
        return f"{' '.join(self.args)[:300]}: exit status {self.returncode}\n{self.errors}"
