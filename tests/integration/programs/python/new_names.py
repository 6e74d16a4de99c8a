"""new_names.py SECONDS DEPTH NAME_BYTES: runs function after function that nobody has seen before.

Each round makes a chain of DEPTH functions, `new_ROUND_LEVEL_xxx`, and spins below it for 2 ms.
"""

import itertools
import sys
import time


def spin():
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        for _ in range(100):
            pass


def link(chain):
    return chain.pop()(chain) if chain else spin()


def renamed(name):
    names = {"co_name": name, "co_filename": f"/{name}.py"}
    if sys.version_info >= (3, 11):
        names["co_qualname"] = name
    return type(link)(link.__code__.replace(**names), globals())


def run_round(number, depth, name_bytes):
    link([renamed(f"new_{number}_{level}_".ljust(name_bytes, "x")) for level in range(depth)])


print("ready", flush=True)
end = time.thread_time() + float(sys.argv[1])
for number in itertools.count():
    run_round(number, int(sys.argv[2]), int(sys.argv[3]))
    if time.thread_time() > end:
        break
