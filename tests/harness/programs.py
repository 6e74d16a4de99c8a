"""Compiles the programs that the tests and the benchmark profile."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.testbed import PLAIN_BUILD

SOURCES = Path(__file__).resolve().parents[1] / "integration" / "programs"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".rs": "rustc"}
C_FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Werror"]
RUST_FLAGS = ["-O", "-g"]
INCLUDE = Path(__file__).resolve().parents[2] / "include"
LIBRARY = PLAIN_BUILD / "client" / "libprofd"  # no build puts a sanitizer in the library


class Programs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.built: dict[tuple[str, ...], Path] = {}

    def __call__(self, source: str, *flags: str, compiler: str = "", name: str = "") -> Path:
        """Builds programs/SOURCE once for each set of `flags`, which follow the usual flags.

        The file, and so the process, is named after the source unless `name` is given.
        """
        key = (source, compiler, name, *flags)
        if key not in self.built:
            path = SOURCES / source
            output = Path(tempfile.mkdtemp(dir=self.folder)) / (name or path.stem)
            output.parent.chmod(0o755)
            usual = RUST_FLAGS if path.suffix == ".rs" else C_FLAGS
            command = [compiler or COMPILERS[path.suffix], *usual, path, *flags, "-o", output]
            subprocess.run(command, check=True)
            self.built[key] = output
        return self.built[key]

    def with_libprofd(self, source: str, *flags: str, static: bool = False, compiler: str = "",
                      name: str = "") -> Path:
        """Builds a program that is linked with a copy of libprofd, which any user can load."""
        library = self.folder / ("libprofd.a" if static else "libprofd.so.0")
        if not library.exists():
            shutil.copy(LIBRARY / library.name, library)
        return self(source, *flags, f"-I{INCLUDE}", str(library), f"-Wl,-rpath,{self.folder}",
                    compiler=compiler, name=name)
