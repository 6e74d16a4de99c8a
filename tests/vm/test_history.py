"""History across what happens to a machine: restarts, reboots and a clock that is set."""

import pytest

from vm.machine import MARGIN

ONE_SECOND = pytest.approx(1, rel=MARGIN)


def spin_as(vm, name):
    """Spins for a second under that name, in a file that is then gone. Gives the range of time."""
    since = vm.now()
    vm.run(f"cp /usr/local/bin/spin {name}; ./{name} 1; rm {name}", "user")
    return f"--since {since} --until {vm.now()}"


def seconds_of(vm, name, time_range):
    return vm.dump(time_range, "user").of(name).through("main", "outer", "inner").seconds


def test_history_survives_a_restart(vm):
    time_range = spin_as(vm, "restarted")
    vm.run("systemctl restart profd")
    assert seconds_of(vm, "restarted", time_range) == ONE_SECOND


def test_history_survives_a_reboot_and_profd_starts(vm):
    time_range = spin_as(vm, "rebooted")
    vm.reboot()
    vm.run("systemctl is-active profd")
    assert seconds_of(vm, "rebooted", time_range) == ONE_SECOND
    assert seconds_of(vm, "afterwards", spin_as(vm, "afterwards")) == ONE_SECOND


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
