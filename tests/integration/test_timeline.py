"""A timeline says when, and an event's name is a time in every view."""

import re
import shlex
import time

import pytest

from harness.margins import about, margin
from harness.terminal import open_terminal


@pytest.fixture
def command(build):
    plugin = build("plugin-host.c", "-DPLUGIN", "-shared", "-fPIC", name="libplugin.so")
    return build("plugin-host.c"), plugin


@pytest.fixture
def saved(daemon, profctl, command):
    profctl("record", "-o", "a.profd", "--", *command)
    return "-i", "a.profd"


def track(answer, name):
    [found] = [each for each in answer["tracks"] if each["name"] == name]
    return found


@pytest.mark.statistical
def test_buckets_add_up_and_stretches_name_the_functions(profctl, saved):
    answer = profctl.json("timeline", *saved)
    everything = [bucket["cpu_ns"] for each in answer["tracks"] for bucket in each["buckets"]]
    assert sum(everything) == answer["summary"]["cpu_ns"] == answer["total"]["cpu_ns"]
    long = [each for each in track(answer, "plugin-host")["stretches"] if each["ns"] > 0.2e9]
    assert [each["name"] for each in long] == ["before_plugin", "plugin_work"]
    assert [each["ns"] / 1e9 for each in long] == about([1, 0.5], abs=0.2)

    focused = profctl.json("timeline", *saved, "--focus", "plugin_work")
    active = [bucket for bucket in track(focused, "plugin-host")["buckets"] if bucket["cpu_ns"]]
    assert active[0]["start_ns"] > answer["summary"]["since_ns"] + 0.9e9

    marked = profctl.json("timeline", *saved, "--highlight", "plugin_work")["total"]["buckets"]
    assert sum(bucket["highlighted_ns"] for bucket in marked) == focused["summary"]["cpu_ns"]


@pytest.mark.statistical
def test_an_event_is_a_time_in_every_view_of_files_and_history(profctl, saved):
    for origin in (saved, ("--process", "plugin-host")):
        after = (*origin, "--since", "load:libplugin*")
        names = {each["name"] for each in profctl.json("functions", *after)["functions"]}
        assert "plugin_work" in names and "before_plugin" not in names
        for view in ("tree", "timeline", "processes"):
            for since, seconds in (("load:libplugin*", 0.5), ("start:plugin-host", 1.5)):
                summary = profctl.json(view, *origin, "--since", since)["summary"]
                assert summary["cpu_ns"] / 1e9 == about(seconds, rel=0.25)
        for since, there in (("load:nothing", "libplugin.so"), ("start:nothing", "plugin-host")):
            assert there in profctl("timeline", *origin, "--since", since, status=1).only_error()


def test_the_chart_fits_and_its_peak_can_be_pasted(testbed, profctl, saved):
    for locale in ("C", "C.UTF-8"):
        text = profctl("timeline", *saved, env={"LC_ALL": locale, "COLUMNS": "80"}).output
        assert max(map(len, text.splitlines())) <= 80
        assert text.isascii() == (locale == "C")
        assert "before_plugin" in text and "load:libplugin.so" in text
    peak = shlex.split(re.search("--since .*", text)[0])
    assert profctl.json("tree", *saved, *peak)["summary"]["samples"] > 0
    program = testbed.binaries / "profctl"
    with open_terminal(testbed, "sh", "-c", f"{program} timeline -i a.profd; cat") as terminal:
        assert "plugin_work" in terminal.wait_for("Peak")


def test_each_thread_has_a_track(daemon, profctl, build):
    profctl("record", "-o", "a.profd", "--", build("two-workers.c"), 0.3)
    answer = profctl.json("timeline", "-i", "a.profd", "--threads")
    for name in ("left", "right"):
        assert f"work_{name}" in [each["name"] for each in track(answer, name)["stretches"]]


def test_totals_add_up_by_name_and_never_ignore_a_filter(daemon, profctl, spawn, build):
    for name in ("busy", "busy", "other"):
        spawn(build("spin.c", name=name), 0.4).finish()
    samples = profctl.json("tree", "--process", "busy")["summary"]["cpu_ns"]
    answer = profctl.json("timeline", "--totals", "--since", "12h", "--process", "busy")
    assert answer["from_totals"] and [each["name"] for each in answer["tracks"]] == ["busy"]
    assert answer["summary"]["cpu_ns"] == pytest.approx(samples, rel=0.02)
    young = profctl.json("timeline", "--since", "12h", "--process", "busy")
    assert young["from_totals"] and [each["name"] for each in young["tracks"]] == ["busy"]
    text = profctl("timeline", "--totals", "--since", "12h").output
    assert profctl.json("tree", *shlex.split(re.search("--since .*", text)[0]))["roots"]

    assert "--totals" in profctl("timeline", "--totals", "--tid", 1, status=2).only_error()
    answer = profctl.json("timeline", "--since", "12h", "--thread", "other")
    assert not answer["from_totals"] and [each["name"] for each in answer["tracks"]] == ["other"]


@pytest.mark.statistical
def test_brief_runs_of_one_program_are_one_busy_track(daemon, profctl, build):
    profctl("record", "-o", "a.profd", "--", "sh", "-c",
            f"for i in $(seq 300); do {build('spin.c')} 0.005; done")
    for flags in [], ["--threads"]:
        answer = profctl.json("timeline", "-i", "a.profd", *flags)
        spin = track(answer, "spin")
        assert margin(290) <= spin["count"] <= 300 and "pid" not in spin
        assert spin["cpu_ns"] > margin(0.7 * answer["total"]["cpu_ns"])
        assert max(spin["stretches"], key=lambda each: each["ns"])["name"] == "inner"
    assert re.search(r"^spin .*\n  \d+ runs .* inner", profctl("timeline", "-i", "a.profd").output,
                     re.M)


def test_totals_draw_no_load_where_sampling_was_suspended(daemon, profctl, spawn, build):
    spawn(build("spin.c"), 60)
    time.sleep(1)
    profctl("suspend")
    time.sleep(1)
    profctl("resume")
    time.sleep(1)
    buckets = profctl.json("timeline", "--totals")["total"]["buckets"]
    blank = [bucket for bucket in buckets if not bucket["data_ns"]]
    assert len(blank) > 5 and not any(bucket["cpu_ns"] for bucket in blank)
