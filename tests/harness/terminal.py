"""Runs a command in tmux, to test what a user sees and types."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.process import Argument, wait_until
from harness.testbed import Testbed


class Terminal:
    def __init__(self, testbed: Testbed) -> None:
        self.testbed = testbed
        # Each terminal has its own tmux server, because an exiting one still accepts clients.
        self.socket = Path(tempfile.mkdtemp(dir=testbed.private)) / "tmux"

    def tmux(self, *arguments: Argument) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return self.testbed.spawn(*command, env={"LANG": "C.UTF-8"}).finish().output

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    @property
    def text(self) -> str:
        """The lines that have scrolled off the screen, and then the screen."""
        return self.tmux("capture-pane", "-p", "-S", "-")

    def wait_for(self, text: str) -> str:
        return wait_until(lambda: text in (shown := self.text) and shown, repr(text))


@contextlib.contextmanager
def open_terminal(testbed: Testbed, *command: Argument, columns: int = 100,
                  rows: int = 30) -> Iterator[Terminal]:
    """Runs the command in a new terminal, which then shows "exit status N"."""
    terminal = Terminal(testbed)
    script = f"trap : INT; {shlex.join(map(str, command))}; echo exit status $?; exec cat"
    terminal.tmux("new-session", "-d", "-x", columns, "-y", rows, "sh", "-c", script)
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server")
