"""A temporary folder with its own socket, and the daemons and clients that run there."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import namespace
from harness.folded import Profile
from harness.pprof import Samples
from harness.process import SANITIZER_STATUS, Argument, Process, wait_until

BUILD = Path(os.environ.get("PROFD_BUILD", Path(__file__).parents[2] / "build")).resolve()
# A build without sanitizers, for the tests that are marked `plain_build`.
PLAIN_BUILD = Path(os.environ.get("PROFD_PLAIN_BUILD", BUILD)).resolve()
# The daemon logs this when a worker has exited unexpectedly, or has sent an invalid reply.
WORKER_DIED = re.compile(r"the worker for .* died.*")
# LeakSanitizer logs this when a process is killed during its leak check. It reports no fault.
KILLED_IN_LEAK_CHECK = re.compile(r"==\d+==Unable to get registers from thread \d+\.\n")


@contextlib.contextmanager
def public_folder(parent: str = "/tmp") -> Iterator[Path]:
    """A temporary folder that every user can write to, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="profd-", dir=parent) as name:
        os.chmod(name, 0o777)
        yield Path(name)


def copy_binaries(folder: Path, build: Path = BUILD) -> Path:
    """Copies profd's programs, because other users may have no access to the build tree."""
    for name in ("profd", "profd-worker", "profctl"):
        assert (build / name).exists(), f"no {build / name}: build it, or set PROFD_BUILD"
        shutil.copy(build / name, folder)
    return folder


def sanitizer_options(extra: str = "") -> dict[str, str]:
    common = f"exitcode={SANITIZER_STATUS}{extra}"
    return {
        "ASAN_OPTIONS": common,
        "TSAN_OPTIONS": f"{common}:halt_on_error=1",
        "LSAN_OPTIONS": "print_suppressions=0",
        "UBSAN_OPTIONS": f"{common}:halt_on_error=1:print_stacktrace=1",
    }


class Daemon:
    def __init__(self, process: Process, socket_path: Path, state_dir: Path) -> None:
        self.process = process
        self.pid = process.pid
        self.socket = socket_path
        self.state_dir = state_dir

    def is_listening(self) -> bool:
        assert self.process.poll() is None, self.process.describe()
        return self.accepts()

    def accepts(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def stop(self) -> None:
        """Sends SIGTERM, as systemd would. The daemon must exit 0."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait(30)
        self.process.finish()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        # A worker that was being started holds the socket until it execs or dies.
        wait_until(lambda: not self.accepts(), "the socket to close")


class Profctl:
    """Keyword options are `user=NAME` and those of subprocess.Popen."""

    def __init__(self, testbed: "Testbed") -> None:
        self.testbed = testbed
        self.path = testbed.binaries / "profctl"

    def start(self, *arguments: Argument, **options: Any) -> Process:
        return self.testbed.spawn(self.path, *arguments, **options)

    def __call__(self, *arguments: Argument, status: int | None = 0, **options: Any) -> Process:
        return self.start(*arguments, **options).finish(status)

    def json(self, verb: str, *arguments: Argument, **options: Any) -> Any:
        return json.loads(self(verb, "--json", *arguments, **options).output)

    def folded(self, verb: str, *arguments: Argument, **options: Any) -> Profile:
        return Profile.parse(self(verb, "--format", "folded", *arguments, **options).output)

    def pprof(self, verb: str, *arguments: Argument, **options: Any) -> Samples:
        return Samples.parse(self(verb, "--format", "pprof", *arguments, **options).output_bytes)


class Testbed:
    """A context that stops its processes when it exits. It then fails if a daemon did not exit 0,
    if a sanitizer wrote a report, or if a daemon logged a worker's death."""

    __test__ = False

    def __init__(self, binaries: Path) -> None:
        assert namespace.is_private(), "refusing to run profd outside a private PID namespace"
        self.binaries = binaries
        self.cleanup = contextlib.ExitStack()
        self.private = self.cleanup.enter_context(public_folder())
        self.folder = self.cleanup.enter_context(public_folder())
        self.socket = self.private / "socket"
        self.environment = {
            "PROFD_SOCKET": str(self.socket),
            "XDG_CACHE_HOME": str(self.private / "cache"),
            "DEBUGINFOD_URLS": "",
            **sanitizer_options(f":log_path={self.private}/sanitizer"),
        }
        self.processes: list[Process] = []
        self.profctl = Profctl(self)
        self.expected_worker_signals: set[str] = set()
        self.cleanup.callback(self._check_logs)

    def __enter__(self) -> "Testbed":
        return self

    def __exit__(self, *exception: object) -> None:
        with self.cleanup:
            for process in self.processes:  # pytest shows this when the test has failed
                if process.errors and "PYTEST_CURRENT_TEST" in os.environ:
                    print(process.describe()[:4000])

    def spawn(self, *command: Argument, env: dict[str, str] | None = None,
              **options: Any) -> Process:
        """Starts a command in `folder`. `env` adds to the environment."""
        logs = Path(tempfile.mkdtemp(dir=self.private))
        options.setdefault("cwd", self.folder)
        process = Process(command, logs, env=os.environ | self.environment | (env or {}), **options)
        self.processes.append(process)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process

    def start_daemon(self, *flags: Argument, socket_path: Path | None = None,
                     wrapper: Sequence[Argument] = (), sanitizer: str = "") -> Daemon:
        """Returns once the daemon is sampling. `wrapper` is a command that execs the daemon, such
        as prlimit. `sanitizer` adds to the sanitizers' options."""
        assert "--no-bpf" not in flags, "--no-bpf samples the whole machine: test it in a VM"
        socket_path = socket_path or self.socket
        state_dir = socket_path.with_suffix(".state")
        # Sandboxed workers cannot open a log file, so their reports go to standard error.
        process = self.spawn(*wrapper, self.binaries / "profd", "--socket", socket_path,
                             "--state-dir", state_dir, "--config", "/dev/null", *flags,
                             env=sanitizer_options(sanitizer))
        daemon = Daemon(process, socket_path, state_dir)
        wait_until(daemon.is_listening, "profd to listen")
        self.cleanup.callback(lambda: process.returncode is not None or daemon.stop())
        self.profctl("status", env={"PROFD_SOCKET": str(socket_path)})
        return daemon

    def expect_workers_to_die(self, number: signal.Signals) -> None:
        """Says that the test itself causes this signal in workers. Any other crash still fails."""
        self.expected_worker_signals.add(number.name)

    def _check_logs(self) -> None:
        logs = (path.read_text() for path in self.private.glob("sanitizer.*"))
        reports = [log for log in logs if KILLED_IN_LEAK_CHECK.sub("", log)]
        reports += [each.describe() for each in self.processes if each.has_sanitizer_report()]
        if not self.expected_worker_signals:
            reports += WORKER_DIED.findall("".join(each.errors for each in self.processes))
        assert not reports, "\n".join(reports)
