"""Exact inference by variable elimination, for one row of evidence or many at once.

This is bucket elimination (Dechter, "Bucket elimination: a unifying framework for reasoning", 1999). Each table waits
in the bucket of its first variable to be eliminated. A variable's clique is itself and the variables that it shares a
table with at that time. Summing it out of the clique leaves a message, which joins the bucket of the next.

A table has an axis for each of its variables, in order of elimination, and a last axis for the rows. The pass up works
in logarithms and turns each variable's table into its distribution given the later variables, so the pass down
multiplies only probabilities, and neither can overflow.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.kernels.arrays import Doubles, Longs
from crftag.markov.graph import min_fill
from crftag.markov.network import UNOBSERVED, Evidence, Network, impossible

Scope = tuple[int, ...]
Tables = dict[int, NDArray[Any]]
"""For each variable, a table over its clique, or over the rest of its clique."""

_USE_BP = 'use belief propagation (`method="bp"`) for an approximate answer'
_DOUBLE = 8  # Bytes.
_WORKING_COPIES = 3  # Of the largest table.
_BATCH_ENTRIES = 1 << 21  # Rows are taken so many at a time that their tables come to about this.


class _Term(NamedTuple):
    """A factor or a message in a bucket."""

    scope: Scope
    table: Doubles


def _bucket(scope: Scope) -> int | None:
    """Where a table waits: with its first variable, or under None if it is a constant."""
    return scope[0] if scope else None


class Elimination:
    """The order of elimination for some rows of evidence, and the passes that follow it.

    Variables that are observed in every row are cut out of the tables. The others are called free.

    Args:
        network: The structure, and the weights that `solve` uses.
        rows: [row, variable] A state, or UNOBSERVED.
        kept_bytes: What the job keeps, between the passes, for each entry of each clique's table.
        remedy: What to advise if the tables will not fit in memory.
    """

    def __init__(self, network: Network, rows: Longs, kept_bytes: int = _DOUBLE, remedy: str = _USE_BP) -> None:
        self.network = network
        self.rows = np.where(network.sizes == 1, 0, rows)  # A variable with one state is as good as observed.
        self._sizes: list[int] = network.sizes.tolist()
        unobserved = self.rows == UNOBSERVED
        free = set(np.flatnonzero(unobserved.any(axis=0)).tolist())
        self._partly_observed = free.intersection(np.flatnonzero(~unobserved.all(axis=0)).tolist())
        scopes = [[variable for variable in scope if variable in free] for scope in network.scopes]

        cliques = {}
        largest = 1
        total = 0
        job = "exact inference"
        for variable, others in min_fill(free, scopes):
            cliques[variable] = [variable, *others]
            entries = self._entries(cliques[variable])
            total += entries
            if entries > largest:  # Checked as it grows, so that a hopeless order is never finished.
                largest = entries
                job = f"exact inference, with a table of at least {entries:,} entries,"
                limits.require_memory(_DOUBLE * _WORKING_COPIES * largest, job, remedy)
        self._rank = {variable: rank for rank, variable in enumerate(cliques)}
        self.cliques = {variable: self._ordered(clique) for variable, clique in cliques.items()}
        self._free_scopes = [self._ordered(scope) for scope in scopes]
        working_entries = _WORKING_COPIES * largest + self._most_in_messages()
        limits.require_memory(kept_bytes * total + _DOUBLE * working_entries, job, remedy)
        self._rows_at_once = max(1, _BATCH_ENTRIES // (total + len(scopes) + 1))

    def _entries(self, scope: Sequence[int]) -> int:
        return math.prod(self._sizes[variable] for variable in scope)

    def _ordered(self, scope: list[int]) -> Scope:
        return tuple(sorted(scope, key=self._rank.__getitem__))

    def _most_in_messages(self) -> int:
        """The most entries that the messages in all the buckets have at one time."""
        waiting = defaultdict[int | None, int](int)
        now = most = 0
        for variable, clique in self.cliques.items():
            entries = self._entries(clique[1:])
            waiting[_bucket(clique[1:])] += entries
            now += entries - waiting[variable]
            most = max(most, now)
        return most

    def _positions(self, rows: Longs) -> list[Longs]:
        """Each factor's table over its free variables, as positions in the weights."""
        tables = []
        for scope, free, start in zip(self.network.scopes, self._free_scopes, self.network.table_starts.tolist()):
            positions = np.full([1] * (len(free) + 1), start)
            stride = 1
            for variable in reversed(scope):
                size = self._sizes[variable]
                states = self._spread(np.arange(size), (variable,), free) if variable in free else rows[:, variable]
                positions = positions + stride * states
                stride *= size
            tables.append(positions)
        return tables

    def _spread(self, table: NDArray[Any], scope: Scope, clique: Scope) -> NDArray[Any]:
        """A view of `table` that broadcasts over `clique`."""
        return table.reshape([self._sizes[variable] if variable in scope else 1 for variable in clique] + [-1])

    def _joined(self, variable: int, terms: list[_Term], rows: Longs) -> Doubles:
        """The sum of a bucket's terms, which it gives up, with -inf for the states that a row's evidence rules out."""
        clique = self.cliques[variable]
        table: Doubles = np.zeros((self._sizes[variable], 1))
        if variable in self._partly_observed:
            allowed = (rows[:, variable] == UNOBSERVED) | (rows[:, variable] == np.arange(len(table))[:, None])
            table = np.where(allowed, 0.0, -np.inf)
        table = self._spread(table, (variable,), clique)
        # Small tables first, and late axes before early ones: the sum grows slowly and NumPy's inner loop is long.
        terms.sort(key=lambda term: (len(term.scope), -self._rank[term.scope[-1]]), reverse=True)
        while terms:  # Each is freed once it has been added.
            term = terms.pop()
            table = table + self._spread(term.table, term.scope, clique)
        return table

    def _up(
        self, weights: Doubles, rows: Longs, positions: list[Longs], maximise: bool, kept: Tables | None
    ) -> Doubles:
        """Each row's log Z or, with `maximise`, its best score.

        `kept[v]` is set to v's distribution, or to its best state, for each assignment to the rest of its clique.
        """
        buckets = defaultdict[int | None, list[_Term]](list)
        for scope, places in zip(self._free_scopes, positions):
            buckets[_bucket(scope)].append(_Term(scope, weights[places]))
        for variable, clique in self.cliques.items():
            table = self._joined(variable, buckets.pop(variable, []), rows)
            message = table.max(axis=0)
            if not maximise:
                table -= np.where(message > -np.inf, message, 0)
                sums = np.maximum(np.exp(table, out=table).sum(axis=0), 1)  # Below 1 only where all is zero.
                table /= sums
                message += np.log(sums)
            if kept is not None:
                kept[variable] = table.argmax(axis=0).astype(np.min_scalar_type(len(table))) if maximise else table
            del table  # It would otherwise stay in memory while the next is built.
            buckets[_bucket(clique[1:])].append(_Term(clique[1:], message))
        return sum((constant.table for constant in buckets[None]), np.zeros(len(rows)))

    def down(self, conditionals: Tables) -> Iterator[tuple[Scope, Doubles]]:
        """Each clique with its joint distribution, from what the pass up kept, which is used up."""
        senders = defaultdict[int | None, list[int]](list)  # The variables whose messages went to each bucket.
        for variable, clique in self.cliques.items():
            senders[_bucket(clique[1:])].append(variable)
        margins: Tables = {}  # The distribution of the rest of each variable's clique.
        for variable, clique in reversed(self.cliques.items()):
            joint = conditionals.pop(variable) * margins.pop(variable, 1.0)
            for sender in senders[variable]:
                margins[sender] = _margin(joint, clique, self.cliques[sender][1:])
            yield clique, joint

    def solve(self, maximise: bool = False, kept: Tables | None = None) -> Doubles:
        """The pass up, with the network's own weights."""
        return self._up(self.network.weights, self.rows, self._positions(self.rows), maximise, kept)

    def expect(self, weights: Doubles, counts: Doubles) -> tuple[Doubles, Doubles]:
        """Each row's log Z, and how often each table entry is expected to be used if row r occurs `counts[r]` times."""
        factors_in = defaultdict[int | None, list[int]](list)
        for factor, scope in enumerate(self._free_scopes):
            factors_in[_bucket(scope)].append(factor)
        constants = ((), np.ones(1))  # The clique of the factors that have no free variable.
        log_z = []
        expected = np.zeros(len(weights))
        for first in range(0, len(self.rows), self._rows_at_once):
            batch = slice(first, first + self._rows_at_once)
            positions = self._positions(self.rows[batch])
            conditionals: Tables = {}
            log_z.append(self._up(weights, self.rows[batch], positions, maximise=False, kept=conditionals))
            for clique, joint in itertools.chain([constants], self.down(conditionals)):
                for factor in factors_in[_bucket(clique)]:
                    uses = _margin(joint, clique, self._free_scopes[factor]) * counts[batch]
                    np.add.at(expected, np.broadcast_to(positions[factor], uses.shape).ravel(), uses.ravel())
        return np.concatenate(log_z), expected


def _margin(table: Doubles, clique: Scope, scope: Scope) -> Doubles:
    """A table over `clique`, summed down to `scope`. One axis at a time, outermost first, is the fastest."""
    axis = 0
    for variable in clique:
        if variable in scope:
            axis += 1
        else:
            table = table.sum(axis=axis)
    return table


def _solve(plan: Elimination, evidence: Evidence | None, maximise: bool = False, kept: Tables | None = None) -> float:
    """The pass up for one row, whose evidence must be possible."""
    (score,) = plan.solve(maximise, kept)
    if score == -np.inf:
        raise impossible(evidence)
    return float(score)


def log_partition(network: Network, evidence: Evidence | None = None) -> float:
    """The natural logarithm of the total potential of the assignments that agree with the evidence."""
    return _solve(Elimination(network, network.observe(evidence)[None], kept_bytes=0), evidence)


def marginals(network: Network, evidence: Evidence | None = None) -> list[Doubles]:
    """Each variable's distribution."""
    plan = Elimination(network, network.observe(evidence)[None])
    conditionals: Tables = {}
    _solve(plan, evidence, kept=conditionals)
    # An observed variable is certain of its state. The pass down replaces the others.
    result = [(np.arange(size) == state).astype(np.float64) for size, state in zip(network.sizes, plan.rows[0])]
    for clique, joint in plan.down(conditionals):
        result[clique[0]] = joint.reshape(len(joint), -1).sum(axis=1)
    return result


def most_probable(network: Network, evidence: Evidence | None = None) -> Longs:
    """Each variable's state in an assignment of the highest probability."""
    plan = Elimination(network, network.observe(evidence)[None], kept_bytes=1)
    choices: Tables = {}
    _solve(plan, evidence, maximise=True, kept=choices)
    states: Longs = plan.rows[0].copy()
    for variable, clique in reversed(plan.cliques.items()):
        later_states = tuple(states[list(clique[1:])])
        (states[variable],) = choices[variable][later_states]
    return states
