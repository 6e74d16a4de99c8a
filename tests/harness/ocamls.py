"""The OCaml compilers that the fixture `ocaml` goes through.

PROFD_OCAMLS lists the paths of their `ocamlopt`, with colons between them. The default is the one
on the PATH.
"""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.programs import SOURCES


@dataclass(frozen=True)
class Ocaml:
    path: Path
    version: int
    is_supported = True

    @classmethod
    def at(cls, path: str) -> "Ocaml":
        said = subprocess.check_output([path, "-version"], text=True)
        return cls(Path(path), int(said.split(".")[0]))

    @property
    def name(self) -> str:
        return f"ocaml{self.version}"

    def build(self, source: str) -> Path:
        """Builds programs/ocaml/SOURCE in the current folder."""
        folder, home = SOURCES / "ocaml", self.path.parent.parent
        # conda-forge's compiler finds its library and its C compiler only through these.
        environment = {**os.environ, "OCAMLLIB": str(home / "lib/ocaml"),
                       "PATH": f"{self.path.parent}:{os.environ['PATH']}"}
        program = Path(source).with_suffix("").resolve()
        shutil.copy(folder / source, source)
        subprocess.run([self.path, "-g", "-I", "+unix", "-I", "+threads", "unix.cmxa",
                        "threads.cmxa", source, folder / "stubs.c", "-o", program],
                       env=environment, check=True)
        return program


@functools.cache
def chosen() -> list[Ocaml]:
    paths = os.environ.get("PROFD_OCAMLS") or shutil.which("ocamlopt")
    assert paths, "the tests need ocamlopt: run packaging/install-deps --tests"
    return [Ocaml.at(path) for path in paths.split(":")]
