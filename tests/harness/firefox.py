"""Headless Firefox, driven with WebDriver BiDi. It runs in a network that has only a loopback."""

import base64
import contextlib
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.namespace import private_network
from harness.process import wait_until

# WebDriver writes these keys as characters of Unicode's private use area.
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008",
        "Escape": "\ue00c", "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011",
        "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
PREFERENCES = {
    # Fewer processes make the start cheaper.
    "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
    # The page keeps the keyboard.
    "browser.download.alwaysOpenPanel": False, "focusmanager.testmode": True,
    # Automation would lift these limits, which a user's Firefox has. 200 is the rate of older ones.
    "security.fileuri.strict_origin_policy": True, "dom.navigation.navigationRateLimit.count": 200,
}
FINAL_TEXT_FRAME, MASKED, LENGTH_16, LENGTH_64, MASK = 0x81, 0x80, 126, 127, 0x55


class Connection:
    """As much of a WebSocket as Firefox needs: each message is one frame of text."""

    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.reader = peer.makefile("rb")
        self.last_id = 0
        self.problems: list[Any] = []
        self.requests: list[str] = []
        self.loaded: set[str] = set()
        peer.sendall(f"GET /session HTTP/1.1\r\nHost: 127.0.0.1:{peer.getpeername()[1]}\r\n"
                     "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                     f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n"
                     .encode())
        assert b" 101 " in (status := self.reader.readline()), status
        while self.reader.readline().strip():
            pass
        self.call("session.new", capabilities={})
        self.call("session.subscribe",
                  events=["log.entryAdded", "network.beforeRequestSent", "browsingContext.load"])

    def receive(self) -> dict[str, Any]:
        header = self.reader.read(2)
        assert header and header[0] == FINAL_TEXT_FRAME, "Firefox has closed the connection"
        length = header[1]
        if length >= LENGTH_16:
            length = int.from_bytes(self.reader.read(2 if length == LENGTH_16 else 8), "big")
        message = json.loads(self.reader.read(length))
        if message.get("method") == "log.entryAdded" and message["params"]["level"] == "error":
            self.problems.append(message["params"])
        elif message.get("method") == "browsingContext.load":
            if message["params"]["url"] != "about:blank":
                self.loaded.add(message["params"]["context"])
        elif message.get("method") == "network.beforeRequestSent":
            url = message["params"]["request"]["url"]
            # Firefox draws the arrow of a <select> with a font of its own.
            if not url.startswith("data:font/"):
                self.requests.append(url)
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        self.last_id += 1
        text = json.dumps({"id": self.last_id, "method": method, "params": parameters}).encode()
        size = len(text)
        length = (struct.pack("!B", MASKED | size) if size < LENGTH_16 else
                  struct.pack("!BH", MASKED | LENGTH_16, size) if size < 1 << 16 else
                  struct.pack("!BQ", MASKED | LENGTH_64, size))
        # A client must mask what it sends, and Firefox refuses a mask of zeros.
        self.peer.sendall(bytes([FINAL_TEXT_FRAME, *length, *[MASK] * 4,
                                 *(byte ^ MASK for byte in text)]))
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]


class Tab:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.context = connection.call("browsingContext.create", type="window")["context"]

    def call(self, method: str, **parameters: Any) -> Any:
        return self.connection.call(method, context=self.context, **parameters)

    def close(self) -> None:
        self.call("browsingContext.close")

    def load(self, method: str, **parameters: Any) -> None:
        """Firefox answers as soon as the old or the new page changes its own address, which may be
        before the new one has loaded."""
        self.connection.loaded.discard(self.context)
        self.call(method, wait="complete", **parameters)
        while self.context not in self.connection.loaded:
            self.connection.receive()

    def navigate(self, url: str) -> None:
        self.load("browsingContext.navigate", url=url)

    def reload(self) -> None:
        self.load("browsingContext.reload")

    def resize(self, width: int, height: int) -> None:
        self.call("browsingContext.setViewport", viewport={"width": width, "height": height})

    def evaluate(self, expression: str) -> Any:
        answer = self.connection.call(
            "script.evaluate", target={"context": self.context}, awaitPromise=True,
            expression=f"Promise.resolve({expression}).then(each => JSON.stringify(each ?? null))")
        assert answer["type"] == "success", (answer, self.connection.problems)
        return json.loads(answer["result"]["value"])

    def act(self, device: str, actions: list[dict[str, Any]]) -> None:
        self.call("input.performActions",
                  actions=[{"type": device, "id": device, "actions": actions}])

    def mouse(self, action: str, x: float, y: float) -> None:
        """`action` is Pressed, Moved or Released."""
        kinds = {"Pressed": ["pointerDown"], "Moved": [], "Released": ["pointerUp"]}[action]
        self.point(x, y, kinds)

    def point(self, x: float, y: float, kinds: list[str]) -> None:
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)},
                             *({"type": kind, "button": 0} for kind in kinds)])

    def click(self, x: float, y: float, times: int) -> None:
        # Firefox would otherwise count an earlier click at this place towards a double click.
        self.call("input.releaseActions")
        self.point(x, y, ["pointerDown", "pointerUp"] * times)

    def press(self, key: str, shift: bool) -> None:
        held = [KEYS["Shift"]] * shift + [KEYS.get(key, key)]
        self.act("key", [*({"type": "keyDown", "value": each} for each in held),
                         *({"type": "keyUp", "value": each} for each in reversed(held))])

    def type(self, text: str) -> None:
        self.act("key", [{"type": kind, "value": each}
                         for each in text for kind in ("keyDown", "keyUp")])

    def save_downloads_in(self, folder: Path) -> None:
        self.connection.call("browser.setDownloadBehavior",
                             downloadBehavior={"type": "allowed", "destinationFolder": str(folder)})

    def screenshot(self) -> str:
        return self.call("browsingContext.captureScreenshot")["data"]


@contextlib.contextmanager
def start_firefox() -> Iterator[Tab]:
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "no firefox on the PATH: run packaging/install-deps --tests"
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(
            tempfile.TemporaryDirectory(prefix="profd-browser-", ignore_cleanup_errors=True)))
        (home / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                              for name, value in PREFERENCES.items()))
        with private_network():
            peer = stack.enter_context(socket.socket())
            process = stack.enter_context(subprocess.Popen(
                [program, "--headless", "--no-remote", "--profile", home,
                 "--remote-debugging-port", "0"],
                env={"PATH": os.environ["PATH"], "HOME": str(home)}, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
        address = home / "WebDriverBiDiServer.json"
        wait_until(lambda: address.exists() and address.read_text().endswith("}"),
                   "Firefox to listen", 120)
        peer.settimeout(120)
        peer.connect(("127.0.0.1", json.loads(address.read_text())["ws_port"]))
        yield Tab(Connection(peer))
