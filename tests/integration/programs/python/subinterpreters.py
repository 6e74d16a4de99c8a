"""Runs look-alike functions, each in a new interpreter. The thread is named after the function."""

import _interpreters

SOURCE = """
import time
def twin_{0}():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        pass
with open("/proc/thread-self/comm", "w") as name:
    name.write("twin_{0}")
twin_{0}()
"""

for turn in range(21):
    interpreter = _interpreters.create("isolated")
    assert not _interpreters.run_string(interpreter, SOURCE.format(turn % 7))
    _interpreters.destroy(interpreter)
