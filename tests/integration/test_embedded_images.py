"""ELF images that begin inside another file: libraries in archives, and appended to programs."""

import shutil
from pathlib import Path

import pytest

from harness import wire
from harness.margins import margin
from harness.mounts import LARGE_BYTES, held_files, mounted
from harness.names import run
from harness.process import wait_until
from harness.true_stacks import assert_true_roots

PAGE_BYTES = 4096
SECONDS = 0.1
pytestmark = pytest.mark.statistical


@pytest.fixture
def image(build):
    def build_image(name, *flags):
        return build("files/image.c", "-shared", "-fPIC", "-nostdlib", f"-DNAME={name}",
                     f"-Wl,-e,{name}_entry", *flags)
    return build_image


def append(archive, *members):
    """Appends each file at a page boundary, after a header as in a zip. Returns the offsets."""
    offsets = []
    with open(archive, "ab") as out:
        for member in members:
            out.write(b"PK\3\4")
            out.write(bytes(-out.tell() % PAGE_BYTES))
            offsets.append(out.tell())
            out.write(Path(member).read_bytes())
    return offsets


def assert_named(samples, *names):
    for name in names:
        own = samples.through(f"{name}_work")
        assert own.count > margin(0.6 * samples.count / len(names), (name, samples))
        for sample in own:
            at = sample.names.index(f"{name}_work")
            assert sample.is_complete and sample.names[at - 2:at] == ["main", f"{name}_entry"]
            assert sample.frames[at].file.endswith("image.c") and sample.frames[at].line


def test_each_library_of_an_archive_has_its_own_names(daemon, profctl, build, image):
    run("objcopy", "--only-keep-debug", image("linked"), "linked.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=linked.debug", image("linked"), "linked.so")
    members = {"plain": image("plain"), "lld": image("lld", "-fuse-ld=lld"),
               "packed": image("packed", "-gz"), "linked": "linked.so",
               "merged": image("merged", "-Wl,-z,noseparate-code")}
    offsets = append("app.apk", *members.values())
    assert_named(profctl.pprof("record", "--", build("files/image-loader.c"), SECONDS, "app.apk",
                               *offsets), *members)


def test_a_module_has_the_build_id_and_segments_of_its_image(testbed, spawn, build, image):
    daemon = testbed.start_daemon("--frequency", 999)
    library = image("known", f"-Wl,--build-id=0x{'7e' * 20}", "-Wl,-Ttext-segment=0x30000")
    spawn(build("files/image-loader.c"), SECONDS, "app.jar", *append("app.jar", library)).finish()
    [code] = [line.split() for line in run("readelf", "-lW", library).splitlines() if "R E" in line]
    reply = wire.ask(daemon.socket, "root", wire.history_request())
    assert b"7e" * 20 in reply
    assert ",".join(f"{int(code[column], 16):x}" for column in (1, 4, 2)).encode() in reply


@pytest.mark.parametrize("place", ["root", "mount"])
@pytest.mark.parametrize("size", ["small", "large"])
def test_images_appended_to_a_program_or_in_an_archive(daemon, profctl, build, image, place, size):
    flags = [f"-DPADDING_BYTES={LARGE_BYTES}"] if size == "large" else []
    with mounted(Path("mount")) as mount:
        folder = mount if place == "mount" else Path()
        program = Path(shutil.copy(build("files/image-loader.c"), folder / "loader")).resolve()
        for outer in program, folder / "app.zip":
            offsets = append(outer, image("first"), image("second", *flags), image("third"))
            assert_named(profctl.pprof("record", "--", program, SECONDS, outer, *offsets),
                         "first", "second", "third")
        wait_until(lambda: not any(str(mount.resolve()) in path for path in held_files(daemon.pid)),
                   "the mount to be free")


def test_code_after_an_image_does_not_get_its_names(daemon, profctl, build, image):
    """The second member is a copy of the first whose header is no longer that of ELF."""
    Path("raw").write_bytes(b"\0" + image("only").read_bytes()[1:])
    _, offset = append("app.zip", image("only"), "raw")
    profile = profctl.folded("record", "--", build("files/image-loader.c"), SECONDS, "app.zip",
                             offset).of("image-loader")
    assert not {"only_work", "only_entry"} & profile.functions
    assert profile.whole_share < margin(0.3)
    assert_true_roots(profile)
