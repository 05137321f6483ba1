"""Votes: a word leans to the types that its earlier mentions were given.

A first pass labels each sequence without votes, and those labels are what the mentions cast. This stands in for the
second CRF of Krishnan and Manning, "An Effective Two-Stage Model for Exploiting Non-Local Dependencies in Named Entity
Recognition" (2006), and needs no training.
"""

from typing import NamedTuple

import numpy as np

from crftag.containers.spans import Scheme
from crftag.kernels.arrays import Floats, Ints
from crftag.kernels.text.mentions import Links

# These were chosen on development data. Saved models rely on them.
_HALF_DISTANCE = 200  # A mention this many tokens back has half a vote, since a file may not mark its documents.
_ABSTENTIONS = 1.0  # Counted with the votes, so that a few say less than many.
_LEADING_VOTES = 2.0  # For a mention that its name goes on from: "Halden Mining Corp." says more than "Halden".


class Votes(NamedTuple):
    """What is added to the scores of some tokens."""

    tokens: Ints  # Ascending.
    scores: Floats  # [one of `tokens`, label]


def count_votes(links: Links, labels: Ints, scheme: Scheme, weight: float) -> Votes:
    """The votes for the later token of each link, given every token's label.

    A mention outside every entity casts none, since it is too often a name that the first pass missed.
    """
    in_entity = scheme.type_of[labels[links.earlier]] >= 0
    later, earlier = (tokens[in_entity] for tokens in links)
    types = scheme.type_of[labels[earlier]]
    is_first = np.diff(later, prepend=-1) != 0
    tokens = later[is_first]
    ballots = np.cumsum(is_first) - 1  # For each link, an index into `tokens`.
    sizes = _HALF_DISTANCE / (_HALF_DISTANCE + later - earlier)
    sizes[scheme.continues[labels[earlier], labels[earlier + 1]]] *= _LEADING_VOTES
    n_columns = len(scheme.types) + 1  # The last stays empty, for labels whose type is -1.
    cells = ballots * n_columns + types
    by_type = np.bincount(cells, sizes, len(tokens) * n_columns).reshape(-1, n_columns)
    scores = by_type * (weight / (np.bincount(ballots, sizes) + _ABSTENTIONS))[:, None]
    return Votes(tokens, scores.astype(np.float32).take(scheme.type_of, axis=1))
