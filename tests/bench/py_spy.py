"""py-spy, as the yardstick for Python: where it comes from, and how it is started."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness.process import Argument
from harness.testbed import BUILD

VERSION = "0.4.2"
PREFIX = BUILD / f"py-spy-{VERSION}"


def find_or_install() -> Path | None:
    """Debian has no package of it, so it comes from conda-forge."""
    program = PREFIX / "bin" / "py-spy"
    if program.exists():
        return program
    if not shutil.which("micromamba"):
        print("py-spy is not measured: installing it needs micromamba", file=sys.stderr)
        return None
    subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", PREFIX,
                    "--override-channels", "--channel", "conda-forge", f"py-spy={VERSION}"],
                   check=True, stdout=sys.stderr)
    subprocess.run(["chown", "-R", "--no-dereference", "--reference", BUILD, PREFIX], check=True)
    return program


def record(program: Path) -> list[Argument]:
    """What to put before a command. py-spy samples with its defaults."""
    return [program, "record", "--format", "raw", "--output", "py-spy.folded", "--"]


def samples(output: str) -> int:
    return int(re.findall(r"Samples: (\d+)", output)[0])
