"""Other viewers read our exports, and find in them what profctl's own views say."""

import gzip
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import names
from harness.firefox_profile import FirefoxProfile
from harness.margins import margin
from harness.namespace import private_network
from harness.testbed import Testbed

SPEEDSCOPE = Path(__file__).parents[1] / "harness" / "speedscope.js"
FIREFOX_LOADER = Path(__file__).parents[2] / "node_modules/.bin/profiler-cli"
HOSTILE_FUNCTION = b'</script>"\\\x1b[31m;\xff\xc3 7'
HOSTILE_PROCESS = b'a"\n\x1b\xff;b'
FILTERS = [
    [],
    ["--focus", "caller"],
    ["--hide", "callee"],
    ["--collapse", "caller"],
    ["--collapse", "inlined"],
    ["--skip", "caller"],
    ["--skip", "inlined", "--skip", "@system"],
    ["--no-inline"],
    ["--since", "+0.1s", "--until", "+0.3s"],
]


def record(binaries, program, *arguments, flags=()):
    path = program.with_suffix(".exported.profd")
    with Testbed(binaries) as testbed:
        testbed.profctl("record", *flags, "-o", path, "--", program, *arguments)
    return "-i", path


@pytest.fixture(scope="module")
def lines(binaries, build):
    return record(binaries, build("lines.c"), 0.1)


@pytest.fixture(scope="module")
def frames(binaries, build):
    return record(binaries, build.with_libprofd("frames.c"))


@pytest.fixture(scope="module")
def waits(binaries, build):
    return record(binaries, build("waiter.c"), "parts", 0.2, flags=["--wall"])


@pytest.fixture
def pprof(profctl, spawn):
    def export(*arguments):
        profctl("export", *arguments, "-o", "a.pb.gz")
        return lambda *flags: spawn(
            "go", "tool", "pprof", "-unit=ns", "-nodefraction=0", "-nodecount=0", *flags, "a.pb.gz",
            env={"GOPROXY": "off", "GOTOOLCHAIN": "local"}).finish().output
    return export


@pytest.fixture
def firefox(profctl):
    def export(*arguments):
        profctl("export", *arguments, "-o", "a.firefox.json")
        return FirefoxProfile("a.firefox.json")
    return export


@pytest.fixture
def speedscope(profctl, spawn):
    def export(*arguments):
        profctl("export", *arguments, "-o", "a.folded")
        return json.loads(spawn("node", SPEEDSCOPE, "a.folded").finish().output)
    return export


def top(text):
    """The self and total nanoseconds in each row of `pprof -top`."""
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
    return {re.sub(r" \((partial-)?inline\)$", "", name): (int(own), int(total))
            for own, total, name in rows if int(total)}


def total_of(text):
    return int(re.search(r"of (\d+)(ns)? total", text)[1])


def by_function(answer):
    """Without the names that several modules have, which other viewers merge."""
    counts = Counter(row["name"] for row in answer["functions"])
    return {row["name"]: (row["self_ns"], row["total_ns"])
            for row in answer["functions"] if counts[row["name"]] == 1}


def by_line(profctl, saved, function):
    [file] = profctl.json("source", *saved, function)["files"]
    return {row["line"]: row["total_ns"] for row in file["lines"] if row["total_ns"]}


@pytest.mark.parametrize("filters", FILTERS, ids=" ".join)
def test_pprof_has_the_same_totals(profctl, pprof, lines, filters):
    answer = profctl.json("functions", *lines, *filters)
    text = pprof(*lines, *filters)("-top")
    assert "Type: cpu" in text and total_of(text) == answer["summary"]["cpu_ns"] > 0
    assert by_function(answer).items() <= top(text).items()
    assert set(top(text)) - {"[incomplete]"} <= {row["name"] for row in answer["functions"]}


def test_pprof_has_the_same_lines_and_knows_the_program(profctl, pprof, lines, build):
    run = pprof(*lines)
    rows = top(run("-top", "-lines"))
    for function in ("two_lines", "caller", "inlined"):
        found = {int(name.rsplit(":", 1)[1]): total for name, (_, total) in rows.items()
                 if re.match(rf"{function} .*/lines\.c:", name)}
        assert found == by_line(profctl, lines, function)
    text = run("-top")
    build_id = names.run("readelf", "--notes", build("lines.c")).split("Build ID: ")[1].split()[0]
    assert "File: lines\n" in text and f"Build ID: {build_id}\n" in text
    assert "inlined (inline)" in text
    assert re.search(r"libc\.so\.6 [0-9a-f]{40} \[FN\]", run("-raw"))


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"]], ids=" ".join)
def test_pprof_disassembles_the_program(profctl, pprof, binaries, build, flags):
    saved = record(binaries, build("lines.c", *flags), 0.1)
    own_ns, _ = by_function(profctl.json("functions", *saved, "--no-inline"))["two_lines"]
    text = pprof(*saved)("-disasm=two_lines")
    rows = re.findall(r"^ *(\d+)ns +\d+ns +[0-9a-f]+: [A-Z]", text, re.M)
    assert sum(map(int, rows)) == own_ns > 0


def test_pprof_labels_select_as_filters_do(profctl, pprof, frames):
    run = pprof(*frames)
    [mark] = profctl.json("timeline", *frames)["marks"]
    for label, value in (("process", "renamed"), ("thread", "frames"), ("pid", mark["pid"]),
                         ("tid", mark["tid"])):
        expected = profctl.json("functions", *frames, f"--{label}", value)["summary"]["cpu_ns"]
        text = run("-top", "-relative_percentages", f"-tagfocus={label}={value}")
        assert total_of(text) == expected > 0


def test_pprof_keeps_waiting_apart(profctl, pprof, waits):
    summary = profctl.json("functions", *waits)["summary"]
    run = pprof(*waits)
    assert total_of(run("-top")) == summary["cpu_ns"]
    assert "off_cpu/nanoseconds" in run("-raw")
    assert top(run("-top", "-sample_index=off_cpu"))["[off-cpu]"] == (summary["off_cpu_ns"],) * 2
    assert total_of(run("-top", "-sample_index=wall")) == summary["cpu_ns"] + summary["off_cpu_ns"]


def test_pprof_says_what_is_hidden(pprof, lines):
    assert "--hide" in pprof(*lines, "--hide", "callee")("-comments")


def test_speedscope_reads_folded_stacks(profctl, speedscope, lines):
    answer = profctl.json("functions", *lines)
    found = speedscope(*lines)
    rounding_us = len(Path("a.folded").read_text().splitlines())
    assert found["lines"][1] == pytest.approx(answer["summary"]["cpu_ns"] / 1000, abs=rounding_us)
    for name in ("main", "two_lines", "inlined", "recursive"):
        expected = [ns / 1000 for ns in by_function(answer)[name]]
        assert found[name] == pytest.approx(expected, abs=rounding_us)


@pytest.mark.parametrize("filters", FILTERS, ids=" ".join)
def test_firefox_has_the_same_totals(profctl, firefox, lines, filters):
    answer = profctl.json("functions", *lines, *filters)
    own, total = Counter(), Counter()
    for sample in firefox(*lines, *filters).samples():
        own[sample.frames[-1].name] += sample.ns
        total.update({frame.name: sample.ns for frame in sample.frames})
    assert own.total() == answer["summary"]["cpu_ns"] > 0
    assert by_function(answer) == {name: (own[name], total[name]) for name in by_function(answer)}


def test_firefox_has_lines_inlines_and_libraries(profctl, firefox, lines, build):
    profile = firefox(*lines)
    for function, depth in (("two_lines", 0), ("caller", 0), ("inlined", 1)):
        found = Counter()
        for sample in profile.samples():
            for frame in (each for each in sample.frames if each.name == function):
                assert frame.inline_depth == depth
                found[frame.line] += sample.ns
        assert found == by_line(profctl, lines, function)
    libraries = {each["name"]: each for each in profile.raw["libs"]}
    assert libraries["lines"]["path"] == str(build("lines.c"))
    assert libraries["libc.so.6"]["codeId"] in names.run("readelf", "--notes", names.LIBC)


def test_firefox_has_threads_marks_and_regions(profctl, firefox, frames):
    profile = firefox(*frames)
    assert sorted((each["name"], each["isMainThread"]) for each in profile.threads
                  if each["samples"]["length"]) == [("frames", False), ("renamed", True)]
    [mark] = [each for each in profile.markers() if each.category == "Mark"]
    [expected] = profctl.json("timeline", *frames)["marks"]
    assert (mark.thread, mark.name) == ("renamed", "halfway")
    assert profile.raw["meta"]["startTime"] + mark.start_ms == pytest.approx(
        expected["time_ns"] / 1e6, abs=0.01)
    for region in profctl.json("regions", *frames)["regions"]:
        lengths = [each.end_ms - each.start_ms for each in profile.markers()
                   if (each.category, each.name) == ("Region", region["name"])]
        assert len(lengths) == region["count"] == 20
        assert sum(lengths) == pytest.approx(region["total_ns"] / 1e6, abs=0.001)
    slow = firefox(*frames, "--region", "frame", "--slower-than", "190ms")
    assert 4 <= [each.name for each in slow.markers()].count("frame") < 20


def test_firefox_keeps_waiting_apart(profctl, firefox, waits):
    summary = profctl.json("functions", *waits)["summary"]
    samples = list(firefox(*waits).samples())
    waiting = [each for each in samples if each.frames[-1].category == "Waiting"]
    assert sum(each.ns for each in waiting) == summary["off_cpu_ns"] > 0
    assert sum(each.cpu_ns for each in samples) == summary["cpu_ns"]
    assert max(each.ns for each in waiting) < 50e6, "a selected range would miss or overcount it"


@pytest.fixture
def firefox_loader(profctl, spawn, node):
    """The Firefox Profiler's own code. It has no network, in case it should look for symbols."""
    def run(*arguments):
        return spawn(node, FIREFOX_LOADER, *arguments,
                     env={"PROFILER_CLI_SESSION_DIR": "sessions"}).finish().output

    def load(*arguments):
        profctl("export", *arguments, "-o", "a.firefox.json")
        with private_network():
            run("load", "a.firefox.json")
        return lambda *query: json.loads(run(*query, "--json"))

    yield load
    run("stop", "--all")


@pytest.mark.only_versions(where=lambda node: node.version >= 24)
def test_firefoxs_loader_finds_the_same_times_and_markers(profctl, firefox_loader, lines, frames,
                                                          waits):
    def rows(saved):
        ask = firefox_loader(*saved)
        return [row for thread in range(ask("profile", "info")["threadCount"]) for row in
                ask("thread", "functions", "--thread", f"t-{thread}", "--limit", 0)["functions"]]

    found = {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in rows(lines)}
    expected = by_function(profctl.json("functions", *lines))
    for name in "main", "two_lines", "inlined", "recursive":
        assert found[name] == pytest.approx([ns / 1e6 for ns in expected[name]])
    waited_ms = sum(row["selfSamples"] for row in rows(waits) if row["name"] == "[off-cpu]")
    summary = profctl.json("functions", *waits)["summary"]
    assert waited_ms == pytest.approx(summary["off_cpu_ns"] / 1e6)

    markers = firefox_loader(*frames)("profile", "markers", "--limit", 1000)["markers"]
    counts = Counter(each["name"] for each in markers)
    assert counts["halfway"] == 1 and counts["frame"] == 20


def test_firefox_shows_what_concerns_no_thread(daemon, profctl, firefox):
    profctl("mark", "deploy")
    profctl("dump", "-o", "a.profd")
    found = {(each.thread, each.name) for each in firefox("-i", "a.profd").markers()}
    assert found >= {("Whole machine", "deploy"), ("Whole machine", "Not recorded")}


def test_no_root_is_invented(profctl, pprof, firefox, build):
    profctl("record", "-o", "a.profd", "--", build("misdescribed.c"))
    expected = profctl.json("functions", "-i", "a.profd")["summary"]["incomplete"]
    text = pprof("-i", "a.profd")("-top", "-sample_index=samples", "-unit=minimum")
    assert top(text)["[incomplete]"] == (0, expected)
    samples = firefox("-i", "a.profd").samples()
    assert sum(each.frames[1].name == "[incomplete]" for each in samples) == expected > 0


def test_an_empty_view_is_a_valid_file(pprof, firefox, lines):
    assert "cpu/nanoseconds" in pprof(*lines, "--process", "nothing")("-raw")
    assert not list(firefox(*lines, "--process", "nothing").samples())


@pytest.mark.statistical
def test_hostile_names_stay_text(profctl, pprof, firefox, speedscope, build):
    subprocess.run([b"objcopy", b"--strip-debug", b"--remove-section=.note.gnu.build-id",
                    b"--redefine-sym", b"outer=" + HOSTILE_FUNCTION, build("spin.c"),
                    HOSTILE_PROCESS], check=True)
    profctl("record", "-o", "a.profd", "--", "./" + os.fsdecode(HOSTILE_PROCESS), 0.2)
    saved = "-i", "a.profd"
    function, process = (name.decode(errors="replace")
                         for name in (HOSTILE_FUNCTION, HOSTILE_PROCESS))

    run = pprof(*saved)
    assert top(run("-top"))[function][1] > margin(0.1e9)
    assert process in run("-tags")
    assert HOSTILE_FUNCTION not in gzip.decompress(Path("a.pb.gz").read_bytes())

    profile = firefox(*saved)
    assert process in [thread["processName"] for thread in profile.threads]
    assert function in {frame.name for sample in profile.samples() for frame in sample.frames}
    assert b"\x1b" not in Path("a.firefox.json").read_bytes()

    found = speedscope(*saved)
    for name in (function, process):
        assert found[re.sub("[\n\x1b]", "?", name.replace(";", ":"))][1] > margin(0.1e6)
