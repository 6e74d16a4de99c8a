"""Checks that tests/conftest.py and tally.py hide no fault, by running pytest on small files."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

TESTS = Path(__file__).parents[1]
PREAMBLE = """
import itertools, time
import pytest
from harness.margins import about, margin

recordings = itertools.count(1)

@pytest.fixture(scope="module")
def recording():
    return next(recordings)
"""


def results_of(folder, source):
    """Returns each test's outcomes, as tests/run sees them, and pytest's output."""
    shutil.copy(TESTS / "conftest.py", folder)
    (folder / "test_it.py").write_text(PREAMBLE + textwrap.dedent(source))
    done = subprocess.run([sys.executable, "-m", "pytest", "-c", TESTS.parent / "pytest.ini",
                           "--junit-xml=report.xml", "test_it.py"],
                          cwd=folder, capture_output=True, text=True)
    lines = subprocess.check_output([sys.executable, TESTS / "harness" / "tally.py", "it",
                                     folder / "report.xml", str(done.returncode)], text=True)
    return [tuple(line.split("\tit :: ")) for line in lines.splitlines()], done.stdout


def test_a_missed_margin_gets_one_more_try_with_a_new_recording(tmp_path):
    results, output = results_of(tmp_path, """
        @pytest.mark.statistical
        def test_by_chance(recording):
            assert recording == about(2, abs=0.5)

        @pytest.mark.statistical
        def test_always(recording):
            assert margin(10) < recording <= margin(20)

        @pytest.mark.statistical
        def test_within():
            assert margin(1) <= 1 < margin(2) and 2 > margin(1) and 2 <= margin(2)
    """)
    outcome, cause = results.pop(4)
    assert outcome == "cause" and cause.endswith("3 is not > 10")
    assert results == [("retried", "test_by_chance"), ("passed", "test_by_chance"),
                       ("retried", "test_always"), ("failed", "test_always"),
                       ("passed", "test_within")]
    assert "1 is not == 2" in output and "3 is not > 10" in output


def test_nothing_else_gets_a_second_try(tmp_path):
    results, output = results_of(tmp_path, """
        @pytest.fixture
        def crashes_at_the_end():
            yield
            raise RuntimeError

        @pytest.mark.statistical
        def test_invariant_after_a_miss():
            assert 1 > margin(2)
            assert False

        @pytest.mark.statistical
        def test_crash_after_a_miss(crashes_at_the_end):
            assert 1 > margin(2)

        @pytest.mark.statistical
        def test_no_sample():
            assert 0 > margin(2)

        @pytest.mark.statistical
        @pytest.mark.time_limit(0.1)
        def test_hang():
            time.sleep(600)

        def test_unmarked():
            assert 2 > margin(1)

        def test_skip():
            pytest.skip()
    """)
    assert [outcome for outcome, _ in results] == ["failed", "cause"] * 5 + ["failed"]
    assert "teardown" in results[3][1] and "RuntimeError" in results[3][1]
    assert "still running after" in output and "needs @pytest.mark.statistical" in output
