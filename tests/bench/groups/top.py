"""What `profctl top` costs while it follows a busy machine with a whole minute on show."""

import time
from collections.abc import Iterator
from pathlib import Path

from bench.fixture import Bench
from bench.table import Row
from harness import workloads
from harness.process import descendants, proc_fields
from harness.terminal import open_terminal

PANES = ("functions", "tree", "flame graph", "callers", "source")
SECONDS_EACH = 15


def cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        testbed.start_daemon()
        workloads.run_mixed(testbed, 60)
        command = ("env", f"XDG_STATE_HOME={testbed.folder}", testbed.profctl.path, "top")
        with open_terminal(testbed, *command, columns=160, rows=50) as terminal:
            terminal.wait_for(" live ")
            shell = int(terminal.tmux("display-message", "-p", "#{pane_pid}"))
            [pid] = descendants(shell)
            for key, pane in enumerate(PANES, 1):
                terminal.press(str(key))
                start_ns, before_ns = time.monotonic_ns(), cpu_ns(pid)
                workloads.run_mixed(testbed, SECONDS_EACH)
                share = (cpu_ns(pid) - before_ns) / (time.monotonic_ns() - start_ns)
                yield Row(f"live, {pane}: of one CPU", 100 * share, "%", at_most=3, decimals=2)
            yield Row("peak resident memory",
                      int(proc_fields(pid)["VmHWM"].split()[0]) * 1024 / 1e6, "MB")
