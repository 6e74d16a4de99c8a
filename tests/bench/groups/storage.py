"""What a sample takes on disk, over two minutes of the five workloads mixed, at 999 Hz."""

from collections.abc import Iterator

from bench.fixture import Bench
from bench.table import Row
from harness import workloads

SECONDS = 120


def measure(bench: Bench) -> Iterator[Row]:
    with bench.testbed() as testbed:
        daemon = testbed.start_daemon("--frequency", 999)
        workloads.run_mixed(testbed, SECONDS)
        testbed.profctl("dump", "--since", "1s")  # waits for the names
        samples = testbed.profctl.json("status")["samples_stored"]
        daemon.stop()
        stored_bytes = sum(path.stat().st_size for path in daemon.state_dir.iterdir())
    yield Row(f"bytes a sample, of {samples:,}", stored_bytes / samples, "B", at_most=32)
