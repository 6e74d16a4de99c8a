"""Syncing and thinning under the installed service, and what a power cut leaves of history."""

import json
import re
from datetime import datetime, timezone

import pytest

MOST_LOST_SECONDS = 5
# At the usual rate, an emulated profd on a busy host falls behind its samples.
PLAIN = ("ExecStart=", "ExecStart=profd --frequency 19")
THINNING = ("ExecStart=", "ExecStart=profd --frequency 19 --detail-retention 16s")


def moment(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def ask(vm, arguments):
    return json.loads(vm.run(f"PROFD_STORED_NAMES=1 profctl {arguments} --json").output)


def test_the_service_thins_at_low_priority_and_syncs_off_its_main_thread(vm):
    with vm.service_with(*THINNING):
        vm.start("spin 600", "user")
        trace = vm.run("""
            cd /sys/kernel/tracing/instances
            mkdir syncs; trap 'rmdir syncs' EXIT
            echo 1 >syncs/options/record-tgid
            for call in fsync fdatasync setpriority; do
                echo 1 >syncs/events/syscalls/sys_enter_$call/enable
            done
            until grep -q 'profd-thin.*sys_fsync' syncs/trace; do sleep 3; done
            sleep 10
            cat syncs/trace
        """).output
        status = vm.json("status")
        vm.run("ls /var/lib/profd/*_level1-*")
    assert not status["thinning_error"]
    assert re.search(r"profd-thin.*sys_setpriority\(.*niceval: (0x)?a\)", trace)
    threads = re.findall(rf"-(\d+) +\( *{status['pid']}\) .*sys_f(?:data)?sync", trace)
    assert threads and str(status["pid"]) not in threads


@pytest.mark.parametrize("settings", [PLAIN, THINNING], ids=["one-segment", "thinning"])
def test_a_power_cut_loses_only_the_last_seconds(vm, settings):
    def early_ns():
        return ask(vm, f"dump --since {since} --process early")["summary"]["cpu_ns"]

    with vm.service_with(*settings):
        since = vm.now()
        vm.run("cp /usr/local/bin/spin early; sync; ./early 1; rm early", "user")
        pid = vm.start("spin 600", "user")
        vm.run("sleep 15")
        before_ns = early_ns()
        vm.run("sleep 12")
        cut = vm.cut_power()

    asked = f"--pid {pid} --since {moment(cut - 10)} --until {moment(cut)}"
    buckets = ask(vm, f"timeline {asked}")["total"]["buckets"]
    lost = cut - max(each["start_ns"] for each in buckets if each["cpu_ns"]) / 1e9
    print(f"The power cut lost {lost:.2f} s")
    assert lost <= MOST_LOST_SECONDS
    assert early_ns() == before_ns > 0
    earlier = ask(vm, f"dump --since {since} --until {moment(cut - MOST_LOST_SECONDS)}")
    assert earlier["summary"]["gap_ns"] == 0
