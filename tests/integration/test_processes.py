"""`processes` tells who started whom, and when each library arrived."""

import os

import pytest

from harness.margins import about


def row(answer, name):
    [found] = [each for each in answer["processes"] if each["name"] == name]
    return found


@pytest.mark.statistical
def test_a_plugin_is_loaded_after_a_second_and_then_runs(daemon, profctl, build):
    plugin = build("plugin-host.c", "-DPLUGIN", "-shared", "-fPIC", name="libplugin.so")
    profctl("record", "-o", "a.profd", "--", "env", build("plugin-host.c"), plugin)
    for origin in (("-i", "a.profd"), ()):
        host = row(profctl.json("processes", *origin), "plugin-host")
        assert [each["name"] for each in host["execs"]][-2:] == ["env", "plugin-host"]
        assert host["cpu_ns"] / 1e9 == about(1.5, rel=0.25)
        [library] = [each for each in host["libraries"] if each["path"] == str(plugin)]
        assert host["start_ns"] + 1e9 < library["loaded_ns"] <= library["first_sample_ns"]
        assert library["first_sample_ns"] < host["end_ns"]
        assert "load libplugin.so  first ran" in profctl("processes", *origin).output


def test_an_ancestor_that_has_exited_keeps_its_place(daemon, profctl, spawn, build):
    orphan = build("spin.c", name="orphan")
    shell = spawn("sh", "-c", f"sh -c '{orphan} 0.5 &' | cat").finish()
    answer = profctl.json("processes", "--process", "orphan")
    found = row(answer, "orphan")
    assert [each["pid"] for each in found["ancestors"]][:3] == [
        found["ppid"], shell.pid, os.getpid()]
    [parent] = [each for each in answer["processes"] if each["pid"] == found["ppid"]]
    assert parent["name"] == "sh" and parent["end_ns"] < found["end_ns"]
    assert "cat" not in [each["name"] for each in answer["processes"]]


def test_a_process_is_one_row_across_restarts_of_profd(testbed, profctl, spawn, build):
    daemon = testbed.start_daemon()
    spawn(build("spin.c", name="lasting"), 60).wait_for_output("ready")
    spawn(build("spin.c"), 0.2).finish()
    daemon.stop()
    testbed.start_daemon()
    spawn(build("spin.c"), 0.2).finish()
    assert row(profctl.json("processes"), "lasting")["end_ns"] is None
    assert "no data" in profctl("timeline").output.split("A column")[1].replace("\n", " ")


def test_another_users_ancestor_is_a_bare_name(daemon, profctl, spawn, build):
    spawn(build("spin.c", name="mine"), 0.3, user="nobody").finish()
    answer = profctl.json("processes", user="nobody")
    assert row(answer, "mine")["ppid"] == os.getpid()
    [parent] = [each for each in answer["processes"] if each["pid"] == os.getpid()]
    assert (parent["start_ns"], parent["libraries"], parent["cpu_ns"]) == (None, [], 0)


def test_an_ancestors_libraries_stay_out_of_the_way(daemon, profctl, spawn, build):
    # Libraries are known of a process that was sampled, so Python works for a while too.
    program = build("spin.c", name="chosen")
    script = f"import ctypes, os; sum(range(30_000_000)); os.system('{program} 0.3')"
    spawn("/usr/bin/python3", "-c", script).finish()
    chosen = ("processes", "--process", "chosen")
    text = profctl(*chosen).output
    assert "load libc.so" in text and "libffi" not in text
    assert "libffi" in profctl(*chosen, "--libraries").output
    error = profctl(*chosen, "--since", "load:nothing", status=1).only_error()
    assert "libc.so" in error and "libffi" not in error
