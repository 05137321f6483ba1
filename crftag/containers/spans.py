"""Labels to entities: IOB1, BIO, BIOES and BILOU, and plain labels whose runs are entities."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Flags, Ints, Longs

_PREFIXED = re.compile(r"([BIESLUM])(?:[-_](.+))?", re.DOTALL)
_SAME_ROLE = {"L": "E", "U": "S", "M": "I"}


class Spans(NamedTuple):
    """Entity i covers tokens `starts[i]` up to `stops[i]` and has type `Scheme.types[types[i]]`."""

    starts: Longs
    stops: Longs
    types: Ints


class Scheme:
    """What each label says about entities. Without a prefix scheme, every label but `outside` acts as an I- label."""

    def __init__(self, labels: Sequence[str], outside: str = "O") -> None:
        parsed = [None if label in (outside, "O") else _PREFIXED.fullmatch(label) for label in labels]
        inside = [label for label in labels if label not in (outside, "O")]
        typed = any(match and match[2] for match in parsed)
        bare = "B" in inside and "I" in inside and set(inside) <= set("BIESLUM")
        self.prefixed = bare or (typed and 2 * sum(bool(match and match[2]) for match in parsed) >= len(inside))
        roles, names = [], []
        for label, match in zip(labels, parsed):
            if label == outside or (label == "O" and (self.prefixed or outside not in labels)):
                role, name = "O", None
            elif self.prefixed and match and (match[2] or bare):
                role, name = _SAME_ROLE.get(match[1], match[1]), match[2] or "_"
            else:
                role, name = "I", label
            roles.append(role)
            names.append(name)
        self.roles = np.array(roles, "U1")
        """O, B, I, E or S for each label."""
        self.types = tuple(dict.fromkeys(name for name in names if name is not None))
        numbers = {name: number for number, name in enumerate(self.types)}
        self.type_of = np.array([-1 if name is None else numbers[name] for name in names], np.int32)
        """For each label, an index into `types`, or -1."""

    def _has(self, roles: str) -> Flags:
        return np.isin(self.roles, list(roles))

    @property
    def continues(self) -> Flags:
        """[a, b]: whether label b after label a belongs to the same entity, by conlleval's rules."""
        same: Flags = self.type_of[:, None] == self.type_of
        return same & self._has("BI")[:, None] & self._has("IE")

    def ill_formed(self, pairs_seen: Flags) -> Flags:
        """[a, b]: transitions that the scheme never writes; the last row is the start of a sequence.

        Data that mostly starts its entities with I- is IOB1, where it is B- that must follow its own type.
        """
        if not self.prefixed:
            return np.zeros_like(pairs_seen)
        continues = np.vstack([self.continues, np.zeros(len(self.roles), bool)])
        stray = ~continues & self._has("IE")
        if self._has("S").any():
            return stray | (np.append(self._has("BI") & self._closable(), False)[:, None] & ~continues)  # type: ignore[no-any-return]
        stray_begin = (np.append(self.type_of, -1)[:, None] != self.type_of) & self._has("B")
        iob1 = (pairs_seen & stray).sum() > (pairs_seen & stray_begin).sum()
        opened = np.isin(self.type_of, self.type_of[self._has("B")])  # A type with no B- label must start somehow.
        return stray_begin if iob1 else stray & opened  # type: ignore[no-any-return]

    def _closable(self) -> Flags:
        return np.isin(self.type_of, self.type_of[self._has("E")])

    def spans(self, labels: Ints, sequence_starts: Longs) -> Spans:
        """The entities in these sequences of label numbers."""
        joined = np.zeros(len(labels) + 1, bool)
        joined[1:-1] = self.continues[labels[:-1], labels[1:]]
        joined[sequence_starts] = False
        types = self.type_of[labels]
        starts = np.flatnonzero((types >= 0) & ~joined[:-1])
        return Spans(starts, np.flatnonzero((types >= 0) & ~joined[1:]) + 1, types[starts])
