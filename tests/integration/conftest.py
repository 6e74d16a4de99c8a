"""Fixtures of the end-to-end tests. CONTRIBUTING.md describes them."""

import contextlib
import functools
import os
import re
import sys
from pathlib import Path

import pytest

from harness import go_compilers, namespace, ocamls, pythons, virtual_machines
from harness.browser import USUAL, open_browser
from harness.crashes import open_crash_log
from harness.programs import Programs
from harness.testbed import PLAIN_BUILD, Testbed, copy_binaries, public_folder

# The daemon samples pytest too. While Python parses a call tree, its stack is twice as deep as that
# tree, and a sample of that stack then deepens the next tree.
sys.setrecursionlimit(20000)

# A test that takes one of these fixtures runs once for each chosen version.
RUNTIMES = {"python": pythons.chosen, "java": lambda: virtual_machines.chosen("java"),
            "node": lambda: virtual_machines.chosen("node"),
            "go": go_compilers.chosen, "ocaml": ocamls.chosen,
            "java_or_node": lambda: RUNTIMES["java"]() + RUNTIMES["node"]()}


def pytest_configure(config):
    if os.geteuid() != 0:
        raise pytest.UsageError("these tests need root, for BPF and a PID namespace: use sudo")
    if not namespace.is_private():
        if capture := config.pluginmanager.getplugin("capturemanager"):
            capture.stop_global_capturing()
        os.chdir(config.invocation_params.dir)
        namespace.enter([sys.executable, "-m", "pytest", *config.invocation_params.args])


def pytest_generate_tests(metafunc):
    for fixture in RUNTIMES.keys() & metafunc.fixturenames:
        each = [pytest.param(runtime, id=runtime.name, marks=pytest.mark.runtimes)
                for runtime in RUNTIMES[fixture]()]
        metafunc.parametrize(fixture, each, scope="module")
    if metafunc.definition.get_closest_marker("firefox"):
        metafunc.parametrize("browser", sorted({USUAL, "firefox"}), indirect=True)


def pytest_collection_modifyitems(items):
    """Leaves out a test on a version that it is not meant for, since a skipped test has failed."""
    def applies(item):
        only = item.get_closest_marker("only_versions")
        runtimes = [item.callspec.params[name] for name in RUNTIMES.keys() & item.fixturenames]
        return all(only.kwargs["where"](each) if only else each.is_supported for each in runtimes)

    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def binaries():
    with public_folder() as folder:
        yield copy_binaries(folder)


@pytest.fixture(scope="session")
def plain_binaries():
    with public_folder() as folder:
        yield copy_binaries(folder, PLAIN_BUILD)


@pytest.fixture(scope="session", autouse=True)
def crash_log():
    with open_crash_log() as log:
        yield log


@pytest.fixture(scope="session")
def build():
    with public_folder() as folder:
        yield Programs(folder)


@pytest.fixture
def extension(python, build, monkeypatch):
    """Lets the test's scripts import the C extension `native`."""
    library = build("python/native.c", "-shared", "-fPIC", *python.include_flags,
                    compiler=python.compiler, name="native.so")
    monkeypatch.setenv("PYTHONPATH", str(library.parent))


@pytest.fixture(scope="module")
def record_once(binaries):
    """`record_once(NAME, *command)` puts a profile of the command in the test's folder. The tests
    of one file share the recording."""
    recordings = {}

    def record(name, *command, flags=()):
        if (command, flags) not in recordings:
            with Testbed(binaries) as testbed:
                testbed.profctl("record", *flags, "-o", name, "--", *command)
                recordings[command, flags] = (testbed.folder / name).read_bytes()
        Path(name).write_bytes(recordings[command, flags])
    return record


@pytest.fixture(scope="module")
def start_browser():
    """The tests of one file share each browser."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(open_browser(name)))


@pytest.fixture
def browser(request, start_browser):
    browser = start_browser(getattr(request, "param", USUAL))
    browser.problems.clear()
    browser.requests.clear()
    browser.resize()
    yield browser
    browser.evaluate("localStorage.clear()")
    assert not browser.problems
    assert not [url for url in browser.requests if not re.match(r"file:[^?]*\.html\?", url)]


@pytest.fixture
def scenes(browser, profctl, record_once, build):
    """The browser, showing report.html of shown.profd, in which a shell ran scenes.c and sleep.
    Tests count its call paths, so a stray incomplete stack is left out."""
    record_once("shown.profd", "sh", "-c", f"{build.with_libprofd('scenes.c')}; sleep 0.1; :",
                flags=("--wall",))
    profctl("export", "-i", "shown.profd", "-o", "report.html", "--hide", "[incomplete]")
    browser.open("report.html")
    return browser


@pytest.fixture(autouse=True)
def testbed(request, crash_log, monkeypatch):
    is_plain = request.node.get_closest_marker("plain_build")
    with Testbed(request.getfixturevalue("plain_binaries" if is_plain else "binaries")) as testbed:
        request.addfinalizer(lambda: crash_log.check(testbed.expected_worker_signals))
        monkeypatch.chdir(testbed.folder)
        for name, value in testbed.environment.items():
            monkeypatch.setenv(name, value)
        yield testbed


@pytest.fixture
def stored_names(monkeypatch):
    """profctl adds no names, so that it cannot hide what the daemon failed to read."""
    monkeypatch.setenv("PROFD_STORED_NAMES", "1")


@pytest.fixture
def profctl(testbed):
    return testbed.profctl


@pytest.fixture
def spawn(testbed):
    return testbed.spawn


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon()
