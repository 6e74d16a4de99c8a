"""profd carries on when its state directory is removed, emptied, renamed or replaced."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness.margins import about
from harness.process import wait_until

NOBODY = 65534


@pytest.fixture
def start(testbed):
    return lambda *wrapper: testbed.start_daemon("--frequency", 999, wrapper=wrapper)


@pytest.fixture
def run(spawn, build):
    return lambda name: spawn(build("spin.c", name=name), 0.1).finish()


@pytest.fixture
def daemon(start, run, profctl):
    """An ended segment holds "ended", and the open one "open"."""
    first = start()
    run("ended")
    first.stop()
    daemon = start()
    run("open")
    profctl("dump")
    return daemon


def error_of(profctl):
    return profctl.json("status")["history_error"]


def seconds_by_name(profctl):
    profile = profctl.folded("dump", "--since", "10m").through("main", "outer", "inner")
    return {name: profile.of(name).seconds for name in profile.processes}


def once_each(*names):
    return dict.fromkeys(names, about(0.1, abs=0.06))


@pytest.mark.statistical
@pytest.mark.parametrize("script, keeps_ended", [
    ("rm -rf $1", False),
    ("rm $1/*", False),
    ("rm -rf $1; mkdir $1", False),
    ("mv $1 $1.old", False),
    ("rm $1/*_open.profd", True),
    ("rm $1/heartbeat", True),
    ("for f in $1/*_open.profd; do cp $f copy; mv copy $f; done", True),
    ("cp -a $1 $1.new; mv $1 $1.old; mv $1.new $1", True),
    ("mv $1 $1.moved; ln -s $1.moved $1", True),
])
def test_it_carries_on_and_counts_nothing_twice(daemon, start, profctl, spawn, run, script,
                                                keeps_ended):
    daemon.process.send_signal(signal.SIGSTOP)
    spawn("sh", "-ec", script, "sh", daemon.state_dir).finish()
    daemon.process.send_signal(signal.SIGCONT)
    is_untouched = "ln -s" in script
    assert is_untouched or "was removed or replaced" in error_of(profctl)
    run("meanwhile")
    wait_until(lambda: not error_of(profctl), "the recovery")
    run("after")
    expected = once_each("open", "meanwhile", "after", *["ended"] * keeps_ended)
    assert seconds_by_name(profctl) == expected
    assert daemon.process.errors.count("was removed or replaced") == (not is_untouched)

    daemon.stop()
    start()
    assert seconds_by_name(profctl) == expected
    assert "damaged" not in profctl("dump").output


def test_the_new_directory_is_private_and_locked(testbed, daemon, profctl, spawn):
    shutil.rmtree(daemon.state_dir)
    wait_until(lambda: not error_of(profctl), "the recovery")
    assert daemon.state_dir.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in daemon.state_dir.iterdir()} == {0o600}
    second = spawn(testbed.binaries / "profd", "--config", "/dev/null", "--socket", "other",
                   "--state-dir", daemon.state_dir)
    assert "already using" in second.finish(1).only_error()


@pytest.mark.statistical
def test_a_stop_straight_after_the_removal_loses_nothing_more(daemon, start, profctl):
    shutil.rmtree(daemon.state_dir)
    daemon.stop()
    start()
    assert seconds_by_name(profctl) == once_each("open")


@pytest.mark.statistical
def test_a_renamed_directory_is_left_as_it_was_and_can_be_put_back(daemon, start, profctl, run):
    archive = daemon.state_dir.with_suffix(".old")
    daemon.state_dir.rename(archive)
    assert error_of(profctl)
    files = {path: path.read_bytes() for path in archive.iterdir()}
    wait_until(lambda: not error_of(profctl), "the recovery")
    run("after")
    assert {path: path.read_bytes() for path in archive.iterdir()} == files

    shutil.rmtree(daemon.state_dir)
    archive.rename(daemon.state_dir)
    wait_until(lambda: not error_of(profctl), "the second recovery")
    assert seconds_by_name(profctl) == once_each("ended", "open", "after")


@pytest.mark.statistical
def test_another_history_may_take_its_place(testbed, daemon, start, profctl, run):
    """Its segments have the numbers that this daemon has used."""
    for _ in range(3):
        other = testbed.start_daemon(socket_path=testbed.private / "other")
        other.stop()
    shutil.rmtree(daemon.state_dir)
    other.state_dir.rename(daemon.state_dir)
    wait_until(lambda: not error_of(profctl), "the recovery")
    daemon.stop()
    numbers = sorted(int(path.name.split("_")[0]) for path in daemon.state_dir.glob("*.profd"))
    assert numbers == [1, 2, 3, 4]
    start()
    assert seconds_by_name(profctl) == once_each("open")


@pytest.mark.statistical
def test_an_emptied_segment_costs_only_itself(daemon, profctl, run):
    [segment] = daemon.state_dir.glob("*_open.profd")
    os.truncate(segment, 0)
    assert error_of(profctl)
    run("after")
    wait_until(lambda: not error_of(profctl), "the recovery")
    assert seconds_by_name(profctl) == once_each("ended", "after")
    assert "history is damaged" in profctl("dump").output


def test_status_does_not_count_a_removed_segment(daemon, profctl):
    before = profctl.json("status")
    for path in daemon.state_dir.glob("*_ended.*"):
        path.unlink()
    after = profctl.json("status")
    assert after["history_since_ns"] > before["history_since_ns"] and not after["history_error"]


@pytest.mark.statistical
@pytest.mark.parametrize("owner, mode, is_link", [
    (NOBODY, 0o700, False), (0, 0o777, False), (NOBODY, 0o700, True)])
def test_it_refuses_a_directory_that_a_stranger_controls(daemon, profctl, run, owner, mode,
                                                         is_link):
    folder = Path("folder").absolute()
    folder.mkdir()
    folder.chmod(mode)
    planted = daemon.state_dir.with_suffix(".planted")
    planted.symlink_to(folder) if is_link else folder.rename(planted)
    os.chown(planted, owner, owner, follow_symlinks=False)
    shutil.rmtree(daemon.state_dir)
    planted.rename(daemon.state_dir)
    wait_until(lambda: "belongs to another user" in error_of(profctl), "the refusal")
    run("meanwhile")
    assert seconds_by_name(profctl) == once_each("open", "meanwhile")
    assert not list(daemon.state_dir.iterdir())

    daemon.state_dir.unlink() if is_link else daemon.state_dir.rmdir()
    wait_until(lambda: not error_of(profctl), "the recovery")
    assert daemon.process.errors.count("belongs to another user") == 1


@pytest.mark.parametrize("is_systemds", [True, False])
def test_where_it_cannot_make_the_directory_it_exits_only_for_systemd(testbed, start, profctl,
                                                                      is_systemds):
    state_dir = testbed.socket.with_suffix(".state")
    daemon = start("env", f"STATE_DIRECTORY={state_dir if is_systemds else '/var/lib/other'}")
    shutil.rmtree(state_dir)
    state_dir.touch()
    if is_systemds:
        assert "so that systemd makes" in daemon.process.finish(75).errors
    else:
        wait_until(lambda: "Not a directory" in profctl("status").errors, "the cause")
