"""L-BFGS, and OWL-QN when there is an L1 penalty, on any function with a gradient.

The two-loop recursion runs on dot products alone, so an iteration reads the history twice: once for those products
and once to form the direction. That is bound by memory, so the history keeps only the upper half of each float.
"""

import math
from collections.abc import Iterator

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, aligned
from crftag.kernels.descent import combine, keep_descent, pseudo_gradient, remember
from crftag.optimise.search import Search
from crftag.optimise.space import Function, Space

_MOST_PAIRS, _FEWEST_PAIRS, _HISTORY_BYTES = 22, 5, 1 << 28


class _History:
    """Recent steps s and gradient changes y. With D the diagonal `scale`, rows 2i and 2i + 1 are s and D y."""

    def __init__(self, space: Space, scale: Floats) -> None:
        self._space, self._scale = space, scale
        self._depth = min(max(_HISTORY_BYTES // (4 * len(scale)), _FEWEST_PAIRS), _MOST_PAIRS)
        self._rows = aligned(self._depth * len(scale)).view(np.uint16)
        self._products = np.zeros((self._depth, 2 * self._depth))  # [j, row]: y_j times a row that is no newer.
        self._with_slope: Doubles = np.zeros(0)
        self.pairs: list[int] = []  # Oldest first.

    def add(self, search: Search, slope: Floats) -> None:
        new = self.pairs.pop(0) if len(self.pairs) == self._depth else len(self.pairs)
        self.pairs.append(new)
        n_rows, before, after = 2 * len(self.pairs), (search.old_x, search.old_gradient), (search.x, search.gradient)
        sums = self._space.sums(2 * n_rows, remember, self._rows, n_rows, 2 * new, self._scale, before, after, slope)
        self._products[new, :n_rows], self._with_slope = sums[0::2], sums[1::2]
        self._products[: n_rows // 2, 2 * new + 1] = sums[2::4]  # y_i D y_j is symmetric.
        if not min(self._products[new, 2 * new : 2 * new + 2]) > 0:
            self.pairs.clear()

    def direction(self, slope: Floats, out: Floats) -> None:
        """Write minus the inverse Hessian's estimate times `slope`."""
        pairs, n = np.array(self.pairs, np.int64), len(self.pairs)
        factors, gain = np.zeros(2 * n, np.float32), 1.0
        if n:
            sy, ydy = self._products[pairs][:, 2 * pairs].T, self._products[pairs][:, 2 * pairs + 1]
            gain, first, second = sy[-1, -1] / ydy[-1, -1], np.zeros(n), np.zeros(n)
            for i in reversed(range(n)):
                first[i] = (self._with_slope[2 * pairs[i]] - sy[i, i + 1 :] @ first[i + 1 :]) / sy[i, i]
            along = gain * (self._with_slope[2 * pairs + 1] - (ydy * first).sum(axis=1))
            for i in range(n):
                second[i] = first[i] - (along[i] + sy[:i, i] @ second[:i]) / sy[i, i]
            factors[2 * pairs], factors[2 * pairs + 1] = -second, gain * first
        self._space.run(combine, self._rows, factors, self._scale, slope, -float(gain), out)


def lbfgs(
    function: Function, space: Space, start: Floats, scale: Floats, l1: float = 0.0
) -> Iterator[tuple[float, Floats]]:
    """Yield the value and the point at the start and after each iteration, until no step helps.

    `scale` is a guess at the diagonal of the inverse Hessian, up to a factor. A point is valid until the next is drawn.
    """
    search, history = Search(function, space, start, l1), _History(space, scale)
    direction, steepest, moved = space.vector(), space.vector() if l1 else None, False
    yield search.value, search.x
    while True:
        slope = search.gradient
        if steepest is not None:
            space.run(pseudo_gradient, search.x, search.gradient, l1, steepest)
            slope = steepest
        if moved:
            history.add(search, slope)
        history.direction(slope, direction)
        if l1:
            space.run(keep_descent, search.x, slope, direction)
        step = 1.0 if history.pairs else 1 / max(math.sqrt(space.dot(direction, direction)), 1e-20)
        if moved := search.move(direction, space.dot(slope, direction), step) > 0:
            yield search.value, search.x
        elif history.pairs:
            history.pairs.clear()
        else:
            return
