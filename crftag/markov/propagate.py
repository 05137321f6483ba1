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

# Whole steps settle soonest where they settle at all. Later sweeps take half steps, which calms oscillation.
_UNDAMPED_SWEEPS = 30
_DAMPED_STEP = 0.5
_BYTES_PER_NUMBER = 32  # For each slot and state, with the scratch and the copies that an answer needs.


class Estimate(NamedTuple, Generic[Value]):
    value: Value
    converged: bool
    iterations: int


def _graph(network: Network) -> beliefs.Graph:
    degrees = np.bincount(network.variables, minlength=len(network.sizes))
    arities = np.diff(network.scope_starts)
    factor_of_edge = np.repeat(np.arange(len(arities)), arities)
    return beliefs.Graph(
        variables=network.variables,
        scope_starts=network.scope_starts,
        weights=network.weights,
        table_starts=network.table_starts,
        slot_starts=offsets_of(network.sizes[network.variables]),
        state_starts=offsets_of(network.sizes),
        factors=factor_of_edge[np.argsort(network.variables, kind="stable")],
        factor_starts=offsets_of(degrees),
    )


def _first_flow(graph: beliefs.Graph, states: Longs) -> beliefs.Flow:
    """Level messages, and beliefs that rule out all but the observed state of each observed variable."""
    observed = states != UNOBSERVED
    firsts = graph.state_starts[:-1][observed]
    believed = np.zeros(graph.state_starts[-1])
    believed[ranges(firsts, np.diff(graph.state_starts)[observed])] = -np.inf
    believed[firsts + states[observed]] = 0
    return beliefs.Flow(np.zeros(graph.slot_starts[-1]), believed, moved=np.zeros(len(states), np.int64))


def _scratch(graph: beliefs.Graph) -> beliefs.FactorScratch:
    most_slots = np.diff(graph.slot_starts[graph.scope_starts]).max(initial=0)
    return beliefs.FactorScratch(
        cavities=np.empty(most_slots),
        peaks=np.empty(most_slots),
        sums=np.empty(most_slots),
        scores=np.empty(np.diff(graph.table_starts).max(initial=0)),
        cursors=np.empty(np.diff(graph.scope_starts).max(initial=0), np.int64),
    )


class _Propagation:
    """Messages passed until they settle. Sweeps go in and out in breadth-first order, so two solve a tree."""

    def __init__(self, network: Network, evidence: Evidence | None, mode: int, iterations: int) -> None:
        self.graph = graph = _graph(network)
        n_numbers = int(graph.slot_starts[-1] + graph.state_starts[-1])
        limits.require_memory(_BYTES_PER_NUMBER * n_numbers, "belief propagation", "use a smaller network")
        self.flow = _first_flow(graph, network.observe(evidence))
        self.scratch = _scratch(graph)

        arities = np.diff(network.scope_starts)
        seen = np.zeros(len(network.sizes) + len(arities), np.int64)
        self.variable_order = np.empty_like(network.sizes)
        factor_order = np.empty_like(arities)
        n_ordered = beliefs.breadth_first(graph, seen, self.variable_order, factor_order)
        factor_order = factor_order[:n_ordered]

        self.converged = False
        self.iterations = 0
        while not self.converged and self.iterations < iterations:
            step = 1.0 if self.iterations < _UNDAMPED_SWEEPS else _DAMPED_STEP
            unsettled = beliefs.sweep(
                graph, self.flow, self.scratch, factor_order, self.iterations, mode, step, TOLERANCE
            )
            self.converged = unsettled == 0
            self.iterations += 1

        self.masses = np.logaddexp.reduceat(self.flow.beliefs, graph.state_starts[:-1])  # [variable], in logarithms.
        constants = network.weights[network.table_starts[:-1][arities == 0]]  # Factors over no variable.
        if np.isneginf(self.masses).any() or np.isneginf(constants).any():
            raise impossible(evidence)

    def estimate(self, value: Value) -> Estimate[Value]:
        return Estimate(value, self.converged, self.iterations)


def marginals(
    network: Network, evidence: Evidence | None = None, iterations: int = ITERATIONS
) -> Estimate[list[Doubles]]:
    """Each variable's distribution, by sum-product."""
    run = _Propagation(network, evidence, beliefs.SUM_PRODUCT, iterations)
    probabilities = np.exp(run.flow.beliefs - np.repeat(run.masses, network.sizes))
    return run.estimate(np.split(probabilities, run.graph.state_starts[1:])[:-1])


def log_partition(network: Network, evidence: Evidence | None = None, iterations: int = ITERATIONS) -> Estimate[float]:
    """The Bethe approximation to the natural logarithm of the partition function.

    It is the sum of the factors' log masses, less each variable's for every factor it has beyond the first. See
    Yedidia, Freeman and Weiss, "Constructing free-energy approximations and generalized belief propagation
    algorithms" (2005).
    """
    run = _Propagation(network, evidence, beliefs.SUM_PRODUCT, iterations)
    factor_masses = np.empty(len(network.table_starts) - 1)
    beliefs.factor_masses(run.graph, run.flow, run.scratch, factor_masses)
    if np.isneginf(factor_masses).any():
        raise impossible(evidence)
    degrees = np.diff(run.graph.factor_starts)
    return run.estimate(float(factor_masses.sum() + (1 - degrees) @ run.masses))


def most_probable(network: Network, evidence: Evidence | None = None, iterations: int = ITERATIONS) -> Estimate[Longs]:
    """An assignment of high probability, by max-product."""
    run = _Propagation(network, evidence, beliefs.MAX_PRODUCT, iterations)
    states = np.empty_like(network.sizes)
    beliefs.decide(run.graph, run.flow, run.scratch, run.variable_order, states)
    if (states < 0).any():
        raise InputError(
            'belief propagation found only impossible assignments; check the evidence, or use `method="exact"`'
        )
    return run.estimate(states)
