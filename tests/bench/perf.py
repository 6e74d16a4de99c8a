"""perf, as the yardstick: how it is started, and what its recordings hold."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.process import Argument, Process
from harness.testbed import Testbed

FRAME_POINTERS = "perf -g"
DWARF = "perf dwarf"
DWARF_64K = "perf dwarf 64K -z"
MODES = {FRAME_POINTERS: ["-g"], DWARF: ["--call-graph", "dwarf"],
         DWARF_64K: ["--call-graph", "dwarf,65528", "-z"]}
# perf does not say whether a stack is whole. One of these among its outermost frames will do.
ROOT = re.compile(r"\b(_start|__libc_start_main\w*|start_thread|_*clone3?|_dl_start\w*|_dl_init)\b")
ROOT_FRAMES = 3


def record(path: Path, frequency_hz: int, *flags: str) -> list[Argument]:
    """What to put before a command. It has profd's clock, and rings large enough to lose none."""
    return ["perf", "record", "--quiet", "--event", "cpu-clock", "--freq", frequency_hz,
            "--mmap-pages", "16M", "--no-buildid", "--no-bpf-event", "--output", path, *flags, "--"]


@dataclass(frozen=True)
class Recording:
    testbed: Testbed
    path: Path

    def start(self, verb: str, *flags: Argument) -> Process:
        return self.testbed.spawn("perf", verb, "--input", self.path, *flags,
                                  env={"HOME": str(self.testbed.private)})

    def read(self, verb: str, *flags: Argument) -> str:
        return self.start(verb, *flags).finish().output

    def is_readable(self) -> bool:
        """perf 6.1 sometimes writes a compressed record that it cannot decompress."""
        return self.start("script", "--fields", "tid", "--hide-call-graph").wait() == 0

    def bytes_per_sample(self) -> float:
        samples = self.read("script", "--fields", "tid", "--hide-call-graph").splitlines()
        return self.path.stat().st_size / len(samples)

    def whole_share(self) -> float:
        """Of the samples that have a user stack, as for profd, and that perf can read back."""
        text = self.start("script", "--fields", "ip,sym,dso", "--no-inline", "--max-stack",
                          4096).finish(status=None).output
        stacks = [[frame for frame in sample.split("\n") if frame and "[kernel" not in frame]
                  for sample in text.split("\n\n")]
        whole = [any(map(ROOT.search, frames[-ROOT_FRAMES:])) for frames in stacks if frames]
        return sum(whole) / max(len(whole), 1)
