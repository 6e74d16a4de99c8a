"""Python's frames are found wherever Python runs: forked, embedded or in a container."""

from pathlib import Path

import pytest

from harness.call_graph import CallGraph
from harness.margins import margin
from harness.pprof import EVAL_LOOP
from harness.pythons import SCRIPTS, write_script

CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
# The new root has the folders that Python needs, and the file `inside` under the script's path.
IN_NEW_ROOT = """set -e
    mkdir root && mount -t tmpfs tmpfs root
    for folder in /usr /lib /lib64 "$0"; do
        mkdir -p "root$folder" && mount --rbind "$folder" "root$folder"
    done
    mkdir -p root/old "root$PWD" && cp inside "root$2"
    cd root && pivot_root . old && exec "$@"
"""


@pytest.mark.statistical
def test_each_forked_worker_has_its_own_names(testbed, profctl, spawn, python):
    testbed.start_daemon("--frequency", 999)
    pids = map(int, spawn(python, SCRIPTS / "forks.py").finish().output.split())
    history = profctl.pprof("dump")
    for number, pid in enumerate(pids):
        samples = history.where(lambda sample: sample.pid == pid)
        path = ["<module>", "worker", f"task_{number}", "spin"]
        assert {name for name in samples.functions if name.startswith("task_")
                and name[5:].isdigit()} == {path[2]}
        assert samples.share(lambda sample: sample.python_names == path) > margin(0.9, samples)


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda python: python.is_supported and python.library.exists())
@pytest.mark.parametrize("keys", [None, 3, 40], ids=["linked", "loaded", "loaded-after-many-keys"])
def test_a_program_that_embeds_python(profctl, build, python, extension, keys):
    # glibc keeps the first 32 keys in the thread's own structure, and later ones elsewhere.
    loading = [f'-DLIBRARY="{python.library}"', f"-DEARLIER_KEYS={keys}"]
    library = loading if keys else [str(python.library)]
    host = build("python/host.c", *library, f"-Wl,-rpath,{python.library.parent}",
                 compiler=python.compiler)
    script = SCRIPTS / "known.py"
    samples = profctl.pprof("record", "--", host, script, 0.3, "calls", "threads",
                            env={"PYTHONHOME": str(python.prefix)})
    CallGraph(script, python).assert_right(samples)
    assert samples.complete_share > margin(0.98, samples.not_complete)
    assert samples.through("host_works") and not any(
        sample.python for sample in samples.through("host_works"))
    calls = samples.through("calls").where(lambda sample: sample.is_complete)
    assert calls.count > margin(200, samples)
    assert all("host_runs_python" in sample.names[:sample.names.index("calls")] for sample in calls)
    assert samples.through("c_thread").through("native_spin").count > margin(50, samples)


@pytest.mark.statistical
def test_a_container_has_its_own_script(testbed, profctl, spawn, python):
    script = write_script("app.py", "on_the_host", 0.2)
    write_script("inside", "in_the_container", 0.2)
    testbed.start_daemon("--frequency", 999)
    spawn(python, script).finish()
    spawn(*CONTAINER, "sh", "-c", IN_NEW_ROOT, python.prefix, python, script).finish()
    history = profctl.pprof("dump")
    for function in ("on_the_host", "in_the_container"):
        samples = history.through(function)
        assert samples.count > margin(120, history)
        assert {Path(frame.file) for sample in samples for frame in sample.python} == {script}
        assert samples.complete_share > margin(0.98, samples.not_complete)
    assert "def on_the_host" in profctl("source", "on_the_host").output
    assert "on_the_host" not in profctl("source", "in_the_container").output


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda python: not python.is_supported)
def test_another_version_keeps_its_native_frames_and_the_header_says_why(profctl, python):
    profctl("record", "-o", "a.profd", "--", python, write_script("app.py", "work", 0.3))
    samples = profctl.pprof("export", "-i", "a.profd")
    assert not samples.where(lambda sample: sample.python or sample.is_marked)
    assert samples.share(lambda sample: EVAL_LOOP in sample.names) > margin(0.8, samples)
    assert samples.complete_share > margin(0.99, samples.not_complete)
    reason = "profd reads CPython 3.8 to 3.14, and this is {}.{}".format(*python.version)
    assert reason in " ".join(profctl("tree", "-i", "a.profd").output.split())
    summary = profctl.json("functions", "-i", "a.profd")["summary"]
    assert summary["interpreted_unread"] >= samples.through(EVAL_LOOP).count
