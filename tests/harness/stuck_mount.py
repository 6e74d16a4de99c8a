"""A FUSE mount that stops answering. Run as a script, this file is its server.

The mount has a file for every number: 0, 1, 2 and so on, all with the same content. Only the server
holds the FUSE connection, so every blocked process is released when the server exits or is killed.
"""

import contextlib
import ctypes
import errno
import os
import signal
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, FLUSH, INIT = 1, 2, 3, 14, 15, 18, 25, 26
INTERRUPT, BATCH_FORGET = 36, 42
DIRECT_IO, KEEP_CACHE = 1, 2
HEADER = struct.Struct("IIQQIII4x")
ROOT_NODE = 1
WORKER_UID = 65534
LIFETIME_SECONDS = 85


class Request(NamedTuple):
    opcode: int
    node: int
    uid: int
    earlier: int  # how many such requests came for this node since the mount began to fail


FAULTS: dict[str, Callable[[Request], bool]] = {
    "everything": lambda request: True,
    "all-but-opening": lambda request: request.opcode in (READ, FLUSH),
    "closing": lambda request: request.opcode == FLUSH,
    "closing-again": lambda request: request.opcode == FLUSH and request.earlier > 0
    and request.uid != WORKER_UID,
    "workers": lambda request: request.uid == WORKER_UID,
}


class StuckMount:
    def __init__(self, folder: Path, server: Any) -> None:
        self.folder = folder
        self.server = server

    def begin_to_fail(self) -> None:
        self.server.send_signal(signal.SIGUSR1)
        self.server.wait_for_output("failing")

    @property
    def unanswered(self) -> int:
        return self.server.output.count("unanswered")


@contextlib.contextmanager
def stuck_mount(testbed: Any, content: Path, fault: str,
                name: str = "mount") -> Iterator[StuckMount]:
    """`fault` is a key of FAULTS. It chooses the requests that hang after begin_to_fail()."""
    folder = testbed.folder / name
    folder.mkdir()
    server = testbed.spawn(sys.executable, "-I", __file__, folder, content, fault)
    try:
        server.wait_for_output("mounted")
        yield StuckMount(folder, server)
    finally:
        server.kill()
        server.wait()
        testbed.spawn("umount", "--lazy", "--no-canonicalize", folder).finish()


def attributes(node: int, size: int) -> bytes:
    mode = 0o40755 if node == ROOT_NODE else 0o100755
    return struct.pack("6Q10I", node, size, size // 512, 1, 1, 1, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(request: Request, body: bytes, content: bytes, is_failing: bool) -> bytes | int:
    """Returns the reply's body, or an errno."""
    if request.opcode == INIT:
        return struct.pack("4I2HI40x", 7, 26, 1 << 20, 0, 64, 64, 4096)
    if request.opcode == LOOKUP:
        if not body[:-1].isdigit():
            return errno.ENOENT
        node = ROOT_NODE + 1 + int(body[:-1])
        return struct.pack("Q32x", node) + attributes(node, len(content))
    if request.opcode == GETATTR:
        return bytes(16) + attributes(request.node, len(content))
    if request.opcode == OPEN:
        # Running programs keep their cached pages. Readers that open the file later bypass them.
        return struct.pack("QI4x", 0, KEEP_CACHE | (DIRECT_IO if is_failing else 0))
    if request.opcode == READ:
        offset, size = struct.unpack_from("8xQI", body)
        return content[offset:offset + size]
    return b"" if request.opcode in (FLUSH, RELEASE) else errno.ENOSYS


def mount(folder: str) -> int:
    assert os.environ["PROFD_TEST_NAMESPACE"] == os.readlink("/proc/self/ns/pid")
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"stuck", os.fsencode(folder), b"fuse", ctypes.c_ulong(0), options.encode()):
        raise OSError(ctypes.get_errno(), "cannot mount")
    return device


def serve(folder: str, content: bytes, is_held: Callable[[Request], bool]) -> None:
    def begin_to_fail(*_: object) -> None:
        nonlocal is_failing
        is_failing = True
        os.write(1, b"failing\n")

    is_failing = False
    seen: Counter[tuple[int, int]] = Counter()
    signal.signal(signal.SIGUSR1, begin_to_fail)
    signal.alarm(LIFETIME_SECONDS)
    device = mount(folder)
    os.write(1, b"mounted\n")
    while message := os.read(device, 1 << 17):
        _, opcode, unique, node, uid, _, _ = HEADER.unpack_from(message)
        if opcode in (FORGET, BATCH_FORGET, INTERRUPT):
            continue
        request = Request(opcode, node, uid, seen[opcode, node])
        seen[opcode, node] += is_failing
        if is_failing and is_held(request):
            os.write(1, f"unanswered {request}\n".encode())
            continue
        reply = answer(request, message[HEADER.size:], content, is_failing)
        status, body = (-reply, b"") if isinstance(reply, int) else (0, reply)
        with contextlib.suppress(FileNotFoundError):  # the process that asked was killed
            os.write(device, struct.pack("IiQ", 16 + len(body), status, unique) + body)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]).read_bytes(), FAULTS[sys.argv[3]])
