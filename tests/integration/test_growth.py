"""The part of tests/soak that needs no measuring: what churn leaves behind, and the books."""

import contextlib
import time

import pytest

from harness.churn import Churn
from harness.ledger import close_books, read_ledger
from harness.process import wait_until


@pytest.fixture
def churn(testbed, build):
    return Churn(testbed, testbed.start_daemon("--frequency", 999),
                 build.with_libprofd("churner.c", static=True))


def wear(churn):
    for _ in range(3):
        for scene in ("stacks", "code", "marks") * 4:
            churn.run_new_binary(scene, 0.02)
        churn.misbehave()
        churn.kill_workers()
    churn.run(churn.testbed.profctl.path, "record", "--wall", "--", churn.program, "stacks", 0.05)


def test_churn_leaves_no_descriptor_behind(churn):
    wear(churn)
    with contextlib.suppress(AssertionError):
        wait_until(lambda: not churn.leftovers(), "descriptors to be closed", 45)
        return
    assert not churn.leftovers()


@pytest.mark.threads
def test_history_accounts_for_every_sample(churn, testbed, profctl):
    wear(churn)
    churn.overrun_rings()
    # Enough to fill a segment's dictionary.
    churn.run(churn.program, "deep", 0.5)
    status = close_books(profctl)
    until_ns = time.time_ns()
    churn.daemon.stop()

    ledger = read_ledger(testbed.start_daemon().socket, until_ns)
    assert ledger.stored == status["samples_stored"] > 0
    assert ledger.lost == status["lost"] > 0
    assert ledger.stored + ledger.lost == status["samples_taken"]
