"""The online trainers' steps, and the gains of feature induction, against slow twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.kernels.crf.conjoin import Derivatives, sum_slopes
from crftag.parallel.workers import Workers
from crftag.training.online import perceptron_steps, sgd_steps
from crftag.training.options import Options
from crftag.training.problem import Prior, Problem
from tests import naive

LENGTHS = [3, 1, 4]
COPIES = np.array([1, 2, 0.5], np.float32)


class Case:
    """A random problem, and the order in which a pass with seed 0 visits its sequences."""

    def __init__(self, orders, centred=False):
        rng = np.random.default_rng(3)
        self.model = model = naive.random_model(rng, orders, n_features=4)
        self.sequences = naive.random_sequences(rng, LENGTHS, 4, valued=True)
        gold = rng.integers(0, 3, sum(LENGTHS), np.int32)
        self.paths = np.split(gold, np.cumsum(LENGTHS))
        learnt = np.append(model.topology.biased, np.ones(model.topology.n_states, bool))
        self.free = np.append(np.ones(len(model.sets), bool), learnt)
        prior = Prior(rng.uniform(1, 3, len(model.weights)).astype(np.float32), model.weights) if centred else Prior()
        tokens = naive.tokens_of(self.sequences)
        self.problem = Problem(model, tokens, gold, gold, np.eye(3, dtype=bool), model.weights, learnt, COPIES, prior)
        self.order = np.random.default_rng(0).permutation(len(LENGTHS))

    def slopes(self, weights, function):
        """The gradient of a function of the model's twin."""
        return self.free * naive.finite_differences(lambda w: function(naive.Twin(self.model, w)), weights)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("orders", [None, (0, 1)])
def test_a_pass_of_adagrad_equals_its_twin(orders, centred):
    case = Case(orders, centred)
    stiffness = case.problem.prior.stiffness
    centre = case.model.weights if centred else 0
    weights = case.model.weights.astype(np.float64)
    squares = np.full(len(weights), 0.1) * stiffness**2
    visited = []
    for s in case.order:
        sequence, path = case.sequences[s], case.paths[s]
        slopes = COPIES[s] * case.slopes(weights, lambda twin: twin.log_z(sequence) - twin.score(sequence, path))  # noqa: B023
        squares += slopes**2
        weights = weights - 0.3 * slopes / np.sqrt(squares)
        pull = 0.3 / np.sqrt(squares) * stiffness / 2 / len(LENGTHS)
        weights = np.where(case.free, (weights + pull * centre) / (1 + pull), weights)
        visited.append(weights)
    _, (_, found) = sgd_steps(case.problem, Options(gaussian_variance=2, iterations=1), Workers(1))
    assert_allclose(found, np.mean(visited, axis=0), atol=1e-4)


@pytest.mark.parametrize("orders", [None, (0, 1)])
def test_a_pass_of_the_perceptron_equals_its_twin(orders):
    case = Case(orders)
    squares = [sum(value**2 for token in sequence for value in token.values()) for sequence in case.sequences]
    rate = 2 / max(COPIES @ squares / (COPIES @ LENGTHS), 1)
    weights = case.model.weights.astype(np.float64)
    visited = []
    mistakes = 0
    for s in case.order:
        sequence, path = case.sequences[s], case.paths[s]
        scores = naive.Twin(case.model, weights).paths(sequence)
        rival = max(scores, key=lambda other: scores[other] + (other != path).sum())
        mistakes += COPIES[s] * (rival != path).sum()
        slopes = case.slopes(weights, lambda twin: twin.score(sequence, rival) - twin.score(sequence, path))  # noqa: B023
        weights = weights - rate * COPIES[s] * slopes
        visited.append(weights)
    steps = perceptron_steps(case.problem, Options(), Workers(1))
    next(steps)
    objective, found = next(steps)
    assert objective == mistakes > 0
    assert_allclose(found, np.mean(visited, axis=0), atol=1e-4)


def test_sum_slopes_equals_its_twin():
    rng = np.random.default_rng(0)
    (sequence,) = naive.random_sequences(rng, [40], valued=True)
    marginals = rng.dirichlet(np.ones(3), 40).astype(np.float32)
    gold = rng.integers(-1, 3, 40, np.int32)
    copies = rng.random(40, np.float32)
    found = Derivatives(np.zeros((4, 3)), np.zeros((4, 3)))
    sum_slopes(naive.tokens_of([sequence]), 2, marginals, gold, copies, found)
    values = np.array([[token.get(feature, 0) for token in sequence] for feature in range(2, 6)])
    counted = copies * (gold >= 0)
    assert_allclose(found.slopes, values * counted @ (np.eye(3)[gold] - marginals), atol=1e-5)
    assert_allclose(found.curvatures, values**2 * counted @ (marginals * (1 - marginals)), atol=1e-5)
