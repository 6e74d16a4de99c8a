"""A stripped program is named from debuginfod servers, on a network that has nothing else."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import saved_files
from harness.debuginfod import fake_server, start_debuginfod
from harness.namespace import bind_mount, private_network
from harness.pprof import Samples
from harness.process import descendants, is_running, wait_until
from harness.store import Store
from harness.stripped import Shop, assert_named, assert_nameless, put, run
from harness.terminal import open_terminal
from harness.testbed import BUILD, public_folder


@pytest.fixture(autouse=True)
def network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("DEBUGINFOD_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", os.getcwd())
    with private_network():
        yield


@pytest.fixture(scope="module")
def builds():
    with public_folder() as folder:
        yield folder


@pytest.fixture(scope="module")
def shop(builds):
    """Only root may read the source, so a saved profile cannot get it from this machine."""
    shop = Shop.build(builds / "shop")
    shop.source.parent.chmod(0o700)
    return shop


@pytest.fixture
def saved(builds, shop, record_once):
    path = put(shop.stripped, builds / "bin" / "shop")
    record_once("a.profd", path)
    path.unlink()


@pytest.fixture
def real_server(testbed, shop):
    put(shop.stripped, "served/binary")
    put(shop.debug_file, "served/debug")
    return {"DEBUGINFOD_URLS": start_debuginfod(testbed, Path("served"), shop.build_id)}


@pytest.fixture
def export(profctl, saved):
    def read(url):
        done = profctl("export", "-i", "a.profd", "--format", "pprof", env={"DEBUGINFOD_URLS": url})
        return Samples.parse(done.output_bytes), done.errors
    return read


def serving(shop, send):
    """Answers for the program's debug file with `send`, and has no other file."""
    return fake_server(lambda reply: send(reply) if f"{shop.build_id}/debuginfo" in reply.path
                       else reply.send(b"", 404))


def in_two_halves(content):
    def send(reply):
        reply.begin(len(content))
        reply.wfile.write(content[:len(content) // 2])
        reply.server.released.wait()
        reply.wfile.write(content[len(content) // 2:])
    return send


def fetchers():
    """Those that use this test's cache. Other tests may have some running too."""
    found = subprocess.run(["pgrep", "-x", "profd-fetch"], capture_output=True, text=True).stdout
    ours = os.environ["XDG_CACHE_HOME"].encode()

    def is_ours(pid):
        try:
            return ours in Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:
            return False
    return [pid for pid in map(int, found.split()) if is_ours(pid)]


def test_history_is_named_with_no_restart(daemon, profctl, spawn, shop, real_server):
    spawn(put(shop.stripped, "shop").resolve()).finish()
    assert_nameless(profctl.pprof("dump", "--process", "shop"))
    os.unlink("shop")
    assert_named(profctl.pprof("dump", "--process", "shop", env=real_server))
    profctl("dump", "--process", "shop", "-o", "named.profd", env=real_server)
    assert_named(profctl.pprof("export", "-i", "named.profd"))


def test_a_saved_file_gets_names_source_and_instructions(profctl, export, real_server):
    samples, errors = export(real_server["DEBUGINFOD_URLS"])
    assert_named(samples)
    assert errors.startswith("Downloaded the debug file of shop (") and "warning" not in errors
    assert not fetchers()

    listing = profctl("source", "price", "--asm", "-i", "a.profd", env=real_server)
    assert "add_tax(); /* line: price */" in listing.output and "warning" not in listing.errors
    assert " jne " in listing.output or " jb " in listing.output
    assert "source code of" in profctl("export", "-i", "a.profd", "-o", "a.html",
                                       env=real_server).errors
    profctl("export", "-i", "a.profd", "-o", "b.profd", env=real_server)
    assert "/* line: price */" in profctl("source", "price", "-i", "b.profd").output


def test_source_is_found_by_an_indirect_path_that_stays_on_the_server(daemon, profctl, testbed):
    os.makedirs("build/objects")
    shop = Shop.build(Path("build"), f"-fdebug-prefix-map={os.getcwd()}/build/source="
                      f"{os.getcwd()}/build/objects/../source")
    shop.source.parent.chmod(0o700)
    put(shop.debug_file, "served/debug")
    env = {"DEBUGINFOD_URLS": start_debuginfod(testbed, Path("served"), shop.build_id)}
    profctl("record", "--no-source", "-o", "a.profd", "--", shop.stripped, env=env)
    assert "/* line: price */" in profctl("source", "price", "-i", "a.profd", env=env).output

    os.makedirs(f"mirror/buildid/{shop.build_id}/source")
    put(b"not for the profile\n" * 40, "private").chmod(0o600)
    path = profctl.json("source", "price", "-i", "a.profd")["files"][0]["path"]
    saved_files.replace_text("a.profd", path, "/../../../../private")
    done = profctl("source", "price", "-i", "a.profd",
                   env={"DEBUGINFOD_URLS": Path("mirror").resolve().as_uri()})
    assert "../private" in done.errors and "not for the profile" not in done.output


def test_the_file_that_dwz_shares_is_downloaded_too(daemon, profctl, testbed):
    shop, twin = Shop.build(Path("shop")), Shop.build(Path("twin"), "-DRATE=5")
    os.mkdir("served")
    run("dwz", "-m", "served/shared", "-M", "/nowhere/shared", shop.debug_file, twin.debug_file)
    put(shop.debug_file, "served/debug")
    shared_id = run("readelf", "-n", "served/shared").split("Build ID: ")[1].split()[0]
    url = start_debuginfod(testbed, Path("served"), shop.build_id, shared_id)
    done = profctl("record", "--format", "pprof", "--", put(shop.stripped, "bin/shop"),
                   env={"DEBUGINFOD_URLS": url})
    assert_named(Samples.parse(done.output_bytes))
    assert "Downloaded the shared debug file of shop" in done.errors


def test_a_binary_with_only_symbols_is_downloaded(export, shop):
    run("strip", "--strip-debug", "-o", "symbols", shop.unstripped)
    with fake_server(lambda reply: reply.send(Path("symbols").read_bytes())
                     if f"{shop.build_id}/executable" in reply.path
                     else reply.send(b"", 404)) as server:
        samples, errors = export(server.url)
    assert samples.through("price").count and "warning" not in errors


def test_the_second_query_asks_no_server(export, shop):
    with serving(shop, lambda reply: reply.send(shop.debug_file.read_bytes())) as server:
        export(server.url)
        asked = list(server.paths)
        samples, errors = export(server.url)
        assert server.paths == asked and shop.build_id in asked[0]
    assert_named(samples)
    assert not errors


def test_root_keeps_no_cache_in_another_users_home(profctl, shop, saved):
    """This is `sudo -E`. libdebuginfod prefers a cache of its older name, if there is one."""
    os.makedirs("theirs/.debuginfod_client_cache")
    shutil.chown("theirs", "nobody")
    passwd = put(f"root:x:0:0::{os.getcwd()}/own:/bin/sh\n".encode(), "passwd")
    with serving(shop, lambda reply: reply.send(shop.debug_file.read_bytes())) as server:
        env = {"HOME": os.path.abspath("theirs"), "XDG_CACHE_HOME": "",
               "DEBUGINFOD_URLS": server.url}
        with bind_mount(passwd, "/etc/passwd"):
            assert_named(profctl.pprof("export", "-i", "a.profd", env=env))
    assert [path.name for path in Path("theirs").rglob("*")] == [".debuginfod_client_cache"]
    assert sorted(os.listdir("own/.cache")) == ["debuginfod_client", "profd"]


def test_the_busiest_module_is_asked_for_first(daemon, profctl, spawn):
    shops = [Shop.build(Path(f"build{rate}"), f"-DRATE={rate}") for rate in (3, 5, 7)]
    for shop, seconds in zip(shops, (0.3, 0.9, 0.05)):
        spawn(shop.stripped, seconds).finish()
    with fake_server(lambda reply: reply.send(b"", 404)) as server:
        profctl("functions", "--process", "stripped", env={"DEBUGINFOD_URLS": server.url})
    asked = [path.split("/")[2] for path in server.paths if path.endswith("/debuginfo")]
    assert asked[:2] == [shops[1].build_id, shops[0].build_id]


def test_nothing_is_asked_about_processes_that_are_filtered_out(daemon, profctl, spawn, shop):
    other = Shop.build(Path("other"), "-DRATE=5")
    spawn(put(shop.stripped, "shop").resolve()).finish()
    spawn(other.stripped).finish()
    profctl("dump", "-o", "all.profd")
    with serving(shop, lambda reply: reply.send(shop.debug_file.read_bytes())) as server:
        assert_named(profctl.pprof("export", "-i", "all.profd", "--process", "shop",
                                   env={"DEBUGINFOD_URLS": server.url}))
    assert not any(other.build_id in path for path in server.paths)


def test_many_downloads_take_a_few_lines(daemon, profctl, spawn, shop):
    """The builds differ only in their build-ids."""
    served = {}
    for last in range(7):
        ids = bytes.fromhex(shop.build_id), bytes.fromhex(shop.build_id)[:-1] + bytes([last])
        spawn(put(shop.stripped.read_bytes().replace(*ids), f"{last}/shop").resolve(), 0.2).finish()
        served[f"/buildid/{ids[1].hex()}/debuginfo"] = shop.debug_file.read_bytes().replace(*ids)
    with fake_server(lambda reply: reply.send(served.get(reply.path, b""),
                                              200 if reply.path in served else 404)) as server:
        done = profctl("functions", "--process", "shop", env={"DEBUGINFOD_URLS": server.url})
    assert "add_tax" in done.output and done.errors.count("Downloaded the debug file") == 4
    assert "Downloaded 3 more" in done.errors


def test_a_wrong_file_costs_a_warning_and_is_not_kept(export, shop):
    content = shop.debug_file.read_bytes()
    other = Shop.build(Path("other"), "-DRATE=5").debug_file.read_bytes()
    for body, warning in ((other, "belongs to another build"), (content[:-900], "is damaged"),
                          (b"<html>Sign in</html>" * 9, "is damaged")):
        with serving(shop, lambda reply: reply.send(body)) as server:
            samples, errors = export(server.url)
        assert_nameless(samples)
        assert f"the file that a debuginfod server sent for shop {warning}" in errors
    with serving(shop, lambda reply: reply.send(content)) as server:
        assert_named(export(server.url)[0])


@pytest.mark.parametrize("fault", ["refuses", "error", "hangs up"])
def test_a_server_that_fails_costs_a_warning(export, shop, fault):
    def fail(reply):
        if fault == "error":
            reply.send(b"", 503)
        else:
            reply.begin(10000)
            reply.wfile.write(shop.debug_file.read_bytes()[:2000])

    with serving(shop, fail) as server:
        samples, errors = export("http://127.0.0.1:9" if fault == "refuses" else server.url)
    assert_nameless(samples)
    assert sum("debuginfod servers" in line for line in errors.splitlines()) == 1, errors


def test_a_file_that_the_servers_lack_is_reported_once(daemon, profctl, spawn, shop):
    """diff names two profiles in turn, as top and push name many."""
    for name, seconds in (("first", 0.5), ("second", 0.2)):
        spawn(put(shop.stripped, f"shop-{name}").resolve(), seconds).finish()
        profctl("dump", "--process", "shop-*", "-o", f"{name}.profd")
    with fake_server(lambda reply: reply.send(b"", 404)) as server:
        errors = profctl("diff", "first.profd", "second.profd",
                         env={"DEBUGINFOD_URLS": server.url}).errors
    lacked = "".join(line for line in errors.splitlines() if "sent no debug file" in line)
    assert lacked.count("shop-first") == lacked.count("shop-second") == 1, errors


def test_a_slow_download_ends_in_the_background(export, shop):
    with serving(shop, in_two_halves(shop.debug_file.read_bytes())) as server:
        samples, errors = export(server.url)
        assert_nameless(samples)
        assert "the debug file of shop is still downloading (" in errors
        assert "an earlier command began is still under way" in export(server.url)[1]
        assert len(server.paths) == len(fetchers()) == 1

        server.released.set()
        wait_until(lambda: not fetchers(), "the download to end")
        assert_named(export(server.url)[0])
        assert sum(shop.build_id in path for path in server.paths) == 1


def test_a_server_that_hangs_costs_a_warning_and_no_local_name(profctl, shop, saved):
    put(shop.debug_file, "debug/x")
    with fake_server(lambda reply: reply.server.released.wait()) as server:
        env = {"DEBUGINFOD_URLS": server.url}
        assert "servers have not yet answered about the debug file of shop" in profctl(
            "functions", "-i", "a.profd", env=env).errors
        assert_named(profctl.pprof("export", "-i", "a.profd", "--debug-dir", "debug", env=env))
    wait_until(lambda: not fetchers(), "the download to end")


def test_progress_is_shown_and_ctrl_c_skips_the_download(testbed, profctl, shop, saved):
    with serving(shop, in_two_halves(shop.debug_file.read_bytes())) as server:
        with open_terminal(testbed, "env", f"DEBUGINFOD_URLS={server.url}", profctl.path,
                           "functions", "-i", "a.profd") as terminal:
            assert "Ctrl-C skips it" in terminal.wait_for(" KiB of ")
            terminal.press("C-c")
            shown = terminal.wait_for("exit status 0")
        assert "downloading was stopped" in shown and "shop+0x" in shown
        assert "Downloading" not in shown and not fetchers()

        running = profctl.start("functions", "-i", "a.profd", env={"DEBUGINFOD_URLS": server.url})
        wait_until(lambda: len(server.paths) == 2, "the second request")
        children = descendants(running.pid)
        running.terminate()
        running.finish(-signal.SIGTERM)
        assert not any(map(is_running, children))


@pytest.mark.parametrize("awaited, number", [("/debuginfo", signal.SIGHUP),
                                             ("/source/", signal.SIGTERM)])
def test_a_signal_during_a_download_loses_no_recording(daemon, profctl, awaited, number):
    shop = Shop.build(Path("shop"))
    shop.source.unlink()

    def answer(reply):
        if shop.build_id + awaited in reply.path:
            reply.server.released.wait()
        reply.send(*[shop.debug_file.read_bytes()] if shop.build_id in reply.path else [b"", 404])

    with fake_server(answer) as server:
        running = profctl.start("record", "--format", "profd", "--", shop.stripped,
                                env={"DEBUGINFOD_URLS": server.url})
        wait_until(lambda: any(shop.build_id + awaited in path for path in server.paths), awaited)
        running.send_signal(number)
        put(running.finish().output_bytes, "a.profd")
    assert profctl.pprof("export", "-i", "a.profd").count


def test_live_top_goes_on_while_it_downloads(daemon, profctl, spawn, testbed, shop):
    spawn(put(shop.stripped, "shop").resolve(), 30)
    with serving(shop, in_two_halves(shop.debug_file.read_bytes())) as server:
        with open_terminal(testbed, "env", f"DEBUGINFOD_URLS={server.url}", profctl.path, "top",
                           "--process", "shop") as terminal:
            assert "ask again" not in terminal.wait_for("is still downloading")
            terminal.wait_for("shop+0x")
            server.released.set()
            terminal.wait_for("add_tax")


def test_push_has_the_names_and_downloads_only_if_told(daemon, profctl, spawn, binaries, shop):
    if not (binaries / "profd-push").exists():
        shutil.copy(BUILD / "profd-push", binaries)
    spawn(put(shop.stripped, "shop").resolve()).finish()
    put(shop.debug_file, "debug/x")

    def pushed(cursor, *flags):
        with Store() as store:
            profctl("push", store.url, "--once", "--since", "5m", "--interval", "10m", "--process",
                    "shop", "--cursor", cursor, *flags, env={"DEBUGINFOD_URLS": server.url})
            return {name for upload in store.of("shop") for names, *_ in upload.stacks
                    for name in names}

    with serving(shop, lambda reply: reply.send(shop.debug_file.read_bytes())) as server:
        assert "add_tax" not in pushed("first")
        assert "add_tax" in pushed("second", "--debug-dir", "debug")
        assert not server.paths
        assert "add_tax" in pushed("third", "--debuginfod", server.url)
