"""Counts samples and losses in the bytes of a reply, without the project's own decoder."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import wire
from harness.process import wait_until
from harness.testbed import Profctl

# Numbers from proto/chunk.proto.
CHUNK_THREADS, CHUNK_SAMPLES, CHUNK_EVENTS = 11, 12, 13
THREAD_TID = 3
SAMPLE_TIME = 4
EVENT_KIND, EVENT_VALUE, EVENT_CAUSE = 1, 4, 5
KIND_REGION, KIND_LOSS, KIND_GAP = 8, 10, 11
CAUSE_SLOW_READER, CAUSE_SIDEBAND, CAUSE_MARKS = 4, 5, 6
CAUSES_OF_OTHER_THINGS = (CAUSE_SIDEBAND, CAUSE_MARKS)


@dataclass
class Ledger:
    stored: int = 0
    lost: int = 0


def column(table: bytes, number: int) -> list[int]:
    return list(wire.numbers(wire.parts(table).get(number, b"")))


def events_of(reply: bytes) -> Iterator[tuple[int, ...]]:
    """Yields the kind, value and cause of each event in the reply."""
    for chunk in (wire.parts(body) for kind, body in wire.records(reply) if kind == wire.CHUNK):
        yield from itertools.zip_longest(
            *(column(chunk.get(CHUNK_EVENTS, b""), number)
              for number in (EVENT_KIND, EVENT_VALUE, EVENT_CAUSE)), fillvalue=0)


def threads_of(reply: bytes) -> set[int]:
    """Returns the id of each thread that the reply mentions."""
    tids: set[int] = set()
    for chunk in (wire.parts(body) for kind, body in wire.records(reply) if kind == wire.CHUNK):
        deltas = column(chunk.get(CHUNK_THREADS, b""), THREAD_TID)
        tids.update(itertools.accumulate(zigzag >> 1 ^ -(zigzag & 1) for zigzag in deltas))
    return tids


def read_ledger(socket: Path, until_ns: int) -> Ledger:
    reply = wire.ask(socket, "root", wire.request(3, wire.field(2, 2 * until_ns)))
    records = list(wire.records(reply))
    assert records[-1][0] == wire.END, wire.failure(reply) or "the reply is cut short"
    ledger = Ledger()
    for chunk in (wire.parts(body) for kind, body in records if kind == wire.CHUNK):
        ledger.stored += len(column(chunk.get(CHUNK_SAMPLES, b""), SAMPLE_TIME))
    ledger.lost = sum(value for kind, value, cause in events_of(reply)
                      if kind == KIND_LOSS and cause not in CAUSES_OF_OTHER_THINGS)
    return ledger


def close_books(profctl: Profctl) -> dict[str, Any]:
    """Stops sampling, and returns the status once nothing is pending."""
    def settled() -> dict[str, Any] | None:
        status = profctl.json("status")
        return None if status["samples_pending"] else status

    profctl("suspend")
    return wait_until(settled, "every sample to be stored")
