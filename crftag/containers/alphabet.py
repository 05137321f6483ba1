"""Strings to consecutive integers and back."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError, ModelError
from crftag.containers.strings import interleave, is_continuation, pack, take, unpack
from crftag.kernels.arrays import Bytes, Ints, UInts, offsets_of
from crftag.kernels.text.interning import LOOK_UP, PADDING, Strings, Table, index, intern

_BATCH = 1 << 16
"""Strings that are added at a time. Room is made as if all were new, and most are not."""


def _grown(array: Any, size: int) -> Any:
    """A copy with zeros after it, up to `size`."""
    grown = np.zeros(size, array.dtype)
    grown[: len(array)] = array
    return grown


class Alphabet:
    """Distinct strings, numbered from 0 by first appearance. Looking up is thread-safe; adding is not."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self.table = Table(np.zeros(PADDING, np.uint8), np.zeros(1, np.uint32), np.zeros(2, np.uint64))
        self._size = 0
        if texts:
            self.add(pack(texts))

    @classmethod
    def from_arrays(cls, text: Bytes, lengths: UInts) -> Self:
        """The alphabet whose `arrays` these are."""
        self = cls()
        self._size = len(lengths)
        self._index(_grown(text, len(text) + PADDING), offsets_of(lengths).astype(np.uint32))
        return self

    def arrays(self) -> tuple[Bytes, UInts]:
        """All the text, and each string's length in bytes."""
        offsets = self.table.offsets[: self._size + 1]
        return self.table.data[: offsets[-1]], np.diff(offsets)

    def _index(self, data: Bytes, offsets: UInts) -> None:
        """Make the table afresh for these strings, with two slots for each that `offsets` has room for."""
        self.table = Table(data, offsets, np.zeros(2 * len(offsets), np.uint64))
        if self._size and index(self.table, np.empty(self._size, np.uint32)):
            raise ModelError("it lists a feature twice")

    def is_text(self) -> bool:
        """Whether every string is UTF-8, which those from a file need not be."""
        text, _ = self.arrays()
        if text.max(initial=0) < 0x80:
            return True
        try:
            str(text.data, "utf-8")
        except UnicodeDecodeError:
            return False
        return not is_continuation(self.table.data[self.strings.starts]).any()

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, number: int) -> str:
        return unpack(take(self.strings, [number]))[0]

    @property
    def strings(self) -> Strings:
        return Strings(self.table.data, self.table.offsets[: self._size], self.table.offsets[1 : self._size + 1])

    def to_list(self) -> list[str]:
        return unpack(self.strings)

    def copy(self) -> Self:
        return self.from_arrays(*self.arrays())

    def subset(self, numbers: Any) -> Self:
        """The strings that a NumPy index selects, numbered afresh."""
        chosen = take(self.strings, numbers)
        return self.from_arrays(interleave([chosen]), chosen.ends - chosen.starts)

    def find(self, strings: Strings) -> Ints:
        """Each string's number, or -1."""
        ids = np.empty(len(strings.starts), np.int32)
        intern(self.table, LOOK_UP, strings, ids)
        return ids

    def add(self, strings: Strings) -> Ints:
        """Each string's number, after adding those that are new."""
        ids = np.empty(len(strings.starts), np.int32)
        for first in range(0, len(ids), _BATCH):
            batch = take(strings, slice(first, first + _BATCH))
            self._reserve(len(batch.starts), int((batch.ends - batch.starts).sum()))
            self._size = intern(self.table, self._size, batch, ids[first : first + _BATCH])
        return ids

    def _reserve(self, n_strings: int, n_bytes: int) -> None:
        """Make room for more strings. A buffer that is too small grows to twice what is needed."""
        data, offsets, slots = self.table
        n_strings += self._size
        n_bytes += int(offsets[self._size])
        if n_strings > limits.FEATURES or n_bytes > limits.FEATURE_BYTES:
            raise LimitError(f"more than {limits.FEATURES:,} distinct features or 4 GiB of their text; use fewer")
        if n_bytes + PADDING > len(data):
            data = _grown(data[: offsets[self._size]], 2 * n_bytes + PADDING)
            self.table = Table(data, offsets, slots)
        if n_strings >= len(offsets):
            self._index(data, _grown(offsets, 2 * n_strings))
