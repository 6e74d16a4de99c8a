"""Starts containers that are only namespaces, so that no test changes this machine's cgroups."""

import re
from pathlib import Path

from harness.process import Argument

UNSHARE = ["unshare", "--pid", "--uts", "--mount", "--fork", "--kill-child"]
# hostname(1) refuses a name that is not valid in the DNS. The kernel takes any.
SET_NAME = 'printf %s "$0" >/proc/sys/kernel/hostname && exec "$@"'


def in_container(host_name: str, *command: Argument) -> list[Argument]:
    return [*UNSHARE, "sh", "-c", SET_NAME, host_name, *command]


def is_in_a_service() -> bool:
    """Namespaces within a systemd service count as that service's sandbox."""
    return bool(re.search(r"\.service(?!.*\.scope)", Path("/proc/self/cgroup").read_text()))
