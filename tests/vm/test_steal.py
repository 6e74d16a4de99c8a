"""Without BPF, stolen time comes from /proc/stat. An emulator reports none, so it is made up."""

import shlex

import pytest

from harness.margins import about

# Says that half of all time is stolen. It overwrites in place, and always with the same length.
WRITER = r"""
    while read -r seconds _ </proc/uptime; do
        ticks=$((10#${seconds/./} / 2))
        printf 'cpu 0\ncpu0 0 0 0 0 0 0 0 %12d\ncpu1 0 0 0 0 0 0 0 %12d\n' $ticks $ticks 1<>stat
        read -rt 0.05 <>never || true
    done
"""


@pytest.mark.statistical
def test_steal_is_left_out_without_bpf(vm):
    vm.run("cd ~user; mkfifo -m 666 never; install -o user /dev/null stat")
    vm.start(f"bash -c {shlex.quote(WRITER)}", "user")
    with vm.service_with("ExecStart=", "ExecStart=profd --no-bpf",
                         "BindReadOnlyPaths=/home/user/stat:/proc/stat"):
        since = vm.now()
        vm.run("spin 5")
        for question in "dump", "timeline --totals":
            summary = vm.json(f"{question} --since {since} --process spin")["summary"]
            stolen_share = summary["stolen_ns"] / (summary["stolen_ns"] + summary["cpu_ns"])
            assert stolen_share == about(0.5, abs=0.15)
        assert "the hypervisor stole" in vm.run(f"profctl dump --since {since}").output
    vm.run("cd ~user; rm never stat")
