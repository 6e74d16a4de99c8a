"""nested-spinner.py DEPTH SECONDS: spinner.c in Python, below DEPTH different functions. Prints the
length of each gap between two readings of the clock, in nanoseconds."""

import sys
import time

GAP_MIN_NS = 1500


def spin(seconds: float) -> list[int]:
    gaps_ns = []
    now_ns = time.monotonic_ns
    last_ns = now_ns()
    end_ns = last_ns + int(seconds * 1e9)
    while last_ns < end_ns:
        before_ns, last_ns = last_ns, now_ns()
        if last_ns - before_ns >= GAP_MIN_NS:
            gaps_ns.append(last_ns - before_ns)
    return gaps_ns


# Each function has a file of its own, so that a profiler can reuse nothing from the frame before.
outermost = spin
for level in range(1, int(sys.argv[1])):
    scope = {"callee": outermost}
    source = f"def level_{level}(seconds):\n    return callee(seconds)"
    exec(compile(source, f"/srv/application/layer_{level}.py", "exec"), scope)
    outermost = scope[f"level_{level}"]
print("gaps", *outermost(float(sys.argv[2])), file=sys.stderr)
