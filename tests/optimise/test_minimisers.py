"""The minimisers on functions whose optimum is known, and what they say when they stop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.optimise.cg import conjugate_gradient
from crftag.optimise.lbfgs import lbfgs
from crftag.optimise.search import Task
from crftag.optimise.space import Space
from crftag.optimise.stopping import Run, Stop, levelled_off
from crftag.parallel.workers import Workers

BOTH = pytest.mark.parametrize("minimiser", [lbfgs, conjugate_gradient])


def minimise(minimiser, function, start, iterations=1000, l1=None, tolerance=1e-7):
    """The values, the last point and the reason. `function` gives a value and a gradient in float64."""
    space = Space(len(start), Workers(1))

    def writing(x, gradient):
        value, gradient[: space.size] = function(x[: space.size].astype(np.float64))
        return float(value)

    task = Task(writing, space, space.vector(1), space.vector(1), tolerance, None if l1 is None else space.vector(l1))
    run = Run(minimiser(task, space.vector(start)), iterations)
    values, points = zip(*run)
    return values, points[-1][: space.size], run.stop


def rosenbrock(point):
    x, y = point
    return (1 - x) ** 2 + 100 * (y - x * x) ** 2, [2 * (x - 1) - 400 * x * (y - x * x), 200 * (y - x * x)]


@BOTH
@pytest.mark.parametrize("seed", range(3))
def test_a_quadratic_is_solved_and_every_step_gains(minimiser, seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(30, 30))
    hessian = root @ root.T + np.eye(30)
    pull = rng.normal(size=30)
    values, x, stop = minimise(minimiser, lambda x: (x @ hessian @ x / 2 - pull @ x, hessian @ x - pull), np.zeros(30))
    assert stop is Stop.CONVERGED
    assert (np.diff(values) < 0).all()
    assert_allclose(x, np.linalg.solve(hessian, pull), atol=2e-3)


@BOTH
def test_a_curved_valley_is_followed(minimiser):
    _, x, stop = minimise(minimiser, rosenbrock, [-1.2, 1])
    assert stop is Stop.CONVERGED
    assert_allclose(x, 1, atol=1e-2)


def test_l1_shrinks_each_weight_by_its_own_penalty():
    target = np.array([3, -3, 0.5, -0.5, 0.5])
    _, x, stop = minimise(lbfgs, lambda x: (((x - target) ** 2).sum() / 2, x - target), -target, l1=[1, 2, 1, 1, 0])
    assert stop is Stop.CONVERGED
    assert_allclose(x, [2, -1, 0, 0, 0.5], atol=1e-3)
    assert x[2] == x[3] == 0


@BOTH
@pytest.mark.parametrize("iterations", [0, 3])
def test_a_limit_is_called_a_limit(minimiser, iterations):
    values, _, stop = minimise(minimiser, rosenbrock, [-1.2, 1], iterations)
    assert (len(values), stop) == (iterations + 1, Stop.LIMIT)


@BOTH
def test_starting_at_the_optimum_is_convergence(minimiser):
    values, _, stop = minimise(minimiser, rosenbrock, [1, 1])
    assert (values, stop) == ((0,), Stop.CONVERGED)


@BOTH
def test_a_search_that_cannot_move_has_stalled(minimiser):
    assert minimise(minimiser, lambda x: (x @ x, -2 * x), [1, 2])[2] is Stop.STALLED


@BOTH
@pytest.mark.parametrize("stiffness", [1e6, 1e12, 1e18])
def test_a_badly_scaled_function_is_solved_or_not_called_converged(minimiser, stiffness):
    curvatures = np.array([stiffness, 1, 1])
    target = np.array([stiffness**-0.5, 3, -2])
    values, _, stop = minimise(
        minimiser, lambda x: (50 + curvatures @ (x - target) ** 2, 2 * curvatures * (x - target)), np.zeros(3)
    )
    assert stop is not Stop.CONVERGED or values[-1] < 50.001


def test_no_trial_step_is_wild():
    """With many labels the first curvature estimates are tiny, and an unchecked step lands in the slow log lattice."""
    visited = []

    def nearly_flat(x):
        visited.append(np.abs(x).max())
        return np.log(np.cosh(x - 9)).sum(), np.tanh(x - 9)

    assert_allclose(minimise(lbfgs, nearly_flat, np.zeros(2))[1], 9, atol=1e-2)
    assert max(visited) < 25


@pytest.mark.parametrize("ratio", [0.5, 0.9, 0.99])
def test_values_level_off_only_within_the_tolerance(ratio):
    values = [100 + 1000 * ratio**k for k in range(2000)]
    count = next(count for count in range(len(values)) if levelled_off(values[:count], 1e-3))
    assert values[count - 1] < 100.1
    assert not levelled_off(list(range(1000, 900, -1)), 1e-3)
