"""known.py SECONDS SCENE...: runs each scene for that long. The comments state the call graph.

The functions are tiny, so that many samples fall where a frame is half set up or half taken down.
"""

import asyncio  # -> ...
import gc  # -> ...
import sys
import threading
import time  # -> ...

import native  # -> ...

# start -> ..., python_thread | ..., c_thread


class Order:  # -> Order
    def __init__(self, count):
        self.count = count

    def price(self):
        return self.tax() + 1  # -> Order.tax

    def tax(self):
        return self.count * 3 // 7

    @property
    def weight(self):
        return self.count * 5 % 11


def inner(number):
    return number * number % 7


def outer(number):
    first = inner(number)  # -> inner
    return first + 1


def methods(number):
    order = Order(number)  # -> Order.__init__
    price = order.price()  # -> Order.price
    return price + order.weight  # -> Order.weight


def called_back_again(number):
    return number * 3 % 5


def called_back(number):
    native.call_back(called_back_again, 1)  # -> native_call_back, native_invoke, called_back_again


def calls_c(number):
    native.call_back(called_back, number)  # -> native_call_back, native_invoke, called_back


def produce():
    yield 1
    yield 2


def relay():
    yield from produce()  # -> produce


def consume():
    for _ in relay():  # -> relay
        pass


def sort_key(number):
    return -number


def sorts():
    return sorted((2, 3, 1), key=sort_key)  # -> sort_key


def raises():
    raise KeyError


def passes_on():
    raises()  # -> raises


def catches():
    try:
        passes_on()  # -> passes_on
    except KeyError:
        pass


def calls(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for number in range(100):
            outer(number)  # -> outer
            methods(number)  # -> methods
            calls_c(number)  # -> calls_c
            consume()  # -> consume
            sorts()  # -> sorts
            catches()  # -> catches


def thrown_at():
    try:
        yield
    except KeyError:
        for _ in range(10):
            pass


def delegates():
    yield from thrown_at()  # -> thrown_at


def throw(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(100):
            generator = delegates()  # -> delegates
            next(generator)  # -> delegates
            try:
                generator.throw(KeyError)  # -> delegates | 3.8: thrown_at
            except StopIteration:
                pass


def thread_step(number):
    return number * 7 % 3


def python_thread(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for number in range(1000):
            thread_step(number)  # -> thread_step


def c_thread(seconds):
    native.without_gil(seconds)  # -> native_without_gil, native_spin


def threads(seconds):
    started = []
    for target in (python_thread, python_thread, c_thread):
        started.append(threading.Thread(target=target, args=[seconds / 3]))  # -> ...
        started[-1].start()  # -> ...
    while started:
        started.pop().join()  # -> ...


async def fetch():
    for _ in range(200):
        pass
    await asyncio.sleep(0)  # -> ...


async def serve(end):
    while time.thread_time() < end:
        await fetch()  # -> fetch


async def serve_twice(end):
    await asyncio.gather(serve(end), serve(end))  # -> ... | serve


def tasks(seconds):
    both = serve_twice(time.thread_time() + seconds)  # -> serve_twice
    asyncio.run(both)  # -> ..., serve_twice | ..., serve


gc.disable()  # a collection could call the library's finalizers from any line
for scene in sys.argv[2:]:
    globals()[scene](float(sys.argv[1]))  # -> calls | throw | threads | tasks
