"""Discrete variables and the factors over them, as potential tables or as weighted features."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from crftag.base.errors import InputError, ModelError, OptionError, quote
from crftag.kernels.arrays import Doubles, Longs, offsets_of

UNOBSERVED = -1
MOST_DIGITS = 19  # Of a whole number in a file. Longer ones are out of range anyway, and `int` refuses very long ones.

Evidence = Mapping[int, int]
"""The state of each observed variable."""


class Feature(NamedTuple):
    """Adds `weight` to the score of every assignment in which the variables of `scope` are in `states`."""

    scope: tuple[int, ...]
    states: tuple[int, ...]
    weight: float


@dataclass(frozen=True, eq=False)
class Network:
    """A distribution proportional to the product of its factors.

    Factor f is over `variables[scope_starts[f]:scope_starts[f + 1]]`. The logarithms of its potentials are
    `weights[table_starts[f]:table_starts[f + 1]]`, last variable fastest, with -inf for zero. If `bayesian`, each
    factor is the conditional table of its last variable.
    """

    sizes: Longs
    variables: Longs
    scope_starts: Longs
    weights: Doubles
    table_starts: Longs
    bayesian: bool = False
    names: Mapping[int, str] = field(default_factory=dict)
    state_names: Mapping[int, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def from_tables(
        cls, sizes: ArrayLike, factors: Iterable[tuple[ArrayLike, ArrayLike]], log: bool = False, bayesian: bool = False
    ) -> Self:
        """From (scope, table) pairs, which hold potentials or, with `log`, their logarithms.

        A pair may stand for many factors: a scope in each row, with a stack of tables or with one that they share.
        """
        sizes = np.array(sizes, np.int64)
        if (sizes < 1).any():
            raise ModelError("every variable needs at least one state")
        # Each list starts with an empty array, so that it can be joined when there are no factors.
        variables = [np.zeros(0, np.int64)]
        arities = [np.zeros(0, np.int64)]
        lengths = [np.zeros(0, np.int64)]
        tables = [np.zeros(0)]
        for scope, table in factors:
            scopes = np.atleast_2d(np.asarray(scope, np.int64))  # [factor, place in its scope]
            table = np.asarray(table, np.float64)
            count, arity = scopes.shape
            if ((scopes < 0) | (scopes >= len(sizes))).any() or not np.diff(np.sort(scopes)).all():
                raise ModelError(f"a scope must hold distinct variables from 0 to {len(sizes) - 1}")
            shape = tuple(sizes[scopes[0]].tolist()) if count else table.shape[-arity:]
            if table.shape not in (shape, (count, *shape)) or (sizes[scopes] != shape).any():
                raise ModelError(f"a table of shape {table.shape} does not fit variables of sizes {shape}")
            variables.append(scopes.ravel())
            arities.append(np.full(count, arity))
            tables.append(np.broadcast_to(table, (count, *shape)).ravel())
            lengths.append(np.full(count, math.prod(shape)))
        with np.errstate(all="ignore"):
            weights = np.concatenate(tables) if log else np.log(np.concatenate(tables))
        if not (weights < np.inf).all():
            raise ModelError("potentials must be finite and not negative")
        scope_starts = offsets_of(np.concatenate(arities))
        table_starts = offsets_of(np.concatenate(lengths))
        return cls(sizes, np.concatenate(variables), scope_starts, weights, table_starts, bayesian)

    @classmethod
    def from_features(cls, sizes: Sequence[int], features: Iterable[Feature]) -> Self:
        """The log-linear model of these features, with one factor for each distinct scope."""
        tables: dict[tuple[int, ...], Doubles] = {}
        for scope, states, weight in features:
            _check_states(sizes, zip(scope, states, strict=True))
            if scope not in tables:
                tables[scope] = np.zeros([sizes[variable] for variable in scope])
            tables[scope][states] += weight
        return cls.from_tables(sizes, tables.items(), log=True)

    def features(self) -> list[Feature]:
        """One feature for each potential that is not 1."""
        return [
            Feature(scope, states, float(weight))
            for factor, scope in enumerate(self.scopes)
            for states, weight in np.ndenumerate(self.log_table(factor))
            if weight
        ]

    @cached_property
    def scopes(self) -> list[tuple[int, ...]]:
        variables = self.variables.tolist()
        return [tuple(variables[start:stop]) for start, stop in pairwise(self.scope_starts.tolist())]

    def log_table(self, factor: int, values: Doubles | None = None) -> Doubles:
        """A factor's part of the weights, or of `values` laid out like them, with an axis for each variable."""
        start, stop = self.table_starts[factor : factor + 2]
        return (self.weights if values is None else values)[start:stop].reshape(self.sizes[list(self.scopes[factor])])

    def table(self, factor: int) -> Doubles:
        """A factor's potentials."""
        return np.exp(self.log_table(factor))

    def observe(self, evidence: Evidence | None) -> Longs:
        """Each variable's state, or UNOBSERVED."""
        states = np.full(len(self.sizes), UNOBSERVED, np.int64)
        if evidence:
            _check_states(self.sizes.tolist(), evidence.items())
            states[list(evidence)] = list(evidence.values())
        return states

    def find(self, word: str) -> int | None:
        """The variable that has this number or name. Case counts only where it tells names apart."""
        if word.isdecimal() and len(word) <= MOST_DIGITS:
            return int(word) if int(word) < len(self.sizes) else None
        return self._by_name.get(word, self._by_name.get(word.casefold()))

    @cached_property
    def _by_name(self) -> dict[str, int]:
        exact = {name: variable for variable, name in self.names.items()}
        return {name.casefold(): variable for name, variable in exact.items()} | exact

    def variable(self, word: str) -> int:
        """As `find`, for a variable that must exist."""
        if (variable := self.find(word)) is None:
            named = f" or a name such as {quote(next(iter(self.names.values())))}" if self.names else ""
            raise OptionError(f"there is no variable {quote(word)}; use a number below {len(self.sizes)}{named}")
        return variable


def _check_states(sizes: Sequence[int], pairs: Iterable[tuple[int, int]]) -> None:
    for variable, state in pairs:
        if not (0 <= variable < len(sizes) and 0 <= state < sizes[variable]):
            raise InputError(f"there is no state {state} of variable {variable}; both count from 0")


def impossible(evidence: Evidence | None) -> InputError:
    if evidence:
        return InputError("the evidence is impossible: it has probability zero in this network; check its states")
    return InputError("every assignment is impossible: the zeros in the tables rule them all out; check the tables")
