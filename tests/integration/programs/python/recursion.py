"""recursion.py descend|descend_through_c DEPTH: spins below that many calls of the function.

It writes the size of its C stack, in KiB, to the file `stack`.
"""

import sys
import time

import native


def bottom():
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def descend(depth):
    return descend(depth - 1) if depth > 1 else bottom()


def descend_through_c(depth):
    return native.call_back(descend_through_c, depth - 1) if depth > 1 else bottom()


sys.setrecursionlimit(100000)
globals()[sys.argv[1]](int(sys.argv[2]))
with open("/proc/self/status") as status, open("stack", "w") as output:
    output.write(status.read().split("VmStk:")[1].split()[0])
