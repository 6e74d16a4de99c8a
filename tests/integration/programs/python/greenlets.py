"""greenlets.py SECONDS: two greenlets take turns. The comments state the call graph."""

import sys
import time  # -> ...

from greenlet import greenlet  # -> ...

# start -> ping | pong


def ping_work():
    for _ in range(2000):
        pass


def pong_work():
    for _ in range(2000):
        pass


def ping():
    while time.thread_time() < end:
        ping_work()  # -> ping_work
        second.switch()


def pong():
    while True:
        pong_work()  # -> pong_work
        first.switch()


end = time.thread_time() + float(sys.argv[1])
first, second = greenlet(ping), greenlet(pong)
first.switch()
