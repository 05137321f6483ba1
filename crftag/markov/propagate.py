"""Loopy belief propagation: exact on trees, and an approximation elsewhere."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError
from crftag.kernels import beliefs
from crftag.kernels.arrays import Doubles, Longs, offsets_of, ranges
from crftag.markov.network import UNOBSERVED, Evidence, Network, impossible

Value = TypeVar("Value")

ITERATIONS = 1000
TOLERANCE = 1e-8
"""The change in the logarithm of a message that counts as none."""

_UNDAMPED_SWEEPS, _DAMPED_STEP = 30, 0.5


class Estimate(NamedTuple, Generic[Value]):
    value: Value
    converged: bool
    iterations: int


class _Propagation:
    """Messages passed until they settle. Sweeps go in and out in breadth-first order, so two solve a tree."""

    def __init__(self, network: Network, evidence: Evidence | None, best: bool, iterations: int) -> None:
        sizes, variables, arities = network.sizes, network.variables, np.diff(network.scope_starts)
        self.degrees, slot_starts = np.bincount(variables, minlength=len(sizes)), offsets_of(sizes[variables])
        limits.require_memory(32 * int(slot_starts[-1] + sizes.sum()), "belief propagation", "use a smaller network")
        factors = np.repeat(np.arange(len(arities)), arities)[np.argsort(variables, kind="stable")]
        tables = network.scope_starts, network.weights, network.table_starts
        self.graph = graph = beliefs.Graph(
            variables, *tables, slot_starts, offsets_of(sizes), factors, offsets_of(self.degrees)
        )
        self.work = work = beliefs.Work(
            messages=np.zeros(slot_starts[-1]),
            beliefs=np.zeros(graph.state_starts[-1]),
            moved=np.zeros(len(sizes), np.int64),
            slots=np.empty((np.diff(slot_starts[network.scope_starts]).max(initial=0), 3)),
            scores=np.empty(np.diff(network.table_starts).max(initial=0)),
            cursors=np.empty(arities.max(initial=0), np.int64),
        )
        firsts, states = graph.state_starts[:-1], network.observe(evidence)
        observed = states != UNOBSERVED
        work.beliefs[ranges(firsts[observed], sizes[observed])] = -np.inf
        work.beliefs[(firsts + states)[observed]] = 0

        self.order, seen = np.empty_like(sizes), np.zeros(len(sizes) + len(arities), np.int64)
        order = np.empty_like(arities)
        order = order[: beliefs.breadth_first(graph, seen, self.order, order)]
        self.converged, self.iterations = False, 0
        while not self.converged and self.iterations < iterations:
            step = 1.0 if self.iterations < _UNDAMPED_SWEEPS else _DAMPED_STEP
            self.converged = not beliefs.sweep(graph, work, order, self.iterations, best, step, TOLERANCE)
            self.iterations += 1
        self.masses = np.logaddexp.reduceat(work.beliefs, firsts)
        constants = network.weights[network.table_starts[:-1][arities == 0]]
        if np.isneginf(self.masses).any() or np.isneginf(constants).any():
            raise impossible(evidence)

    def estimate(self, value: Value) -> Estimate[Value]:
        return Estimate(value, self.converged, self.iterations)


def marginals(
    network: Network, evidence: Evidence | None = None, iterations: int = ITERATIONS
) -> Estimate[list[Doubles]]:
    """Each variable's distribution, by sum-product."""
    run = _Propagation(network, evidence, False, iterations)
    probabilities = np.exp(run.work.beliefs - np.repeat(run.masses, network.sizes))
    return run.estimate(np.split(probabilities, run.graph.state_starts[1:])[:-1])


def log_partition(network: Network, evidence: Evidence | None = None, iterations: int = ITERATIONS) -> Estimate[float]:
    """The Bethe approximation to the natural logarithm of the partition function."""
    run, masses = _Propagation(network, evidence, False, iterations), np.empty(len(network.table_starts) - 1)
    beliefs.factor_masses(run.graph, run.work, masses)
    if np.isneginf(masses).any():
        raise impossible(evidence)
    return run.estimate(float(masses.sum() + (1 - run.degrees) @ run.masses))


def most_probable(network: Network, evidence: Evidence | None = None, iterations: int = ITERATIONS) -> Estimate[Longs]:
    """An assignment of high probability, by max-product."""
    run, states = _Propagation(network, evidence, True, iterations), np.empty_like(network.sizes)
    beliefs.decide(run.graph, run.work, run.order, states)
    if (states < 0).any():
        raise InputError(
            "belief propagation found only impossible assignments; check the evidence, or use --method exact"
        )
    return run.estimate(states)
