"""Debian's debuginfod, and a server that misbehaves. Start them inside `private_network()`."""

import contextlib
import http.server
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.process import wait_until
from harness.testbed import Testbed

PORT = 8002


def start_debuginfod(testbed: Testbed, folder: Path, *build_ids: str) -> str:
    """Serves the files under `folder`. Returns the URL once it has these builds' debug files."""
    url = f"http://127.0.0.1:{PORT}"
    testbed.spawn("debuginfod", "-F", "-p", PORT, "-d", ":memory:", "-c", 1, folder.resolve(),
                  env={"DEBUGINFOD_URLS": ""})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def serves(build_id: str) -> bool:
        with contextlib.suppress(urllib.error.URLError, ConnectionError):
            with direct.open(f"{url}/buildid/{build_id}/debuginfo"):
                return True
        return False

    wait_until(lambda: all(map(serves, build_ids)), "debuginfod to scan its folder")
    return url


class Reply(http.server.BaseHTTPRequestHandler):
    server: "FakeServer"

    def do_GET(self) -> None:
        self.server.paths.append(self.path)
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    def begin(self, size: int, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(size))
        self.end_headers()

    def send(self, body: bytes, status: int = 200) -> None:
        self.begin(len(body), status)
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class FakeServer(http.server.ThreadingHTTPServer):
    """`answer` handles each request. One that waits for `released` hangs until the test says so."""

    def __init__(self, answer: Callable[[Reply], None]) -> None:
        super().__init__(("127.0.0.1", 0), Reply)
        self.answer = answer
        self.paths: list[str] = []
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextlib.contextmanager
def fake_server(answer: Callable[[Reply], None]) -> Iterator[FakeServer]:
    with FakeServer(answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
