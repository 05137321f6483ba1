"""Many strings as flat arrays: to and from Python's, and joined into output."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crftag.base.errors import InputError
from crftag.kernels.arrays import Bytes, Flags, Longs, offsets_of
from crftag.kernels.text.interning import PADDING, Strings, place


def buffer(data: bytes) -> Bytes:
    """Bytes as kernels take them: with padding after the end."""
    return np.frombuffer(data + bytes(PADDING), np.uint8)


def is_continuation(data: Bytes) -> Flags:
    """Which bytes of UTF-8 do not start a character."""
    continues: Flags = data >> 6 == 0b10
    return continues


class Text:
    """A text as UTF-8, in `data[:size]`, from which strings are cut by character without copying."""

    def __init__(self, text: str) -> None:
        try:
            encoded = text.encode()
        except UnicodeEncodeError:
            raise InputError("a string holds a lone surrogate, which is not text; decode it properly first") from None
        self.data = buffer(encoded)
        self.size = len(encoded)
        is_ascii = self.size == len(text)
        self._character_starts = None if is_ascii else np.flatnonzero(~is_continuation(self.data))

    def in_bytes(self, positions: Longs) -> Longs:
        """Where these characters start."""
        return positions if self._character_starts is None else self._character_starts[positions]

    def cut(self, starts: Longs, ends: Longs) -> Strings:
        """The strings between these characters."""
        return Strings(self.data, self.in_bytes(starts).astype(np.uint32), self.in_bytes(ends).astype(np.uint32))


def pack(texts: Sequence[str]) -> Strings:
    """Python's strings, end to end in one buffer."""
    text = Text("".join(texts))
    offsets = text.in_bytes(offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)))).astype(np.uint32)
    return Strings(text.data, offsets[:-1], offsets[1:])


def unpack(strings: Strings) -> list[str]:
    view = strings.data.data
    return [str(view[start:end], "utf-8") for start, end in zip(strings.starts.tolist(), strings.ends.tolist())]


def take(strings: Strings, index: Any) -> Strings:
    """The strings that a NumPy index selects. No text is copied."""
    return Strings(strings.data, strings.starts[index], strings.ends[index])


def interleave(pieces: Sequence[Strings]) -> Bytes:
    """The first string of each of `pieces`, then the second of each, and so on."""
    positions = offsets_of(np.sum([piece.ends - piece.starts for piece in pieces], axis=0, dtype=np.int64))
    out = np.empty(positions[-1], np.uint8)
    for piece in pieces:
        place(piece, positions[:-1], out)
    return out
