"""Features that stand for two others, on a token or its neighbours."""

from typing import NamedTuple

from crftag.kernels.arrays import Doubles, Floats, Ints, Longs
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.jit.decorators import inline, kernel

WINDOW = 3
"""A term is a feature of the token before, of the token itself or of the next: `feature * WINDOW` + 0, 1 or 2."""


class Derivatives(NamedTuple):
    """The log-likelihood's slope, and minus its second derivative, by the weights of some features."""

    slopes: Doubles  # [feature, label]
    curvatures: Doubles


@inline
def _append(out: Tokens, count: int, feature: int, value: float) -> int:
    if len(out.ids):
        out.ids[count] = feature
    if len(out.values):
        out.values[count] = value
    return count + 1


@inline
def _value(tokens: Tokens, k: int) -> float:
    return tokens.values[k] if len(tokens.values) else 1.0


@kernel
def add_conjunctions(tokens: Tokens, rules: Ints, first_rules: Ints, places: Longs, out: Tokens) -> None:
    """Copy the tokens, adding feature c for each rule (a, b, c) whose terms a and b hold. Its value is their product.

    `first_rules[a]` is 1 + a's first rule, or 0. `places` starts at -1, and keeps where in `ids` each term last held.
    If `out.ids` is empty, only `out.token_starts` is written.
    """
    ids, _, starts, sequence_starts, _ = tokens
    count = out.token_starts[0] = 0
    for s in range(len(sequence_starts) - 1):
        for t in range(sequence_starts[s], sequence_starts[s + 1]):
            for k in range(starts[t], starts[t + 1]):
                count = _append(out, count, ids[k], _value(tokens, k))
            first, stop = max(t - 1, sequence_starts[s]), min(t + 2, sequence_starts[s + 1])
            # Note where each term holds.
            for u in range(first, stop):
                for k in range(starts[u], starts[u + 1]):
                    term = ids[k] * WINDOW + u - t + 1
                    if 0 <= term < len(places):
                        places[term] = k
            # Try the rules that start with each of them.
            for u in range(first, stop):
                for k in range(starts[u], starts[u + 1]):
                    term = ids[k] * WINDOW + u - t + 1
                    if not 0 <= term < len(places):
                        continue
                    places[term] = k  # A repeated feature's rule with itself pairs each repeat with itself.
                    rule = first_rules[term] - 1
                    while 0 <= rule < len(rules) and rules[rule, 0] == term:
                        other = places[rules[rule, 1]]
                        at = t - 1 + rules[rule, 1] % WINDOW  # The token that must have the other term.
                        if first <= at < stop and starts[at] <= other < starts[at + 1]:
                            value = _value(tokens, k) * (_value(tokens, other) if other != k else 1.0)
                            count = _append(out, count, rules[rule, 2], value)
                        rule += 1
            out.token_starts[t + 1] = count


@kernel
def sum_slopes(tokens: Tokens, first: int, marginals: Floats, gold: Ints, copies: Floats, out: Derivatives) -> None:
    """Add up the derivatives for the features from `first` on, as if tokens were independent.

    `marginals` is [token, label]. Token t counts `copies[t]` times, and not at all if its gold label is -1.
    """
    for t in range(len(gold)):
        for k in range(tokens.token_starts[t], tokens.token_starts[t + 1]):
            if tokens.ids[k] >= first and gold[t] >= 0:
                row = tokens.ids[k] - first
                value = _value(tokens, k)
                for label in range(marginals.shape[1]):
                    p = marginals[t, label]
                    observed = 1.0 if label == gold[t] else 0.0
                    out.slopes[row, label] += copies[t] * value * (observed - p)
                    out.curvatures[row, label] += copies[t] * value * value * p * (1 - p)
