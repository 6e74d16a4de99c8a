"""Java's stacks are whole, and the class files confirm each call in them."""

import os
from pathlib import Path

import pytest

from harness.folded import INCOMPLETE
from harness.java_calls import CHECKED, CallOracle
from harness.javas import JavaPrograms, in_java, is_whole, not_whole, on_installed_jdks, record
from harness.margins import margin

# More samples find rarer faults, and give better figures.
FREQUENCY = int(os.environ.get("PROFD_JAVA_FREQUENCY", 999))
SCENES = {f"shop.Mix.{name}" for name in (
    "streams", "jni", "intrinsics", "reflection", "exceptions", "objects")}
SOURCE = """package made;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;
public class Part@<T extends Comparable<T>> implements Supplier<List<T>> {
    enum Kind { SMALL, LARGE }
    private final Map<String, List<T>> groups = new TreeMap<>();
    public List<T> get() {
        return groups.values().stream().flatMap(List::stream).sorted().collect(Collectors.toList());
    }
    String describe(Kind kind, Part0<String> other) {
        switch (kind) {
        case SMALL: return "small " + other.get().stream().map(s -> s + @).findFirst().orElse("");
        default:
            try (Scanner scanner = new Scanner(toString())) {
                return new Object() { String text() { return scanner.next() + kind; } }.text();
            }
        }
    }
    Map<Integer, Long> count() {
        return get().stream().collect(Collectors.groupingBy(t -> t.hashCode() % 7,
                                                            Collectors.counting()));
    }
}
"""


@pytest.fixture
def programs(java, build):
    return JavaPrograms.of(java, build)


def assert_right(programs, samples, what, whole):
    samples = in_java(samples)
    verdicts = CallOracle(programs.classes).assert_right(samples)
    print(f"\n{programs.java.name}, {what}: of {samples.count} samples, "
          f"{samples.share(lambda sample: INCOMPLETE not in sample.names):.2%} reach the root and "
          f"{samples.share(is_whole):.2%} are also named; {verdicts}")
    assert verdicts.counts[CHECKED] > margin(3 * verdicts.skipped, verdicts)
    assert samples.share(is_whole) >= margin(whole, not_whole(samples))


@pytest.mark.statistical
@pytest.mark.plain_build
def test_javac(daemon, profctl, java, programs):
    sources = [Path(f"Part{number}.java") for number in range(300)]
    for number, source in enumerate(sources):
        source.write_text(SOURCE.replace("@", str(number)))
    samples, _ = record(profctl, java.home / "bin" / "javac", "-d", "classes", *sources,
                        frequency=FREQUENCY)
    assert_right(programs, samples, "javac", whole=0.995)
    assert "com.sun.tools.javac.jvm.Gen.genClass" in samples.functions


@pytest.mark.statistical
def test_streams_jni_intrinsics_reflection_and_exceptions(daemon, profctl, programs):
    samples, _ = record(profctl, *programs.command("Mix"), 2.5, frequency=FREQUENCY)
    assert_right(programs, samples, "Mix", whole=0.995)
    assert SCENES <= samples.functions


@pytest.mark.statistical
@pytest.mark.parametrize("flag, whole", [
    ("-XX:+UseParallelGC", 0.98), ("-XX:+UseSerialGC", 0.98), ("-Xint", 0.95),
    pytest.param("-Xshare:off", 0.98, marks=on_installed_jdks(since=11)),
    # With these, most collections may have freed code, and this program has many.
    ("-XX:+UseZGC", 0.9), ("-XX:-UsePerfData", 0.9),
    pytest.param("-XX:+UseShenandoahGC", 0.9, marks=on_installed_jdks(since=17))])
def test_other_settings(daemon, profctl, programs, flag, whole):
    samples, _ = record(profctl, *programs.command("Mix", flag), 0.7, frequency=FREQUENCY)
    assert_right(programs, samples, flag, whole)
    assert SCENES <= samples.functions


@pytest.mark.statistical
@pytest.mark.parametrize("flag", [
    "-XX:-TieredCompilation", "-XX:TieredStopAtLevel=1",
    "-XX:CompileCommand=exclude,shop.Stubs::*"], ids=["C2", "C1", "interpreted"])
def test_exception_stubs_and_intrinsics(daemon, profctl, programs, flag):
    command = programs.command("Stubs", flag, "-Xbatch", "-XX:CompileCommand=dontinline,*::raise")
    samples, _ = record(profctl, *command, 0.6, frequency=FREQUENCY)
    assert_right(programs, samples, f"Stubs, {flag}", whole=0.99)
