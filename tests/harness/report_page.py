"""Reads an HTML report in a browser, and compares it with profctl's answers for shown.profd."""

from pathlib import Path
from typing import Any

from harness.browser import Browser

ROWS = ".rows .row"
HIGHLIGHTED = f"{ROWS}[aria-selected=true]"


def table(browser: Browser, rows: str = ROWS) -> list[list[str]]:
    """Returns the visible rows, each as a list of its cells' texts."""
    return browser.evaluate(f"[...document.querySelectorAll('{rows}')]"
                            ".map(row => [...row.children].map(cell => cell.textContent))")


def all_rows(browser: Browser, field: str) -> list[Any]:
    """Returns a field of each row of the screen's table, including those that are out of sight."""
    return browser.evaluate(f"report.shell.screen.table.rows.map(row => row.{field})")


def number(text: str) -> float:
    return float(text.replace(",", "").replace("−", "-") or 0)


def add_pattern(browser: Browser, effect: str, text: str) -> None:
    browser.click("#pattern")
    browser.type(text)
    browser.click(f"#pattern-form [value={effect}]")


def search(browser: Browser, text: str) -> None:
    browser.press("/")
    browser.type(text)
    browser.press("Escape")


def select_function(browser: Browser, name: str) -> None:
    browser.click("#tabs button", "Functions")
    search(browser, name)
    browser.click(f"{ROWS} .name", name)
    browser.click("#end-search")


def save_view(browser: Browser) -> Path:
    return browser.download("#save", Path("report.view").resolve())


def is_in_sight(browser: Browser, selector: str, text: str = "") -> bool:
    """True if both ends of the element are on the screen, and nothing covers them."""
    return browser.evaluate(f"""(node => {{
        const {{left, right, top, bottom}} = node.getBoundingClientRect();
        return [left + 2, right - 2].every(x =>
            node.contains(document.elementFromPoint(x, (top + bottom) / 2)));
    }})({browser.element(selector, text)})""")


def agree(browser: Browser, profctl: Any) -> dict[str, list[Any]]:
    """Saves the page's view, and compares every figure with profctl's. Returns the functions."""
    view = save_view(browser)
    answer = profctl.json("functions", "-i", "shown.profd", "--view", view, "--min", 0)
    expected = [(row["name"], row["module"], [row["self_ns"], row["total_ns"],
                                              row.get("off_cpu_ns", 0), row.get("highlight", "")])
                for row in answer["functions"]]
    colours = ["", "cyan", "yellow", "green", "red", "magenta", "blue"]
    rows = browser.evaluate(
        "report.totals.rank().map(row => ({...row, ...report.profile.functions[row.id]}))")
    times = [[row["self"], row["total"], row["waiting"], colours[row["colour"]]] for row in rows]
    # The page adds to the names of functions that share one, and JSON does not.
    assert sorted((row.get("plainName", row["name"]), row["module"], figures)
                  for row, figures in zip(rows, times)) == sorted(expected)
    assert f" in {answer['summary']['samples']:,} sample" in browser.texts("#amount")[0]
    return {row["name"]: figures for row, figures in zip(rows, times)}
