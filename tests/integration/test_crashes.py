"""The harness notices a worker's crash, which profd itself recovers from."""

import os
import signal
import subprocess

import pytest

from harness.process import descendants, is_running, proc_fields, wait_until


@pytest.mark.plain_build  # ASan would catch the signal, and report it
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT])
def test_a_crash_in_a_private_daemons_worker_is_noticed(profctl, build, crash_log, number):
    record = profctl.start("record", "--", "sh", "-c", f"{build('spin.c')} 0.3; echo spun; cat",
                           stdin=subprocess.PIPE)
    record.wait_for_output("spun")
    worker = wait_until(lambda: next((pid for pid in descendants(record.pid)
                                      if proc_fields(pid)["Name"].startswith("profd-")), None),
                        "a worker")
    os.kill(worker, number)
    wait_until(lambda: not is_running(worker), "the worker to end")
    record.stdin.close()
    record.finish()
    with pytest.raises(AssertionError, match=rf"\(pid {worker}\) crashed: {number.name}"):
        crash_log.check(set())
