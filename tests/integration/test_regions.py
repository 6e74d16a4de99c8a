"""How long did each frame take, and what did the slow ones do?"""

import re

import pytest

from harness.margins import about, margin
from harness.process import wait_until
from harness.testbed import Testbed

MS = 1_000_000
SLOW = ["--region", "frame", "--slower-than", "190ms"]


@pytest.fixture(scope="module")
def frames(build):
    return build.with_libprofd("frames.c")


@pytest.fixture(scope="module")
def saved(binaries, frames):
    path = frames.with_suffix(".profd")
    with Testbed(binaries) as testbed:
        assert "never connected" not in testbed.profctl("record", "-o", path, "--", frames).errors
    return path


def functions(profctl, *flags):
    return {row["name"]: row["total_ns"] for row in profctl.json("functions", *flags)["functions"]}


def regions(profctl, *flags):
    return {row["name"]: row for row in profctl.json("regions", *flags)["regions"]}


def test_lengths_by_name(profctl, saved):
    found = regions(profctl, "-i", saved)
    assert list(found) == ["frame", "inner\x1b[31m"]
    frame = found["frame"]
    assert frame["count"] == 20
    assert 5 * MS <= frame["median_ns"] < 190 * MS < frame["p99_ns"] == frame["max_ns"]
    assert frame["total_ns"] >= (16 * 5 + 4 * 200) * MS
    assert list(regions(profctl, "-i", saved, "--region", "in*")) == ["inner\x1b[31m"]
    assert "\x1b" not in profctl("regions", "-i", saved, "--slower-than", 0).output


def test_a_misspelt_region_gets_the_nearest(profctl, saved):
    assert "did you mean 'frame'?" in profctl("tree", "-i", saved, "--region", "fram").errors
    assert "did you mean" not in profctl("tree", "-i", saved, "--region", "fram*").errors


def test_a_region_holds_its_own_threads_samples_even_if_that_is_renamed(profctl, saved):
    inside = functions(profctl, "-i", saved, "--region", "frame")
    assert not {"bystander", "between_frames"} & inside.keys()
    everything = functions(profctl, "-i", saved)
    assert all(inside[name] == everything[name] for name in ("slow_work", "quick_work"))


def test_slow_frames_alone_in_views_exports_and_view_files(profctl, saved):
    slow = functions(profctl, "-i", saved, *SLOW, "--save-view", "slow.view")
    assert "slow_work" in slow and "quick_work" not in slow
    assert functions(profctl, "-i", saved, "--view", "slow.view") == slow
    assert "quick_work" not in profctl("export", "-i", saved, *SLOW, "--format", "folded").output
    profctl("export", "-i", saved, *SLOW, "-o", "slow.profd")
    assert functions(profctl, "-i", "slow.profd") == slow
    assert [row["count"] for row in regions(profctl, "-i", "slow.profd").values()] == [4, 4]


def check_ranges(profctl, *source):
    ranges = re.findall(r"--since \S+ --until \S+", profctl("regions", *source, *SLOW).output)
    assert len(ranges) == len(profctl.json("regions", *source, *SLOW)["slow"]) == 4
    for flags in ranges:
        then = functions(profctl, *source, *flags.split())
        assert margin(100 * MS) < then["slow_work"] < margin(300 * MS) and "bystander" in then


@pytest.mark.statistical
def test_a_pasted_range_shows_all_threads(profctl, saved):
    check_ranges(profctl, "-i", saved)


@pytest.mark.statistical
def test_history_has_regions_and_marks(testbed, profctl, spawn, frames):
    testbed.start_daemon("--frequency", 999)
    spawn(frames).finish()
    check_ranges(profctl)
    assert regions(profctl, "--since", "mark:halfway")["frame"]["count"] == 10


def test_a_region_counts_whole_across_segments_and_ranges(testbed, profctl, spawn, frames):
    daemon = testbed.start_daemon("--retention", "16s", "--frequency", 999)
    program = spawn(frames, 3.5)
    # A segment ends only once it has all its names, which a query hurries.
    wait_until(lambda: profctl("dump") and len(list(daemon.state_dir.glob("*.profd"))) > 1,
               "a second segment")
    program.finish()
    [whole] = profctl.json("regions", "--slower-than", "3s")["slow"]
    start = whole["start_ns"] / 1e9
    early = ["--since", f"@{start + 0.1:.3f}", "--until", f"@{start + 0.7:.3f}"]
    part = profctl.json("regions", *early, "--slower-than", "3s")
    assert part["straddling"] == 1 and part["regions"][0]["max_ns"] == whole["duration_ns"]
    assert "quick_work" in functions(profctl, *early, "--region", "long", "--slower-than", "3s")


def test_no_match_says_why_and_wrong_usage_is_refused(profctl, saved):
    assert "profctl regions" in profctl("tree", "-i", saved, "--region", "nope").errors
    assert "No regions match" in profctl("regions", "-i", saved, "--region", "nope").errors
    assert "No region took" in profctl("regions", "-i", saved, "--slower-than", "1h").output
    assert "--region" in profctl("tree", "-i", saved, "--slower-than", "1ms", status=2).errors
    assert "soon" in profctl("regions", "-i", saved, "--slower-than", "soon", status=2).errors


def test_a_program_that_never_connected_is_named(profctl, testbed, frames):
    astray = f"PROFD_SOCKET={testbed.folder}/nobody-listens"
    errors = profctl("record", "--", "env", astray, frames, 0.1).errors
    assert re.search(r"frames \(pid \d+\) loaded libprofd but never connected", errors)


@pytest.mark.statistical
def test_work_and_waiting_add_up_to_a_regions_length(profctl, frames):
    profctl("record", "--wall", "-o", "wall.profd", "--", frames)
    summary = profctl.json("regions", "-i", "wall.profd", *SLOW)
    elapsed = sum(slow["duration_ns"] for slow in summary["slow"])
    spent = summary["summary"]["cpu_ns"] + summary["summary"]["off_cpu_ns"]
    assert spent == about(elapsed, rel=0.15)
