"""Debug files that are installed, repaired or replaced while the daemon runs."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import wire
from harness.faults import Cued, aged
from harness.margins import margin
from harness.mounts import mounted
from harness.names import run
from harness.namespace import bind_mount
from harness.process import wait_until

pytestmark = pytest.mark.usefixtures("stored_names")
NO_ID = "-Wl,--build-id=none"
CALLS = ("_start", "...", "main", "outer", "inner")


def split_off(program, target):
    """Installs a stripped copy that links to TARGET.debug, and returns that file's content."""
    debug_file = Path(f"{target}.debug")
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program, target)
    aged(Path(target))
    content = debug_file.read_bytes()
    debug_file.unlink()
    return content


def stored_names(daemon):
    """The daemon's own reply, which it sends once it has named every sample so far."""
    return wire.ask(daemon.socket, "root", wire.history_request())


@pytest.mark.statistical
def test_each_record_has_the_debug_file_as_it_is_then(daemon, profctl, build):
    program = build("spin.c", NO_ID)
    content = split_off(program, "spin")
    other = split_off(build("spin.c", NO_ID, "-O1"), "other")

    def record():
        return profctl.pprof("record", "--", "./spin", 0.15)

    for broken in (None, content[:len(content) // 2], other):
        if broken:
            Path("spin.debug").write_bytes(broken)
        assert not {"outer", "inner"} & record().functions
    Path("spin.debug").write_bytes(content)
    samples = record()
    assert samples.through("inner").count > margin(0.8 * samples.count)
    assert all(frame.line and frame.file.endswith("spin.c") for sample in samples
               for frame in sample.frames if frame.name == "outer")


@pytest.mark.statistical
def test_unwind_rules_come_from_a_new_debug_file(daemon, profctl, build):
    program = build("files/described.c", NO_ID, "-fno-asynchronous-unwind-tables")
    content = split_off(program, "described")
    before = profctl.folded("record", "--", "./described", 0.15).of("described")
    assert before.whole_share < margin(0.2)
    Path("described.debug").write_bytes(content)
    after = profctl.folded("record", "--", "./described", 0.15).of("described")
    assert after.share("_start", "...", "main", "hidden_frame", "inner") > margin(0.8)


@pytest.mark.statistical
def test_a_running_program_gets_a_debug_file_by_build_id(testbed, profctl, build):
    build_id = "5d" * 20
    program = build("faults/on-cue.c", f"-Wl,--build-id=0x{build_id}", "-Delsewhere=newly_named")
    content = split_off(program, "on-cue")
    Path("debug").mkdir()
    with bind_mount(Path("debug"), "/usr/lib/debug"):
        daemon = testbed.start_daemon("--frequency", 999)
        cued = Cued(testbed, "./on-cue", 0.05)

        def is_named():
            cued.spin("elsewhere")
            return b"newly_named" in stored_names(daemon)

        assert not is_named()
        Path("debug/.build-id/5d").mkdir(parents=True)
        Path(f"debug/.build-id/5d/{build_id[2:]}.debug").write_bytes(content)
        wait_until(is_named, "the new names")
        profctl("mark", "noticed")
        for _ in range(4):
            cued.spin()
        stored_names(daemon)
        shutil.rmtree("debug/.build-id")
    profile = profctl.folded("dump", "--since", "mark:noticed", "--pid", cued.pid)
    assert profile.share(*CALLS) > margin(0.8)


@pytest.mark.statistical
def test_a_program_that_runs_again_needs_no_client(testbed, profctl, spawn, build):
    content = split_off(build("spin.c", NO_ID), "spin")
    daemon = testbed.start_daemon("--frequency", 999)
    first = spawn("./spin", 0.1).finish()
    assert "inner" not in profctl.folded("dump", "--pid", first.pid).functions
    Path(".debug").mkdir()
    Path(".debug/spin.debug").write_bytes(content)
    second = spawn("./spin", 0.15).finish()
    stored_names(daemon)
    assert profctl.folded("dump", "--pid", second.pid).share(*CALLS) > margin(0.8)


@pytest.mark.statistical
def test_a_debug_file_in_a_mount_that_only_the_program_has(daemon, testbed, profctl, build):
    content = split_off(build("spin.c", NO_ID), "spin")
    Path("inside").mkdir()
    process = testbed.spawn("unshare", "--mount", "sh", "-c",
                            "mount -t tmpfs tmpfs inside && cp spin inside && exec inside/spin 60")
    process.wait_for_output("ready")
    assert "inner" not in profctl.folded("attach", process.pid, "--duration", "0.2s").functions
    Path(f"/proc/{process.pid}/cwd/inside/spin.debug").write_bytes(content)
    assert profctl.folded("attach", process.pid, "--duration", "0.2s").share(*CALLS) > margin(0.8)


def test_looking_for_debug_files_holds_no_mount(daemon, profctl, build):
    with mounted(Path("mount")) as folder:
        content = split_off(build("spin.c", NO_ID), folder / "spin")
        profctl("record", "--", folder / "spin", 0.1)
        (folder / "spin.debug").write_bytes(content)
        assert "inner" in profctl.folded("record", "--", folder / "spin", 0.1).functions
        wait_until(lambda: subprocess.run(["umount", folder]).returncode == 0, "the umount")
