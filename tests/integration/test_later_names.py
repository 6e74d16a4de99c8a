"""A stripped program is named after it has gone, from files on this machine."""

import os
import pwd
import shutil
from pathlib import Path

import pytest

from harness import saved_files
from harness.large_programs import with_compressed_dwarf
from harness.namespace import bind_mount
from harness.pprof import Samples
from harness.stripped import LINES, Shop, assert_named, assert_nameless, put, run
from harness.stuck_mount import stuck_mount
from harness.terminal import open_terminal
from harness.testbed import public_folder

NOBODY = pwd.getpwnam("nobody").pw_uid


@pytest.fixture(scope="module")
def builds():
    with public_folder() as folder:
        yield folder


@pytest.fixture(scope="module")
def shop(builds):
    return Shop.build(builds / "shop")


@pytest.fixture(scope="module")
def other_build(builds):
    return Shop.build(builds / "other", "-DRATE=5")


@pytest.fixture
def own_path(builds, shop, record_once):
    """Records the stripped program in a.profd, and deletes it. Returns where it was."""
    path = put(shop.stripped, builds / "bin" / "shop")
    record_once("a.profd", path)
    path.unlink()
    yield path
    shutil.rmtree(path.parent)


@pytest.fixture
def export(profctl, own_path):
    def read(*flags, **options):
        done = profctl("export", "-i", "a.profd", "--format", "pprof", *flags, **options)
        return Samples.parse(done.output_bytes), done.errors
    return read


def ran_and_deleted(spawn, program, name="shop", **options):
    path = put(program, name).resolve()
    spawn(path, **options).finish()
    return path


def test_history_is_named_with_no_restart(daemon, profctl, spawn, shop):
    ran_and_deleted(spawn, shop.stripped)
    assert_nameless(profctl.pprof("dump", "--process", "shop"))
    os.unlink("shop")
    put(shop.debug_file, "debug/deep/down/any-name")
    assert_named(profctl.pprof("dump", "--process", "shop", "--debug-dir", "debug"))

    profctl("dump", "--process", "shop", "--debug-dir", "debug", "-o", "named.profd")
    shutil.rmtree("debug")
    assert_named(profctl.pprof("export", "-i", "named.profd"))
    assert_nameless(profctl.pprof("dump", "--process", "shop"))


def test_a_recording_is_named(daemon, profctl, shop):
    put(shop.debug_file, "debug/shop.debug")
    put(shop.stripped, "shop")
    assert_named(profctl.pprof("record", "--debug-dir", "debug", "--", "./shop"))


@pytest.mark.parametrize("kind", ["debug_file", "unstripped", "both", "link", "compressed"])
def test_a_saved_file_is_named_from_a_folder(export, shop, kind):
    if kind == "link":
        os.mkdir("debug")
        os.symlink(shop.debug_file, "debug/x")
    elif kind == "compressed":
        os.mkdir("debug")
        run("objcopy", "--compress-debug-sections", shop.debug_file, "debug/x")
    elif kind == "both":
        put(shop.stripped, "debug/a")
        put(shop.debug_file, "debug/b")
    else:
        put(getattr(shop, kind), "debug/x")
    samples, errors = export("--debug-dir", "debug")
    assert_named(samples)
    assert not errors


def test_a_debug_file_that_keeps_its_binarys_offsets_is_not_read_as_code(export, shop):
    """eu-strip leaves the program headers as they were, so they point into the DWARF."""
    os.mkdir("debug")
    run("eu-strip", "-f", "debug/x", "-o", "unused", shop.unstripped)
    assert_named(export("--debug-dir", "debug")[0])


def test_a_file_that_is_installed_later_is_found(export, shop, own_path):
    """Each step would be hidden by a cache that remembered too much."""
    put(shop.stripped, own_path)
    Path("system").mkdir()
    with bind_mount(Path("system"), "/usr/lib/debug"):
        assert_nameless(export()[0])
        installed = put(shop.debug_file, shop.by_build_id(Path("system")))
        assert_named(export()[0])
        own_path.unlink()
        assert_named(export()[0])
        installed.unlink()
        assert_nameless(export()[0])
    put(shop.unstripped, own_path)
    assert_named(export()[0])


def test_a_debug_link_beside_the_program_is_followed(export, shop, own_path):
    debug_file = put(shop.debug_file, own_path.with_name("shop.dbg"))
    run("objcopy", f"--add-gnu-debuglink={debug_file}", shop.stripped, own_path)
    assert_named(export()[0])


def test_the_second_query_starts_no_worker(profctl, spawn, shop, own_path, testbed):
    put(shop.stripped, own_path)
    put(shop.debug_file, "debug/x")
    Path("bin").mkdir()
    for name in ("profctl", "profd-worker"):
        shutil.copy(testbed.binaries / name, "bin")

    def export():
        done = spawn("bin/profctl", "export", "-i", "a.profd", "--format", "pprof", "--debug-dir",
                     "debug").finish()
        return Samples.parse(done.output_bytes), done.errors

    export()
    os.unlink("bin/profd-worker")
    samples, errors = export()
    assert_named(samples)
    assert not errors

    for file in Path(os.environ["XDG_CACHE_HOME"], "profd").iterdir():
        file.write_bytes(file.read_bytes()[:7])
    samples, errors = export()
    assert_nameless(samples)
    assert "no debug file can be read: profd-worker is neither" in errors


def test_names_come_without_a_cache(export, shop):
    put(shop.debug_file, "debug/x")
    assert_named(export("--debug-dir", "debug", env={"XDG_CACHE_HOME": "/proc/none"})[0])


@pytest.mark.plain_build
def test_dwarf_that_is_too_large_for_the_daemon_is_read(daemon, profctl, shop):
    with_compressed_dwarf(shop.unstripped, Path("large"), 120)
    stored = {"PROFD_STORED_NAMES": "1"}
    assert "does not fit" in profctl("record", "-o", "a.profd", "--", "./large", env=stored).errors
    done = profctl("export", "-i", "a.profd", "--format", "pprof")
    assert_named(Samples.parse(done.output_bytes))
    assert "does not fit" not in done.errors


def test_every_view_has_the_names(profctl, testbed, shop, own_path):
    put(shop.stripped, "debug/binary")
    put(shop.debug_file, "debug/x")
    profctl("functions", "-i", "a.profd", "--debug-dir", "debug", "--save-view", "a.view")
    flags = ("-i", "a.profd", "--view", "a.view")
    for verb in (["tree"], ["functions"], ["callers", "price"], ["export", "--format", "folded"],
                 ["tree", "--focus", "checkout;price"]):
        assert "add_tax" in profctl(*verb, *flags).output, verb
    assert "shop+0x" not in profctl("timeline", *flags).output
    assert "price" in profctl("diff", "a.profd", "a.profd", "--json", "--min", 0, "--debug-dir",
                              "debug").output

    listing = profctl("source", "price", "--asm", *flags).output
    assert f"{LINES['price']} " in listing and "add_tax(); /* line: price */" in listing
    assert " jne " in listing or " jb " in listing

    with open_terminal(testbed, profctl.path, "top", *flags) as terminal:
        terminal.wait_for("add_tax")


def test_top_names_the_processes_that_its_view_file_adds(profctl, testbed, shop, own_path):
    put(shop.debug_file, "debug/x")
    profctl("functions", "-i", "a.profd", "--process", "shop", "--save-view", "a.profd.view")
    with open_terminal(testbed, profctl.path, "top", "-i", "a.profd", "--process", "absent",
                       "--debug-dir", "debug") as terminal:
        terminal.wait_for("add_tax")


def test_live_top_has_the_names(daemon, profctl, spawn, testbed, shop):
    put(shop.debug_file, "debug/x")
    with open_terminal(testbed, profctl.path, "top", "--process", "shop", "--debug-dir",
                       "debug") as terminal:
        spawn(put(shop.stripped, "shop").resolve(), 30)
        assert "shop+0x" not in terminal.wait_for("add_tax")


def test_a_report_of_history_has_source_and_one_of_a_file_gains_none(daemon, profctl, spawn, shop):
    ran_and_deleted(spawn, shop.stripped)
    put(shop.debug_file, "debug/x")
    profctl("dump", "--process", "shop", "-o", "stripped.profd")
    assert "source code of" in profctl("dump", "--process", "shop", "--debug-dir", "debug", "-o",
                                       "a.html").errors
    for name in ("b.html", "b.profd"):
        done = profctl("export", "-i", "stripped.profd", "--debug-dir", "debug", "-o", name)
        assert "source code" not in done.errors
    shutil.move(shop.source, "moved")
    try:
        files = profctl.json("source", "price", "-i", "b.profd")["files"]
    finally:
        shutil.move("moved", shop.source)
    assert files[0]["problem"]


BAD_FILES = {
    "other build": (lambda shop, other: other.debug_file.read_bytes(), "belongs to another build"),
    "cut short": (lambda shop, other: shop.unstripped.read_bytes()[:-900], "is cut short"),
    "not ELF": (lambda shop, other: b"<html>Not found</html>" * 9, "is not an ELF file"),
}


@pytest.mark.parametrize("place", ["own path", "folder", "system"])
@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_wrong_file_costs_a_warning(export, shop, other_build, own_path, kind, place):
    make, warning = BAD_FILES[kind]
    Path("debug").mkdir()
    path = {"own path": own_path, "folder": Path("debug/shop.debug"),
            "system": shop.by_build_id(Path("debug"))}[place]
    put(make(shop, other_build), path)
    if place == "system":
        with bind_mount(Path("debug"), "/usr/lib/debug"):
            samples, errors = export()
    else:
        samples, errors = export(*["--debug-dir", "debug"] * (place == "folder"))
    assert_nameless(samples)
    assert any(path.name in line and warning in line for line in errors.splitlines()), errors


def test_a_good_file_beside_wrong_ones_is_used(export, shop, other_build):
    put(shop.unstripped.read_bytes()[:-900], "debug/a")
    put(other_build.debug_file, "debug/shop.debug")
    put(shop.debug_file, "debug/z")
    samples, errors = export("--debug-dir", "debug")
    assert_named(samples)
    assert not errors


def test_copies_of_the_binary_do_not_hide_its_debug_file(export, shop):
    for release in range(20):
        put(shop.stripped, f"debug/releases/{release}/shop")
    put(shop.debug_file, "debug/symbols/x")
    assert_named(export("--debug-dir", "debug")[0])


def test_split_dwarf_is_found_among_that_of_many_builds(daemon, profctl):
    """The builds are private, so only --debug-dir reaches the file beside the binary."""
    shop = Shop.build(Path("builds/z"), "-gsplit-dwarf")
    [other] = Shop.build(Path("other"), "-gsplit-dwarf", "-O1").unstripped.parent.glob("*.dwo")
    for build in range(20):
        put(other, f"builds/{build}/{other.name}")
    Path("builds").chmod(0o700)
    profctl("record", "-o", "a.profd", "--", put(shop.stripped, "bin/shop"))
    assert_named(profctl.pprof("export", "-i", "a.profd", "--debug-dir", "builds"))


def test_spoiled_dwarf_gives_symbols_and_a_warning(export, shop):
    Path("noise").write_bytes(b"\xee" * 500)
    os.mkdir("debug")
    run("objcopy", "--update-section", ".debug_info=noise", shop.debug_file, "debug/x")
    samples, errors = export("--debug-dir", "debug")
    assert samples.through("price").count and "add_tax" not in samples.functions
    assert "debug/x has no lines" in errors or "no lines or inlined functions for shop" in errors


def test_a_folder_that_names_nothing_or_is_missing_is_reported(profctl, export, other_build):
    put(other_build.debug_file, "debug/x")
    assert "no file under --debug-dir has the build-id" in export("--debug-dir", "debug")[1]
    for wrong in ("missing", "debug/x", ""):
        done = profctl("tree", "-i", "a.profd", "--debug-dir", wrong, status=2)
        assert "--debug-dir takes a folder" in done.only_error()


def test_a_file_that_the_user_may_not_read_is_reported_and_tried_again(profctl, spawn, shop,
                                                                       own_path):
    shutil.chown(put(shop.debug_file, "debug/x"), group=4321)
    os.chmod("debug/x", 0o640)
    os.chmod("a.profd", 0o644)
    os.mkdir("cache")
    shutil.chown("cache", "nobody")

    def export(groups):
        return spawn("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--groups", groups,
                     profctl.path, "export", "-i", "a.profd", "--format", "pprof", "--debug-dir",
                     "debug", env={"XDG_CACHE_HOME": os.path.abspath("cache")}).finish()

    assert f"but you may not read {os.path.abspath('debug/x')}" in export(NOBODY).errors
    assert_named(Samples.parse(export(4321).output_bytes))


def test_a_module_without_a_build_id_is_never_renamed(daemon, profctl, spawn):
    shop = Shop.build(Path("build"), "-Wl,--build-id=none")
    path = ran_and_deleted(spawn, shop.stripped)
    profctl("dump", "--process", "shop", "-o", "a.profd")
    put(shop.unstripped, path)
    done = profctl("export", "-i", "a.profd", "--format", "pprof", "--debug-dir", "build")
    assert_nameless(Samples.parse(done.output_bytes))
    assert "shop (no build-id)" in done.errors and "-Wl,--build-id" in done.errors


def test_another_users_file_at_the_path_names_nothing(export, shop, own_path):
    os.chown(put(shop.unstripped, own_path), NOBODY, -1)
    samples, errors = export()
    assert_nameless(samples)
    assert f"it belongs to user {NOBODY}" in errors


def test_a_claimed_build_id_names_only_its_claimant(daemon, profctl, spawn, shop):
    """Another user's program has the build-id of root's, and names of its own."""
    forged = Shop.build(Path("forged"), f"-Wl,--build-id=0x{shop.build_id}", "-Dprice=forged")
    for build, name, user in ((shop, "shop", "root"), (forged, "fake", "nobody")):
        path = put(build.stripped, name).resolve()
        shutil.chown(path, user)
        spawn(path, user=user).finish()
    profctl("dump")
    shutil.chown(put(forged.unstripped, "fake"), "nobody")
    for _ in ("from the file", "from the cache"):
        assert "forged" in profctl.pprof("dump", "--process", "fake").functions
        assert "forged" not in profctl.folded("dump").of("shop").functions
        assert "forged" not in profctl.pprof("dump", "--process", "shop").functions


def test_a_private_file_names_no_program_that_another_user_ran(daemon, profctl, spawn, shop):
    ran_and_deleted(spawn, shop.stripped, "mine")
    ran_and_deleted(spawn, shop.stripped, "theirs", user="nobody")
    put(shop.debug_file, "debug/x").chmod(0o600)
    assert_named(profctl.pprof("dump", "--process", "mine", "--debug-dir", "debug"))
    done = profctl("dump", "--process", "theirs", "--debug-dir", "debug", "--format", "pprof")
    assert_nameless(Samples.parse(done.output_bytes))
    assert f"user {NOBODY}, who owns or ran the program, may not read it" in done.errors


def test_a_saved_file_reaches_only_public_regular_files(export, shop, own_path):
    put(shop.unstripped, own_path).chmod(0o700)
    samples, errors = export()
    assert_nameless(samples)
    assert "it is private" in errors
    assert_named(export("--debug-dir", own_path.parent)[0])

    own_path.unlink()
    os.mkfifo(own_path)
    assert "it is not a regular file" in export()[1]
    saved_files.replace_text("a.profd", own_path, "/dev/zero")
    assert "it is not a regular file" in export()[1]


def test_a_build_id_cannot_lead_out_of_the_debug_folder(export, shop):
    put(shop.debug_file, "x.debug")
    saved_files.replace_text("a.profd", shop.build_id, "../../../../.." + os.path.abspath("x"))
    samples, errors = export()
    assert_nameless(samples)
    assert "x.debug" not in errors


@pytest.mark.parametrize("path", ["mount/program", "links/up/../link/program"])
def test_a_hung_mount_at_the_path_costs_a_warning(testbed, export, shop, own_path, path):
    os.makedirs("links/real")
    os.symlink("real/.", "links/up")
    os.symlink(testbed.folder / "mount", "links/link")
    put(shop.debug_file, "debug/x")
    with stuck_mount(testbed, shop.unstripped, "everything") as mount:
        saved_files.replace_text("a.profd", own_path, testbed.folder / path)
        mount.begin_to_fail()
        assert "program is not read: it is on a FUSE mount" in export()[1]
        assert_named(export("--debug-dir", "debug")[0])
        assert not mount.unanswered


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-fuse-ld=lld",)])
@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
def test_a_profile_of_the_first_release_is_named(daemon, profctl, flags, strip):
    """Its addresses differ from its offsets by 0, by 0x400000 and by 0x1000."""
    shop = Shop.build(Path("build"), *flags)
    run("objcopy", strip, shop.unstripped, "shop")
    profctl("record", "-o", "a.profd", "--", "./shop", 0.15)
    saved_files.drop_segments("a.profd")
    os.unlink("shop")
    put(shop.debug_file, "debug/x")
    assert_named(profctl.pprof("export", "-i", "a.profd", "--debug-dir", "debug"))


def test_one_line_says_what_lacks_names_and_what_to_do(profctl, export, own_path):
    advice = profctl("functions", "-i", "a.profd").errors
    assert len(advice.splitlines()) == 1
    assert "of the time lacks names, in shop: give --debug-dir" in advice
    assert not profctl("processes", "-i", "a.profd").errors

    saved_files.replace_text("a.profd", own_path, "/usr/bin/shop")
    for release, expected in {
        "ID=debian": "`find-dbgsym-packages /usr/bin/shop` lists, set DEBUGINFOD_URLS=https://",
        "ID=fedora": "`dnf debuginfo-install /usr/bin/shop`, set DEBUGINFOD_URLS=https://",
        'ID=rocky\nID_LIKE="rhel centos fedora"': "`dnf debuginfo-install /usr/bin/shop`, or give",
        "ID=unheard-of": "install the debug packages, or give",
    }.items():
        with bind_mount(put(release.encode(), "os-release"), os.path.realpath("/etc/os-release")):
            assert expected in export()[1]

    saved_files.replace_text("a.profd", "/usr/bin/shop", "/usr/bin/$(reboot)\x1b[2J")
    advice = export()[1]
    assert "\x1b" not in advice and "FILE" in advice
