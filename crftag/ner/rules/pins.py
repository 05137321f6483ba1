"""Make a model agree with the matches of rules, so that it labels their neighbours to suit."""

import numpy as np

from crftag.containers.spans import Scheme, Spans
from crftag.context.votes import Votes
from crftag.kernels.arrays import Flags, Ints, Longs, ranges

_PENALTY = 200.0
"""Far more than a model's scores differ by. It is finite, since a model may have no path that obeys every pin."""
_WITHOUT_OWN_EDGES = ("IO", "IOB1", "IOE1")
"""In these codings an entity's own labels do not show its edges, so a neighbour of its type is cut off afterwards."""


class Pinner:
    """For a model with this scheme, whose label b may follow a where `connected[a, b]`."""

    def __init__(self, scheme: Scheme, connected: Flags) -> None:
        self._scheme = scheme
        self._coding = scheme.coding(connected)

    def pins(self, matches: Spans, sentence_starts: Longs) -> Votes:
        """Votes against every label that disagrees. A match of a type that the model lacks is outside its entities."""
        scheme = self._scheme
        n_labels = len(scheme.labels)
        is_known = (matches.types >= 0) & (matches.types < len(scheme.types))
        known = Spans(matches.starts[is_known], matches.stops[is_known], matches.types[is_known])
        labels = scheme.encode(known, scheme.types, sentence_starts, self._coding).labels
        labels[labels >= n_labels] = -1  # The model lacks this one, as it may S-PER if its names were all longer.

        forbidden = np.zeros((len(labels), n_labels), bool)
        pinned = ranges(matches.starts, matches.stops - matches.starts)
        forbidden[pinned] = np.arange(n_labels) != labels[pinned, None]

        if self._coding not in _WITHOUT_OWN_EDGES:
            self._keep_apart(known, labels, sentence_starts, forbidden)
        tokens = np.flatnonzero(forbidden.any(axis=1) & ~forbidden.all(axis=1))
        return Votes(tokens.astype(np.int32), np.where(forbidden[tokens], np.float32(-_PENALTY), np.float32(0)))

    def _keep_apart(self, known: Spans, labels: Ints, sentence_starts: Longs, forbidden: Flags) -> None:
        """Forbid the labels by which a neighbour would join a match's entity."""
        has_neighbour = np.ones(len(labels) + 1, bool)  # [t]: whether tokens t - 1 and t are in one sentence.
        has_neighbour[sentence_starts] = False
        firsts = known.starts[has_neighbour[known.starts] & (labels[known.starts] >= 0)]
        forbidden[firsts - 1] |= self._scheme.continues[:, labels[firsts]].T
        lasts = known.stops[has_neighbour[known.stops] & (labels[known.stops - 1] >= 0)] - 1
        forbidden[lasts + 1] |= self._scheme.continues[labels[lasts]]
