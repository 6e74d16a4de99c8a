"""The JDKs and the Nodes that the fixtures `java` and `node` go through.

PROFD_JAVAS and PROFD_NODES list the paths of their programs, with colons between them. The default
is the one on the PATH.
"""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import namespace

SUPPORTED = {"java": (11, 17, 21, 25), "node": (18, 20, 22, 24)}


@dataclass(frozen=True)
class VirtualMachine:
    """`str(it)` is its path, so it can stand in a command."""

    path: Path
    version: int

    @classmethod
    def at(cls, path: str) -> "VirtualMachine":
        said = subprocess.check_output([path, "--version"], text=True)
        # A JVM may first warn that one in another PID namespace has its file in /tmp.
        [version] = re.findall(r"^(?:openjdk |java |v)(\d+)", said, re.MULTILINE)
        return cls(Path(path).resolve(), int(version))

    @property
    def home(self) -> Path:
        """Has the folders `bin` and `include`."""
        return self.path.parent.parent

    @property
    def is_supported(self) -> bool:
        return self.version in SUPPORTED[self.path.name]

    @property
    def name(self) -> str:
        """Such as "java21", "node22.6" or "node20-system". It is part of each test's name."""
        if self.home.name.startswith(f"{self.path.name}{self.version}."):
            return self.home.name
        origin = "-system" * self.path.is_relative_to("/usr") + "-debian" * self.is_unpacked
        return f"{self.path.name}{self.version}{origin}"

    @property
    def is_unpacked(self) -> bool:
        """True if tests/runtimes/install-debian-node has made it from Debian's packages."""
        return self.home.name == "debian-node"

    def __str__(self) -> str:
        return str(self.path)


@functools.cache
def chosen(program: str) -> list[VirtualMachine]:
    paths = os.environ.get(f"PROFD_{program.upper()}S") or shutil.which(program) or program
    machines = [VirtualMachine.at(path) for path in paths.split(":")]
    for machine in machines:
        # Debian's Node loads parts of itself from /usr/share/nodejs.
        if machine.is_unpacked and namespace.is_private():
            layers = f"lowerdir={machine.home}/usr/share:/usr/share"
            subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", "/usr/share"],
                           check=True)
    return machines
