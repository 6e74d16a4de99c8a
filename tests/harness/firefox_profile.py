"""Reads version 70 of the Firefox Profiler's processed format, and checks the format's rules."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Rule = Callable[[Any], bool]
COLOURS = ("transparent purple green orange yellow lightblue blue brown magenta red lightred "
           "darkgrey grey").split()


def of(*types: type) -> Rule:
    return lambda value: type(value) in types


def among(*values: object) -> Rule:
    return lambda value: value in values


def either(rule: Rule, none: object = None) -> Rule:
    return lambda value: value == none or rule(value)


def index_into(table: list[Any] | dict[str, Any]) -> Rule:
    length = len(table) if isinstance(table, list) else table["length"]
    return lambda value: type(value) is int and 0 <= value < length


TEXT, WHOLE, NUMBER, FLAG, LIST = of(str), of(int), of(int, float), of(bool), of(list)


def check_object(found: dict[str, Any], **rules: Rule) -> None:
    for key, rule in rules.items():
        assert rule(found[key]), f"{key} is {found[key]!r}"


def check_table(table: dict[str, Any], **rules: Rule) -> None:
    assert set(table) == {"length", *rules}
    for key, rule in rules.items():
        assert len(table[key]) == table["length"], f"{key} has another length"
        assert all(map(rule, table[key])), f"{key} is {table[key]!r}"


def check_meta(meta: dict[str, Any]) -> None:
    check_object(meta, preprocessedProfileVersion=among(70), version=WHOLE, interval=NUMBER,
                 startTime=NUMBER, processType=WHOLE, product=TEXT, stackwalk=among(0, 1))
    assert meta["sampleUnits"] == {"time": "ms", "eventDelay": "ms", "threadCPUDelta": "ns"}
    for category in meta["categories"]:
        check_object(category, name=TEXT, color=among(*COLOURS), subcategories=among(["Other"]))
    assert "grey" in [category["color"] for category in meta["categories"]]
    for schema in meta["markerSchema"]:
        check_object(schema, name=TEXT, display=LIST, fields=LIST)
        assert set(schema["display"]) <= {"marker-chart", "marker-table", "timeline-overview"}
        for field in schema["fields"]:
            check_object(field, key=TEXT, format=among("string"))
    for section in meta.get("extra", []):
        check_object(section, label=TEXT, entries=LIST)
        for entry in section["entries"]:
            check_object(entry, label=TEXT, format=among("string"), value=TEXT)


def check_shared(profile: dict[str, Any]) -> None:
    shared = profile["shared"]
    assert all(map(TEXT, shared["stringArray"]))
    string, library = index_into(shared["stringArray"]), index_into(profile["libs"])
    source, original = index_into(shared["sources"]), index_into(shared["sourceLocationTable"])
    for each in profile["libs"]:
        check_object(each, arch=TEXT, name=TEXT, path=TEXT, debugName=TEXT, debugPath=TEXT,
                     breakpadId=TEXT, codeId=either(TEXT))
    stacks = shared["stackTable"]
    check_table(stacks, frame=index_into(shared["frameTable"]), prefixOffset=WHOLE)
    assert all(0 <= offset <= row for row, offset in enumerate(stacks["prefixOffset"]))
    check_table(shared["frameTable"], func=index_into(shared["funcTable"]), address=WHOLE,
                lib=either(library, -1), inlineDepth=among(*range(256)),
                category=either(index_into(profile["meta"]["categories"])),
                subcategory=among(0, None), innerWindowID=either(WHOLE),
                nativeSymbol=either(index_into(shared["nativeSymbols"])),
                line=either(WHOLE), column=either(WHOLE), originalLocation=either(original))
    check_table(shared["funcTable"], name=string, isJS=FLAG, relevantForJS=FLAG,
                resource=either(index_into(shared["resourceTable"]), -1), source=either(source),
                lineNumber=either(WHOLE), columnNumber=either(WHOLE),
                originalLocation=either(original))
    check_table(shared["resourceTable"], name=string, host=either(string), type=among(*range(6)))
    check_table(shared["nativeSymbols"], libIndex=library, address=WHOLE, name=string,
                functionSize=either(WHOLE))
    check_table(shared["sources"], id=either(TEXT), filename=string, startLine=WHOLE,
                startColumn=WHOLE, sourceMapURL=either(string), content=either(TEXT))
    check_table(shared["sourceLocationTable"], source=source, line=WHOLE, column=WHOLE)


def check_thread(profile: dict[str, Any], thread: dict[str, Any]) -> None:
    shared, meta = profile["shared"], profile["meta"]
    check_object(thread, name=TEXT, processType=TEXT, isMainThread=FLAG, pid=TEXT, tid=of(int, str),
                 processStartupTime=NUMBER, processShutdownTime=either(NUMBER),
                 registerTime=NUMBER, unregisterTime=either(NUMBER), pausedRanges=LIST)
    samples = dict(thread["samples"])
    assert samples.pop("weightType") == "tracing-ms"
    check_table(samples, stack=either(index_into(shared["stackTable"])), time=NUMBER,
                weight=NUMBER, threadCPUDelta=either(NUMBER))
    assert samples["time"] == sorted(samples["time"])
    schemas = [schema["name"] for schema in meta["markerSchema"]]
    check_table(thread["markers"], name=index_into(shared["stringArray"]), phase=among(*range(4)),
                startTime=NUMBER, endTime=NUMBER, category=index_into(meta["categories"]),
                data=either(lambda data: data["type"] in schemas))


class Frame(NamedTuple):
    name: str
    category: str
    line: int | None
    inline_depth: int


class Sample(NamedTuple):
    thread: str
    frames: list[Frame]  # from the process down
    ns: int
    cpu_ns: int


class Marker(NamedTuple):
    thread: str
    name: str
    category: str
    start_ms: float
    end_ms: float


class FirefoxProfile:
    def __init__(self, path: str) -> None:
        self.raw = json.loads(Path(path).read_bytes().decode("utf-8"))
        self.threads = self.raw["threads"]
        self.shared = self.raw["shared"]
        check_meta(self.raw["meta"])
        check_shared(self.raw)
        for thread in self.threads:
            check_thread(self.raw, thread)
        assert len({thread["tid"] for thread in self.threads}) == len(self.threads) > 0

    def category(self, index: int) -> str:
        return self.raw["meta"]["categories"][index]["name"]

    def frames(self, stack: int) -> list[Frame]:
        stacks, table = self.shared["stackTable"], self.shared["frameTable"]
        frames = []
        while True:
            row = stacks["frame"][stack]
            name = self.shared["stringArray"][self.shared["funcTable"]["name"][table["func"][row]]]
            frames.append(Frame(name, self.category(table["category"][row]), table["line"][row],
                                table["inlineDepth"][row]))
            if not stacks["prefixOffset"][stack]:
                return frames[::-1]
            stack -= stacks["prefixOffset"][stack]

    def samples(self) -> Iterator[Sample]:
        for thread in self.threads:
            table = thread["samples"]
            for stack, ms, cpu_ns in zip(table["stack"], table["weight"], table["threadCPUDelta"]):
                if stack is None:
                    assert ms == cpu_ns == 0
                else:
                    yield Sample(thread["name"], self.frames(stack), round(ms * 1e6), cpu_ns)

    def markers(self) -> Iterator[Marker]:
        for thread in self.threads:
            table = thread["markers"]
            for row, name in enumerate(table["name"]):
                yield Marker(thread["name"], self.shared["stringArray"][name],
                             self.category(table["category"][row]),
                             table["startTime"][row], table["endTime"][row])
