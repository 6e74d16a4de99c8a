"""Drives `profctl top` in a terminal."""

import contextlib
import re

from harness.process import descendants, proc_fields, wait_until
from harness.terminal import open_terminal


class Top:
    def __init__(self, terminal):
        self.terminal = terminal
        self.press = terminal.press

    def wait_for(self, *patterns, without=None):
        """The screen, once it matches every pattern, and not `without`."""
        self.screen = ""

        def is_there():
            self.screen = self.terminal.tmux("capture-pane", "-p")
            return (all(re.search(pattern, self.screen, re.M) for pattern in patterns)
                    and not (without and re.search(without, self.screen, re.M)))

        try:
            wait_until(is_there, f"{patterns} without {without}")
        except AssertionError:
            print(self.screen)
            raise
        return self.screen

    def find(self, name):
        self.press("/", *name, "Enter", "Escape")
        self.wait_for(rf"^ {name}\b.* ms", without="search:")

    def drag(self, y, down, up):
        """Presses and releases the mouse, in whichever encoding top has asked for."""
        if self.ask("#{mouse_sgr_flag}") == "1":
            self.press("-l", f"\x1b[<0;{down};{y}M\x1b[<0;{up};{y}m")
        else:
            # A coordinate is one byte. As text, tmux would send two for a column past 95.
            report = b"\x1b[M %c%c\x1b[M#%c%c" % (32 + down, 32 + y, 32 + up, 32 + y)
            self.press("-H", *report.hex(" ").split())

    def ask(self, form):
        return self.terminal.tmux("display-message", "-p", form).strip()

    @property
    def pid(self):
        [pid] = [each for each in descendants(int(self.ask("#{pane_pid}")))
                 if proc_fields(each)["Name"] == "profctl"]
        return pid


@contextlib.contextmanager
def open_top(testbed, *flags, env=(), columns=120, rows=30):
    """Runs top, with the view file of history in the test's folder."""
    command = ("env", f"XDG_STATE_HOME={testbed.folder}", *env, testbed.profctl.path, "top", *flags)
    with open_terminal(testbed, *command, columns=columns, rows=rows) as terminal:
        yield Top(terminal)
