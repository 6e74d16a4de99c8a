"""The kernel's lines come from its debug file. This one is made here, from the kernel's symbols."""

import struct
from pathlib import Path

import pytest

from harness.stripped import run

FUNCTION = "do_syscall_64"
TEXT = 0xffffffff81000000


def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    start = notes.index(struct.pack("<III", 4, 20, 3) + b"GNU\0") + 16
    return notes[start:start + 20].hex()


def place_in_kernel(function):
    """Returns its offset from _text, and the distance to the next symbol."""
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    address = {name: int(digits, 16) for digits, _, name, *_ in symbols}
    following = min(each for each in address.values() if each > address[function])
    text = address.get("_text", address["_stext"])
    return address[function] - text, following - address[function]


def make_vmlinux(folder, name, offset, size):
    Path(folder).mkdir()
    Path("vmlinux.s").write_text(f"""
        .file 1 "/linux/entry.c"
        .text
        .skip {offset}
        .globl {name}
        .type {name},@function
        {name}:
        .loc 1 42
        nop
        .skip {size - 1}
        .size {name},{size}
    """)
    Path("vmlinux.lds").write_text(
        f"SECTIONS {{ . = {TEXT:#x}; .text : {{ *(.text) }} .notes : {{ *(.note.*) }} }}")
    run("gcc", "-nostdlib", "-static", "-Wa,--gdwarf-4", "-Wl,-e0,-T,vmlinux.lds",
        f"-Wl,--build-id=0x{kernel_build_id()}", "vmlinux.s", "-o", "vmlinux")
    run("objcopy", "--only-keep-debug", "vmlinux", f"{folder}/vmlinux")


@pytest.fixture
def frames_with(profctl, record_once):
    record_once("a.profd", "dd", "if=/dev/zero", "of=/dev/null", "bs=4k", "count=300000")

    def read(*flags):
        samples = profctl.pprof("export", "-i", "a.profd", *flags)
        return {(frame.name, frame.file, frame.line) for sample in samples
                for frame in sample.frames if frame.name.startswith((FUNCTION, "other"))}
    return read


def test_a_kernel_function_gets_lines_and_keeps_its_name(frames_with):
    assert frames_with() == {(FUNCTION, "", 0)}
    make_vmlinux("debug", "other_alias", *place_in_kernel(FUNCTION))
    assert frames_with("--debug-dir", "debug") == {(FUNCTION, "/linux/entry.c", 42)}


def test_code_that_is_not_where_the_file_says_gets_no_lines(frames_with):
    offset, size = place_in_kernel(FUNCTION)
    make_vmlinux("debug", "other_function", offset - 64, size + 64)
    assert frames_with("--debug-dir", "debug") == {(FUNCTION, "", 0)}
