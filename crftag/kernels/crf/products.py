"""A matrix product over scattered rows, for words' vectors.

Unlike BLAS, it adds each sum's terms in order. So a word's scores do not depend on the words that it is scored with.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Floats, UInts
from crftag.kernels.crf.tiles import each_tile
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, fma, load, signed, store

_TERMS = 96  # Summed in one go. Their rows and coefficients fit in the nearest cache.
_SUMS = 4  # Made at once. With 24 lanes each, they fill twelve of AVX's sixteen registers.


class Matrix(NamedTuple):
    """Item (i, k) is `values[rows[i] + columns[k]]`."""

    values: Floats
    rows: UInts
    columns: UInts


class Lanes(NamedTuple):
    """A matrix whose row i is the lanes from `values[rows[i]]` on."""

    values: Floats
    rows: UInts


@inline
def _add_tiles(lane: int, like: Vector, left: Matrix, right: Lanes, out: Lanes, i: int, first: int) -> None:
    """Add the terms from `first` on to the rows of `out` from i on. Past the last row, that one is made again."""
    last = len(out.rows) - 1
    i1 = min(i + 1, last)
    i2 = min(i + 2, last)
    i3 = min(i + 3, last)
    sum0 = load(out.values, signed(out.rows[i]) + lane, like)
    sum1 = load(out.values, signed(out.rows[i1]) + lane, like)
    sum2 = load(out.values, signed(out.rows[i2]) + lane, like)
    sum3 = load(out.values, signed(out.rows[i3]) + lane, like)
    left0 = left.values[left.rows[i] :]
    left1 = left.values[left.rows[i1] :]
    left2 = left.values[left.rows[i2] :]
    left3 = left.values[left.rows[i3] :]
    for k in range(np.uint64(first), np.uint64(min(first + _TERMS, len(right.rows)))):
        row = load(right.values, signed(right.rows[k]) + lane, like)
        column = left.columns[k]
        sum0 = fma(left0[column], row, sum0)
        sum1 = fma(left1[column], row, sum1)
        sum2 = fma(left2[column], row, sum2)
        sum3 = fma(left3[column], row, sum3)
    store(out.values, signed(out.rows[i]) + lane, sum0)
    store(out.values, signed(out.rows[i1]) + lane, sum1)
    store(out.values, signed(out.rows[i2]) + lane, sum2)
    store(out.values, signed(out.rows[i3]) + lane, sum3)


@kernel
def add_product(left: Matrix, right: Lanes, width: int, out: Lanes) -> None:
    """Add `left @ right` to `out`, whose rows are distinct. `width`, the lanes in a row, is whole vectors."""
    for first in range(0, len(right.rows), _TERMS):
        for i in range(0, len(out.rows), _SUMS):
            each_tile(_add_tiles, 0, width, (left, right, out, i, first))
