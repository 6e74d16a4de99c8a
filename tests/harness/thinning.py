"""Waits for history to be stored or thinned, and catches or holds up the process that thins it."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from harness.process import is_running, proc_fields, wait_until
from harness.testbed import Profctl


def sequences(path: Path) -> range:
    """The sequence numbers that a segment's file holds."""
    first = int(path.name.split("_")[0])
    last = re.search(r"_level\d-(\d+)\.profd$", path.name)
    return range(first, int(last[1] if last else first) + 1)


def files(state_dir: Path, kind: str = "*") -> list[Path]:
    """Oldest first. `kind` is a pattern such as "ended" or "level0-*"."""
    return sorted(state_dir.glob(f"*_{kind}.profd"))


def await_stored(profctl: Profctl) -> None:
    """Waits until history has every sample so far. A reply waits only briefly for unwind rules, and
    then counts the samples that it lacks."""
    flags = "--since", "1h", "--until", f"@{time.time():.3f}", "--depth", 1
    wait_until(lambda: not profctl.json("tree", *flags)["summary"]["losses"].get("not_unwound"),
               "every sample to be unwound", 60)


def await_thinned(state_dir: Path, last: int, keeps_detail: bool = False) -> None:
    """Waits until thinned levels have the sequence numbers up to `last`, and nothing else does,
    except level 0 with `keeps_detail`."""
    def is_done() -> bool:
        names = [path for path in files(state_dir) if sequences(path).start <= last]
        thinned = [path for path in names if re.search("_level[1-7]", path.name)]
        detail = [path for path in names if keeps_detail and "_level0" in path.name]
        return names == sorted(thinned + detail) and any(last in sequences(p) for p in thinned)

    wait_until(is_done, "history to be thinned")


@contextlib.contextmanager
def blocked(state_dir: Path) -> Iterator[None]:
    """Meanwhile every rewrite fails, because a folder has the name of its temporary file."""
    (state_dir / "unfinished").mkdir(parents=True)
    try:
        yield
    finally:
        (state_dir / "unfinished").rmdir()


def each_thinner(daemon_pid: int) -> Iterator[int]:
    """Yields the PID of each profd-thin that it sees. One lasts only milliseconds."""
    seen = set()
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - seen:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(
                        b"profd-thin\0%d\0" % daemon_pid):
                    seen.add(pid)
                    yield pid
        time.sleep(0.0005)
    raise AssertionError("waited 60 s for profd-thin")


def stop_while_reading(daemon_pid: int) -> int:
    """Returns a profd-thin that is stopped with an input open, and has written nothing yet."""
    for pid in each_thinner(daemon_pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            while is_running(pid):
                os.kill(pid, signal.SIGSTOP)
                while proc_fields(pid)["State"][0] not in "TZ":
                    os.sched_yield()
                if any(os.readlink(fd).endswith(".profd")
                       for fd in Path(f"/proc/{pid}/fd").iterdir()):
                    return pid
                os.kill(pid, signal.SIGCONT)
                time.sleep(0.00005)
