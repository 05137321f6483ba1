"""The training objective against enumeration and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.parallel.workers import Workers
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.problem import Problem
from tests import naive


@pytest.mark.parametrize("orders", [None, (0,), (1,), (0, 1, 2)])
@pytest.mark.parametrize(
    ("scale", "valued", "partial"), [(1, False, False), (1, True, False), (1, True, True), (60, False, True)]
)
def test_gradient_equals_finite_differences(orders, scale, valued, partial):
    rng = np.random.default_rng(1)
    model = naive.random_model(rng, orders, n_features=4, scale=scale, restricted=valued)
    lengths = [1, 3, 4] if orders else [1, 3, 140]
    sequences = naive.random_sequences(rng, lengths, 4, valued)
    gold = rng.integers(0, 1 if valued else 3, sum(lengths), np.int32)
    allowed = np.eye(3, dtype=bool)[gold]
    if partial:
        allowed[4:] |= rng.random(allowed[4:].shape) < 0.4
        gold[4:] = -1

    copies = np.array([2.5, 1, 0.25] if valued else [1, 1, 1], np.float32)

    def value(weights):
        twin, masks = naive.Twin(model, weights), np.split(allowed, np.cumsum(lengths))
        losses = [twin.log_z(s) - twin.log_z(s, mask) for s, mask in zip(sequences, masks)]
        return copies @ losses + weights @ weights / 4

    choices, weights = np.arange(len(gold), dtype=np.int32), model.weights.astype(np.float64)
    learnt = np.append(model.topology.biased, np.ones(model.topology.n_states, bool))
    problem = Problem(model, naive.tokens_of(sequences), gold, choices, allowed, model.weights, learnt, copies)
    objective = Objective(problem, Options(gaussian_variance=2), Workers(1))
    gradient, expected = objective.space.vector(), naive.finite_differences(value, weights)
    expected[len(model.sets) + np.flatnonzero(~model.topology.biased)] = 0
    assert_allclose(objective(objective.space.vector(weights), gradient), value(weights), rtol=1e-6)
    assert_allclose(gradient[: len(weights)], expected, atol=1e-4 * scale)
