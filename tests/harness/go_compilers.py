"""The Go compilers that the fixture `go` goes through.

PROFD_GOS lists the paths of their `go`, with colons between them. The default is the one on the
PATH.
"""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Go:
    path: Path
    version: int  # 22 for Go 1.22
    is_supported = True

    @classmethod
    def at(cls, path: str) -> "Go":
        said = subprocess.check_output([path, "version"], text=True)
        return cls(Path(path), int(re.findall(r"go1\.(\d+)", said)[0]))

    @property
    def name(self) -> str:
        return f"go1.{self.version}"

    def build(self, source: Path, program: Path, cache: Path, *flags: str) -> Path:
        """`source` is a file, or the folder of a module."""
        folder, target = (source, ".") if source.is_dir() else (source.parent, source.name)
        # conda-forge's Go has other defaults for these.
        environment = {**os.environ, "GOCACHE": str(cache), "CGO_ENABLED": "1", "CC": "gcc"}
        subprocess.run([self.path, "build", "-buildvcs=false", *flags, "-o", program, target],
                       cwd=folder, env=environment, check=True)
        return program


@functools.cache
def chosen() -> list[Go]:
    paths = os.environ.get("PROFD_GOS") or shutil.which("go")
    assert paths, "the tests need go: run packaging/install-deps --tests"
    return [Go.at(path) for path in paths.split(":")]
