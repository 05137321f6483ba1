"""Columns of output, made without Python work per item. `text_of` turns columns into bytes."""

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
    if size + PADDING >= 1 << 32:
        raise LimitError(f"the output for one sequence could pass 4 GiB; {_REMEDY}")
    limits.require_memory(2 * size, "the output for one sequence", _REMEDY)
    return np.empty(size + PADDING, np.uint8)


def _consecutive(data: Bytes, offsets: UInts) -> Strings:
    return Strings(data, offsets[:-1], offsets[1:])


def json_strings(strings: Strings) -> Strings:
    """Each string in quotes, escaped for JSON. Text outside ASCII stays as it is."""
    count = len(strings.starts)
    out, offsets = _room(6 * int((strings.ends - strings.starts).sum()) + 2 * count), np.zeros(count + 1, np.uint32)
    formatting.write_json_strings(strings, out, offsets)
    return _consecutive(out, offsets)


def decimals(array: NDArray[Any]) -> Strings:
    """Each number as `%.6g`. All are valid JSON: sizes under 1e-300 are 0, and what is not finite is null."""
    values = np.ascontiguousarray(array, np.float64).ravel()
    out, offsets = _room(formatting.DECIMAL_BYTES * len(values)), np.zeros(len(values) + 1, np.uint32)
    formatting.write_decimals(values, values.view(np.int64), out, offsets)
    return _consecutive(out, offsets)


def integers(array: NDArray[Any]) -> Strings:
    values = np.ascontiguousarray(array, np.int64).ravel()
    out, offsets = _room(formatting.INTEGER_BYTES * len(values)), np.zeros(len(values) + 1, np.uint32)
    formatting.write_integers(values, out, offsets)
    return _consecutive(out, offsets)


def repeated(text: str, count: int) -> Strings:
    """A column that holds the same text in every row."""
    data, _, ends = pack([text])
    return Strings(data, np.zeros(count, np.uint32), ends.repeat(count))


def line_ends(sequence_starts: Longs) -> Strings:
    """A line end for each token, and a blank line after the last of each sequence."""
    last = np.zeros(sequence_starts[-1], np.intp)
    last[sequence_starts[1:] - 1] = 1
    return take(pack(["\n", "\n\n"]), last)


def joined(*columns: Strings | str) -> Strings:
    """Each row's strings as one, laid end to end from the start of the data. A `str` stands in every row."""
    count = next(len(column.starts) for column in columns if not isinstance(column, str))
    filled = [repeated(column, count) if isinstance(column, str) else column for column in columns if column]
    lengths = np.zeros(count, np.int64)
    for column in filled:
        lengths += column.ends - column.starts
    positions = offsets_of(lengths)
    out, offsets = _room(int(positions[-1])), positions.astype(np.uint32)
    for column in filled:
        place(column, positions[:-1], out)
    return _consecutive(out, offsets)


def listed(group_starts: Longs, separator: str, *columns: Strings | str) -> Strings:
    """One string for each run of rows, from `group_starts[g]` to `group_starts[g + 1]`, as `separator.join` makes."""
    rows = joined(separator, *columns)
    offsets = np.append(np.uint32(0), rows.ends)[group_starts]
    return Strings(rows.data, np.minimum(offsets[:-1] + np.uint32(len(separator.encode())), offsets[1:]), offsets[1:])


def text_of(*columns: Strings | str) -> Bytes:
    """The rows, one after another."""
    return joined(*columns).data[:-PADDING]
