"""Work on a wide row of lanes a tile at a time, so that its sums stay in registers."""

from collections.abc import Callable
from typing import Any

from crftag.kernels.arrays import LANES
from crftag.kernels.jit.decorators import inline
from crftag.kernels.simd import zeros

TILE = 3 * LANES
"""Four sums of so many lanes, and what they are made of, just fit AVX's sixteen registers."""

_TWO_VECTORS = 2 * LANES


@inline
def each_tile(work: Callable[..., None], lane: int, width: int, arguments: tuple[Any, ...]) -> None:
    """Call `work(lane, like, *arguments)` for the tiles from `lane` up to `width`, which is whole vectors.

    `like` is zeros, as many as the tile has lanes. `work` is compiled for each size.
    """
    while width - lane >= TILE:
        work(lane, zeros(TILE), *arguments)
        lane += TILE
    if width - lane == _TWO_VECTORS:
        work(lane, zeros(_TWO_VECTORS), *arguments)
    elif width - lane == LANES:
        work(lane, zeros(LANES), *arguments)
