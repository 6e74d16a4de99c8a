"""Stacks are true and whole in the places where unwinders go wrong."""

from pathlib import Path

import pytest

from harness.margins import about, margin
from harness.true_stacks import assert_true_callers, assert_true_roots

NO_CFI = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
FRAME_POINTERS = "-fno-omit-frame-pointer"

SCENES = [
    "_start;...;constructor;in_constructor",
    "_start;...;main;...;exit_handler;in_exit_handler",
    "main;recursion;recurse;recurse;in_recursion",
    "main;array;in_array",
    "main;realigned;in_realigned",
    "main;realigned;variable_array;in_alloca",
    "main;sort;...;compare;in_comparison",
    "main;jump;never_return;in_no_return",
    "main;jump;choose;in_switch",
    "main;signals;...;outer_handler;in_handler",
    "main;signals;...;outer_handler;...;inner_handler;in_nested_handler",
    "thread_main;in_thread",
    "thread_main;in_own_stack",
    "clone_main;in_clone",
    "main;children;in_vfork",
    "main;children;in_fork",
]


@pytest.fixture
def record(profctl):
    return lambda *command, hz=1999: profctl.folded("record", "--frequency", hz, "--", *command)


def incomplete(profile):
    return profile.where(lambda stack: stack.incomplete)


def musl_entry_names():
    """Its loader begins with a few instructions that have neither a symbol nor bounds."""
    entry = int.from_bytes(Path("/lib/ld-musl-x86_64.so.1").read_bytes()[24:32], "little")
    return [f"libc.so+{address:#x}" for address in range(entry, entry + 32)]


def assert_whole(profile, *path):
    """Every whole stack with the path's last function came by this path, and 95% are whole."""
    below = profile.through(path[-1])
    assert below.stacks, f"{path[-1]} is not in {profile!r}"
    astray = below.where(lambda stack: not stack.incomplete and not stack.has(*path))
    assert not astray.stacks, f"not through {path}: {astray!r}"
    assert below.whole_share >= margin(0.95, incomplete(below))


@pytest.mark.plain_build
@pytest.mark.statistical
@pytest.mark.parametrize("compiler, flags", [
    pytest.param("gcc", (), id="gcc"),
    pytest.param("clang", (), id="clang"),
    pytest.param("gcc", ("-static",), id="static"),
    pytest.param("gcc", ("-static-pie", "-fstack-clash-protection", "-fcf-protection"),
                 id="hardened-static-pie"),
    pytest.param("gcc", NO_CFI, id="debug-frame"),
    pytest.param("gcc", (*NO_CFI, "-g0", FRAME_POINTERS), id="frame-pointers"),
    pytest.param("clang", (*NO_CFI, "-g0", "-O0", FRAME_POINTERS), id="clang-frame-pointers"),
    pytest.param("gcc", (*NO_CFI, "-g0"), id="nothing"),
    pytest.param("musl-gcc", (), id="musl"),
    pytest.param("musl-gcc", ("-static",), id="static-musl"),
])
def test_stacks_are_whole_in_every_scene(record, build, compiler, flags):
    program = build("stacks/scenes.c", *flags, compiler=compiler)
    profile = record(program).of("scenes")
    paths = [path.replace("recurse;recurse", "recurse") for path in SCENES]
    assert_true_callers(profile, *paths, "recurse;recurse")
    for path in SCENES:
        assert_whole(profile, *path.replace("recurse;recurse", "...;recurse").split(";"))
    assert {stack.frames.count("recurse")
            for stack in profile.through("recursion", "...", "in_recursion").stacks} == {2000}

    # The shared musl is stripped, so its clone has an address for a name.
    clone = profile.through("clone_main").roots if compiler == "musl-gcc" and not flags else {}
    assert len(clone) <= 1
    threads = profile.where(lambda stack: not stack.incomplete and len(stack.user) > 1
                            or not clone)
    assert_true_roots(threads, also=[*clone, *musl_entry_names()])


@pytest.mark.statistical
def test_a_signal_frame_is_named(record, build):
    profile = record(build("stacks/scenes.c"), hz=499)
    assert_whole(profile, "signals", "...", "__restore_rt", "outer_handler")


@pytest.mark.statistical
@pytest.mark.parametrize("activity, paths, busy", [
    ("coroutines", ["__start_context;coroutine;coroutine_work"], "coroutine_work"),
    ("jumps", ["jumps;land;leap"], "land"),
    ("signals", ["signals;...;handler"], "raise"),
    ("spawns", [], "posix_spawn"),
    ("loads", [], "dlopen"),
    ("imports", ["imports;sched_getcpu@plt"], "sched_getcpu"),
])
def test_no_instruction_of_a_switch_misleads(record, build, activity, paths, busy):
    profile = record(build("stacks/switches.c"), activity, hz=4000).of("switches")
    assert_true_roots(profile)
    assert_true_callers(profile, f"_start;...;main;{activity}", *paths)
    assert profile.share(busy) > margin(0.02, profile)
    assert profile.whole_share > margin(0.8, incomplete(profile))


@pytest.mark.statistical
def test_lazy_binding_is_under_the_caller(record, build):
    program = build("stacks/switches.c", "-Wl,-z,lazy")
    profile = record("env", "LD_BIND_NOT=1", program, "imports").of("switches")
    assert_true_roots(profile)
    binding = "_start", "...", "main", "imports", "...", "_dl_fixup"
    assert profile.share(*binding) > margin(0.1, profile)
    assert profile.whole_share > margin(0.97, incomplete(profile))


@pytest.mark.statistical
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_exception_in_flight_is_under_its_thrower(record, build, compiler):
    profile = record(build("stacks/throws.cpp", compiler=compiler), hz=4000).of("throws")
    assert_true_roots(profile)
    assert_true_callers(profile, "_start;...;main;catcher;guarded;thrower;__cxa_throw",
                        "guarded;...;clean_up")
    assert profile.share("main", "catcher", "guarded", "thrower", "__cxa_throw") > margin(0.3)
    # A throw's last steps, about a tenth of the time, overwrite the return address.
    assert profile.whole_share > margin(0.75, incomplete(profile))


@pytest.mark.statistical
def test_code_that_the_loader_runs_is_under_the_loader(record, build):
    library = build("stacks/plugin.c", "-shared", "-fPIC", name="plugin.so")
    profile = record("env", f"LD_PRELOAD={build('stacks/plugin.c', '-shared', '-fPIC')}",
                     build("stacks/plugin.c"), library).of("plugin")
    assert_true_roots(profile)
    assert profile.whole_share > margin(0.97, incomplete(profile))
    for path in [("_start", "_dl_start", "...", "_dl_relocate_object", "...", "count"),
                 ("_dl_start_user", "_dl_init", "...", "constructor"),
                 ("main", "dlopen", "...", "_dl_relocate_object", "...", "count"),
                 ("main", "dlopen", "...", "constructor")]:
        assert profile.through(*path).seconds > margin(0.005, (path, profile))


@pytest.mark.statistical
def test_assembly_without_cfi_skips_no_caller(record, build):
    profile = record(build("stacks/assembly.c", FRAME_POINTERS)).of("assembly")
    assert_true_roots(profile)
    for function in ("pushes", "empty_fde", "misleading", "label", "endless"):
        assert_true_callers(profile, f"main;caller;{function}")
        assert_whole(profile, "main", "caller", function)


@pytest.mark.statistical
def test_openssl_is_whole_through_its_assembly(record):
    profile = record("openssl", "speed", "-seconds", 1, "-bytes", 8192, "sha256", hz=499)
    profile = profile.of("openssl")
    assert profile.share("EVP_Digest") > margin(0.5, profile)
    assert profile.whole_share > margin(0.97, incomplete(profile))
    # The program is stripped, so its _start has an address for a name.
    (start,) = profile.through("__libc_start_main").roots
    assert_true_roots(profile, also=[start])


@pytest.mark.statistical
def test_a_stack_under_the_cap_is_whole(record, build):
    profile = record(build("stacks/deep.c"), 900, 1000, hz=99).of("deep")
    assert_true_roots(profile)
    assert_whole(profile, "main", "descend", "...", "leaf")
    assert {stack.frames.count("descend") for stack in profile.through("leaf").stacks} == {900}


@pytest.mark.parametrize("depth, size", [(2000, 1000), (17000, 1)], ids=["bytes", "frames"])
def test_a_stack_past_a_cap_keeps_its_leaf_end(record, build, depth, size):
    profile = record(build("stacks/deep.c"), depth, size, hz=99).of("deep")
    assert_true_roots(profile)
    assert profile.through("leaf").stacks
    for stack in profile.through("leaf").stacks:
        assert stack.incomplete
        callers = stack.frames[:stack.frames.index("leaf")]
        assert set(callers) == {"descend"} and len(callers) > 50


@pytest.mark.statistical
def test_kernel_frames_are_on_top_of_the_whole_user_stack(record, build):
    program = build("stacks/switches.c")
    copy = "dd if=/dev/zero of=/dev/null bs=1M count=3000 status=none"
    profile = record("sh", "-c", f"{copy}; {program} faults")

    reads = profile.of("dd").through("read", "...", "vfs_read_[k]")
    assert reads.seconds > margin(0.5 * profile.of("dd").seconds, profile)
    assert reads.share("__libc_start_main", "...", "read") > margin(0.97)
    assert reads.whole_share > margin(0.97)

    faults = profile.of("switches")
    assert_true_roots(faults)
    assert faults.share("main", "faults", "asm_exc_page_fault_[k]") > margin(0.05, faults)
    assert all(stack.frames == stack.user + stack.kernel for stack in profile.stacks)


@pytest.mark.statistical
def test_the_vdso_is_named_and_unwound(profctl, build):
    program = build("stacks/switches.c")
    profctl("record", "--frequency", 999, "-o", "a.profd", "--", program, "clocks")
    profile = profctl.folded("export", "-i", "a.profd").of("switches")
    assert_true_roots(profile)
    assert profile.whole_share > margin(0.97, incomplete(profile))
    rows = profctl.json("functions", "-i", "a.profd")["functions"]
    in_vdso = {row["name"] for row in rows if row["module"] == "[vdso]"}
    assert sum(profile.share("clocks", "clock_gettime", name) for name in in_vdso) > margin(0.1)


@pytest.mark.statistical
def test_a_32_bit_program_has_its_time_and_its_leaf_and_no_other_frame(record, build):
    profile = record(build("spin.c", "-m32"), 0.3, hz=999).of("spin")
    assert profile.through("inner").seconds == about(0.3, rel=0.3)
    for stack in profile.through("inner").stacks:
        # thread_seconds is inlined, so it is part of the same leaf.
        assert stack.incomplete and stack.user in [("inner",), ("inner", "thread_seconds")], stack
    assert not profile.roots
