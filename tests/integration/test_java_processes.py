"""Java's frames are found however the JVM was started, and an unknown version is refused."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.java_calls import CallOracle
from harness.javas import JavaPrograms, in_java, is_whole, java_frames, not_whole, record
from harness.margins import margin
from harness.process import descendants

CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
# The new root has what the JDK's links lead to. The JDK itself is at /jdk, and nowhere else.
IN_NEW_ROOT = """set -e
    mkdir root && mount -t tmpfs tmpfs root
    for folder in /usr /lib /lib64 /etc /proc /dev "$0" "$1"; do
        mkdir -p "root$folder" && mount --rbind "$folder" "root$folder"
    done
    shift && mkdir -p root/old && mkdir -p root/tmp && chmod 1777 root/tmp && mv jdk root/jdk
    cd root && pivot_root . old && umount --lazy /old
    exec setpriv --reuid nobody --regid nogroup --clear-groups "$@"
"""
LIBJVM = "lib/server/libjvm.so"


@pytest.fixture
def programs(java, build):
    return JavaPrograms.of(java, build)


@pytest.fixture
def own_jdk(java, testbed):
    """Links to the JDK's files, with copies of those from whose paths Java finds its home."""
    home = testbed.folder / "jdk"
    subprocess.run(["cp", "--archive", "--symbolic-link", java.home, home], check=True)
    for name in ("bin/java", "lib/libjli.so", "lib/jli/libjli.so", LIBJVM):
        if (home / name).exists():
            (home / name).unlink()
            shutil.copy(java.home / name, home / name)
    return home


def assert_named(programs, samples, whole):
    samples = in_java(samples)
    CallOracle(programs.classes).assert_right(samples)
    assert samples.share(is_whole) > margin(whole, not_whole(samples))
    assert samples.share(lambda sample: "shop.Mix.main" in sample.names) > margin(0.7, samples)


@pytest.mark.statistical
@pytest.mark.parametrize("libjvm", ["kept", "deleted", "replaced"])
def test_a_jvm_in_a_container_that_was_running_before_profd(
        testbed, profctl, spawn, java, programs, own_jdk, libjvm):
    container = spawn(*CONTAINER, "sh", "-c", IN_NEW_ROOT, java.home.parents[1], programs.folder,
                      "/jdk/bin/java", *programs.arguments("Mix"), 60)
    container.wait_for_output("started")
    [pid] = descendants(container.pid)
    library = Path(f"/proc/{pid}/root/jdk") / LIBJVM
    if libjvm != "kept":
        library.unlink()
    if libjvm == "replaced":
        shutil.copy(programs.folder / "libnative.so", library)
    testbed.start_daemon()
    samples = profctl.pprof(
        "attach", "--show-runtime", "--frequency", 999, "--duration", "700ms", pid)
    assert_named(programs, samples, whole=0.95)


@pytest.mark.statistical
@pytest.mark.plain_build
def test_a_stripped_libjvm(daemon, profctl, programs, own_jdk):
    """Here a reading counts only within 50 ms of its sample, which a busy machine often misses."""
    subprocess.run(["strip", "--remove-section=.gnu_debuglink", own_jdk / LIBJVM], check=True)
    samples, _ = record(profctl, own_jdk / "bin/java", *programs.arguments("Mix"), 1)
    assert "JavaCalls::call_helper" not in samples.functions
    assert_named(programs, samples, whole=0.8)


def test_profd_stops_while_samples_wait_for_a_worker(testbed, spawn, programs):
    daemon = testbed.start_daemon("--frequency", 999)
    daemon.process.send_signal(signal.SIGSTOP)
    spawn(*programs.command("Mix"), 60).wait_for_output("started")
    daemon.stop()


@pytest.mark.only_versions(where=lambda java: not java.is_supported)
def test_another_version_gets_no_names_and_the_header_says_why(daemon, profctl, java, programs):
    samples, _ = record(profctl, *programs.command("Mix"), 0.5)
    assert not samples.where(java_frames)
    reason = f"profd reads JDK 11, 17, 21 and 25, and this is {java.version}"
    assert reason in " ".join(profctl("tree", "-i", "java.profd").output.split())
