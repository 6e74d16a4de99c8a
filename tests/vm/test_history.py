"""History across what happens to a machine: restarts, reboots and a clock that is set."""

import pytest

from harness.margins import about
from vm.machine import MARGIN

ONE_SECOND = about(1, rel=MARGIN)


def spin_as(vm, name):
    """Spins for a second under that name, in a file that is then gone. Gives the range of time."""
    since = vm.now()
    vm.run(f"cp /usr/local/bin/spin {name}; ./{name} 1; rm {name}", "user")
    return f"--since {since} --until {vm.now()}"


def seconds_of(vm, name, time_range):
    return vm.dump(time_range, "user").of(name).through("main", "outer", "inner").seconds


@pytest.mark.smoke
@pytest.mark.statistical
def test_history_survives_a_restart(vm):
    time_range = spin_as(vm, "restarted")
    vm.run("systemctl restart profd")
    assert seconds_of(vm, "restarted", time_range) == ONE_SECOND


@pytest.mark.statistical
def test_history_survives_a_reboot_and_profd_starts(vm):
    time_range = spin_as(vm, "rebooted")
    vm.reboot()
    vm.run("systemctl is-active profd")
    assert seconds_of(vm, "rebooted", time_range) == ONE_SECOND
    assert seconds_of(vm, "afterwards", spin_as(vm, "afterwards")) == ONE_SECOND


@pytest.mark.statistical
@pytest.mark.parametrize("removal", [
    "rm -rf /var/lib/profd",
    "rm -rf /var/lib/profd; mkdir /var/lib/profd",
    "mv /var/lib/profd $(mktemp --directory --tmpdir=/var/lib)",
])
def test_systemd_makes_a_removed_state_directory_again(vm, removal):
    vm.run(f"""
        {removal}
        until [ -e /var/lib/profd/heartbeat ] && profctl status; do sleep 0.5; done
    """)
    assert vm.run("stat --format '%U %a' /var/lib/profd").output == "root 700"
    assert not vm.json("status")["history_error"]
    time_range = spin_as(vm, "carried-on")
    vm.run("systemctl restart profd")
    assert seconds_of(vm, "carried-on", time_range) == ONE_SECOND


def test_an_emptied_state_directory_needs_no_restart(vm):
    pid = vm.json("status")["pid"]
    vm.run("rm /var/lib/profd/*; until [ -e /var/lib/profd/heartbeat ]; do sleep 0.5; done")
    status = vm.json("status")
    assert status["pid"] == pid and not status["history_error"]


@pytest.mark.statistical
@pytest.mark.parametrize("hours", [2, -5])
def test_a_stepped_clock_loses_and_stretches_nothing(vm, hours):
    before, after = f"before{hours}", f"after{hours}"
    spin_as(vm, before)
    vm.run(f"date --set '{hours} hours'")
    try:
        assert seconds_of(vm, after, spin_as(vm, after)) == ONE_SECOND
        assert seconds_of(vm, after, "--since 60s") == ONE_SECOND
        assert seconds_of(vm, before, "--since 60s") == ONE_SECOND
    finally:
        vm.run(f"date --set '{-hours} hours'")
