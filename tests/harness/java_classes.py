"""Reads Java class files, from a folder or from a JDK's image of its modules.

This shares nothing with profd, which reads what the JVM has made of those files in its memory.
"""

import functools
import mmap
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

INVOKE_VIRTUAL, INVOKE_SPECIAL, INVOKE_STATIC, INVOKE_INTERFACE, INVOKE_DYNAMIC = range(182, 187)
INCREMENT, TABLE_SWITCH, LOOKUP_SWITCH, WIDE = 132, 170, 171, 196
OPERAND_BYTES = {
    **dict.fromkeys([16, 18, *range(21, 26), *range(54, 59), 169, 188], 1),
    **dict.fromkeys([17, 19, 20, INCREMENT, *range(153, 169), *range(178, 185), 187, 189, 192, 193,
                     198, 199], 2),
    197: 3, **dict.fromkeys([INVOKE_INTERFACE, INVOKE_DYNAMIC, 200, 201], 4)}
UTF8, LONG, DOUBLE, METHOD_HANDLE = 1, 5, 6, 15
CONSTANT_FORMATS = {3: "I", 4: "I", LONG: "Q", DOUBLE: "Q", METHOD_HANDLE: "BH",
                    **dict.fromkeys([7, 8, 16, 19, 20], "H"),
                    **dict.fromkeys([9, 10, 11, 12, 17, 18], "HH")}
IS_NATIVE, IS_INTERFACE = 0x100, 0x200


class Call(NamedTuple):
    opcode: int
    owner: str  # empty for invokedynamic
    name: str
    descriptor: str


@dataclass
class Method:
    descriptor: str
    is_native: bool
    # Has a key for each line. Without a table of lines, all calls are at line 0.
    calls: dict[int, list[Call]] = field(default_factory=dict)


class Cursor:
    def __init__(self, data: bytes, place: int = 0) -> None:
        self.data, self.place = data, place

    def numbers(self, kinds: str) -> tuple[int, ...]:
        return struct.unpack(">" + kinds, self.take(struct.calcsize(">" + kinds)))

    def short(self) -> int:
        return self.numbers("H")[0]

    def take(self, size: int) -> bytes:
        self.place += size
        return self.data[self.place - size:self.place]


def decode_text(data: bytes) -> str:
    """A class file has two surrogates for a character outside the first plane."""
    halves = data.replace(b"\xc0\x80", b"\0").decode(errors="surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def instruction_starts(code: bytes) -> Iterator[int]:
    place = 0
    while place < len(code):
        yield place
        opcode, table = code[place], Cursor(code, place + 4 & ~3)
        if opcode == TABLE_SWITCH:
            _, low, high = table.numbers("iii")
            place = table.place + 4 * (high - low + 1)
        elif opcode == LOOKUP_SWITCH:
            _, count = table.numbers("ii")
            place = table.place + 8 * count
        elif opcode == WIDE:
            place += 6 if code[place + 1] == INCREMENT else 4
        else:
            place += 1 + OPERAND_BYTES.get(opcode, 0)


class JavaClass:
    """Names have dots, as in java.util.Map$Entry."""

    def __init__(self, data: bytes) -> None:
        cursor = Cursor(data, 8)
        self.pool: list[Any] = [None]
        handles = []
        count = cursor.short()
        while len(self.pool) < count:
            [tag] = cursor.numbers("B")
            self.pool.append(cursor.take(cursor.short()) if tag == UTF8
                             else cursor.numbers(CONSTANT_FORMATS[tag]))
            handles += [self.pool[-1][1]] if tag == METHOD_HANDLE else []
            self.pool += [None] * (tag in (LONG, DOUBLE))
        # The methods that the class's lambdas and method references stand for, among others.
        self.handles = [self._call(INVOKE_VIRTUAL, index) for index in handles]

        flags, _, parent = cursor.numbers("HHH")
        self.is_interface = bool(flags & IS_INTERFACE)
        parents = [parent, *(cursor.short() for _ in range(cursor.short()))]
        self.parents = [self._class_name(index) for index in parents if index]
        self._members(cursor)
        self._methods = self._members(cursor)
        source = self._attributes(cursor).get("SourceFile")
        self.source = self._text(source.short()) if source else ""

    @functools.cache
    def methods(self, name: str) -> list[Method]:
        return [self._method(*rest) for each, *rest in self._methods if each == name]

    def _text(self, index: int) -> str:
        return decode_text(self.pool[index])

    def _class_name(self, index: int) -> str:
        name = self._text(self.pool[index][0]).replace("/", ".")
        return "java.lang.Object" if name.startswith("[") else name

    def _call(self, opcode: int, index: int) -> Call:
        owner, member = self.pool[index]
        return Call(opcode, "" if opcode == INVOKE_DYNAMIC else self._class_name(owner),
                    *map(self._text, self.pool[member]))

    def _attributes(self, cursor: Cursor) -> dict[str, Cursor]:
        return {self._text(cursor.short()): Cursor(cursor.take(*cursor.numbers("I")))
                for _ in range(cursor.short())}

    def _members(self, cursor: Cursor) -> list[tuple[str, str, int, Cursor | None]]:
        headers = (cursor.numbers("HHH") for _ in range(cursor.short()))
        return [(self._text(name), self._text(kind), flags, self._attributes(cursor).get("Code"))
                for flags, name, kind in headers]

    def _method(self, descriptor: str, flags: int, body: Cursor | None) -> Method:
        method = Method(descriptor, bool(flags & IS_NATIVE))
        if not body:
            return method
        code = body.take(body.numbers("HHI")[2])
        body.take(8 * body.short())
        table = self._attributes(body).get("LineNumberTable")
        starts = [table.numbers("HH") for _ in range(table.short())] if table else [(0, 0)]
        method.calls = {line: [] for _, line in starts}
        lines = [0]
        for place in instruction_starts(code):
            lines = [line for start, line in starts if start == place] or lines
            if INVOKE_VIRTUAL <= code[place] <= INVOKE_DYNAMIC:
                call = self._call(code[place], Cursor(code, place + 1).short())
                for line in lines:
                    method.calls.setdefault(line, []).append(call)
        return method


@functools.cache
def module_image(path: Path) -> Callable[[str], bytes | None]:
    """Returns a function that finds a class, such as java/lang/String, in lib/modules."""
    with open(path, "rb") as file:
        image = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    count, entries_size, strings_size = struct.unpack_from("<3I", image, 16)
    entries = 28 + 8 * count
    strings = entries + entries_size

    def text(offset: int) -> str:
        return image[strings + offset:image.find(b"\0", strings + offset)].decode()

    classes = {}
    for place in struct.unpack_from(f"<{count}I", image, 28 + 4 * count):
        place += entries
        values = [0] * 8
        while kind := image[place] >> 3:
            end = place + 2 + (image[place] & 7)
            values[kind], place = int.from_bytes(image[place + 1:end], "big"), end
        _, _, folder, base, extension, offset, compressed_size, size = values
        assert not compressed_size, f"{path} is compressed"
        if text(extension) == "class":
            start = strings + strings_size + offset
            classes[f"{text(folder)}/{text(base)}"] = slice(start, start + size)
    return lambda name: image[classes[name]] if name in classes else None


class ClassPath:
    def __init__(self, java_home: Path, folder: Path) -> None:
        self.image = module_image(java_home / "lib" / "modules")
        self.folder = folder

    @functools.cache
    def find(self, name: str) -> JavaClass | None:
        path = self.folder / f"{name.replace('.', '/')}.class"
        data = path.read_bytes() if path.exists() else self.image(name.replace(".", "/"))
        return JavaClass(data) if data else None

    @functools.cache
    def ancestors(self, name: str) -> set[str]:
        """Includes the class itself, and interfaces."""
        found = self.find(name)
        return {name}.union(*map(self.ancestors, found.parents if found else []))
