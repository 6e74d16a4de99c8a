"""profd keeps nothing open on other people's mounts, and still names what runs from them."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.faults import Cued, aged, run_newcomer, signal_workers
from harness.margins import margin
from harness.mounts import LARGE_BYTES, EndWatch, held_files, install_large, mounted
from harness.process import wait_until
from harness.testbed import public_folder

pytestmark = pytest.mark.usefixtures("stored_names")
INSTALLERS = {"small": shutil.copy, "large": install_large}
WHOLE = "_start", "...", "main", "outer", "inner"


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def mount(testbed):
    with mounted(testbed.folder / "mount") as folder:
        yield folder


def assert_named(profctl, pid, with_lines=True):
    profile = profctl.folded("dump", "--pid", pid)
    assert profile.share(*WHOLE) > margin(0.7, profile)
    if with_lines:
        assert "spin.c" in profctl("source", "inner", "--pid", pid).output


def assert_nothing_held(daemon, folder):
    """A question that is under way may have a file open, so only those that stay count."""
    device = folder.stat().st_dev
    wait_until(lambda: all(each.st_dev != device for each in held_files(daemon.pid).values()),
               "profd to close the mount's files", 2)


def split_debug_file(spawn, program):
    debug_file = Path(f"{program}.debug")
    spawn("objcopy", "--only-keep-debug", program, debug_file).finish()
    spawn("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program).finish()
    return debug_file


def start_container(spawn, folder, script, **options):
    """It sees folder/image as root/, through an overlay that goes with it."""
    for name in "empty", "root":
        (folder / name).mkdir(exist_ok=True)
    overlay = "mount -t overlay -o lowerdir=image:empty overlay root"
    return spawn("unshare", "--mount", "sh", "-c", f"{overlay} && {script}", cwd=folder, **options)


@pytest.mark.statistical
@pytest.mark.parametrize("size", INSTALLERS)
def test_umount_straight_after_a_program(daemon, profctl, spawn, build, mount, size):
    pid = spawn(INSTALLERS[size](build("spin.c"), mount / "program"), 0.4).finish().pid
    spawn("umount", mount).finish()
    assert_named(profctl, pid)


@pytest.mark.parametrize("size", INSTALLERS)
@pytest.mark.parametrize("state", ["sampling", "suspended"])
def test_a_lazy_unmount_ends_the_file_system(daemon, profctl, spawn, build, mount, size, state):
    if state == "suspended":
        profctl("suspend")
    watch = EndWatch(mount)
    spawn(INSTALLERS[size](build("spin.c"), mount / "program"), 0.4).finish()
    spawn("umount", "--lazy", mount).finish()
    assert watch.has_ended()


@pytest.mark.statistical
@pytest.mark.parametrize("size", INSTALLERS)
def test_a_mount_that_goes_with_its_namespace(daemon, profctl, spawn, build, size):
    INSTALLERS[size](build("spin.c"), Path("program"))
    script = "mkdir m && mount -t tmpfs tmpfs m && cp program m && exec m/program 0.4"
    assert_named(profctl, spawn("unshare", "--mount", "sh", "-c", script).finish().pid)


@pytest.mark.parametrize("size", INSTALLERS)
def test_a_running_program_is_not_held(testbed, daemon, profctl, build, mount, size):
    program = Cued(testbed, INSTALLERS[size](build("faults/on-cue.c"), mount / "program"), 0.1)
    for line, function in ("", "inner"), ("elsewhere", "elsewhere"):
        program.spin(line)
        assert profctl.folded("dump", "--pid", program.pid).through("_start", "...", function)
        assert_nothing_held(daemon, mount)


@pytest.mark.statistical
def test_a_library_that_was_unloaded(daemon, profctl, spawn, build, mount):
    library = shutil.copy(build("faults/on-cue.c", "-shared", "-fPIC"), mount)
    host = spawn(build("faults/unload.c"), library, 0.4, stdin=subprocess.PIPE)
    host.wait_for_output("unloaded")
    spawn("umount", mount).finish()
    assert_named(profctl, host.pid, with_lines=False)


@pytest.mark.statistical
def test_usr_bound_into_a_chroot(testbed, daemon, profctl, spawn, build, mount):
    for name in "lib", "lib64":
        (mount / name).symlink_to(f"usr/{name}")
    shutil.copy(build("spin.c"), mount)
    with mounted(mount / "usr", "--bind", "/usr"):
        pid = spawn("chroot", mount, "/spin", 0.4).finish().pid
        spawn("umount", mount / "usr", mount).finish()
    assert_named(profctl, pid)


@pytest.mark.threads
@pytest.mark.statistical
def test_a_separate_debug_file(daemon, profctl, spawn, build, mount):
    program = shutil.copy(build("spin.c"), mount)
    split_debug_file(spawn, program)
    pid = spawn(program, 0.4).finish().pid
    assert_named(profctl, pid)
    assert_nothing_held(daemon, mount)


@pytest.mark.statistical
def test_a_debug_file_that_is_too_large_to_copy_gives_symbols(daemon, profctl, spawn, build, mount):
    program = shutil.copy(build("spin.c"), mount)
    split_debug_file(spawn, program)
    os.truncate(mount / "spin.debug", 1 << 30)
    pid = spawn(program, 0.4).finish().pid
    assert_named(profctl, pid, with_lines=False)
    assert "does not fit" in profctl("source", "inner", "--pid", pid, status=None).errors
    assert_nothing_held(daemon, mount)


@pytest.mark.threads
@pytest.mark.statistical
def test_programs_that_live_five_milliseconds(daemon, profctl, spawn, build, mount):
    """Each is a file of its own, which profd has never seen."""
    for number in range(40):
        (mount / str(number)).mkdir()
        shutil.copy(build("spin.c"), mount / str(number))
    spawn("sh", "-c", 'for each in "$0"/*/spin; do "$each" 0.005; done', mount).finish()
    profile = profctl.folded("dump").of("spin")
    assert profile.share(*WHOLE) > margin(0.6, profile)
    assert profile.whole_share > margin(0.97, profile)


def test_each_build_at_one_inode_has_its_own_names(daemon, profctl, spawn, build, mount):
    runs = []
    for word in "real", "next", "real":
        content = build("secretive.c", f"-DSECRET={word}_function", "-Wl,--build-id=none", "-g0")
        (mount / "program").write_bytes(content.read_bytes())
        (mount / "program").chmod(0o755)
        runs.append((spawn(aged(mount / "program"), 0.15).finish().pid, f"{word}_function"))
    for pid, function in runs:
        functions = profctl.folded("dump", "--pid", pid).functions
        assert {name for name in functions if name.endswith("_function")} == {function}


@pytest.mark.statistical
def test_containers_of_one_image_share_a_copy(daemon, profctl, spawn, build, mount):
    (mount / "image").mkdir()
    aged(Path(shutil.copy(build("spin.c"), mount / "image")))

    def run_container():
        container = start_container(spawn, mount, "root/spin 0.3 && exec cat",
                                    stdin=subprocess.PIPE)
        wait_until(lambda: Path(f"/proc/{container.pid}/comm").read_text() == "cat\n", "its end")
        assert profctl.folded("dump").of("spin").share(*WHOLE) > margin(0.7)
        return [link for link in Path(f"/proc/{daemon.pid}/fd").glob("*")
                if link.exists() and link.stat().st_size == (mount / "image/spin").stat().st_size]

    assert len(run_container()) == len(run_container()) == 1


@pytest.mark.statistical
@pytest.mark.parametrize("size", INSTALLERS)
def test_a_container_that_was_missed_spoils_no_later_one(testbed, daemon, profctl, spawn, build,
                                                         mount, size):
    """The first has gone before any worker asks for its code or its debug file."""
    (mount / "image").mkdir()
    program = shutil.copy(build("spin.c"), mount / "image")
    split_debug_file(spawn, program)
    if size == "large":
        os.truncate(program, LARGE_BYTES)
    run_newcomer(testbed, build)
    profctl("dump")
    signal_workers(daemon, signal.SIGSTOP)
    run_newcomer(testbed, build)
    start_container(spawn, mount, "exec root/spin 0.1").finish()
    signal_workers(daemon, signal.SIGCONT)
    profctl("dump")
    assert_named(profctl, start_container(spawn, mount, "exec root/spin 0.6").finish().pid)


@pytest.mark.statistical
def test_a_file_of_the_host_at_the_same_path_hides_no_miss(testbed, daemon, profctl, spawn, build):
    """As the host has a libc.so.6 where each container has its own."""
    def run_container(seconds):
        script = f"mount -t overlay -o lowerdir=image:empty overlay app && exec app/spin {seconds}"
        return spawn("unshare", "--mount", "sh", "-c", script).finish().pid

    for name in "image", "empty", "app":
        Path(name).mkdir()
    shutil.copy("/bin/true", "app/spin")
    split_debug_file(spawn, shutil.copy(build("spin.c"), "image"))
    run_newcomer(testbed, build)
    profctl("dump")
    signal_workers(daemon, signal.SIGSTOP)
    run_newcomer(testbed, build)
    run_container(0.1)
    signal_workers(daemon, signal.SIGCONT)
    profctl("dump")
    assert_named(profctl, run_container(0.6))


def test_a_perf_map_and_its_folder(daemon, profctl, spawn, build):
    script = 'exec 3<"$0" && mount -t tmpfs tmpfs /tmp && exec /proc/self/fd/3'
    compiler = spawn("unshare", "--mount", "sh", "-c", script, build("runtimes/compiler.c"),
                     stdin=subprocess.PIPE, bufsize=0)
    compiler.wait_for_output("ready")
    compiler.stdin.write(b"0 generated\n")
    wait_until(lambda: "generated" in profctl.folded("dump").functions, "its name")
    assert_nothing_held(daemon, Path(f"/proc/{compiler.pid}/root/tmp"))


@pytest.mark.statistical
def test_deleted_files_are_let_go(daemon, profctl, spawn, build):
    """A program that has ended, its debug file, and a library that a live process has unloaded."""
    program = Path(shutil.copy(build("spin.c"), ".")).absolute()
    library = Path(shutil.copy(build("faults/on-cue.c", "-shared", "-fPIC"), ".")).absolute()
    split_debug_file(spawn, program)
    pid = spawn(aged(program), 0.2).finish().pid
    host = spawn(build("faults/unload.c"), aged(library), 0.2, stdin=subprocess.PIPE)
    host.wait_for_output("unloaded")
    assert_named(profctl, pid)
    for path in program, library, Path("spin.debug"):
        path.unlink()
    wait_until(lambda: not any(path.startswith(str(program.parent)) and each.st_nlink == 0
                               for path, each in held_files(daemon.pid).items()),
               "profd to close them", 20)
    assert_named(profctl, host.pid, with_lines=False)


@pytest.mark.statistical
def test_a_large_debug_file_is_read_in_its_layer(testbed, daemon, profctl, spawn, build):
    # The layer must be on the root file system, and /tmp is often a tmpfs.
    parent = next(path for path in ("/tmp", "/var/tmp", "/usr/local")
                  if os.stat(path).st_dev == os.stat("/").st_dev)
    image = testbed.cleanup.enter_context(public_folder(parent))
    os.truncate(split_debug_file(spawn, shutil.copy(build("spin.c"), image)), 1 << 30)
    (testbed.folder / "empty").mkdir()
    with mounted(testbed.folder / "root", "-t", "overlay", "overlay", "-o",
                 f"lowerdir={image}:{testbed.folder}/empty") as root:
        assert_named(profctl, spawn(root / "spin", 0.4).finish().pid)
        spawn("umount", root).finish()
