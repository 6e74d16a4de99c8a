"""One thread sleeps from the start. Another naps for a moment after each bit of work."""

import threading
import time


def hibernate():
    time.sleep(600)


def early_sleeper():
    hibernate()


def nap():
    time.sleep(0.05)


def napper():
    while True:
        sum(range(10000))
        nap()


early = threading.Thread(target=early_sleeper)
early.start()
time.sleep(0.1)
print("ready", flush=True)
napper()
