"""Strict scoring: an entity counts only if it is well formed in its scheme. The rules are those of seqeval."""

import numpy as np

from crftag.containers.spans import Scheme, Spans
from crftag.kernels.arrays import Flags, Ints, Longs


class Runs:
    """The entities by conlleval's rules, and what stands at and beside the ends of each."""

    def __init__(self, scheme: Scheme, labels: Ints, sequence_starts: Longs) -> None:
        self.spans = starts, stops, types = scheme.spans(labels, sequence_starts)
        inner = np.ones(len(labels) + 1, bool)
        inner[sequence_starts] = False
        before, after = labels[starts - 1], labels[stops % max(1, len(labels))]
        self.first, self.last = scheme.roles[labels[starts]], scheme.roles[labels[stops - 1]]
        self.next = np.where(inner[stops], scheme.roles[after], "O")
        self.follows_own: Flags = inner[starts] & (scheme.type_of[before] == types)
        self.precedes_own: Flags = inner[stops] & (scheme.type_of[after] == types)

    def scheme_name(self, scheme: Scheme) -> str:
        """The scheme that these gold entities are written in. Those ending in 1 mark only where entities touch."""
        roles = set(scheme.roles.tolist())
        if "S" in roles or {"B", "E"} <= roles:
            return "IOBES"
        if "E" in roles:
            return "IOE1" if (self.last == "I").any() and self.precedes_own[self.last == "E"].all() else "IOE2"
        return "IOB1" if (self.first == "I").any() and self.follows_own[self.first == "B"].all() else "IOB2"

    def well_formed(self, name: str) -> Spans:
        starts, stops, types = self.spans
        first, last = self.first, self.last
        if name == "IOB2":
            kept = first == "B"
        elif name == "IOE2":
            kept = last == "E"
        elif name == "IOB1":
            starts = starts + ((first == "B") & ~self.follows_own)  # A stray B- is dropped; its I- labels remain.
            kept = (starts < stops) & ~((last == "B") & (self.next == "B") & ~self.precedes_own)
        elif name == "IOE1":
            opened = (first == "I") | self.follows_own
            kept = opened & ((last == "I") | self.precedes_own)
        else:
            kept = (first == "S") | ((first == "B") & (last == "E"))
        return Spans(starts[kept], stops[kept], types[kept])
