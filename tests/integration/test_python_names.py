"""Python's functions get their own names, however brief, alike or odd they are."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness.margins import about, margin
from harness.names import run
from harness.pprof import EVAL_LOOP, UNNAMED
from harness.pythons import SCRIPTS, write_script


def unseen(python):
    """The daemon samples pytest too, so pytest's own Python gets a copy with another build-id."""
    if not python.path.samefile(sys.executable):
        return python
    build_id = bytes.fromhex(run("readelf", "--notes", python.path).split("ID: ")[1].split()[0])
    copy = Path(shutil.copy(python.path, ".")).absolute()
    copy.write_bytes(copy.read_bytes().replace(build_id, build_id[::-1]))
    return copy


@pytest.mark.statistical
def test_brief_scripts_are_named_after_they_have_ended(testbed, profctl, spawn, python):
    program = unseen(python)
    testbed.start_daemon("--frequency", 999)
    pids = [spawn(program, write_script(f"job{number}.py", f"job_{number}", 0.05)).finish().pid
            for number in range(20)]
    samples = profctl.pprof("dump", "--show-runtime").where(lambda sample: sample.pid in pids)
    in_python = samples.where(
        lambda sample: sample.python or sample.is_marked or EVAL_LOOP in sample.names)
    unnamed = in_python.where(lambda sample: sample.is_marked or not sample.python)
    named_share = 1 - unnamed.count / in_python.count
    print(f"\n{python.name}, brief scripts: {named_share:.2%} of {in_python.count} samples named")
    assert named_share >= margin(0.99, unnamed)
    for number, pid in enumerate(pids):
        job = samples.through(f"job_{number}")
        assert {sample.pid for sample in job} == {pid}
        assert job.count == about(50, job, rel=0.5)


@pytest.mark.statistical
def test_code_that_reuses_an_address_is_never_misnamed(daemon, profctl, python):
    done = profctl("record", "--frequency", 2999, "-o", "a.profd", "--", "sh", "-c",
                   '"$@" > reuses', "-", python, SCRIPTS / "look_alikes.py", 1)
    reuses = int(Path("reuses").read_text())
    assert reuses > 100, done.describe()
    samples = profctl.pprof("export", "-i", "a.profd")
    checked = 0
    for sample in samples.through("spin").where(lambda sample: not sample.is_marked):
        expect, twin, _ = sample.python[-3:]
        _, name, file, line = expect.name.split("_")
        assert twin[:3] == (f"twin_{name}", f"<twin {file}>", int(line)), sample
        checked += sample.count
    print(f"\n{python.name}, look-alikes: {checked} samples, {reuses} reuses, none misnamed")
    assert checked > margin(500, samples)
    assert samples.share(lambda sample: sample.is_marked) < margin(0.01, samples.not_complete)


@pytest.mark.statistical
@pytest.mark.only_versions(where=lambda python: python.is_supported and python.version >= (3, 13))
def test_a_new_interpreter_does_not_get_the_last_ones_names(profctl, python):
    profctl("record", "-o", "a.profd", "--", python, SCRIPTS / "subinterpreters.py")
    for name in (f"twin_{number}" for number in range(7)):
        samples = profctl.pprof("export", "-i", "a.profd", "--thread", name)
        assert {each for each in samples.functions if each.startswith("twin_")} == {name}
        assert samples.through(name).count > margin(30, samples)


def test_a_path_may_be_of_a_subclass_of_str(profctl, python):
    text = write_script("text", "made", 0.1).read_text()
    samples = profctl.pprof("record", "--", python, "-c", f"""class Path(str): pass
exec(compile({text!r}, Path("/srv/made.py"), "exec"))""")
    assert {sample.python[-1].file for sample in samples.through("made")} == {"/srv/made.py"}


@pytest.mark.statistical
def test_code_made_by_exec_has_its_name_and_line(profctl, python):
    script = write_script("text", "made", 0.2)
    samples = profctl.pprof("record", "--", python, "-c", f"\nexec({script.read_text()!r})")
    assert samples.through("made").count > margin(100, samples)
    for sample in samples.through("made").where(lambda sample: sample.is_complete):
        assert [frame[:3] for frame in sample.python[:2]] == [
            ("<module>", "<string>", 2), ("<module>", "<string>", 6)]
        assert sample.python[2].file == "<string>" and 2 <= sample.python[2].line <= 5


@pytest.mark.statistical
def test_names_and_paths_need_not_be_ascii(daemon, profctl, python):
    # Python stores these with one, two and four bytes for each character.
    words = ["café", "цена", "𠮷田"]
    scripts = {word: write_script(f"{word}.py", word, 0.1) for word in words}
    scripts["latin"] = write_script(os.fsdecode(b"caf\xe9.py"), "latin", 0.1)
    profctl("record", "-o", "a.profd", "--", "sh", "-c", 'for each; do "$0" "$each"; done', python,
            *scripts.values(), env={"PYTHONUTF8": "1"})
    samples = profctl.pprof("export", "-i", "a.profd")
    for word in words:
        assert {sample.python[-1].file for sample in samples.through(word)} == {str(scripts[word])}
    for word in scripts:
        assert samples.through(word).count > margin(50, samples)
        # The text comes from the file, so every byte of its path has arrived.
        assert f"def {word}():" in profctl("source", "-i", "a.profd", word).output


@pytest.mark.statistical
def test_a_flood_of_names_does_not_crowd_out_anothers(testbed, profctl, spawn, python):
    testbed.start_daemon("--frequency", 499)
    script = SCRIPTS / "new_names.py"
    flood = spawn(python, script, 600, 100, 20000)
    flood.wait_for_output("ready")
    modest = spawn(python, script, 2, 1, 0).finish()
    assert flood.poll() is None, flood.describe()
    flood.kill()

    samples = profctl.pprof("dump", "--pid", modest.pid)
    assert not samples.through(UNNAMED)
    spinning = samples.through("spin").where(lambda sample: not sample.is_marked)
    assert spinning.count > margin(0.9 * samples.count, samples)
    for sample in spinning:
        assert re.fullmatch(r"<module>;run_round;link;new_\d+_0_;spin",
                            ";".join(sample.python_names))
    # The flood was large enough to meet a limit.
    assert profctl.pprof("dump", "--pid", flood.pid).through(UNNAMED).count > margin(50)
