"""Which container was it? Those with cgroups are in tests/vm/test_containers.py."""

import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.containers import UNSHARE, in_container, is_in_a_service
from harness.process import descendants
from harness.wire import decode, last

pytestmark = pytest.mark.usefixtures("stored_names")
SHORT_ID = "[0-9a-f]{12}"
ALL = "--since", "5m"
PYTHON = "/usr/bin/python3"
BURN = """import sys, time
while time.process_time() < float(sys.argv[1]):
    sum(range(1000))
"""


@pytest.fixture
def spin(build):
    """Returns a command whose process has a name of its own."""
    return lambda name, seconds=0.05: [shutil.copy(build("spin.c"), f"./{name}"), seconds]


def containers_of(profctl, *flags, **options):
    """Maps each process's name to the containers that such processes ran in."""
    found = {}
    for process in profctl.json("processes", *ALL, *flags, **options)["processes"]:
        found.setdefault(process["name"], set()).add(process["container"])
    return found


def cpu_ns_by_container(profctl, *flags):
    tree = profctl.json("tree", *ALL, "--by", "container", "--depth", 1, "--min", 0, *flags)
    return {root["name"]: root["total_ns"] for root in tree["roots"]}


def assert_each_name_selects_its_container(profctl):
    for name, cpu_ns in cpu_ns_by_container(profctl).items():
        if name != "[host]":
            assert list(cpu_ns_by_container(profctl, "--container", name).values()) == [cpu_ns]


def test_what_is_a_container(testbed, profctl, spawn, spin):
    testbed.start_daemon("--frequency", 999)
    rootless = ["unshare", "--user", "--map-root-user"]
    commands = [
        in_container("web", *spin("named")),
        in_container("outer", *in_container("inner", *spin("nested"))),
        in_container("desk", *UNSHARE, *spin("sandbox-within")),
        in_container("twin", *spin("first")),
        in_container("twin", *spin("second")),
        in_container("brief", *spin("brief", 0.005)),
        [*UNSHARE, *spin("unnamed")],
        ["unshare", "--mount", "--uts", *spin("no-pids")],
        ["unshare", "--pid", "--fork", "--mount-proc", *spin("no-uts")],
    ]
    for command in commands:
        spawn(*command).finish()
    spawn(*rootless, *UNSHARE, *spin("browser"), user="nobody").finish()
    spawn(*rootless, *UNSHARE, "sh", "-c", 'hostname mine && exec "$@"', "sh", *spin("rootless"),
          user="nobody").finish()

    found = containers_of(profctl)
    expected = {"named": "web", "nested": "inner", "sandbox-within": "desk", "brief": "brief",
                "rootless": "mine", "no-pids": None, "no-uts": None, "browser": None}
    assert {name: found[name] for name in expected} == {
        name: {container} for name, container in expected.items()}
    [first], [second], [unnamed] = found["first"], found["second"], found["unnamed"]
    assert first != second
    assert all(re.fullmatch(rf"twin \({SHORT_ID}\)", name) for name in (first, second))
    assert unnamed is None if is_in_a_service() else re.fullmatch(SHORT_ID, unnamed)
    assert_each_name_selects_its_container(profctl)
    for since in "5m", "2d":
        chosen = profctl("timeline", "--since", since, "--container", "web").output
        assert "named" in chosen and "unnamed" not in chosen
    outside = profctl.folded("dump", *ALL, "--container", "[host]").processes
    assert "no-pids" in outside and "named" not in outside


def test_a_name_is_taken_for_the_containers_whole_life(testbed, profctl, spawn):
    testbed.start_daemon("--frequency", 999)
    script = """if True:
        import socket, sys, time
        for name in [None, *sys.argv[1:]]:
            if name:
                socket.sethostname(name)
            end = time.process_time() + 0.05
            while time.process_time() < end:
                pass"""
    spawn(*UNSHARE, PYTHON, "-c", script, "late").finish()
    spawn(*UNSHARE, PYTHON, "-c", script, "old", "new").finish()
    late, renamed = sorted(cpu_ns_by_container(profctl).keys() - {"[host]"})
    assert late == "late" and re.fullmatch(rf"new \({SHORT_ID}\)", renamed)
    assert_each_name_selects_its_container(profctl)


def test_a_container_older_than_the_daemon_is_joined(testbed, profctl, spawn, spin):
    container = spawn(*in_container("web", "sh", "-c", "echo ready; exec sleep 600"))
    container.wait_for_output("ready")
    [init] = descendants(container.pid)
    ids = set()
    for name in ("one", "two"):
        daemon = testbed.start_daemon("--frequency", 999)
        spawn("nsenter", "--target", init, "--pid", "--uts", *spin(name)).finish()
        processes = profctl.json("processes", "--container", "web")["processes"]
        ids |= {process["container_id"] for process in processes if process["container"]}
        assert name in profctl.folded("dump", "--container", "web").processes
        assert containers_of(profctl)["nsenter"] == {None}
        daemon.stop()
    assert len(ids) == 1, "a restart of the daemon gave the container another id"


def test_a_host_name_is_hostile(testbed, profctl, spawn, spin):
    testbed.start_daemon("--frequency", 999)
    spawn(*in_container("web", *spin("real"))).finish()
    [real_id] = {process["container_id"][:12]
                 for process in profctl.json("processes")["processes"] if process["container"]}
    for name in "[host]", f"web ({real_id})", "\x1b[2J;<b>", "x" * 64:
        spawn(*in_container(name, *spin("fake"))).finish()
    found = containers_of(profctl)
    assert found["real"] == {"web"} and len(found["fake"]) == 4
    assert "fake" not in profctl.folded("dump", "--container", "web").processes
    assert "fake" not in profctl.folded("dump", "--container", "[host]").processes
    assert "fake" not in profctl.folded("dump", "--container", f"web ({real_id})").processes
    for view in ["processes"], ["timeline"], ["tree", "--by", "container"]:
        assert "\x1b" not in profctl(*view).output
    assert_each_name_selects_its_container(profctl)


def test_another_users_ancestors_show_no_container(testbed, profctl, spawn, spin):
    testbed.start_daemon("--frequency", 999)
    as_nobody = "setpriv", "--reuid", "nobody", "--regid=1", "--clear-groups"
    inner = in_container("shared", *as_nobody, *spin("own"))
    spawn(*in_container("confidential", *inner)).finish()
    assert containers_of(profctl)["unshare"] == {None, "confidential"}
    found = containers_of(profctl, user="nobody")
    assert found["own"] == {"shared"} and found["unshare"] == {None}
    assert not profctl.folded("dump", "--container", "confidential", user="nobody").processes


def test_too_many_users_are_refused(daemon, profctl):
    users = ",".join(map(str, range(257)))
    assert "256 users" in profctl("tree", "--uid", users, status=1).only_error()


@pytest.fixture
def two_containers(record_once):
    """Both run mail.py. The container web also runs billing.py, which works hardest."""
    web = in_container("web", "sh", "-c", f"{PYTHON} billing.py 0.4; {PYTHON} mail.py 0.1")
    jobs = in_container("jobs", PYTHON, "mail.py", "0.1")
    record_once("two.profd", "sh", "-ec",
                f'printf %s "$0" | tee billing.py >mail.py; {shlex.join(web)}; {shlex.join(jobs)}',
                BURN)
    return "-i", "two.profd"


def test_one_command_says_which_container_and_which_script(two_containers, profctl):
    text = profctl("tree", *two_containers, "--by", "container", "--depth", 1).output
    assert re.search(r" web\n.* python3 billing.py\n.* python3 mail.py.*\n(.*\n)*.* jobs\n", text)
    inside = profctl.json("tree", *two_containers, "--container", "web", "--by", "label")["roots"]
    assert [root["name"] for root in inside[:2]] == ["python3 billing.py", "python3 mail.py"]


def test_exports_have_labels_and_containers(two_containers, profctl):
    for file in "out.pb.gz", "out.firefox.json", "out.profd":
        profctl("export", *two_containers, "-o", file)
    expected = {("python3 billing.py", "web"), ("python3 mail.py", "web"),
                ("python3 mail.py", "jobs")}

    pprof = decode(gzip.decompress(Path("out.pb.gz").read_bytes()))
    strings = [text.decode() for text in pprof[6]]
    labels = [{strings[last(label, 1)]: strings[last(label, 2)]
               for label in map(decode, decode(sample)[3])} for sample in pprof[2]]
    assert {(each.get("label"), each.get("container")) for each in labels} >= expected

    threads = json.loads(Path("out.firefox.json").read_text())["threads"]
    assert {tuple(thread["processName"].split(" in ")) for thread in threads} >= expected

    processes = profctl.json("processes", "-i", "out.profd")["processes"]
    assert {(process["label"], process["container"]) for process in processes} >= expected
