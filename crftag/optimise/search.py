"""The line search that the batch optimisers share."""

import math

from crftag.kernels.arrays import Floats
from crftag.kernels.descent import advance, keep_orthant
from crftag.optimise.space import Function, Space

_SUFFICIENT = 1e-4
_TRIALS = 20
_REACH = 4.0
"""The most that a first trial moves any weight, until such a trial succeeds. A wild one costs a slow, wasted pass."""


class Search:
    """The current point of a minimisation of `function` plus `l1` times the L1 norm, and the point before it."""

    def __init__(self, function: Function, space: Space, start: Floats, l1: float = 0.0) -> None:
        self._function, self._space, self._l1 = function, space, l1
        self.x, self.gradient = space.vector(start[: space.size]), space.vector()
        self.old_x, self.old_gradient = space.vector(), space.vector()
        self._reach = _REACH
        self.value = self._evaluate(self.x, self.gradient)

    def _evaluate(self, x: Floats, gradient: Floats) -> float:
        norm = float(self._space.sums(1, keep_orthant, self.x, x)[0]) if self._l1 else 0.0
        return self._function(x, gradient) + self._l1 * norm

    def move(self, direction: Floats, slope: float, step: float, curvature: float | None = None) -> float:
        """Step along `direction`, in which the objective has `slope`. Returns the step taken, or 0 if none helps.

        A step must lower the value enough (Armijo). With `curvature`, it should also shrink the slope to that share.
        """
        x, gradient = self.old_x, self.old_gradient
        longest = self._reach / max(float(direction.max()), -float(direction.min()), 1e-30)
        step = min(step, longest)
        low, low_value, low_slope, high = 0.0, self.value, slope, math.inf
        for trial in range(_TRIALS if slope < 0 else 0):
            self._space.run(advance, self.x, direction, step, x)
            value = self._evaluate(x, gradient)
            if value < self.value and value <= self.value + _SUFFICIENT * step * slope:
                new_slope = 0.0 if curvature is None else self._space.dot(gradient, direction)
                if abs(new_slope) <= -(curvature or 0) * slope or trial >= _TRIALS // 4:
                    self.old_x, self.old_gradient = self.x, self.gradient
                    self.x, self.gradient, self.value = x, gradient, value
                    self._reach = 2 * self._reach if step >= longest else max(self._reach / 2, _REACH)
                    return step
                gain = low_slope / (low_slope - new_slope) if new_slope > low_slope else math.inf
                guess = low + (step - low) * min(gain, 4)  # Where the slope would cross zero.
                if new_slope < 0:
                    low, low_value, low_slope = step, value, new_slope
                else:
                    high = step
                step = guess if guess < high else (low + high) / 2
            elif -slope * step < 1e-9 * abs(self.value):
                break  # Any gain would be lost in rounding.
            else:
                high, width = step, step - low
                excess = value - low_value - low_slope * width
                step = low + width * (min(max(-low_slope * width / (2 * excess), 0.1), 0.5) if excess > 0 else 0.1)
        return 0.0
