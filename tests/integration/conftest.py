"""Fixtures of the end-to-end tests. CONTRIBUTING.md describes them."""

import os
import signal
import sys

import pytest

from harness import namespace
from harness.programs import Programs
from harness.testbed import Testbed, copy_binaries, public_folder

TIME_LIMIT_SECONDS = 90

# A daemon samples the tests too. A sample of the JSON parser is twice as deep as the tree that it
# is reading, and ends up in the next tree.
sys.setrecursionlimit(20000)


def pytest_configure(config):
    if os.geteuid() == 0 and not namespace.is_private():
        if capture := config.pluginmanager.getplugin("capturemanager"):
            capture.stop_global_capturing()
        os.chdir(config.invocation_params.dir)
        namespace.enter([sys.executable, "-m", "pytest", *config.invocation_params.args])


def pytest_runtest_setup():
    if os.geteuid() != 0:
        pytest.skip("needs root, for BPF and a PID namespace")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    marker = item.get_closest_marker("time_limit")
    seconds = marker.args[0] if marker else TIME_LIMIT_SECONDS
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {seconds} s"))
    signal.alarm(seconds)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def binaries():
    with public_folder() as folder:
        yield copy_binaries(folder)


@pytest.fixture(scope="session")
def build():
    with public_folder() as folder:
        yield Programs(folder)


@pytest.fixture(autouse=True)
def testbed(binaries, monkeypatch):
    with Testbed(binaries) as testbed:
        monkeypatch.chdir(testbed.folder)
        for name, value in testbed.environment.items():
            monkeypatch.setenv(name, value)
        yield testbed


@pytest.fixture
def profctl(testbed):
    return testbed.profctl


@pytest.fixture
def spawn(testbed):
    return testbed.spawn


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon()
