"""layers.py [ROOT]: checks that every #include "..." in the product's source obeys LAYERS.

It prints each wrong include, and each source folder that LAYERS lacks, and then exits with 1.
"""

import os
import re
import sys
from pathlib import Path


def in_order(folders: list[str], below: list[str]) -> dict[str, list[str]]:
    """Each of `folders` may include the ones before it, and everything in `below`."""
    return {folder: below + folders[:index] for index, folder in enumerate(folders)}


COMMON = ["proto/", "common/*", "common/stream/", "common/arch/"]
SHARED = COMMON + ["worker/protocol/"]
WORKER_CORE = ["worker/memory/", "worker/elf/", "worker/rule-writer/", "worker/arch/*"]
WORKER_READERS = ["worker/rules/", "worker/names/", "worker/jit/"]
CLIENT_CORE = ["client/filter/", "client/model/", "client/analysis/"]
CLIENT_IO = ["client/connection/", "client/files/", "client/names/", "client/source/"]
OUTPUTS = [f"client/output/{name}/" for name in ("text", "json", "html", "export")]
RENDERING = SHARED + CLIENT_CORE + ["client/present/"]

# Maps each layer to what it may include besides itself. "a/" is the folder a with its subfolders,
# and "a/*" is only the files directly in a.
LAYERS = {
    "include/": [],
    **dict.fromkeys(COMMON, COMMON),
    "worker/protocol/": COMMON,
    **in_order(WORKER_CORE, SHARED),
    # "worker/arch/" is the processors' folders, which are reached only through worker/arch/arch.h.
    **dict.fromkeys(["worker/arch/"] + WORKER_READERS, SHARED + WORKER_CORE),
    "worker/*": SHARED + WORKER_CORE + WORKER_READERS,
    **in_order(["daemon/labels/", "daemon/os/", "daemon/capture/", "daemon/process/",
                "daemon/modules/", "daemon/unwind/", "daemon/runtimes/", "daemon/marks/",
                "daemon/pipeline/", "daemon/thinning/", "daemon/history/", "daemon/query/",
                "daemon/server/", "daemon/*"], SHARED),
    **in_order(CLIENT_CORE, SHARED),
    **in_order(CLIENT_IO, RENDERING),
    # Code that draws or formats never talks to the daemon, and never reads a file.
    **dict.fromkeys(["client/present/"] + OUTPUTS, RENDERING),
    "client/tui/": RENDERING + OUTPUTS,
    **in_order(["client/push/", "client/cli/", "client/*"],
               RENDERING + CLIENT_IO + OUTPUTS + ["client/tui/"]),
    # libprofd runs inside other people's programs, and depends on libc alone.
    "client/libprofd/": ["include/", "common/mark-ring.h"],
}

NOT_PRODUCT = re.compile(r"\..*|build.*|examples|node_modules|packaging|tests")
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]*)"')


def layer_of(path: str) -> str | None:
    """The most specific layer that holds the file."""
    direct = os.path.dirname(path) + "/*"
    if direct in LAYERS:
        return direct
    return max((layer for layer in LAYERS if path.startswith(layer)), key=len, default=None)


def source_files(root: Path) -> list[str]:
    folders = [entry for entry in root.iterdir()
               if not NOT_PRODUCT.fullmatch(entry.name) and not (entry / "build.ninja").exists()]
    return sorted(str(file.relative_to(root))
                  for folder in folders if folder.is_dir() for file in folder.rglob("*.[ch]"))


def check_file(root: Path, path: str) -> list[str]:
    layer = layer_of(path)
    if not layer:
        return [f"{os.path.dirname(path)}/: this folder is missing from LAYERS in layers.py"]
    problems = []
    for number, line in enumerate((root / path).read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            target = os.path.normpath(match[1])
            if not {target, layer_of(target)} & {layer, *LAYERS[layer]}:
                problems.append(f"{path}:{number}: {layer} may not include {match[1]}")
    return problems


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2]
    files = source_files(root)
    problems = [problem for path in files for problem in check_file(root, path)]
    if not files:
        problems.append(f"{root}: there is no source here")
    for problem in dict.fromkeys(problems):
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
