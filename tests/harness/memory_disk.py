"""A writable FUSE file system in memory, with one folder. Run as a script, this is its server.

While the server is stopped, every call on the file system blocks, as on a hung disk. Unlike a
frozen block device, it frees whoever waits when the server is killed.
"""

import contextlib
import errno
import os
import signal
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.stuck_mount import HEADER, mount

LOOKUP, FORGET, GETATTR, SETATTR, UNLINK, RENAME, OPEN, READ, WRITE = 1, 2, 3, 4, 10, 12, 14, 15, 16
RELEASE, FLUSH, INIT, OPENDIR, READDIR, RELEASEDIR, CREATE = 18, 25, 26, 27, 28, 29, 35
INTERRUPT, BATCH_FORGET = 36, 42
SETS_SIZE = 8
ROOT_NODE = 1
WRITE_MAX_BYTES = 1 << 16


@contextlib.contextmanager
def memory_disk(testbed: Any, folder: Path) -> Iterator[Any]:
    """Mounts it on `folder`, and gives the server's process."""
    folder.mkdir()
    server = testbed.spawn(sys.executable, "-B", "-m", "harness.memory_disk", folder,
                           env={"PYTHONPATH": str(Path(__file__).parents[1])})
    try:
        server.wait_for_output("mounted")
        yield server
    finally:
        server.kill()
        server.wait()
        testbed.spawn("umount", "--lazy", "--no-canonicalize", folder).finish()


@contextlib.contextmanager
def hung(server: Any) -> Iterator[None]:
    server.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.send_signal(signal.SIGCONT)


class Files:
    def __init__(self) -> None:
        self.nodes: dict[bytes, int] = {}
        self.contents = {ROOT_NODE: bytearray()}

    def attributes(self, node: int) -> bytes:
        mode = 0o40700 if node == ROOT_NODE else 0o100600
        size = len(self.contents[node])
        return struct.pack("6Q10I", node, size, size // 512, 1, 1, 1, 0, 0, 0, mode, 1, *[0] * 5)

    def entry(self, name: bytes) -> bytes:
        return struct.pack("Q32x", self.nodes[name]) + self.attributes(self.nodes[name])

    def listing(self, offset: int) -> bytes:
        """One entry at a time."""
        for name, node in list(self.nodes.items())[offset:offset + 1]:
            padding = bytes(-len(name) % 8)
            return struct.pack("QQII", node, offset + 1, len(name), 8) + name + padding
        return b""

    def answer(self, opcode: int, node: int, body: bytes) -> bytes | int:
        """The reply's body, or an errno. Raises KeyError for a name that does not exist."""
        content = self.contents.get(node, bytearray())
        if opcode == INIT:
            return struct.pack("4I2HI40x", 7, 26, 1 << 20, 0, 64, 64, WRITE_MAX_BYTES)
        if opcode == LOOKUP:
            return self.entry(body[:-1])
        if opcode == CREATE:
            name = body[16:-1]
            self.nodes[name] = len(self.contents) + 1
            self.contents[self.nodes[name]] = bytearray()
            return self.entry(name) + bytes(16)
        if opcode == SETATTR and struct.unpack_from("I", body)[0] & SETS_SIZE:
            del content[struct.unpack_from("16xQ", body)[0]:]
        if opcode in (GETATTR, SETATTR):
            return bytes(16) + self.attributes(node)
        if opcode in (READ, WRITE, READDIR):
            offset, size = struct.unpack_from("8xQI", body)
            if opcode != WRITE:
                return self.listing(offset) if opcode == READDIR else content[offset:offset + size]
            content[offset:offset + size] = body[40:]
            return struct.pack("I4x", size)
        if opcode == RENAME:
            old, new, _ = body[8:].split(b"\0")
            self.nodes[new] = self.nodes.pop(old)
        elif opcode == UNLINK:
            del self.nodes[body[:-1]]
        elif opcode in (OPEN, OPENDIR):
            return bytes(16)
        elif opcode not in (FLUSH, RELEASE, RELEASEDIR):
            return errno.ENOSYS
        return b""


def serve(folder: str) -> None:
    device = mount(folder)
    os.write(1, b"mounted\n")
    files = Files()
    while message := os.read(device, 2 * WRITE_MAX_BYTES):
        _, opcode, unique, node, _, _, _ = HEADER.unpack_from(message)
        if opcode in (FORGET, BATCH_FORGET, INTERRUPT):
            continue
        try:
            reply = files.answer(opcode, node, message[HEADER.size:])
        except KeyError:
            reply = errno.ENOENT
        status, body = (-reply, b"") if isinstance(reply, int) else (0, reply)
        with contextlib.suppress(FileNotFoundError):  # the caller has been killed
            os.write(device, struct.pack("IiQ", 16 + len(body), status, unique) + body)


if __name__ == "__main__":
    serve(sys.argv[1])
