"""A program that runs stripped, with the files that could name it afterwards."""

import contextlib
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.pprof import Samples
from harness.process import Argument
from harness.programs import SOURCES

SOURCE = SOURCES / "stripped" / "shop.c"
LINES = {name: number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
         for name in re.findall(r"line: (\w+)", text)}
FUNCTIONS = set(LINES)


def run(*command: Argument) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True,
                          text=True).stdout


@dataclass(frozen=True)
class Shop:
    source: Path
    unstripped: Path
    stripped: Path
    debug_file: Path
    build_id: str

    @classmethod
    def build(cls, folder: Path, *flags: str, compiler: str = "gcc") -> "Shop":
        """The source is compiled in a folder of its own, inside `folder`."""
        (folder / "source").mkdir(parents=True)
        source = Path(shutil.copy(SOURCE, folder / "source")).resolve()
        unstripped, stripped, debug_file = (source.parents[1] / name
                                            for name in ("unstripped", "stripped", "debug"))
        run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, source, "-o", unstripped)
        run("objcopy", "--only-keep-debug", unstripped, debug_file)
        run("strip", "-o", stripped, unstripped)
        found = re.search(r"Build ID: (\w+)", run("readelf", "-n", stripped))
        return cls(source, unstripped, stripped, debug_file, found[1] if found else "")

    def by_build_id(self, root: Path) -> Path:
        return root / ".build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"


def put(file: Path | bytes, target: Path | str) -> Path:
    """Installs a copy that anyone may read, and makes its folders."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        target.unlink()
    target.write_bytes(file if isinstance(file, bytes) else file.read_bytes())
    target.chmod(0o755)
    return target


def assert_named(samples: Samples) -> None:
    """The hot stack has its functions, its inlined frame and its lines, and no stack is wrong."""
    hot = samples.through("add_tax")
    assert hot.count > samples.count / 3, samples
    for sample in hot:
        frames = [frame for frame in sample.frames if frame.name in FUNCTIONS]
        assert [frame.name for frame in frames] == ["main", "checkout", "price", "add_tax"], sample
        assert [frame.line for frame in frames[:3]] == [LINES[frame.name] for frame in frames[:3]]
        assert frames[3].is_inlined and frames[3].line in (LINES["add_tax"] - 1, LINES["add_tax"])
        assert all(frame.file.endswith("/source/shop.c") for frame in frames)


def assert_nameless(samples: Samples) -> None:
    assert samples.count and not FUNCTIONS & samples.functions, samples
