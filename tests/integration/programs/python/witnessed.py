"""witnessed.py COUNT OUTPUT: interrupts the standard library that many times.

Each time, a signal handler notes the frames that Python itself reports. It then spins in a function
whose name, stop_N, tells the samples of that moment from all others.
"""

import argparse
import ast
import difflib
import fractions
import importlib
import inspect
import io
import json
import pprint
import re
import signal
import sys
import textwrap
import time
import tokenize

STOP = """
def stop_{0}():
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        pass
stop_{0}()
"""
chains = []


def on_alarm(*_):
    chain = []
    frame = sys._getframe().f_back
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        chain.insert(0, (name, code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    chains.append(chain)
    exec(STOP.format(len(chains) - 1), {"time": time})
    if len(chains) < count:
        signal.setitimer(signal.ITIMER_REAL, 0.001)


def use_the_library(source):
    lines = source.splitlines()
    list(difflib.ndiff(lines[:25], [line.replace("e", "a") for line in lines[:25]]))
    ast.dump(ast.parse(source))
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    pprint.pformat(json.loads(json.dumps(tokens[:150], indent=1)))
    re.purge()
    re.compile(tokenize.PseudoToken)
    textwrap.fill(source)
    sum(fractions.Fraction(1, number) for number in range(1, 300))
    importlib.reload(argparse).ArgumentParser().format_help()


count = int(sys.argv[1])
text = inspect.getsource(textwrap)
signal.signal(signal.SIGALRM, on_alarm)
signal.setitimer(signal.ITIMER_REAL, 0.001)
while len(chains) < count:
    use_the_library(text)
with open(sys.argv[2], "w") as output:
    json.dump(chains, output)
