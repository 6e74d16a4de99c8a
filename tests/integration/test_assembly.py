"""Code whose unwind tables are missing or wrong has true and whole stacks, and one row a function.

With PROFD_ORACLE_STEPS=1000000 and `pytest -s`, it steps for longer and shows its counts.
"""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness.margins import margin
from harness.names import resolve, run, symbols
from harness.programs import SOURCES
from harness.testbed import BUILD
from harness.true_stacks import assert_true_callers, assert_true_roots

STEPS = int(os.environ.get("PROFD_ORACLE_STEPS", 25000))
NO_CFI = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g0")
ROUTINES = "sgemm dgemm cgemm zgemm dtrsm strmm dgemv zaxpy".split()
# Haswell's kernels are those of most machines. Any x86-64 processor can run the other two.
CORES = ["Prescott", "Core2"] + ["Haswell"] * (" avx2" in Path("/proc/cpuinfo").read_text())

LLD = ("-fno-builtin", "-mretpoline", "-fuse-ld=lld", "-Wl,-z,retpolineplt")
GCC = ("-fno-builtin", "-fcf-protection=none")
THUNKS = (*GCC, "-mindirect-branch=thunk", "-mfunction-return=thunk")
INLINE_THUNKS = (*GCC, "-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline")


@pytest.fixture
def step(spawn):
    """Counts the instructions whose stack is whole, after failing on any that has a false frame."""
    def step(*command, steps=STEPS, period_us=1000):
        driver = BUILD / "tests" / "unit" / "unwind" / "step-stacks"
        output = spawn(driver, steps, period_us, *command).finish().output
        checks = [tuple(line.split("\t")) for line in output.splitlines()]
        assert [check for check in checks if check[0] == "false"] == []
        print(Counter(check[:2] for check in checks))
        return checks
    return step


def offsets(checks, verdict, module):
    return {offset for found, file, offset in checks if found == verdict and module in file}


def real_command(build, name, seconds):
    if name == "libx264":
        return [build("stacks/video.c", "-lx264"), seconds]
    if name == "luajit":
        return ["luajit", "-joff", SOURCES / "stacks" / "helpers.lua", seconds]
    return ["env", f"OPENBLAS_CORETYPE={name.split('-')[1]}", "OPENBLAS_NUM_THREADS=2",
            build("stacks/matrices.c", "-l:libopenblas.so.0"), seconds, *ROUTINES]


REAL_PROGRAMS = ["libx264", "luajit", *(f"libopenblas-{core}" for core in CORES)]


@pytest.mark.parametrize("flags", [(), ("-s",)], ids=["symbols", "stripped"])
def test_every_instruction_of_assembly_has_its_true_stack(step, build, flags):
    checks = step(build("stacks/idioms.c", *flags), steps=5000, period_us=10000)
    assert len(offsets(checks, "whole", "idioms")) > 90
    assert not offsets(checks, "incomplete", "idioms")


@pytest.mark.parametrize("compiler, flags", [
    pytest.param("clang", (*LLD, "-Wl,-z,lazy"), id="lld-lazy"),
    pytest.param("clang", (*LLD, "-Wl,-z,now", "-s"), id="lld-now-stripped"),
    pytest.param("gcc", THUNKS, id="gcc"),
    pytest.param("gcc", (*THUNKS, *NO_CFI), id="gcc-no-cfi"),
    pytest.param("gcc", INLINE_THUNKS, id="gcc-inline"),
])
def test_every_instruction_of_a_retpoline_has_its_true_stack(step, build, compiler, flags):
    program = build("stacks/retpolines.c", *flags, compiler=compiler)
    checks = step(program, steps=3000, period_us=10000)
    assert len(offsets(checks, "whole", "retpolines")) > 15
    assert not offsets(checks, "incomplete", "retpolines")
    assert not offsets(checks, "jumping", "retpolines")


@pytest.mark.parametrize("compiler, flags", [
    pytest.param("clang", ("-mretpoline",), id="clang"),
    pytest.param("gcc", (*THUNKS, "-fjump-tables"), id="gcc"),
    pytest.param("gcc", (*THUNKS, "-fjump-tables", "-s", *NO_CFI), id="gcc-no-cfi"),
    pytest.param("gcc", (*INLINE_THUNKS, "-fjump-tables"), id="gcc-inline"),
])
def test_a_retpoline_within_a_function_gives_no_false_frame(step, build, compiler, flags):
    program = build("stacks/dispatch.c", *flags, compiler=compiler)
    assert len(offsets(step(program, steps=3000, period_us=10000), "whole", "dispatch")) > 40


def test_a_thunk_is_under_the_function_that_jumps_within_itself(step, build):
    program = build("stacks/dispatch.c", *GCC, "-mindirect-branch=thunk", "-fjump-tables")
    checks = step(program, steps=3000, period_us=10000)
    thunks = set(re.findall(r"^0*(\w+) . __x86_indirect_thunk", run("nm", program), re.MULTILINE))
    assert thunks
    assert thunks <= offsets(checks, "jumping", "dispatch")
    assert not offsets(checks, "incomplete", "dispatch")


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_retpoline_stubs_are_named(build, binding):
    program = build("stacks/retpolines.c", *LLD, f"-Wl,-z,{binding}", compiler="clang")
    listing = run("objdump", "-d", "--no-show-raw-insn", "-j", ".plt", program)
    expected, name = {}, "retpoline"
    for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.MULTILINE):
        name = next(iter(re.findall(r"<(\w+)@GLIBC", text)), name)
        expected[int(address, 16)] = f"{name}@plt"
    assert {"retpoline@plt", "abs@plt", "clock_gettime@plt"} <= set(expected.values())
    assert [frames[0].name for frames in resolve(program, expected)] == list(expected.values())


@pytest.mark.statistical
def test_a_switch_of_stacks_is_under_the_code_that_called_it(profctl, build):
    profile = profctl.folded("record", "--", build("stacks/transfer.c")).of("transfer")
    assert_true_roots(profile)
    assert profile.share("main", "ask", "transfer") > margin(0.9, profile)


@pytest.mark.statistical
@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_a_real_library_has_no_false_frame(step, build, name):
    checks = step(*real_command(build, name, max(1, STEPS / 100000)), period_us=5000)
    module = name.split("-")[0]
    whole = len(offsets(checks, "whole", module))
    assert whole > margin(300)
    assert len(offsets(checks, "incomplete", module)) <= margin(0.01 * whole)


@pytest.mark.statistical
@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_a_real_library_has_whole_stacks(profctl, build, name):
    profile = profctl.folded("record", "--", *real_command(build, name, 0.5))
    profile = profile.where(lambda stack: stack.user)
    assert profile.whole_share >= margin(0.99, profile.where(lambda stack: stack.incomplete))
    if name == "luajit":
        assert profile.share("main", "lua_cpcall", "...", "lua_pcall") > margin(0.9, profile)
    elif name == "libx264":
        assert profile.share("start_thread") > margin(0.5, profile)
    else:
        assert_true_roots(profile.of("matrices"))
        assert_true_callers(profile, *(f"main;compute;{routine}_" for routine in ROUTINES))


@pytest.mark.parametrize("compiler, flag", [("gcc", "-no-pie"), ("gcc", "-Os"), ("clang", "-O2")])
def test_code_with_no_symbol_and_no_cfi_is_known_by_its_function(build, compiler, flag):
    program = build("stacks/scenes.c", *NO_CFI, flag, compiler=compiler)
    run("strip", "-o", "stripped", program)
    functions = symbols(program)
    listing = run("objdump", "-d", "--no-show-raw-insn", "-j", ".text", program)
    code = [int(address, 16) for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)
            if not re.search("nop|xchg +%ax|int3", text)]
    starts = {address: body.start for body in functions.values() for address in code
              if address in body}
    assert len(starts) > 500
    found = [frames[0].address for frames in resolve(Path("stripped"), starts)]
    assert {hex(address): hex(start) for address, start in zip(starts, found)
            if start != starts[address]} == {}
