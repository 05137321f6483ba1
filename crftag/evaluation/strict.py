"""Strict scoring: an entity counts only if it is well formed in its coding. The rules are those of seqeval."""

from typing import NamedTuple

import numpy as np

from crftag.containers.spans import Coding, Scheme, Spans
from crftag.kernels.arrays import Flags, Ints, Longs

CODING_OF_NAME: dict[str, Coding] = {
    "IOB1": "IOB1",
    "IOB2": "IOB2",
    "BIO": "IOB2",
    "IOE1": "IOE1",
    "IOE2": "IOE2",
    "IOBES": "IOBES",
    "BIOES": "IOBES",
    "BILOU": "IOBES",
    "BMES": "IOBES",
}
"""The schemes that a user may name."""
CODINGS = tuple(dict.fromkeys(CODING_OF_NAME.values()))


class Habits(NamedTuple):
    """How many entities show each sign of a coding."""

    begun_by_i: int
    begun_by_needless_b: int  # No entity of its type ends just before it.
    ended_by_i: int
    ended_by_needless_e: int  # No entity of its type begins just after it.


def strict_coding(scheme: Scheme, gold: Habits) -> Coding:
    """The coding to hold entities to. Those ending in 1 mark only where two entities of one type touch."""
    roles = set(scheme.roles.tolist())
    if "S" in roles or {"B", "E"} <= roles:
        return "IOBES"
    if "E" in roles:
        return "IOE1" if gold.ended_by_i and not gold.ended_by_needless_e else "IOE2"
    return "IOB1" if gold.begun_by_i and not gold.begun_by_needless_b else "IOB2"


class Candidates:
    """The entities by conlleval's rules, and what stands at and beside the ends of each."""

    def __init__(self, scheme: Scheme, labels: Ints, sequence_starts: Longs) -> None:
        self._spans = scheme.spans(labels, sequence_starts)
        self._n_types = len(scheme.types)
        starts, stops, types = self._spans
        inner = np.ones(len(labels) + 1, bool)  # [t]: whether tokens t - 1 and t are in one sequence.
        inner[sequence_starts] = False
        label_before = labels.take(starts - 1, mode="clip")
        label_after = labels.take(stops, mode="clip")
        self._first_role = scheme.roles[labels[starts]]
        self._last_role = scheme.roles[labels[stops - 1]]
        self._precedes_b: Flags = inner[stops] & (scheme.roles[label_after] == "B")
        self._follows_own_type: Flags = inner[starts] & (scheme.type_of[label_before] == types)
        self._precedes_own_type: Flags = inner[stops] & (scheme.type_of[label_after] == types)

    def habits(self) -> Longs:
        """[type, field of Habits]."""
        signs = [
            self._first_role == "I",
            (self._first_role == "B") & ~self._follows_own_type,
            self._last_role == "I",
            (self._last_role == "E") & ~self._precedes_own_type,
        ]
        return np.stack([np.bincount(self._spans.types[sign], minlength=self._n_types) for sign in signs], axis=1)

    def well_formed(self, coding: Coding) -> Spans:
        """The entities that count."""
        starts, stops, types = self._spans
        first = self._first_role
        last = self._last_role
        if coding == "IOB2":
            kept = first == "B"
        elif coding == "IOE2":
            kept = last == "E"
        elif coding == "IOB1":
            stray_b = (first == "B") & ~self._follows_own_type
            starts = np.where(stray_b, starts + 1, starts)  # Its I- labels remain an entity.
            kept = (starts < stops) & ~((last == "B") & self._precedes_b & ~self._precedes_own_type)
        elif coding == "IOE1":
            opened = (first == "I") | self._follows_own_type
            kept = opened & ((last == "I") | self._precedes_own_type)
        else:
            kept = (first == "S") | ((first == "B") & (last == "E"))
        return Spans(starts[kept], stops[kept], types[kept])
