"""Nonlinear conjugate gradient (Polak-Ribiere, preconditioned) on any function with a gradient."""

import math
from collections.abc import Iterator

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.kernels.descent import advance, combine
from crftag.optimise.search import Search
from crftag.optimise.space import Function, Space

_CURVATURE = 0.2
_NO_HISTORY, _NO_FACTORS = np.zeros(0, np.uint16), np.zeros(0, np.float32)


def conjugate_gradient(
    function: Function, space: Space, start: Floats, scale: Floats
) -> Iterator[tuple[float, Floats]]:
    """Yield values and points as `lbfgs` does."""
    search, direction, downhill = Search(function, space, start), space.vector(), space.vector()
    old_steepness = gain = 0.0
    yield search.value, search.x
    while True:
        space.run(combine, _NO_HISTORY, _NO_FACTORS, scale, search.gradient, -1.0, downhill)
        steepness = -space.dot(downhill, search.gradient)
        beta = (
            max(0.0, (steepness + space.dot(downhill, search.old_gradient)) / old_steepness) if old_steepness else 0.0
        )
        space.run(advance, downhill, direction, beta, direction)
        slope = space.dot(direction, search.gradient)
        step = gain / slope if gain and slope < 0 else 1 / max(math.sqrt(space.dot(direction, direction)), 1e-20)
        if step := search.move(direction, slope, step, _CURVATURE):
            old_steepness, gain = steepness, step * slope
            yield search.value, search.x
        elif beta:
            old_steepness = 0.0
        else:
            return
