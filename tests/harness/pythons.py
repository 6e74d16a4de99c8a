"""The Pythons that the fixture `python` goes through, and scripts for them.

PROFD_PYTHONS lists their paths, with colons between them. The default is Debian's own.
"""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.programs import SOURCES

SCRIPTS = SOURCES / "python"
DEBIAN = "/usr/bin/python3"
OLDEST, NEWEST = (3, 8), (3, 14)
SPINNER = """import time
def {function}():
    end = time.thread_time() + {seconds}
    while time.thread_time() < end:
        for _ in range(1000): pass
{function}()
"""
DESCRIBE = """
import importlib.util, json, sys, sysconfig
print(json.dumps({
    "version": sys.version_info[:2], "flags": sys.abiflags, "prefix": sys.base_prefix,
    "paths": sysconfig.get_paths(), "config": sysconfig.get_config_vars(),
    "has_greenlet": bool(importlib.util.find_spec("greenlet"))}, default=str))
"""


def write_script(path: str | Path, function: str, seconds: float) -> Path:
    """Writes a script whose line 6 calls `function`, which spins on lines 2 to 5."""
    script = Path(path).absolute()
    script.write_text(SPINNER.format(function=function, seconds=seconds), encoding="utf-8")
    return script


@dataclass(frozen=True)
class Python:
    """`str(python)` is its path, so it can stand in a command."""

    path: Path
    version: tuple[int, int]
    flags: str  # sys.abiflags: "t" for a free-threaded build
    prefix: Path
    include_folders: tuple[Path, ...]
    library: Path  # libpython.so, which not every installation has
    is_musl: bool
    has_greenlet: bool

    @classmethod
    def at(cls, path: str) -> "Python":
        facts = json.loads(subprocess.check_output([path, "-I", "-c", DESCRIBE]))
        config, paths = facts["config"], facts["paths"]
        library = f"libpython{config['LDVERSION']}.so.1.0"
        return cls(
            path=Path(path).absolute(), version=tuple(facts["version"]), flags=facts["flags"],
            prefix=Path(facts["prefix"]),
            include_folders=tuple({Path(paths[key]): 0 for key in ("include", "platinclude")}),
            library=Path(config["LIBDIR"], library),
            is_musl="musl" in config["CC"] + config["HOST_GNU_TYPE"],
            has_greenlet=facts["has_greenlet"])

    @property
    def is_free_threaded(self) -> bool:
        return "t" in self.flags

    @property
    def is_supported(self) -> bool:
        return OLDEST <= self.version <= NEWEST

    @property
    def name(self) -> str:
        """Such as "3.13t" or "3.11-musl". It is part of each test's name."""
        origin = "-musl" if self.is_musl else "-debian" if str(self.path) == DEBIAN else ""
        return f"{self.version[0]}.{self.version[1]}{'t' * self.is_free_threaded}{origin}"

    @property
    def compiler(self) -> str:
        """Builds code that can share a process with this Python."""
        return "musl-gcc" if self.is_musl else "gcc"

    @property
    def include_flags(self) -> list[str]:
        return [f"-isystem{folder}" for folder in self.include_folders]

    def shown(self, qualified_name: str) -> str:
        """What profd calls that function. Code objects have qualified names from 3.11 on."""
        return qualified_name if self.version >= (3, 11) else qualified_name.rpartition(".")[2]

    def __str__(self) -> str:
        return str(self.path)


@functools.cache
def chosen() -> list[Python]:
    return [Python.at(path) for path in os.environ.get("PROFD_PYTHONS", DEBIAN).split(":")]
