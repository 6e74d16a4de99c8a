"""On the same registers and stack bytes of real programs, libdw's unwinder must find our frames.

With PROFD_ORACLE_SAMPLES=20000 and `pytest -s`, it takes more samples and shows its counts.
"""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import workloads
from harness.margins import margin
from harness.names import LIBC
from harness.programs import SOURCES
from harness.testbed import BUILD

SAMPLES = int(os.environ.get("PROFD_ORACLE_SAMPLES", 1000))
PERIOD_US = 700
ENTRY_CODE_BYTES = 128
COMMANDS = {
    **{name: [workloads.RUN, name] for name in workloads.WHOLE_SHARES},
    "openssl": ["sh", "-c", "for kind in sha256 sha512 chacha20-poly1305 aes-128-gcm; do "
                "openssl speed -seconds 1 -bytes 4096 -evp $kind & done; openssl genrsa; wait"],
    "rustc": ["rustc", "-O", "-g", "--emit=obj", SOURCES / "names" / "shop.rs"],
}


class Sample(NamedTuple):
    whole: int
    our_frames: int
    libdw_frames: int
    agreed_frames: int
    # Of the last frame that both agree on.
    has_cfi: int
    file: str
    address: int

    @classmethod
    def parse(cls, line):
        *numbers, file, address = line.split("\t")
        return cls(*map(int, numbers), file, int(address, 16))

    @property
    def verdict(self):
        if self.our_frames == self.libdw_frames == self.agreed_frames:
            return "same" if self.whole else "same, and both stop short"
        if not self.agreed_frames or (self.has_cfi and not self.whole):
            return "different"
        # Some assembly has CFI that leaves out its pushes. And libdw loses rbx where a callee has
        # not saved it, which the loader's lazy binding needs.
        if self.has_cfi:
            return "different, and ours is whole"
        # Such as .init, or clone's first instructions. We read the code; libdw trusts rbp.
        return "no CFI, and ours is whole" if self.whole else "no CFI, and ours stops short"


def is_true_root(file, address):
    """A program's entry point, or libc, where threads begin."""
    with open(file, "rb") as elf:
        entry = int.from_bytes(elf.read(32)[24:], "little")
    return Path(file).samefile(LIBC) or 0 <= address - entry < ENTRY_CODE_BYTES


@pytest.mark.statistical
@pytest.mark.time_limit(120 + SAMPLES // 20)
@pytest.mark.parametrize("name", COMMANDS)
def test_libdw_finds_the_same_frames(spawn, name):
    driver = BUILD / "tests" / "unit" / "unwind" / "compare-stacks"
    samples = []
    while len(samples) < SAMPLES:
        done = spawn(driver, SAMPLES - len(samples), PERIOD_US, *COMMANDS[name]).finish()
        assert done.output
        samples += map(Sample.parse, done.output.splitlines())

    verdicts = Counter(sample.verdict for sample in samples)
    places = Counter((s.verdict, s.file, hex(s.address)) for s in samples if s.verdict != "same")
    print(name, sum(sample.agreed_frames for sample in samples), "frames", verdicts, places)
    assert not verdicts["different"]
    assert verdicts["different, and ours is whole"] <= margin(0.005 * SAMPLES)
    assert verdicts["same"] > margin(0.8 * SAMPLES)
    assert sum(sample.whole for sample in samples) > margin(0.98 * SAMPLES)
    roots = {(sample.file, sample.address) for sample in samples if sample.verdict == "same"}
    assert [root for root in roots if not is_true_root(*root)] == []
