"""The vocabulary of Java's serialisation format: tags, class descriptions and modified UTF-8.

The source is chapter 6, "Object Serialization Stream Protocol", of the Java Object Serialization Specification.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crftag.base.model_files import JAVA_MAGIC
from crftag.containers.strings import buffer, interleave, take
from crftag.kernels.arrays import Bytes, Longs
from crftag.kernels.text import java_strings
from crftag.kernels.text.interning import Strings

MAGIC = JAVA_MAGIC

NULL, REFERENCE, DESCRIPTION, OBJECT, STRING, ARRAY, CLASS, BLOCK, END = range(0x70, 0x79)
LONG_BLOCK, LONG_STRING, ENUM = 0x7A, 0x7C, 0x7E
FIRST_HANDLE = 0x7E0000

STRING_HEAD = java_strings.STRING_HEAD
LONG_STRING_HEAD = 9  # Bytes before a long string's text: its tag, and a length of eight bytes.
LONG_STRING_FROM = 1 << 16
LONG_BLOCK_FROM = 1 << 8

WRITE_METHOD, SERIALIZABLE = 1, 2

PRIMITIVES = {"B": "i1", "C": ">u2", "D": ">f8", "F": ">f4", "I": ">i4", "J": ">i8", "S": ">i2", "Z": "u1"}
"""NumPy's type for each of Java's type codes."""


class JavaClass(NamedTuple):
    name: str
    version: int = 1
    flags: int = SERIALIZABLE
    fields: tuple[tuple[str, str], ...] = ()  # Name and type, such as "I" or "Ljava/util/ArrayList;".
    base: "JavaClass | None" = None

    def lineage(self) -> list["JavaClass"]:
        """This class and its bases, in the order of their data: the topmost first."""
        return [*self.base.lineage(), self] if self.base else [self]


def decode_text(data: bytes) -> str:
    """Modified UTF-8 as text. Half a surrogate pair, which Java allows, becomes its escape."""
    if data.isascii():
        return data.decode()
    halves = data.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    text = halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return text.encode(errors="backslashreplace").decode()


def encode_text(text: str) -> bytes:
    """Text as modified UTF-8: NUL takes two bytes, and an astral character is a pair of surrogates."""
    if not text.isascii():
        text = "".join(map(chr, np.frombuffer(text.encode("utf-16-le"), "<u2").tolist()))
    return text.encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")


def _recoded(strings: Strings, places: Longs, recode: Callable[[bytes], bytes]) -> Strings:
    """Strings in ascending places, with `recode` applied to each one that holds a byte at one of `places`."""
    n_strings = len(strings.ends)
    hits = np.bincount(np.searchsorted(strings.ends, places, "right"), minlength=n_strings)[:n_strings]
    changed = np.flatnonzero(hits)
    if not len(changed):
        return strings
    chosen = take(strings, changed)
    data = strings.data.tobytes()
    texts = [recode(data[start:end]) for start, end in zip(chosen.starts.tolist(), chosen.ends.tolist())]
    sizes = np.array([len(text) for text in texts])
    ends = strings.ends.copy()
    ends[changed] = len(data) + np.cumsum(sizes)  # The new texts go after all the old ones.
    starts = strings.starts.copy()
    starts[changed] = ends[changed] - sizes
    return Strings(buffer(data + b"".join(texts)), starts, ends)


def from_modified(strings: Strings) -> Strings:
    """Strings of modified UTF-8, in ascending places, as UTF-8. Only the few that differ pass through Python."""
    data = strings.data[: strings.ends.max(initial=0)]
    starts_nul = data[:-1] == 0xC0
    starts_surrogate = (data[:-1] == 0xED) & (data[1:] >= 0xA0)
    return _recoded(strings, np.flatnonzero(starts_nul | starts_surrogate), lambda text: decode_text(text).encode())


def tagged(strings: Strings) -> Bytes:
    """Strings of UTF-8, in ascending places, as they stand in a stream: each with its tag and length."""
    data = strings.data[: strings.ends.max(initial=0)]
    nul_or_astral = np.flatnonzero((data == 0) | (data >= 0xF0))
    strings = _recoded(strings, nul_or_astral, lambda text: encode_text(text.decode()))
    sizes = strings.ends - strings.starts
    is_short = sizes < LONG_STRING_FROM
    # Every string gets room for a long head. A short head is the last three bytes of that room.
    heads = np.zeros(len(sizes), [("tag", "u1"), ("size", ">u8")])
    heads["tag"] = LONG_STRING
    heads["size"] = np.where(is_short, sizes | (STRING << 16), sizes)
    ends = np.arange(1, len(sizes) + 1, dtype=np.uint32) * np.uint32(LONG_STRING_HEAD)
    starts = ends - np.where(is_short, STRING_HEAD, LONG_STRING_HEAD).astype(np.uint32)
    return interleave([Strings(buffer(heads.tobytes()), starts, ends), strings])
