"""Weighted sums of a table's rows: the inner loop of scoring and of the lattice."""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, UInts
from crftag.kernels.crf.tiles import TILE, each_tile
from crftag.kernels.jit.decorators import inline
from crftag.kernels.simd import Vector, fma, load, signed, store, zeros

_TWO_TILES = 2 * TILE


class Coefficients(NamedTuple):
    """What each row is multiplied by: `values[first]`, `values[first + step]`, and so on."""

    values: Floats | Doubles
    first: int
    step: int


class TableRows(NamedTuple):
    """The rows of `table` that start at `base + offsets[k]`, for k from `first` up to `stop`."""

    table: Floats
    base: int
    offsets: UInts
    first: int
    stop: int


@inline
def _sum_tile(lane: int, tile: Vector, out: Floats, to: int, coefficients: Coefficients, rows: TableRows) -> None:
    """Sum as many lanes as `tile` has, from `lane` on."""
    at = coefficients.first
    base = rows.base + lane
    for k in range(rows.first, rows.stop):
        row = load(rows.table, base + signed(rows.offsets[np.uint64(k)]), tile)
        tile = fma(coefficients.values[np.uint64(at)], row, tile)
        at += coefficients.step
    store(out, to + lane, tile)


@inline
def sum_rows(out: Floats, to: int, width: int, coefficients: Coefficients, rows: TableRows) -> None:
    """Write the sum of each row times its coefficient to `out[to:to + width]`. `width` is whole vectors.

    Two tiles are summed at once where they can be, so that no sum waits for another.
    """
    lane = 0
    while width - lane >= _TWO_TILES:
        _sum_tile(lane, zeros(_TWO_TILES), out, to, coefficients, rows)
        lane += _TWO_TILES
    each_tile(_sum_tile, lane, width, (out, to, coefficients, rows))


class WideRows(NamedTuple):
    """Rows of a float64 table, which start at `first`, `first + step`, and so on."""

    table: Doubles
    first: int
    step: int
    n_rows: int


@inline
def sum_wide_rows(out: Doubles, to: int, width: int, coefficients: Coefficients, rows: WideRows) -> None:
    """`sum_rows` in float64, for any `width`. It takes four rows at a time, so that `out` is rewritten less often."""
    values, at, step = coefficients
    table, row, pitch, n_rows = rows
    for lane in range(width):
        out[np.uint64(to + lane)] = 0.0
    for _ in range(n_rows // 4):
        a, b = values[np.uint64(at)], values[np.uint64(at + step)]
        c, d = values[np.uint64(at + 2 * step)], values[np.uint64(at + 3 * step)]
        for lane in range(width):
            cell = row + lane
            first_pair = a * table[np.uint64(cell)] + b * table[np.uint64(cell + pitch)]
            second_pair = c * table[np.uint64(cell + 2 * pitch)] + d * table[np.uint64(cell + 3 * pitch)]
            out[np.uint64(to + lane)] += first_pair + second_pair
        at += 4 * step
        row += 4 * pitch
    for _ in range(n_rows % 4):
        a = values[np.uint64(at)]
        for lane in range(width):
            out[np.uint64(to + lane)] += a * table[np.uint64(row + lane)]
        at += step
        row += pitch
