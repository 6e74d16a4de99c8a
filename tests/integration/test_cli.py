"""profctl's manners: saved profiles, the shape of its output, and what it says to bad input."""

import os
import socket
from pathlib import Path

import pytest

from harness.folded import Profile
from harness.testbed import Testbed, public_folder

VERBS = ["record", "attach", "dump", "export", "tree", "functions", "status"]


@pytest.fixture(scope="module")
def saved(binaries, build):
    with public_folder() as folder:
        with Testbed(binaries) as testbed:
            testbed.profctl("record", "-o", folder / "split.profd", "--", build("split.c"), 1)
        (folder / "split.profd").chmod(0o644)
        yield folder / "split.profd"


@pytest.fixture
def impostor(testbed):
    """Listens where the daemon would."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(testbed.socket))
        listener.listen()
        yield listener


def nodes(roots):
    for node in roots:
        yield node
        yield from nodes(node["children"])


def test_help_lists_the_verbs_and_each_has_its_own(profctl):
    overview = profctl("--help").output
    for verb in VERBS:
        assert verb in overview
        assert f"profctl {verb}" in profctl(verb, "--help").output


@pytest.mark.parametrize("arguments", [
    ["frobnicate"], ["record"], ["record", "--"], ["attach"], ["export"],
    ["status", "extra"], ["dump", "--no-such-flag"], ["dump", "--since"], ["dump", "--pid", "x"],
    ["dump", "-o", "a.jpeg"], ["tree", "--depth", "deep"], ["tree", "--min", "-1"],
    ["status", "--socket", "/" + "long" * 30],
], ids=lambda arguments: " ".join(arguments)[:30])
def test_wrong_usage(profctl, arguments):
    assert profctl(*arguments, status=2).only_error().startswith("profctl: ")


@pytest.mark.parametrize("text", ["teatime", "25:61", "10 parsecs", "2026-13-45", "1e999s"])
def test_an_unreadable_time(profctl, text):
    assert text in profctl("dump", "--since", text, status=2).only_error()


@pytest.mark.parametrize("verb", ["dump", "tree", "functions", "status"])
def test_no_daemon(profctl, verb):
    error = profctl(verb, status=1).only_error()
    assert "profd is not running" in error and "systemctl start profd" in error


def test_no_daemon_mentions_the_profile_that_is_here(profctl):
    Path("profile.profd").touch()
    assert "-i profile.profd" in profctl("tree", status=1).only_error()


def test_the_socket_flag_wins_over_the_variable(daemon, profctl):
    elsewhere = {"PROFD_SOCKET": "nothing-here"}
    assert profctl.json("status", "--socket", daemon.socket, env=elsewhere)["pid"] == daemon.pid


@pytest.mark.parametrize("arguments", [["status"], ["dump"], ["record", "touch", "ran"]], ids=str)
@pytest.mark.parametrize("reply, says", [(b"", "hung up"), (b"\x20\x0a", "hung up"),
                                         (b"\xff" * 8, "damaged"),
                                         (b"\x08\x2a\x06\x0a\x04\x1b[2J", "[2J")])
def test_a_reply_that_is_none(impostor, profctl, arguments, reply, says):
    client = profctl.start(*arguments)
    with impostor.accept()[0] as connection:
        connection.sendall(reply)
    error = client.finish(1).only_error()
    assert says in error and "\x1b" not in error
    assert not os.listdir()


def test_the_tree_adds_up(profctl, saved):
    tree = profctl.json("tree", "-i", saved)
    assert set(tree["summary"]) >= {"samples", "cpu_ns", "off_cpu_ns", "incomplete", "lost",
                                    "own_processes_only"}
    assert sum(root["total_ns"] for root in tree["roots"]) == tree["summary"]["cpu_ns"]
    for node in nodes(tree["roots"]):
        assert node["total_ns"] == node["self_ns"] + sum(c["total_ns"] for c in node["children"])
    assert {node["module"] for node in nodes(tree["roots"]) if node["name"] == "work"} == {"split"}


def test_functions_tree_and_folded_agree(profctl, saved):
    functions = {each["name"]: each for each in profctl.json("functions", "-i", saved)["functions"]}
    tree = list(nodes(profctl.json("tree", "-i", saved)["roots"]))
    folded = profctl.folded("export", "-i", saved)
    for name in ("main", "sixty", "thirty", "ten", "work"):
        total_ns = functions[name]["total_ns"]
        assert total_ns == sum(node["total_ns"] for node in tree if node["name"] == name)
        assert total_ns / 1e9 == pytest.approx(folded.through(name).seconds, abs=1e-4)


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_the_tree_fits_the_terminal(profctl, saved, columns):
    text = profctl("tree", "-i", saved, env={"COLUMNS": str(columns), "LANG": "C.UTF-8"}).output
    assert text.index("sixty") < text.index("thirty")
    assert max(map(len, text.splitlines())) <= columns


def test_a_saved_profile_needs_no_privilege_and_survives_export(profctl, saved):
    profctl("export", "-i", saved, "-o", "copy.profd", user="nobody")
    profctl("export", "-i", "copy.profd", "-o", "copy.folded", user="nobody")
    copy = Profile.parse(Path("copy.folded").read_text())
    assert set(copy.stacks) == set(profctl.folded("export", "-i", saved).stacks)


def test_a_moment_splits_a_file_in_two(profctl, saved):
    whole, before, after = (profctl.json("tree", "-i", saved, *flags)["summary"]["samples"]
                            for flags in ([], ["--until", "+0.6s"], ["--since", "+0.6s"]))
    assert before + after == whole and before and after


@pytest.mark.parametrize("content", [b"", b"main;work 12\n", bytes(100), b"\x7fELF" * 50],
                         ids=["empty", "folded", "zeros", "binary"])
def test_a_file_that_is_not_a_profile(profctl, content):
    Path("a.profd").write_bytes(content)
    assert "a.profd" in profctl("tree", "-i", "a.profd", status=1).only_error()


@pytest.mark.parametrize("path", ["missing.profd", "/tmp"])
def test_a_file_that_cannot_be_read(profctl, path):
    assert path in profctl("tree", "-i", path, status=1).only_error()


@pytest.mark.parametrize("part", [0.05, 0.5, 0.95])
def test_a_file_that_is_cut_short(profctl, saved, part):
    content = saved.read_bytes()
    Path("a.profd").write_bytes(content[:int(len(content) * part)])
    assert "cut short" in profctl("tree", "-i", "a.profd", status=1).errors


def test_a_file_that_lacks_its_last_byte_gives_its_samples(profctl, saved):
    Path("a.profd").write_bytes(saved.read_bytes()[:-1])
    done = profctl("tree", "-i", "a.profd", status=1)
    assert "sixty" in done.output and "cut short" in done.errors


@pytest.mark.parametrize("path", ["missing/a.folded", "closed/a.folded", "folder.folded"])
def test_an_unwritable_output(profctl, saved, path):
    Path("closed").mkdir(0o755)
    Path("folder.folded").mkdir()
    assert path in profctl("export", "-i", saved, "-o", path, user="nobody", status=1).only_error()


def test_a_failed_write_leaves_the_earlier_file(profctl, spawn, saved):
    Path("a.profd").write_text("earlier")
    done = spawn("prlimit", "--fsize=200", "env", "--ignore-signal=XFSZ", profctl.path, "export",
                 "-i", saved, "-o", "a.profd")
    assert "a.profd" in done.finish(1).only_error()
    assert os.listdir() == ["a.profd"] and Path("a.profd").read_text() == "earlier"


@pytest.mark.parametrize("arguments", [["tree"], ["functions", "--json"],
                                       ["export", "--format", "folded"]], ids=str)
def test_a_full_standard_output_is_a_failure(profctl, saved, arguments):
    with open("/dev/full", "w") as full:
        done = profctl(*arguments, "-i", saved, stdout=full, status=1)
    assert "No space left" in done.only_error()
