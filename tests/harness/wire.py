"""Speaks the socket's protocol without profctl, to see a reply's own bytes or to misbehave."""

import os
import pwd
import socket
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HEADER, CHUNK, END, STATUS, FAILURE = range(1, 6)

Fields = dict[int, list[Any]]


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def request(kind: int, body: bytes = b"") -> bytes:
    message = field(1, 1) + field(kind, body)
    return varint(len(message)) + message


def history_request(selection: bytes = b"", outline: bool = False, since_ns: int = 0) -> bytes:
    zigzag = since_ns << 1
    return request(3, field(1, zigzag) + field(3, selection) + field(4, int(outline)))


def waits_request(since_ns: int, waits_only: bool = False) -> bytes:
    return request(3, field(1, since_ns << 1) + field(7, 1) + field(8, int(waits_only)))


def follow_request(pid: int = 0, wall: bool = False) -> bytes:
    return request(4, field(1, pid) + (field(5, 1) if wall else b""))


STATUS_REQUEST = request(2)
STOP_REQUEST = request(5)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns the value, and the offset after it."""
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def numbers(packed: bytes) -> Iterator[int]:
    at = 0
    while at < len(packed):
        value, at = read_varint(packed, at)
        yield value


def decode(message: bytes) -> Fields:
    fields: Fields = defaultdict(list)
    at = 0
    while at < len(message):
        tag, at = read_varint(message, at)
        value, at = read_varint(message, at)
        assert tag & 7 in (0, 2)
        if tag & 7 == 2:
            assert at + value <= len(message)
            fields[tag >> 3].append(message[at:at + value])
            at += value
        else:
            fields[tag >> 3].append(value)
    return fields


def last(fields: Fields, number: int) -> int:
    return fields[number][-1] if fields[number] else 0


def parts(message: bytes) -> dict[int, bytes]:
    """Returns the fields that are messages, bytes or packed columns, by field number."""
    found = {}
    at = 0
    while at < len(message):
        tag, at = read_varint(message, at)
        value, at = (0, at + 4) if tag & 7 == 5 else read_varint(message, at)
        if tag & 7 == 2:
            found[tag >> 3], at = message[at:at + value], at + value
    return found


def records(reply: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(reply):
        size, at = read_varint(reply, at)
        yield from parts(reply[at:at + size]).items()
        at += size


def connect(path: Path, user: str = "root") -> socket.socket:
    """Connects as `user`. The kernel records a peer's credentials when it connects."""
    account = pwd.getpwnam(user)
    client = socket.socket(socket.AF_UNIX)
    os.setegid(account.pw_gid)
    os.seteuid(account.pw_uid)
    try:
        client.connect(str(path))
    finally:
        os.seteuid(0)
        os.setegid(0)
    return client


def read_reply(client: socket.socket) -> bytes:
    """Reads until the daemon hangs up."""
    reply = b""
    with client:
        try:
            while more := client.recv(1 << 16):
                reply += more
        except ConnectionResetError:
            pass  # The daemon hung up without reading all of the request.
    return reply


def ask(path: Path, user: str, question: bytes) -> bytes:
    client = connect(path, user)
    client.sendall(question)
    return read_reply(client)


def failure(reply: bytes) -> str:
    """Returns why the request was refused, or "" if it was not."""
    return "".join(parts(body)[1].decode() for kind, body in records(reply) if kind == FAILURE)
