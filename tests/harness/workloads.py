"""The programs whose right answer is known, shared by the tests and the benchmark."""

import itertools
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from harness.folded import Profile
from harness.process import Process
from harness.testbed import Testbed

RUN = Path(__file__).resolve().parents[1] / "workloads" / "run"
# For each workload, the fraction of the user stacks that must reach their root.
WHOLE_SHARES = {"sqlite": 0.999, "xz": 0.999, "python": 0.999, "compile": 0.999,
                "short-lived": 0.995}
IN_A_ROW = ["sh", "-c", 'for name; do "$0" "$name" || exit; done', RUN, *WHOLE_SHARES]
SPLIT_SHARES = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}


@dataclass(frozen=True)
class Split:
    """A profile of programs/split.c, and the CPU time that the program printed."""

    profile: Profile
    output: str

    @property
    def share_error(self) -> float:
        """The largest distance of a caller's share from the truth, 0 to 1."""
        return max(abs(self.profile.share("main", caller, "work") - share)
                   for caller, share in SPLIT_SHARES.items())

    @property
    def total_error(self) -> float:
        """The relative error of the profile's total, against getrusage()."""
        true_seconds = float(re.findall(r"^cpu (\S+)$", self.output, re.MULTILINE)[0])
        return abs(self.profile.seconds / true_seconds - 1)


def run_mixed(testbed: Testbed, seconds: float) -> None:
    """Runs the five workloads in turn, one on each core, for about that long."""
    deadline = time.monotonic() + seconds
    running: list[Process] = []
    for name in itertools.cycle(WHOLE_SHARES):
        while len(running) == os.cpu_count():
            time.sleep(0.05)
            running = [each for each in running if each.poll() is None]
        if time.monotonic() >= deadline:
            break
        running.append(testbed.spawn(RUN, name))
    for each in running:
        each.finish()


def record_split(testbed: Testbed, program: Path, seconds: float, *flags: str | int) -> Split:
    done = testbed.profctl("record", "--format", "folded", *flags, "--", program, seconds)
    return Split(Profile.parse(done.output).of("split"), done.errors)


def dump_split_around_attach(testbed: Testbed, program: Path, seconds: float) -> Split:
    """Profiles split.c while an attach raises the rate for a while. Needs a running daemon."""
    target = testbed.spawn(program, seconds)
    target.wait_for_output("ready")
    time.sleep(seconds / 4)
    testbed.profctl("attach", target.pid, "--duration", f"{seconds / 4}s", "--format", "folded")
    target.finish()
    profile = testbed.profctl.folded("dump", "--since", "10m", "--pid", target.pid)
    return Split(profile.of("split"), target.output)
