"""Belief propagation on a factor graph, in logarithms.

An edge joins a factor to one of its variables, and has a slot for each state. Only factors' messages are stored: what a
variable tells a factor, the cavity, is its belief less that factor's message. A state whose belief is -inf stays ruled
out, so messages are always finite.
"""

import math
from typing import NamedTuple

from crftag.kernels.arrays import Doubles, Longs
from crftag.kernels.jit.decorators import inline, kernel

_FLOOR = -1e6  # Zeros on a loop can push a message down for ever.


class Graph(NamedTuple):
    variables: Longs  # [edge]
    scope_starts: Longs  # [factor + 1], into edges
    weights: Doubles
    table_starts: Longs  # [factor + 1], into weights
    slot_starts: Longs  # [edge + 1]
    state_starts: Longs  # [variable + 1]
    factors: Longs  # The factors of each variable in turn.
    factor_starts: Longs  # [variable + 1], into factors


class Work(NamedTuple):
    messages: Doubles  # [slot]
    beliefs: Doubles  # [state]: the sum of the messages to it.
    moved: Longs  # [variable]: the last sweep that changed its belief.
    slots: Doubles  # Scratch, [slot of one factor, 3]: cavity, peak, sum.
    scores: Doubles  # Scratch, [entry of one table]
    cursors: Longs  # Scratch, [edge of one factor]: the slot of the current entry.


@kernel
def breadth_first(graph: Graph, seen: Longs, variables: Longs, factors: Longs) -> int:
    """Write the variables, and the factors that have any, in breadth-first order. Returns the number of those factors.

    `seen` has a zero for each variable, then one for each factor.
    """
    head = tail = count = 0
    for root in range(len(variables)):
        if not seen[root]:
            seen[root], variables[tail] = 1, root
            tail += 1
        while head < tail:
            for k in range(graph.factor_starts[variables[head]], graph.factor_starts[variables[head] + 1]):
                factor = graph.factors[k]
                if not seen[len(variables) + factor]:
                    seen[len(variables) + factor], factors[count] = 1, factor
                    count += 1
                    for edge in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
                        if not seen[graph.variables[edge]]:
                            seen[graph.variables[edge]], variables[tail] = 1, graph.variables[edge]
                            tail += 1
            head += 1
    return count


@inline
def _next_entry(slot_starts: Longs, first: int, arity: int, cursors: Longs) -> None:
    """Step to the next entry, last variable fastest, and from the last entry back to the first."""
    for i in range(arity - 1, -1, -1):
        cursors[i] += 1
        if cursors[i] < slot_starts[first + i + 1] - slot_starts[first]:
            return
        cursors[i] = slot_starts[first + i] - slot_starts[first]


@kernel
def _update(graph: Graph, work: Work, factor: int, best: int, step: float) -> float:
    """Move the factor's messages `step` of the way to their new values, and return how far off the furthest was.

    The new message is the sum (with `best`, the maximum) of potential times cavities over the other variables.
    `work.scores` is left holding the logarithms of those products.
    """
    first, arity = graph.scope_starts[factor], graph.scope_starts[factor + 1] - graph.scope_starts[factor]
    start, n_entries = graph.table_starts[factor], graph.table_starts[factor + 1] - graph.table_starts[factor]
    starts, slots, cursors, base = graph.slot_starts, work.slots, work.cursors, graph.slot_starts[first]
    for i in range(arity):
        cursors[i] = starts[first + i] - base
        shift = graph.state_starts[graph.variables[first + i]] - cursors[i]
        for slot in range(cursors[i], starts[first + i + 1] - base):
            slots[slot, 0] = work.beliefs[shift + slot] - work.messages[base + slot]
            slots[slot, 1], slots[slot, 2] = -math.inf, 0.0
    for entry in range(n_entries):
        score = graph.weights[start + entry]
        for i in range(arity):
            score += slots[cursors[i], 0]
        work.scores[entry] = score
        for i in range(arity):
            slots[cursors[i], 1] = max(slots[cursors[i], 1], score)
        _next_entry(starts, first, arity, cursors)
    for entry in range(0 if best else n_entries):
        for i in range(arity if work.scores[entry] > -math.inf else 0):
            gap = work.scores[entry] - slots[cursors[i], 1]
            slots[cursors[i], 2] += math.exp(gap) if gap else 1.0
        _next_entry(starts, first, arity, cursors)
    distance = 0.0
    for i in range(arity):
        shift, top = graph.state_starts[graph.variables[first + i]] - cursors[i], -math.inf
        for slot in range(cursors[i], starts[first + i + 1] - base):
            if slots[slot, 1] > -math.inf:
                slots[slot, 1] += (0.0 if best else math.log(slots[slot, 2])) - slots[slot, 0]
                top = max(top, slots[slot, 1])
        for slot in range(cursors[i], starts[first + i + 1] - base):
            if slots[slot, 1] > -math.inf:
                change = max(slots[slot, 1] - top, _FLOOR) - work.messages[base + slot]
                work.messages[base + slot] += step * change
                work.beliefs[shift + slot] += step * change
                distance = max(distance, abs(change))
            elif step and work.beliefs[shift + slot] > -math.inf:
                work.beliefs[shift + slot], distance = -math.inf, math.inf
    return distance


@kernel
def sweep(graph: Graph, work: Work, order: Longs, number: int, best: int, step: float, tolerance: float) -> int:
    """Update the factors in `order`, backwards in even sweeps, and count those that were off by over `tolerance`.

    A factor is skipped if none of its variables has moved in this sweep or the last.
    """
    unsettled = 0
    for k in range(len(order)):
        factor, latest = order[k if number % 2 else len(order) - 1 - k], -1
        for edge in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
            latest = max(latest, work.moved[graph.variables[edge]])
        if latest >= number - 1 and _update(graph, work, factor, best, step) > tolerance:
            unsettled += 1
            for edge in range(graph.scope_starts[factor], graph.scope_starts[factor + 1]):
                work.moved[graph.variables[edge]] = number
    return unsettled


@kernel
def factor_masses(graph: Graph, work: Work, masses: Doubles) -> None:
    """Write the logarithm of each factor's sum of potential times cavities."""
    for factor in range(len(masses)):
        _update(graph, work, factor, 1, 0.0)
        n_entries, top, total = graph.table_starts[factor + 1] - graph.table_starts[factor], -math.inf, 0.0
        for entry in range(n_entries):
            top = max(top, work.scores[entry])
        for entry in range(n_entries):
            total += math.exp(work.scores[entry] - top)
        masses[factor] = top + math.log(total) if top > -math.inf else top


@kernel
def decide(graph: Graph, work: Work, order: Longs, states: Longs) -> None:
    """Fix each variable in `order` at its best state given those before it, or write -1 if it has none left."""
    for variable in order:
        for k in range(graph.factor_starts[variable], graph.factor_starts[variable + 1]):
            _update(graph, work, graph.factors[k], 1, 1.0)
        first, top, states[variable] = graph.state_starts[variable], -math.inf, -1
        for state in range(graph.state_starts[variable + 1] - first):
            if work.beliefs[first + state] > top:
                top, states[variable] = work.beliefs[first + state], state
            work.beliefs[first + state] = -math.inf
        if states[variable] >= 0:
            work.beliefs[first + states[variable]] = top
