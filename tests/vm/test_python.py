"""Python frames of Debian's own Python, on Debian's kernels and under the unit's sandbox."""

import contextlib
import re

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from vm.machine import MARGIN

SCRIPT = "/usr/local/bin/invoices.py"
CALLS = ("<module>", "send_invoices", "Invoice.total")
HOT_LINE = re.compile(r"\d%.* 11 [│|] +total \+= item \* item")


def assert_calls_are_named(machine):
    profile = machine.profile(f"python3 {SCRIPT} 2", "user").of("python3")
    assert profile.through("_start", "...", *CALLS).seconds == about(2, rel=MARGIN)
    assert profile.through("Invoice.total").share(*CALLS) == 1


@pytest.mark.smoke
@pytest.mark.statistical
def test_history_names_a_scripts_functions(vm):
    assert_calls_are_named(vm)


@pytest.mark.statistical
def test_history_names_a_scripts_functions_on_6_12(newer_machine):
    newer_machine.run("systemctl start profd")
    assert_calls_are_named(newer_machine)


@pytest.mark.statistical
def test_a_wait_has_python_frames(vm):
    """As root: under emulation, loading the programs of --wall exceeds a user's share of time."""
    script = "import time\ndef nap(): time.sleep(2)\nnap()"
    recorded = vm.run(f"profctl record --wall --format folded -- python3 -c '{script}'").output
    asleep = Profile.parse(recorded).through("<module>", "nap", "...", "[off-cpu]")
    assert asleep.seconds == about(2, rel=MARGIN)


@pytest.mark.parametrize("reader", ["user", "root"])
def test_source_of_a_users_script(vm, reader):
    since = vm.now()
    vm.run(f"cp {SCRIPT} mine.py; python3 ~/mine.py 1", "user")
    listing = vm.run(f"profctl source Invoice.total --since {since}", reader).output
    assert "/home/user/mine.py" in listing and HOT_LINE.search(listing)


@contextlib.contextmanager
def service_with_private_tmp(vm, script):
    """Yields a command that shows the source of the service, which has been sampled by then."""
    source = f"profctl source Invoice.total --since {vm.now()} --unit invoices.service"
    vm.run(f"systemd-run --unit invoices -p User=user -p PrivateTmp=yes sh -c '{script}'")
    try:
        vm.run(f"until {source} | grep ' 11 '; do sleep 1; done")
        yield source
    finally:
        vm.run("systemctl stop invoices")


@pytest.mark.parametrize("reader", ["user", "root"])
def test_source_of_a_service_with_a_private_tmp(vm, reader):
    with service_with_private_tmp(vm, f"python3 {SCRIPT} 600") as source:
        listing = vm.run(source, reader).output
    assert SCRIPT in listing and HOT_LINE.search(listing)


def test_a_script_in_a_private_tmp_never_shows_the_hosts_file(vm):
    vm.run(f"sed 's/item/decoy/g' {SCRIPT} >/tmp/job.py", "user")
    script = f"cp {SCRIPT} /tmp/job.py; python3 /tmp/job.py 600"
    with service_with_private_tmp(vm, script) as source:
        assert HOT_LINE.search(vm.run(source).output)
    afterwards = vm.run(f"{source}; rm /tmp/job.py")
    assert "/tmp/job.py" in afterwards.output and "decoy" not in afterwards.output
    assert "--source-path" in afterwards.output + afterwards.errors


@pytest.mark.statistical
def test_without_bpf_the_header_says_why_there_are_none(vm):
    with vm.service_with("ExecStart=", "ExecStart=profd --no-bpf"):
        since = vm.now()
        profile = vm.profile(f"python3 {SCRIPT} 1", "user").of("python3")
        tree = vm.run(f"profctl tree --since {since}", "user").output
    assert not profile.functions & set(CALLS)
    assert profile.share("_PyEval_EvalFrameDefault") > margin(0.5)
    assert re.search(r"^! .*Python.*profd runs without BPF", tree, re.MULTILINE)
