"""Features that stand for two others on the same token."""

from crftag.kernels.arrays import Doubles, Floats, Ints, Longs
from crftag.kernels.jit import kernel
from crftag.kernels.scores import Tokens


@kernel
def add_conjunctions(tokens: Tokens, rules: Ints, first_rules: Ints, latest: Longs, out: Tokens) -> None:
    """Copy the tokens, adding feature c for each rule (a, b, c) whose a and b a token has. Its value is the product.

    `first_rules[a]` is 1 + a's first rule, or 0. `latest` starts at -1 and keeps where each feature was last seen.
    If `out.ids` is empty, only `out.token_starts` is written.
    """
    ids, values, token_starts, _ = tokens
    count = out.token_starts[0] = 0
    for t in range(len(token_starts) - 1):
        for k in range(token_starts[t], token_starts[t + 1]):
            if 0 <= ids[k] < len(latest):
                latest[ids[k]] = k
            if len(out.ids):
                out.ids[count] = ids[k]
            if len(out.values):
                out.values[count] = values[k]
            count += 1
        for k in range(token_starts[t], token_starts[t + 1]):
            rule = first_rules[ids[k]] - 1 if 0 <= ids[k] < len(latest) else -1
            while 0 <= rule < len(rules) and rules[rule, 0] == ids[k]:
                other = latest[rules[rule, 1]]
                if other >= token_starts[t]:
                    if len(out.ids):
                        out.ids[count] = rules[rule, 2]
                    if len(out.values):
                        out.values[count] = values[k] * values[other]
                    count += 1
                rule += 1
        out.token_starts[t + 1] = count


@kernel
def sum_slopes(tokens: Tokens, floor: int, marginals: Floats, gold: Ints, slopes: Doubles, curves: Doubles) -> None:
    """Add to [feature - floor, label] the likelihood's first two derivatives by that weight, token by token."""
    for t in range(len(gold)):
        for k in range(tokens.token_starts[t], tokens.token_starts[t + 1]):
            if tokens.ids[k] >= floor and gold[t] >= 0:
                value = tokens.values[k] if len(tokens.values) else 1.0
                for label in range(marginals.shape[1]):
                    p = marginals[t, label]
                    slopes[tokens.ids[k] - floor, label] += value * ((label == gold[t]) - p)
                    curves[tokens.ids[k] - floor, label] += value * value * p * (1 - p)
