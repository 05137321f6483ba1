"""Votes: a word leans to the types that its earlier mentions were given.

A first pass labels each sequence without votes, and its marginals are what the mentions cast. This stands in for the
second CRF of Krishnan and Manning, "An Effective Two-Stage Model for Exploiting Non-Local Dependencies in Named Entity
Recognition" (2006), and needs no training.
"""

from typing import NamedTuple

import numpy as np

from crftag.containers.spans import Scheme
from crftag.kernels.arrays import Floats, Ints
from crftag.kernels.text.mentions import Links


class Votes(NamedTuple):
    """What is added to the scores of some tokens."""

    tokens: Ints  # Ascending.
    scores: Floats  # [one of `tokens`, label]


def count_votes(links: Links, marginals: Floats, scheme: Scheme, weight: float) -> Votes:
    """The votes for the later token of each link, given the `marginals[link, label]` of the earlier one."""
    firsts = np.flatnonzero(np.diff(links.later, prepend=-1))
    n_mentions = np.diff(firsts, append=len(links.later))
    by_label = np.add.reduceat(marginals, firsts)
    by_type = np.zeros((len(scheme.types) + 1, len(firsts)), np.float32)  # The last is for outside.
    for label, kind in enumerate(scheme.type_of.tolist()):  # Not a matrix product, whose rounding varies with its size.
        by_type[kind] += by_label[:, label]
    by_type *= weight / (n_mentions + 1)  # As if one more mention had abstained, so that few count for less than many.
    return Votes(links.later[firsts], by_type[scheme.type_of].T)
