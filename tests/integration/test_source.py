"""profctl source: which lines took the time, and which files it will read to show them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.margins import about, margin
from harness.programs import SOURCES
from harness.terminal import open_terminal

TEXT = (SOURCES / "lines.c").read_text()
SECRET = "the secret {\n" * 100


def number_of(comment):
    return TEXT[:TEXT.index(f"/* {comment} */")].count("\n") + 1


def shares(answer, key):
    return {line["line"]: line[key] / answer["total_ns"]
            for line in answer["files"][0]["lines"]}


def texts(answer):
    return {line["line"]: line["text"] for line in answer["files"][0]["lines"]}


def compile_here(*flags, content=TEXT.encode(), compiler="gcc"):
    """With relative paths, as most builds have."""
    Path("src").mkdir(exist_ok=True)
    Path("src/lines.c").write_bytes(content)
    shutil.copy(SOURCES / "spin.h", "src")
    subprocess.run([compiler, "-O2", "-g", *flags, "src/lines.c", "-o", "lines"], check=True)


@pytest.fixture
def record(profctl):
    return lambda *flags, seconds=0.05: profctl(
        "record", "-o", "saved.profd", *flags, "--", "./lines", seconds)


@pytest.fixture
def source(profctl):
    return lambda *arguments, **options: profctl.json(
        "source", "-i", "saved.profd", *arguments, **options)


@pytest.mark.statistical
def test_lines_have_their_known_shares(record, source):
    compile_here()
    record(seconds=0.4)
    answer = source("two_lines")
    total = shares(answer, "total_ns")
    assert total[number_of("seventy")] == about(0.7, abs=0.07)
    assert total[number_of("thirty")] == about(0.3, abs=0.07)
    assert list(total) == list(range(7, number_of("end of two_lines") + 1))
    assert sum(total.values()) == pytest.approx(1)

    answer = source("caller")
    for comment in ("inlined call", "last of loop"):
        assert shares(answer, "total_ns")[number_of(comment)] == about(0.5, abs=0.1)
        assert shares(answer, "self_ns")[number_of(comment)] < margin(0.05)

    answer = source("inlined")
    assert shares(answer, "self_ns")[number_of("inlined work")] == about(0.5, abs=0.15)
    assert shares(answer, "total_ns")[number_of("last of inlined")] == about(0.5, abs=0.15)

    total = shares(source("recursive"), "total_ns")
    for comment in ("recursion", "bottom"):
        assert margin(0.95) < total[number_of(comment)] <= 1


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_instructions_add_up_and_name_their_calls(record, source, compiler):
    compile_here(compiler=compiler)
    record(seconds=0.1)
    for name, target, comment in [("caller", "callee", "last of loop"),
                                  ("inlined", "callee", "last of inlined"),
                                  ("split_in_two", "rare", "cold call")]:
        answer = source(name, "--asm")
        code = answer["instructions"]
        assert sum(each["total_ns"] for each in code) == answer["total_ns"]
        assert any(each["target"] == target and each["total_ns"] and
                   each["line"] == number_of(comment) for each in code)
    code = source("two_lines", "--asm")["instructions"]
    assert {each["line"] for each in code if each["target"] == "clock_gettime@plt"} == {
        number_of("seventy"), number_of("thirty")}


def test_instructions_need_the_build_that_ran(record, profctl, source):
    compile_here()
    record()
    Path("old").mkdir()
    shutil.move("lines", "old")
    compile_here("-O1")
    refused = profctl("source", "-i", "saved.profd", "two_lines", "--asm", status=1)
    assert "is not the build that ran" in refused.errors and "Instructions" not in refused.output
    assert source("two_lines", "--asm", "--source-path", "old")["instructions"]


def test_a_saved_file_carries_its_source(record, profctl, source):
    compile_here()
    assert "holds the source code of" in record().errors
    before = texts(source("two_lines"))
    Path("src/lines.c").write_text("edited\n" * 100)
    profctl("export", "-i", "saved.profd", "-o", "saved.profd")
    assert texts(source("two_lines")) == before and "seventy" in before[number_of("seventy")]

    bare = profctl("export", "-i", "saved.profd", "-o", "saved.profd", "--no-source")
    assert "source code" not in bare.errors
    shown = profctl("source", "-i", "saved.profd", "two_lines")
    assert "edited" in shown.output and "newer than the binary" in shown.errors
    assert "source code" not in profctl("export", "-i", "saved.profd", "-o", "again.profd").errors


@pytest.mark.statistical
def test_moved_source(record, profctl, source):
    compile_here()
    record("--no-source")
    shutil.move("src", "moved")
    assert "--source-path" in profctl("source", "-i", "saved.profd", "two_lines").errors
    answer = source("two_lines")
    assert shares(answer, "total_ns")[number_of("seventy")] > margin(0.4)
    assert set(texts(answer).values()) == {None}
    assert "seventy" in texts(source("two_lines", "--source-path", "moved"))[number_of("seventy")]
    profctl("source", "-i", "saved.profd", "two_lines", "--source-path", "nowhere", status=2)


def test_a_function_in_two_files(record, source):
    compile_here(content=TEXT.replace("        SPIN(seconds * 0.15)",
                                      '#line 500 "other.def"\nSPIN(seconds * 0.15)').encode())
    record()
    files = source("two_lines")["files"]
    assert [Path(each["path"]).name for each in files] == ["lines.c", "other.def"]
    assert files[1]["lines"][0]["total_ns"] > 0


def test_no_debug_information(record, profctl, source):
    compile_here("-g0")
    record()
    assert "build with -g" in profctl("source", "-i", "saved.profd", "two_lines").errors
    answer = source("two_lines", "--asm")
    assert answer["files"] == [] and answer["instructions"]
    assert answer["without_line"]["total_ns"] == answer["total_ns"]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_source_as_people_save_it(testbed, record, profctl, source, line_end):
    content = TEXT.encode().replace(b"\n", line_end).replace(b"    ", b"\t")
    compile_here(content=b"\xef\xbb\xbf" + content.replace(b"seventy", b"caf\xe9 \x1b[2J"))
    record()
    assert texts(source("two_lines"))[number_of("seventy")].endswith("/* café \x1b[2J */")
    with open_terminal(testbed, profctl.path, "source", "-i", "saved.profd", "two_lines") as screen:
        shown = screen.wait_for("exit status 0")
    assert "│         SPIN(seconds * 0.35); /* café \\x1b[2J */\n" in shown
    assert "█" in shown and "\\x0d" not in shown


def private_file(path):
    path.write_text(SECRET)
    path.chmod(0o600)


def in_private_folder(path):
    Path("private").mkdir(0o700)
    Path("private/file").write_text(SECRET)
    path.symlink_to("../private/file")


def huge(path):
    path.write_text(SECRET)
    os.truncate(path, 17 << 20)


@pytest.mark.parametrize("replace, reason", [
    (private_file, "may not read it"),
    (in_private_folder, "may not read it"),
    (os.mkfifo, "not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    (lambda path: path.symlink_to("/proc/self/status"), "not a regular file"),
    (huge, "larger than"),
])
def test_paths_that_the_binary_chose(record, source, replace, reason):
    compile_here()
    shutil.chown("lines", "nobody")
    Path("src/lines.c").unlink()
    replace(Path("src/lines.c"))
    record()
    answer = source("two_lines")
    assert set(texts(answer).values()) == {None} and reason in answer["files"][0]["problem"]


def test_private_source_is_for_its_owner_and_never_on_a_files_word(record, source):
    compile_here()
    Path("src/lines.c").chmod(0o600)
    record()
    assert all(texts(source("two_lines")).values())
    record("--user", "nobody")
    assert not any(texts(source("two_lines")).values())
    record("--no-source")
    assert not any(texts(source("two_lines")).values())
    assert all(texts(source("two_lines", "--source-path", "src")).values())
