"""What a sample takes on disk, over two minutes of the five workloads mixed, at 999 Hz."""

from collections.abc import Iterator

from bench import perf
from bench.fixture import Bench, bytes_in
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
        stored_bytes, thinned_bytes = (bytes_in(daemon.state_dir, each)
                                       for each in ("*", "*_level[1-9]-*"))
        recording = perf.Recording(testbed, testbed.folder / "run")
        testbed.spawn(*perf.record(recording.path, 999, *perf.MODES[perf.DWARF_64K]),
                      *workloads.IN_A_ROW).finish()
        ours, theirs = stored_bytes / samples, recording.bytes_per_sample()
    yield Row(f"bytes a sample, of {samples:,}", ours, "B", at_most=32)
    yield Row("of those, in thinned levels", thinned_bytes / samples, "B")
    yield Row(f"bytes a sample, {perf.DWARF_64K}", theirs, "B", decimals=0)
    yield Row("that over profd's", theirs / ours, "x", at_least=200, decimals=0)
