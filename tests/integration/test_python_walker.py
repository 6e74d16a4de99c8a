"""BPF's walk of Python's frames, without a kernel: its table of layouts, and every instruction at
which a sample can land."""

import re
import sys
from collections import Counter
from pathlib import Path

from harness.pythons import SCRIPTS

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/runtimes"))
from python_layouts import format_row, read_layout  # noqa: E402

TABLE = (ROOT / "daemon/capture/bpf/python/layout-table.h").read_text()
STEPS = 30_000
PATHS = ("__init__;initialized", "price;priced", "__del__;deleted", "key;keyed", "nested;other_key",
         "delegate;numbers", "fail")


def test_the_table_has_this_pythons_layout(python):
    assert format_row(read_layout(python.path)) in TABLE


def test_a_version_is_told_by_its_sizes():
    rows = [dict(re.findall(r"\.(\w+) = (\d+)", row)) for row in re.findall(r"{\.[^}]*}", TABLE)]
    by_signature = {}
    for row in rows:
        del row["minor"]
        signature = tuple(row.get(key) for key in ("object_type", "code_bytes", "frame_words"))
        assert by_signature.setdefault(signature, row) == row
        assert int(row["state_thread_id"]) in range(136, 136 + 6 * 8, 8)
    assert len(by_signature) >= 8


def test_no_instruction_shows_a_wrong_chain(python, build, spawn):
    stepper = build("python/stepper.c", f"-I{ROOT}", f"-I{ROOT}/common/arch/x86-64",
                    "-fno-strict-aliasing", "-Wno-unknown-pragmas")
    lines = spawn(stepper, STEPS, python, SCRIPTS / "stepped.py").finish().output.splitlines()
    statuses = Counter(line.split()[1] for line in lines)
    print(python.name, dict(statuses))
    walked = [line.split() for line in lines if line.split()[1] != "torn"]
    assert {int(minor) for minor, _, _ in walked} == {8 if python.version == (3, 9) else
                                                      python.version[1]}

    legal = {";".join(frames[:depth]) for path in PATHS
             for frames in [f"-;<module>;main;once;{path}".split(";")]
             for depth in range(3, len(frames) + 1)}
    assert {chain.replace("Order.", "") for _, _, chain in walked} == legal
    # The script does little but enter eval loops, and 3.12 links one over some 20 instructions.
    assert statuses["torn"] < STEPS / 100
