"""Boots the test VM, and runs commands in it through a shell on a virtio port."""

import contextlib
import json
import os
import shlex
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.folded import Profile

CPUS = 2
# For totals: on a busy host an emulated CPU misses ticks, while its programs' clocks run on.
MARGIN = 0.4
BOOT_SECONDS = 400
KVM_BOOT_SECONDS = 40
COMMAND_SECONDS = 180
KERNEL_OPTIONS = "root=/dev/vda rw console=ttyS0 quiet panic=-1 fsck.mode=skip mitigations=off"
# Answers with the exit status and the two streams, each ending in NUL.
# It starts few programs, which are slow under emulation.
RUN = r"""run() {
    timeout -k 5 $1 bash -eo pipefail -c "$2" </dev/null >/run/output 2>/run/errors
    printf '%s\0%s\0%s\0' $? "$(</run/output)" "$(</run/errors)"
}"""


def may_have_kvm() -> bool:
    """In a nested VM it can be there and not work, and only a boot tells for certain."""
    flags = Path("/proc/cpuinfo").read_text().split()
    return ("vmx" in flags or "svm" in flags) and os.access("/dev/kvm", os.R_OK | os.W_OK)


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    errors: str


class Machine:
    """It has no network, sees `files` (a tar archive) as /dev/vdb, and never changes the image."""

    def __init__(self, image: Path, kernel: str, files: Path, console: Path) -> None:
        self.image, self.kernel, self.files, self.console = image, kernel, files, console
        if may_have_kvm() and self.boot("kvm", KVM_BOOT_SECONDS):
            return
        assert self.boot("tcg,thread=multi", BOOT_SECONDS), f"no boot:\n{self.console_tail()}"

    def boot(self, accelerator: str, seconds: float) -> bool:
        self.port, far_end = socket.socketpair()
        with far_end, open(self.console, "w") as console:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-accel", accelerator,
                 "-cpu", "max,la57=off", "-smp", str(CPUS), "-m", "1536", "-nic", "none",
                 "-nodefaults", "-display", "none", "-serial", "stdio", "-append", KERNEL_OPTIONS,
                 "-kernel", self.image / f"kernel-{self.kernel}",
                 "-initrd", self.image / f"initrd-{self.kernel}",
                 "-drive", f"file={self.image / 'disk'},format=raw,if=virtio,snapshot=on",
                 "-drive", f"file={self.files},format=raw,if=virtio,readonly=on",
                 "-chardev", f"socket,id=shell,fd={far_end.fileno()}", "-device", "virtio-serial",
                 "-device", "virtserialport,chardev=shell,name=shell"],
                pass_fds=[far_end.fileno()], stdin=subprocess.DEVNULL, stdout=console,
                stderr=console)
        if self.await_shell(seconds):
            print(f"The VM runs on {accelerator}")
            return True
        self.close()
        return False

    def await_shell(self, seconds: float) -> bool:
        if self.read_until(b"\n", 1, seconds) != "ready\n":
            return False
        self.port.sendall(f"{RUN}\n".encode())
        self.run("systemctl is-system-running --wait", status=None)
        return True

    def read_until(self, end: bytes, count: int, seconds: float) -> str:
        """Empty when the guest is gone, or silent for that long."""
        self.port.settimeout(seconds)
        received = b""
        while received.count(end) < count:
            try:
                more = self.port.recv(1 << 16)
            except OSError:
                return ""
            if not more:
                return ""
            received += more
        return received.decode(errors="replace")

    def reboot(self) -> None:
        self.port.sendall(b"exec systemctl reboot\n")
        assert self.await_shell(BOOT_SECONDS), f"no reboot:\n{self.console_tail()}"

    def cut_power(self) -> float:
        """Resets the guest, which loses all that it has not written to its disk, and awaits the
        next boot. Returns the guest's Unix time at the reset."""
        self.port.sendall(b"echo $EPOCHREALTIME; read -t 0.05; echo b >/proc/sysrq-trigger\n")
        seconds = float(self.read_until(b"\n", 1, COMMAND_SECONDS)) + 0.05
        assert self.await_shell(BOOT_SECONDS), f"no boot:\n{self.console_tail()}"
        return seconds

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.port.close()

    def console_tail(self) -> str:
        return self.console.read_text(errors="replace")[-3000:]

    def run(self, script: str, user: str = "root", status: int | None = 0) -> Result:
        """Runs a bash script in that user's home. `status=None` accepts any exit status."""
        if user != "root":
            script = (f"cd ~{user}; exec setpriv --reuid {user} --regid {user} --init-groups "
                      f"--reset-env bash -eo pipefail -c {shlex.quote(script)}")
        self.port.sendall(f"run {COMMAND_SECONDS} {shlex.quote(script)}\n".encode())
        reply = self.read_until(b"\0", 3, COMMAND_SECONDS + 30)
        assert reply, f"the VM did not answer {script!r}:\n{self.console_tail()}"
        code, output, errors, _ = reply.split("\0")
        assert status in (None, int(code)), f"{script}: exit status {code}\n{output}{errors}"
        return Result(int(code), output, errors)

    def start(self, command: str, user: str = "root") -> int:
        """The PID of a command that goes on in the background."""
        return int(self.run(f"{command} >/dev/null 2>&1 & echo $!", user).output)

    @contextlib.contextmanager
    def service_with(self, *settings: str) -> Iterator[None]:
        """Meanwhile profd runs with these lines added to its unit."""
        override = "/run/systemd/system/profd.service.d"
        restart = "systemctl daemon-reload; systemctl restart profd"
        self.run(f"""
            mkdir {override}
            printf '%s\\n' {shlex.join(["[Service]", *settings])} >{override}/test.conf
            {restart}
        """)
        try:
            yield
        finally:
            self.run(f"rm -rf {override}; {restart}")

    def now(self) -> str:
        """The guest's time, as --since and --until take it."""
        return self.run("date +%FT%T.%3N").output

    def json(self, arguments: str, user: str = "root") -> Any:
        return json.loads(self.run(f"profctl {arguments} --json", user).output)

    def dump(self, arguments: str, user: str = "root") -> Profile:
        return Profile.parse(self.run(f"profctl dump --format folded {arguments}", user).output)

    def profile(self, script: str, user: str = "root") -> Profile:
        """Runs a script as that user. Gives root's view of all that ran meanwhile."""
        since = self.now()
        self.run(script, user)
        return self.dump(f"--since {since}")
