"""Fit a network's tables to samples by maximum likelihood."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import OptionError
from crftag.kernels.arrays import Doubles, Floats, Longs
from crftag.markov.eliminate import Elimination
from crftag.markov.network import UNOBSERVED, Network
from crftag.markov.samples import Samples
from crftag.optimise.cg import conjugate_gradient
from crftag.optimise.lbfgs import lbfgs
from crftag.optimise.search import Task
from crftag.optimise.space import Space
from crftag.optimise.stopping import Run, Stop, levelled_off
from crftag.parallel.workers import Workers

ITERATIONS = 1000
OPTIMISERS = {"lbfgs": lbfgs, "cg": conjugate_gradient}

_TOLERANCE = 1e-7
_M_STEP_ITERATIONS = 30
_LEAST_WEIGHT = -600.0  # Its potential is still a float.
_LEAST_USE = 1e-4  # Stands in for the curvature of a table entry that no sample uses.
_SHAKE = 0.3  # The spread of the noise that tells a hidden variable's states apart.
_BYTES_PER_WEIGHT = 300  # The optimiser's vectors and history, and the tables in float64.
_REMEDY = "use fewer or smaller factors"


class Fit(NamedTuple):
    network: Network
    log_likelihood: float  # Per sample, in nats.
    iterations: int
    stop: Stop

    @property
    def converged(self) -> bool:
        return self.stop is Stop.CONVERGED


class _End(NamedTuple):
    """Where a run of steps ended."""

    weights: Doubles
    iterations: int
    stop: Stop


class _Rows:
    """Distinct rows of evidence, each with its share of the samples."""

    def __init__(self, network: Network, rows: Longs, counts: Doubles) -> None:
        distinct, self.firsts, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        self.shares: Doubles = np.bincount(inverse.ravel(), counts) / counts.sum()
        self.plan = Elimination(network, distinct, remedy=_REMEDY)

    def expect(self, weights: Doubles) -> tuple[float, Doubles]:
        """The mean log Z, and its gradient: the expected use of each table entry."""
        log_z, expected = self.plan.expect(weights, self.shares)
        return float(log_z @ self.shares), expected


def _descend(contexts: _Rows, uses: Doubles, start: Doubles, algorithm: str, iterations: int) -> _End:
    """Minimise the mean log Z of the contexts less the score of `uses`. Weights of -inf stay so."""
    live = start > -np.inf
    space = Space(int(live.sum()), Workers(1))

    def weights_at(point: Floats) -> Doubles:
        weights = start.copy()
        weights[live] += point[: space.size]
        return weights

    def objective(point: Floats, gradient: Floats) -> float:
        log_z, expected = contexts.expect(weights := weights_at(point))
        gradient[: space.size] = (expected - uses)[live]
        return log_z - float(weights[live] @ uses[live])

    curvature = uses[live] + _LEAST_USE  # At the optimum, a weight's curvature is about its use.
    task = Task(objective, space, space.vector(1 / curvature), space.vector(curvature), _TOLERANCE)
    run = Run(OPTIMISERS[algorithm](task, space.vector()), iterations)
    steps = list(run)  # Only the last point is still valid.
    return _End(weights_at(steps[-1][1]), len(steps) - 1, run.stop)


def _conditional_tables(network: Network, uses: Doubles) -> Doubles:
    """The most likely weights of a Bayesian network. A row that is never used is uniform over its allowed states."""
    weights = np.empty(len(uses))
    for factor in range(len(network.scopes)):
        table = network.log_table(factor, uses)
        table = np.where(table.any(axis=-1, keepdims=True), table, network.log_table(factor) > -np.inf)
        with np.errstate(divide="ignore"):
            network.log_table(factor, weights)[...] = np.log(table / table.sum(-1, keepdims=True).clip(1e-300))
    return weights


def _start(structure: Network, hidden: bool) -> Network:
    """Level tables with the structure's zeros. With `hidden` variables, its own tables, shaken to break ties."""
    weights = structure.weights.copy()
    for factor in range(len(structure.scopes)):
        table = structure.log_table(factor, weights)
        blank = np.isneginf(table).all(axis=-1 if structure.bayesian else None, keepdims=True)
        table[...] = np.where(blank, 0, table if hidden else np.where(table > -np.inf, 0, table))
    if hidden:
        weights += np.random.default_rng(0).normal(0, _SHAKE, len(weights))
    return _rescaled(structure, weights)


def _rescaled(network: Network, weights: Doubles) -> Network:
    """With these weights, shifted so that each table's largest potential is 1."""
    shifted = weights - np.repeat(
        np.maximum.reduceat(weights, network.table_starts[:-1]), np.diff(network.table_starts)
    )
    return replace(network, weights=np.where(shifted > -np.inf, shifted.clip(_LEAST_WEIGHT), shifted))


def learn(
    structure: Network,
    samples: Samples,
    given: Collection[int] = (),
    algorithm: str = "lbfgs",
    iterations: int = ITERATIONS,
) -> Fit:
    """Maximise the likelihood of the observed cells, conditional on those of the `given` variables.

    Missing cells are filled in by EM. A Bayesian network's tables are normalised counts, unless there are given
    variables: the result is then a Markov network.
    """
    is_given = np.isin(np.arange(len(structure.sizes)), list(given))
    missing = samples.rows == UNOBSERVED
    if given and is_given.all():
        raise OptionError("every variable is given, so nothing is left to predict; name fewer with `given`")
    limits.require_memory(_BYTES_PER_WEIGHT * len(structure.weights), "learning", _REMEDY)
    network = _start(structure, hidden=bool(missing.all(axis=0).any()))
    if given:
        network = replace(network, bayesian=False)
    elif network.bayesian:
        network = replace(network, weights=_conditional_tables(network, np.exp(network.weights)))
    data = _Rows(network, samples.rows, samples.counts)
    log_z, uses = data.plan.expect(network.weights, data.shares)
    if len(ruled_out := data.firsts[np.isneginf(log_z)]):
        raise samples.blame(
            "a zero in the structure's tables rules out this sample; change one of them", ruled_out.min()
        )
    # A Bayesian network's Z is 1, so only a Markov network needs inference over all the variables.
    contexts = (
        None if network.bayesian else _Rows(network, np.where(is_given, samples.rows, UNOBSERVED), samples.counts)
    )

    def maximise(uses: Doubles, start: Doubles, limit: int) -> _End:
        if contexts is None:
            return _End(_conditional_tables(network, uses), 1, Stop.CONVERGED)
        return _descend(contexts, uses, start, algorithm, limit)

    def assess(weights: Doubles) -> tuple[float, Doubles]:
        score, uses = data.expect(weights)
        return score - (contexts.expect(weights)[0] if contexts else 0), uses

    def expect_and_maximise(weights: Doubles) -> _End:
        """EM (Dempster, Laird and Rubin 1977)."""
        losses: list[float] = []
        last_stop = Stop.CONVERGED
        for iteration in range(iterations):
            log_likelihood, uses = assess(weights)
            losses.append(-log_likelihood)
            if levelled_off(losses, _TOLERANCE):
                return _End(weights, iteration, Stop.STALLED if last_stop is Stop.STALLED else Stop.CONVERGED)
            weights, _, last_stop = maximise(uses, weights, _M_STEP_ITERATIONS)
        return _End(weights, iterations, Stop.LIMIT)

    end = expect_and_maximise(network.weights) if missing.any() else maximise(uses, network.weights, iterations)
    weights = end.weights
    if network.bayesian:
        fitted = replace(network, weights=np.where(weights > _LEAST_WEIGHT, weights, -np.inf))
    else:
        fitted = _rescaled(network, weights)
    return Fit(fitted, assess(weights)[0], end.iterations, end.stop)
