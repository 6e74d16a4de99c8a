"""Headless Chromium, driven over a pipe with the DevTools protocol."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.process import wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"]
SHIFT = 8


class Browser:
    """One tab. `problems` lists its pages' exceptions and errors, and `requests` their URLs."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.unread = b""
        self.last_id = 0
        self.session: dict[str, str] = {}
        self.problems: list[Any] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Emulation.setDeviceMetricsOverride", width=1280, height=760,
                  deviceScaleFactor=1, mobile=False)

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

    def send(self, method: str, **parameters: Any) -> None:
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def call(self, method: str, **parameters: Any) -> Any:
        self.send(method, **parameters)
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, (answer, self.problems)
        return answer["result"].get("value")

    def settle(self) -> None:
        """Returns once the page has drawn the effects of the last input."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def open(self, path: str | Path) -> None:
        self.send("Page.navigate", url=Path(path).resolve().as_uri())
        while self.receive().get("method") != "Page.frameNavigated":
            pass
        while self.receive().get("method") != "Page.loadEventFired":
            pass
        self.settle()

    def texts(self, selector: str) -> list[str]:
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".map(each => each.textContent)")

    def element(self, selector: str, text: str) -> str:
        """Returns JavaScript for the first element whose text equals, or else contains, `text`."""
        texts = self.texts(selector)
        places = [i for i, each in enumerate(texts) if text in each]
        assert places, f"no {selector} with {text!r} among {texts}"
        index = texts.index(text) if text and text in texts else places[0]
        return f"document.querySelectorAll({json.dumps(selector)})[{index}]"

    def place(self, selector: str, text: str = "") -> dict[str, float]:
        return self.evaluate(f"{self.element(selector, text)}.getBoundingClientRect().toJSON()")

    def mouse(self, action: str, x: float, y: float, count: int = 1) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, button="left",
                  clickCount=count)

    def click_at(self, x: float, y: float, times: int = 1) -> None:
        for count in range(1, times + 1):
            self.mouse("Pressed", x, y, count)
            self.mouse("Released", x, y, count)
        self.settle()

    def click(self, selector: str, text: str = "", times: int = 1) -> None:
        """Scrolls to the element first, because a row's place depends on what was sampled."""
        self.evaluate(f"{self.element(selector, text)}.scrollIntoView({{block: 'nearest'}})")
        self.settle()
        box = self.place(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, times)

    def drag(self, selector: str, start: float, end: float) -> None:
        """Drags along the element's top edge, between two fractions of its width."""
        box = self.place(selector)
        for action, part in (("Pressed", start), ("Moved", end), ("Released", end)):
            self.mouse(action, box["x"] + part * box["width"], box["y"] + 8)
        self.settle()

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text,
                      modifiers=modifiers)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, modifiers=modifiers)
            self.settle()

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)
        self.settle()

    def download(self, selector: str, path: Path) -> Path:
        """Clicks the element, and waits until the browser has saved `path`."""
        path.unlink(missing_ok=True)
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(path.parent))
        self.click(selector)
        wait_until(lambda: path.exists() and path.stat().st_size, "the download")
        return path

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def open_browser() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "no chromium on the PATH: run packaging/install-deps --tests"
    # Chromium refuses to start as root with its sandbox on.
    flags = [*FLAGS, "--no-sandbox"] if os.geteuid() == 0 else FLAGS
    with tempfile.TemporaryDirectory(prefix="profd-browser-", ignore_cleanup_errors=True) as home:
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program,
                   *flags, f"--user-data-dir={home}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Browser(process)
            finally:
                process.kill()
