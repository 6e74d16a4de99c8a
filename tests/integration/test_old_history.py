"""History that profd 0.1.0 wrote opens whole, and is thinned like any other.

old-history/state is the state directory of that release after two runs. The first ran a busy
program, scenes.c and 200 brief processes. The second ended with kill -9. The other files there hold
what that release's own profctl answered.
"""

import json
import shutil
from pathlib import Path

from harness import thinning

FOLDER = Path(__file__).parent / "old-history"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
RANGE = ("--since", "2027-01-04T15:00:00Z", "--until", ANSWERS["until"])
FOREVER = ("--retention", "36500d")


def expect_totals_and_marks(profctl):
    tree = profctl.json("dump", *RANGE)
    assert {root["name"]: root["total_ns"] for root in tree["roots"]} == ANSWERS["totals"]
    assert "damaged" not in profctl("dump", *RANGE).output
    timeline = profctl.json("timeline", "--totals", *RANGE)
    assert timeline["total"]["cpu_ns"] == sum(ANSWERS["totals"].values())
    assert timeline["marks"] == ANSWERS["marks"]
    assert sum(each["count"] or 0 for each in profctl.json("processes", *RANGE)["processes"]
               if each["name"] == "brief") == ANSWERS["brief_count"]
    regions = profctl.json("regions", *RANGE)["regions"]
    assert [(each["name"], each["count"], each["max_ns"]) for each in regions] == [
        (each["name"], each["count"], each["max_ns"]) for each in ANSWERS["regions"]]
    return tree["summary"], regions


def expect_the_same_answers(profctl):
    summary, regions = expect_totals_and_marks(profctl)
    assert (summary["samples"], summary["thinned"]) == (ANSWERS["samples"], 1)
    assert regions == [each | {"merged": 0} for each in ANSWERS["regions"]]
    folded = profctl("dump", "--format", "folded", "--process", "scenes", *RANGE).output
    assert set(folded.splitlines()) == set((FOLDER / "scenes.folded").read_text().splitlines())


def test_it_gives_the_same_answers_at_every_level(testbed, profctl):
    state_dir = shutil.copytree(FOLDER / "state", testbed.socket.with_suffix(".state"))
    (state_dir / "outline.new").write_bytes(b"an outline that a crash interrupted")
    with thinning.blocked(state_dir):
        daemon = testbed.start_daemon(*FOREVER)
        expect_the_same_answers(profctl)
        daemon.stop()
    assert len(thinning.files(state_dir, "ended")) >= 2
    assert [path.name for path in state_dir.iterdir() if path.suffix != ".profd"] == ["heartbeat"]

    daemon = testbed.start_daemon(*FOREVER)
    thinning.await_thinned(state_dir, 2, keeps_detail=True)
    expect_the_same_answers(profctl)
    assert not profctl.json("status")["history_cut_short"]
    daemon.stop()

    testbed.start_daemon(*FOREVER, "--detail-retention", "1s")
    thinning.await_thinned(state_dir, 2)
    summary, _ = expect_totals_and_marks(profctl)
    assert summary["thinned"] > 1
