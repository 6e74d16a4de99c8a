"""What meson and the .deb install: the units, manual pages, completions and settings."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.margins import margin
from harness.package import BUILD_SECONDS, find_or_build_package
from harness.process import wait_until
from harness.terminal import open_terminal
from harness.testbed import PLAIN_BUILD, public_folder

PACKAGING = Path(__file__).parents[2] / "packaging"

pytestmark = pytest.mark.plain_build


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def install(destdir):
    run("meson", "install", "-C", PLAIN_BUILD, "--no-rebuild", "--destdir", destdir)


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def flags_in(help_text):
    lines = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", help_text, re.M)
    assert lines
    return {flag for line in lines for flag in line if flag}


def verbs_of(profctl):
    verbs = re.findall(r"^  ([a-z][a-z-]*) ", profctl("--help").output, re.M)
    assert "record" in verbs
    return verbs


@pytest.fixture(scope="module")
def destdir():
    with public_folder() as folder:
        install(folder)
        yield folder


@pytest.fixture(scope="module")
def prefix(destdir):
    return next(destdir.rglob("bin/profd")).parents[1]


@pytest.fixture(scope="module")
def package():
    with public_folder() as folder:
        yield find_or_build_package(folder)


@pytest.mark.time_limit(BUILD_SECONDS)
class TestPackage:
    def test_holds_what_meson_installs(self, package, destdir, prefix, testbed):
        for each in package.parent.glob("*.deb"):
            run("dpkg-deb", "--extract", each, testbed.folder)
        packaged = {name.removesuffix(".gz").replace("vendor-completions", "site-functions")
                    for name in files_under(testbed.folder) if "/doc/" not in name}
        installed = {name.replace(str(prefix.relative_to(destdir)), "usr", 1)
                     for name in files_under(destdir)}
        assert packaged == installed

    def test_has_the_programs_version(self, package, profctl):
        version = run("dpkg-deb", "--field", package, "Version")
        assert profctl("--version").output == f"profctl {version}"

    def test_lintian_finds_no_error(self, package):
        assert "E: " not in run("lintian", "--fail-on", "error", *package.parent.glob("*.deb"))

    def test_makes_the_group_and_starts_the_service(self, package):
        script = run("dpkg-deb", "--info", package, "postinst")
        assert re.search(r"systemd-sysusers.*deb-systemd-helper enable 'profd.service'.*"
                         r"deb-systemd-invoke \S+ 'profd.service'", script, re.S)
        assert set(run("dpkg-deb", "--info", package, "conffiles").split()) == {
            "/etc/profd.conf", "/etc/profd-push.conf"}

    def test_leaves_pushing_off(self, package):
        script = run("dpkg-deb", "--info", package, "postinst")
        assert "if deb-systemd-helper debian-installed 'profd-push.service'" in script
        assert not re.search(r"deb-systemd-invoke (?!try-restart).*profd-push", script)


@pytest.mark.parametrize("action, is_kept", [("remove", True), ("upgrade", True), ("purge", False)])
def test_only_purging_deletes_history(testbed, action, is_kept):
    history = testbed.folder / "var/lib/profd"
    history.mkdir(parents=True)
    (history / "segment").touch()
    testbed.spawn(PACKAGING / "debian/profd.postrm", action,
                  env={"DPKG_ROOT": str(testbed.folder)}).finish()
    assert (history.exists(), (history / "segment").exists()) == (is_kept, is_kept)


def test_programs_run_from_a_destdir(prefix, spawn, build):
    process = spawn(prefix / "bin/profctl", "record", "--format", "folded", "--",
                    build("spin.c"), 0.3)
    assert "main;outer;inner" in process.finish().output


def test_pkg_config_finds_the_library(destdir, spawn):
    search = {"PKG_CONFIG_SYSROOT_DIR": str(destdir),
              "PKG_CONFIG_PATH": str(next(destdir.rglob("profd.pc")).parent)}
    flags = spawn("pkg-config", "--cflags", "--libs", "profd", env=search).finish().output.split()
    spawn("gcc", "-D_GNU_SOURCE", PACKAGING.parent / "tests/integration/programs/marked.c",
          *flags).finish()
    folder = next(destdir.rglob("libprofd.so.0")).parent
    spawn("./a.out", "keeps_errno", env={"LD_LIBRARY_PATH": str(folder)}).finish()


def test_installing_again_keeps_the_settings(testbed):
    install(testbed.folder)
    settings = testbed.folder / "etc/profd.conf"
    assert settings.read_text() == (PACKAGING / "profd.conf").read_text()
    settings.write_text("frequency = 49\n")
    install(testbed.folder)
    assert settings.read_text() == "frequency = 49\n"


def test_systemd_accepts_the_units(destdir, prefix, testbed):
    for unit in (prefix / "lib/systemd/system").iterdir():
        text = unit.read_text().replace("ExecStart=", f"ExecStart={destdir}")
        (testbed.folder / unit.name).write_text(text)
    assert run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no",
               "./profd.service", "./profd.socket", "./profd-push.service") == ""
    run("systemd-analyze", "security", "--offline=yes", "--threshold=40", "./profd.service")
    run("systemd-analyze", "security", "--offline=yes", "--threshold=15", "./profd-push.service")


def test_sysusers_makes_the_group(prefix, testbed):
    (testbed.folder / "etc").mkdir()
    run("systemd-sysusers", "--root", testbed.folder, prefix / "lib/sysusers.d/profd.conf")
    assert (testbed.folder / "etc/group").read_text().startswith("profd:")


@pytest.mark.statistical
def test_the_units_capabilities_are_enough(testbed, profctl, build):
    unit = (PACKAGING / "systemd/profd.service.in").read_text()
    names = " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.M)).lower().split()
    kept = ",".join(name.replace("cap_", "+") for name in names)
    testbed.start_daemon(wrapper=["setpriv", "--no-new-privs", f"--bounding-set=-all,{kept}"])
    program = shutil.copy(build("spin.c"), testbed.folder / "spin")
    shutil.chown(program, "nobody")
    os.chmod(program, 0o700)
    profile = profctl.folded("record", "--user", "nobody", "--", program, 0.5)
    assert profile.of("spin").share("main", "outer", "inner") > margin(0.9)


def manual(prefix, page):
    """The words that it sets in bold."""
    text = (prefix / f"share/man/man{page[-1]}/{page}").read_text().replace("\\-", "-")
    return {word for bold in re.findall(r"\\fB(.*?)\\fR", text) for word in bold.split()}


def test_manual_has_every_verb_and_flag(prefix, profctl):
    wanted = set(verbs_of(profctl))
    for verb in verbs_of(profctl):
        wanted |= flags_in(profctl(verb, "--help-all").output)
    assert wanted - manual(prefix, "profctl.1") == set(), "add to packaging/man/profctl.1.scd"


@pytest.fixture
def daemon_help(spawn, testbed):
    return spawn(testbed.binaries / "profd", "--help").finish().output


def test_manuals_have_every_setting(prefix, daemon_help):
    flags = flags_in(daemon_help)
    assert flags - manual(prefix, "profd.8") == set()
    for flag in flags - {"-h", "--help", "--version", "--config"}:
        assert flag[2:] in manual(prefix, "profd.conf.5")
        assert f"{flag[2:]} = " in (PACKAGING / "profd.conf").read_text()


def test_shipped_settings_are_the_defaults(testbed, profctl, daemon_help):
    text = re.sub(r"^#(?=\w)", "", (PACKAGING / "profd.conf").read_text(), flags=re.M)
    settings = dict(re.findall(r"^([\w-]+) = (.*)", text, re.M))
    assert settings.pop("no-bpf") == "false"
    assert set(settings) >= {"socket", "state-dir", "frequency", "retention"}
    for name, value in settings.items():
        assert re.search(rf"--{name}=.*\({re.escape(value)}\)$", daemon_help, re.M)

    def status_with(*flags):
        daemon = testbed.start_daemon(*flags)
        status = profctl.json("status")
        daemon.stop()
        keys = "capture", "frequency_hz", "retention_ns", "history_max_bytes"
        return [status[key] for key in keys]

    Path("uncommented").write_text(text)
    assert status_with("--config", "uncommented") == status_with()


@contextlib.contextmanager
def open_shell(name, testbed, prefix):
    if name == "bash":
        setup = f". {prefix}/share/bash-completion/completions/profctl"
        command = ["bash", "--rcfile", testbed.private / ".zshrc"]
    else:
        setup = f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD"
        command = ["zsh", "--no-globalrcs"]
    (testbed.private / ".zshrc").write_text(f"{setup}\nPATH={prefix}/bin:$PATH\nPS1='ready> '\n")
    with open_terminal(testbed, "env", f"HOME={testbed.private}", *command, rows=80) as terminal:
        terminal.wait_for("ready>")
        yield terminal


COMPLETIONS = {
    "func": "functions",
    "--socket x stat": "--socket x status",
    "tree --inv": "tree --inverted",
    "status --js": "status --json",
    "dump --format fol": "dump --format folded",
    "dump --format=fol": "dump --format=folded",
    "tree --by cont": "tree --by container",
    "tree --by=lab": "tree --by=label",
    "diff --per sec": "diff --per second",
    "tree --no-inl": "tree --no-inline",
    "tree -i sav": "tree -i saved.profd",
    "tree --input=sav": "tree --input=saved.profd",
    "record --user nobod": "record --user nobody",
    "record -- sha256s": "record -- sha256sum",
    "record --wall -- cat sav": "record --wall -- cat saved.profd",
}


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completes(shell, testbed, prefix):
    Path("saved.profd").touch()
    with open_shell(shell, testbed, prefix) as terminal:
        for typed, completed in COMPLETIONS.items():
            terminal.press("C-u", f"profctl {typed}", "Tab")
            terminal.wait_for(f"ready> profctl {completed}")
        assert len(terminal.text.strip().splitlines()) == 1


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_lists_every_verb_and_flag(shell, testbed, prefix, profctl):
    flags = {flag for flag in flags_in(profctl("record", "--help-all").output)
             if flag[1] == "-"}
    for typed, wanted in (("", set(verbs_of(profctl))), ("record --", flags)):
        with open_shell(shell, testbed, prefix) as terminal:
            terminal.press(f"profctl {typed}", "Tab", "Tab")
            wait_until(lambda: wanted <= set(terminal.text.split()), f"a list of {wanted}")
