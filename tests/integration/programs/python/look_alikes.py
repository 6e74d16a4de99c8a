"""look_alikes.py SECONDS: compiles, runs and frees functions that differ as little as can be.

There are eight: two names, in two files, with the call on one of two lines. Each is called by a
lasting function that says which it is, such as `expect_a_x_2`. Prints how many times a function got
the address of a different one.
"""

import gc
import itertools
import random
import sys
import time

KINDS = list(itertools.product("ab", "xy", (2, 3)))


def spin():
    for _ in range(10000):
        pass


def run(name, file, line):
    space = {"spin": spin}
    source = f"def twin_{name}():" + "\n" * (line - 1) + " spin()"
    exec(compile(source, f"<twin {file}>", "exec"), space)
    twin = space.pop(f"twin_{name}")
    globals()[f"expect_{name}_{file}_{line}"](twin)
    return id(twin.__code__)


for kind in KINDS:
    exec("def expect_{}_{}_{}(twin): twin()".format(*kind))
gc.freeze()
owners, reuses = {}, 0
end = time.thread_time() + float(sys.argv[1])
while time.thread_time() < end:
    kind = random.choice(KINDS)
    address = run(*kind)
    reuses += owners.get(address, kind) != kind
    owners[address] = kind
    gc.collect()  # without the GIL, only a collection frees code
print(reuses)
