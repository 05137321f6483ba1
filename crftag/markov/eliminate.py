"""Exact inference by variable elimination, for one row of evidence or many at once.

A table has an axis for each of its variables, in order of elimination, and a last axis for the rows. The pass up works
in logarithms and turns each variable's table into its distribution given the later variables, so the pass down
multiplies only probabilities, and neither can overflow.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.kernels.arrays import Doubles, Longs
from crftag.markov.graph import min_fill
from crftag.markov.network import UNOBSERVED, Evidence, Network, impossible

Scope = tuple[int, ...]

_USE_BP = "use --method bp for an approximate answer"
_WORKING_COPIES = 3  # Of the largest table.
_BATCH_ENTRIES = 1 << 21


class Plan:
    """The order of elimination for `rows`, which hold each variable's state or UNOBSERVED.

    Variables observed in every row are cut out of the tables. `kept` is the bytes that the job keeps for each entry.
    """

    def __init__(self, network: Network, rows: Longs, kept: int = 8, remedy: str = _USE_BP) -> None:
        self.network, self.rows = network, np.where(network.sizes == 1, 0, rows)
        self._sizes: list[int] = network.sizes.tolist()
        free = set(np.flatnonzero((self.rows == UNOBSERVED).any(axis=0)).tolist())
        self._partly_observed = free.intersection(np.flatnonzero((self.rows != UNOBSERVED).any(axis=0)).tolist())
        scopes = [[variable for variable in scope if variable in free] for scope in network.scopes]
        cliques, largest, total, job = {}, 1, 0, "exact inference"
        for variable, others in min_fill(free, scopes):
            cliques[variable] = [variable, *others]
            total += (entries := self._entries(cliques[variable]))
            if entries > largest:  # Checked as it grows, so that a hopeless order is never finished.
                largest, job = entries, f"exact inference, with a table of at least {entries:,} entries,"
                limits.require_memory(8 * _WORKING_COPIES * largest, job, remedy)
        self._rank = {variable: rank for rank, variable in enumerate(cliques)}
        self.cliques = {variable: self._ordered(clique) for variable, clique in cliques.items()}
        self._scopes = [self._ordered(scope) for scope in scopes]
        limits.require_memory(kept * total + 8 * (_WORKING_COPIES * largest + self._most_in_messages()), job, remedy)
        self._batch = max(1, _BATCH_ENTRIES // (total + len(scopes) + 1))

    def _entries(self, scope: Scope | list[int]) -> int:
        return math.prod(self._sizes[variable] for variable in scope)

    def _ordered(self, scope: list[int]) -> Scope:
        return tuple(sorted(scope, key=self._rank.__getitem__))

    def _most_in_messages(self) -> int:
        waiting, now, most = defaultdict[Scope, int](int), 0, 0
        for clique in self.cliques.values():
            entries = self._entries(clique[1:])
            waiting[clique[1:2]] += entries
            now += entries - waiting[clique[:1]]
            most = max(most, now)
        return most

    def _cells(self, rows: Longs) -> list[Longs]:
        """Each factor's table, as positions in the weights."""
        tables = []
        for scope, free, start in zip(self.network.scopes, self._scopes, self.network.table_starts.tolist()):
            cells, stride = np.full([1] * (len(free) + 1), start), 1
            for variable in reversed(scope):
                size = self._sizes[variable]
                states = self._spread(np.arange(size), (variable,), free) if variable in free else rows[:, variable]
                cells, stride = cells + stride * states, stride * size
            tables.append(cells)
        return tables

    def _spread(self, table: NDArray[Any], scope: Scope, clique: Scope) -> NDArray[Any]:
        """A view of `table` that broadcasts over `clique`."""
        return table.reshape([self._sizes[variable] if variable in scope else 1 for variable in clique] + [-1])

    def _up(self, weights: Doubles, rows: Longs, cells: list[Longs], best: bool, keep: Any = None) -> Doubles:
        """Each row's log Z or, with `best`, its best score.

        `keep[v]` is set to v's distribution, or to its best state, for each assignment to the rest of its clique.
        """
        buckets = defaultdict[Scope, list[tuple[Scope, Doubles]]](list)
        for scope, positions in zip(self._scopes, cells):
            buckets[scope[:1]].append((scope, weights[positions]))
        for variable, clique in self.cliques.items():
            table: Doubles = np.zeros((self._sizes[variable], 1))
            if variable in self._partly_observed:
                allowed = (rows[:, variable] == UNOBSERVED) | (rows[:, variable] == np.arange(len(table))[:, None])
                table = np.where(allowed, 0.0, -np.inf)
            table = self._spread(table, clique[:1], clique)
            # Small tables first, and late axes before early ones: the sum grows slowly and NumPy's inner loop is long.
            parts = buckets.pop(clique[:1], [])
            parts.sort(key=lambda part: (len(part[0]), -self._rank[part[0][-1]]), reverse=True)
            while parts:
                scope, part = parts.pop()
                table = table + self._spread(part, scope, clique)
            message = table.max(axis=0)
            if not best:
                table -= np.where(message > -np.inf, message, 0)
                sums = np.maximum(np.exp(table, out=table).sum(axis=0), 1)  # Below 1 only where all is zero.
                table /= sums
                message += np.log(sums)
            if keep is not None:
                keep[variable] = table.argmax(axis=0).astype(np.min_scalar_type(len(table))) if best else table
            buckets[clique[1:2]].append((clique[1:], message))
        return sum((constant for _, constant in buckets[()]), np.zeros(len(rows)))

    def down(self, conditionals: dict[int, Doubles]) -> Iterator[tuple[Scope, Doubles]]:
        """Each clique with its joint distribution."""
        senders, margins = defaultdict(list), dict[int, Doubles]()
        for variable, clique in self.cliques.items():
            senders[clique[1:2]].append(variable)
        for variable, clique in reversed(self.cliques.items()):
            belief = conditionals.pop(variable) * margins.pop(variable, 1.0)
            for sender in senders[clique[:1]]:
                margins[sender] = _margin(belief, clique, self.cliques[sender][1:])
            yield clique, belief

    def solve(self, best: bool = False, keep: Any = None) -> Doubles:
        """The pass up, with the network's own weights."""
        return self._up(self.network.weights, self.rows, self._cells(self.rows), best, keep)

    def expect(self, weights: Doubles, counts: Doubles) -> tuple[Doubles, Doubles]:
        """Each row's log Z, and how often each table entry is expected to be used if row r occurs `counts[r]` times."""
        log_z, expected, factors = [], np.zeros(len(weights)), defaultdict(list)
        for factor, scope in enumerate(self._scopes):
            factors[scope[:1]].append(factor)
        for first in range(0, len(self.rows), self._batch):
            rows, times = self.rows[first : first + self._batch], counts[first : first + self._batch]
            cells, conditionals = self._cells(rows), dict[int, Doubles]()
            log_z.append(self._up(weights, rows, cells, False, conditionals))
            for clique, belief in itertools.chain([((), np.ones(1))], self.down(conditionals)):
                for factor in factors[clique[:1]]:
                    uses = _margin(belief, clique, self._scopes[factor]) * times
                    np.add.at(expected, np.broadcast_to(cells[factor], uses.shape).ravel(), uses.ravel())
        return np.concatenate(log_z), expected


def _margin(table: Doubles, clique: Scope, scope: Scope) -> Doubles:
    for axis in range(-len(clique) - 1, -1):  # One axis at a time, outermost first, is the fastest.
        if clique[axis + 1] not in scope:
            table = table.sum(axis=axis)
    return table


def _solved(network: Network, evidence: Evidence | None, kept: int, best: bool) -> tuple[Plan, float, dict[int, Any]]:
    plan, tables = Plan(network, network.observe(evidence)[None], kept), dict[int, Any]()
    (score,) = plan.solve(best, tables if kept else None)
    if score == -np.inf:
        raise impossible(evidence)
    return plan, float(score), tables


def log_partition(network: Network, evidence: Evidence | None = None) -> float:
    """The natural logarithm of the total potential of the assignments that agree with the evidence."""
    return _solved(network, evidence, kept=0, best=False)[1]


def marginals(network: Network, evidence: Evidence | None = None) -> list[Doubles]:
    """Each variable's distribution."""
    plan, _, conditionals = _solved(network, evidence, kept=8, best=False)
    result = [(np.arange(size) == state).astype(np.float64) for size, state in zip(network.sizes, plan.rows[0])]
    for clique, belief in plan.down(conditionals):
        result[clique[0]] = belief.reshape(len(belief), -1).sum(axis=1)
    return result


def most_probable(network: Network, evidence: Evidence | None = None) -> Longs:
    """Each variable's state in an assignment of the highest probability."""
    plan, _, choices = _solved(network, evidence, kept=1, best=True)
    states: Longs = plan.rows[0].copy()
    for variable, clique in reversed(plan.cliques.items()):
        states[variable] = choices[variable][tuple(states[list(clique[1:])])][0]
    return states
