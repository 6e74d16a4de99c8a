"""Enlarges small programs in the ways that cost a profiler memory."""

import os
import subprocess
from pathlib import Path


def with_compressed_dwarf(program: Path, target: Path, megabytes: int) -> Path:
    """Writes a copy whose DWARF is valid, and decompresses to `megabytes`."""
    strings = target.with_suffix(".strings")
    subprocess.run(["objcopy", f"--dump-section=.debug_str={strings}", program, target], check=True)
    os.truncate(strings, megabytes * 10**6)
    subprocess.run(["objcopy", f"--update-section=.debug_str={strings}", target], check=True)
    subprocess.run(["objcopy", "--compress-debug-sections=zlib", target], check=True)
    strings.unlink()
    return target


def many_functions(target: Path, count: int) -> Path:
    """Writes an assembly file with `count` functions, to link into a program."""
    with target.open("w") as text:
        text.writelines(f".type f{n},@function\nf{n}: ret\n.size f{n},1\n" for n in range(count))
        text.write('.section .note.GNU-stack,"",@progbits\n')
    return target
