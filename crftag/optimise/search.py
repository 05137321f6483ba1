"""What the minimisers share: the task, the line search, and the verdict on where they have got to."""

import math
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.kernels.descent import advance, keep_orthant, pseudo_gradient
from crftag.optimise.space import Function, Space
from crftag.optimise.stopping import Stop, allowance, levelled_off

Steps = Generator[tuple[float, Floats], None, Stop]
"""Yields the value and the point at the start and after each iteration, and returns why it stopped.

A point is valid until the next is drawn.
"""

_SUFFICIENT = 1e-4  # The share of the gain that the slope promises which a step must deliver (Armijo's condition).
_TRIALS = 20
_FUSSY_TRIALS = 5  # After these, any step that gains enough is taken, whatever its slope.
_MOST_GROWTH = 4  # Of the step, from one trial to the next.
_LEAST_CUT, _MOST_CUT = 0.5, 0.1  # The share of a step that is kept when it has gone too far.
_LOST_IN_ROUNDING = 1e-9  # A gain of this share of the value cannot be told from none.
_FINEST_TOLERANCE = 1e-5  # What float32 weights can be relied on to reach.
_REACH = 4.0
"""How far a line search's first trial may move any one weight. The bound doubles whenever a step that long succeeds.

Early estimates of curvature can be far too small, and a wild trial wastes a pass over the data.
"""


class Task(NamedTuple):
    """Minimise `function` plus the sum of `l1` times each weight's size. The vectors belong to `space`."""

    function: Function
    space: Space
    scale: Floats  # The preconditioner: how far each weight moves for a unit of slope, up to a common factor.
    curvature: Floats  # A generous guess at the Hessian's diagonal, which says how much a slope has left to give.
    tolerance: float  # How near the optimum to end, as a share of the value.
    l1: Floats | None = None


Minimiser = Callable[[Task, Floats], Steps]
"""Takes a task and the point to start from."""


class Search:
    """The current point of a minimisation, and the point before it."""

    def __init__(self, task: Task, start: Floats) -> None:
        self._task = task
        self._space = space = task.space
        self.x = space.vector(start[: space.size])
        self.gradient = space.vector()
        self.old_x = space.vector()
        self.old_gradient = space.vector()
        self._pseudo_gradient = None if task.l1 is None else space.vector()
        self._reach = _REACH
        self._values: list[float] = []
        self._arrive(self._evaluate(self.x, self.gradient))

    @property
    def value(self) -> float:
        return self._values[-1]

    @property
    def steepest(self) -> Floats:
        """The gradient, with the L1 term's share if there is one."""
        return self.gradient if self._pseudo_gradient is None else self._pseudo_gradient

    def _evaluate(self, x: Floats, gradient: Floats) -> float:
        penalty = 0.0
        if self._task.l1 is not None:
            penalty = float(self._space.sums(1, keep_orthant, self.x, x, self._task.l1)[0])
        return self._task.function(x, gradient) + penalty

    def _arrive(self, value: float) -> None:
        self._values.append(value)
        if self._pseudo_gradient is not None:
            self._space.run(pseudo_gradient, self.x, self.gradient, self._task.l1, self._pseudo_gradient)

    def _is_flat(self) -> bool:
        """Whether a Newton step on each weight by itself would gain no more than the tolerance, all told."""
        slopes = self.steepest[: self._space.size]
        with np.errstate(over="ignore"):
            gain = float((slopes * slopes / self._task.curvature[: self._space.size]).sum(dtype=np.float64)) / 2
        return gain <= allowance(self.value, max(self._task.tolerance, _FINEST_TOLERANCE))

    def converged(self) -> bool:
        """Whether both the values and the gradient say so. Values also level off where a search merely creeps."""
        return levelled_off(self._values, self._task.tolerance) and self._is_flat()

    def dead_end(self) -> Stop:
        """What it means that no step helps from here."""
        return Stop.CONVERGED if self._is_flat() else Stop.STALLED

    def unit_step(self, direction: Floats) -> float:
        """The step that moves a distance of 1: the first trial when nothing is known of the curvature."""
        return 1 / max(math.sqrt(self._space.dot(direction, direction)), 1e-20)

    def move(self, direction: Floats, slope: float, step: float, flatten: float | None = None) -> float:
        """Step along `direction`, in which the objective has `slope`. Returns the step taken, or 0 if none helps.

        A step must lower the value enough. With `flatten`, it should also shrink the slope to that share: the strong
        Wolfe conditions (Nocedal and Wright, Numerical Optimization, chapter 3).
        """
        if not slope < 0:
            return 0.0
        x, gradient = self.old_x, self.old_gradient  # Trials overwrite the point before.
        longest = self._reach / max(float(direction.max()), -float(direction.min()), 1e-30)
        step = min(step, longest)
        short = _Trial(0.0, self.value, slope)  # The longest step that is known to be too short.
        too_long = math.inf
        for trial in range(_TRIALS):
            self._space.run(advance, self.x, direction, step, x)
            value = self._evaluate(x, gradient)
            if not (value < self.value and value <= self.value + _SUFFICIENT * step * slope):
                if -slope * step < _LOST_IN_ROUNDING * abs(self.value):
                    break
                too_long = step
                step = short.towards_minimum(step, value)
                continue
            if flatten is not None and trial < _FUSSY_TRIALS:
                new_slope = self._space.dot(gradient, direction)
                if abs(new_slope) > -flatten * slope:
                    guess = short.towards_level(step, new_slope)
                    if new_slope < 0:
                        short = _Trial(step, value, new_slope)
                    else:
                        too_long = step
                    step = guess if guess < too_long else (short.step + too_long) / 2
                    continue
            self.old_x, self.old_gradient = self.x, self.gradient
            self.x, self.gradient = x, gradient
            self._arrive(value)
            self._reach = 2 * self._reach if step >= longest else max(self._reach / 2, _REACH)
            return step
        return 0.0


class _Trial(NamedTuple):
    """A step along a line, and the value and the slope there."""

    step: float
    value: float
    slope: float

    def towards_minimum(self, step: float, value: float) -> float:
        """A step between this one and a longer one with `value`, near the bottom of the parabola through both."""
        width = step - self.step
        excess = value - self.value - self.slope * width
        share = -self.slope * width / (2 * excess) if excess > 0 else _MOST_CUT
        return self.step + width * min(max(share, _MOST_CUT), _LEAST_CUT)

    def towards_level(self, step: float, slope: float) -> float:
        """Where the slope would be zero, going by this step and a longer one with `slope`."""
        growth = self.slope / (self.slope - slope) if slope > self.slope else math.inf
        return self.step + (step - self.step) * min(growth, _MOST_GROWTH)
