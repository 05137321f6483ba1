"""Output made without Python work per item.

A piece is a `Strings` that holds one part of each item's text, such as every token's label. `text_of` joins pieces
into bytes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.containers.strings import pack, take
from crftag.kernels.arrays import Bytes, Longs, UInts, offsets_of
from crftag.kernels.text import formatting
from crftag.kernels.text.interning import PADDING, Strings, place

_REMEDY = "put blank lines between sentences, or ask for less output"


def _room(size: int) -> Bytes:
    """A buffer for `size` bytes, if there is memory for it and for the copy that joining it will make."""
    if size + PADDING >= 1 << 32:  # Offsets are 32-bit.
        raise LimitError(f"the output for one sequence could pass 4 GiB; {_REMEDY}")
    limits.require_memory(2 * size, "the output for one sequence", _REMEDY)
    return np.empty(size + PADDING, np.uint8)


def _consecutive(data: Bytes, offsets: UInts) -> Strings:
    return Strings(data, offsets[:-1], offsets[1:])


def json_strings(strings: Strings) -> Strings:
    """Each string in quotes, escaped for JSON. Text outside ASCII stays as it is."""
    count = len(strings.starts)
    n_bytes = int((strings.ends - strings.starts).sum())
    out = _room(formatting.ESCAPE_BYTES * n_bytes + len('""') * count)
    offsets = np.zeros(count + 1, np.uint32)
    formatting.write_json_strings(strings, out, offsets)
    return _consecutive(out, offsets)


def decimals(array: NDArray[Any]) -> Strings:
    """Each number as `%.6g`. All are valid JSON: sizes under 1e-300 are 0, and what is not finite is null."""
    values = np.ascontiguousarray(array, np.float64).ravel()
    out = _room(formatting.DECIMAL_BYTES * len(values))
    offsets = np.zeros(len(values) + 1, np.uint32)
    formatting.write_decimals(values, values.view(np.int64), out, offsets)
    return _consecutive(out, offsets)


def integers(array: NDArray[Any]) -> Strings:
    values = np.ascontiguousarray(array, np.int64).ravel()
    out = _room(formatting.INTEGER_BYTES * len(values))
    offsets = np.zeros(len(values) + 1, np.uint32)
    formatting.write_integers(values, out, offsets)
    return _consecutive(out, offsets)


def repeated(text: str, count: int) -> Strings:
    """A piece that is the same text for every item."""
    data, _, ends = pack([text])
    return Strings(data, np.zeros(count, np.uint32), ends.repeat(count))


def line_ends(sequence_starts: Longs) -> Strings:
    """A line end for each token, and a blank line after the last of each sequence."""
    last = np.zeros(sequence_starts[-1], np.intp)
    last[sequence_starts[1:] - 1] = 1
    return take(pack(["\n", "\n\n"]), last)


def joined(*pieces: Strings | str) -> Strings:
    """Each item's strings as one, laid end to end from the start of the data. A `str` stands in every item."""
    count = next(len(piece.starts) for piece in pieces if not isinstance(piece, str))
    filled = [repeated(piece, count) if isinstance(piece, str) else piece for piece in pieces if piece]
    lengths = np.zeros(count, np.int64)
    for piece in filled:
        lengths += piece.ends - piece.starts
    positions = offsets_of(lengths)
    out = _room(int(positions[-1]))
    offsets = positions.astype(np.uint32)
    for piece in filled:
        place(piece, positions[:-1], out)
    return _consecutive(out, offsets)


def listed(group_starts: Longs, separator: str, *pieces: Strings | str) -> Strings:
    """One string for each run of items, from `group_starts[g]` to `group_starts[g + 1]`, as `separator.join` makes."""
    items = joined(separator, *pieces)
    offsets = np.append(np.uint32(0), items.ends)[group_starts]
    ends = offsets[1:]
    after_first_separator = offsets[:-1] + np.uint32(len(separator.encode()))
    return Strings(items.data, np.minimum(after_first_separator, ends), ends)


def text_of(*pieces: Strings | str) -> Bytes:
    """The items, one after another."""
    return joined(*pieces).data[:-PADDING]
