"""The optimisers' work on long vectors.

Each kernel handles pieces `first` to `stop` of vectors that are padded to whole pieces, and writes its sums piece by
piece. Totals therefore do not depend on how pieces are shared among threads.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, Halves
from crftag.kernels.jit.decorators import kernel
from crftag.kernels.simd import fma, load, load_halves, maximum, store, store_halves, total, zeros

PIECE = 1024  # Weights. A piece of every row of the history fits in the cache.
_TILE = 32  # Lanes at a time: enough vectors that one sum need not wait for another.


class Point(NamedTuple):
    x: Floats
    gradient: Floats


@kernel
def dot(a: Floats, b: Floats, sums: Doubles, first: int, stop: int) -> None:
    """Sum a * b."""
    for piece in range(first, stop):
        product = zeros(_TILE)
        for at in range(piece * PIECE, (piece + 1) * PIECE, _TILE):
            product = fma(load(a, at, product), load(b, at, product), product)
        sums[piece, 0] = total(product)


@kernel
def add_prior(
    x: Floats, centre: Floats, precision: Floats, gradient: Floats, sums: Doubles, first: int, stop: int
) -> None:
    """Add a Gaussian prior's gradient, and sum its penalty. An empty `centre` is zero."""
    for piece in range(first, stop):
        penalty = zeros(_TILE)
        for at in range(piece * PIECE, (piece + 1) * PIECE, _TILE):
            offset = load(x, at, penalty) - load(centre, at, penalty) if len(centre) else load(x, at, penalty)
            pull = offset * load(precision, at, penalty)
            store(gradient, at, load(gradient, at, penalty) + pull)
            penalty = fma(offset, pull, penalty)
        sums[piece, 0] = total(penalty) / 2


@kernel
def advance(x: Floats, direction: Floats, step: float, out: Floats, first: int, stop: int) -> None:
    """out = x + step * direction."""
    for at in range(first * PIECE, stop * PIECE, _TILE):
        store(out, at, fma(step, load(direction, at, zeros(_TILE)), load(x, at, zeros(_TILE))))


@kernel
def keep_orthant(x: Floats, trial: Floats, l1: Floats, sums: Doubles, first: int, stop: int) -> None:
    """Zero each weight of `trial` whose sign is opposite to x's, and sum `l1` times the weights' sizes."""
    for piece in range(first, stop):
        for k in range(np.uint64(piece * PIECE), np.uint64((piece + 1) * PIECE)):
            trial[k] = np.float32(0) if trial[k] * x[k] < 0 else trial[k]
        norm = zeros(_TILE)
        for at in range(piece * PIECE, (piece + 1) * PIECE, _TILE):
            weights = load(trial, at, norm)
            norm = fma(maximum(weights, -1 * weights), load(l1, at, norm), norm)
        sums[piece, 0] = total(norm)


@kernel
def pseudo_gradient(x: Floats, gradient: Floats, l1: Floats, out: Floats, first: int, stop: int) -> None:
    """The steepest slope of the objective with its L1 term, which has a corner where a weight is zero."""
    zero = np.float32(0)
    for k in range(np.uint64(first * PIECE), np.uint64(stop * PIECE)):
        up = gradient[k] + l1[k]
        down = gradient[k] - l1[k]
        out[k] = up if x[k] > 0 else down if x[k] < 0 else min(up, zero) + max(down, zero)


@kernel
def keep_descent(x: Floats, slope: Floats, direction: Floats, first: int, stop: int) -> None:
    """Keep a weight that is zero there, unless the direction takes it downhill."""
    for k in range(np.uint64(first * PIECE), np.uint64(stop * PIECE)):
        direction[k] = np.float32(0) if (x[k] == 0) & (direction[k] * slope[k] >= 0) else direction[k]


@kernel
def remember(
    history: Halves,
    n_rows: int,
    row: int,
    scale: Floats,
    before: Point,
    after: Point,
    slope: Floats,
    sums: Doubles,
    first: int,
    stop: int,
) -> None:
    """Store a step s and scale * y, the change in gradient, at `row` and the next. Overwrites `before.gradient`.

    Then sum each of the first `n_rows` rows times y, and times `slope`. `history` is [piece, row, PIECE], flat.
    """
    depth = len(history) // len(slope)
    for piece in range(first, stop):
        base = piece * depth * PIECE
        origin = piece * PIECE
        like = zeros(_TILE)
        for k in range(0, PIECE, _TILE):
            at = origin + k
            store_halves(history, base + row * PIECE + k, load(after.x, at, like) - load(before.x, at, like))
            change = load(after.gradient, at, like) - load(before.gradient, at, like)
            store_halves(history, base + (row + 1) * PIECE + k, change * load(scale, at, like))
            store(before.gradient, at, change)  # The old gradient is no longer needed.
        for r in range(n_rows):
            with_change = with_slope = zeros(_TILE)
            for k in range(0, PIECE, _TILE):
                stored = load_halves(history, base + r * PIECE + k, with_change)
                with_change = fma(stored, load(before.gradient, origin + k, stored), with_change)
                with_slope = fma(stored, load(slope, origin + k, stored), with_slope)
            sums[piece, 2 * r] = total(with_change)
            sums[piece, 2 * r + 1] = total(with_slope)


@kernel
def combine(
    history: Halves, factors: Floats, scale: Floats, slope: Floats, gain: float, out: Floats, first: int, stop: int
) -> None:
    """out = gain * scale * slope + the sum of factors[r] * row r of `history`."""
    depth = len(history) // len(slope)
    for piece in range(stop - 1, first - 1, -1):  # Backwards: `remember` left the last pieces in the cache.
        base = piece * depth * PIECE
        origin = piece * PIECE
        like = zeros(_TILE)
        for at in range(origin, origin + PIECE, _TILE):
            store(out, at, load(scale, at, like) * load(slope, at, like) * gain)
        for r in range(len(factors)):
            factor = like + factors[r]
            for k in range(0, PIECE, _TILE):
                stored = load_halves(history, base + r * PIECE + k, like)
                store(out, origin + k, fma(factor, stored, load(out, origin + k, like)))
