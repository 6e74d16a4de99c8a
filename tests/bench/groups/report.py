"""How soon the HTML report of a million samples opens, and answers a range selection."""

import statistics
import time
from collections.abc import Iterator

from bench.fixture import Bench
from bench.groups.views import RUNS, SAMPLES, generate, run_view
from bench.table import Row
from harness.browser import Browser, open_browser
from harness.testbed import public_folder

SCREENS = {"flame graph": "1", "call tree": "2", "inverted tree": "i", "functions": "3",
           "callers": "4"}
SELECTIONS = 5


def select_range(browser: Browser, start: float) -> float:
    """The seconds from letting go of most of the timeline until the page is drawn."""
    box = browser.place("#lanes")
    left, right = (box["x"] + part * box["width"] for part in (start, 0.98))
    browser.mouse("Pressed", left, box["y"] + 8)
    browser.mouse("Moved", right, box["y"] + 8)
    browser.settle()
    before = browser.texts("#amount")
    began = time.perf_counter()
    browser.mouse("Released", right, box["y"] + 8)
    browser.settle()
    seconds = time.perf_counter() - began
    assert browser.texts("#amount") != before
    return seconds


def measure(bench: Bench) -> Iterator[Row]:
    with public_folder() as folder, open_browser() as browser:
        page = folder / "report.html"
        seconds, _ = run_view(bench, f"export -o {page}", generate(folder, SAMPLES))
        yield Row("writing: 1M samples", 1000 * seconds, "ms", decimals=0)
        yield Row("size", page.stat().st_size / 1e6, "MB")
        openings = []
        for _ in range(RUNS):
            began = time.perf_counter()
            browser.open(page)
            openings.append(time.perf_counter() - began)
        yield Row("opening", 1000 * statistics.median(openings), "ms", at_most=2000, decimals=0)
        for name, key in SCREENS.items():
            browser.press(key)
            times = [select_range(browser, 0.02 * (turn + 1)) for turn in range(SELECTIONS)]
            yield Row(f"range selection: {name}", 1000 * statistics.median(times), "ms",
                      at_most=200, decimals=0)
        for by in "pid", "none":
            began = time.perf_counter()
            browser.choose("#grouping", by)
            yield Row(f"grouping by {by}", 1000 * (time.perf_counter() - began), "ms",
                      at_most=2000, decimals=0)
        assert not browser.problems, browser.problems
