"""Go's stacks, through each place where its runtime leaves a goroutine's stack."""

import re
import struct
from pathlib import Path

import pytest

from harness.margins import margin
from harness.mounts import install_large, mounted
from harness.names import DebugInfo, resolve, run, symbols
from harness.programs import SOURCES
from harness.true_stacks import assert_true_roots

FOLDER = SOURCES / "runtimes"
STRIPPED = "-ldflags=-s -w"
# These start a thread's system stack afresh.
SCHEDULER_ROOTS = {"runtime.mcall", "runtime.morestack"}


@pytest.fixture
def go_build(testbed, go, tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "go"
    return lambda source, *flags: go.build(source, testbed.folder / "program", cache, *flags)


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


def inlined_frames(program, addresses):
    return [[(frame.name, frame.line, frame.debug_info) for frame in frames]
            for frames in resolve(program, addresses)]


@pytest.mark.statistical
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_pointers_that_only_relocations_set(daemon, profctl, go_build, linker):
    """lld leaves them at zero in the file. With -w, only the C code may have DWARF."""
    program = go_build(FOLDER / "goroutines.go", "-buildmode=pie",
                       f"-ldflags=-w -linkmode=external -extldflags=-fuse-ld={linker}")
    code = symbols(program)["main.compute"]
    run("objcopy", "--strip-all", program, "stripped")
    for each in program, Path("stripped"):
        assert ["main.compute", "main.mix"] in [[f.name for f in fs] for fs in resolve(each, code)]
    if linker == "lld":
        profile = profctl.folded("record", "--", "./stripped").of("stripped")
        assert_true_go_roots(profile)
        assert profile.whole_share > margin(0.93)
        assert profile.through("main.repeat", "main.compute", "main.mix").seconds > margin(0)


def test_another_layout_of_moduledata_is_read_or_reported(go_build):
    """Go 1.27 has three more fields before the pointer to the inlined calls."""
    program = go_build(FOLDER / "goroutines.go", "-ldflags=-w")
    code = symbols(program)["main.compute"]
    whole = inlined_frames(program, code)
    assert any(frames[1:] for frames in whole)

    listed = {line.split()[-1]: line.split()[0] for line in run("nm", program).splitlines()}
    module, calls, table = (
        int(listed.get(name) or listed[name.replace(":", ".")], 16)
        for name in ("runtime.firstmoduledata", "go:func.*", "runtime.pclntab"))
    image = program.read_bytes()
    [(offset, start)] = re.findall(r"LOAD +(\w+) (\w+)", run("readelf", "-lW", program))[:1]
    module, table = (address - int(start, 16) + int(offset, 16) for address in (module, table))
    field = image.index(struct.pack("Q", calls), module, module + 512)

    def changed(name, *edits):
        copy = bytearray(image)
        for position, data in edits:
            copy[position:position + len(data)] = data
        Path(name).write_bytes(copy)
        Path(name).chmod(0o755)
        return Path(name)

    moved = changed("moved", (field, struct.pack("4Q", 0, 0, 0, calls)))
    assert inlined_frames(moved, code) == whole
    for wrong in 0, calls + 4, calls + 16, calls - 4096:
        answers = inlined_frames(changed("lost", (field, struct.pack("Q", wrong))), code)
        assert answers == [[("main.compute", frames[-1][1], DebugInfo.INLINES_UNKNOWN_GO)]
                           for frames in whole]
    answers = inlined_frames(changed("future", (table, b"\xf2")), code)
    assert {frame for [frame] in answers} == {("main.compute", 0, DebugInfo.UNREADABLE)}


@pytest.mark.statistical
def test_a_large_program_on_another_mount(testbed, daemon, profctl, go_build):
    """profd copies only some sections of it, and Go keeps its tables among its data."""
    with mounted(testbed.folder / "mount") as mount:
        program = install_large(go_build(FOLDER / "goroutines.go", STRIPPED), mount / "program")
        profile = profctl.folded("record", "--", program).of("program")
    assert_true_go_roots(profile)
    assert profile.whole_share > margin(0.93)


@pytest.mark.statistical
@pytest.mark.parametrize("mode, local_bytes", [("c-archive", 4096), ("c-archive", 1_500_000),
                                               ("c-shared", 4096), ("loaded", 4096)])
def test_a_library_is_whole_behind_the_thread_local_data_of_c(profctl, build, go_build, mode,
                                                              local_bytes):
    kind = "c-shared" if mode == "loaded" else mode
    library = str(go_build(FOLDER / "go-library", f"-buildmode={kind}"))
    flags, arguments = ([], [library]) if mode == "loaded" else (
        ["-Wl,--no-as-needed,--undefined=enter", library], [])
    host = build("runtimes/go-host.c", f"-DLOCAL_BYTES={local_bytes}", *flags)
    in_c = profctl.folded("record", "--", host, *arguments).of("go-host").through("c_work")
    assert_true_roots(in_c)
    assert in_c.whole_share > margin(0.9, in_c)
    for thread in ("main", "start_thread"):
        assert in_c.share(thread, "call_go", "enter", "...", "main.enter", "...",
                          "c_work") > margin(0.4, in_c)
