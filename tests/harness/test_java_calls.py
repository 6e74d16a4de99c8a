"""The check of Java stacks accepts what the class files can do, and nothing else."""

import pytest

from harness.java_calls import CHECKED, CallOracle
from harness.javas import CALL_STUB, NO_SOURCE, PROGRAMS, UNNAMED, JavaPrograms
from harness.pprof import Frame, Sample, Samples
from harness.programs import Programs
from harness.virtual_machines import chosen

LINES = (PROGRAMS / "shop" / "Mix.java").read_text().splitlines()


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    programs = JavaPrograms.of(chosen("java")[0], Programs(tmp_path_factory.mktemp("java")))
    return CallOracle(programs.classes)


def at(method, text):
    [number] = [number for number, line in enumerate(LINES, 1) if text in line]
    return Frame(f"shop.Mix.{method}", "shop/Mix.java", number, is_mapped=False)


def running(name, file="shop/Mix.java"):
    return Frame(name, file, 0, is_mapped=False)


def native(name):
    return Frame(name, "", 0, is_mapped=True)


MAIN, EXCEPTIONS = at("main", " exceptions();"), at("exceptions", "sink += fail(")
FAIL, JNI = at("fail", "return fail("), at("jni", "Native.callBack(")
CALL_BACK, STUB = running("shop.Native.callBack", "shop/Native.java"), native(CALL_STUB)
LAMBDA = running("shop.Mix$$Lambda.area", NO_SOURCE)
MIX = running("shop.Native.mix", "shop/Native.java")
LOAD_CLASS = running("java.lang.ClassLoader.loadClass", "java/lang/ClassLoader.java")
SEARCH = at("intrinsics", "text.indexOf(")


@pytest.mark.parametrize("checked, frames", [
    (3, [MAIN, EXCEPTIONS, FAIL, FAIL]),
    (2, [MAIN, EXCEPTIONS, running("shop.Mix.fail")]),
    (2, [at("objects", "SHAPES[i"), LAMBDA, MIX]),
    (1, [SEARCH, running("java.lang.String.indexOf", "java/lang/String.java")]),
    (1, [JNI, CALL_BACK, native("Java_shop_Native_callBack"), STUB, LAMBDA]),
    (0, [MAIN, native("SystemDictionary::load_instance_class"), STUB, LOAD_CLASS]),
    (0, [MAIN, native(UNNAMED), FAIL]),
])
def test_a_true_stack_passes(oracle, checked, frames):
    verdicts = oracle.judge(Samples([Sample(tuple(frames), 1, 1)]))
    assert not verdicts.faults and verdicts.counts[CHECKED] == checked


FALSE_STACKS = {
    "a skipped frame": [MAIN, FAIL],
    "a doubled frame": [MAIN, EXCEPTIONS, EXCEPTIONS, FAIL],
    "a skipped lambda": [at("objects", "SHAPES[i"), MIX],
    "a skipped native method": [JNI, STUB, LAMBDA],
    "a caller at another line": [at("main", " jni();"), EXCEPTIONS],
    "a caller without a line": [running("shop.Mix.main"), EXCEPTIONS],
    "a line of another method": [MAIN, EXCEPTIONS._replace(line=JNI.line)],
    "another file": [MAIN._replace(file="shop/Native.java")],
    "no such method": [running("shop.Mix.absent")],
    "no such class": [running("shop.Absent.main")],
    "a namesake in another class": [
        SEARCH, running("java.lang.StringBuilder.indexOf", "java/lang/StringBuilder.java")],
    "not what the lambda stands for": [LAMBDA, FAIL],
    "class loading without the JVM": [MAIN, LOAD_CLASS],
    "a stub between Java frames": [MAIN, native("vtable chunks"), EXCEPTIONS],
}


@pytest.mark.parametrize("fault", FALSE_STACKS)
def test_a_false_stack_fails(oracle, fault):
    assert oracle.judge(Samples([Sample(tuple(FALSE_STACKS[fault]), 1, 1)])).faults.total() == 1
