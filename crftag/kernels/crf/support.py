"""Which transitions labelled data takes, and which features it pairs with each weight set."""

from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Floats, Ints, Longs
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.crf.words import list_features
from crftag.kernels.jit.decorators import inline, kernel


class Uses(NamedTuple):
    """Token `tokens[k]` uses the weight set `sets[k]`, which ascends."""

    tokens: Longs
    sets: Ints
    copies: Floats  # [token]: how many times it counts.


@kernel
def walk(labels: Ints, sequence_starts: Longs, start: int, n_groups: int, n_labels: int, cells: Ints) -> None:
    """Write each token's transition as `row * n_labels + label`, or -1 where a label of -1 leaves it unknown."""
    for s in range(len(sequence_starts) - 1):
        row = start
        unknown = 0  # Has a digit in base `n_labels` for each token until the last unknown label leaves the state.
        for t in range(sequence_starts[s], sequence_starts[s + 1]):
            if labels[t] < 0:
                cells[t] = -1
                unknown = n_groups * n_labels - 1
            else:
                cells[t] = -1 if unknown else row * n_labels + labels[t]
                unknown //= n_labels
            block = row % n_groups if n_groups > 1 else 0
            row = block * n_labels + max(labels[t], 0)


@kernel
def first_dead_end(permitted: Bytes, start: int, masks: Bytes, choices: Ints, reached: Bytes) -> int:
    """The first token that no path obeying `masks[choices[t]]` can reach, or -1. `reached` is scratch of two rows."""
    n_labels = permitted.shape[1]
    for t in range(len(choices)):
        alive = False
        for label in range(n_labels):
            found = t == 0 and permitted[start, label] != 0
            for previous in range(n_labels if t else 0):
                found |= reached[1 - t % 2, previous] & permitted[previous, label] != 0
            reached[t % 2, label] = found and masks[choices[t], label] != 0
            alive |= reached[t % 2, label] != 0
        if not alive:
            return t
    return -1


class Pairing(NamedTuple):
    """The pairs of a feature and a weight set that have been met."""

    latest: Ints  # [feature]: the last set that it was met with. Starts at -1.
    ends: Longs  # [feature]: advances once for each of its pairs.
    sets: Ints  # [pair]: written at the place in `ends`. Empty if the pairs are only to be counted.
    counts: Floats  # [pair]: the sum of the feature's values.


@inline
def _meet(pairing: Pairing, feature: int, weight_set: int, amount: float) -> None:
    pairing.ends[feature] += pairing.latest[feature] != weight_set  # Not a branch, which the CPU could not guess.
    pairing.latest[feature] = weight_set
    if len(pairing.sets):
        pairing.sets[pairing.ends[feature] - 1] = weight_set
        pairing.counts[pairing.ends[feature] - 1] += amount


@kernel
def pair_up(tokens: Tokens, uses: Uses, listed: Ints, pairing: Pairing) -> None:
    """List the distinct sets that each feature is used with. `listed` is scratch, [word rule]."""
    for k in range(len(uses.tokens)):
        t = uses.tokens[k]
        weight_set = uses.sets[k]
        copies = uses.copies[t]
        for j in range(tokens.token_starts[t], tokens.token_starts[t + 1]):
            if tokens.ids[j] >= 0:
                _meet(pairing, tokens.ids[j], weight_set, copies * tokens.values[j] if len(tokens.values) else copies)
        for j in range(list_features(tokens.words, t, listed, 0)):
            _meet(pairing, listed[j], weight_set, copies)
