"""Judges Java stacks by the class files: at each caller's line there must be a call of its callee.

The stacks must have the JVM's own frames, as with --show-runtime. A call that no bytecode names is
accepted only by one of the rules below, and is counted under that rule.
"""

import functools
import re
from collections import Counter
from dataclasses import dataclass, field

from harness.java_classes import (INVOKE_DYNAMIC, INVOKE_INTERFACE, INVOKE_VIRTUAL, Call, ClassPath,
                                  Method)
from harness.javas import CALL_STUB, NO_SOURCE, UNNAMED, is_java, plain_name
from harness.pprof import Frame, Samples

CHECKED, WRONG = "checked", "wrong"
# The JVM makes these classes as it runs, so they have no file.
LAMBDA = re.compile(r"(.*)\$\$Lambda")
LAMBDA_FORM = re.compile(r"java\.lang\.invoke\.(LambdaForm\$\w+|BoundMethodHandle\$Species_\w+)")
GENERATED = re.compile(r"jdk\.internal\.reflect\.Generated\w+Accessor\d+|.*\.\$Proxy\d+"
                       r"|.*\$\$(TypeSwitch|StringConcat)|java\.lang\.String\$\$StringConcat")
# The JVM links a call of one of these, or an invokedynamic, to a method of java.lang.invoke.
HANDLES = ("java.lang.invoke.MethodHandle", "java.lang.invoke.VarHandle")
HANDLE_ADAPTER = re.compile(r"java\.lang\.invoke\.(LambdaForm\$\w+|\w+\$Holder|VarHandleGuards)")
HANDLE_JUMP = re.compile(r"invokeBasic|linkTo\w+")
# A native method enters a virtual thread without a stub. Another removes its frames, and returns
# in the place of the first.
CONTINUATION = re.compile(
    r"(jdk\.internal\.vm\.Continuation)\.(enterSpecial \1\.enter|run \1\.doYield)")
# What the JVM calls by itself in the middle of a bytecode.
UPCALLS = {
    "class initializer": re.compile(r".*\.<clinit>"),
    "class loading": re.compile(r"java\.lang\.ClassLoader\.(loadClass|addClass|findNative)"),
    "linking": re.compile(r"java\.lang\.invoke\.MethodHandleNatives\.(link|findMethodHandle)\w+"),
    "implicit exception": re.compile(r"java\.lang\.\w+(Exception|Error)\.<init>"),
}
# The JVM adds these methods to each class of its flight recorder's events.
EVENT = "jdk.internal.event.Event"
EVENT_METHODS = ("begin", "end", "commit", "isEnabled", "shouldCommit")
# A lambda's class converts arguments and results.
BOXING = re.compile(r"java\.lang\.[A-Z][a-z]+\.(valueOf|[a-z]+Value)|java\.lang\.Object\.<init>")


def split_name(frame: Frame) -> tuple[str, str]:
    owner, _, name = plain_name(frame).rpartition(".")
    return owner, name


@dataclass
class Verdicts:
    """Counts each call once for each sample that has it."""

    counts: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)

    @property
    def skipped(self) -> int:
        return self.counts.total() - self.counts[CHECKED] - self.counts[WRONG]

    def __repr__(self) -> str:
        rules = ", ".join(f"{count} {rule}" for rule, count in self.counts.most_common()
                          if rule not in (CHECKED, WRONG))
        return "\n".join([
            f"{self.counts[CHECKED]} calls checked, {self.faults.total()} wrong, "
            f"{self.skipped} skipped ({rules})",
            *(f"{count} of {fault}" for fault, count in self.faults.most_common(12))])


class CallOracle:
    def __init__(self, classes: ClassPath) -> None:
        self.classes = classes

    def assert_right(self, samples: Samples) -> Verdicts:
        verdicts = self.judge(samples)
        assert verdicts.counts[CHECKED] and not verdicts.faults, repr(verdicts)
        return verdicts

    def judge(self, samples: Samples) -> Verdicts:
        verdicts = Verdicts()
        for sample in samples:
            caller, between = None, []
            for place, frame in enumerate(sample.frames):
                if not is_java(frame):
                    between.append(frame.name)
                    continue
                verdict = None
                if not self._exists(frame):
                    verdict = WRONG
                elif caller and UNNAMED not in between:
                    verdict = (self._judge_upcall(caller, frame) if between[-1:] == [CALL_STUB]
                               else WRONG if between else self._judge_call(caller, frame))
                if verdict:
                    verdicts.counts[verdict] += sample.count
                if verdict == WRONG:
                    around = sample.frames[max(place - 2, 0):place + 3]
                    verdicts.faults[" > ".join(f"{each.name}:{each.line}" + "!" * (each is frame)
                                               for each in around)] += sample.count
                caller, between = frame, []
        return verdicts

    @functools.cache
    def _methods(self, frame: Frame) -> list[Method]:
        """The overloads that the frame may be of."""
        owner, name = split_name(frame)
        if name in EVENT_METHODS and EVENT in self.classes.ancestors(owner):
            return [Method(descriptor, is_native=False) for descriptor in ("()V", "()Z")]
        found = self.classes.find(owner)
        return [method for method in (found.methods(name) if found else [])
                if not frame.line or frame.line in method.calls]

    @functools.cache
    def _exists(self, frame: Frame) -> bool:
        owner, _ = split_name(frame)
        found = self.classes.find(owner)
        if not found:
            return any(kind.fullmatch(owner) for kind in (LAMBDA, LAMBDA_FORM, GENERATED))
        path = "/".join([*owner.split(".")[:-1], found.source]) if found.source else NO_SOURCE
        # The archive of shared classes has its own versions of the holders of lambda forms.
        return owner.endswith("$Holder") or bool(self._methods(frame)) and frame.file == path

    def _may_reach(self, call: Call, callee: Frame) -> bool:
        owner, name = split_name(callee)
        named, found = self.classes.find(call.owner), self.classes.find(owner)
        if call.name != name:
            return False
        if not found:
            return call.opcode in (INVOKE_VIRTUAL, INVOKE_INTERFACE)
        if all(method.descriptor != call.descriptor for method in self._methods(callee)):
            return False
        if owner in self.classes.ancestors(call.owner):
            return True
        # A class may inherit the method from one parent, and an interface from another.
        return call.opcode in (INVOKE_VIRTUAL, INVOKE_INTERFACE) and (
            call.owner in self.classes.ancestors(owner) or found.is_interface
            or bool(named and named.is_interface))

    @functools.cache
    def _judge_call(self, caller: Frame, callee: Frame) -> str:
        owner, _ = split_name(caller)
        if match := LAMBDA.fullmatch(owner):
            host = self.classes.find(match[1])
            if host and any(self._may_reach(call, callee) for call in host.handles):
                return CHECKED
            is_own = split_name(callee) == (owner, "<init>")
            return "lambda's class" if is_own or BOXING.fullmatch(plain_name(callee)) else WRONG
        if LAMBDA_FORM.fullmatch(owner) or owner.endswith("$Holder"):
            return "method handle"
        if CONTINUATION.fullmatch(f"{plain_name(caller)} {plain_name(callee)}"):
            return "virtual thread"
        if GENERATED.fullmatch(owner):
            return "generated class"

        calls = [call for method in self._methods(caller)
                 for call in method.calls.get(caller.line, [])]
        if any(self._may_reach(call, callee) for call in calls):
            return CHECKED
        for call in calls:
            is_linked = call.opcode == INVOKE_DYNAMIC or call.owner in HANDLES
            if (is_linked and HANDLE_ADAPTER.fullmatch(split_name(callee)[0])
                    or call.owner in HANDLES and HANDLE_JUMP.fullmatch(call.name)):
                return "method handle"
        return WRONG

    @functools.cache
    def _judge_upcall(self, caller: Frame, callee: Frame) -> str:
        if not caller.line and any(method.is_native for method in self._methods(caller)):
            return "native caller"
        return next((rule for rule, pattern in UPCALLS.items()
                     if pattern.fullmatch(plain_name(callee))), WRONG)
