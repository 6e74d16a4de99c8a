"""profctl push, from a real daemon to a mock store on loopback."""

import base64
import configparser
import os
import re
import shutil
import socket
import ssl
import sys
import threading
import time
from pathlib import Path

import pytest

from harness import wire
from harness.containers import in_container, is_in_a_service
from harness.process import wait_until
from harness.programs import SOURCES
from harness.store import PARCA, PYROSCOPE, RATE_LIMIT, SERIES_LIMIT, USAGE_LIMIT, Store
from harness.testbed import BUILD, PLAIN_BUILD

TOKEN = "s3cret/t0ken"


@pytest.fixture(autouse=True)
def surroundings(binaries, testbed, monkeypatch):
    if not (binaries / "profd-push").exists():
        shutil.copy(BUILD / "profd-push", binaries)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(testbed.folder / "state"))


@pytest.fixture
def store():
    with Store() as store:
        yield store


@pytest.fixture
def spin(spawn, build):
    def run(seconds=0.3, name="spin"):
        spawn(shutil.copy(build("spin.c"), f"./{name}"), seconds).finish()
    return run


@pytest.fixture
def history(daemon, spin):
    spin()


@pytest.fixture
def push(profctl):
    def once(url, *flags, **options):
        return profctl("push", url, "--once", "--since", "5m", "--interval", "10m", "--cursor",
                       "cursor", *flags, **options)
    return once


def assert_whole(store, profctl, process="spin"):
    """Each sample has arrived, and only once."""
    summary = profctl.json("functions", "--since", "10m", "--process", process)["summary"]
    uploads = store.of(process)
    assert summary["samples"] > 0
    assert sum(upload.samples for upload in uploads) == summary["samples"]
    assert sum(upload.cpu_ns for upload in uploads) == summary["cpu_ns"]


def start_with_past(testbed, spawn, hours):
    state_dir = testbed.socket.with_suffix(".state")
    state_dir.mkdir()
    spawn(PLAIN_BUILD / "tests/bench/synthetic-history", state_dir, hours, 1).finish()
    testbed.start_daemon()


def read_cursor():
    parser = configparser.ConfigParser()
    parser.read("cursor")
    return dict(parser["cursor"])


def write_cursor(cursor):
    Path("cursor").write_text("[cursor]\n" + "".join(f"{key}={cursor[key]}\n" for key in cursor))


def wait_until_pushed():
    now_ns = time.time_ns()
    wait_until(lambda: Path("cursor").exists() and int(read_cursor()["since_ns"]) > now_ns,
               "the cursor to pass this moment", 60)


@pytest.mark.parametrize("suffix, flags, path", [
    ("/", [], PYROSCOPE),
    ("/behind/proxy", ["--api", "parca"], "/behind/proxy" + PARCA),
    (PARCA, [], PARCA),
])
def test_sends_history_with_its_labels(history, store, push, profctl, suffix, flags, path):
    push(store.url + suffix, "--label", "region=north=1", *flags)
    assert_whole(store, profctl)
    assert {path for _, path in store.requests} == {path}
    [upload] = store.of("spin")
    assert upload.labels.items() >= {"__name__": "process_cpu", "host": socket.gethostname(),
                                     "region": "north=1"}.items()
    assert upload.sample_labels <= (set() if PARCA in path else {"process", "unit"})
    assert any("main;outer;inner" in ";".join(names) for names, _, _ in upload.stacks)
    assert upload.headers["Authorization"] is upload.headers["X-Scope-OrgID"] is None


def test_a_restarted_container_stays_in_its_series(daemon, store, push, profctl, spawn, build):
    for pod in "shop-7d9f8b6c5d-x2k4p", "shop-5b8c9d7f44-q7wxm":
        spawn(*in_container(pod, build("spin.c"), 0.15)).finish()
    Path("billing.py").write_text("import time\nwhile time.process_time() < 0.15: pass")
    for default_name in "3f2a1b9c0d12", "aa00bb11cc22":
        spawn(*in_container(default_name, "/usr/bin/python3", "billing.py")).finish()
    push(store.url, "--container", "*")
    assert_whole(store, profctl)
    [pods], [script] = store.of("spin"), [
        upload for upload in store.of("python3") if upload.labels["service_name"] != "python3"]
    assert pods.sample_labels <= {"process", "unit"} and "container" not in script.labels
    if is_in_a_service():
        assert pods.labels["service_name"] + ".service" == pods.labels["unit"]
    else:
        assert pods.labels["service_name"] == pods.labels["container"] == "shop"
        assert script.labels["service_name"] == "python3 billing.py"

    Path("cursor").unlink()
    push(store.url, "--process", "spin", "--label", "container=mine")
    assert store.uploads[-1].labels["container"] == "mine"


def test_filters_choose_what_is_sent(history, store, push):
    push(store.url, "--process", "spin", "--focus", "outer", "--collapse", "outer")
    [upload] = store.uploads
    assert {names[-1] for names, _, _ in upload.stacks} == {"outer"}


def test_skipped_frames_are_not_sent(history, store, push):
    push(store.url, "--process", "spin", "--focus", "outer", "--skip", "outer")
    [upload] = store.uploads
    stacks = [";".join(names) for names, _, _ in upload.stacks]
    assert any("main;inner" in each for each in stacks)
    assert not any("outer" in names for names, _, _ in upload.stacks)


def test_large_profile_is_cut_into_stretches(daemon, store, push, profctl, build):
    profctl("record", "--frequency", 10000, "-o", "out.folded", "--", build("spin.c"), 4)
    push(store.url)
    assert_whole(store, profctl)
    parts = sorted(store.of("spin"), key=lambda part: part.since_ns)
    assert len(parts) > 1 and all(part.samples <= 16000 for part in parts)
    assert all(one.until_ns <= other.since_ns for one, other in zip(parts, parts[1:]))


@pytest.fixture
def names(daemon, profctl):
    def record(count):
        """Gives history that many series, whose processes are called name0, name1 and so on."""
        profctl("record", "--frequency", 4000, "-o", "out.folded", "--", sys.executable,
                SOURCES / "renamer.py", count)
    return record


def assert_all_names(store, profctl):
    summary = profctl.json("functions", "--since", "10m", "--process", "name*")["summary"]
    assert sum(upload.cpu_ns for upload in store.uploads) == summary["cpu_ns"]


def test_flood_of_names_is_summed(names, store, push, profctl):
    names(700)
    push(store.url, "--process", "name*")
    assert len(store.uploads) == 500 and store.of("[other]")
    assert_all_names(store, profctl)


def test_many_series_share_a_flush(names, push, profctl):
    """500 series in the 30 flushes of a default interval take 17 at a time."""
    names(500)
    with Store(ticks=True) as store:
        push(store.url, "--process", "name*")
    assert 17 <= store.most_waiting <= 64
    assert_all_names(store, profctl)


def test_uploads_that_were_answered_out_of_order_are_not_sent_again(names, store, push, profctl):
    names(100)
    refused = []

    def refuse_some(upload):
        if len(store.uploads) >= 60:
            return 401, "expired", {}
        if len(store.uploads) >= 10 and len(refused) < 3:
            refused.append(upload)
            return 429, "not now", {}

    store.answer = refuse_some
    push(store.url, "--process", "name*", status=1)
    assert len(store.uploads) == 60 and read_cursor()["also_done"]
    store.answer = lambda _: None
    push(store.url, "--process", "name*")
    assert_all_names(store, profctl)


@pytest.mark.parametrize("answer", [RATE_LIMIT, (429, "too many requests", {}), (503, "", {})])
def test_a_busy_store_gets_everything_once(names, store, push, profctl, answer):
    names(100)
    store.answer = lambda _: len(store.uploads) >= 40 and answer
    assert "run this again" in push(store.url, "--process", "name*", status=1).errors
    store.answer = lambda _: None
    push(store.url, "--process", "name*")
    assert_all_names(store, profctl)


@pytest.mark.parametrize("answer, retries", [(SERIES_LIMIT, 0), (USAGE_LIMIT, 0),
                                             ((429, "no", {}), 2)])
def test_a_barred_series_holds_up_no_other(daemon, store, push, profctl, spawn, build, spin,
                                           answer, retries):
    barred = spawn(build("spin.c", name="barred"), 60)
    spin(1.5)
    barred.kill()
    store.answer = lambda upload: upload.labels["process"] == "barred" and answer
    errors = push(store.url, "--interval", "1s", status=1).errors
    assert errors.count("of barred: the server answered 429") >= 2
    assert errors.count("trying again") == retries
    assert_whole(store, profctl)


def test_many_barred_series_are_no_wrong_setting(names, spin, store, push, profctl):
    names(50)
    time.sleep(1)
    spin()
    store.answer = lambda upload: upload.labels["process"] != "spin" and SERIES_LIMIT
    errors = push(store.url, "--interval", "1s", status=1).errors
    assert "other profiles: the server answered 429" in errors and "in a row" not in errors
    assert_whole(store, profctl)


def test_lag_is_told(testbed, spawn, store, profctl):
    start_with_past(testbed, spawn, hours=0.05)
    pusher = profctl.start("push", store.url, "--since", "150s", "--cursor", "cursor")
    wait_until(lambda: "Caught up" in pusher.errors, "it to catch up", 80)
    assert re.search(r"pushing is 2m \d+s behind\n", pusher.errors)


def test_what_is_too_old_for_the_store_is_skipped_and_told(testbed, spawn, store, push):
    start_with_past(testbed, spawn, hours=0.3)
    limit_ns = time.time_ns() - 480 * 10**9
    store.answer = lambda upload: upload.since_ns < limit_ns and (
        400, "profile is outside of ingestion window", {})
    errors = push(store.url, "--since", "15m", "--interval", "5m", status=1).errors
    assert errors.count("raise its reject_older_than") == 2
    assert store.uploads and len(store.requests) == len(store.uploads) + 2


def test_the_services_command_works(history, store, spawn, binaries, profctl, testbed):
    unit = (Path(__file__).parents[2] / "packaging/systemd/profd-push.service.in").read_text()
    command = re.search("^ExecStart=(.*)", unit, re.M)[1]
    command = command.replace("@bindir@", str(binaries)).replace("%S", str(testbed.folder))
    spawn("sh", "-c", command, env={"URL": store.url, "OPTIONS": "--once --since 5m"}).finish()
    assert_whole(store, profctl)
    assert Path("profd-push/cursor").exists()


def test_outages_and_restarts_leave_no_gap(daemon, store, profctl, spin, testbed):
    command = "push", store.url, "--interval", "1s", "--cursor", "cursor"
    store.answer = lambda _: (503, "starting", {})
    pusher = profctl.start(*command)
    wait_until(Path("cursor").exists, "a cursor")
    assert "another push" in profctl(*command, status=1).only_error()
    spin(1)
    wait_until(lambda: pusher.errors.count("trying again") >= 2, "two failures")
    pusher.kill()
    pusher.wait()
    spin(1)
    daemon.stop()

    store.answer = lambda _: None
    pusher = profctl.start(*command)
    wait_until(lambda: "trying again" in pusher.errors, "it to miss the daemon")
    testbed.start_daemon()
    spin(1)
    wait_until_pushed()
    pusher.terminate()
    assert "Pushing again" in pusher.finish().errors
    assert_whole(store, profctl)
    assert {upload.until_ns - upload.since_ns for upload in store.uploads} == {10**9}


def test_goes_on_in_the_middle_of_an_interval(history, spin, store, push, profctl):
    spin(name="second")
    store.answer = lambda _: (401, "expired", {}) if store.uploads else None
    assert "check --token-file" in push(store.url, status=1).errors
    assert len(store.uploads) == 1
    store.answer = lambda _: None
    push(store.url)
    assert_whole(store, profctl)
    assert_whole(store, profctl, "second")
    series = [(upload.labels["process"], upload.since_ns) for upload in store.uploads]
    assert len(series) == len(set(series))


def test_late_samples_are_not_skipped(history, daemon, store, push, profctl):
    """The first reply is that of a daemon which is still unwinding: slow, and without them."""
    def relay(listener):
        for is_first in (True, False):
            with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as server:
                server.connect(str(daemon.socket))
                request = client.recv(4096)
                if is_first:
                    time.sleep(5)
                    request = wire.history_request(wire.field(3, b"no such process"))
                server.sendall(request)
                while data := server.recv(65536):
                    client.sendall(data)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("relay")
        listener.listen()
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        push(store.url, "--socket", "relay")
    assert_whole(store, profctl)


def test_says_when_retention_has_overtaken_it(history, store, push, profctl):
    errors = push(store.url, "--since", "9612h", "--interval", "1s").errors
    assert errors.count("retention has deleted it") == 1 and "warning: 400d" in errors
    assert_whole(store, profctl)


def test_cursor_follows_a_stepped_clock(history, store, push, profctl, spin):
    push(store.url)
    cursor = read_cursor()
    write_cursor(cursor | {key: int(cursor[key]) + 3600 * 10**9
                           for key in ("since_ns", "epoch_ns")})
    spin()
    push(store.url)
    assert_whole(store, profctl)


def test_waits_as_long_as_the_server_asks(history, store, push, profctl):
    ids = []

    def limit(upload):
        ids.append(upload.id)
        return (429, "slow down", {"Retry-After": "2"}) if len(ids) == 1 else None

    store.answer = limit
    push(store.url)
    assert store.requests[1][0] - store.requests[0][0] >= 2 and ids[0] == ids[1]
    assert_whole(store, profctl)


def test_silent_server_meets_the_time_limit_and_sigterm(history, store, push, profctl):
    released = threading.Event()
    store.answer = lambda _: released.wait(60) and (503, "", {})
    assert "timed out" in push(store.url, "--timeout", "1s", status=1).errors
    before, count = read_cursor(), len(store.requests)
    pusher = profctl.start("push", store.url, "--cursor", "cursor", "--timeout", "10m")
    wait_until(lambda: len(store.requests) > count, "a request")
    pusher.terminate()
    pusher.wait(30)
    pusher.finish()
    released.set()
    assert read_cursor() == before


@pytest.mark.parametrize("answer", [
    (404, "no such page", {}),
    (307, "moved", {"Location": "/elsewhere"}),
    (200, "<html>", {"Content-Type": "text/html"}),
])
def test_wrong_address_is_permanent_and_loses_nothing(history, store, push, profctl, answer):
    store.answer = lambda _: answer
    assert "check the URL" in push(store.url, status=1).errors
    assert len(store.requests) == 1
    store.answer = lambda _: None
    push(store.url)
    assert_whole(store, profctl)


def test_refused_profile_does_not_hold_up_the_rest(history, spin, store, push, profctl):
    spin(0.8, "poison")
    store.answer = lambda upload: upload.labels["process"] == "poison" and (400, "bad", {})
    assert "samples of poison: the server answered 400 (bad)" in push(store.url, status=1).errors
    assert_whole(store, profctl)


def test_store_that_refuses_everything_loses_nothing(daemon, spin, store, push, profctl):
    for number in range(25):
        spin(0.05, f"spin{number}")
    spin()
    store.answer = lambda _: (400, "bad", {})
    assert "profiles in a row were refused" in push(store.url, status=1).errors
    store.answer = lambda _: None
    push(store.url)
    assert_whole(store, profctl)


@pytest.mark.parametrize("api", ["pyroscope", "parca"])
def test_hostile_names_stay_text(daemon, spin, store, push, api):
    spin(name=os.fsdecode(b'"\r\nX: 1\x1b\xff'))
    push(store.url, "--api", api, "--label", "host=</script>\n", "--label", "long=" + "\1" * 900)
    [upload] = [upload for upload in store.uploads if "X: 1" in upload.labels["process"]]
    assert upload.labels["process"].endswith(r"X: 1\x1b\xff") and upload.headers["X"] is None
    assert upload.labels["host"].startswith("</script>\\")
    assert all(value.isprintable() for value in upload.labels.values())


@pytest.mark.parametrize("flags, header", [
    ([], f"Bearer {TOKEN}"),
    (["--auth-user", "12"], "Basic " + base64.b64encode(f"12:{TOKEN}".encode()).decode()),
])
def test_token_is_sent_and_never_shown(history, store, push, flags, header):
    Path("token").write_bytes(f"\ufeff {TOKEN}\r\n".encode())
    flags = ["--token-file", "token", "--tenant", "shop-1", *flags]
    store.answer = lambda upload: (403, f"\x1b[2J{upload.headers['Authorization']} {TOKEN}", {})
    errors = push(store.url, *flags, status=1).errors
    assert "[token] [token]" in errors and "\x1b" not in errors

    def rotate(_):
        Path("token").write_text(TOKEN)
        return None if store.requests[2:] else (503, "", {})

    Path("token").write_text("stale")
    store.answer = rotate
    push(store.url, *flags)
    assert {(upload.headers["Authorization"], upload.headers["X-Scope-OrgID"])
            for upload in store.uploads} == {(header, "shop-1")}


@pytest.mark.parametrize("name, is_right", [("IP:127.0.0.1", True), ("DNS:other.invalid", False)])
def test_tls_is_verified(history, spawn, push, name, is_right):
    spawn("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
          "-nodes", "-keyout", "key", "-out", "ca", "-subj", "/CN=mock", "-addext",
          f"subjectAltName={name}").finish()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca", "key")
    with Store(tls) as store:
        assert "--ca-file" in push(store.url, status=1).errors
        assert not store.requests
        push(store.url, "--ca-file", "ca", status=0 if is_right else 1)
        assert bool(store.uploads) == is_right


def test_ordinary_user_is_told_what_is_left_out(history, store, profctl):
    errors = profctl("push", store.url, "--once", "--since", "5m", user="nobody").errors
    assert errors.count("your own processes only") == 1 and not store.of("spin")
    assert list(Path("state/profd").glob("push-*"))


@pytest.mark.parametrize("flags, status, words", [
    (["--tenant", "a\r\nX: 1"], 2, "--tenant takes"),
    (["--auth-user", "a:b"], 2, "--auth-user takes"),
    (["--auth-user", "a"], 2, "--token-file"),
    (["--token-file", TOKEN], 1, "cannot open"),
    (["--token-file", "two-lines"], 1, "holds no token"),
    (["--token-file", "pipe"], 1, "ordinary file"),
    (["--label", "a-b=1"], 2, "not a label"),
    (["--label", "a="], 2, "not a label"),
    (["--label", "__name__=x"], 2, "reserved"),
    (["--label", "a=1", "--label", "a=2"], 2, "twice"),
    ([f"--label=a{number}=1" for number in range(21)], 2, "at most 20"),
    (["--interval", "0"], 2, "1s to 10m"),
    (["--api", "other"], 2, "pyroscope or parca"),
    (["--since", "mark:x"], 2, "give a time"),
    (["--ca-file", "two-lines"], 2, "https://"),
    (["--cursor", "two-lines"], 1, "not a cursor"),
])
def test_bad_settings_are_refused(store, push, flags, status, words):
    Path("two-lines").write_text(f"{TOKEN}\nX: 1\n")
    os.mkfifo("pipe")
    error = push(store.url, *flags, status=status).only_error()
    assert words in error and TOKEN not in error and not store.requests
    assert Path("two-lines").read_text() == f"{TOKEN}\nX: 1\n"


@pytest.mark.parametrize("form", ["", "{}", "ftp://{}", "http://me:s3cret@{}", "http://{}?s3cret",
                                  "http://{}/a\r\nX: s3cret"])
def test_bad_urls_are_refused(store, push, form):
    error = push(form.format(store.url.removeprefix("http://")), status=2).only_error()
    assert "URL" in error and "s3cret" not in error and not store.requests


def test_profctl_does_not_load_libcurl(spawn, binaries):
    assert "libcurl" not in spawn("ldd", binaries / "profctl").finish().output
