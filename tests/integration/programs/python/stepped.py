"""Enters frames in every way, with a different depth each time, so that stale links are wrong."""

import os
import signal


class Order:
    def __init__(self):
        initialized()

    @property
    def price(self):
        return priced()

    def __del__(self):
        deleted()


def initialized():
    pass


def priced():
    return 1


def deleted():
    pass


def key(item):
    return keyed(item)


def keyed(item):
    return item


def other_key(item):
    return item


def numbers():
    yield 1
    yield 2


def delegate():
    yield from numbers()


def fail():
    raise ValueError


def nested():
    max((1,), key=other_key)


def once():
    Order().price
    max((1, 2), key=key)
    nested()
    for _ in delegate():
        pass
    try:
        fail()
    except ValueError:
        pass


def main():
    for _ in range(100):  # Python specialises the instructions that it has run often.
        once()
    os.kill(os.getpid(), signal.SIGSTOP)
    while True:
        once()


main()
