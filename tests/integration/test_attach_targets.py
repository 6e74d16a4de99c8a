"""profctl attach by name, label and container, to several at once, and with perf's flags."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import wire
from harness.folded import Profile
from harness.margins import about, margin
from harness.process import wait_until

IN_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


@pytest.fixture
def named(build):
    """A copy of spin under another name."""
    def copy(name):
        if not Path(name).exists():
            shutil.copy(build("spin.c"), name)
        return Path(name).absolute()
    return copy


@pytest.fixture
def start(spawn, named):
    def start(name, seconds=600, **options):
        process = spawn(named(name), seconds, **options)
        process.wait_for_output("ready")
        return process
    return start


@pytest.fixture
def start_idle(spawn):
    """Starts a shell that is called `name`, and runs `script` once its input is closed."""
    def start(name, script="true", **options):
        if not Path(name).exists():
            shutil.copy("/bin/sh", name)
        shell = spawn(f"./{name}", "-c", f"echo ready; read go; {script}", stdin=subprocess.PIPE,
                      **options)
        shell.wait_for_output("ready")
        return shell
    return start


def begin(profctl, *arguments, **options):
    attach = profctl.start("attach", *arguments, **options)
    wait_until(lambda: "Attached to" in attach.errors or attach.poll() is not None, "the start")
    assert "Attached to" in attach.errors, attach.describe()
    return attach


def test_each_way_to_name_processes(daemon, profctl, start):
    one, two, _ = start("shop-one"), start("shop-two"), start("bystander")
    for arguments, expected in [
        (["shop-one"], {"shop-one"}),
        (["shop-*"], {"shop-one", "shop-two"}),
        (["--process", "shop-two"], {"shop-two"}),
        ([one.pid, "shop-two"], {"shop-one", "shop-two"}),
        ([f"{one.pid}\n{two.pid}\n"], {"shop-one", "shop-two"}),
        ([f"-gp{one.pid},{two.pid}", "-F499"], {"shop-one", "shop-two"}),
        (["-t", two.pid, "--call-graph", "dwarf"], {"shop-two"}),
        ([one.pid, two.pid, "--pid", two.pid], {"shop-two"}),
    ]:
        assert profctl.folded("attach", *arguments, "-d", "0.2").processes == expected, arguments


def test_a_pid_that_has_ended_gets_a_warning(daemon, profctl, spawn, start_idle):
    alive, gone, zombie = start_idle("alive"), spawn("true").finish(), spawn("true")
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
    for target in alive.pid, "alive":
        errors = profctl("attach", gone.pid, target, zombie.pid, "-d", "10ms").errors
        assert f"no such process: {gone.pid}, {zombie.pid};" in errors
        assert f"Attached to alive (pid {alive.pid})" in errors
    assert "no process" in profctl("attach", gone.pid, zombie.pid, status=1).only_error()


def test_by_label(daemon, profctl, spawn):
    scripts = {}
    for name in ("billing.py", "mailer.py"):
        Path(name).write_text("print('ready', flush=True)\ninput()\n")
        scripts[name] = spawn("/usr/bin/python3", name, stdin=subprocess.PIPE)
        scripts[name].wait_for_output("ready")
    for pattern in ("billing.py", "python3 billing.py"):
        errors = profctl("attach", pattern, "-d", "10ms").errors
        assert f"Attached to python3 billing.py (pid {scripts['billing.py'].pid})," in errors
        assert "mailer" not in errors
    assert "did you mean 'mailer.py'?" in profctl("attach", "mailer", status=1).only_error()


def test_says_what_it_attached_to(daemon, profctl, start_idle):
    pids = [start_idle("worker").pid for _ in range(5)]
    boss = start_idle("boss")
    done = profctl("attach", "worker", "boss", "-d", "10ms")
    assert f"worker (pids {pids[0]}, {pids[1]}, {pids[2]} and 2 more)" in done.errors
    assert f"boss (pid {boss.pid})" in done.errors
    assert "worker, boss (6 processes)" in done.output


@pytest.mark.statistical
@pytest.mark.parametrize("arguments, seconds", [
    (["parent"], 0.3), (["parent", "par*", "PID"], 0.3), (["-p", "PID"], 0.3),
    (["parent", "--no-children"], 0),
], ids=str)
def test_descendants_count_once(daemon, profctl, start_idle, named, arguments, seconds):
    parent = start_idle("parent", f"{named('parrot')} 0.3; true")
    arguments = [parent.pid if word == "PID" else word for word in arguments]
    attach = profctl.start("attach", *arguments, "--format", "folded")
    wait_until(lambda: profctl.json("status")["current_frequency_hz"] == 999, "999 Hz")
    parent.stdin.close()
    assert Profile.parse(attach.finish().output).of("parrot").seconds == about(seconds, rel=0.3)


@pytest.mark.statistical
def test_lasts_until_the_last_has_exited_and_takes_in_later_ones(daemon, profctl, start_idle,
                                                                 start):
    first, last = start_idle("job-first"), start_idle("job-last")
    attach = begin(profctl, "job-*", "--json", "--process", "job-new")
    first.stdin.close()
    first.finish()
    newcomer = start("job-new", 0.8)
    last.stdin.close()
    summary = json.loads(attach.finish().output)["summary"]
    assert newcomer.poll() is not None
    assert summary["cpu_ns"] == about(0.8e9, rel=0.3) and summary["samples"] > margin(400)


@pytest.mark.statistical
def test_waits_of_several(daemon, profctl, start_idle):
    for name in ("idle-one", "idle-two", "bystander"):
        start_idle(name)
    profile = profctl.folded("attach", "idle-*", "--wall", "-d", "0.5")
    assert profile.processes == {"idle-one", "idle-two"}
    assert profile.of("idle-one").seconds == about(profile.of("idle-two").seconds, rel=0.2)


def test_one_thread(daemon, profctl, spawn):
    script = "import threading as t; t.Thread(target=lambda: print(t.get_native_id()) or spin())"
    python = spawn("/usr/bin/python3", "-uc",
                   f"def spin():\n while True: pass\n{script}.start(); spin()")
    python.wait_for_output("\n")
    tid = int(python.output)
    profctl("attach", "-t", tid, "-d", "0.3", "-o", "a.profd")
    tracks = profctl.json("timeline", "--threads", "-i", "a.profd")["tracks"]
    assert [(track["pid"], track["tid"]) for track in tracks] == [(python.pid, tid)]


def test_what_matches_nothing_gets_the_nearest_name(daemon, profctl, start_idle):
    start_idle("postgres")
    for arguments in (["postgers"], ["postgres", "Postgres"], ["/usr/bin/postgres"]):
        error = profctl("attach", *arguments, status=1).only_error()
        assert f"'{arguments[-1]}'" in error and "did you mean 'postgres'?" in error
    for flag in ("--unit", "--container", "--cgroup"):
        error = profctl("attach", "postgres", flag, "nowhere", status=1).only_error()
        assert f"{flag} 'nowhere'" in error
    assert profctl("attach", "postgres", "--uid", "daemon", status=1).only_error()
    assert not Path("profile.profd").exists()


@pytest.mark.statistical
def test_a_container_is_followed_through_a_restart(daemon, profctl, spawn, named):
    def start(host, program, seconds):
        container = spawn(*IN_NAMESPACE, "--uts", "sh", "-c",
                          f"hostname {host}; exec {named(program)} {seconds}")
        container.wait_for_output("ready")
        return container

    old, _ = start("web", "old", 600), start("db", "bystander", 600)
    assert "did you mean 'web'?" in profctl("attach", "--container", "wbe", status=1).only_error()
    attach = begin(profctl, "--container", "web", "-o", "a.profd")
    assert "old (pid" in attach.errors and "bystander" not in attach.errors
    old.kill()
    old.wait()
    start("web", "new", 0.8).finish()
    attach.terminate()
    attach.finish()
    assert "bystander" not in profctl.folded("export", "-i", "a.profd").processes
    summary = profctl.json("tree", "-i", "a.profd", "--process", "new")["summary"]
    assert summary["cpu_ns"] == about(0.8e9, rel=0.3) and summary["samples"] > margin(400)


def test_never_chooses_itself(daemon, profctl):
    assert "no running process" in profctl("attach", "profctl", status=1).only_error()


def test_a_user_learns_nothing_of_others(daemon, profctl, start_idle, start):
    def refusal():
        return [profctl("attach", name, user="nobody", status=1).only_error()
                for name in ("secret", "secrett")]

    without = refusal()
    secret = start_idle("secret")
    assert refusal() == without and "sudo" in without[0]
    reply = wire.ask(daemon.socket, "nobody", wire.request(4, wire.field(7, wire.field(3, b"x"))))
    assert wire.failure(reply) and b"secret" not in reply

    mine, _ = start("shared", user="nobody"), start("shared")
    done = profctl("attach", "shared", "-d", "0.2", "-o", "a.profd", user="nobody")
    assert f"shared (pid {mine.pid})" in done.errors
    assert "sudo" in profctl("attach", mine.pid, secret.pid, user="nobody", status=1).only_error()
    assert "999" in profctl("attach", "shared", "-F1000", user="nobody", status=1).only_error()


def test_a_process_that_changed_its_user_unsampled(testbed, profctl, spawn):
    testbed.start_daemon("--frequency", 1)
    script = ("import ctypes, os; prctl = ctypes.CDLL(None).prctl; prctl(15, b'turncoat');"
              "os.setuid(65534); prctl(4, 1); print('ready', flush=True); input()")
    turncoat = spawn("/usr/bin/python3", "-c", script, stdin=subprocess.PIPE)
    turncoat.wait_for_output("ready")
    for flags, user in ([["--uid", "nobody"], "root"], [["turncoat"], "nobody"]):
        done = profctl("attach", *flags, "-d", "10ms", "--json", user=user)
        assert f"(pid {turncoat.pid})" in done.errors
    assert profctl("attach", "turncoat", "--uid", "root", status=1).only_error()


def test_a_client_in_a_namespace_chooses_there(daemon, profctl, spawn, start_idle, named):
    start_idle("twin")
    script = f"mkfifo ready; {named('inside')} 30 >ready & read go <ready; "
    script += f"{profctl.path} attach inside -d 0.2 --format folded && {profctl.path} attach twin"
    done = spawn(*IN_NAMESPACE, "sh", "-c", f"{script}; echo $! >pid").finish()
    assert Profile.parse(done.output).processes == {"inside"}
    assert f"inside (pid {int(Path('pid').read_text())})" in done.errors
    assert "no running process matches 'twin'" in done.errors


def test_record_with_a_pid_profiles_it_while_the_command_runs(daemon, profctl, start):
    target = start("target")
    profile = profctl.folded("record", "-F", 499, "-g", "-p", target.pid, "--", "sleep", 0.3)
    assert profile.processes == {"target"} and "inner" in profile.functions
    assert target.poll() is None
    assert profctl.folded("record", "-p", start("brief", 1).pid).processes == {"brief"}


def test_too_many_patterns(daemon, profctl):
    names = [f"name{number}" for number in range(300)]
    assert "256" in profctl("attach", *names, status=1).only_error()


@pytest.mark.parametrize("target, status", [("nginx", 1), ("1", 0)])
def test_a_daemon_that_knows_only_one_pid(testbed, profctl, target, status):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(testbed.socket))
        listener.listen()
        attach = profctl.start("attach", target, "--json")
        with listener.accept()[0] as connection:
            follow = dict(wire.records(connection.recv(4096)))[4]
            assert wire.last(wire.decode(follow), 1) == (0 if status else 1)
            records = wire.field(wire.HEADER, wire.field(1, 1)), wire.field(wire.END, b"")
            connection.sendall(b"".join(wire.varint(len(each)) + each for each in records))
            attach.finish(status)
    assert ("restart profd" in attach.errors) == bool(status)
