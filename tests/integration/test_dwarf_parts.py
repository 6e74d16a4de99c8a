"""DWARF of which a part is in another file: split DWARF, and what dwz shares between programs."""

import shutil
from pathlib import Path

import pytest

from harness.names import DebugInfo, resolve, run, symbols
from harness.programs import SOURCES

SHAPES = SOURCES / "names" / "shapes.c"
SHOP = SOURCES / "names" / "shop.cpp"
# All of its code is in one section, so its lists of ranges are relative to the unit's start.
COMPACT = """
static inline int scale(int n) { return n % 3 ? n * n : n / FACTOR; }
static inline int both(int n, int m) { return scale(n) * scale(m); }
int NAME(int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += both(i, sum) + scale(count - i);
    return sum;
}
"""


def all_code(program):
    return [address for span in symbols(program).values() for address in span]


def compile_units(command, *flags):
    """Compiles a program of several units, and returns the objects."""
    Path("compact.c").write_text(COMPACT)
    units = {"first": "compact.c", "shapes": SHAPES, "second": "compact.c"}
    for name, source in units.items():
        run(*command.split(), "-O2", *flags, f"-DNAME={name}", "-DFACTOR=7", "-c", source,
            "-o", f"{name}.o")
    return [Path(f"{name}.o") for name in units]


def assert_only_lines(answers, whole, reason):
    """Each function has its name and its lines, and says why it has no more."""
    described = [(a, b) for a, b in zip(answers, whole) if b[0].debug_info == DebugInfo.PRESENT]
    assert any(b[1:] for _, b in described)
    for [frame], frames in described:
        assert (frame.name, frame.debug_info) == (frames[0].name, reason)
        assert frame.line in (frames[0].line, frames[-1].line)


@pytest.mark.parametrize("command, packer", [
    ("gcc -gdwarf-4", "dwp"), ("gcc -gdwarf-5", None), ("gcc -gdwarf-5 -gdwarf64", None),
    ("gcc -gdwarf-5 -gz", None), ("clang -gdwarf-4", "llvm-dwp"), ("clang -gdwarf-5", "llvm-dwp"),
])
def test_split_dwarf_changes_nothing(command, packer):
    run("gcc", *compile_units(command), "-o", "whole")
    code = all_code(Path("whole"))
    whole = resolve(Path("whole"), code)
    assert {"both", "scale", "innermost"} <= {f.name for frames in whole for f in frames[1:]}

    objects = compile_units(command, "-gsplit-dwarf")
    run("gcc", *objects, "-o", "program")
    program, parts = Path("program"), [name.with_suffix(".dwo") for name in objects]
    assert resolve(program, code, SHAPES, program, *parts) == whole
    assert_only_lines(resolve(program, code), whole, DebugInfo.INLINES_MISSING)
    if packer:
        run(packer, "-o", "program.dwp", *parts)
        assert resolve(program, code, Path("program.dwp")) == whole


def test_large_split_files_are_read_again_or_refused():
    def pad(part, megabytes):
        run("objcopy", "--dump-section=.debug_str.dwo=strings", part)
        with open("strings", "ab") as strings:
            strings.write(bytes(megabytes << 20))
        run("objcopy", "--update-section=.debug_str.dwo=strings", part)

    objects = compile_units("gcc -g", "-gsplit-dwarf")
    run("gcc", *objects, "-o", "program")
    program, parts = Path("program"), [name.with_suffix(".dwo") for name in objects]
    spans = symbols(program)
    code = [*spans["first"], *spans["private_work"], *spans["second"]] * 2
    whole = resolve(program, code, *parts)
    for part in parts:
        pad(part, 9)  # more than the reader keeps
    assert resolve(program, code, *parts) == whole

    pad(parts[0], 24)
    assert_only_lines(resolve(program, spans["first"], parts[0]), whole,
                      DebugInfo.INLINES_UNREADABLE)


@pytest.mark.parametrize("command", ["g++", "g++ -fdebug-types-section", "clang++"])
def test_split_dwarf_has_the_same_cpp_names(command):
    def names(*parts):
        return [[(frame.name, frame.file, frame.line) for frame in frames]
                for frames in resolve(Path("program"), all_code(Path("program")), *parts)]

    def link(*flags):
        run(*command.split(), "-O2", "-g", *flags, "-c", SHOP)
        run("g++", "shop.o", "-o", "program")

    link()
    whole = names()
    link("-gsplit-dwarf")
    assert names(Path("shop.dwo")) == whole


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("change", ["-O0", "-DFACTOR=1", "-DFACTOR=9"])
def test_split_dwarf_of_another_build_is_refused(compiler, change):
    """GCC gives the build with another constant the same id."""
    def link(*flags):
        run(compiler, "-O2", "-gdwarf-4", "-gsplit-dwarf", "-DNAME=work", *flags, "-c", "a.c")
        run("gcc", "-shared", "a.o", "-o", "program")

    Path("a.c").write_text("#ifndef FACTOR\n#define FACTOR 7\n#endif" + COMPACT)
    link(change)
    run("dwp", "-o", "stale.dwp", Path("a.dwo").rename("stale.dwo"))
    link()
    program = Path("program")
    code = symbols(program)["work"]
    whole = resolve(program, code, Path("a.dwo"))
    for stale in Path("stale.dwo"), Path("stale.dwp"):
        assert_only_lines(resolve(program, code, stale), whole, DebugInfo.INLINES_STALE)
    assert resolve(program, code, Path("stale.dwp"), Path("stale.dwo"), Path("a.dwo")) == whole

    Path("junk").write_bytes(b"\xff" * 64)
    run("objcopy", "--update-section=.debug_info.dwo=junk", "a.dwo")
    assert_only_lines(resolve(program, code, Path("a.dwo")), whole, DebugInfo.INLINES_UNREADABLE)


@pytest.mark.parametrize("flags", [[], ["-5"]], ids=["gnu", "dwarf-5"])
def test_dwz_changes_nothing(build, flags):
    def share(program, name):
        for copy in (name, "twin"):
            shutil.copy(program, copy)
        run("dwz", *flags, "-m", "common.debug", name, "twin")
        return Path("common.debug").rename(f"{name}.shared")

    program = build("names/shop.cpp")
    stale = share(build("names/shapes.c"), "other")
    shared = share(program, "first")
    code = all_code(program)
    whole = resolve(program, code)
    assert resolve(Path("first"), code, program, Path("twin"), stale, shared) == whole

    # Without the shared file, inlined calls have no names: their callers keep their own lines.
    for parts, reason in ([], DebugInfo.INLINES_MISSING), ([stale], DebugInfo.INLINES_STALE):
        answers = resolve(Path("first"), code, *parts)
        assert {frames[0].debug_info for frames in answers} == {DebugInfo.ABSENT, reason}
        for frames, right in zip(answers, whole):
            assert (frames[0].name, frames[0].line) == (right[0].name, right[0].line)
            assert [f.name for f in frames] == [f.name for f in right[:len(frames)]]
