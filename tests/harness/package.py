"""Builds the Debian packages once, for the packaging tests and the VM."""

import fcntl
import os
import subprocess
from pathlib import Path

BUILD_DEB = Path(__file__).resolve().parents[2] / "packaging" / "build-deb"
BUILD_SECONDS = 900


def find_or_build_package(scratch: Path) -> Path:
    """Returns profd's package, which lies beside the library's packages.

    They are built into PROFD_PACKAGES, or else into `scratch`, unless they are already there.
    """
    folder = Path(os.environ.get("PROFD_PACKAGES", scratch)).resolve()
    folder.mkdir(exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(folder.glob("*.deb")):
            printed = subprocess.check_output([BUILD_DEB, folder], text=True).splitlines()
            assert sorted(printed) == sorted(map(str, folder.glob("*.deb")))
    finally:
        os.close(lock)
    [package] = folder.glob("profd_*.deb")
    return package
