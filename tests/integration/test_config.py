"""The daemon's settings, from a file as people save it and from flags."""

from pathlib import Path

import pytest

CLEAN = "[profd]\nfrequency = 250\nretention = 90m\nmax-size = 1GiB\n"


@pytest.fixture
def refusal(testbed, spawn):
    def run(*flags, status=1, **options):
        return spawn(testbed.binaries / "profd", "--socket", testbed.socket, "--state-dir", "state",
                     "--config", "/dev/null", *flags, **options).finish(status).only_error()
    return run


def settings(profctl):
    status = profctl.json("status")
    return status["frequency_hz"], status["retention_ns"], status["history_max_bytes"]


@pytest.mark.parametrize("text", [
    CLEAN,
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "# mine\n\n  Frequency=250 Hz \n\tretention = \"1h30m\"  # enough\nmax_size =1g",
    CLEAN.replace(" ", "\u00a0"),
], ids=["clean", "windows", "typed", "pasted"])
def test_a_file_reads_the_same_however_it_was_saved(testbed, profctl, text):
    Path("profd.conf").write_bytes(text.encode())
    testbed.start_daemon("--config", "profd.conf")
    assert settings(profctl) == (250, 5400 * 10**9, 1 << 30)


def test_a_flag_overrides_the_file(testbed, profctl):
    Path("profd.conf").write_text(CLEAN)
    testbed.start_daemon("--config", "profd.conf", "--max-size", "500M")
    assert settings(profctl) == (250, 5400 * 10**9, 500 << 20)


@pytest.mark.parametrize("line, accepted", [
    ("frequency = 0", "from 1 to 10000"),
    ("retention = 24", "with its unit"),
    ("max-size = 1,5G", "500M or 1GiB"),
    ("no-bpf = perhaps", "true or false"),
    ("frequenzy = 99", "frequency, retention"),
    ("frequency 99", "name = value"),
])
def test_a_wrong_setting_is_refused_with_its_place(refusal, line, accepted):
    Path("profd.conf").write_text(f"# settings\r\n\r\n{line}\r\n")
    message = refusal("--config", "profd.conf")
    assert "profd.conf:3: " in message and accepted in message
    assert not Path("state").exists()


def test_a_wrong_flag_is_wrong_usage(refusal):
    assert "--frequency cannot be 'fast'" in refusal("--frequency", "fast", status=2)
    assert "profd --help" in refusal("--frequenzy", 99, status=2)


def test_a_file_that_cannot_be_read(refusal):
    Path("wide.conf").write_text(CLEAN, encoding="utf-16")
    assert "save it as UTF-8" in refusal("--config", "wide.conf")
    assert "No such file" in refusal("--config", "missing.conf")
    assert "Is a directory" in refusal("--config", ".")
    assert "1 MiB limit" in refusal("--config", "/dev/zero")


def test_an_ordinary_user_is_told_to_use_sudo(refusal):
    assert "sudo" in refusal(user="nobody")
