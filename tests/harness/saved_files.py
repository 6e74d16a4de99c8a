"""Edits a saved profile, to make one that an earlier release wrote or that lies."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import zstandard

from harness.wire import CHUNK, field, read_varint, records, varint

MAGIC_BYTES = 16
STRINGS, MODULES = 3, 4
TEXT = 2
MODULE_OWNER, MODULE_SEGMENTS = 7, 8

Edit = Callable[[bytes], bytes]


def split(message: bytes) -> Iterator[tuple[int, bytes | None, bytes]]:
    """Yields each field's number, its content unless it is a number, and its encoding."""
    at = 0
    while at < len(message):
        start = at
        tag, at = read_varint(message, at)
        size, at = (0, at + 4) if tag & 7 == 5 else read_varint(message, at)
        content = message[at:at + size] if tag & 7 == 2 else None
        at += len(content or b"")
        yield tag >> 3, content, message[start:at]


def edit_field(message: bytes, path: tuple[int, ...], edit: Edit) -> bytes:
    if not path:
        return edit(message)
    return b"".join(field(number, edit_field(content, path[1:], edit))
                    if number == path[0] and content is not None else encoded
                    for number, content, encoded in split(message))


def edit_chunks(file: Path | str, path: tuple[int, ...], edit: Edit) -> None:
    """Replaces the content of the field at `path` in each chunk."""
    saved = Path(file).read_bytes()
    reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(saved[MAGIC_BYTES:]),
                                                        read_across_frames=True)
    edited = [field(kind, edit_field(body, path, edit) if kind == CHUNK else body)
              for kind, body in records(reader.read())]
    stream = b"".join(varint(len(record)) + record for record in edited)
    Path(file).write_bytes(saved[:MAGIC_BYTES]
                           + zstandard.ZstdCompressor(write_checksum=True).compress(stream))


def drop_segments(file: Path | str) -> None:
    """The first release did not say how offsets map to addresses."""
    edit_chunks(file, (MODULES, MODULE_SEGMENTS), lambda _: b"")


def replace_text(file: Path | str, old: str | Path, new: str | Path) -> None:
    edit_chunks(file, (STRINGS, TEXT),
                lambda text: text.replace(str(old).encode() + b"\0", str(new).encode() + b"\0"))
