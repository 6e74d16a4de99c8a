"""The installed service, as an administrator and the machine's users meet it."""

import re

import pytest

from harness.folded import Profile
from harness.margins import about
from vm.machine import MARGIN

EVERYONE = ["root", "user", "member"]
SPIN_TREE = re.compile(r"spin.*_start.*main.*outer.*inner", re.DOTALL)


@pytest.mark.smoke
def test_start_makes_it_sample_with_bpf(vm):
    vm.run("systemctl stop profd")
    vm.run("systemctl start profd")
    status = vm.json("status")
    assert (status["capture"], status["cpu_count"]) == ("bpf", 2)


@pytest.mark.smoke
@pytest.mark.statistical
def test_without_btf_it_samples_without_bpf_and_says_why(vm):
    with vm.service_with("TemporaryFileSystem=/sys/kernel/btf"):
        assert vm.json("status")["capture"] == "perf"
        assert "CONFIG_DEBUG_INFO_BTF" in vm.run("profctl status").output
        profile = vm.profile("spin 1", "user").of("spin")
    assert profile.through("_start", "...", "main", "outer", "inner").seconds == about(
        1, rel=MARGIN)


@pytest.mark.parametrize("user", EVERYONE)
def test_attach_prints_the_tree(vm, user):
    pid = vm.start("spin 600", "user")
    # However slowly profctl starts, the program ends only once it has been attached to.
    attached = "profctl status --json | grep 'current_frequency_hz[^,]*999'"
    vm.start(f"(until {attached}; do sleep 0.5; done; sleep 2; kill {pid})")
    assert SPIN_TREE.search(vm.run(f"profctl attach {pid}", user).output)


@pytest.mark.parametrize("user", EVERYONE)
def test_dump_prints_the_tree(vm, user):
    vm.run("spin 1", "user")
    assert SPIN_TREE.search(vm.run("profctl dump --since 10s", user).output)


@pytest.mark.smoke
@pytest.mark.statistical
def test_a_user_records_without_privilege(vm):
    profile = Profile.parse(vm.run("profctl record --format folded -- spin 1", "user").output)
    assert profile.through("main", "outer", "inner").seconds == about(1, rel=MARGIN)


@pytest.mark.smoke
def test_a_user_cannot_attach_to_another(vm):
    pid = vm.start("spin 60", "other")
    refusal = vm.run(f"profctl attach {pid} --duration 1s", "user", status=1)
    assert not refusal.output and "profd" in refusal.errors


@pytest.mark.smoke
def test_a_stopped_profd_stays_stopped(vm):
    vm.run("systemctl stop profd")
    assert "systemctl start profd" in vm.run("profctl status", "user", status=1).errors
    states = vm.run("systemctl is-active profd.service profd.socket", status=None).output
    assert states.split() == ["inactive", "inactive"]


def test_it_follows_the_hosts_name_and_cannot_set_it(vm):
    before = vm.run("uname --nodename").output
    try:
        vm.run("hostname renamed")
        assert vm.json("dump")["summary"]["host"] == "renamed"
        with vm.service_with("ExecStartPre=sh -c '! hostname by-call'",
                             "ExecStartPre=sh -c '! echo by-file >/proc/sys/kernel/hostname'"):
            assert vm.run("uname --nodename").output == "renamed"
    finally:
        vm.run(f"hostname '{before}'")


def test_private_programs_of_two_users_get_separate_workers(vm):
    def workers_with(path):
        """Only the workers for symbols, of which every sampled file has exactly one."""
        find = f"for pid in $(pgrep -x profd-names); do find /proc/$pid/fd -lname '{path}'; done"
        return set(re.findall(r"/proc/(\d+)", vm.run(find).output))

    vm.run("systemctl restart profd")
    for user in "user", "other":
        program = f"/home/{user}/private-spin"
        vm.run(f"cp /usr/local/bin/spin {program}; touch -d 2020-01-01 {program}", user)
        recorded = vm.run(f"profctl record --format folded -- {program} 1", user).output
        assert "main;outer;inner" in recorded
    users, others = workers_with("/home/user/*"), workers_with("/home/other/*")
    assert len(users) == len(others) == len(workers_with("*/libc.so.6")) == 1
    assert users != others
    vm.run("rm /home/*/private-spin")
