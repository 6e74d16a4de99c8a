"""Small saved files that claim much: profctl shows what it can, says why, and stays under a cap."""

from pathlib import Path

import pytest
import zstandard

from harness.wire import CHUNK, END, HEADER, field, varint

MAGIC = b"\x50\x2a\x4d\x18\x08\0\0\0profd\r\n\0"
STRINGS, STACKS, PROCESSES, THREADS, SAMPLES, EVENTS, SOURCES = 3, 9, 10, 11, 12, 13, 14
ROWS = 1 << 20
CAP_BYTES = 400 << 20


def compress(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def record(kind, body):
    message = field(kind, body)
    return varint(len(message)) + message


def chunk(table, *fields):
    return compress(record(CHUNK, field(table, b"".join(fields))))


def samples(count):
    """Each of 1 ms, of the first thread."""
    return chunk(SAMPLES, field(1, 2 * 10**18), field(2, 1), field(3, 10**6),
                 field(4, bytes(count)), field(5, b"\x02"), field(6, b"\x02" * count))


def stacks(first_id, parents):
    return chunk(STACKS, field(1, first_id), field(2, parents))


def sound_start():
    return b"".join([MAGIC, compress(record(HEADER, field(1, 1) + field(7, 2 * 10**18))),
                     chunk(PROCESSES, field(1, 1), field(2, b"\x02")),
                     chunk(THREADS, field(1, 1), field(2, b"\x02")), samples(10)])


def read(spawn, profctl, damage, *wrapper):
    Path("a.profd").write_bytes(sound_start() + damage + compress(record(END, b"")))
    return spawn(*wrapper, profctl.path, "tree", "--json", "-i", "a.profd")


def test_the_start_is_sound(spawn, profctl):
    assert '"samples":10,' in read(spawn, profctl, b"").finish().output.replace(" ", "")


BOMBS = {
    "huge-frame": (lambda: compress(bytes(64 << 20)), "over the limit"),
    "own-parent": (lambda: stacks(1, b"\x02"), "damaged"),
    "deep-stack": (lambda: stacks(1, b"\0" + b"\x01" * 40000), "too deep"),
    "many-rows": (lambda: samples(ROWS + 1), "too many rows"),
    "empty-records": (lambda: compress(bytes(16 << 20)) * 2000, "too many records"),
    "padding": (lambda: compress(record(99, bytes(15 << 20))) * 20000, "unpacks to"),
}


def capped(*values):
    """AddressSanitizer reserves terabytes, so it cannot start under a limit on memory."""
    return pytest.param(*values, marks=pytest.mark.plain_build)


@pytest.mark.parametrize("limit", [None, capped("as")])
@pytest.mark.parametrize("bomb", BOMBS)
def test_what_came_before_the_bomb_is_shown(spawn, profctl, bomb, limit):
    make, reason = BOMBS[bomb]
    cap = ["prlimit", f"--{limit}={CAP_BYTES}"] if limit else []
    done = read(spawn, profctl, make(), *cap).finish(1)
    assert reason in done.errors and "only the readable part is shown" in done.errors
    assert '"samples":10,' in done.output.replace(" ", "")


FLOODS = {
    "samples": lambda: samples(ROWS),
    "events": lambda: chunk(EVENTS, field(1, b"\x07" * ROWS)),
    "sources": lambda: chunk(SOURCES, field(5, b"x" * (8 << 20))),
}
CAPPED = [capped("samples", "as"), capped("events", "as"), capped("sources", "data")]


@pytest.mark.parametrize("flood, limit", [("sources", None), *CAPPED])
def test_more_than_memory_allows(spawn, profctl, flood, limit):
    cap = ["prlimit", f"--{limit}={CAP_BYTES}"] if limit else []
    done = read(spawn, profctl, FLOODS[flood]() * 200, *cap).finish(1)
    assert f"over {100 if limit else 1200} MiB of memory" in done.errors
    assert '"samples":' in done.output
