"""Debian's own Java and Node, on Debian's kernels and under the unit's sandbox."""

import re

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from vm.machine import MARGIN

# Each of these 10 bytes makes the program work for 0.3 s.
ROUNDS = "seq 5 |"
JAVA = "java -cp /usr/local/bin Sleepers"
NODE = "node /usr/local/bin/sleepers.js"
EACH = pytest.mark.parametrize("command, prefix", [(JAVA, "Sleepers."), (NODE, "")],
                               ids=["java", "node"])


def assert_calls_are_named(machine, command, prefix):
    """Emulation makes the worker so slow that the program's start could use up its share of time.
    So the start is not sampled, and the shares of named frames are left to the end-to-end tests."""
    machine.run("profctl suspend")
    try:
        machine.run(f"""
            rm -f said go ended; mkfifo go
            ({{ cat go | {command}; touch ended; }} >said 2>&1 &)
            until grep -qs ready said; do sleep 0.5; done
        """, "user")
    finally:
        machine.run("profctl resume")
    since = machine.now()
    profile = machine.profile(f"{ROUNDS} cat >go; until [ -e ended ]; do sleep 0.5; done", "user")
    print(machine.run(f"profctl functions --since {since} --min 100").output)
    main, work = f"{prefix}main", f"{prefix}privateWork"
    whole = profile.where(lambda stack: not stack.incomplete)
    assert whole.through(main, work).seconds > margin(0.3, profile)
    callers = {stack.frames[stack.frames.index(work) - 1] for stack in whole.through(work).stacks}
    assert all(name == main or name.startswith("[java") for name in callers), callers


@EACH
@pytest.mark.smoke
@pytest.mark.statistical
def test_history_names_the_functions(vm, command, prefix):
    assert_calls_are_named(vm, command, prefix)


@EACH
@pytest.mark.statistical
def test_history_names_the_functions_on_6_12(newer_machine, command, prefix):
    newer_machine.run("systemctl start profd")
    assert_calls_are_named(newer_machine, command, prefix)


@EACH
@pytest.mark.statistical
def test_a_wait_that_began_before_profd_is_named(vm, command, prefix):
    vm.run(f"rm -f said; (sleep 600 | {command} >said 2>&1 &); "
           "until grep -qs ready said; do sleep 1; done", "user")
    vm.run("systemctl restart profd")
    recorded = vm.run(f"profctl attach $(pgrep -u user -x {command.split()[0]}) --wall "
                      "--duration 10s --format folded").output
    asleep = Profile.parse(recorded).through(f"{prefix}hibernate", "...", "[off-cpu]")
    assert asleep.seconds == about(10, rel=MARGIN)


@pytest.mark.statistical
def test_without_bpf_java_is_named_and_the_header_explains_node(vm):
    with vm.service_with("ExecStart=", "ExecStart=profd --no-bpf"):
        assert_calls_are_named(vm, JAVA, "Sleepers.")
        since = vm.now()
        profile = vm.profile(f"{ROUNDS} {NODE}", "user").of("node")
        tree = vm.run(f"profctl tree --since {since}", "user").output
    assert "privateWork" not in profile.functions
    assert re.search(r"^! .*JavaScript.*profd runs without BPF", tree, re.MULTILINE)
