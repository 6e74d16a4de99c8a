"""Names and weights where they depend on the kernel's settings, modules or file systems."""

import re

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from vm.machine import MARGIN

pytestmark = pytest.mark.usefixtures("capture")


@pytest.mark.statistical
def test_a_throttled_clock_keeps_the_total(vm):
    setting = "/proc/sys/kernel/perf_event_max_sample_rate"
    usual = vm.run(f"cat {setting}; echo 100 >{setting}").output.strip()
    try:
        vm.run("profctl record --frequency 2000 -o /run/throttled.profd -- spin 2")
    finally:
        vm.run(f"echo {usual} >{setting}")
    profile = Profile.parse(vm.run("profctl export -i /run/throttled.profd --format folded").output)
    assert profile.through("main", "outer", "inner").seconds == about(2, rel=MARGIN)
    assert vm.json("functions -i /run/throttled.profd")["summary"]["samples"] < 2000


@pytest.mark.statistical
def test_kernel_code_that_is_older_than_the_daemon(vm):
    vm.run("modprobe loop; truncate --size 64M /run/backing")
    profile = vm.profile("""
        mkfifo /run/loaded
        (read -r </run/loaded; rm /run/loaded; systemctl restart profd) |
            bpf-runner older 1 >/run/loaded
        bpf-runner newer 1
        device=$(losetup --find --show /run/backing)
        timeout 2 sh -c "while dd if=$device of=/dev/null bs=4M iflag=direct; do :; done" || true
        losetup --detach $device
    """)
    for name in "older", "newer":
        inside = profile.where(lambda stack: stack.frames and re.fullmatch(
            rf"bpf_prog_[0-9a-f]{{16}}_{name}_\[k\]", stack.frames[-1]))
        assert inside.seconds > margin(0.1, profile.of("bpf-runner"))
    assert profile.through("loop_process_work_[k]").seconds > margin(0.05, profile)


@pytest.mark.statistical
def test_btrfs_snapshots_keep_their_own_names(vm):
    """Both programs have one path, device, inode number and generation."""
    profile = vm.profile("""
        truncate --size 128M /run/btrfs
        mkfs.btrfs --quiet /run/btrfs
        mount -o loop /run/btrfs /mnt
        trap 'umount --lazy /mnt; rm /run/btrfs' EXIT
        btrfs subvolume create /mnt/one
        cp /usr/local/bin/static-one /mnt/one/program
        btrfs subvolume snapshot /mnt/one /mnt/two
        cat /usr/local/bin/static-two >/mnt/two/program
        for subvolume in one two; do chroot /mnt/$subvolume /program 1; done
    """)
    for word in "one", "two":
        assert profile.through("main", f"{word}_work").seconds == about(1, rel=MARGIN)


@pytest.mark.statistical
def test_code_that_mremap_has_moved(vm):
    profile = Profile.parse(vm.run("sleep 4 | profctl record --format folded -- mappings move")
                            .output)
    assert profile.through("_start", "...", "count_with", "movable").seconds > margin(0.1, profile)


@pytest.mark.statistical
def test_a_perf_map_is_read_from_inside_the_services_sandbox(vm):
    profile = vm.profile("(echo 0 first; sleep 2; echo 1 second) | compiler", user="user")
    for name in "first", "second":
        assert profile.through("main", name, "builtin").seconds > margin(0.05, profile)
