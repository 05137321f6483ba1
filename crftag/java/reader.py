"""A Java serialisation stream as inert records. No class is looked up and nothing in the stream is run.

Objects may nest far deeper than Python's stack allows, so each unfinished one is a generator on a list.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from types import GeneratorType
from typing import Any

import numpy as np

from crftag.base import limits
from crftag.java import stream as java
from crftag.java.stream import JavaClass
from crftag.kernels.arrays import Longs
from crftag.kernels.text.java_strings import string_run

DEPTH = 50_000  # Mallet nests two levels for each state, and runs out of Java's stack at a few thousand.
_MOST_BASES = 16  # Mallet's classes have at most two. The limit stops an endless chain of them.
_SHORTEST_RUN = 64  # Fewer strings than this in a row are not worth a kernel.
_CHECK_EVERY = 1 << 16  # Objects between two looks at the available memory.
_BYTES_PER_OBJECT = 500  # A `Record` with its dict and lists, roughly.
_TYPES = {code: np.dtype(kind) for code, kind in java.PRIMITIVES.items()}

Reading = Generator[Any, Any, Any]
"""Yields what `_Parser._item` returned, is sent the finished value, and returns its own."""


class StreamError(ValueError):
    """A malformed stream. The message is a clause that says how."""


@dataclass(eq=False, slots=True)
class Record:
    """An object. For each class of its lineage, `parts` has the fields, then what its write method added.

    Adjacent blocks of primitive data are joined as one `bytes`, and a long run of strings is one `StringRun`.
    """

    kind: JavaClass
    parts: dict[str, list[Any]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class StringRun:
    """Strings in a row: string i has a three-byte head at `bounds[i]` of the stream, and ends at `bounds[i + 1]`."""

    bounds: Longs
    first_handle: int


class _Parser:
    def __init__(self, data: bytes, omits_fields: Callable[[JavaClass], bool]) -> None:
        self._data = data
        self._at = len(java.MAGIC)
        self._omits_fields = omits_fields
        self._array = np.frombuffer(data, np.uint8)
        self._handles: list[Any] = []  # Everything that a reference may name, in order of appearance.
        self._n_objects = 0

    def read(self) -> Any:
        stack: list[Reading] = []
        value = self._item()
        while True:
            if type(value) is GeneratorType:
                if len(stack) == DEPTH:
                    raise StreamError("objects nest too deeply")
                stack.append(value)
                value = None
            elif not stack:
                return value
            try:
                value = stack[-1].send(value)
            except StopIteration as finished:
                stack.pop()
                value = finished.value

    def _skip(self, size: int) -> int:
        """Move past `size` bytes, and return where they start."""
        start = self._at
        self._at += size
        if self._at > len(self._data):
            raise StreamError("it ends too soon")
        return start

    def _bytes(self, size: int) -> bytes:
        return self._data[self._skip(size) : self._at]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._data[self._skip(size) : self._at], "big")

    def _text(self, length_bytes: int = 2) -> str:
        return java.decode_text(self._bytes(self._number(length_bytes)))

    def _peek(self) -> int:
        if self._at == len(self._data):
            raise StreamError("it ends too soon")
        return self._data[self._at]

    def _new(self, value: Any) -> Any:
        """Give a value the next handle."""
        self._handles.append(value)
        self._n_objects += 1
        if self._n_objects % _CHECK_EVERY == 0:
            limits.require_memory(_BYTES_PER_OBJECT * self._n_objects, "reading the model", "use a smaller one")
        return value

    def _referred(self) -> Any:
        handle = self._number(4) - java.FIRST_HANDLE
        if not 0 <= handle < len(self._handles):
            raise StreamError("it refers to an object that it lacks")
        value = self._handles[handle]
        if type(value) is StringRun:
            start, end = value.bounds[handle - value.first_handle :][:2]
            value = self._handles[handle] = java.decode_text(self._data[start + java.STRING_HEAD : end])
        return value

    def _item(self) -> Any:
        """The next value, or a `Reading` if it holds others."""
        tag = self._data[self._skip(1)]
        if tag == java.REFERENCE:
            return self._referred()
        if tag == java.NULL:
            return None
        if tag == java.STRING:
            return self._new(self._text())
        if tag == java.LONG_STRING:
            return self._new(self._text(length_bytes=8))
        if tag not in (java.OBJECT, java.ARRAY, java.CLASS, java.ENUM) or (kind := self._class(0)) is None:
            raise StreamError(f"byte {self._at - 1:,} is out of place")
        if tag == java.CLASS:
            return self._new(kind)
        if tag == java.ENUM:
            self._new(kind)
            return self._string()
        if tag == java.OBJECT:
            return self._object(self._new(Record(kind)))
        count = self._number(4)
        primitive = _TYPES.get(kind.name[1:3])  # The class of an array of doubles is named "[D".
        if primitive is None:
            return self._elements(self._new([]), count)
        return self._new(np.frombuffer(self._data, primitive, count, self._skip(count * primitive.itemsize)))

    def _string(self) -> str:
        if self._peek() in (java.STRING, java.REFERENCE) and type(text := self._item()) is str:
            return text
        raise StreamError("a name is missing")

    def _class(self, depth: int) -> JavaClass | None:
        """The next class description, which is that of a base class `depth` levels up."""
        tag = self._number(1)
        if tag == java.NULL:
            return None
        if tag == java.REFERENCE and type(known := self._referred()) is JavaClass:
            return known
        if tag != java.DESCRIPTION or depth > _MOST_BASES:
            raise StreamError(f"the class before byte {self._at:,} is malformed")
        name = self._text()
        version = self._number(8)
        handle = len(self._handles)
        self._new(None)  # The class's handle comes before those of the names in its description.
        flags = self._number(1)
        fields = []
        for _ in range(self._number(2)):
            code = chr(self._number(1))
            field_name = self._text()
            field_type = code if code in _TYPES else self._string()
            fields.append((field_name, field_type))
        annotated = self._number(1) != java.END
        base = self._class(depth + 1)
        kind = self._handles[handle] = JavaClass(name, version, flags, tuple(fields), base)
        if annotated or len(kind.lineage()) > _MOST_BASES:
            raise StreamError(f"the class before byte {self._at:,} is malformed")
        return kind

    def _elements(self, elements: list[Any], count: int) -> Reading:
        if count > len(self._data) - self._at:
            raise StreamError("it ends too soon")
        for _ in range(count):
            value = self._item()
            if type(value) is GeneratorType:  # A finished value skips the trip through `read`, for speed.
                value = yield value
            elements.append(value)
        return elements

    def _object(self, record: Record) -> Reading:
        for kind in record.kind.lineage():
            items = record.parts[kind.name] = []
            if not self._omits_fields(kind):
                for _, code in kind.fields:
                    if code in _TYPES:
                        items.append(self._bytes(_TYPES[code].itemsize))
                    else:
                        items.append((yield self._item()))
            if not kind.flags & java.WRITE_METHOD:
                continue
            while (tag := self._peek()) != java.END:
                if tag in (java.BLOCK, java.LONG_BLOCK):
                    items.append(self._blocks())
                elif tag == java.STRING:
                    items += self._strings()
                else:
                    items.append((yield self._item()))
            self._skip(1)
        return record

    def _blocks(self) -> bytes:
        """Adjacent blocks of primitive data, joined, since Java cuts them at places of its own choosing."""
        joined = bytearray()
        while (tag := self._peek()) in (java.BLOCK, java.LONG_BLOCK):
            self._skip(1)
            joined += self._bytes(self._number(1 if tag == java.BLOCK else 4))
        return bytes(joined)

    def _strings(self) -> list[Any]:
        """Adjacent strings: the first few as text, and any others as one `StringRun`."""
        texts: list[str] = []
        while self._peek() == java.STRING:
            if len(texts) == _SHORTEST_RUN:
                return [*texts, self._string_run()]
            texts.append(self._item())
        return texts

    def _string_run(self) -> StringRun:
        count = string_run(self._array, self._at, np.zeros(0, np.int64))
        if not count:
            raise StreamError("it ends too soon")
        run = StringRun(np.full(count + 1, self._at, np.int64), len(self._handles))
        string_run(self._array, self._at, run.bounds[1:])
        self._handles += [run] * count
        self._at = int(run.bounds[-1])
        return run


def read_stream(data: bytes, omits_fields: Callable[[JavaClass], bool]) -> Any:
    """The first object in a stream. Raises ValueError if it is malformed.

    Primitive arrays are views of `data`, and other arrays are lists. A stream does not show whether a class's write
    method left the declared fields out, so `omits_fields` has to say.
    """
    return _Parser(data, omits_fields).read()
