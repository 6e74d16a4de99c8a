"""The installed service and other people's mounts, which it sees from a namespace of its own."""

import pytest

from harness.margins import about
from vm.machine import MARGIN

MAKE_IMAGE = """
    cd /run; rm -f image; truncate --size 128M image; mkfs.btrfs --quiet image
    unshare --mount sh -ec 'mount -o loop image /mnt; cp /usr/local/bin/spin /mnt; /mnt/spin 0.3
        echo precious-$((6 * 7)) >/mnt/file; {ending}'
    cp image copy; grep --quiet precious-42 copy; rm image copy
"""
# A descriptor may close while they are being read.
HELD = "readlink /proc/$(systemctl show profd --property MainPID --value)/fd/* || true"


@pytest.mark.parametrize("ending", [":", "umount --lazy /mnt"], ids=["namespace", "lazy"])
def test_an_image_is_whole_as_soon_as_it_is_unmounted(vm, ending):
    profile = vm.profile(MAKE_IMAGE.format(ending=ending))
    assert profile.through("_start", "...", "main", "outer", "inner")


@pytest.mark.smoke
@pytest.mark.statistical
def test_umount_straight_after_a_program(vm):
    profile = vm.profile("""
        mount -t tmpfs tmpfs /mnt; cp /usr/local/bin/spin /mnt; /mnt/spin 1; umount /mnt
    """)
    assert profile.through("main", "outer", "inner").seconds == about(1, rel=MARGIN)


@pytest.mark.statistical
@pytest.mark.parametrize("mount", [
    "--bind /var/tmp/layers/lower",
    "-t overlay -o lowerdir=/var/tmp/layers/empty:/var/tmp/layers/lower overlay",
], ids=["bind", "overlay"])
def test_a_file_of_the_root_file_system_needs_no_copy(vm, mount):
    vm.run("""
        rm -rf /var/tmp/layers; mkdir -p /var/tmp/layers/lower /var/tmp/layers/empty
        cp /usr/local/bin/spin /var/tmp/layers/lower; touch -d 2020-01-01 /var/tmp/layers/lower/*
        systemctl restart profd
    """)
    profile = vm.profile(f"mount {mount} /mnt; /mnt/spin 1; umount /mnt")
    assert profile.through("main", "outer", "inner").seconds == about(1, rel=MARGIN)
    assert "/var/tmp/layers/lower/spin" in vm.run(HELD).output


def test_the_unit_lets_lines_be_read_at_low_priority(vm):
    vm.run("systemctl restart profd; spin 1")
    vm.run("until [ $(ps --no-headers -o ni -C profd-lines) = 10 ]; do sleep 0.2; done")
