"""Makes private mounts, and finds the files that a daemon keeps open on them."""

import contextlib
import ctypes
import os
import select
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import namespace
from harness.process import descendants

IN_UNMOUNT = 0x2000
LARGE_BYTES = 12 << 20


@contextlib.contextmanager
def mounted(folder: Path, *arguments: str | Path) -> Iterator[Path]:
    """Mounts a tmpfs at `folder`, or whatever `arguments` tell mount(8) to mount."""
    assert namespace.is_private(), "refusing to mount outside a private namespace"
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", *(arguments or ["-t", "tmpfs", "tmpfs"]), folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", "--quiet", folder], check=False)


def install_large(program: Path, target: Path) -> Path:
    """Installs the program, padded beyond the size that profd copies. A worker must open it."""
    shutil.copy(program, target)
    os.truncate(target, LARGE_BYTES)
    return target


def held_files(pid: int) -> dict[str, os.stat_result]:
    """Returns the files that the process and its descendants have open or mapped, by path."""
    held = {}
    for each in pid, *descendants(pid):
        for kind in "fd", "map_files":
            with contextlib.suppress(OSError):
                for link in list(Path(f"/proc/{each}/{kind}").iterdir()):
                    with contextlib.suppress(OSError):
                        held[os.readlink(link)] = link.stat()
    assert held, f"cannot see the files of process {pid}"
    return held


class EndWatch:
    """Notices when the kernel shuts a file system down, once nothing uses any mount of it."""

    def __init__(self, folder: Path) -> None:
        libc = ctypes.CDLL(None)
        self.events = open(libc.inotify_init1(os.O_CLOEXEC), "rb")
        assert libc.inotify_add_watch(self.events.fileno(), os.fsencode(folder), IN_UNMOUNT) > 0

    def has_ended(self) -> bool:
        with self.events:
            return bool(select.select([self.events], [], [], 0)[0])
