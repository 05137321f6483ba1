"""Weighted sums of table rows: the inner loop of scoring and of the lattice."""

import numpy as np

from crftag.kernels.arrays import Floats, UInts
from crftag.kernels.jit.decorators import inline
from crftag.kernels.simd import Vector, fma, load, store, zeros

Terms = tuple[Floats, int, int, Floats, UInts, int, int]


@inline
def _sum_tile(out: Floats, to: int, terms: Terms, base: int, tile: Vector) -> None:
    factors, at, step, table, offsets, first, stop = terms
    for k in range(first, stop):
        tile = fma(factors[np.uint64(at)], load(table, base + offsets[np.uint64(k)], tile), tile)
        at += step
    store(out, to, tile)


@inline
def sum_rows(out: Floats, to: int, width: int, terms: Terms, base: int) -> None:
    """out[to:to + width] = sum of factors[at + (k - first) * step] * table[base + offsets[k]:][:width].

    `terms` is (factors, at, step, table, offsets, first, stop), and k runs from first to stop. Up to 48 lanes are
    summed at once, so that they stay in registers and no sum waits for another.
    """
    while width >= 48:
        _sum_tile(out, to, terms, base, zeros(48))
        to, base, width = to + 48, base + 48, width - 48
    if width >= 24:
        _sum_tile(out, to, terms, base, zeros(24))
        to, base, width = to + 24, base + 24, width - 24
    if width == 16:
        _sum_tile(out, to, terms, base, zeros(16))
    elif width == 8:
        _sum_tile(out, to, terms, base, zeros(8))
