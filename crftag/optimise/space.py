"""Vectors of weights, and work on them that is shared among threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, aligned
from crftag.kernels.descent import PIECE, dot
from crftag.parallel.workers import Workers

Function = Callable[[Floats, Floats], float]
"""Takes a point, writes the gradient there into its second argument, and returns the value."""

_GRAIN = 32  # Pieces that make a thread worth waking.


class Space:
    """float32 vectors of `size` weights, padded with zeros to whole pieces."""

    def __init__(self, size: int, workers: Workers) -> None:
        self.size = size
        self.n_pieces = size // PIECE + 1
        self.workers = workers

    def vector(self, values: Any = None) -> Floats:
        vector = aligned(self.n_pieces * PIECE)
        if values is not None:
            vector[: self.size] = values
        return vector

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Call `kernel(*arguments, first, stop)` over all pieces."""
        self.workers.split(lambda first, stop: kernel(*arguments, first, stop), self.n_pieces, _GRAIN)

    def sums(self, count: int, kernel: Callable[..., None], *arguments: Any) -> Doubles:
        """`run` a kernel that takes an array for `count` sums a piece after `arguments`, and total them."""
        sums = np.zeros((self.n_pieces, count))
        self.run(kernel, *arguments, sums)
        return sums.sum(axis=0)  # type: ignore[no-any-return]

    def dot(self, a: Floats, b: Floats) -> float:
        return float(self.sums(1, dot, a, b)[0])
