"""Serves orders at a steady pace. Once the file argv[1] exists, each one is also audited."""

import os
import sys
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def audit():
    spin(0.012)


def serve():
    spin(0.001)
    if os.path.exists(sys.argv[1]):
        audit()


print("ready", flush=True)
while True:
    serve()
    time.sleep(0.01)
