"""layers.py finds the includes that point the wrong way. This needs neither root nor a build."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path


def check(includes: dict[str, str]) -> tuple[int, list[str]]:
    """Runs layers.py on a tree in which each file has one include, on its second line."""
    with tempfile.TemporaryDirectory() as root:
        for name, target in includes.items():
            file = Path(root, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f'#include <glib.h>\n#include "{target}"\n')
        done = subprocess.run([sys.executable, Path(__file__).with_name("layers.py"), root],
                              capture_output=True, text=True)
    return done.returncode, (done.stdout + done.stderr).splitlines()


class LayersTest(unittest.TestCase):
    def test_includes_of_lower_layers_pass(self):
        self.assertEqual(check({
            "common/stream/a.c": "proto/a.pb-c.h",
            "worker/names/a.c": "worker/elf/a.h",
            "daemon/modules/files/a.c": "daemon/capture/bpf/a.h",
            "daemon/modules/a.c": "worker/protocol/a.h",
            "daemon/main.c": "daemon/server/a.h",
            "client/output/html/a.c": "client/present/a.h",
            "client/libprofd/a.c": "common/mark-ring.h",
            "tests/unit/a.c": "daemon/server/a.h",
        }), (0, []))

    def test_a_wrong_include_is_printed_with_its_file_and_line(self):
        self.assertEqual(
            check({"daemon/os/a.c": "daemon/server/b.h"}),
            (1, ["daemon/os/a.c:2: daemon/os/ may not include daemon/server/b.h"]))

    def test_each_kind_of_wrong_include_fails(self):
        for name, target in [
            ("common/a.h", "worker/protocol/a.h"),
            ("worker/a.c", "daemon/os/a.h"),
            ("worker/names/a.c", "worker/rules/a.h"),
            ("worker/rules/a.c", "worker/arch/x86-64/a.h"),
            ("daemon/modules/a.c", "worker/elf/a.h"),
            ("daemon/server/a.c", "daemon/config.h"),
            ("daemon/os/a.c", "daemon/os/../server/a.h"),
            ("daemon/os/a.c", "../server/a.h"),
            ("daemon/main.c", "client/filter/a.h"),
            ("client/filter/a.c", "client/model/a.h"),
            ("client/output/json/a.c", "client/output/text/a.h"),
            ("client/output/html/a.c", "client/source/a.h"),
            ("client/libprofd/a.c", "common/clock.h"),
        ]:
            with self.subTest(name=name, target=target):
                status, lines = check({name: target})
                self.assertEqual(status, 1)
                self.assertRegex(lines[0], f"^{name}:2: .* may not include")

    def test_a_folder_that_the_table_lacks_fails(self):
        for folder in "daemon/new", "client/output/new", "common/new", "new":
            with self.subTest(folder=folder):
                self.assertEqual(
                    check({f"{folder}/a.c": "common/clock.h", f"{folder}/a.h": "common/clock.h"}),
                    (1, [f"{folder}/: this folder is missing from LAYERS in layers.py"]))

    def test_an_empty_tree_fails(self):
        self.assertEqual(check({})[0], 1)


if __name__ == "__main__":
    unittest.main()
