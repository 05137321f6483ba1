"""L-BFGS (Liu and Nocedal 1989), and OWL-QN (Andrew and Gao 2007) when there is an L1 penalty.

The two-loop recursion runs on dot products alone, so an iteration reads the history twice: once for those products
and once to form the direction. That is bound by memory, so the history keeps only the upper half of each float.
"""

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, aligned
from crftag.kernels.descent import Point, combine, keep_descent, remember
from crftag.optimise.search import Search, Steps, Task
from crftag.optimise.space import Space
from crftag.optimise.stopping import Stop

_MOST_PAIRS = 22
_FEWEST_PAIRS = 5
_HISTORY_BYTES = 1 << 28  # A model whose history would take more keeps fewer pairs.


class _History:
    """Recent steps s and gradient changes y. With D the diagonal `scale`, rows 2i and 2i + 1 are s and D y."""

    def __init__(self, space: Space, scale: Floats) -> None:
        self._space = space
        self._scale = scale
        self._depth = min(max(_HISTORY_BYTES // (4 * len(scale)), _FEWEST_PAIRS), _MOST_PAIRS)
        self._rows = aligned(self._depth * len(scale)).view(np.uint16)
        self._products = np.zeros((self._depth, 2 * self._depth))  # [j, row]: y_j times a row that is no newer.
        self._with_slope: Doubles = np.zeros(0)  # [row]: its product with the latest steepest slope.
        self.pairs: list[int] = []  # Each pair's i, oldest first.

    def add(self, search: Search) -> None:
        """Take in the search's last step, in place of the oldest if there is no room."""
        new = self.pairs.pop(0) if len(self.pairs) == self._depth else len(self.pairs)
        self.pairs.append(new)
        n_rows = 2 * len(self.pairs)
        before = Point(search.old_x, search.old_gradient)
        after = Point(search.x, search.gradient)
        arguments = (self._rows, n_rows, 2 * new, self._scale, before, after, search.steepest)
        with_change, self._with_slope = self._space.sums(2 * n_rows, remember, *arguments).reshape(n_rows, 2).T
        self._products[new, :n_rows] = with_change
        self._products[: len(self.pairs), 2 * new + 1] = with_change[1::2]  # y_i D y_j is symmetric.
        curves_upwards = min(with_change[2 * new : 2 * new + 2]) > 0
        if not curves_upwards:
            self.pairs.clear()

    def direction(self, slope: Floats, out: Floats) -> None:
        """Write minus the inverse Hessian's estimate times `slope`, which is the one that `add` last saw."""
        pairs = np.array(self.pairs, np.int64)
        n = len(pairs)
        factors = np.zeros(2 * n, np.float32)
        gamma = 1.0  # The first estimate is gamma D.
        if n:
            sy = self._products[pairs][:, 2 * pairs].T
            ydy = self._products[pairs][:, 2 * pairs + 1]
            gamma = sy[-1, -1] / ydy[-1, -1]
            alpha = np.zeros(n)
            for i in reversed(range(n)):
                alpha[i] = (self._with_slope[2 * pairs[i]] - sy[i, i + 1 :] @ alpha[i + 1 :]) / sy[i, i]
            y_with_first = gamma * (self._with_slope[2 * pairs + 1] - (ydy * alpha).sum(axis=1))
            along_s = np.zeros(n)  # The recursion's alpha less its beta.
            for i in range(n):
                along_s[i] = alpha[i] - (y_with_first[i] + sy[:i, i] @ along_s[:i]) / sy[i, i]
            factors[2 * pairs] = -along_s
            factors[2 * pairs + 1] = gamma * alpha
        self._space.run(combine, self._rows, factors, self._scale, slope, -float(gamma), out)


def lbfgs(task: Task, start: Floats) -> Steps:
    """Minimise a task, with or without an L1 term."""
    space = task.space
    search = Search(task, start)
    history = _History(space, task.scale)
    direction = space.vector()
    moved = False
    yield search.value, search.x
    while not search.converged():
        if moved:
            history.add(search)
        history.direction(search.steepest, direction)
        if task.l1 is not None:
            space.run(keep_descent, search.x, search.steepest, direction)
        first_trial = 1.0 if history.pairs else search.unit_step(direction)
        moved = search.move(direction, space.dot(search.steepest, direction), first_trial) > 0
        if moved:
            yield search.value, search.x
        elif history.pairs:
            history.pairs.clear()  # Try again, straight downhill.
        else:
            return search.dead_end()
    return Stop.CONVERGED
