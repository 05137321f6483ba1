"""The kernels on long vectors against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crftag.kernels import descent
from crftag.kernels.arrays import aligned
from crftag.optimise.space import Space
from crftag.parallel.workers import Workers

SPACE = Space(2 * descent.PIECE + 7, Workers(1))


def vectors(count):
    """Random vectors, a fifth of whose weights are zero."""
    rng = np.random.default_rng(count)
    return [SPACE.vector(rng.normal(size=SPACE.size) * (rng.random(SPACE.size) < 0.8)) for _ in range(count)]


def test_dot_and_advance():
    a, b, out = vectors(3)
    assert SPACE.dot(a, b) == pytest.approx(a.astype(np.float64) @ b, abs=1e-3)
    SPACE.run(descent.advance, a, b, -0.3, out)
    assert_allclose(out, a - 0.3 * b, atol=1e-6)


@pytest.mark.parametrize("centred", [False, True])
def test_add_prior(centred):
    x, centre, root, gradient = vectors(4)
    offset = x - centre if centred else x
    precision = SPACE.vector(root[: SPACE.size] ** 2)
    expected = gradient + precision * offset
    (penalty,) = SPACE.sums(1, descent.add_prior, x, centre if centred else centre[:0], precision, gradient)
    assert_allclose(penalty, (precision * offset**2).sum() / 2, rtol=1e-5)
    assert_allclose(gradient, expected, atol=1e-5)


def test_the_kernels_of_the_l1_penalty():
    x, trial, gradient, direction, l1, steepest = vectors(6)
    np.abs(l1, out=l1)
    expected = np.where(x * trial < 0, 0, trial)
    assert_allclose(SPACE.sums(1, descent.keep_orthant, x, trial, l1), l1 @ np.abs(expected), rtol=1e-5)
    assert_array_equal(trial, expected)

    SPACE.run(descent.pseudo_gradient, x, gradient, l1, steepest)
    at_corner = np.sign(gradient) * np.maximum(np.abs(gradient) - l1, 0)
    assert_array_equal(steepest, np.where(x == 0, at_corner, gradient + l1 * np.sign(x)))

    expected = np.where((x != 0) | (direction * steepest < 0), direction, 0)
    SPACE.run(descent.keep_descent, x, steepest, direction)
    assert_array_equal(direction, expected)


def test_remember_and_combine():
    scale, slope, out, *points = vectors(11)
    history = aligned(2 * len(scale)).view(np.uint16)
    exact = []
    for row in (0, 2):
        before, after = (descent.Point(points.pop(), points.pop()) for _ in range(2))
        change = after.gradient - before.gradient
        exact += [after.x - before.x, scale * change]
        sums = SPACE.sums(2 * row + 4, descent.remember, history, row + 2, row, scale, before, after, slope)
    halves = history.reshape(SPACE.n_pieces, 4, descent.PIECE).transpose(1, 0, 2).reshape(4, -1)
    rows = (halves.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    assert_allclose(rows, exact, rtol=2**-7)
    assert_allclose(sums.reshape(4, 2), rows @ np.column_stack([change, slope]), atol=1e-2)

    factors = np.array([1, -2, 0.5, 3], np.float32)
    SPACE.run(descent.combine, history, factors, scale, slope, -0.7, out)
    assert_allclose(out, factors @ rows - 0.7 * scale * slope, atol=1e-4)
