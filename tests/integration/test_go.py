"""Go's stacks, through each place where its runtime leaves a goroutine's stack."""

import subprocess
from pathlib import Path

import pytest

from harness.margins import margin
from harness.mounts import install_large, mounted
from harness.names import resolve, run, symbols
from harness.programs import SOURCES
from harness.true_stacks import assert_true_roots

FOLDER = SOURCES / "runtimes"
STRIPPED = "-ldflags=-s -w"
# These start a thread's system stack afresh.
SCHEDULER_ROOTS = {"runtime.mcall", "runtime.morestack"}


@pytest.fixture
def go_build(testbed, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go"))

    def go_build(source, *flags):
        program = testbed.folder / "program"
        folder, target = (source, ".") if source.is_dir() else (source.parent, source.name)
        subprocess.run(["go", "build", "-buildvcs=false", *flags, "-o", program, target],
                       cwd=folder, check=True)
        return program

    return go_build


def assert_true_go_roots(profile):
    in_go = profile.where(lambda stack: any(name.startswith("main.") for name in stack.frames))
    assert set(in_go.roots) == {"runtime.goexit"}
    assert_true_roots(profile, also=SCHEDULER_ROOTS)


@pytest.mark.statistical
@pytest.mark.parametrize("flags", [[], [STRIPPED]], ids=["plain", "stripped"])
def test_the_runtimes_work_is_under_the_goroutine_that_asked(daemon, profctl, go_build, flags):
    profile = profctl.folded("record", "--", go_build(FOLDER / "goroutines.go", *flags))
    profile = profile.of("program")
    assert_true_go_roots(profile)
    assert profile.whole_share > margin(0.93)

    worker = profile.through("runtime.goexit", "...", "main.repeat")
    assert worker.through("main.repeat", "main.compute").seconds > margin(0.15)
    assert worker.through("main.compute", "main.mix").seconds > margin(0)
    assert worker.through("main.readClock", "time.Now", "...", "time.now").seconds > margin(0.1)
    assert worker.through("main.useSystemStack", "runtime.Stack",
                          "runtime.systemstack").seconds > margin(0.1)
    assert worker.through("main.raiseSignals", "...", "runtime.sigtramp").seconds > margin(0)
    assert profile.through("runtime.goexit", "...", "main.descend", "runtime.morestack",
                           "runtime.newstack", "runtime.copystack").seconds > margin(0.05)

    for function, asker in [("time.now", "main.readClock"), ("runtime.Stack", "main.repeat")]:
        assert profile.through(function).share(asker) > margin(0.95)


@pytest.mark.statistical
def test_stacks_pass_from_go_to_c_and_back(daemon, profctl, go_build):
    profile = profctl.folded("record", "--", go_build(FOLDER / "cgo")).of("program")
    assert_true_go_roots(profile)
    into_c = ("runtime.cgocall", "runtime.asmcgocall", "...")
    into_go = ("c_call_back", "calledBack", "crosscall2", "runtime.cgocallback", "...",
               "main.calledBack")
    there_and_back = ("main._Cfunc_c_call_back", *into_c, *into_go)
    twice = ("runtime.goexit", "runtime.main", "main.main", "main.callThroughC",
             *there_and_back, *there_and_back)

    direct = ("runtime.goexit", "...", "main.callC", "main._Cfunc_c_work", *into_c, "c_work")
    assert profile.through(*direct).seconds > margin(0.15)
    assert profile.through(*twice, "main.goWork").seconds > margin(0.12)
    assert profile.through(*twice, "main._Cfunc_c_work", *into_c, "c_work").seconds > margin(0.15)


@pytest.mark.statistical
def test_a_wait_in_c_is_under_its_goroutine(daemon, profctl, go_build):
    program = go_build(FOLDER / "cgo", STRIPPED)
    profile = profctl.folded("record", "--wall", "--", program, "wait")
    assert profile.through("runtime.goexit", "runtime.main", "main.main", "main._Cfunc_usleep",
                           "runtime.cgocall", "runtime.asmcgocall").seconds > margin(0.3)


def test_a_stripped_program_has_the_lines_and_inlines_of_its_dwarf(go_build):
    program = go_build(FOLDER / "goroutines.go")
    code = symbols(program)
    addresses = [address for name in ("main.compute", "main.readClock", "runtime.mallocgc")
                 for address in code[name]]

    def positions(path):
        return [[(frame.name, frame.file, frame.line) for frame in frames]
                for frames in resolve(path, addresses)]

    run("objcopy", "--strip-all", program, "stripped")
    with_dwarf, without = positions(program), positions(Path("stripped"))
    assert sum(a == b for a, b in zip(with_dwarf, without)) > 0.98 * len(addresses)
    source = FOLDER / "goroutines.go"
    marked = {line.split("// ")[-1]: n for n, line in enumerate(source.read_text().split("\n"), 1)}
    assert [("main.compute", str(source), marked["compute"]),
            ("main.mix", str(source), marked["mix"])] in without


@pytest.mark.statistical
def test_a_large_program_on_another_mount(testbed, daemon, profctl, go_build):
    """profd copies only some sections of it, and Go keeps its tables among its data."""
    with mounted(testbed.folder / "mount") as mount:
        program = install_large(go_build(FOLDER / "goroutines.go", STRIPPED), mount / "program")
        profile = profctl.folded("record", "--", program).of("program")
    assert_true_go_roots(profile)
    assert profile.whole_share > margin(0.93)
