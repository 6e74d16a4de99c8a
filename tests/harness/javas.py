"""Builds and records the programs in programs/java, and picks Java's frames out of a stack."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.folded import INCOMPLETE
from harness.java_classes import ClassPath
from harness.pprof import Frame, Sample, Samples
from harness.process import Argument
from harness.programs import SOURCES, Programs
from harness.testbed import Profctl
from harness.virtual_machines import VirtualMachine

PROGRAMS = SOURCES / "java"
UNNAMED, VIRTUAL_THREAD = "[java: unnamed]", "[java: virtual thread]"
CALL_STUB, NO_SOURCE = "call_stub", "<generated>"
UTF8 = {"LC_ALL": "C.UTF-8"}
THREAD_ROOTS = ("clone", "__clone", "clone3", "__clone3")


def on_installed_jdks(since: int) -> pytest.MarkDecorator:
    """Leaves a case to `tests/run runtimes`, to keep the default run short."""
    return pytest.mark.only_versions(where=lambda java: (
        java.is_supported and java.version >= since and not java.name.endswith("system")))


def is_java(frame: Frame) -> bool:
    return bool(frame.file) and not frame.is_mapped


def plain_name(frame: Frame) -> str:
    """Without the parameters, which the export adds if it has several overloads."""
    return frame.name.partition("(")[0]


def java_frames(sample: Sample) -> list[Frame]:
    return list(filter(is_java, sample.frames))


def java_names(sample: Sample) -> list[str]:
    return list(map(plain_name, java_frames(sample)))


def is_whole(sample: Sample) -> bool:
    return sample.names[0] in THREAD_ROOTS and UNNAMED not in sample.names


def in_java(samples: Samples) -> Samples:
    """Leaves out what is known to be the JVM's own work, such as that of its compilers. Any
    incomplete stack may be Java's, so it stays."""
    return samples.where(lambda sample: java_frames(sample)
                         or {INCOMPLETE, UNNAMED, CALL_STUB}.intersection(sample.names))


def not_whole(samples: Samples) -> Samples:
    return samples.where(lambda sample: not is_whole(sample))


def record(profctl: Profctl, *command: Argument, frequency: int = 999) -> tuple[Samples, str]:
    """Returns the samples with the JVM's own frames, and what the program printed. The profile
    stays in java.profd."""
    output = profctl("record", "--frequency", frequency, "-o", "java.profd", "--", *command,
                     env=UTF8).output
    return profctl.pprof("export", "--show-runtime", "-i", "java.profd"), output


@dataclass(frozen=True)
class JavaPrograms:
    java: VirtualMachine
    folder: Path

    @classmethod
    def of(cls, java: VirtualMachine, build: Programs) -> "JavaPrograms":
        """Compiles them once for each JDK."""
        include = java.home / "include"
        folder = build("java/native.c", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux",
                       name="libnative.so").parent
        if not (folder / "shop").exists():
            # A class's name becomes that of a file.
            subprocess.run([java.home / "bin" / "javac", "-J-XX:TieredStopAtLevel=1", "-encoding",
                            "UTF-8", "-d", folder, *PROGRAMS.glob("shop/*.java")], check=True,
                           env=os.environ | UTF8)
        return cls(java, folder)

    @property
    def classes(self) -> ClassPath:
        return ClassPath(self.java.home, self.folder)

    def arguments(self, program: str, *flags: str) -> list[Argument]:
        """What follows `java`. On a small machine, the default collector would be another."""
        collector = [] if any(flag.endswith("GC") for flag in flags) else ["-XX:+UseG1GC"]
        access = ["--enable-native-access=ALL-UNNAMED"] if self.java.version > 21 else []
        return ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions", "-Xmx256m",
                *collector, *access, *flags, f"-Djava.library.path={self.folder}",
                "-cp", self.folder, f"shop.{program}"]

    def command(self, program: str, *flags: str) -> list[Argument]:
        return [self.java.path, *self.arguments(program, *flags)]
