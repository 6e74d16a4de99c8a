"""A tab of a headless browser, and what a user does in it. PROFD_BROWSER chooses the browser."""

import base64
import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.chromium import start_chromium
from harness.firefox import start_firefox
from harness.process import wait_until

STARTERS = {"chromium": start_chromium, "firefox": start_firefox}
USUAL = os.environ.get("PROFD_BROWSER", "chromium")
WIDTH, HEIGHT = 1280, 760


class Browser:
    """One tab. `problems` lists the exceptions and errors of the browser's pages, and `requests`
    their URLs. `tab` is a Tab of chromium.py or firefox.py, which have the same methods."""

    def __init__(self, tab: Any) -> None:
        self.tab = tab
        self.problems: list[Any] = tab.connection.problems
        self.requests: list[str] = tab.connection.requests
        self.evaluate = tab.evaluate
        self.mouse = tab.mouse
        self.size = (WIDTH, HEIGHT)
        self.loads = 0
        tab.resize(*self.size)

    @contextlib.contextmanager
    def second_tab(self) -> Iterator["Browser"]:
        tab = type(self.tab)(self.tab.connection)
        try:
            yield Browser(tab)
        finally:
            tab.close()

    def settle(self) -> None:
        """Returns once the page has drawn the effects of the last input."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def resize(self, width: int = WIDTH, height: int = HEIGHT) -> None:
        if (width, height) != self.size:
            self.size = (width, height)
            self.tab.resize(*self.size)
            self.settle()

    def open(self, path: str | Path, fragment: str = "") -> None:
        """The query makes the browser load the page anew, even if the tab already shows it."""
        self.loads += 1
        self.tab.navigate(f"{Path(path).resolve().as_uri()}?{self.loads}{fragment}")
        self.settle()

    def reload(self) -> None:
        self.tab.reload()
        self.settle()

    def go(self, steps: int) -> None:
        """Presses Back (-1) or Forward (1), to another address in the same page."""
        self.evaluate("new Promise(done => { addEventListener('popstate', () => done(), "
                      f"{{once: true}}); history.go({steps}) }})")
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

    def click_at(self, x: float, y: float, times: int = 1) -> None:
        self.tab.click(x, y, times)
        self.settle()

    def click(self, selector: str, text: str = "", times: int = 1) -> None:
        """Scrolls to the element first, because a row's place depends on what was sampled."""
        self.evaluate(f"{self.element(selector, text)}.scrollIntoView({{block: 'nearest'}})")
        self.settle()
        box = self.place(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, times)

    def choose(self, selector: str, value: str) -> None:
        """Chooses in a <select>, whose open list is not part of the page."""
        self.evaluate(f"Object.assign({self.element(selector, '')}, {{value: {json.dumps(value)}}})"
                      ".dispatchEvent(new Event('change'))")
        self.settle()

    def drag(self, selector: str, start: float, end: float) -> None:
        """Drags along the element's top edge, between two fractions of its width."""
        box = self.place(selector)
        moves = [("Moved", start + (end - start) * step / 3) for step in (1, 2, 3)]
        for action, part in (("Pressed", start), *moves, ("Released", end)):
            self.mouse(action, box["x"] + part * box["width"], box["y"] + 8)
        self.settle()

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            self.tab.press(key, shift)
            self.settle()

    def type(self, text: str) -> None:
        self.tab.type(text)
        self.settle()

    def download(self, selector: str, path: Path) -> Path:
        """Clicks the element, and waits until the browser has saved `path`."""
        path.unlink(missing_ok=True)
        self.tab.save_downloads_in(path.parent)
        self.click(selector)
        wait_until(lambda: path.exists() and path.stat().st_size, "the download")
        return path

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.tab.screenshot()))


@contextlib.contextmanager
def open_browser(name: str = USUAL) -> Iterator[Browser]:
    with STARTERS[name]() as tab:
        yield Browser(tab)
