"""Thousands of addresses must have the inlined frames and lines that llvm-symbolizer gives them."""

import itertools
import json
import os
import random

import pytest

from harness.names import LIBC, installed_debug_file, resolve, run, symbols

ADDRESS_COUNT = 4000


def sample_code(file):
    code = list(symbols(file).values())
    chance = random.Random(1)
    functions = chance.choices(code, weights=list(map(len, code)), k=ADDRESS_COUNT)
    return list(map(chance.choice, functions))


def ask_oracle(file, addresses):
    command = ["llvm-symbolizer", "--output-style=JSON", "--functions=short", f"--obj={file}"]
    output = run(*command, text="".join(f"{address:#x}\n" for address in addresses))
    return [json.loads(line)["Symbol"][::-1] for line in output.splitlines()]


def without_own_parts(frames):
    """Where GCC inlines foo.part.0 back into foo, the oracle shows a call from foo's first line."""
    return [
        frame
        for frame, callee in itertools.zip_longest(frames, frames[1:])
        if not callee
        or frame["FileName"].endswith(".rs")
        or frame["FunctionName"] != callee["FunctionName"]
        or frame["Line"] not in (0, frame["StartLine"])
    ]


def agrees(frames, expected, first_named):
    def same_place(frame, other):
        # It joins a relative build directory to itself.
        path = os.path.normpath(other["FileName"])
        same_file = path.endswith(frame.file) and path.startswith("/") == frame.file.startswith("/")
        return frame.line == other["Line"] and bool(frame.file) and same_file

    def same_name(frame, other):
        plain = other["FunctionName"].split("<")[0]
        # Rust gives its language items symbols that differ from their names in the source.
        return (plain in frame.name or plain.startswith(("operator", "{"))
                or frame.name.startswith("__rustc::"))

    return (
        len(frames) == len(expected)
        and all(map(same_place, frames, expected))
        and all(map(same_name, frames[first_named:], expected[first_named:]))
    )


def check(file, described, *debug_files):
    addresses = sample_code(described)
    resolved = resolve(file, addresses, *debug_files)
    answers = zip(addresses, resolved, ask_oracle(described, addresses), strict=True)
    known = [(hex(a), ours, without_own_parts(its)) for a, ours, its in answers if its[-1]["Line"]]
    assert len(known) > ADDRESS_COUNT / 2
    print(len(known), "addresses,", sum(len(ours) for _, ours, _ in known), "frames")
    # libc's DWARF has the internal alias of each function, where we give the public one.
    first_named = 1 if debug_files else 0
    wrong = [answer for answer in known if not agrees(*answer[1:], first_named)]
    assert not wrong, f"{len(wrong)} of {len(known)} differ, such as {wrong[0]}"


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"])
def test_libc_through_its_debug_package(name):
    library = LIBC.with_name(name)
    debug_file = installed_debug_file(library)
    check(library, debug_file, debug_file)


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("g++", []),
        ("g++", ["-gdwarf-4", "-fuse-ld=gold"]),
        ("g++", ["-flto", "-gdwarf64"]),
        ("g++", ["-Os", "-no-pie", "-ffunction-sections", "-Wl,--gc-sections"]),
        ("clang++", ["-fuse-ld=lld"]),
        ("clang++", ["-O3", "-gdwarf-4", "-flto=thin", "-fuse-ld=lld"]),
    ],
)
def test_cpp(build, compiler, flags):
    program = build("names/shop.cpp", *flags, compiler=compiler)
    check(program, program)


def test_rust(build):
    program = build("names/shop.rs")
    check(program, program)
