"""A time can be pasted from the tools that print one."""

import time
from pathlib import Path

import pytest

DATE_FORMATS = [[], ["--utc"], ["--rfc-email"], ["--iso-8601=ns"], ["--rfc-3339=seconds"], ["+%s"],
                ["+%s%3N"], ["+%s%N"], ["+%b %d %T"], ["+%a %F %T %Z"], ["+[%d/%b/%Y:%T %z]"],
                ["--utc", "+%T %Z"], ["+%c"]]


@pytest.mark.parametrize("zone", ["UTC", "America/Chicago", "Asia/Kathmandu"])
def test_what_date_prints_means_that_second(daemon, profctl, spawn, zone):
    second = int(time.time()) - 30
    env = {"TZ": zone, "LC_ALL": "C"}
    for flags in DATE_FORMATS:
        text = spawn("date", "--date", f"@{second}", *flags, env=env).finish().output.strip()
        Path("a.view").write_text(f"since = {text}\n")
        for way in ("--since", text), ("--view", "a.view"):
            summary = profctl.json("dump", *way, env=env)["summary"]
            assert summary["since_ns"] == second * 10**9, text


def test_an_until_that_is_yet_to_come_means_up_to_now(daemon, profctl, spawn, build):
    spawn(build("spin.c"), 0.3).finish()
    since, until = (time.strftime("%H:%M", time.gmtime(time.time() + minutes * 60))
                    for minutes in (-5, 5))
    assert profctl.folded("dump", "--since", since, "--until", until, env={"TZ": "UTC"}).of("spin")


def test_a_number_that_could_be_a_time_of_day_is_refused(profctl):
    assert "03:10" in profctl("dump", "--since", "0310", status=2).only_error()
