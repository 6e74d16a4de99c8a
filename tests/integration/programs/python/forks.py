"""Forks three workers, and prints their PIDs. Worker N then defines `task_N`, and spins in it.

The workers' memory is alike, so their three functions have the same address.
"""

import os
import time


def spin():
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def worker(number):
    exec(f"def task_{number}(): spin()", globals())
    globals()[f"task_{number}"]()
    os._exit(0)


spin()
pids = [0] * 3
for number in range(3):
    pids[number] = os.fork() or worker(number)
for pid in pids:
    os.waitpid(pid, 0)
print(*pids)
