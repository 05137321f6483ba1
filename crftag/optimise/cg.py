"""Nonlinear conjugate gradient on any smooth function with a gradient.

It is preconditioned Polak-Ribiere, with beta kept from going negative (Nocedal and Wright, Numerical Optimization,
chapter 5).
"""

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.kernels.descent import advance, combine
from crftag.optimise.search import Search, Steps, Task
from crftag.optimise.stopping import Stop

_FLATTEN = 0.2  # Directions stay conjugate only if each line search is fairly exact.
_NO_HISTORY = np.zeros(0, np.uint16)
_NO_FACTORS = np.zeros(0, np.float32)


def conjugate_gradient(task: Task, start: Floats) -> Steps:
    """Minimise a task that has no L1 term."""
    space = task.space
    search = Search(task, start)
    direction = space.vector()
    downhill = space.vector()
    old_steepness = 0.0  # 0 starts afresh, straight downhill.
    old_change = 0.0  # What the last step would have changed the value by, had its slope held.
    yield search.value, search.x
    while not search.converged():
        space.run(combine, _NO_HISTORY, _NO_FACTORS, task.scale, search.gradient, -1.0, downhill)
        steepness = -space.dot(downhill, search.gradient)
        beta = 0.0
        if old_steepness:
            beta = max(0.0, (steepness + space.dot(downhill, search.old_gradient)) / old_steepness)
        space.run(advance, downhill, direction, beta, direction)
        slope = space.dot(direction, search.gradient)
        first_trial = old_change / slope if old_change and slope < 0 else search.unit_step(direction)
        if step := search.move(direction, slope, first_trial, _FLATTEN):
            old_steepness = steepness
            old_change = step * slope
            yield search.value, search.x
        elif beta or old_change:
            old_steepness = old_change = 0.0
        else:
            return search.dead_end()
    return Stop.CONVERGED
