"""How near the BPF programs are to the verifier's limit. The count differs severalfold between
kernels, so a program that loads on the developer's kernel may be refused by a user's."""

import re

import pytest

VERIFIER_LIMIT = 1_000_000
# In a nested PID namespace the programs translate every id, so the verifier has more to follow.
NAMESPACES = {"initial": "", "nested": "unshare --pid --fork --mount-proc"}
# The listing is made while a daemon has all its programs loaded, those of --wall too.
LIST_PROGRAMS = """
    export PROFD_SOCKET=/run/verified/socket; rm -rf /run/verified; mkdir /run/verified
    {wrapper} bash -ec '
        profd --socket $PROFD_SOCKET --state-dir /run/verified/state --frequency 1 &
        trap "kill $!; wait" EXIT
        until profctl status >/dev/null 2>&1; do kill -0 $!; sleep 1; done
        profctl record --wall --frequency 1 -o /run/verified/a.profd -- sh -c "
            grep -hs -e ^prog_tag -e ^verified_insns /proc/$!/fdinfo/*
            grep bpf_prog_ /proc/kallsyms"'
"""


def assert_room_to_spare(machine, namespace):
    listing = machine.run(LIST_PROGRAMS.format(wrapper=NAMESPACES[namespace])).output
    names = dict(re.findall(r"bpf_prog_([0-9a-f]+)_(\w+)", listing))
    counts = {names[tag]: int(count) for tag, count
              in re.findall(r"prog_tag:\s+(\w+)\nverified_insns:\s+(\d+)", listing)}
    print(counts)
    assert {"on_tick", "on_switch", "read_waits", "read_states", "read_stacks"} <= counts.keys()
    assert max(counts.values()) < VERIFIER_LIMIT / 2


@pytest.mark.parametrize("namespace", ["initial", pytest.param("nested", marks=pytest.mark.smoke)])
def test_programs_take_under_half_the_limit_on_6_1(machine, namespace):
    assert_room_to_spare(machine, namespace)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_programs_take_under_half_the_limit_on_6_12(newer_machine, namespace):
    assert_room_to_spare(newer_machine, namespace)
