"""Loads that make a daemon leak over months, if it can. The soak and test_growth.py use them."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import wire
from harness.process import Argument, descendants
from harness.testbed import Daemon, Testbed

RUDE = "daemon"
# Queries cover a fixed span, because queries for all of history would be a load that keeps growing.
LOOK_BACK_SECONDS = 480


def descriptors(pid: int) -> Counter[str]:
    """Counts the process's descriptors by the file that each refers to."""
    found: Counter[str] = Counter()
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(FileNotFoundError):
                found[os.readlink(f"/proc/{pid}/fd/{name}")] += 1
    return found


def mapped_files() -> set[str]:
    found = set()
    for maps in Path("/proc").glob("[0-9]*/maps"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.update(line.split(maxsplit=5)[-1] for line in maps.read_text().splitlines())
    return found


class Churn:
    """`program` is programs/churner.c. Children leave no logs, so this can run for hours."""

    def __init__(self, testbed: Testbed, daemon: Daemon, program: Path) -> None:
        self.testbed = testbed
        self.daemon = daemon
        self.program = program
        self.first_descriptors = descriptors(daemon.pid)

    def leftovers(self) -> list[str]:
        """Lists the descriptors that the daemon has opened since its start, and no longer needs."""
        gained = descriptors(self.daemon.pid) - self.first_descriptors
        workers = descendants(self.daemon.pid)
        # The daemon needs a socket to each worker, the open segment, and a copy of its executable.
        allowed = {"socket:": len(workers), str(self.daemon.state_dir): 2, "/memfd:": 1}
        mapped = mapped_files()
        # The daemon keeps older programs open for some minutes, in case they run again.
        found = [target for target in gained.elements() if target not in mapped
                 and not target.startswith((*allowed, "/usr/", str(self.program.parents[1])))]
        for start, count in allowed.items():
            found += [target for target in gained.elements() if target.startswith(start)][count:]
        return found + [target for pid in workers for target in descriptors(pid)
                        if "/new-" in target]

    def run(self, *command: Argument, **options: str) -> None:
        done = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, cwd=self.testbed.folder,
                              env=os.environ | self.testbed.environment, **options)
        assert done.returncode == 0, f"{command}: exit status {done.returncode}: {done.stderr!r}"

    def run_new_binary(self, scene: str, seconds: float) -> None:
        """Runs a copy of the program that profd has never seen, and then deletes the copy."""
        with tempfile.TemporaryDirectory(dir=self.testbed.folder) as folder:
            copy = Path(folder, f"new-{os.urandom(4).hex()}")
            copy.write_bytes(self.program.read_bytes() + os.urandom(16))
            copy.chmod(0o755)
            self.run(copy, scene, seconds)

    def overrun_rings(self) -> None:
        os.kill(self.daemon.pid, signal.SIGSTOP)
        try:
            self.run(self.program, "large", 0.3)
        finally:
            os.kill(self.daemon.pid, signal.SIGCONT)

    def kill_workers(self) -> int:
        """Returns the number of workers that it killed."""
        self.testbed.expect_workers_to_die(signal.SIGKILL)
        workers = descendants(self.daemon.pid)
        for pid in workers:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return len(workers)

    def misbehave(self, seconds: float = 0) -> None:
        """Connects every kind of bad client. They read nothing, and hang up after `seconds`."""
        history = wire.history_request(since_ns=time.time_ns() - LOOK_BACK_SECONDS * 10**9)
        requests = [wire.follow_request(), history] * 2
        requests += [history[:-2], wire.varint(4 << 30), b"\xff" * 20, *[b""] * 200]
        with contextlib.ExitStack() as clients:
            for request in requests:
                client = clients.enter_context(wire.connect(self.daemon.socket, RUDE))
                with contextlib.suppress(ConnectionError):
                    client.sendall(request)
            # Only a privileged client gets enough data to fill its socket.
            for request in (wire.follow_request(), history):
                clients.enter_context(wire.connect(self.daemon.socket)).sendall(request)
            time.sleep(seconds)
