"""renamer.py COUNT: computes for 2 ms under each of that many process names."""

import sys
import time
from pathlib import Path

for number in range(int(sys.argv[1])):
    Path("/proc/self/comm").write_text(f"name{number}")
    end = time.process_time() + 0.002
    while time.process_time() < end:
        pass
