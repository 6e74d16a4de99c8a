"""With little memory, few descriptors or too few rights, profd works or names the cause."""

import os

import pytest

from harness import wire
from harness.faults import expect_health, is_profiled, run_newcomer
from harness.process import wait_until

pytestmark = pytest.mark.usefixtures("stored_names")
CPUS = os.sysconf("SC_NPROCESSORS_ONLN")
FEWEST_DESCRIPTORS = 228 + 3 * CPUS


def without(*capabilities):
    dropped = ",".join(f"-{name}" for name in capabilities)
    return "setpriv", "--bounding-set", dropped, "--inh-caps", dropped


def start(testbed, *wrapper):
    return testbed.spawn(*wrapper, testbed.binaries / "profd", "--socket", testbed.socket,
                         "--state-dir", "state", "--config", "/dev/null")


def test_little_locked_memory_is_enough(testbed, build):
    testbed.start_daemon(wrapper=["prlimit", f"--memlock={CPUS << 20}", *without("ipc_lock")])
    expect_health(testbed, build)


def test_no_locked_memory(testbed, profctl, build):
    """The kernel allows each user a little for rings, which other programs may have taken."""
    process = start(testbed, "prlimit", "--memlock=0", *without("ipc_lock"))
    wait_until(lambda: "sampling" in process.errors or process.poll() is not None, "its verdict")
    if process.poll() is None:
        expect_health(testbed, build)
        process.terminate()
        process.finish()
    else:
        assert "raise RLIMIT_MEMLOCK" in process.finish(1).only_error()


@pytest.mark.parametrize("limit", [8, 24, FEWEST_DESCRIPTORS - 1])
def test_too_few_descriptors_are_named(testbed, limit):
    error = start(testbed, "prlimit", f"--nofile={limit}").finish(1).only_error()
    assert f"at least {FEWEST_DESCRIPTORS} descriptors: raise RLIMIT_NOFILE" in error


def test_clients_cannot_take_the_last_descriptors(testbed, profctl, build):
    daemon = testbed.start_daemon(wrapper=["prlimit", f"--nofile={FEWEST_DESCRIPTORS}"])
    clients = [wire.connect(daemon.socket, user) for user in ["daemon", "nobody"] * 64]
    assert "RLIMIT_NOFILE" in wire.failure(wire.read_reply(clients.pop()))
    pids = [run_newcomer(testbed, build).pid for _ in range(3)]
    wait_until(lambda: all(is_profiled(testbed, pid) for pid in pids), "their stacks")
    assert "warning" not in daemon.process.errors
    for client in clients:
        client.close()


def test_closed_standard_streams(testbed, build):
    testbed.start_daemon(wrapper=["sh", "-c", 'exec "$@" <&- >&-', "sh"])
    expect_health(testbed, build)


def test_without_btf_it_never_samples_outside_its_namespace(testbed):
    hide = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    error = start(testbed, "unshare", "--mount", "sh", "-c", hide, "sh").finish(1).only_error()
    assert "CONFIG_DEBUG_INFO_BTF" in error and "inside a PID namespace" in error


def test_no_right_to_sample(testbed):
    assert "CAP_SYS_ADMIN" in start(testbed, *without("sys_admin")).finish(1).only_error()


@pytest.mark.parametrize("capability", ["setuid", "setgid", "kill"])
def test_no_right_to_run_workers(testbed, capability):
    error = start(testbed, *without(capability)).finish(1).only_error()
    assert f"CAP_{capability.upper()}" in error


def test_no_right_to_open_others_programs(testbed, build):
    daemon = testbed.start_daemon(wrapper=without("sys_ptrace", "dac_read_search", "dac_override"))
    assert "CAP_SYS_PTRACE" in daemon.process.errors
    assert "CAP_DAC_READ_SEARCH" in daemon.process.errors
    expect_health(testbed, build)
