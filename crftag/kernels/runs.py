"""Copy 32-bit values, such as tokens' features, by runs or one by one. NumPy would first widen each index."""

from typing import TypeVar

import numpy as np

from crftag.kernels.arrays import Floats, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel

Values = TypeVar("Values", Ints, UInts, Floats)


@inline
def _copy(source: Ints, first: int, stop: int, out: Ints, to: int) -> None:
    for k in range(stop - first):
        out[np.uint64(to + k)] = source[np.uint64(first + k)]


@kernel
def _copy_runs(source: Ints, firsts: Longs, lengths: Longs, out: Ints) -> None:
    done = 0
    for run in range(len(firsts)):
        _copy(source, firsts[run], firsts[run] + lengths[run], out, done)
        done += lengths[run]


@kernel
def _zip_runs(left: Ints, left_starts: Longs, right: Ints, right_starts: Longs, out: Ints) -> None:
    done = 0  # Of `left`. It is copied only when `right` has something to add, which may be seldom.
    for run in range(len(left_starts) - 1):
        first, stop = right_starts[run], right_starts[run + 1]
        if first < stop:
            _copy(left, done, left_starts[run + 1], out, done + first)
            done = left_starts[run + 1]
            _copy(right, first, stop, out, done + first)
    _copy(left, done, len(left), out, done + len(right))


@kernel
def _pick(values: Ints, numbers: Ints, out: Ints) -> None:
    for k in range(len(out)):
        out[k] = values[np.uint32(numbers[k])]


def _as_ints(values: Values) -> Ints:
    """So that one compiled kernel serves every type."""
    assert values.itemsize == 4
    return np.ascontiguousarray(values).view(np.int32)


def runs_of(values: Values, firsts: Longs, lengths: Longs) -> Values:
    """`values[first:first + length]` for each pair, end to end."""
    out = np.empty(lengths.sum(), values.dtype)
    _copy_runs(_as_ints(values), firsts, lengths, out.view(np.int32))
    return out


def zipped(left: Values, left_starts: Longs, right: Values, right_starts: Longs) -> Values:
    """The first run of `left`, the first of `right`, the second of `left`, and so on. The runs cover both."""
    out = np.empty(len(left) + len(right), left.dtype)
    _zip_runs(_as_ints(left), left_starts, _as_ints(right), right_starts, out.view(np.int32))
    return out


def picked(values: Values, numbers: Ints | UInts, out: Values | None = None) -> Values:
    """`values[numbers]`, none of which may be negative or out of range."""
    if out is None:
        out = np.empty(len(numbers), values.dtype)
    _pick(_as_ints(values), np.ascontiguousarray(numbers, np.int32), out.view(np.int32))
    return out
