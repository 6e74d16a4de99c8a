"""A stock server under load: stripped, forked from a master, and often in the kernel."""

import socket
import time
from pathlib import Path

import pytest

from harness.margins import margin
from harness.process import wait_until
from harness.true_stacks import assert_true_roots

CONFIGURATION = """
    daemon off; worker_processes 2; pid nginx.pid; events {{}}
    http {{
        access_log off; gzip on; gzip_types *;
        client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
        scgi_temp_path .;
        server {{ listen unix:{folder}/http; root {folder}; }}
    }}
"""
REQUEST = b"GET /page HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip\r\nConnection: close\r\n\r\n"


def fetch():
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("http")
        client.sendall(REQUEST)
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 200")


@pytest.mark.statistical
def test_nginx(testbed, profctl, spawn):
    Path("nginx.conf").write_text(CONFIGURATION.format(folder=testbed.folder))
    Path("page").write_text(" ".join(map(str, range(3000))))
    master = spawn("/usr/sbin/nginx", "-p", testbed.folder, "-c", "nginx.conf", "-e", "stderr")
    wait_until(Path("nginx.pid").exists, "nginx to start")
    testbed.start_daemon("--frequency", 999)
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        fetch()
    master.terminate()
    master.finish()

    profile = profctl.folded("dump").of("nginx")
    assert_true_roots(profile)
    assert profile.whole_share > margin(0.99)
    serving = profile.through("_start", "...", "main", "...", "ngx_process_events_and_timers")
    assert serving.share("ngx_http_core_run_phases", "...", "deflate") > margin(0.2)
    assert serving.where(lambda stack: stack.kernel).seconds > 0
