"""A process's label tells it from its namesakes, and nothing else of its arguments is kept."""

import contextlib
import io
import os
import re
import secrets
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest
import zstandard

from harness import wire
from harness.faults import expect_health
from harness.margins import margin
from harness.namespace import bind_mount
from harness.process import descendants, wait_until
from harness.saved_files import MAGIC_BYTES

PYTHON = "/usr/bin/python3"
USER = "nobody"
AS_USER = ["setpriv", "--reuid", USER, "--regid", "nogroup", "--clear-groups"]
BUSY = "import time\nprint('ready', flush=True)\nwhile time.process_time() < {}: pass\n"
ROLES = {"checkpointer", "background writer", "walwriter", "autovacuum launcher",
         "logical replication launcher"}


@pytest.fixture
def daemon(testbed):
    return testbed.start_daemon("--frequency", 999)


@pytest.fixture
def secret():
    return "s" + secrets.token_hex(6)


def write(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)


def described(profctl, pid, **options):
    listed = profctl.json("processes", "--pid", pid, **options)["processes"]
    return next((each for each in listed if each["pid"] == pid), {})


def wait_for_label(profctl, pid, label):
    wait_until(lambda: described(profctl, pid).get("label") == label, f"the label {label}")


def wait_for_role(daemon, profctl, pid, label):
    """A server that sleeps has no samples, but attaching to it puts its entry in history."""
    def is_stored():
        profctl("attach", pid, "--duration", "0.2s", status=None)
        return f"{label}\0".encode() in wire.ask(daemon.socket, "root", wire.history_request())

    wait_until(is_stored, f"the label {label}")


def stored_bytes(daemon):
    """Stops the daemon. Returns its last reply, its log, and all its files, also decompressed."""
    found = wire.ask(daemon.socket, "root", wire.history_request())
    daemon.stop()
    found += daemon.process.errors.encode()
    for file in filter(Path.is_file, daemon.state_dir.rglob("*")):
        content = file.read_bytes()
        found += content
        if file.suffix == ".profd":
            plain = zstandard.ZstdDecompressor().stream_reader(
                io.BytesIO(content[MAGIC_BYTES:]), read_across_frames=True).read()
            assert plain
            found += plain
    return found


def assert_kept(daemon, labels, secret):
    found = stored_bytes(daemon)
    # Once in the reply, and once in the segment.
    assert [label for label in labels if found.count(f"{label}\0".encode()) < 2] == []
    assert secret.encode() not in found


def test_interpreters(daemon, spawn, secret):
    for name in "a.py", "b.py", "c.js", "d.sh", "e.pl", "f.lua":
        write(name, "")
    write("direct.py", f"#!{PYTHON} -S\n")
    write("through-env.js", "#!/usr/bin/env node\n")
    write("long-name-of-a-script", "#!/bin/sh -e\n")
    write("Main.java", "class Main { public static void main(String[] words) {} }")
    spawn("javac", "-cp", f"{secret}.java", "Main.java").finish()
    with zipfile.ZipFile("shop.jar", "w") as jar:
        jar.write("Main.class")
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Main\n")
    class_path = ":".join(f"/{secret}/{number}.jar" for number in range(3000)) + ":."

    labelled = {
        "python3 a.py": [PYTHON, "-S", "-X", secret, f"-X{secret}", "a.py", secret],
        "python3 b.py": [PYTHON, "-S", "--", f"{secret}/../b.py", "-m", secret],
        "python3 -m this": [PYTHON, "-Sm", "this", secret],
        "python3 direct.py": ["./direct.py", secret],
        "node c.js": ["node", "-C", secret, f"--conditions={secret}", "c.js", secret],
        "node through-env.js": ["./through-env.js", secret],
        "bash d.sh": ["env", f"KEY={secret}", "bash", "--rcfile", secret, "d.sh", secret],
        "sh long-name-of-a-script": ["./long-name-of-a-script", secret],
        "perl e.pl": ["perl", "-I", secret, "e.pl", secret],
        "luajit f.lua": ["luajit", "f.lua", secret],
        "java Main": ["java", f"-Dkey={secret * 50}", "-cp", class_path, "Main", secret],
        "java shop.jar": ["java", "--add-reads", f"{secret}=a", "-jar", "shop.jar", secret],
    }
    Path(secret).mkdir()
    for command in labelled.values():
        spawn(*command).finish()
    write("arguments", "Main")
    for command in ([PYTHON, "-Sc", f"'{secret}'", secret], [PYTHON, "-S", "-", secret],
                    [PYTHON, "--unknown", secret],
                    ["sh", "-c", secret, secret], ["bash", "-s", secret], ["bash", "-o", secret],
                    ["node", "--eval=1", secret], ["perl", "-e", secret],
                    ["java", "@arguments", secret], ["true", secret],
                    ["bash", "-c", f"exec -a python3 true {secret}"]):
        spawn(*command).finish(None)
    assert_kept(daemon, ["javac Main.java", *labelled], secret)


def test_compilers_and_linkers(daemon, spawn, secret):
    for name in "parser.cc", "lexer.c", "late.c", f"{secret}.h":
        write(name, "" if secret in name else "int main() {}")
    write("boot.s", "")
    options = ["-D", f"{secret}.c", "-include", f"{secret}.h", "-MD", "-MF", f"{secret}.c"]
    folders = [f"-I/{secret}/some/folder/{number}" for number in range(500)]
    spawn("g++", *options, "parser.cc", f"-Wl,-rpath,{secret}", "-o", "shop").finish()
    spawn("gcc", *folders, "-c", "late.c", "-o", f"{secret}.o").finish()
    spawn("clang", "-fno-integrated-cc1", "-fuse-ld=lld", *options, "lexer.c", "-o", "x").finish()
    spawn("as", "-o", f"{secret}.o", "boot.s").finish()
    assert_kept(daemon, ["g++ parser.cc", "cc1plus parser.cc", "collect2 shop", "ld shop",
                         "cc1 late.c", "clang lexer.c", "ld.lld x", "as boot.s"], secret)


@pytest.mark.statistical
def test_brief_processes_have_their_label_from_their_exec_on(daemon, profctl, spawn):
    write("brief.pl", "")
    spawn("sh", "-c", "for i in $(seq 200); do perl brief.pl; done").finish()
    listed = profctl.json("processes", "--process", "perl")["processes"]
    execs = [each for process in listed for each in process["execs"] if each["name"] == "perl"]
    assert {each["label"] for each in execs} == {"perl brief.pl"}
    profile = profctl.folded("dump", "--process", "perl", "--by", "label")
    assert profile.of("perl brief.pl").seconds / profile.seconds > margin(0.98)


def test_a_child_inherits_the_label_and_an_exec_ends_it(daemon, profctl, spawn, build):
    write("forks.py", "import os, sys\nchild = os.fork()\n" + BUSY.format(0.1) +
          "if child: print(os.wait()[0], flush=True); os.execv(sys.argv[1], ['spin', '0.1'])")
    parent = spawn(PYTHON, "forks.py", build("spin.c")).finish()
    [child] = [int(word) for word in parent.output.split() if word.isdigit()]
    assert described(profctl, child)["label"] == "python3 forks.py"
    after = described(profctl, parent.pid)
    assert [each["label"] for each in after["execs"]] == ["python3 forks.py", "spin"]
    assert after["label"] == "spin"


def test_a_new_name_keeps_the_label(daemon, profctl, spawn, secret):
    write("server.js", "process.title = 'shop'; for (let i = 0; i < 1e8; i++);")
    found = described(profctl, spawn("node", "server.js", secret).finish().pid)
    assert (found["name"], found["label"]) == ("shop", "node server.js")


def test_processes_that_are_older_than_the_daemon(testbed, profctl, spawn, secret):
    write("old.py", f"#!{PYTHON}\n" + BUSY.format(60))
    write("renamed.py", "open('/proc/self/comm', 'w').write('other')\n" + BUSY.format(60))
    old = {"python3 old.py": spawn("./old.py", secret),
           "python3 renamed.py": spawn(PYTHON, "-X", secret, "renamed.py"),
           "python3": spawn(PYTHON, "-c", BUSY.format(60), secret)}
    for process in old.values():
        process.wait_for_output("ready")
    daemon = testbed.start_daemon()
    for label, process in old.items():
        wait_for_label(profctl, process.pid, label)
    assert_kept(daemon, ["python3 old.py"], secret)


def test_a_command_line_that_is_too_long_for_bpf(daemon, profctl, spawn):
    write("late.py", BUSY.format(60))
    options = ["-X", "x" * 400] * 100
    wait_for_label(profctl, spawn(PYTHON, *options, "late.py").pid, "python3 late.py")


def test_an_exec_whose_records_were_lost(daemon, profctl, spawn, build):
    write("before.py", BUSY.format(0.05) +
          f"import os; input(); os.execv('{PYTHON}', ['python3', 'after.py'])")
    write("after.py", "print('again', flush=True)\n" + BUSY.format(60))
    process = spawn(PYTHON, "before.py", stdin=subprocess.PIPE)
    wait_for_label(profctl, process.pid, "python3 before.py")
    daemon.process.send_signal(signal.SIGSTOP)
    spawn(build("faults/flood-rings.c")).finish()
    process.stdin.write(b"\n")
    process.stdin.close()
    process.wait_for_output("again")
    daemon.process.send_signal(signal.SIGCONT)
    wait_for_label(profctl, process.pid, "python3 after.py")


@pytest.mark.threads
def test_a_command_line_that_cannot_be_read_holds_up_nothing(testbed, profctl, spawn, build):
    os.mkfifo("fifo")
    write("old.py", BUSY.format(60))
    old = spawn(PYTHON, "old.py")
    old.wait_for_output("ready")
    with contextlib.ExitStack() as mounts:
        for stuck in [spawn("sleep", 60, user=USER) for _ in range(5)]:
            mounts.enter_context(bind_mount(Path("fifo"), f"/proc/{stuck.pid}/cmdline"))
        testbed.start_daemon()
        wait_for_label(profctl, old.pid, "python3 old.py")
        old.kill()
        expect_health(testbed, build)


def test_anothers_ancestor_has_no_label(daemon, profctl, spawn, secret):
    write(f"{secret}.sh", '"$@"; :')
    write("mine.py", "import os; print(os.getpid())\n" + BUSY.format(0.1))
    pid = int(spawn("sh", f"{secret}.sh", *AS_USER, PYTHON, "mine.py").finish().output.split()[0])
    assert described(profctl, pid)["ancestors"][0]["label"] == f"sh {secret}.sh"
    own = described(profctl, pid, user=USER)
    assert (own["label"], own["ancestors"][0]["label"]) == ("python3 mine.py", "sh")
    assert secret.encode() not in wire.ask(daemon.socket, USER, wire.history_request())


def test_a_child_never_has_its_parents_role(daemon, profctl, spawn, build):
    spawn(build("processes/titled.c", name="nginx"), "room" * 10).finish()
    profile = profctl.folded("dump", "--by", "label")
    assert set(profile.through("as_nothing").processes) == {"nginx"}
    assert set(profile.through("as_master").processes) - {"nginx"} == {"nginx: master"}
    assert set(profile.through("as_worker").processes) - {"nginx"} == {"nginx: worker"}


def test_nginx(testbed, daemon, profctl, spawn, secret):
    write(f"{secret}.conf", "daemon off; worker_processes 2; pid nginx.pid; events {}")
    master = spawn("/usr/sbin/nginx", "-p", testbed.folder, "-c", f"{secret}.conf", "-e", "stderr")
    wait_until(lambda: len(descendants(master.pid)) == 2, "the workers")
    wait_for_role(daemon, profctl, descendants(master.pid)[0], "nginx: worker")
    wait_for_role(daemon, profctl, master.pid, "nginx: master")
    master.terminate()
    master.finish()
    assert_kept(daemon, ["nginx: master", "nginx: worker"], secret)


@pytest.mark.statistical
def test_postgresql(testbed, daemon, profctl, spawn, secret):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    spawn(programs / "initdb", "--no-sync", "--auth=trust", "--locale=C", "--username", secret,
          "data", user=USER).finish()
    server = spawn(programs / "postgres", "-D", "data", "-k", testbed.folder, "-h", "", "-F",
                   "-c", f"cluster_name={secret}", user=USER)
    wait_until(lambda: "ready to accept" in server.errors, "PostgreSQL to start")
    profctl("mark", "serving")

    def query(text, user=secret):
        return spawn(programs / "psql", "-XAt", "-h", testbed.folder, "-p", 5432, "-U", user,
                     "-d", "postgres", "-c", text).finish().output.splitlines()

    try:
        query("create user checkpointer")
        busy = f"select pg_backend_pid(), count(*) {secret} from generate_series(1, 50000)"
        users = [secret, "checkpointer"] * 5
        backends = {int(query(busy, user)[0].split("|")[0]) for user in users}
        busiest = query("select pg_backend_pid(), count(*) from generate_series(1, 3000000)")
        helpers = dict(line.split("|") for line in
                       query("select backend_type, pid from pg_stat_activity"))
        for role in ROLES:
            wait_for_role(daemon, profctl, helpers[role], f"postgres: {role}")
    finally:
        server.send_signal(signal.SIGINT)
        server.finish()

    table = profctl("tree", "--since", "mark:serving", "--process", "postgres", "--by", "pid",
                    "--depth", 1).output
    first_row = re.search(r"kernel +pid\n(.*)", table)[1]
    assert first_row.endswith(f" postgres: backend {busiest[0].split('|')[0]}"), table

    listed = profctl.json("processes", "--since", "10m", "--process", "postgres")["processes"]
    labels = {each["pid"]: each["label"] for each in listed}
    for role in ROLES:
        assert labels.get(int(helpers[role]), f"postgres: {role}") == f"postgres: {role}"
    assert labels[server.pid] == "postgres"
    of_backends = [labels.get(pid, "postgres") for pid in backends]
    assert set(of_backends) <= {"postgres", "postgres: backend"}
    assert of_backends.count("postgres: backend") > margin(7)
    assert_kept(daemon, ["postgres: backend", *(f"postgres: {role}" for role in ROLES)], secret)
