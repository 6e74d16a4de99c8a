"""JavaScript's frames are found wherever Node runs, and are never given another's name."""

import re
import signal
import time
from pathlib import Path

import pytest

from harness.javascript import (FRAMES_MISSING, FREQUENCY, SCRIPTS, UNNAMED, ErrorStacks, is_named,
                                is_unmarked, is_whole, record, script_frames, script_names)
from harness.margins import margin
from harness.process import wait_until

pytestmark = pytest.mark.statistical

CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c"]
# The new root has Node's folder $0 and the scripts' folder $1, under paths that the host lacks.
IN_NEW_ROOT = """set -e
    mkdir root && mount -t tmpfs tmpfs root
    mkdir root/node root/old && mount --rbind "$0" root/node && cp -r "$1" root/app
    for folder in /usr /bin /lib /lib64 /proc /dev; do
        mkdir "root$folder" && mount --rbind "$folder" "root$folder"
    done
    cd root && pivot_root . old && shift
    exec setpriv --reuid 65534 --regid 65534 --clear-groups /node/bin/node "$@"
"""
CHURN_FLAGS = ["--expose-gc", "--allow-natives-syntax", "--min-inlining-frequency=0"]
OTHER_FILES = (str(SCRIPTS), "node:", "<anonymous>")


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def test_a_node_that_was_running_before_profd(testbed, profctl, spawn, node):
    program = spawn(node, SCRIPTS / "closures.cjs", 0.3)
    wait_until(lambda: cpu_seconds(program.pid) > 0.25, "Node to compile its first functions")
    program.send_signal(signal.SIGSTOP)
    testbed.start_daemon("--frequency", FREQUENCY)
    program.send_signal(signal.SIGCONT)
    truth = ErrorStacks(program.finish().output)
    covered = truth.assert_agree(profctl.pprof("dump", "--show-runtime"))
    assert covered.count > margin(450, covered)


def test_a_node_of_another_user_in_a_container(testbed, profctl, spawn, node):
    testbed.start_daemon("--frequency", FREQUENCY)
    program = spawn(*CONTAINER, IN_NEW_ROOT, node.home, SCRIPTS, "/app/closures.cjs", 0.3)
    truth = ErrorStacks(program.finish().output)
    covered = truth.assert_agree(profctl.pprof("dump", "--show-runtime"))
    assert covered.count > margin(600, covered)
    assert "/app/closures.cjs" in {frame.file for sample in covered for frame in sample.frames}


@pytest.mark.only_versions(where=lambda node: not node.is_supported)
def test_another_version_is_refused_with_a_reason_and_keeps_its_perf_map(testbed, profctl, node):
    Path("app.js").write_text("function work() { for (let i = 0; i < 1e9; i++); } work();")
    samples, _ = record(testbed, node, "app.js")
    assert not samples.where(lambda sample: any(map(is_named, sample.frames)))
    assert samples.share(is_whole) > margin(0.95, samples)
    header = " ".join(profctl("tree", "-i", "a.profd").output.split())
    assert "profd reads Node 18, 20, 22 and 24, and this one has V8 " in header

    profile = profctl.pprof("record", "--show-runtime", "--", node, "--perf-basic-prof", "app.js")
    assert profile.share(lambda sample: any("work " in name for name in sample.names)
                         ) > margin(0.5, profile)


def is_consistent(sample):
    """All that churn.cjs has made in a stack is of one generation, and is in its true order."""
    frames = script_frames(sample)
    if script_names(sample)[-2:-1] in (["compile"], [UNNAMED], [FRAMES_MISSING]) and (
            frames[-1].name == "(anonymous)"):
        frames.pop()  # a script's top level
    serials, names = set(), []
    for frame in frames:
        if made := re.fullmatch(r"(outer|middle|inner)(\d+)", frame.name):
            names.append(made[1])
            serials.add(serial := int(made[2]))
            if frame.file != f"{frame.name}.vm" or frame.line and not 0 < frame.line - serial < 4:
                return False
        elif is_named(frame) and not frame.file.startswith(OTHER_FILES):
            return False
    order = ["outer", "middle", "inner"]
    has_gaps = not is_whole(sample) or not is_unmarked(sample)
    expected = [name for name in order if name in names] if has_gaps else order[:len(names)]
    return len(serials) <= 1 and names == expected


@pytest.mark.parametrize("delay", [0, 0.1], ids=["prompt", "late"])
def test_churned_functions_have_no_wrong_name(testbed, profctl, spawn, node, delay):
    daemon = testbed.start_daemon("--frequency", FREQUENCY)
    program = spawn(node, *CHURN_FLAGS, SCRIPTS / "churn.cjs", 2.5)
    program.wait_for_output("started")
    while delay and program.poll() is None:
        time.sleep(delay)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(delay)
        daemon.process.send_signal(signal.SIGCONT)
    program.finish()
    samples = profctl.pprof("dump", "--show-runtime").through("generation")
    named = samples.where(lambda sample: is_unmarked(sample) and any(
        frame.file.endswith(".vm") for frame in sample.frames))
    wrong = samples.where(lambda sample: not is_consistent(sample))
    print(f"\n{named.count} samples named, {samples.count - samples.where(is_unmarked).count} "
          f"with a marker, {wrong.count} wrong")
    assert not wrong, wrong
    hosted = named.through("host").where(
        lambda sample: any(frame.is_inlined for frame in script_frames(sample)))
    assert hosted.count > margin(30, samples)


@pytest.mark.parametrize("daemon_starts", ["first", "later"])
def test_a_node_that_moves_its_code_to_large_pages(testbed, profctl, spawn, node, daemon_starts):
    """Node leaves its code in place if the kernel has no transparent huge pages."""
    if daemon_starts == "first":
        testbed.start_daemon("--frequency", FREQUENCY)
    program = spawn(node, "--use-largepages=silent", SCRIPTS / "closures.cjs", 0.3)
    if daemon_starts == "later":
        wait_until(lambda: cpu_seconds(program.pid) > 0.25, "Node to compile its first functions")
        program.send_signal(signal.SIGSTOP)
        testbed.start_daemon("--frequency", FREQUENCY)
        program.send_signal(signal.SIGCONT)
    truth = ErrorStacks(program.finish().output)
    covered = truth.assert_agree(profctl.pprof("dump", "--show-runtime"))
    assert covered.count > margin(450, covered)
    assert covered.through("[anonymous]").count < margin(0.02 * covered.count)
