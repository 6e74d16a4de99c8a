"""invoices.py SECONDS: uses that much CPU time, at the end of a known chain of calls."""

import sys
import time


class Invoice:
    def total(self):
        total = 0
        for item in range(20000):
            total += item * item
        return total


def send_invoices(seconds):
    deadline = time.thread_time() + seconds
    while time.thread_time() < deadline:
        Invoice().total()


send_invoices(float(sys.argv[1]))
