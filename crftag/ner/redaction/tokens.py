"""What redaction keeps of each passage, until the names of its documents are known."""

from typing import NamedTuple

import numpy as np

from crftag.containers.spans import Spans
from crftag.kernels.arrays import Flags, Ints, Longs

NOT_HIDDEN = -1


class Judged(NamedTuple):
    """A passage's tokens, as the model judged them. Each array but the first is [token]."""

    sentence_starts: Longs
    texts: Ints  # Indexes into the batch.
    starts: Longs  # In that text.
    ends: Longs
    words: Ints  # Without regard to case, numbered throughout the batch.
    types: Ints  # As which it is hidden, or NOT_HIDDEN.
    starts_entity: Flags  # It starts an entity of the best path just after another.
    is_sure: Flags  # It is in a name that is worth carrying.
    is_possible: Flags  # The model does not rule a name out here.
    is_ruled: Flags  # A user's rule has the last word.
    is_word: Flags  # It has two letters or more.
    in_lower_case: Flags

    def runs(self, types: Ints) -> Spans:
        """The runs of one type, which also break between sentences and between the entities of the best path."""
        inside = types != NOT_HIDDEN
        joined = np.zeros(len(types) + 1, bool)  # [t]: whether tokens t - 1 and t are in one run.
        joined[1:-1] = (types[:-1] == types[1:]) & ~self.starts_entity[1:]
        joined[self.sentence_starts] = False
        starts = np.flatnonzero(inside & ~joined[:-1])
        return Spans(starts, np.flatnonzero(inside & ~joined[1:]) + 1, types[starts])
