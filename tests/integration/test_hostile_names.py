"""One program gives a hostile name to all that it can, and every output keeps it as text."""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.faults import Cued
from harness.folded import Profile
from harness.process import wait_until
from harness.programs import SOURCES
from harness.stuck_mount import stuck_mount
from harness.terminal import open_terminal
from harness.testbed import Testbed

# A task's name has room for the first 15 bytes. U+009B starts a control sequence, as ESC [ does.
NAME = b"_\x1b]2;x\x07\nEVIL\xff%n\r\xc2\x9b\xe2\x80\xae\"\\</script><!--%s"
FILE_NAME = os.fsdecode(NAME.replace(b"/", b"|"))
# Holds the place of the sources' folder in the debug data.
BLANK = "/" + "x" * 200
ACTIVE = set("\x1b\x07\r\x9b\u202e")
VIEWS = [
    ["tree"], ["tree", "--inverted"], ["functions"], ["callers", "*EVIL*script*"],
    ["callers", "run"], ["callers", "*"], ["callers", "EVIL"], ["source", "*EVIL*script*"],
    ["source", "run", "--asm"], ["timeline"], ["timeline", "--threads"], ["processes"],
    ["processes", "--libraries"], ["regions"], ["tree", "--region", "none"],
    ["tree", "--since", "mark:none"], ["tree", "--since", "exec:none"],
]


def expect_inert(data, what):
    text = data.decode()
    assert not ACTIVE & set(text), what
    assert "\nEVIL" not in text, what


@pytest.fixture(scope="module")
def saved(binaries, build):
    with Testbed(binaries) as testbed:
        folder = testbed.folder / FILE_NAME
        (folder / "faults").mkdir(parents=True)
        shutil.copy(SOURCES / "spin.h", folder)
        source = (SOURCES / "faults/ill-named.c").read_bytes()
        (folder / "faults/ill-named.c").write_bytes(
            source.replace(b"SPIN(0.15);", b"SPIN(0.15); // " + NAME.replace(b"\n", b"")))
        built = build.with_libprofd("faults/ill-named.c", f"-fdebug-prefix-map={SOURCES}={BLANK}")
        program = folder / FILE_NAME
        subprocess.run([b"objcopy", b"--redefine-sym", b"inner=" + NAME, built, program],
                       check=True)
        padded = os.fsencode(folder).rjust(len(BLANK), b"/")
        program.write_bytes(program.read_bytes().replace(BLANK.encode(), padded)
                            .replace(b"\0inner\0", b"\0\x1b\nEV\xff\0"))
        done = testbed.profctl("record", "--frequency", 999, "-o", "a.profd", "--", program,
                               os.fsdecode(NAME))
        expect_inert(done.output_bytes + os.fsencode(done.errors), "record")
        yield testbed.folder / "a.profd"


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_text_views(profctl, saved, locale):
    shown = b""
    for view in [*([*view, "-i", saved] for view in VIEWS), ["diff", saved, saved]]:
        done = profctl(*view, status=None, env={"LC_ALL": locale, "COLUMNS": "400"})
        assert done.returncode in (0, 1, 2) and "nknown option" not in done.errors, done.describe()
        expect_inert(done.output_bytes + os.fsencode(done.errors), view)
        shown += done.output_bytes
    assert b"%n" in shown and b"</script>" in shown


def test_json_views(profctl, saved):
    for view in [*([*view, "-i", saved] for view in VIEWS), ["diff", saved, saved]]:
        done = profctl(*view, "--json", status=None)
        expect_inert(done.output_bytes + os.fsencode(done.errors), view)
        assert done.returncode in (0, 1, 2), done.describe()
        assert done.returncode or json.loads(done.output_bytes)
    [region] = profctl.json("regions", "-i", saved)["regions"]
    assert region["name"] == NAME.decode(errors="replace")


def test_exports(profctl, saved):
    for name in "a.folded", "a.firefox.json", "a.html", "a.pb.gz":
        expect_inert(os.fsencode(profctl("export", "-i", saved, "-o", name).errors), name)
    for name in "a.folded", "a.firefox.json", "a.html":
        expect_inert(Path(name).read_bytes(), name)
    assert set(Profile.parse(Path("a.folded").read_text()).through("main").roots) == {"_start"}
    assert b"EVIL" in Path("a.firefox.json").read_bytes()
    json.loads(Path("a.firefox.json").read_bytes())
    assert "<!--%s" not in Path("a.html").read_text()
    assert b"EVIL\xff" not in gzip.decompress(Path("a.pb.gz").read_bytes())


def test_top(testbed, profctl, saved):
    with open_terminal(testbed, profctl.path, "top", "-i", saved) as screen:
        screen.wait_for("q quit")
        for key in "123456t":
            screen.press(key)
            assert "\nEVIL" not in screen.wait_for("EVIL")


def test_the_daemons_log(testbed, build):
    with stuck_mount(testbed, build("faults/on-cue.c"), "everything", FILE_NAME) as mount:
        program = Cued(testbed, mount.folder / "0", 0.1)
        mount.begin_to_fail()
        daemon = testbed.start_daemon()
        program.spin()
        wait_until(lambda: re.search("warning.*EVIL", daemon.process.errors),
                   "a warning that names it")
    expect_inert(os.fsencode(daemon.process.errors), "log")
