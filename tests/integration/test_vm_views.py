"""Java and Node programs in profctl's views, their source, the exports, `top` and the report."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.browser import open_browser
from harness.firefox_profile import FirefoxProfile
from harness.margins import margin
from harness.terminal import open_terminal
from harness.testbed import Testbed

PROGRAMS = Path(__file__).parent / "programs/views"
SOURCE_ROOT = "billing/src/main/java"
PRICE, ADD, ROUND = "com.shop.Order.price", "com.shop.Tax.add", "com.shop.Tax.round"
ACTIVITIES = {"[garbage collection]", "[compilation]"}


def record_java(testbed, java, name, **options):
    testbed.profctl("record", "-o", testbed.folder / name, "--", java, "-XX:+UseG1GC",
                    "-XX:CompileCommand=dontinline,com.shop.Tax::round",
                    "-cp", testbed.folder / "classes", "com.shop.Order", **options)
    return "-i", testbed.folder / name


@pytest.fixture(scope="module")
def java_runs(binaries, java):
    """Two profiles. The first was recorded in the project's folder, so it alone has source."""
    with Testbed(binaries) as testbed:
        project = shutil.copytree(PROGRAMS / "billing", testbed.folder / "billing")
        subprocess.run([java.home / "bin/javac", "-d", testbed.folder / "classes",
                        *project.rglob("*.java")], check=True)
        first = record_java(testbed, java, "first.profd", cwd=project)
        shutil.rmtree(project)
        yield first, record_java(testbed, java, "second.profd", cwd=testbed.folder)


@pytest.fixture
def shop(java_runs):
    return java_runs[0]


@pytest.fixture
def bare(java_runs):
    return java_runs[1]


@pytest.fixture(scope="module")
def app(binaries, node):
    """A profile whose scripts are gone, so that all source must come from the profile."""
    with Testbed(binaries) as testbed:
        folder = shutil.copytree(PROGRAMS / "node", testbed.folder / "app")
        testbed.profctl("record", "-o", "a.profd", "--", node, folder / "shop.cjs")
        shutil.rmtree(folder)
        yield "-i", testbed.folder / "a.profd"


def line_of(path, text):
    [number] = [i + 1 for i, line in enumerate((PROGRAMS / path).read_text().splitlines())
                if text in line]
    return number


def rows(profctl, *flags):
    """Returns the rows of `functions` by module and label. Asserts that no two are alike."""
    listed = profctl.json("functions", *flags, "--min", 0)["functions"]
    found = {(row["module"], row.get("long_name", row["name"])): row for row in listed}
    assert len(found) == len(listed)
    return found


def source(profctl, name, *flags, **options):
    [file] = profctl.json("source", name, *flags, **options)["files"]
    return file


def text_of(file):
    return "\n".join(line["text"] for line in file["lines"] if line["text"] is not None)


def share_of_line(file, text):
    heat = [(line["text"], line["total_ns"]) for line in file["lines"]]
    return sum(ns for line, ns in heat if text in line) / sum(ns for _, ns in heat)


def test_hotspot_is_folded_unless_asked_for(profctl, shop):
    assert not {"libjvm.so", "libjli.so"} & {
        module for module, _ in rows(profctl, *shop, "--focus", "com.shop.Order.main")}
    whole = rows(profctl, *shop, "--focus", "com.shop.Order.main", "--show-runtime")
    assert {("libjli.so", "JavaMain"), ("libjvm.so", "JavaCalls::call_helper")} < set(whole)
    assert not ACTIVITIES & {name for _, name in whole}
    assert "--show-runtime shows it" in profctl("callers", "JavaCalls::call_helper", *shop).errors


@pytest.mark.statistical
def test_hotspots_threads_show_what_they_do(profctl, shop):
    for threads, activity in ("GC Thread*", "[garbage collection]"), ("C? Comp*", "[compilation]"):
        profile = profctl.folded("export", *shop, "--thread", threads)
        assert profile.share("start_thread", activity) > margin(0.5)


def test_java_names(profctl, shop):
    found = rows(profctl, *shop)
    price = found["Order.java", PRICE]
    assert (price["file"], price["signature"], price["language"]) == \
        ("com/shop/Order.java", "(long)", "java")
    assert price["line"] == line_of(f"{SOURCE_ROOT}/com/shop/Order.java", "// hot") - 1
    assert {("Order.java", "com.shop.Order.parse(int)"), ("Tax.java", ADD),
            ("Order.java", "com.shop.Order.parse(String, long[])")} < set(found)
    for typed in "price", "Order.price", PRICE, "price(long)":
        assert profctl.json("callers", typed, *shop)["name"] == PRICE
    assert profctl.json("callers", "parse(java.lang.String, long[])", *shop)["signature"] == \
        "(String, long[])"
    assert "fits 2 functions" in profctl("callers", "com.shop.Order.parse", *shop, status=1).errors


@pytest.mark.statistical
def test_no_inline(profctl, shop):
    assert profctl.folded("export", *shop).through(ROUND).share(PRICE, ADD, ROUND) > margin(0.9)
    profctl("export", *shop, "-o", "again.profd", "--no-inline", "--save-view", "a.view")
    flat = profctl.folded("export", "-i", "again.profd", "--view", "a.view").through(ROUND)
    assert flat.share(ADD, ROUND) < margin(0.5)
    assert flat.seconds == pytest.approx(
        profctl.folded("export", *shop).through(ROUND).seconds, abs=0.001)


def test_diff_pairs_methods_across_runs(profctl, shop, bare):
    listed = profctl.json("diff", shop[1], bare[1], "--min", 0)["functions"]
    for pattern, count in (r"com\.shop\.Order\.(parse|price)", 3), (r"com\.shop\..*Lambda.*", 1):
        totals = [row["total"] for row in listed if re.fullmatch(pattern, row["name"])]
        assert len(totals) == count and all(each["old_ns"] and each["new_ns"] for each in totals)


@pytest.mark.statistical
def test_java_source_is_saved_from_the_projects_folder(profctl, shop):
    file = source(profctl, "price", *shop)
    assert "static long price(long seed) {" in text_of(file) and file["read_from"] is None
    assert share_of_line(file, "// hot") > margin(0.8)
    assert share_of_line(source(profctl, "Tax.add", *shop), "// inlined") > margin(0.9)


def test_a_saved_profile_reads_no_private_java_unless_its_folder_is_named(profctl, bare):
    shutil.copytree(PROGRAMS / "billing", "project")
    Path(f"project/{SOURCE_ROOT.partition('/')[2]}/com/shop/Order.java").chmod(0o600)
    assert not text_of(source(profctl, "price", *bare, cwd="project"))
    assert "// hot" in text_of(source(profctl, "price", *bare, "--source-path", "project"))


def test_java_source_is_found_by_its_package(profctl, bare):
    shutil.copytree(PROGRAMS / "billing", "project/billing")
    assert re.search("cannot find com/shop/Order.java.*--source-path",
                     source(profctl, "price", *bare)["problem"])
    root = f"project/{SOURCE_ROOT}"
    for folder in "project", "project/billing", root, f"{root}/com":
        for name, text in ("price", "// hot"), ("blog.Order.post", "// posted"):
            assert text in text_of(source(profctl, name, *bare, "--source-path", folder))
    for folder in "project/billing", root, f"{root}/com/shop":
        assert "// hot" in text_of(source(profctl, "price", *bare, cwd=folder))

    assert not text_of(source(profctl, "price", *bare, "--source-path", f"{root}/com/blog"))
    shutil.copy(f"{root}/com/blog/Order.java", f"{root}/com/shop/Order.java")
    assert not text_of(source(profctl, "price", *bare, "--source-path", root))


def test_two_java_files_that_differ_are_not_guessed_between(profctl, bare):
    for name in "old", "new":
        shutil.copytree(PROGRAMS / "billing", f"project/{name}")
    assert "// hot" in text_of(source(profctl, "price", *bare, "--source-path", "project"))
    with open("project/new/src/main/java/com/shop/Order.java", "a") as file:
        file.write("\n")
    file = source(profctl, "price", *bare, "--source-path", "project")
    assert not text_of(file) and "which differ" in file["problem"]
    assert "// hot" in text_of(source(profctl, "price", *bare, "--source-path", "project/old"))


def test_a_generated_class_has_no_source(profctl, shop):
    assert "<generated>" in profctl("source", "com.shop.Order$$Lambda.applyAsLong", *shop).errors


def test_java_in_the_exports(profctl, shop):
    frames = {(frame.name, frame.file, frame.line)
              for sample in profctl.pprof("export", *shop) for frame in sample.frames}
    inlined = line_of(f"{SOURCE_ROOT}/com/shop/Tax.java", "// inlined")
    assert (ADD, "com/shop/Tax.java", inlined) in frames
    assert "com.shop.Order.parse(int)" in {name for name, _, _ in frames}

    profctl("export", *shop, "-o", "a.firefox.json")
    profile = FirefoxProfile("a.firefox.json")
    assert (ADD, inlined) in {(frame.name, frame.line)
                              for sample in profile.samples() for frame in sample.frames}
    assert not [each for each in profile.raw["libs"] if each["name"].endswith(".java")]
    assert "com.shop.Order.parse" in profctl.folded("export", *shop).functions
    assert "com.shop.Order" in json.dumps(profctl.json("timeline", *shop, "--threads"))


def test_java_in_the_report(profctl, shop):
    profctl("export", *shop, "-o", "report.html")
    with open_browser() as browser:
        browser.open("report.html")
        assert browser.texts("#screen .legend > span") == ["Java", "native", "kernel"]
        browser.click("#tabs button", "Functions")
        browser.click("#search")
        browser.type("Tax.add")
        browser.click(".rows .row .name", ADD)
        browser.evaluate("search.blur()")
        browser.press("s")
        listed = browser.evaluate("[...document.querySelectorAll('.rows .row')]"
                                  ".map(row => [...row.children].map(cell => cell.textContent))")
        assert not browser.problems
    [shown_ms] = [float(row[1].replace(",", "")) for row in listed if "// inlined" in row[-1]]
    [line] = [line for line in source(profctl, ADD, *shop)["lines"] if "// inlined" in line["text"]]
    assert shown_ms == pytest.approx(line["total_ns"] / 1e6, abs=0.051) and shown_ms > 0


def test_java_in_top(testbed, shop):
    command = "env", f"XDG_STATE_HOME={testbed.folder}", testbed.profctl.path, "top", *shop
    with open_terminal(testbed, *command, "--focus", PRICE, columns=140, rows=40) as screen:
        assert "JavaMain" not in screen.wait_for(PRICE)
        screen.press("r")
        screen.wait_for("JavaMain")
        screen.press("r", "/", *"Order.price", "Enter", "s")
        screen.wait_for("// hot")


def test_v8_is_folded_unless_asked_for(profctl, app):
    folded = profctl.folded("export", *app).through("repeat")
    assert not [name for name in folded.functions if name.startswith(("v8::", "Builtins_"))]
    assert "node::Start" not in folded.functions
    whole = profctl.folded("export", *app, "--show-runtime").through("repeat")
    assert {"node::Start", "v8::internal::Builtin_JsonParse"} < whole.functions
    assert whole.seconds == pytest.approx(folded.seconds, abs=0.001)


@pytest.mark.statistical
def test_built_ins_and_nodes_own_work_stay(profctl, app):
    def below(text):
        line = line_of("node/shop.cjs", text)
        return profctl.folded("export", *app, "--focus", f"(anonymous) (shop.cjs:{line})")

    assert below("JSON.parse").share("(anonymous)", "JSON.parse") > margin(0.7)
    assert below(".test(").share("[regular expression]") > margin(0.7)
    assert below("deflateSync").share("processChunkSync", "...", "deflate") > margin(0.5)
    assert below("pbkdf2Sync").share("pbkdf2Sync", "...", "PKCS5_PBKDF2_HMAC") > margin(0.5)
    functions = profctl.folded("export", *app).functions
    assert ACTIVITIES < functions
    # Debian's libnode.so has no symbols for the built-ins that are not written in C++.
    has_symbol = "Builtins_ArrayPrototypeSort" in \
        profctl.folded("export", *app, "--show-runtime").functions
    assert ("Array.prototype.sort" in functions) == has_symbol


def test_javascript_names(profctl, app):
    found = rows(profctl, *app)
    price = found["shop.cjs", "price"]
    assert (price["line"], price["signature"], price["language"]) == \
        (line_of("node/shop.cjs", "function price"), None, "javascript")
    assert price["file"].endswith("/app/shop.cjs")
    assert {("tax.cjs", "add"), ("node:path", "normalizeString")} < set(found)
    assert "node:internal/crypto/pbkdf2" in {module for module, _ in found}


@pytest.mark.statistical
def test_javascript_source(profctl, app):
    assert share_of_line(source(profctl, "shop.cjs:price", *app), "// hot") > margin(0.5)
    assert share_of_line(source(profctl, "tax.cjs:add", *app), "// inlined") > margin(0.5)
    for name, path in ("node:path:normalizeString", "node:path"), \
            ("<anonymous>:(anonymous)", "<anonymous>"):
        Path(path).write_text("decoy\n" * 200)
        file = source(profctl, name, *app, "--source-path", ".")
        assert not text_of(file) and f"{path} is not a file" in file["problem"]


def test_an_inlined_script_is_read_only_through_its_container_and_if_its_user_may(
        profctl, daemon, spawn, node):
    shutil.copytree(PROGRAMS / "node", "inside")
    Path("app").mkdir()
    Path("app/tax.cjs").write_text("decoy\n" * 20)
    # The user may not be able to reach the folder that node is installed in.
    Path("node").mkdir()
    mounts = f'mount --bind inside app && mount --bind {node.home} node && exec "$@"'
    process = spawn("unshare", "--mount", "sh", "-c", mounts, "sh", "setpriv", "--reuid", "nobody",
                    "node/bin/node", Path.cwd() / "app/shop.cjs", "stay", stdin=subprocess.PIPE)
    process.wait_for_output("done")
    assert "// inlined" in text_of(source(profctl, "tax.cjs:add"))
    assert profctl.json("status")["jit_workers"] == 1
    assert "1 worker reads the generated code of one process" in profctl("status").output

    Path("inside/tax.cjs").chmod(0o600)
    assert "may not read it" in source(profctl, "tax.cjs:add")["problem"]
    process.stdin.close()
    process.finish()
    file = source(profctl, "tax.cjs:add")
    assert not text_of(file) and "container" in file["problem"]


def test_the_header_names_an_interpreter_that_profd_cannot_read(profctl):
    profctl("record", "-o", "a.profd", "--", "perl", "-e", "$n++ while (times)[0] < 0.1")
    assert "in Perl, without the program's own functions: profd can show only" in \
        profctl("functions", "-i", "a.profd", env={"COLUMNS": "200"}).output
    [unread] = profctl.json("functions", "-i", "a.profd")["summary"]["unread_runtimes"]
    assert unread["runtime"] == "Perl" and unread["samples"] > 0
