"""Names and lines through the daemon. Each test records many builds of one program at once."""

import contextlib
import re
import shutil
from pathlib import Path

import pytest

from harness.margins import margin
from harness.mounts import mounted
from harness.names import run, symbols
from harness.programs import SOURCES

pytestmark = pytest.mark.usefixtures("stored_names")
LINES = SOURCES / "lines.c"
SECONDS = 0.04
# The functions stay in the order in which they are written.
LIBRARY_FLAGS = ["-shared", "-fPIC", "-fno-toplevel-reorder"]


def line_of(comment, source=LINES):
    lines = source.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"/* {comment} */" in line)


class Recording:
    def __init__(self, profctl, *commands):
        self.profctl = profctl
        script = " && ".join(map(str, commands))
        self.errors = profctl("record", "-o", "a.profd", "--no-source", "--", "sh", "-c",
                              script).errors
        self.profile = profctl.folded("export", "-i", "a.profd")

    def ask(self, verb, process, *arguments):
        return self.profctl.json(verb, "-i", "a.profd", "--process", process, *arguments)

    def assert_time_is_on(self, process, function, *comments, source=LINES):
        answer = self.ask("source", process, function)
        times = {line["line"]: line["total_ns"] for file in answer["files"]
                 if file["path"] == str(source) for line in file["lines"]}
        chosen = [times.get(line_of(comment, source), 0) for comment in comments]
        assert min(chosen) > margin(0, (process, function, times))
        assert sum(chosen) > margin(0.7 * answer["total_ns"], (process, function, times))

    def assert_named(self, process):
        """For a build of lines.c."""
        profile = self.profile.of(process)
        for path in [("two_lines",), ("caller", "...", "callee"), ("recursive", "recursive"),
                     ("split_in_two", "rare")]:
            assert profile.share("_start", "...", "main", *path) > margin(0.01, (process, profile))

    def assert_lines(self, process):
        """A caller is on the line of its call, though the next instruction is on another."""
        self.assert_named(process)
        assert self.profile.of(process).through("caller", "inlined", "callee"), process
        self.assert_time_is_on(process, "caller", "inlined call", "last of loop")
        self.assert_time_is_on(process, "inlined", "inlined work", "last of inlined")
        self.assert_time_is_on(process, "split_in_two", "cold call", "warm call")

    def assert_no_lines(self, process, function, reason):
        assert self.ask("source", process, function)["files"] == []
        assert reason in self.profctl("source", "-i", "a.profd", "--process", process,
                                      function).errors


@pytest.fixture
def record(profctl):
    return lambda *commands: Recording(profctl, *commands)


@pytest.fixture
def record_here(record):
    return lambda *names: record(*(f"./{name} {SECONDS}" for name in names))


def split_off(program, name, debug_file):
    """Leaves a stripped copy that links to its debug file."""
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program, name)


@pytest.mark.statistical
def test_every_layout_has_the_same_names_and_call_lines(build, record_here):
    layouts = {
        "bfd": "gcc",
        "gold": "gcc -fuse-ld=gold -gdwarf-4",
        "lld": "gcc -fuse-ld=lld",
        "lld-one-segment": "clang -fuse-ld=lld -Wl,--no-rosegment -gdwarf-4",
        "no-pie": "gcc -no-pie",
        "static": "gcc -static",
        "static-pie": "gcc -static-pie",
        "lto": "gcc -flto",
        "clang": "clang",
        "thin-lto": "clang -flto=thin -fuse-ld=lld",
        "prelinked": "gcc -fuse-ld=lld -Wl,--image-base=0x7654000",
        "huge-pages": "gcc -Wl,-z,max-page-size=0x200000,-z,noseparate-code",
        "far-text": "gcc -Wl,--section-start=.text=0x345670",
    }
    for name, command in layouts.items():
        compiler, *flags = command.split()
        shutil.copy(build("lines.c", *flags, compiler=compiler), name)
    recording = record_here(*layouts)
    for name in layouts:
        recording.assert_lines(name)


@pytest.mark.statistical
def test_debug_data_is_found_wherever_it_is(build, record_here):
    program = build("lines.c")
    split_off(program, "beside", "beside.debug")
    Path(".debug").mkdir()
    split_off(program, "below", ".debug/below")
    split_off(build("lines.c", "-Wl,--build-id=none"), "by-crc", "by-crc.debug")
    for name in ("zlib", "zlib-gnu", "zstd"):
        run("objcopy", f"--compress-debug-sections={name}", program, name)
    for name in ("dwz", "dwz-whole"):
        shutil.copy(program, name)
    run("dwz", "-m", "common.debug", "-M", "common.debug", "dwz", "dwz-whole")
    split_off("dwz-whole", "dwz-split", "dwz-split.debug")
    for name in ("dwz-5", "dwz-5-twin"):
        shutil.copy(program, name)
    run("dwz", "-5", "-m", "common.sup", "-M", "common.sup", "dwz-5", "dwz-5-twin")

    names = ["beside", "below", "by-crc", "zlib", "zlib-gnu", "zstd", "dwz", "dwz-split", "dwz-5"]
    recording = record_here(*names)
    for name in names:
        recording.assert_lines(name)
    assert "inlined functions" not in recording.errors


def test_libc_has_names_and_lines_from_its_debug_package(record):
    recording = record("/usr/bin/python3 -c 'import time\n"
                       "while time.process_time() < 0.2: time.strftime(\"%c\" * 20, (1,) * 9)'")
    [private] = {name for name in recording.profile.functions if "strftime_internal" in name}
    files = recording.ask("source", "python3", private)["files"]
    assert files[0]["path"].endswith("strftime_l.c") and files[0]["lines"]


@pytest.mark.statistical
@pytest.mark.parametrize("is_mounted", [False, True], ids=["own-root", "other-mount"])
def test_split_dwarf_has_inlined_frames_or_a_reason(testbed, profctl, record, is_mounted):
    folder = testbed.folder / "programs"
    folder.mkdir()
    variants = {"gcc-dwo": "gcc -gdwarf-5", "clang-dwo": "clang -gdwarf-5", "dwp": "gcc -gdwarf-4",
                "gone": "gcc -g", "stale": "gcc -g"}
    with mounted(folder / "mount") if is_mounted else contextlib.nullcontext(folder) as folder:
        for name, command in variants.items():
            run(*command.split(), "-O2", "-gsplit-dwarf", "-c", LINES, "-o", folder / f"{name}.o")
            run("gcc", folder / f"{name}.o", "-o", folder / name)
        run("dwp", "-o", folder / "dwp.dwp", folder / "dwp.dwo")
        (folder / "dwp.dwo").unlink()
        (folder / "gone.dwo").unlink()
        shutil.copy(folder / "clang-dwo.dwo", folder / "stale.dwo")
        recording = record(*(f"{folder / name} {SECONDS}" for name in variants))

    for name in ("gcc-dwo", "clang-dwo", "dwp"):
        recording.assert_lines(name)
    for name, reason in ("gone", "did not find"), ("stale", "belongs to another build"):
        recording.assert_named(name)
        recording.assert_time_is_on(name, "two_lines", "seventy", "thirty")
        assert "inlined" not in recording.profile.of(name).functions
        assert re.search(f"no inlined functions for {name}: .*{reason}", recording.errors)
    assert not profctl("tree", "-i", "a.profd", "--process", "dwp").errors


@pytest.mark.statistical
def test_split_dwarf_that_turns_up_later_gives_inlined_frames(profctl, record_here, monkeypatch):
    monkeypatch.delenv("PROFD_STORED_NAMES")
    for folder in ("files", "package", "stale"):
        Path(folder).mkdir()
    for level, folder in ("-O1", "stale"), ("-O2", "files"):
        run("gcc", level, "-gdwarf-4", "-gsplit-dwarf", "-c", LINES)
        Path("lines.dwo").rename(f"{folder}/lines.dwo")
    run("gcc", "lines.o", "-o", "split")
    run("dwp", "-o", "package/split.dwp", "files/lines.dwo")
    run("objcopy", "--only-keep-debug", "split", "package/any-name")
    assert "inlined" not in record_here("split").profile.of("split").functions

    def view(folder):
        return "-i", "a.profd", "--process", "split", "--debug-dir", folder

    stale = profctl("tree", *view("stale"), env={"COLUMNS": "200"})
    assert "! no inlined functions for split: the .dwo, .dwp or dwz file belongs" in stale.output
    assert not stale.errors
    assert "belongs to another build" in profctl("tree", "--json", *view("stale")).errors
    for folder in ("files", "package"):
        assert not profctl("tree", *view(folder)).errors
        assert profctl.folded("export", *view(folder)).share("caller", "inlined") > margin(0)
        Path("split").unlink(missing_ok=True)


def test_a_program_of_many_split_units_has_the_inlined_frames_of_each(record):
    """There are more files than the daemon keeps for a module, or gives out for one request."""
    count = 70
    Path("unit.c").write_text(
        "static inline void inside(void) { for (volatile int i = 0; i < 100000; i++); }\n"
        "void NAME(void) { inside(); }\n")
    for n in range(count):
        run("gcc", "-O1", "-g", "-gsplit-dwarf", f"-DNAME=unit{n}", "-c", "unit.c", "-o", f"{n}.o")
    calls = "".join(f"void unit{n}(void); unit{n}();" for n in range(count))
    Path("main.c").write_text(
        f"#include <time.h>\nint main(void) {{ while (clock() < 500000) {{ {calls} }} }}\n")
    run("gcc", "main.c", *(f"{n}.o" for n in range(count)), "-o", "many")
    recording = record("./many")
    profile = recording.profile.of("many")
    units = {name for name in profile.functions if name.startswith("unit")}
    assert len(units) > count / 2
    assert sum(bool(profile.through(name, "inside")) for name in units) > 0.9 * len(units)
    assert "inlined functions" not in recording.errors


@pytest.mark.statistical
def test_mini_debug_info_has_names_without_lines(build, record_here):
    run("objcopy", "--only-keep-debug", build("lines.c", "-g0"), "symbols")
    run("xz", "symbols")
    run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=symbols.xz",
        build("lines.c", "-g0"), "mini")
    recording = record_here("mini")
    recording.assert_named("mini")
    recording.assert_no_lines("mini", "two_lines", "build with -g")


@pytest.mark.statistical
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_stale_debug_file_is_refused_aloud(build, profctl, record_here, identity):
    program = build("lines.c", f"-Wl,--build-id={identity}")
    split_off(program, "stale", "stale.debug")
    run("objcopy", "--only-keep-debug", build("lines.c", f"-Wl,--build-id={identity}", "-O1"),
        "stale.debug")
    shutil.copy(program, "sound")
    recording = record_here("stale", "sound")

    hot = f"stale+{symbols(program)['two_lines'].start:#x}"
    assert recording.profile.of("stale").share(hot) > margin(0.2)
    assert not {"main", "two_lines"} & recording.profile.of("stale").functions
    recording.assert_no_lines("stale", hot, "belongs to another build")
    for errors in (recording.errors, profctl("tree", "-i", "a.profd").errors):
        assert "for stale: the debug file belongs to another build" in errors
    assert not profctl("tree", "-i", "a.profd", "--process", "sound").errors


def host_of(build, library, name):
    return build("names/host.c", str(library), f"-Wl,-rpath,{library.parent}", name=name)


@pytest.mark.statistical
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_stripped_library_blames_no_neighbour_in_either_mapping(build, record, linker):
    whole = build("names/library.c", *LIBRARY_FLAGS, f"-fuse-ld={linker}", name="libx.so")
    code = symbols(whole)
    assert code["library_idle"].start < code["private_hot"].start < code["library_work"].start
    library = Path("libx.so").resolve()
    run("objcopy", "--strip-all", whole, library)

    profile = record(f"{host_of(build, library, 'host')} 0.1 {library}").profile.of("host")
    hot = f"libx.so+{code['private_hot'].start:#x}"
    for mapping in ("first_mapping", "second_mapping"):
        assert profile.share("main", mapping, "library_work", hot) > margin(0.3, profile)
    assert "library_idle" not in profile.functions


@pytest.mark.statistical
def test_plt_stubs(build, record):
    linkers = {"bfd": "-fuse-ld=bfd", "gold": "-fuse-ld=gold", "lld": "-fuse-ld=lld",
               "ibt": "-Wl,-z,ibtplt", "no-pie": "-no-pie"}
    profile = record(*(build("names/stub.c", flag, "-Wl,-z,norelro", name=name)
                       for name, flag in linkers.items())).profile
    for name in linkers:
        assert profile.of(name).share("main", "getpid@plt") > margin(0.6, profile.of(name))


@pytest.mark.statistical
def test_a_function_with_several_symbols_is_one(build, record_here):
    variants = {"plain": [], "no-debug": ["-g0"], "no-pie": ["-no-pie", "-fno-pie"],
                "static": ["-static"], "lld": ["-fuse-ld=lld"]}
    for name, flags in variants.items():
        shutil.copy(build("names/pieces.c", *flags), name)
    made = " ".join(symbols(Path("plain")))
    for piece in ("cold", "part", "isra", "constprop"):
        assert f"with_{piece}.{piece}" in made

    recording = record_here(*variants)
    names = {f"with_{kind}" for kind in "cold part isra constprop alias clones ifunc".split()}
    names.add("with_ifunc_callback")
    for variant in variants:
        profile = recording.profile.of(variant)
        found = {name for name in profile.functions if re.fullmatch("_*with_[^@]*", name)}
        assert found == names, profile
        for name in names:
            assert profile.share("main", name) > margin(0.02, (name, profile))
        assert profile.through("copy_blocks").share("copy_blocks", "memcpy") > margin(0.6, profile)
    assert recording.ask("source", "plain", "with_ifunc", "--asm")["instructions"]


@pytest.mark.statistical
def test_versions_and_promoted_statics_have_their_plain_names(build, record):
    versioned = build("names/library.c", *LIBRARY_FLAGS, "-DVERSIONS",
                      f"-Wl,--version-script={SOURCES}/names/library.map", name="libv.so")
    with_library = [str(SOURCES / "names" / "library.c"), "-fuse-ld=lld"]
    thin = build("names/host.c", *with_library, "-flto=thin", compiler="clang", name="thin")
    unique = build("names/host.c", *with_library, "-funique-internal-linkage-names",
                   compiler="clang", name="unique")
    assert any(name.startswith("private_hot.llvm.") for name in symbols(thin))
    assert any("private_hot" in name and ".__uniq." in name for name in symbols(unique))

    hosts = [host_of(build, versioned, "versions"), thin, unique]
    profile = record(*(f"{host} 0.06" for host in hosts)).profile
    assert profile.of("versions").share("library_work", "library_work", "private_hot") > margin(0.6)
    for name in ("thin", "unique"):
        assert profile.of(name).share("first_mapping", "library_work", "private_hot") > margin(0.6)


@pytest.mark.statistical
def test_folded_twins_have_the_name_that_goes_with_their_lines(build, record):
    programs = {linker: build("names/twins.c", "-ffunction-sections", f"-fuse-ld={linker}",
                              "-Wl,--icf=all", name=linker) for linker in ("gold", "lld")}
    recording = record(*programs.values())
    source = SOURCES / "names" / "twins.c"
    for linker, program in programs.items():
        assert symbols(program)["second"] == symbols(program)["written_first"]
        [name] = recording.profile.of(linker).functions & {"written_first", "second"}
        recording.assert_time_is_on(linker, name, name, source=source)


@pytest.mark.statistical
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_long_name_is_short_on_screen_and_whole_in_json(build, profctl, record, compiler):
    recording = record(build("names/long-name.cpp", compiler=compiler))
    shelves = (f"std::integer_sequence<int, {', '.join(map(str, range(count)))}>"
               for count in (800, 801, 802))
    whole = f"shop::count_stock<{', '.join(shelves)} >"
    assert recording.ask("functions", "long-name")["functions"][0]["name"] == whole
    assert recording.profile.of("long-name").share("main", whole) > margin(0.6)
    for view in (["tree"], ["functions"], ["callers", "count_stock"], ["source", "count_stock"]):
        shown = profctl(*view, "-i", "a.profd").output
        assert "count_stock<" in shown and max(map(len, shown.splitlines())) < 400, view


@pytest.mark.statistical
def test_rust_names_in_both_manglings(build, record):
    variants = {"default": [], "v0": ["-Csymbol-mangling-version=v0"]}
    profile = record(*(build("names/till.rs", *flags, name=name)
                       for name, flags in variants.items())).profile
    method = "<till::shop::Till as till::shop::Ring>::ring"
    assert profile.of("v0").share("till::main", "till::shop::serve::<till::shop::Till>",
                                  method) > margin(0.6, profile)
    assert profile.of("default").share("till::main", "...", method) > margin(0.6, profile)
    assert not [name for name in profile.functions if re.search(r"^_[RZ]|\$|::h\w{16}", name)]


@pytest.mark.statistical
def test_mutual_recursion_counts_each_sample_once(build, record):
    recording = record(build("names/mutual.c"))
    answer = recording.ask("functions", "mutual")
    whole_ns = answer["summary"]["cpu_ns"]
    totals = {function["name"]: function["total_ns"] for function in answer["functions"]}
    assert max(totals.values()) <= whole_ns
    for name in ("even", "odd", "between"):
        assert totals[name] > margin(0.7 * whole_ns)
        callers = recording.ask("callers", "mutual", name)
        assert sum(caller["ns"] for caller in callers["callers"]) == totals[name]
        assert sum(callee["ns"] for callee in callers["callees"]) <= totals[name]
        [file] = recording.ask("source", "mutual", name)["files"]
        assert 0 < max(line["total_ns"] for line in file["lines"]) <= totals[name]
    inverted = recording.ask("tree", "mutual", "--inverted")["roots"]
    assert sum(root["total_ns"] for root in inverted) == whole_ns


def test_sources_of_builds_in_other_folders(monkeypatch, record_here):
    top = Path.cwd()
    for folder in ("project/src", "project/out"):
        Path(folder).mkdir(parents=True)
    for name in ("lines.c", "spin.h"):
        shutil.copy(SOURCES / name, "project/src")
    variants = {"gcc-4": "gcc -gdwarf-4", "gcc-5": "gcc -gdwarf-5", "clang": "clang -g",
                "mapped": f"gcc -g -ffile-prefix-map={top}/project=/build/reproducible",
                "relative": f"gcc -g -ffile-prefix-map={top}/project=."}
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("project/out")
        for name, command in variants.items():
            run(*command.split(), "-O2", "../src/lines.c", "-o", top / name)
    recording = record_here(*variants)

    def hot_text(name, *flags):
        [file] = recording.ask("source", name, "two_lines", *flags)["files"]
        [line] = [line for line in file["lines"] if line["line"] == line_of("seventy")]
        assert line["total_ns"] > 0
        return line["text"]

    assert [name for name in variants if hot_text(name)] == ["gcc-4", "gcc-5", "clang"]
    shutil.move("project", "moved")
    for name in variants:
        assert hot_text(name) is None
        assert "seventy" in hot_text(name, "--source-path", "moved")
