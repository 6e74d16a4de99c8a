"""What profd does to other people's mounts, and the memory that large programs make it take."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.fixture import Bench
from bench.table import Row
from harness import workloads
from harness.large_programs import with_compressed_dwarf
from harness.mounts import held_files, mounted
from harness.process import descendants, proc_fields
from harness.testbed import Testbed

IMAGES = 20
UNMOUNTS = 500
LATE_UNMOUNTS = 50
MAKE_IMAGE = """mount -o loop image m; cp "$0" m/program; m/program 0.1; echo data >m/file"""
# Each ends in a umount of m, and gets a program, a library and the program that loads it.
UNMOUNT_SCRIPTS = {
    "true": (UNMOUNTS, 99, "cp /bin/true m; m/true"),
    "a program of 100 ms": (UNMOUNTS // 2, 99, 'cp "$0" m/program; m/program 0.1'),
    "a dlclose and 200 ms": (LATE_UNMOUNTS, 100,
                             'cp "$1" m/library; sleep 1 | "$2" m/library 0.1 | '
                             '(read -r line; sleep 0.2; umount m); exit'),
    "a chroot and 200 ms": (LATE_UNMOUNTS, 100,
                            'mkdir m/usr; ln -s usr/lib usr/lib64 m; cp "$0" m/program; '
                            "mount --bind /usr m/usr; chroot m /program 0.1; sleep 0.2; "
                            "umount m/usr"),
}


def succeeds(testbed: Testbed, script: str, *arguments: Path) -> bool:
    command = ["unshare", "--mount", "sh", "-ec", script, *arguments]
    return subprocess.run(command, cwd=testbed.folder, capture_output=True).returncode == 0


def is_image_whole(testbed: Testbed, program: Path, ending: str) -> bool:
    """The image is copied as soon as its builder has ended, or has unmounted it lazily."""
    assert succeeds(testbed, "rm -f image; mkfs.ext4 -q image 16M")
    assert succeeds(testbed, MAKE_IMAGE + ending, program)
    return succeeds(testbed, "cp image copy; debugfs -R 'cat file' copy | grep -x data")


def measure_mounts(bench: Bench, testbed: Testbed) -> Iterator[Row]:
    programs = (bench.build("spin.c"), bench.build("faults/on-cue.c", "-shared", "-fPIC"),
                bench.build("faults/unload.c"))
    (testbed.folder / "m").mkdir()
    testbed.start_daemon()
    for way, ending in ("its namespace ends", ""), ("umount -l", "; umount -l m"):
        whole = sum(is_image_whole(testbed, programs[0], ending) for _ in range(IMAGES))
        yield Row(f"whole images of {IMAGES}, {way}", whole, at_least=IMAGES, decimals=0)
    for name, (count, floor, script) in UNMOUNT_SCRIPTS.items():
        script = f"mount -t tmpfs tmpfs m; {script}; umount m"
        done = sum(succeeds(testbed, script, *programs) for _ in range(count))
        yield Row(f"umount after {name}, of {count}", 100 * done / count, "%", at_least=floor)


def own_megabytes(pid: int) -> float:
    """Of the daemon and its workers: anonymous memory, and copies of files."""
    total = 0
    for each in pid, *descendants(pid):
        try:
            total += 1024 * int(proc_fields(each).get("RssAnon", "0 kB").split()[0])
        except OSError:
            continue
    copies = [each for path, each in held_files(pid).items() if path.startswith("/memfd:profd")]
    return (total + sum(512 * each.st_blocks for each in copies)) / 1e6


def measure_memory(bench: Bench, testbed: Testbed, megabytes: int) -> Iterator[Row]:
    program = with_compressed_dwarf(bench.build("spin.c"), testbed.folder / "large", megabytes)
    daemon = testbed.start_daemon()
    copies = [shutil.copy(program, testbed.folder / f"large{number}") for number in range(6)]
    runs = [testbed.spawn(copy, 2, user="nobody") for copy in copies]
    peak, deadline = 0.0, time.monotonic() + 15
    while time.monotonic() < deadline:
        peak = max(peak, own_megabytes(daemon.pid))
    named = sum(testbed.profctl.folded("dump", "--pid", run.finish().pid)
                .share("main", "outer", "inner") > 0.9 for run in runs)
    title = f"six programs with {megabytes} MB of compressed DWARF"
    yield Row(f"{title}: peak", peak, "MB", at_most=256)
    yield Row(f"{title}: named", named, at_least=6, decimals=0)


def measure_overlay(testbed: Testbed) -> Iterator[Row]:
    """The upper layer and the overlay go with the workload. The layer beneath /usr is another
    overlay, which profd cannot reach on its root, so that it must copy what it needs."""
    script = """mount -t tmpfs tmpfs layers; mkdir layers/empty layers/lower
        mount -t overlay -o lowerdir=/usr:layers/empty overlay layers/lower
        mount -t overlay -o lowerdir=layers/lower:layers/empty overlay /usr; exec "$@" """
    with mounted(testbed.folder / "layers"):
        for name, floor in workloads.WHOLE_SHARES.items():
            shares = []
            for _ in range(3):
                testbed.spawn(workloads.RUN, name, testbed.profctl.path, "record", "-o", "a.profd",
                              "--", "unshare", "--mount", "sh", "-ec", script, "sh",
                              cwd=testbed.folder).finish()
                profile = testbed.profctl.folded("export", "-i", testbed.folder / "a.profd")
                shares.append(100 * profile.whole_share)
            yield Row(f"{name} from an overlay: whole stacks", statistics.median(shares), "%",
                      at_least=100 * floor, decimals=2, spread=(min(shares), max(shares)))


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        yield from measure_mounts(bench, testbed)
    for megabytes in 330, 90:
        with bench.testbed() as testbed:
            yield from measure_memory(bench, testbed, megabytes)
    with bench.testbed() as testbed:
        yield from measure_overlay(testbed)
