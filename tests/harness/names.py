"""Symbolizes a file's addresses with the worker's code, without a daemon."""

import enum
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from harness.testbed import BUILD

LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")


class DebugInfo(enum.IntEnum):
    ABSENT = 0
    PRESENT = 1
    UNREADABLE = 2
    STALE = 3
    INLINES_MISSING = 6
    INLINES_STALE = 7
    INLINES_UNREADABLE = 8
    INLINES_UNKNOWN_GO = 9


class Frame(NamedTuple):
    name: str
    file: str
    function_file: str
    line: int
    function_line: int
    address: int
    size: int
    debug_info: int
    signature: str

    @property
    def function(self) -> "Frame":
        """The frame without its source position. Frames of one function are equal in this."""
        return self._replace(file="", line=0)


def run(*command: str | Path, text: str = "") -> str:
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, errors="replace", check=True
    ).stdout


def parse_frame(line: str) -> Frame:
    name, file, function_file, *numbers, signature = line.split("\t")
    return Frame(name, file, function_file, *map(int, numbers), signature)


def resolve(file: Path, addresses: Iterable[int], *debug_files: Path) -> list[list[Frame]]:
    """Returns the frames of each address: the enclosing function, then those inlined in it."""
    driver = BUILD / "tests" / "unit" / "worker" / "print-names"
    output = run(driver, file, *debug_files, text="".join(f"{a:x}\n" for a in addresses))
    return [[parse_frame(line) for line in text.split("\n")] for text in output.split("\n\n")[:-1]]


def symbols(file: Path, *flags: str) -> dict[str, range]:
    """Returns the address range of each function symbol that has a size."""
    rows = (line.split(maxsplit=3) for line in run("nm", "-S", *flags, file).splitlines())
    return {
        row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
        for row in rows
        if len(row) == 4 and row[2] in "tTwWi"
    }


def installed_debug_file(file: Path) -> Path:
    build_id = run("readelf", "--notes", file).split("Build ID: ")[1].split()[0]
    return Path("/usr/lib/debug/.build-id", build_id[:2], f"{build_id[2:]}.debug")
