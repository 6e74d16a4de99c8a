"""Names and lines from each compiler and linker, with the debug data in each of its places."""

import random
import re
from pathlib import Path

import pytest

from harness.names import LIBC, DebugInfo, installed_debug_file, resolve, run, symbols
from harness.programs import SOURCES

SHAPES = SOURCES / "names" / "shapes.c"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LAYOUTS = [
    ("gcc", ""),
    ("gcc", "-fuse-ld=lld"),
    ("gcc", "-fuse-ld=gold"),
    ("gcc", "-no-pie"),
    ("gcc", "-static"),
    ("clang", ""),
]


def line_of(comment, source=SHAPES):
    lines = source.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def private_work(program):
    return symbols(program)["private_work"]


def assert_whole(answers):
    """These are the frames of private_work, with everything that DWARF can say."""
    assert {frames[0].function for frames in answers} == {answers[0][0].function}
    assert answers[0][0].function_file == str(SHAPES)
    assert answers[0][0].function_line == line_of("private_work")
    assert [
        ("private_work", str(SHAPES), line_of("call middle")),
        ("middle", str(SHAPES), line_of("call innermost")),
        ("innermost", str(SHAPES), line_of("store")),
    ] in [[(frame.name, frame.file, frame.line) for frame in frames] for frames in answers]
    inlined = {(f[2].address, f[2].function_file, f[2].function_line) for f in answers if f[2:]}
    assert inlined == {(0, str(SHAPES), line_of("innermost"))}


def summary(answers):
    return {(f.name, bool(f.line), f.debug_info) for frames in answers for f in frames}


def strip(program, *flags):
    run("objcopy", "--strip-all", *flags, program, "stripped")
    return Path("stripped")


def debug_half(program, name):
    run("objcopy", "--only-keep-debug", program, name)
    return Path(name)


@pytest.mark.parametrize(
    "compiler, flags",
    LAYOUTS
    + [("gcc", flags) for flags in ("-gdwarf-2", "-gdwarf-4", "-gz", "-gz=zlib-gnu", "-flto")]
    + [("gcc", "-m32"), ("clang", "-gdwarf-4 -fuse-ld=lld")],
)
def test_lines_and_inlined_frames(build, compiler, flags):
    program = build("names/shapes.c", *flags.split(), compiler=compiler)
    assert_whole(resolve(program, private_work(program)))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
def test_relative_sources_are_found_through_the_build_directory(monkeypatch, compiler, version):
    program = Path("program").resolve()
    monkeypatch.chdir(SOURCES.parent)
    source = "../integration/./programs/names/shapes.c"
    run(compiler, "-O2", f"-gdwarf-{version}", source, "-o", program)
    assert_whole(resolve(program, private_work(program)))


@pytest.mark.parametrize("flags", [flags for compiler, flags in LAYOUTS if compiler == "gcc"])
@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_pieces_and_aliases_are_one_function(build, flags, debug):
    program = build("names/shapes.c", *flags.split(), debug)
    code = symbols(program)
    assert {"checked.cold", "cloned.avx2"} <= code.keys()
    assert any(name.startswith("scaled.constprop") for name in code)
    resolver = ("cloned", "cloned.resolver")
    for name in ("checked", "scaled", "cloned"):
        own = [s for s in code if s.split(".")[0] == name and s not in resolver]
        pieces = [code[symbol] for symbol in own]
        answers = resolve(program, [address for piece in pieces for address in piece])
        assert [function.name for function in {frames[0].function for frames in answers}] == [name]

    cold = [frames[0] for frames in resolve(program, code["checked.cold"])]
    assert cold[0].address == code["checked"].start
    assert (line_of("complain") in {frame.line for frame in cold}) == (debug == "-g")


def test_static_functions_of_one_name_keep_their_own_pieces():
    run("gcc", "-O2", "-c", SHAPES, "-o", "first.o")
    renames = [f"--redefine-sym={name}=other_{name}" for name in ("cloned", "cloned.resolver")]
    run("objcopy", *renames, "first.o", "second.o")
    run("objcopy", "--wildcard", "--localize-symbol=*", "second.o")
    run("gcc", "first.o", "second.o", "-o", "program")
    assert_own_cold_pieces()


def test_pieces_find_their_function_when_the_names_of_files_are_stripped():
    for entry in ("main", "other"):
        Path(f"{entry}.c").write_text(
            "#include <stdlib.h>\n"
            "__attribute__((noipa)) static int checked(int n) { if (n > 9) abort(); return n; }\n"
            f"int {entry}(int n) {{ return checked(n); }}\n")
    run("gcc", "-O2", "main.c", "other.c", "-o", "program")
    run("strip", "--strip-debug", "program")
    assert_own_cold_pieces()


def assert_own_cold_pieces():
    rows = [line.split() for line in run("nm", "-n", "program").splitlines()]
    whole, cold = ([int(r[0], 16) for r in rows if r[-1] == s] for s in ("checked", "checked.cold"))
    assert len(whole) == 2
    assert [frames[0].address for frames in resolve(Path("program"), cold)] == whole


@pytest.mark.parametrize("with_debug_file", [False, True])
def test_libc_goes_by_its_public_names(with_debug_file):
    names = ["malloc", "free", "calloc", "write", "open", "puts", "fopen", "pthread_mutex_lock"]
    code = {name.split("@@")[0]: span for name, span in symbols(LIBC, "-D").items()}
    debug_files = [installed_debug_file(LIBC)] if with_debug_file else []
    answers = resolve(LIBC, [code[name].start for name in names], *debug_files)
    assert [frames[0].name for frames in answers] == names


@pytest.mark.parametrize("with_debug_file", [False, True])
def test_libc_has_one_name_for_all_implementations_of_an_ifunc(with_debug_file):
    debug_file = installed_debug_file(LIBC)
    code = symbols(debug_file)
    debug_files = [debug_file] if with_debug_file else []
    for name, public in [("strlen", "strlen"), ("strchr", "strchr"), ("memcmp", "memcmp"),
                         ("memset", "memset"), ("memmove", "memcpy")]:
        starts = [span.start for symbol, span in code.items()
                  if re.match(f"__{name}_(sse2|avx2?)", symbol)]
        assert len(starts) > 1
        assert {frames[0].name for frames in resolve(LIBC, starts, *debug_files)} == {public}


def test_stripped_code_has_bounds_and_never_a_neighbours_name(build):
    library = build("names/shapes.c", "-shared", "-fPIC")
    code = private_work(library)
    answers = resolve(strip(library), code)
    assert {(f.name, f.address, f.size) for [f] in answers} == {("", code.start, len(code))}
    assert resolve(strip(library), symbols(library)["checked"])[0][0].name == "checked"


def test_an_address_outside_the_file_is_nothing(build):
    assert resolve(build("names/shapes.c"), [1 << 40]) == [[("", "", "", 0, 0, 0, 0, 0, "")]]


@pytest.mark.parametrize(
    "flags",
    ["", "-fuse-ld=lld", "-fuse-ld=gold", "-no-pie", "-Wl,-z,now", "-Wl,-z,ibtplt"]
    + ["-fuse-ld=lld -Wl,-z,force-ibt"],
)
def test_plt_entries(build, flags):
    program = build("names/shapes.c", *flags.split())
    labels = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", program), re.MULTILINE)
    assert {"malloc@plt", "puts@plt"} <= {name for _, name in labels}
    for skip in (0, 5):
        answers = resolve(strip(program), [int(start, 16) + skip for start, _ in labels])
        assert [(f.address, f.name) for [f] in answers] == [(int(s, 16), n) for s, n in labels]


@pytest.mark.parametrize("flags", ["-static", "-static -fuse-ld=lld"])
def test_plt_entries_of_ifuncs(build, flags):
    program = build("names/shapes.c", *flags.split())
    calls = re.findall(r"call +(\w+)", run("objdump", "--disassemble=main", program))
    names = {frames[0].name for frames in resolve(program, [int(call, 16) for call in calls])}
    assert {"strlen@plt", "memcpy@plt", "cloned@plt", "malloc"} <= names


def test_discarded_code_lends_no_lines(build):
    program = build("names/shapes.c", "-ffunction-sections", "-Wl,--gc-sections")
    code = symbols(program)
    assert "discarded" not in code
    assert_whole(resolve(program, code["private_work"]))
    assert summary(resolve(program, code["_start"])) == {("_start", False, DebugInfo.ABSENT)}


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_separate_debug_file_must_be_of_the_same_build(build, identity):
    program = build("names/shapes.c", f"-Wl,--build-id={identity}")
    right = debug_half(program, "right.debug")
    stale = debug_half(build("names/shapes.c", f"-Wl,--build-id={identity}", "-O1"), "stale.debug")
    stripped = strip(program, f"--add-gnu-debuglink={right}")
    code = private_work(program)

    assert_whole(resolve(stripped, code, SHAPES, stripped, stale, right))
    assert summary(resolve(stripped, code, stale)) == {("", False, DebugInfo.STALE)}
    assert summary(resolve(stripped, code, stripped)) == {("", False, DebugInfo.ABSENT)}


def test_dwarf_names_functions_that_have_no_symbol(build):
    program = build("names/shapes.c")
    run("objcopy", "--strip-symbol=private_work", program, "program")
    assert_whole(resolve(Path("program"), private_work(program)))


def test_mini_debug_info(build):
    program = build("names/shapes.c")
    run("objcopy", "--strip-all", "--keep-symbol=private_work", debug_half(program, "mini"))
    run("xz", "mini")
    answers = resolve(strip(program, "--add-section=.gnu_debugdata=mini.xz"), private_work(program))
    assert summary(answers) == {("private_work", False, DebugInfo.ABSENT)}


def test_zstd_sections_are_read(build):
    program = build("names/shapes.c")
    run("objcopy", "--compress-debug-sections=zstd", program, "program")
    assert_whole(resolve(Path("program"), private_work(program)))

    image = Path("program").read_bytes()
    assert ZSTD_MAGIC in image
    Path("damaged").write_bytes(image.replace(ZSTD_MAGIC, b"none"))
    assert summary(resolve(Path("damaged"), private_work(program))) == {
        ("private_work", False, DebugInfo.UNREADABLE)}


@pytest.mark.parametrize("compiler, flags", [("g++", []), ("g++", ["-flto"]), ("clang++", [])])
def test_cpp_names_are_qualified(build, compiler, flags):
    program = build("names/shop.cpp", *flags, compiler=compiler)
    total = "_ZN4shop4Cart5total"
    pieces = [span for name, span in symbols(program).items() if name.startswith(total)]
    answers = resolve(program, [address for piece in pieces for address in piece])
    assert [f.name for f in {frames[0].function for frames in answers}] == ["shop::Cart::total"]
    inlined = {frame.name for frames in answers for frame in frames[1:]}
    assert "shop::(anonymous namespace)::Till::ring" in inlined
    assert "std::vector<int, std::allocator<int> >::empty" in inlined


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_names(build, flags):
    program = build("names/shop.rs", *flags)
    [code] = [span for name, span in symbols(program).items() if "4cart5total" in name]
    call = line_of("call price", SOURCES / "names" / "shop.rs")
    calls = {(f[0].name, f[0].line, f[1].name) for f in resolve(program, code) if f[1:]}
    assert ("shop::cart::total", call, "shop::cart::price") in calls


@pytest.mark.parametrize(
    "flags",
    [[], ["-buildmode=pie"], ["-buildmode=pie", "-ldflags=-linkmode=external"]],
    ids=["plain", "pie", "external"],
)
def test_go_is_named_alike_when_stripped(monkeypatch, tmp_path_factory, flags):
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go"))
    source = SOURCES / "names" / "shop.go"
    run("go", "build", *flags, "-o", "program", source)
    code = symbols(Path("program"))
    for program in (Path("program"), strip("program")):
        frames = [frame for [frame] in resolve(program, code["main.(*cart).cold"])]
        assert {(f.name, f.file) for f in frames} == {("main.(*cart).cold", str(source))}
        assert line_of("add", source) in {frame.line for frame in frames}
        assert resolve(program, code["runtime.goexit.abi0"])[0][0].name == "runtime.goexit"


def test_damaged_debug_sections_leave_the_symbols(build):
    program = build("names/shop.cpp")
    code = [span.start + len(span) // 2 for span in symbols(program).values()]
    names = [frames[0].name for frames in resolve(program, code)]
    sections = re.findall(r"\.debug_\w+ +(\w+) +\w+ +\w+ +(\w+)", run("objdump", "-h", program))
    chance = random.Random(1)
    for size, offset in sections * 5:
        image = bytearray(program.read_bytes())
        for _ in range(20):
            near_the_header = int(chance.random() ** 3 * int(size, 16))
            image[int(offset, 16) + near_the_header] = chance.randrange(256)
        Path("damaged").write_bytes(image)
        assert [frames[0].name for frames in resolve(Path("damaged"), code)] == names


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_overloads_have_their_signatures_also_when_inlined(build, compiler):
    program = build("namesakes/overloads.cpp", compiler=compiler)
    code = [address for span in symbols(program).values() for address in span]
    found = {(f.name, f.signature) for frames in resolve(program, code) for f in frames}
    assert {pair for pair in found if pair[0] in ("shop::parse", "scan", "main")} == {
        ("shop::parse", "(int)"), ("shop::parse", "(std::string const&)"),
        ("scan", "(unsigned long)"), ("scan", "(char const*)"), ("main", "")}


@pytest.mark.parametrize("flags", ["", "-fuse-ld=lld", "-fuse-ld=gold"])
def test_without_dwarf_only_a_static_function_has_a_file(build, flags):
    program = build("namesakes/statics.c", str(SOURCES / "namesakes" / "twin.c"), "-g0",
                    *flags.split())
    rows = [line.split() for line in run("nm", program).splitlines()]
    starts = [int(row[0], 16) for row in rows if row[-1] in ("work", "run_twin")]
    assert {(f.name, f.function_file, f.function_line) for [f] in resolve(program, starts)} == {
        ("work", "statics.c", 0), ("work", "twin.c", 0), ("run_twin", "", 0)}


@pytest.mark.parametrize("section", [".symtab", ".dynsym", ".rela.dyn", ".rela.plt"])
def test_a_table_with_more_rows_than_an_int_counts_is_skipped(build, section):
    """_init has neither DWARF nor an unwind table, so naming it goes through every table."""
    program = build("spin.c")
    image = bytearray(program.read_bytes())
    index = int(re.search(rf"\[ *(\d+)\] {section} ", run("readelf", "-SW", program))[1])
    size_at = int.from_bytes(image[40:48], "little") + 64 * index + 32
    image[size_at:size_at + 8] = (24 << 32).to_bytes(8, "little")
    with Path("huge").open("wb") as file:
        file.write(image)
        file.truncate(1 << 37)
    start = int(re.search(r"(\w+) T _init", run("nm", program))[1], 16)
    main = int(re.search(r"(\w+) T main", run("nm", program))[1], 16)
    assert resolve("huge", [start, main])[1][0].name == "main"
