"""Write a Java serialisation stream, item by item."""

import struct
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from crftag.java import stream as java
from crftag.java.stream import JavaClass
from crftag.kernels.text.interning import Strings


def _name(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode()


class Writer:
    """Collects a stream in `data`. An object written with a `key` can be named again through `refer`."""

    def __init__(self) -> None:
        self.data = bytearray(java.MAGIC)
        self._references: dict[Hashable, bytes] = {}
        self._next_handle = java.FIRST_HANDLE

    def _assign(self, key: Hashable) -> None:
        """Use up a handle, as Java does for every object, string, array and class description."""
        if key is not None:
            self._references[key] = struct.pack(">BI", java.REFERENCE, self._next_handle)
        self._next_handle += 1

    def refer(self, *keys: Hashable) -> None:
        self.data += b"".join([self._references[key] for key in keys])

    def nulls(self, count: int = 1) -> None:
        self.data += bytes([java.NULL]) * count

    def end(self) -> None:
        """Close the data of a class that has a write method."""
        self.data.append(java.END)

    def fields(self, codes: str, *values: Any) -> None:
        """Primitive fields, in the notation of `struct`."""
        self.data += struct.pack(">" + codes, *values)

    def block(self, codes: str, *values: Any) -> None:
        """Primitive values from a write method, in the notation of `struct`."""
        size = struct.calcsize(">" + codes)
        if size < java.LONG_BLOCK_FROM:
            self.fields("BB", java.BLOCK, size)
        else:
            self.fields("BI", java.LONG_BLOCK, size)
        self.fields(codes, *values)

    def string(self, text: str) -> None:
        if text in self._references:
            self.refer(text)
            return
        encoded = java.encode_text(text)
        if len(encoded) < java.LONG_STRING_FROM:
            self.fields("BH", java.STRING, len(encoded))
        else:
            self.fields("BQ", java.LONG_STRING, len(encoded))
        self.data += encoded
        self._assign(text)

    def strings(self, strings: Strings) -> None:
        """Many strings in ascending places, none of which is named again."""
        self.data += java.tagged(strings).data
        self._next_handle += len(strings.starts)

    def _describe(self, kind: JavaClass | None) -> None:
        if kind is None:
            self.nulls()
        elif (java.DESCRIPTION, kind.name) in self._references:
            self.refer((java.DESCRIPTION, kind.name))
        else:
            self.data += bytes([java.DESCRIPTION]) + _name(kind.name)
            self._assign((java.DESCRIPTION, kind.name))
            self.fields("QBH", kind.version, kind.flags, len(kind.fields))
            for name, code in kind.fields:
                self.data += code[0].encode() + _name(name)
                if code not in java.PRIMITIVES:
                    self.string(code)
            self.end()
            self._describe(kind.base)

    def begin(self, kind: JavaClass, key: Hashable = None, tag: int = java.OBJECT) -> None:
        """Start an object. The data of each class in its lineage must follow."""
        self.data.append(tag)
        self._describe(kind)
        self._assign(key)

    def array(self, kind: JavaClass, count: int) -> None:
        """Start an array. Its elements must follow."""
        self.begin(kind, tag=java.ARRAY)
        self.fields("i", count)

    def numbers(self, kind: JavaClass, values: Sequence[float] | np.ndarray) -> None:
        """A whole array of primitives."""
        self.array(kind, len(values))
        self.data += np.asarray(values, java.PRIMITIVES[kind.name[1]]).tobytes()
