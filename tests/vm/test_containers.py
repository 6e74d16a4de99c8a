"""Containers that have cgroups, with and without BPF, and under the service's own sandbox."""

import pytest

ID = "3f2a1b9c0d12" + "e" * 52
OTHER_ID = "aa00bb11cc22" + "d" * 52
UNSHARE = "unshare --pid --uts --mount --fork --kill-child"
pytestmark = pytest.mark.usefixtures("capture")


def containers_of(vm, script):
    """Runs the script, and maps each process's name to its container and that container's id."""
    since = vm.now()
    vm.run(script)
    return {process["name"]: (process["container"], process["container_id"])
            for process in vm.json(f"processes --since {since}")["processes"]}


def spin_as(name):
    """The process sleeps afterwards, since a cgroup's path can be read only while it exists."""
    return f"ln -sf /usr/local/bin/spin /tmp/{name}; /tmp/{name} 0.5; sleep 1.5"


@pytest.mark.smoke
def test_a_scope_gives_the_id_and_a_monitor_is_outside(vm):
    found = containers_of(vm, f"""
        systemd-run --scope --unit docker-{ID} {UNSHARE} sh -c 'hostname web; {spin_as("web")}' &
        systemd-run --scope --unit libpod-{OTHER_ID} sh -c '{spin_as("host-uts")}' &
        systemd-run --scope --unit libpod-conmon-{OTHER_ID} sh -c '{spin_as("conmon")}' &
        wait
    """)
    assert found["web"] == ("web", ID)
    assert found["host-uts"] == (OTHER_ID[:12], OTHER_ID)
    assert found["conmon"] == (None, None)


def test_a_users_copy_of_an_id_stays_apart(vm):
    copy = f"""
        own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/docker-{ID}.scope
        mkdir $own; echo 0 >$own/cgroup.procs
        unshare --map-root-user {UNSHARE} sh -c "hostname evil; {spin_as("copy")}"
    """
    found = containers_of(vm, f"""
        systemd-run --scope --unit docker-{ID} {UNSHARE} sh -c 'hostname web; {spin_as("real")}' &
        cat >/run/copy.sh <<'END'\n{copy}\nEND
        systemd-run --wait --uid user --property Delegate=yes sh -e /run/copy.sh
        wait
    """)
    assert (found["real"][0], found["copy"][0]) == ("web", "evil")


def test_a_sandboxed_service_is_no_container(vm):
    sandbox = "-p PrivateTmp=yes -p ProtectHostname=yes -p PrivateUsers=yes"
    found = containers_of(vm, f"""
        systemd-run --wait {sandbox} sh -c '{spin_as("sandboxed")}' &
        systemd-run --wait {UNSHARE} sh -c '{spin_as("private-pids")}'
        wait
    """)
    assert found["sandboxed"] == found["private-pids"] == (None, None)


def test_a_container_older_than_the_daemon_has_its_name(vm):
    """Its process only exits, so the name comes from the daemon's first reading of /proc."""
    vm.run(f"""
        ln -sf /usr/bin/sleep /tmp/idle
        systemd-run --unit older {UNSHARE} sh -c 'hostname old; /tmp/idle 600'
        until pgrep --exact idle; do sleep 0.2; done
        systemctl restart profd
    """)
    stop = "pkill --exact idle; while systemctl is-active older; do sleep 0.2; done"
    assert containers_of(vm, stop)["idle"][0] == "old"
