"""The tests' VMs, with the package installed. CONTRIBUTING.md describes them."""

import contextlib
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness.package import find_or_build_package
from harness.programs import SOURCES, Programs
from harness.testbed import WORKER_DIED
from vm.machine import Machine

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parents[1] / "build-tests" / "vm"
INSTALL = """
    tar -xf /dev/vdb -C /usr/local/bin --no-same-owner
    dpkg --install /usr/local/bin/*.deb
    useradd --create-home user
    useradd --create-home other
    useradd --create-home --groups profd member
    chmod 700 /home/*
"""
# The first test's set-up builds the image and the package, and boots.
TIME_LIMIT_SECONDS = 1500


def pytest_collection_modifyitems(items):
    for item in items:
        if HERE in item.path.parents:
            item.add_marker(pytest.mark.time_limit(TIME_LIMIT_SECONDS))


def pack_files(scratch):
    """Returns an archive of the package and the programs to profile."""
    package = find_or_build_package(scratch)
    build = Programs(scratch)
    programs = [build(source) for source in ("spin.c", str(HERE / "flood.c"),
                                             "processes/bpf-runner.c", "processes/mappings.c",
                                             "runtimes/compiler.c", "one-wait.c")]
    programs += [build("processes/named.c", f"-DNAME={word}_work", "-static", name=f"static-{word}")
                 for word in ("one", "two")]
    programs.append(build("stacks/thread-locals.c", "-DLOCAL_BYTES=8000000"))
    subprocess.run(["javac", "--release", "11", "-d", scratch, SOURCES / "sleepers/Sleepers.java"],
                   check=True)
    programs += [HERE / "invoices.py", SOURCES / "sleepers/sleepers.js", scratch / "Sleepers.class"]
    with tarfile.open(scratch / "files.tar", "w") as archive:
        for path in package, *programs:
            archive.add(path, path.name)
    return scratch / "files.tar"


@pytest.fixture(scope="session")
def files():
    if os.geteuid() != 0:
        pytest.exit("these tests need root, to build the VM's image: use sudo")
    subprocess.run([HERE / "build-image", FOLDER / "image"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        yield pack_files(Path(scratch))


@contextlib.contextmanager
def boot(kernel, files, console):
    with contextlib.closing(Machine(FOLDER / "image", kernel, files, FOLDER / console)) as machine:
        assert machine.run("uname --kernel-release").output.startswith(f"{kernel}.")
        machine.run(INSTALL)
        yield machine


@pytest.fixture(scope="session")
def machine(files):
    with boot("6.1", files, "console.log") as machine:
        yield machine


@pytest.fixture(scope="module")
def newer_machine(files):
    """A second guest, on the newer kernel that Debian 12 offers. It lasts for one test file."""
    with boot("6.12", files, "console-6.12.log") as machine:
        yield machine


@pytest.fixture
def vm(machine):
    """The machine with profd running. A test's users are left with no process."""
    since = machine.run("systemctl reset-failed; systemctl start profd; date +%s").output
    yield machine
    journal = machine.run(
        f"pkill --uid user,other,member || true; journalctl --unit profd --since @{since}").output
    print(journal)  # pytest shows this when the test has failed
    assert "Failed with result" not in journal
    assert not WORKER_DIED.search(journal)


@pytest.fixture(scope="module", params=["bpf", "perf"])
def capture(request, machine):
    """Runs a module's tests with BPF, and again without."""
    if request.param == "bpf":
        yield request.param
        return
    with machine.service_with("ExecStart=", "ExecStart=profd --no-bpf"):
        yield request.param
