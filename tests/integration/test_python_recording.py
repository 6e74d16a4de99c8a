"""Python's frames come with every way to ask: attach, history, --wall, and as an ordinary user."""

import pytest

from harness import wire
from harness.margins import about, margin
from harness.namespace import bind_mount
from harness.pythons import SCRIPTS, write_script

USER, OTHER = "nobody", "daemon"


@pytest.fixture
def run_as(testbed, spawn, python):
    """Python may be installed in a folder that other users cannot enter."""
    prefix = testbed.folder / "prefix"
    prefix.mkdir()
    program = prefix / python.path.resolve().relative_to(python.prefix.resolve())
    with bind_mount(python.prefix, str(prefix)):
        yield lambda user, script: spawn(program, script, user=user,
                                         env={"LD_LIBRARY_PATH": str(prefix / "lib")})


@pytest.mark.statistical
def test_attach_to_a_script_older_than_the_daemon(testbed, profctl, spawn, python):
    script = write_script("service.py", "serve", 600)
    script.write_text(script.read_text().replace("import time", "import time; print('ready')"))
    service = spawn(python, "-u", script)
    service.wait_for_output("ready")
    testbed.start_daemon()
    # The second answer needs the names that the first one has already had.
    for _ in range(2):
        profile = profctl.folded("attach", service.pid, "--duration", "0.4s")
        assert profile.share("_start", "...", "<module>", "serve") > margin(0.97, profile)


@pytest.mark.statistical
def test_history_outlasts_the_script_and_the_daemon(testbed, profctl, spawn, python):
    daemon = testbed.start_daemon()
    script = write_script("nightly.py", "back_up", 0.5)
    spawn(python, script).finish()
    script.unlink()
    daemon.stop()
    testbed.start_daemon()
    assert profctl.folded("dump").through("<module>", "back_up").seconds == about(0.5, rel=0.3)
    for sample in profctl.pprof("dump").through("back_up"):
        top_level, function = sample.python
        assert top_level[1:3] == (str(script), 6) and 2 <= function.line <= 5


@pytest.mark.statistical
def test_wall_shows_where_each_thread_sleeps(daemon, profctl, spawn, python):
    sleepers = spawn(python, SCRIPTS / "sleepers.py")
    sleepers.wait_for_output("ready")
    profctl("attach", sleepers.pid, "--wall", "--duration", "1s", "-o", "a.profd")
    summary = profctl.json("functions", "-i", "a.profd")["summary"]
    seconds = (summary["until_ns"] - summary["since_ns"]) / 1e9
    profile = profctl.folded("export", "-i", "a.profd")
    for path in ([python.shown("Thread.run"), "early_sleeper", "hibernate"],
                 ["<module>", "napper", "nap"]):
        asleep = profile.through(*path, "...", "[off-cpu]")
        assert asleep.seconds == about(seconds, profile, rel=0.2)
    assert not profile.through("early_sleeper", "...", "nap")
    assert not profile.through("napper", "...", "hibernate")


@pytest.mark.statistical
def test_a_user_sees_only_their_own_names(testbed, profctl, run_as):
    daemon = testbed.start_daemon("--frequency", 999)
    for user, word in ((OTHER, "theirs"), ("root", "roots"), (USER, "mine")):
        run_as(user, write_script(f"{word}_script.py", f"{word}_function", 0.15)).finish()
    mine = profctl.folded("dump", user=USER)
    assert mine.through("<module>", "mine_function").seconds == about(0.15, mine, rel=0.3)
    to_root, to_user = (wire.ask(daemon.socket, user, wire.history_request())
                        for user in ("root", USER))
    for name in (b"theirs_function", b"theirs_script", b"roots_function", b"roots_script"):
        assert name in to_root and name not in to_user
