"""A mock of Pyroscope and Parca on loopback. It applies the checks of their source code."""

import base64
import gzip
import json
import re
import ssl
import sys
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness.wire import Fields, decode, last, numbers

PYROSCOPE = "/push.v1.PusherService/Push"
PARCA = "/api/profiles/writeraw"

Answer = tuple[int, str, dict[str, str]]

TICK_SECONDS = 0.5
RATE_BYTES, BURST_BYTES = 4 << 20, 2 << 20


def exhausted(message: str) -> Answer:
    return 429, json.dumps({"code": "resource_exhausted", "message": message}), {}


SERIES_LIMIT = exhausted("Maximum active series limit exceeded (5000/5000)")
USAGE_LIMIT = exhausted("limit of 1.0 GiB/day reached for usage group shop, next reset at noon")
RATE_LIMIT = exhausted("push rate limit (4.0 MiB) exceeded while adding 1.0 KiB")


@dataclass
class Upload:
    headers: Message
    labels: dict[str, str]
    id: str
    since_ns: int
    until_ns: int
    stacks: list[tuple[list[str], int, int]]  # names from the root, samples, nanoseconds
    sample_labels: set[str]
    plain_bytes: int
    arrival_ns: int = field(default_factory=time.time_ns)

    @property
    def samples(self) -> int:
        return sum(samples for _, samples, _ in self.stacks)

    @property
    def cpu_ns(self) -> int:
        return sum(cpu_ns for _, _, cpu_ns in self.stacks)


def read_pprof(gzipped: bytes, is_parca: bool) -> dict[str, Any]:
    plain = gzip.decompress(gzipped)
    assert len(plain) <= BURST_BYTES, "over the burst size"
    profile = decode(plain)
    strings = [text.decode() for text in profile[6]]
    assert strings[0] == ""

    def type_of(message: bytes) -> str:
        return "/".join(strings[last(decode(message), number)] for number in (1, 2))

    def table(number: int) -> dict[int, Fields]:
        rows = {last(row, 1): row for row in map(decode, profile[number])}
        assert 0 not in rows and len(rows) == len(profile[number])
        assert not is_parca or list(rows) == sorted(rows) == list(range(1, len(rows) + 1))
        return rows

    assert list(map(type_of, profile[1])) == ["samples/count", "cpu/nanoseconds"]
    assert type_of(profile[11][-1]) == "cpu/nanoseconds" and last(profile, 12)
    assert last(profile, 9) and last(profile, 10), "Parca tells a delta by its duration"
    assert 0 < len(profile[2]) <= 16000
    mappings, locations, functions = table(3), table(4), table(5)
    assert all(last(row, 2) in (0, *mappings) for row in locations.values())

    names = {id: [strings[last(functions[last(decode(line), 1)], 2)] for line in row[4]]
             for id, row in locations.items()}
    stacks, keys = [], set()
    for sample in map(decode, profile[2]):
        stack = [name for id in numbers(b"".join(sample[1])) for name in names[id]]
        samples, cpu_ns = numbers(b"".join(sample[2]))
        stacks.append((stack[::-1], samples, cpu_ns))
        keys |= {strings[last(decode(label), 1)] for label in sample[3]}
    return {"since_ns": last(profile, 9), "until_ns": last(profile, 9) + last(profile, 10),
            "stacks": stacks, "sample_labels": keys, "plain_bytes": len(plain)}


def check_labels(pairs: list[tuple[str, str]]) -> dict[str, str]:
    labels = dict(pairs)
    assert len(labels) == len(pairs) <= 30 and labels["__name__"] and labels["service_name"]
    for name, value in pairs:
        assert re.fullmatch(r"[a-zA-Z_]\w*", name, re.A) and 0 < len(value.encode()) <= 2048
    return labels


def read_request(path: str, headers: Message, body: bytes) -> Upload:
    if path.endswith(PARCA):
        assert headers["Content-Type"] == "application/json"
        request = json.loads(body)
        assert request.keys() == {"series", "normalized"} and request["normalized"] is True
        [series] = request["series"]
        pairs = [(label["name"], label["value"]) for label in series["labels"]["labels"]]
        [sample] = series["samples"]
        pprof, id = base64.b64decode(sample["rawProfile"], validate=True), ""
    else:
        assert headers["Content-Type"] == "application/proto"
        # One series, since the answer to several would not say which of them were stored.
        [series] = map(decode, decode(body)[1])
        pairs = [(label[1][0].decode(), label[2][0].decode()) for label in map(decode, series[1])]
        [sample] = map(decode, series[2])
        pprof, id = sample[1][0], str(uuid.UUID(sample[2][0].decode()))
    return Upload(headers, check_labels(pairs), id, **read_pprof(pprof, path.endswith(PARCA)))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Store"

    def do_POST(self) -> None:
        status, text, headers = self.server.take(
            self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(text.encode()))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass


class Store(ThreadingHTTPServer):
    """The server. To refuse an upload, a test makes `answer` return a status, text and headers.

    With `ticks`, it is Pyroscope 2 with its defaults: it limits the rate, and answers what it
    accepts only at its next flush.
    """

    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None = None, ticks: bool = False) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.answer: Callable[[Upload], Answer | None] = lambda _: None
        self.requests: list[tuple[float, str]] = []  # the time and the path of each
        self.uploads: list[Upload] = []
        self.faults: list[Any] = []
        self.ticks = ticks
        self.lock = threading.Lock()
        self.waiting = self.most_waiting = 0  # requests, for a flush
        self.spent_until = 0.0  # when the rate limit will allow a whole burst again
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def take(self, path: str, headers: Message, body: bytes) -> Answer:
        self.requests.append((time.monotonic(), path))
        if not path.endswith((PYROSCOPE, PARCA)):
            return 404, "not found", {}
        try:
            upload = read_request(path, headers, body)
        except Exception as fault:
            self.faults.append(fault)
            return 400, repr(fault), {}
        with self.lock:
            if answer := self.answer(upload) or self.ticks and self.limit_rate(upload):
                return answer
            self.uploads.append(upload)
            self.waiting += 1
            self.most_waiting = max(self.most_waiting, self.waiting)
        time.sleep(-time.monotonic() % TICK_SECONDS if self.ticks else 0)
        with self.lock:
            self.waiting -= 1
        return 200, "{}" if path.endswith(PARCA) else "", {"Content-Type": headers["Content-Type"]}

    def limit_rate(self, upload: Upload) -> Answer | None:
        now = time.monotonic()
        spent_until = max(self.spent_until, now) + upload.plain_bytes / RATE_BYTES
        if spent_until - now > BURST_BYTES / RATE_BYTES:
            return RATE_LIMIT
        self.spent_until = spent_until
        return None

    def handle_error(self, *_: Any) -> None:
        """Keeps every exception but that of a client which hangs up, as after a timeout."""
        if not isinstance(fault := sys.exc_info()[1], OSError):
            self.faults.append(fault)

    def of(self, process: str) -> list[Upload]:
        return [upload for upload in self.uploads if upload.labels["process"] == process]

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]
