"""A file that not everyone may read never shares a worker with a file of another user."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path

import pytest

from harness.faults import aged
from harness.mounts import mounted
from harness.process import descendants, wait_until

pytestmark = pytest.mark.usefixtures("stored_names")

ALICE, BOB = "nobody", "daemon"
ROLES = 3


class Files:
    """Makes programs of distinct sizes, by which they and their copies are found in a worker."""

    def __init__(self, testbed, build):
        self.testbed = testbed
        self.build = build
        self.sizes = itertools.count(777_001)

    def own(self, path, user, mode):
        os.truncate(path, next(self.sizes))
        shutil.chown(path, user)
        path.chmod(mode)
        return aged(path)

    def program(self, user, mode=0o755, folder_mode=0o755, parent=None):
        folder = (parent or self.testbed.folder) / f"folder{next(self.sizes)}"
        folder.mkdir()
        shutil.chown(folder, user)
        folder.chmod(folder_mode)
        return self.own(Path(shutil.copy(self.build("spin.c"), folder / "spin")), user, mode)

    def split(self, program, user, mode, folder_mode=0o755):
        """Moves the symbols and lines of `program` to a debug file, and returns that."""
        debug_file = program.parent / ".debug/spin.debug"
        debug_file.parent.mkdir()
        debug_file.parent.chmod(folder_mode)
        owner, status = program.owner(), program.stat()
        self.testbed.spawn("objcopy", "--only-keep-debug", program, debug_file).finish()
        self.own(debug_file, user, mode)
        self.testbed.spawn("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}",
                           program).finish()
        self.own(program, owner, status.st_mode)
        return debug_file

    def await_lines(self, pid):
        wait_until(lambda: "spin.c" in self.testbed.profctl("source", "inner", "--pid", pid,
                                                            status=None).output, "its lines")

    def run(self, program, user):
        """Returns the size, once a worker of each role has read the program."""
        self.await_lines(self.testbed.spawn(program, 0.2, user=user).finish().pid)
        return program.stat().st_size


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 499)


@pytest.fixture
def files(testbed, build):
    return Files(testbed, build)


def workers_with(daemon, size):
    found = set()
    for pid in descendants(daemon.pid):
        with contextlib.suppress(FileNotFoundError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if link.stat().st_size == size:
                        found.add(pid)
    return found


def run_private(kind, files, daemon, stack):
    """Runs a program of Alice's, and returns the workers that hold its private file."""
    if kind == "debug file":
        program = files.program(ALICE)
        size = files.split(program, ALICE, 0o600).stat().st_size
        files.run(program, ALICE)
    elif kind == "deleted":
        program = files.program(ALICE)
        size = program.stat().st_size
        with program.open() as file:
            program.unlink()
            process = files.testbed.spawn(f"/proc/self/fd/{file.fileno()}", 60, user=ALICE,
                                          pass_fds=[file.fileno()])
        files.await_lines(process.pid)
    else:
        parent = stack.enter_context(mounted(Path("tmpfs").absolute())) if kind == "copy" else None
        modes = (0o755, 0o700) if kind == "folder" else (0o700, 0o755)
        size = files.run(files.program(ALICE, *modes, parent), ALICE)
    return workers_with(daemon, size)


@pytest.mark.parametrize("kind", ["mode", "folder", "deleted", "copy", "debug file"])
def test_a_private_file_meets_no_file_of_another_user(daemon, files, profctl, kind):
    with contextlib.ExitStack() as stack:
        earlier = workers_with(daemon, files.run(files.program(BOB), BOB))
        alices = run_private(kind, files, daemon, stack)
        later = workers_with(daemon, files.run(files.program(BOB), BOB))
        private = workers_with(daemon, files.run(files.program(BOB, 0o700), BOB))
    assert len(earlier) == len(later) == len(private) == ROLES
    # The worker for rules needs no debug file here.
    assert len(alices) == ROLES - (kind == "debug file")
    assert not alices & (earlier | later | private)
    assert profctl.json("status")["workers_killed"] == 0


def test_a_worker_that_has_closed_a_private_file_stays_private(daemon, files):
    program = files.program(ALICE, 0o700)
    size = files.run(program, ALICE)
    alices = workers_with(daemon, size)
    program.unlink()
    wait_until(lambda: not workers_with(daemon, size), "the deleted file to be closed")
    bobs = workers_with(daemon, files.run(files.program(BOB), BOB))
    assert len(alices) == len(bobs) == ROLES and not alices & bobs


def test_root_is_a_user_too(daemon, files):
    roots = workers_with(daemon, files.run(files.program("root", 0o711), BOB))
    bobs = workers_with(daemon, files.run(files.program(BOB), BOB))
    assert len(roots) == len(bobs) == ROLES and not roots & bobs


def test_a_program_cannot_ask_for_a_file_in_roots_private_folder(daemon, files, profctl, spawn):
    def functions_with(folder_mode):
        program = files.program(BOB)
        size = files.split(program, "root", 0o644, folder_mode).stat().st_size
        profile = profctl.folded("record", "--", program, 0.2, user=BOB)
        return "inner" in profile.functions, bool(workers_with(daemon, size))

    assert functions_with(0o755) == (True, True)
    assert functions_with(0o700) == (False, False)


@pytest.mark.parametrize("is_beside", [True, False])
def test_a_program_cannot_ask_for_a_file_of_another_container(daemon, files, profctl, is_beside):
    def overlay(folder, layer):
        return mounted(folder, "-t", "overlay", "-o", f"lowerdir={layer}:{empty}", "overlay")

    with contextlib.ExitStack() as stack:
        layers = stack.enter_context(mounted(Path("layers").absolute()))
        (empty := layers / "empty").mkdir()
        program = files.program("root", parent=layers)
        debug_file = files.split(program, "root", 0o644, 0o700)
        container = stack.enter_context(overlay(Path("container").absolute(), program.parent))
        if not is_beside:
            stack.enter_context(overlay(container / ".debug", debug_file.parent))
        profile = profctl.folded("record", "--", container / "spin", 0.3, user=BOB)
    assert profile.of("spin").seconds > 0
    assert ("inner" in profile.functions) == is_beside


def test_a_child_of_root_does_not_vouch_for_a_file_that_others_can_write(daemon, files):
    roots = workers_with(daemon, files.run(files.program("root", 0o700), "root"))
    bobs = workers_with(daemon, files.run(files.program("root", 0o777), BOB))
    assert len(roots) == len(bobs) == ROLES and not roots & bobs


@pytest.mark.parametrize("users, mode", [((ALICE, BOB), 0o755), ((ALICE, ALICE), 0o700)])
def test_no_more_workers_are_started_than_the_rule_needs(daemon, files, users, mode):
    first, second = (workers_with(daemon, files.run(files.program(user, mode), user))
                     for user in users)
    assert len(first) == ROLES and first == second


def test_users_who_take_turns_keep_their_workers(daemon, files):
    def one_round():
        return [workers_with(daemon, files.run(files.program(user, 0o700), user))
                for user in (ALICE, BOB, "root")]

    assert one_round() == one_round()


def test_more_users_than_workers(daemon, files, profctl):
    seen = set()
    for user in ALICE, BOB, "bin", "sys", "games", "man":
        theirs = workers_with(daemon, files.run(files.program(user, 0o700), user))
        assert len(theirs) == ROLES and not theirs & seen
        seen |= theirs
    wait_until(lambda: len(descendants(daemon.pid)) <= 4 * ROLES, "replaced workers to be reaped")
    assert profctl.json("status")["workers_killed"] == 0
