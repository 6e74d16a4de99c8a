"""Labels on Debian's kernel under the unit's sandbox, with BPF and without."""

import pytest

from harness.process import wait_until

pytestmark = pytest.mark.usefixtures("capture")


def labels_since(vm, since):
    return {each["label"] for each in vm.json(f"processes --since {since}")["processes"]}


@pytest.mark.smoke
def test_a_script(vm):
    since = vm.now()
    vm.run("python3 -X faulthandler /usr/local/bin/invoices.py 1", "user")
    assert "python3 invoices.py" in labels_since(vm, since)


def test_a_script_that_is_older_than_the_daemon(vm):
    vm.start("python3 /usr/local/bin/invoices.py 60", "user")
    vm.run("sleep 1; systemctl restart profd")
    since = vm.now()
    wait_until(lambda: "python3 invoices.py" in labels_since(vm, since), "the label")
