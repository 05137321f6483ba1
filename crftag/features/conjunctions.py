"""Give tokens the features that a model's conjunctions add."""

import numpy as np

from crftag.containers.corpus import NO_VALUES, flattened
from crftag.kernels.arrays import Ints
from crftag.kernels.crf.conjoin import add_conjunctions
from crftag.kernels.crf.scores import Tokens


def conjoin(tokens: Tokens, conjunctions: Ints) -> Tokens:
    """The tokens, each with feature c added for every sorted row (a, b, c) whose terms a and b hold there."""
    if not len(conjunctions):
        return tokens
    tokens = flattened(tokens)
    # For each term, one more than the first row that starts with it, or 0. Of repeated indexes the last one wins.
    first_rules = np.zeros(int(conjunctions[:, :2].max()) + 1, np.int32)
    first_rules[conjunctions[::-1, 0]] = np.arange(len(conjunctions), 0, -1)

    def fill(out: Tokens) -> Tokens:
        add_conjunctions(tokens, conjunctions, first_rules, np.full(len(first_rules), -1, np.int64), out)
        return out

    # A first pass, with no room for ids, only counts them.
    sized = fill(tokens._replace(ids=tokens.ids[:0], values=NO_VALUES, token_starts=np.empty_like(tokens.token_starts)))
    count = int(sized.token_starts[-1])
    values = np.empty(count, np.float32) if len(tokens.values) else NO_VALUES
    return fill(sized._replace(ids=np.empty(count, np.int32), values=values))
