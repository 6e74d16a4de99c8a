"""A Python program in profctl's views, its source, the exports, `top` and the report."""

import contextlib
import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.browser import open_browser
from harness.firefox_profile import FirefoxProfile
from harness.margins import margin
from harness.process import wait_until
from harness.pythons import DEBIAN
from harness.store import Store, decode, last
from harness.terminal import open_terminal
from harness.testbed import BUILD, Testbed

EVAL = "_PyEval_EvalFrameDefault"
# The secrets are comments, so that no sample can land on their lines.
BILLING = """\
import sys, time
from shop import views
from blog import views as posts
class Order:
    # s3cret of the class
    def price(self, seconds):
        rates = {
            "net": 0}
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            rates["net"] = [0] * 100000  # hot
        return rates  # last
# s3cret before
Order().price(0.4)  # call
# s3cret after
views.index(0.1)
posts.index(0.1)
exec("def made():\\n for _ in range(3000000): pass\\nmade()")
print("done", flush=True)
sys.stdin.read(len(sys.argv) - 1)
"""
VIEWS = """\
import time
def index(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(9999))
"""
PRICE = BILLING.splitlines()[5:12]
HOT_LINE = 11


def write_program(folder, billing=BILLING):
    for package in "shop", "blog":
        (folder / package).mkdir(parents=True, exist_ok=True)
        (folder / package / "views.py").write_text(VIEWS)
    (folder / "billing.py").write_text(billing)
    return folder / "billing.py"


@pytest.fixture(scope="module")
def saved(binaries):
    """A profile whose scripts are gone, so that all source must come from the profile."""
    with Testbed(binaries) as testbed:
        script = write_program(testbed.folder / "app")
        testbed.profctl("record", "-o", "a.profd", "--", DEBIAN, script)
        shutil.rmtree(script.parent)
        yield "-i", testbed.folder / "a.profd"


@pytest.fixture
def run(daemon, spawn):
    """Starts a command that runs billing.py, which stays alive once it has done its work."""
    def start(*command, **options):
        process = spawn(*command, "stay", stdin=subprocess.PIPE, **options)
        process.wait_for_output("done")
        return process
    return start


def end(process):
    process.stdin.close()
    process.finish()


def source(profctl, name, *flags, **options):
    [file] = profctl.json("source", name, *flags, **options)["files"]
    return file


def texts(file):
    return [line["text"] for line in file["lines"] if line["text"] is not None]


def source_in_report(path):
    """Returns the cells of each row that the report shows for Order.price."""
    with open_browser() as browser:
        browser.open(path)
        browser.click("#tabs button", "Functions")
        browser.click("#search")
        browser.type("price")
        browser.click(".rows .row .name", "Order.price")
        browser.evaluate("search.blur()")
        browser.press("s")
        assert not browser.problems
        return browser.evaluate("[...document.querySelectorAll('.rows .row')]"
                                ".map(row => [...row.children].map(cell => cell.textContent))")


def test_the_interpreter_is_folded_unless_asked_for(profctl, saved):
    folded = profctl.folded("export", *saved).through("<module>")
    assert set(folded.roots) == {"_start"}
    assert folded.share("<module>", "Order.price") > 0
    assert not {EVAL, "Py_BytesMain"} & set(folded.functions)

    profctl("export", *saved, "-o", "again.profd", "--show-runtime", "--save-view", "a.view")
    assert profctl.folded("export", "-i", "again.profd").through("<module>").stacks == folded.stacks
    profctl("export", *saved, "-o", "again.profd")
    whole = profctl.folded("export", "-i", "again.profd", "--view", "a.view").through("<module>")
    assert whole.share(EVAL, "<module>") == 1
    assert whole.seconds == pytest.approx(folded.seconds, abs=0.001)


@pytest.mark.parametrize("question",
                         [["callers", EVAL], ["source", EVAL], ["tree", "--focus", EVAL]])
def test_asking_for_a_folded_function_names_the_flag(profctl, saved, question):
    assert "--show-runtime shows it" in profctl(*question, *saved).errors
    assert "--show-runtime" not in profctl(*question, *saved, "--show-runtime").errors


def test_names(profctl, saved):
    answer = profctl.json("functions", *saved, "--min", 0)
    assert answer["summary"]["interpreted_unread"] == 0
    rows = {row.get("long_name", row["name"]): row for row in answer["functions"]}
    price = rows["Order.price"]
    assert (price["module"], price["line"], price["language"]) == ("billing.py", 6, "python")
    assert {"index (shop/views.py)", "index (blog/views.py)"} < set(rows)
    assert rows["made"]["module"] == "<string>"
    [caller] = profctl.json("callers", "price", *saved)["callers"]
    assert (caller["name"], [site["line"] for site in caller["sites"]]) == ("<module>", [14])


def test_screens_show_modules_that_can_be_pasted(profctl):
    program = "import json\nfor _ in range(300): json.loads('[' + '1,' * 30000 + '1]')\n" \
              "import decimal\nfor _ in range(100): decimal.Decimal(7).ln(decimal.Context(300))"
    profctl("record", "-o", "a.profd", "--", DEBIAN, "-c", program)
    tree = profctl("tree", "-i", "a.profd", "--min", 0, env={"COLUMNS": "200"}).output
    assert re.search(r"loads +json/__init__\.py$", tree, re.M) and ".cpython-" not in tree
    assert profctl.json("callers", "json/__init__.py:loads", "-i", "a.profd")["module"] == \
        "__init__.py"

    name, address = re.search(r"(_decimal\.so(\+0x\w+)).* _decimal\.so$", tree, re.M).groups()
    answer = profctl.json("callers", name, "-i", "a.profd")
    assert answer["module"].startswith("_decimal.cpython-")
    assert answer["name"] == answer["module"] + address
    folded = profctl.folded("export", "-i", "a.profd", "--focus", "module:_decimal.so")
    assert answer["name"] in folded.functions


@pytest.mark.statistical
def test_source_shows_the_whole_function_and_its_hot_line(profctl, saved):
    file = source(profctl, "price", *saved)
    assert texts(file) == PRICE
    assert not file["newer_than_binary"] and file["read_from"] is None
    heat = {line["line"]: line["total_ns"] for line in file["lines"]}
    assert heat[HOT_LINE] / sum(heat.values()) > margin(0.7)


def test_top_level_code_is_saved_without_its_neighbours(profctl, spawn, daemon, saved):
    profctl("export", *saved, "-o", "again.profd")
    profctl("export", *saved, "-o", "again.html")
    script = write_program(Path.cwd())
    profctl("record", "-o", "direct.html", "--", DEBIAN, script)
    files = [spawn("zstd", "-dc", path).finish().output_bytes for path in (saved[1], "again.profd")]
    for content in *files, Path("again.html").read_bytes(), Path("direct.html").read_bytes():
        assert b"# call" in content and b"# hot" in content
        assert b"s3cret" not in content
    assert "s3cret after" in profctl("source", "billing.py:<module>").output

    profctl("export", *saved, "--no-source", "-o", "bare.profd")
    assert not texts(source(profctl, "price", "-i", "bare.profd"))


def test_code_without_a_file_or_instructions(profctl, run):
    Path("<string>").write_text("decoy\n" * 3)
    run(DEBIAN, write_program(Path.cwd()))
    file = source(profctl, "made", "--source-path", ".")
    assert not texts(file) and "<string> is not a file" in file["problem"]
    done = profctl("source", "price", "--asm", status=1)
    assert "# hot" in done.output and "--asm does not apply to a script" in done.errors


EDITED = "was edited after a process that ran it started"
# History has pytest's frames too, so a test's own source is saved, and must not spell the key.
KEY = "open sesame"
KEYS = f"KEY = {KEY!r}\n" * 20


@pytest.mark.parametrize("edit", ["cat old/billing.py >app/billing.py",
                                  "cp -p old/billing.py app/billing.py", "ln -sfn old app"])
def test_an_edited_script_is_shown_with_a_warning_and_not_saved(profctl, spawn, run, edit):
    os.utime(write_program(Path("old"), KEYS), (1, 1))
    write_program(Path("new"))
    Path("app").symlink_to("new")
    run(DEBIAN, Path.cwd() / "app/billing.py")
    assert "edited" not in profctl("source", "price").errors
    spawn("sh", "-c", edit).finish()
    shown = profctl("source", "price")
    assert KEY in shown.output and EDITED in shown.errors

    for flags in ["dump", "-o", "a.profd"], ["dump", "-o", "a.html"], \
            ["export", "-i", "a.profd", "-o", "b.html"]:
        assert re.search("leaves out the source of . scripts? edited", profctl(*flags).errors)
    assert KEY.encode() not in spawn("zstd", "-dc", "a.profd").finish().output_bytes
    assert KEY not in Path("a.html").read_text() + Path("b.html").read_text()
    assert "Not saved: it was edited" in source_in_report("b.html")[-1][-1]
    assert EDITED in profctl("source", "price", "-i", "a.profd").errors
    Path("app").unlink()
    assert "its text was not saved" in source(profctl, "price", "-i", "a.profd")["problem"]


def test_a_script_that_is_written_just_before_its_exec_is_saved(profctl):
    write_program(Path.cwd())
    launch = f"sleep 0.1; cp billing.py made.py; exec {DEBIAN} $PWD/made.py"
    assert "edited" not in profctl("record", "-o", "a.profd", "--", "sh", "-c", launch).errors
    Path("made.py").unlink()
    assert texts(source(profctl, "price", "-i", "a.profd")) == PRICE


def test_an_edit_before_a_fork_counts_for_the_child(profctl, daemon, spawn):
    Path("views.py").write_text(VIEWS)
    program = ("import os, time, views\n"
               "time.sleep(0.05)\n"
               f"with open('views.py', 'w') as file: file.write({KEYS!r})\n"
               "os.wait() if os.fork() else views.index(0.3)")
    spawn(DEBIAN, "-c", program).finish()
    assert EDITED in profctl("source", "views.py:index").errors


def test_a_script_is_read_only_if_its_user_may(profctl, run):
    script = write_program(Path.cwd())
    run(DEBIAN, script, user="nobody")
    assert texts(source(profctl, "price", user="nobody"))
    script.chmod(0o600)
    file = source(profctl, "price")
    assert not texts(file) and "may not read it" in file["problem"]


# It is outside any function, because a report holds the source of pytest's functions if a child was
# sampled before its exec.
HOST_TEXT = "of the host"


@pytest.fixture
def contained(run):
    """Runs inside/billing.py as app/billing.py, where the host has another file."""
    def start(*wrapper):
        write_program(Path("inside"))
        script = write_program(Path.cwd() / "app", f"{HOST_TEXT}\n" * 20)
        return run("unshare", "--mount", "sh", "-c", 'mount --bind inside app && exec "$@"', "sh",
                   *wrapper, DEBIAN, script)
    return start


def test_a_containers_path_never_shows_the_hosts_file(profctl, contained):
    process = contained()
    assert texts(source(profctl, "price")) == PRICE
    profctl("dump", "--pid", process.pid, "-o", "alive.profd")
    end(process)

    file = source(profctl, "price")
    assert not texts(file) and re.search("container.*--source-path", file["problem"])
    assert texts(source(profctl, "price", "--source-path", "inside")) == PRICE
    assert texts(source(profctl, "price", "-i", "alive.profd")) == PRICE
    profctl("dump", "--pid", process.pid, "-o", "gone.html")
    assert HOST_TEXT not in Path("gone.html").read_text()


def test_a_service_with_mounts_of_its_own_is_found_under_the_root(profctl, run):
    end(run("unshare", "--mount", DEBIAN, write_program(Path.cwd())))
    assert not texts(source(profctl, "price"))
    assert texts(source(profctl, "price", "--source-path", "/")) == PRICE


def test_a_containers_links_stay_inside_and_its_modes_count(profctl, contained):
    contained("setpriv", "--reuid", "nobody")
    Path("inside/billing.py").rename("inside/shop/moved.py")
    Path("app/shop/moved.py").write_text("of the host\n" * 20)
    for target in Path.cwd() / "app/shop/moved.py", f"{'../' * 20}{Path.cwd()}/app/shop/moved.py":
        Path("inside/billing.py").unlink(missing_ok=True)
        Path("inside/billing.py").symlink_to(target)
        assert texts(source(profctl, "price")) == PRICE
    Path("inside/shop").chmod(0o700)
    assert "may not read it" in source(profctl, "price")["problem"]


def test_copies_of_a_script_are_listed_once_if_their_text_agrees(profctl, run, contained):
    contained()
    script = write_program(Path.cwd() / "app")
    run(DEBIAN, script)
    run(DEBIAN, script, user="nobody")
    answer = profctl.json("source", "price")
    [file] = answer["files"]
    placed_ns = answer["total_ns"] - answer["without_line"]["total_ns"]
    assert sum(line["total_ns"] for line in file["lines"]) == placed_ns

    profctl("dump", "-o", "report.html")
    [hot] = [line for line in file["lines"] if line["line"] == HOT_LINE]
    rows = source_in_report("report.html")
    assert [row[-1] for row in rows[1:]] == texts(file)
    [shown_ms] = [float(row[1].replace(",", "")) for row in rows if row[-1] == hot["text"]]
    assert shown_ms == pytest.approx(hot["total_ns"] / 1e6, abs=0.051)

    script.write_text(BILLING.replace("# last", "# other"))
    assert len(profctl.json("source", "price")["files"]) == 2


def test_a_relative_path_starts_at_its_processes_folder(profctl, run):
    write_program(Path("app"))
    write_program(Path.cwd(), "of another folder\n" * 20)
    launch = "exec(compile(open('billing.py').read(), 'billing.py', 'exec'))"
    process = run(DEBIAN, "-c", launch, cwd="app")
    assert texts(source(profctl, "price")) == PRICE

    Path("app/billing.py").rename("kept.py")
    Path("app/billing.py").symlink_to("../billing.py")
    assert "leads out of" in source(profctl, "price")["problem"]
    Path("kept.py").rename("app/billing.py")
    end(process)
    assert "another working directory" in source(profctl, "price")["problem"]
    assert texts(source(profctl, "price", cwd="app")) == PRICE


def test_diff_pairs_functions_across_an_edit(profctl, saved):
    script = write_program(Path.cwd() / "next", "\n\n" + BILLING)
    profctl("record", "-o", "new.profd", "--", DEBIAN, script)
    rows = profctl.json("diff", saved[1], "new.profd", "--min", 0)["functions"]
    totals = [row["total"] for row in rows if row["name"] in ("Order.price", "index")]
    assert len(totals) == 3 and all(total["old_ns"] and total["new_ns"] for total in totals)


def test_pprof_has_files_and_lines_and_no_addresses(profctl, spawn, saved):
    profctl("export", *saved, "-o", "a.pb.gz")
    profile = decode(gzip.decompress(Path("a.pb.gz").read_bytes()))
    strings = [text.decode() for text in profile[6]]
    assert not any(strings[last(decode(row), 5)].endswith(".py") for row in profile[3])
    scripts = {last(row, 1) for row in map(decode, profile[5])
               if strings[last(row, 4)].endswith(".py")}
    places = {(last(row, 2), last(row, 3)) for row in map(decode, profile[4])
              if last(decode(row[4][0]), 1) in scripts}
    assert places == {(0, 0)}

    top = spawn("go", "tool", "pprof", "-top", "-lines", "-nodefraction=0", "a.pb.gz",
                env={"GOPROXY": "off", "GOTOOLCHAIN": "local"}).finish().output
    assert re.search(rf"Order\.price \S+/billing\.py:{HOT_LINE}$", top, re.M)
    assert re.search(r"<module> \(billing\.py\) \S+/billing\.py:14$", top, re.M)


def test_firefox_has_lines_and_no_script_as_a_library(profctl, saved):
    profctl("export", *saved, "-o", "a.firefox.json")
    profile = FirefoxProfile("a.firefox.json")
    frames = {(frame.name, frame.line) for sample in profile.samples() for frame in sample.frames}
    assert ("Order.price", HOT_LINE) in frames
    assert not [each for each in profile.raw["libs"] if re.search(r"\.py$|^<", each["name"])]


@pytest.mark.parametrize("flags", [[], ["--show-runtime"]])
def test_push(profctl, binaries, run, flags, monkeypatch):
    shutil.copy(BUILD / "profd-push", binaries)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    run(DEBIAN, write_program(Path.cwd()))
    with Store() as store:
        profctl("push", store.url, "--once", "--since", "5m", "--interval", "10m", "--cursor",
                "cursor", *flags)
    stacks = [names for each in store.uploads for names, _, _ in each.stacks
              if "Order.price" in names]
    assert {EVAL in names for names in stacks} == {bool(flags)}


@contextlib.contextmanager
def open_top(testbed, *flags):
    command = "env", f"XDG_STATE_HOME={testbed.folder}", testbed.profctl.path, "top", *flags
    with open_terminal(testbed, *command, columns=120, rows=40) as screen:
        screen.wait_for("q quit")
        yield screen


def test_top_folds_what_arrives_later(testbed, run):
    with open_top(testbed, "--focus", "price") as screen:
        run(DEBIAN, write_program(Path.cwd()))
        assert EVAL not in screen.wait_for("Order.price")
        screen.press("r")
        screen.wait_for(EVAL)
        screen.press("r")
        wait_until(lambda: EVAL not in screen.text, "the interpreter to be folded")
        screen.press("/", *"Order.price", "Enter", "s")
        screen.wait_for("# hot")


def test_the_report_has_the_saved_source(profctl, saved):
    profctl("export", *saved, "-o", "report.html")
    assert [row[-1] for row in source_in_report("report.html")[1:]] == PRICE


def test_scripts_have_a_colour_of_their_own_in_top(testbed, saved):
    with open_top(testbed, *saved, "--focus", "price") as screen:
        screen.press("3")
        screen.wait_for(" Python   native ")
        coloured = screen.tmux("capture-pane", "-p", "-e")
    backgrounds = {text: re.search(rf"48;5;(\d+)m[^\x1b]*{text}", coloured)[1]
                   for text in ("Python", "<module>", "Order.price", "__libc_start_main")}
    assert {text for text, colour in backgrounds.items() if colour in ("108", "151")} == \
        {"Python", "<module>", "Order.price"}


def test_scripts_have_a_colour_of_their_own_in_the_report(profctl, saved):
    profctl("export", *saved, "--focus", "price", "-o", "report.html")
    with open_browser() as browser:
        browser.open("report.html")
        assert browser.texts("#screen .legend > span") == ["Python", "native", "kernel"]
        for _ in "light", "dark":
            # The rows are "all", the process, _start, two of libc, <module> and Order.price.
            pixels = browser.evaluate(
                "[2, 3, 4, 5, 6].map(row => [...document.querySelector('.flame canvas')"
                ".getContext('2d').getImageData(300, 20 * row + 10, 1, 1).data])")
            assert [green > red for red, green, _, _ in pixels] == [False] * 3 + [True] * 2
            browser.click("button", "Theme")
        assert not browser.problems


HOSTILE = "\x1b]2;x\x07\nEVIL\r\x9b\u202e\"\\</script><!--%s%n;é"


def test_hostile_names_stay_text(testbed, profctl):
    path = Path.cwd() / HOSTILE.replace("/", "|")
    path.write_text(VIEWS.replace("sum(range(9999))", "sum(range(9999)) # \x1b[2J</script>"))
    program = (f"exec(compile({path.read_text()!r}, {str(path)!r}, 'exec'))\n"
               f"index.__code__ = index.__code__.replace(co_qualname={HOSTILE!r})\n"
               "index(0.3)")
    profctl("record", "-o", "a.profd", "--", DEBIAN, "-c", program)
    assert profctl.json("callers", "*EVIL*", "-i", "a.profd")["name"] == HOSTILE

    outputs = []
    for view in ["tree"], ["functions"], ["callers", "*EVIL*"], ["source", "*EVIL*"], ["timeline"]:
        for flags in [], ["--json"]:
            done = profctl(*view, *flags, "-i", "a.profd", env={"COLUMNS": "400"})
            outputs.append(done.output_bytes + os.fsencode(done.errors))
    for name in "a.folded", "a.firefox.json", "a.html":
        profctl("export", "-i", "a.profd", "-o", name)
        outputs.append(Path(name).read_bytes())
    for output in outputs:
        assert not re.search("[\x1b\x07\r\x9b\u202e]|\nEVIL", output.decode())
    assert json.loads(outputs[-2]) and b"<!--%s" not in outputs[-1]

    with open_top(testbed, "-i", "a.profd") as screen:
        screen.press("/", *"EVIL", "Enter", "s")
        assert "\nEVIL" not in screen.wait_for("sum(range")
