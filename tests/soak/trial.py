"""One soak from start to verdict."""

import time
from collections.abc import Iterator

from harness.churn import Churn
from harness.ledger import close_books, read_ledger
from harness.programs import Programs
from harness.testbed import Testbed, copy_binaries, public_folder
from soak.gauges import LABELS, Reading, judge_growth, mean, read_gauges
from soak.load import Load

ROWS = 30
KILL_INTERVAL_SECONDS = 15
REST_SECONDS = 60


def watch(churn: Churn, load: Load, seconds: float) -> tuple[list[Reading], int]:
    """Returns a reading for each second, and how many workers it killed.

    It kills them in the first third only, because a restart would hide their growth.
    """
    readings, killed = [], 0
    row_seconds = max(int(seconds / ROWS), 10)
    start = time.monotonic()
    print("minute", *LABELS, sep="  ")
    for second in range(1, int(seconds) + 1):
        time.sleep(max(start + second - time.monotonic(), 0))
        assert churn.daemon.process.poll() is None, churn.daemon.process.describe()
        assert load.is_sound(), "a program or a well-behaved client has failed"
        readings.append(read_gauges(churn.daemon.pid))
        if second < seconds / 3 and second % KILL_INTERVAL_SECONDS == 0:
            killed += churn.kill_workers()
        if second % row_seconds == 0:
            cells = (f"{value:{len(label)}.1f}"
                     for label, value in zip(LABELS, mean(readings[-row_seconds:])))
            print(f"{second / 60:6.1f}", *cells, sep="  ", flush=True)
    return readings, killed


def judge_rest(churn: Churn) -> tuple[bool, str]:
    deadline = time.monotonic() + REST_SECONDS
    while (leftovers := churn.leftovers()) and time.monotonic() < deadline:
        time.sleep(1)
    return not leftovers, f"descriptors left over once the load has ended: {leftovers or 'none'}"


def judge(churn: Churn, seconds: float) -> Iterator[tuple[bool, str]]:
    testbed, daemon = churn.testbed, churn.daemon
    load = Load(churn)
    readings, killed = watch(churn, load, seconds)
    yield load.stop(), "every program and well-behaved client exited 0"
    yield from judge_growth(readings)
    yield judge_rest(churn)

    status = close_books(testbed.profctl)
    until_ns = time.time_ns()
    yield (status["workers_killed"] <= killed,
           f"workers that ended: {status['workers_killed']}, of {killed} killed on purpose")
    daemon.stop()
    yield True, "the daemon ran throughout, and exited 0"

    # A new daemon has nothing to go by but the disk.
    ledger = read_ledger(testbed.start_daemon().socket, until_ns)
    yield (status["samples_taken"] == ledger.stored + ledger.lost and ledger.lost == status["lost"],
           f"samples: {status['samples_taken']} taken and {status['lost']} lost; "
           f"history has {ledger.stored} stored and {ledger.lost} lost")
    print(f"\nLosses by cause: {status['losses']}\nThe daemon's log:\n{daemon.process.errors}")


def run_trial(seconds: float, frequency_hz: int) -> bool:
    failed = 0
    with public_folder() as folder, Testbed(copy_binaries(folder)) as testbed:
        program = Programs(folder).with_libprofd("churner.c", static=True)
        daemon = testbed.start_daemon("--frequency", frequency_hz, "--max-size", "10G")
        for holds, text in judge(Churn(testbed, daemon, program), seconds):
            print(f"{'ok' if holds else 'FAIL':5} {text}", flush=True)
            failed += not holds
    print(f"Checks failed: {failed}" if failed else "Every check holds.")
    return not failed
