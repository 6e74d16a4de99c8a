"""Sampling on Debian's kernel under the unit's sandbox, with BPF and without."""

import pytest

from harness.folded import Profile
from harness.margins import about, margin
from vm.machine import MARGIN

pytestmark = pytest.mark.usefixtures("capture")

SPIN_PATH = ("_start", "...", "main", "outer", "inner")


@pytest.mark.smoke
def test_status_names_the_capture(vm, capture):
    assert vm.json("status")["capture"] == capture
    assert ("without BPF" in vm.run("profctl status").output) == (capture == "perf")


@pytest.mark.smoke
@pytest.mark.statistical
@pytest.mark.parametrize("folder", ["/home/user", "/tmp"])
def test_long_lived_program_is_whole(vm, folder):
    profile = vm.profile(f"cp /usr/local/bin/spin {folder}/long; {folder}/long 2", "user")
    assert profile.of("long").whole_share > margin(0.97)
    assert profile.of("long").through(*SPIN_PATH).seconds == about(2, rel=MARGIN)


@pytest.mark.statistical
@pytest.mark.parametrize("folder", ["/home/user", "/tmp"])
def test_short_lived_programs_are_whole(vm, folder):
    profile = vm.profile(f"""
        for i in {{1..40}}; do cp /usr/local/bin/spin {folder}/short-$i; done
        for i in {{1..40}}; do {folder}/short-$i 0.02; done
    """, "user").where(lambda stack: stack.process.startswith("short-"))
    assert profile.whole_share > margin(0.9)
    # An emulator's ticks come late, and each short run overshoots.
    assert margin(0.4) < profile.through(*SPIN_PATH).seconds < margin(2)


@pytest.mark.statistical
def test_program_older_than_the_daemon_is_whole(vm):
    vm.run("cp /usr/local/bin/spin older", "user")
    pid = vm.start("./older 60", "user")
    vm.run("sleep 1; rm /home/user/older; systemctl restart profd")
    since = vm.now()
    vm.run("sleep 1")
    assert vm.dump(f"--since {since} --pid {pid}", "user").share(*SPIN_PATH) > margin(0.95)


@pytest.mark.statistical
@pytest.mark.parametrize("mode", ["plain", "brief"])
def test_thread_with_much_thread_local_data(vm, capture, mode):
    in_leaf = vm.profile(f"thread-locals {mode}", "user").through("descend", "leaf")
    assert in_leaf.seconds > margin(0.1)
    # Its stack is deeper than the copy that the kernel makes without BPF.
    assert in_leaf.whole_share == (1 if capture == "bpf" else 0)


@pytest.mark.statistical
def test_stock_program_is_whole(vm):
    profile = vm.profile("head -c 1M /usr/bin/bash | xz >/dev/null", "user")
    assert profile.of("xz").whole_share > margin(0.95)
    assert profile.of("xz").share("lzma_code") > margin(0.7)


@pytest.mark.statistical
def test_a_higher_rate_keeps_the_total(vm):
    profile = Profile.parse(vm.run("profctl record --format folded -- spin 2").output)
    assert profile.of("spin").through(*SPIN_PATH).seconds == about(2, rel=MARGIN)


@pytest.mark.smoke
def test_each_sees_what_is_theirs(vm):
    since = vm.now()
    for owner in "user", "other":
        vm.run(f"cp /usr/local/bin/spin of-{owner}; ./of-{owner} 0.5", owner)
    vm.run("""
        install --mode 755 /usr/local/bin/spin /srv/of-root
        install --mode 4755 /usr/local/bin/spin /srv/of-setuid
        /srv/of-root 0.5
    """)
    vm.run("/srv/of-setuid 0.5", "user")
    everything = {"of-user", "of-other", "of-root", "of-setuid"}
    seen = {user: vm.dump(f"--since {since}", user).through("inner").processes
            for user in ("root", "member", "user", "other")}
    assert seen == {"root": everything, "member": everything,
                    "user": {"of-user"}, "other": {"of-other"}}


@pytest.mark.statistical
def test_unit_chooses_its_processes(vm):
    since = vm.now()
    vm.run("""
        cp /usr/local/bin/spin /srv/inside
        systemd-run --wait --unit chosen /srv/inside 1
        systemd-run --wait --unit another spin 1
    """)
    profile = vm.dump(f"--since {since} --unit chosen.service")
    assert profile.of("inside").seconds == about(1, rel=MARGIN)
    assert "spin" not in profile.processes


@pytest.mark.smoke
@pytest.mark.statistical
def test_kernel_frames_are_named_for_root_alone(vm):
    since = vm.now()
    vm.run("timeout 2 dd if=/dev/urandom of=/dev/null bs=1M || true", "user")
    assert vm.dump(f"--since {since}").of("dd").share("read", "...", "vfs_read_[k]") > margin(0.7)
    own = vm.dump(f"--since {since}", "user").of("dd")
    assert {name for name in own.functions if "[k" in name} == {"[kernel]_[k]"}


@pytest.mark.statistical
def test_kernel_thread_in_a_module_loaded_later(vm):
    profile = vm.profile("""
        modprobe loop
        truncate --size 64M /run/backing
        device=$(losetup --find --show /run/backing)
        timeout 3 sh -c "while dd if=$device of=/dev/null bs=4M iflag=direct; do :; done" || true
        losetup --detach $device
    """)
    workers = profile.through("kthread_[k]", "worker_thread_[k]", "...", "loop_process_work_[k]")
    assert workers.seconds > margin(0.1, profile)
    assert all(stack.process.startswith("kworker/") for stack in workers.stacks), workers
    assert not workers.where(lambda stack: stack.user or stack.incomplete).stacks


@pytest.mark.statistical
def test_softirq_on_an_idle_cpu_counts(vm):
    profile = vm.profile("""
        steering=/sys/class/net/lo/queues/rx-0/rps_cpus
        echo 2 >$steering
        taskset --cpu-list 0 flood 3
        echo 0 >$steering
    """)
    idle = profile.where(lambda stack: stack.process.startswith("swapper"))
    assert idle.through("net_rx_action_[k]").seconds > margin(0.05, profile)


@pytest.mark.statistical
def test_idle_time_does_not_count(vm):
    profile = vm.profile("sleep 3; spin 0.3")
    assert profile.of("spin")
    assert profile.where(lambda stack: stack.process.startswith("swapper")).seconds < margin(0.5)


@pytest.mark.statistical
@pytest.mark.parametrize("seconds_offline", [0, 3])
def test_cpu_taken_offline_and_back(vm, seconds_offline):
    online = "/sys/devices/system/cpu/cpu1/online"
    vm.run(f"echo 0 >{online}; sleep {seconds_offline}; echo 1 >{online}; sleep 3")
    assert vm.json("status")["cpu_count"] == 2
    profile = vm.profile("taskset --cpu-list 1 spin 1", "user")
    assert profile.of("spin").through(*SPIN_PATH).seconds == about(1, rel=MARGIN)


@pytest.mark.smoke
@pytest.mark.statistical
def test_waiting_needs_bpf(vm, capture):
    sleeper = vm.start("sleep 600", "user")
    attach = f"profctl attach {sleeper} --wall --duration 2s --format folded"
    if capture == "perf":
        assert "--wall, which needs BPF" in vm.run(attach, status=1).errors
        return
    vm.run(f"until grep -q '(sleep) S' /proc/{sleeper}/stat; do sleep 0.2; done")
    blocked = Profile.parse(vm.run(attach).output)
    assert blocked.seconds == about(2, rel=MARGIN)
    sleeping = "clock_nanosleep", "...", "hrtimer_nanosleep_[k]", "[off-cpu]"
    assert blocked.share(*sleeping) > margin(0.99)
    assert blocked.whole_share == 1

    child = Profile.parse(vm.run("profctl record --wall --format folded -- sh -c 'sleep 2; true'")
                          .output).of("sleep")
    asleep = child.through("clock_nanosleep", "...", "schedule_[k]", "__schedule_[k]", "[off-cpu]")
    assert asleep.seconds == about(2, child, rel=MARGIN)
    assert asleep.whole_share == 1
