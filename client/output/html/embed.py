"""embed.py PAGE STYLE MODULE... OUTPUT: writes the page, whole, as C.

Inline scripts cannot import one another, so the modules become one, in the order given, and their
top-level names have to differ. The page's policy allows that script and that style by their hashes.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path


def read(path: str) -> str:
    return Path(path).read_text(encoding="utf-8")


def policy_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def definition(name: str, text: str) -> str:
    lines = (",".join(map(str, line)) + "," for line in text.encode().splitlines(keepends=True))
    return "\n".join([f"const unsigned char {name}[] = {{", *lines, "0};\n"])


def main() -> None:
    page, style, *modules, output = sys.argv[1:]
    script = re.sub(r"(?m)^import [^;]*;\n", "", "\n".join(map(read, modules)))
    parts = {"SCRIPT": script, "SCRIPT_HASH": policy_source(script),
             "STYLE": read(style), "STYLE_HASH": policy_source(read(style))}
    start, end = (re.sub(r"@([A-Z_]+)@", lambda match: parts[match[1]], half)
                  for half in read(page).split("@DATA@"))
    Path(output).write_text(definition("page_start", start) + definition("page_end", end))


if __name__ == "__main__":
    main()
