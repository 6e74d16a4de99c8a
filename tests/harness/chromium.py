"""Headless Chromium, driven over a pipe with the DevTools protocol."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"]
SHIFT = 8
# The browser's own action for a key, such as scrolling or deleting, goes by these codes.
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Connection:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.unread = b""
        self.last_id = 0
        self.problems: list[Any] = []
        self.requests: list[str] = []

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
            if message["params"].get("entry", {}).get("level", "error") == "error":
                self.problems.append(message["params"])
        elif message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message

    def send(self, session: dict[str, str], method: str, **parameters: Any) -> None:
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": parameters, **session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()


class Tab:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.session: dict[str, str] = {}
        self.target = self.call("Target.createTarget", url="about:blank", newWindow=True)
        self.session = self.call("Target.attachToTarget", flatten=True, **self.target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def call(self, method: str, **parameters: Any) -> Any:
        self.connection.send(self.session, method, **parameters)
        while (message := self.connection.receive()).get("id") != self.connection.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def close(self) -> None:
        self.session = {}
        self.call("Target.closeTarget", **self.target)

    def load(self, method: str, **parameters: Any) -> None:
        """Passes over the events of other tabs, and of the blank page that a tab starts with."""
        self.connection.send(self.session, method, **parameters)
        while self.next_event("Page.frameNavigated")["frame"]["url"] == "about:blank":
            pass
        self.next_event("Page.loadEventFired")

    def next_event(self, method: str) -> dict[str, Any]:
        while True:
            message = self.connection.receive()
            assert "error" not in message, message
            if message.get("method") == method and self.session.items() <= message.items():
                return message["params"]

    def navigate(self, url: str) -> None:
        self.load("Page.navigate", url=url)

    def reload(self) -> None:
        self.load("Page.reload")

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, (answer, self.connection.problems)
        return answer["result"].get("value")

    def mouse(self, action: str, x: float, y: float, count: int = 1) -> None:
        """`action` is Pressed, Moved or Released."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, button="left",
                  clickCount=count)

    def click(self, x: float, y: float, times: int) -> None:
        for count in range(1, times + 1):
            self.mouse("Pressed", x, y, count)
            self.mouse("Released", x, y, count)

    def press(self, key: str, shift: bool) -> None:
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        for event in {"type": "keyDown", "text": text}, {"type": "keyUp"}:
            self.call("Input.dispatchKeyEvent", key=key, modifiers=SHIFT * shift,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0), **event)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def save_downloads_in(self, folder: Path) -> None:
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))

    def screenshot(self) -> str:
        return self.call("Page.captureScreenshot")["data"]


@contextlib.contextmanager
def start_chromium() -> Iterator[Tab]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "no chromium on the PATH: run packaging/install-deps --tests"
    # Chromium refuses to start as root with its sandbox on.
    flags = [*FLAGS, "--no-sandbox"] if os.geteuid() == 0 else FLAGS
    with tempfile.TemporaryDirectory(prefix="profd-browser-", ignore_cleanup_errors=True) as home:
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program,
                   *flags, f"--user-data-dir={home}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Tab(Connection(process))
            finally:
                process.kill()
