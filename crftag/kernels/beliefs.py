"""Belief propagation on a factor graph, in logarithms.

The algorithm is that of Kschischang, Frey and Loeliger, "Factor graphs and the sum-product algorithm" (2001).

An edge joins a factor to one of its variables, and has a slot for each of that variable's states. Only factors'
messages are stored: what a variable tells a factor, the cavity, is its belief less that factor's message. A state whose
belief is -inf stays ruled out, so messages are always finite.
"""

import math
from typing import NamedTuple

from crftag.kernels.arrays import Doubles, Longs
from crftag.kernels.jit.decorators import inline, kernel

SUM_PRODUCT, MAX_PRODUCT = 0, 1

_FLOOR = -1e6  # The lowest message. Zeros on a loop could otherwise push one down for ever.


class Graph(NamedTuple):
    variables: Longs  # [edge]
    scope_starts: Longs  # [factor + 1], into edges
    weights: Doubles  # [entry]: the logarithms of each factor's potentials in turn.
    table_starts: Longs  # [factor + 1], into weights
    slot_starts: Longs  # [edge + 1], into slots
    state_starts: Longs  # [variable + 1], into the states of all the variables
    factors: Longs  # [edge]: the factors of each variable in turn.
    factor_starts: Longs  # [variable + 1], into factors


class Flow(NamedTuple):
    """What has been passed so far."""

    messages: Doubles  # [slot]: from the edge's factor to its variable.
    beliefs: Doubles  # [state]: the sum of the messages to it.
    moved: Longs  # [variable]: the last sweep that changed its belief.


class FactorScratch(NamedTuple):
    """Room to update any one factor. Its slots, entries and edges are counted from 0."""

    cavities: Doubles  # [slot]
    peaks: Doubles  # [slot]: the highest score among the entries that have the slot's state; later, its new message.
    sums: Doubles  # [slot]: the sum of exp(score - peak) over those entries.
    scores: Doubles  # [entry]: its weight plus the cavities of its states.
    cursors: Longs  # [edge]: the slot of the current entry.


@kernel
def breadth_first(graph: Graph, seen: Longs, variables: Longs, factors: Longs) -> int:
    """Write the variables, and the factors that have any, in breadth-first order. Returns the number of those factors.

    `seen` has a zero for each variable, then one for each factor. `variables` serves as the queue.
    """
    n_variables = len(variables)
    n_visited = n_queued = n_factors = 0
    for root in range(n_variables):
        if not seen[root]:
            seen[root] = 1
            variables[n_queued] = root
            n_queued += 1
        while n_visited < n_queued:
            variable = variables[n_visited]
            n_visited += 1
            for k in range(graph.factor_starts[variable], graph.factor_starts[variable + 1]):
                factor = graph.factors[k]
                if seen[n_variables + factor]:
                    continue
                seen[n_variables + factor] = 1
                factors[n_factors] = factor
                n_factors += 1
                for edge in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
                    neighbour = graph.variables[edge]
                    if not seen[neighbour]:
                        seen[neighbour] = 1
                        variables[n_queued] = neighbour
                        n_queued += 1
    return n_factors


@inline
def _next_entry(slot_starts: Longs, first_edge: int, arity: int, cursors: Longs) -> None:
    """Step to the next entry, last variable fastest, and from the last entry back to the first."""
    for i in range(arity - 1, -1, -1):
        cursors[i] += 1
        if cursors[i] < slot_starts[first_edge + i + 1] - slot_starts[first_edge]:
            return
        cursors[i] = slot_starts[first_edge + i] - slot_starts[first_edge]


@kernel
def _update(graph: Graph, flow: Flow, scratch: FactorScratch, factor: int, mode: int, step: float) -> float:
    """Move the factor's messages `step` of the way to their new values, and return how far off the furthest was.

    The new message to a state is the sum (for MAX_PRODUCT, the maximum), over the entries that have that state, of
    the potential times the other variables' cavities. A `step` of 0 only fills `scratch.scores`.
    """
    cavities, peaks, sums, scores, cursors = scratch
    slot_starts = graph.slot_starts
    first_edge = graph.scope_starts[factor]
    arity = graph.scope_starts[factor + 1] - first_edge
    first_entry = graph.table_starts[factor]
    n_entries = graph.table_starts[factor + 1] - first_entry
    first_slot = slot_starts[first_edge]

    for i in range(arity):
        cursors[i] = slot_starts[first_edge + i] - first_slot
        slot_to_state = graph.state_starts[graph.variables[first_edge + i]] - cursors[i]
        for slot in range(cursors[i], slot_starts[first_edge + i + 1] - first_slot):
            cavities[slot] = flow.beliefs[slot_to_state + slot] - flow.messages[first_slot + slot]
            peaks[slot] = -math.inf
            sums[slot] = 0.0

    for entry in range(n_entries):
        score = graph.weights[first_entry + entry]
        for i in range(arity):
            score += cavities[cursors[i]]
        scores[entry] = score
        for i in range(arity):
            peaks[cursors[i]] = max(peaks[cursors[i]], score)
        _next_entry(slot_starts, first_edge, arity, cursors)

    if mode == SUM_PRODUCT:
        for entry in range(n_entries):
            if scores[entry] > -math.inf:
                for i in range(arity):
                    gap = scores[entry] - peaks[cursors[i]]
                    sums[cursors[i]] += math.exp(gap) if gap else 1.0  # The peak itself needs no exponential.
            _next_entry(slot_starts, first_edge, arity, cursors)

    distance = 0.0
    for i in range(arity):
        # Each cursor is back at its edge's first slot.
        end = slot_starts[first_edge + i + 1] - first_slot
        slot_to_state = graph.state_starts[graph.variables[first_edge + i]] - cursors[i]
        highest = -math.inf
        for slot in range(cursors[i], end):
            if peaks[slot] > -math.inf:
                log_sum = math.log(sums[slot]) if mode == SUM_PRODUCT else 0.0
                peaks[slot] += log_sum - cavities[slot]
                highest = max(highest, peaks[slot])
        for slot in range(cursors[i], end):
            state = slot_to_state + slot
            if peaks[slot] > -math.inf:
                change = max(peaks[slot] - highest, _FLOOR) - flow.messages[first_slot + slot]
                flow.messages[first_slot + slot] += step * change
                flow.beliefs[state] += step * change
                distance = max(distance, abs(change))
            elif step > 0 and flow.beliefs[state] > -math.inf:  # No entry is left that has this state.
                flow.beliefs[state] = -math.inf
                distance = math.inf
    return distance


@kernel
def sweep(
    graph: Graph,
    flow: Flow,
    scratch: FactorScratch,
    order: Longs,
    number: int,
    mode: int,
    step: float,
    tolerance: float,
) -> int:
    """Update the factors in `order`, backwards in even sweeps, and count those that were off by over `tolerance`.

    A factor is skipped if none of its variables has moved in this sweep or the last.
    """
    unsettled = 0
    for k in range(len(order)):
        factor = order[k if number % 2 else len(order) - 1 - k]
        last_moved = -1
        for edge in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
            last_moved = max(last_moved, flow.moved[graph.variables[edge]])
        if last_moved < number - 1:
            continue
        if _update(graph, flow, scratch, factor, mode, step) > tolerance:
            unsettled += 1
            for edge in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
                flow.moved[graph.variables[edge]] = number
    return unsettled


@kernel
def factor_masses(graph: Graph, flow: Flow, scratch: FactorScratch, masses: Doubles) -> None:
    """Write `masses[factor]`: the logarithm of the factor's sum of potential times cavities."""
    for factor in range(len(masses)):
        _update(graph, flow, scratch, factor, MAX_PRODUCT, 0.0)  # The cheaper mode gives the same scores.
        n_entries = graph.table_starts[factor + 1] - graph.table_starts[factor]
        highest = -math.inf
        for entry in range(n_entries):
            highest = max(highest, scratch.scores[entry])
        masses[factor] = highest
        if highest > -math.inf:
            total = 0.0
            for entry in range(n_entries):
                total += math.exp(scratch.scores[entry] - highest)
            masses[factor] += math.log(total)


@kernel
def decide(graph: Graph, flow: Flow, scratch: FactorScratch, order: Longs, states: Longs) -> None:
    """Fix each variable in `order` at its best state given those before it, or write -1 if it has none left."""
    for variable in order:
        for k in range(graph.factor_starts[variable], graph.factor_starts[variable + 1]):
            _update(graph, flow, scratch, graph.factors[k], MAX_PRODUCT, 1.0)
        first = graph.state_starts[variable]
        highest = -math.inf
        states[variable] = -1
        for state in range(graph.state_starts[variable + 1] - first):
            if flow.beliefs[first + state] > highest:
                highest = flow.beliefs[first + state]
                states[variable] = state
            flow.beliefs[first + state] = -math.inf
        if states[variable] >= 0:
            flow.beliefs[first + states[variable]] = highest
