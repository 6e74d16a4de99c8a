"""profctl attach to systemd's units, with BPF and without."""

import json

import pytest

from harness.margins import about
from vm.machine import MARGIN

pytestmark = pytest.mark.usefixtures("capture")


@pytest.mark.statistical
def test_a_unit_is_followed_through_a_restart(vm):
    vm.run("""
        cp /usr/local/bin/spin /srv/restarted
        systemd-run --service-type exec --unit followed sleep infinity
        rm -f /run/attached
        profctl attach --unit followed -o /run/followed.profd 2>/run/attached & client=$!
        until grep --quiet 'Attached to sleep' /run/attached; do sleep 0.1; done
        systemctl stop followed
        systemd-run --wait --unit another spin 0.5
        systemd-run --wait --unit followed /srv/restarted 2
        kill $client
        wait $client
    """)
    tree = json.loads(vm.run("profctl tree -i /run/followed.profd --depth 1 --json").output)
    roots = {root["name"]: root["total_ns"] for root in tree["roots"]}
    assert roots["restarted"] == about(2e9, rel=MARGIN) and "spin" not in roots


def test_a_process_that_was_moved_in_its_sleep(vm):
    pid = vm.start("sleep infinity")
    vm.run(f"""
        until grep --quiet '(sleep) S' /proc/{pid}/stat; do sleep 0.1; done
        mkdir /sys/fs/cgroup/moved.service
        echo {pid} >/sys/fs/cgroup/moved.service/cgroup.procs
    """)
    try:
        attach = "profctl attach -d 0.1 --json --unit"
        assert f"Attached to sleep (pid {pid})" in vm.run(f"{attach} moved 2>&1").output
        assert "did you mean 'moved'?" in vm.run(f"{attach} movde 2>&1", status=1).output
        assert "did you mean" not in vm.run(f"{attach} movde 2>&1", "user", status=1).output
    finally:
        vm.run(f"kill {pid}; until rmdir /sys/fs/cgroup/moved.service; do sleep 0.1; done")
