"""profctl mark, suspend and resume: naming a moment, and stopping the whole machine's sampling."""

import time

import pytest

from harness.process import wait_until

USER, OTHER = "nobody", "daemon"


@pytest.fixture
def spinner(daemon, spawn, build):
    process = spawn(build("spin.c"), 60)
    process.wait_for_output("ready")
    return process


def marks(profctl, *flags, **options):
    return profctl.json("timeline", *flags, **options)["marks"]


def names(profctl, *flags, **options):
    return [mark["name"] for mark in marks(profctl, *flags, **options)]


def test_marks_bound_a_range_in_history_and_in_a_file(spinner, profctl):
    for name in ("begin", "begin", "end", "begin"):
        profctl("mark", name)
        time.sleep(0.6)
    profctl("dump", "-o", "all.profd")
    between = ["--since", "mark:begin", "--until", "mark:end"]
    for source in ([], ["-i", "all.profd"]):
        assert names(profctl, *source) == ["begin", "begin", "end", "begin"]
        assert names(profctl, *source, *between) == ["begin", "end"]
        assert profctl.json("tree", *source, *between)["summary"]["samples"]
        assert "choose from begin, end" in profctl("tree", *source, "--since", "mark:x",
                                                   status=1).errors
    profctl("dump", *between, "-o", "part.profd")
    assert names(profctl, "-i", "part.profd") == ["begin", "end"]
    assert names(profctl, "--totals") == names(profctl)


def test_a_recorded_script_makes_marks_without_a_service(profctl):
    profctl("record", "-o", "script.profd", "--", profctl.path, "mark", "step")
    assert names(profctl, "-i", "script.profd") == ["step"]


def test_a_users_mark_reaches_no_other_user_and_displaces_nobodys(daemon, profctl):
    profctl("mark", "deploy")
    profctl("mark", "between")
    profctl("mark", "deploy", user=USER)
    profctl("mark", "private-words", user=USER)
    assert names(profctl, user=OTHER) == ["deploy", "between"]
    assert names(profctl, "--totals", user=OTHER) == ["deploy", "between"]
    assert "private" not in profctl("tree", "--since", "mark:x", user=OTHER, status=1).errors
    assert [mark["uid"] for mark in marks(profctl)] == [0, 0, 65534, 65534]
    assert "by user 65534" in profctl("timeline").output
    assert "between" in names(profctl, "--since", "mark:deploy")
    assert names(profctl, "--since", "mark:deploy", user=USER) == ["deploy", "private-words"]


def test_names_are_limited_and_stay_text(daemon, profctl):
    for name in ("", "x" * 101):
        assert "100" in profctl("mark", name, status=2).errors
    hostile = ["x" * 100, "a\x1b[2J\n%n;*"]
    for name in hostile:
        profctl("mark", name)
    assert names(profctl) == hostile
    assert "\x1b" not in profctl("timeline").output


@pytest.mark.plain_build  # a thousand starts of profctl are slow under ASan
def test_a_flood_of_marks_is_refused_to_that_user_alone(daemon, profctl, spawn):
    start = time.monotonic()
    flood = spawn("sh", "-c", 'while "$0" mark again; do :; done', profctl.path, user=USER)
    assert "one a second" in flood.finish().errors
    assert 1000 <= len(marks(profctl, "--since", "9m")) <= 1001 + time.monotonic() - start
    profctl("mark", "mine", user=OTHER)


def test_only_the_privileged_suspend_and_resume(daemon, profctl):
    assert "group profd" in profctl("suspend", user=USER, status=1).errors
    assert not profctl.json("status")["suspended"]
    profctl("suspend")
    assert "group profd" in profctl("resume", user=USER, status=1).errors
    assert profctl.json("status", user=USER)["suspended"]


def test_suspension_stops_sampling_and_leaves_a_gap(spinner, profctl):
    assert "not suspended" in profctl("resume").errors
    profctl("suspend")
    assert "has been suspended since" in profctl("suspend").errors
    taken = profctl.json("status")["samples_taken"]
    for flags in ([], ["--wall"]):
        attached = profctl("attach", spinner.pid, "--duration", "1.2s", *flags)
        assert "profctl resume" in attached.errors and "sampling was suspended" in attached.output
    assert "sampling was suspended" in profctl("record", "--", "true").output
    assert "suspended since" in profctl("status").output
    assert profctl.json("status")["samples_taken"] == taken

    profctl("resume")
    wait_until(lambda: profctl.json("status")["samples_taken"] > taken + 10, "samples")
    status = profctl.json("status")
    assert not status["suspended"] and "suspended for" in profctl("status").output
    [gap] = profctl.json("timeline", "--since", f"@{status['suspended_since_ns'] / 1e9}")["gaps"]
    assert gap["end_ns"] - gap["start_ns"] == pytest.approx(status["suspended_ns"], abs=2e6)
    profctl("dump", "-o", "gap.profd")
    assert "sampling was suspended" in profctl("tree", "-i", "gap.profd").output


def test_a_crash_while_suspended_keeps_the_gap_and_a_restart_samples(daemon, testbed, profctl):
    profctl("mark", "before")
    profctl("suspend")
    time.sleep(1.5)
    daemon.kill()
    testbed.start_daemon()
    assert not profctl.json("status")["suspended"]
    report = profctl("dump", "--since", "mark:before").output
    assert "sampling was suspended" in report and "profd was not running" in report
