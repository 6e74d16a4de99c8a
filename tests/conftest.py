"""Rules for every pytest test: a time limit, and a second try only after a missed margin."""

import contextlib
import signal

import pytest
from _pytest.runner import runtestprotocol

from harness import margins

TIME_LIMIT_SECONDS = 90


@contextlib.contextmanager
def time_limit(item):
    """Fails the test, with a traceback of where it is waiting. Set-up, the test itself and
    tear-down each get the whole limit."""
    marker = item.get_closest_marker("time_limit")
    seconds = marker.args[0] if marker else TIME_LIMIT_SECONDS
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {seconds} s"))
    # The timer repeats, because clean-up after the first failure can hang too.
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item):
    with time_limit(item):
        yield


pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup


def try_once(item, nextitem):
    """Returns the reports of set-up, call and tear-down, and the text of the missed margins."""
    margins.misses = [] if item.get_closest_marker("statistical") else None
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    missed, margins.misses = "\n".join(margins.misses or []), None
    return reports, missed


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    # A test that is the last one must not tear down the session's fixtures before a second try.
    reports, missed = try_once(item, nextitem or item.session)
    if missed and all(report.passed for report in reports):
        item.user_properties.append(("first_try", missed))
        # The module's fixtures hold recordings, and a second try needs new samples.
        item.session._setupstate.teardown_exact(item.session)
        reports, missed = try_once(item, nextitem or item.session)
    if missed and all(report.passed for report in reports):
        reports[1].outcome = "failed"
        reports[1].longrepr = f"missed a margin in both tries:\n{missed}"
    elif missed:
        for report in reports:
            report.sections.append(("missed margins", missed))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        missed = dict(report.user_properties).get("first_try")
        if missed and report.when == "call":
            terminalreporter.write_sep("-", f"first try of {report.nodeid}")
            terminalreporter.line(missed)
