"""Which transitions labelled data takes, and which features it pairs with each weight set."""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Floats, Ints, Longs
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.crf.words import list_features
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import prefetch, signed

_AHEAD = 8  # Tokens by which a fetch leads its use.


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


USES_DONE, N_PAIRS, FIRST_OF_SET = range(3)
"""The items of `Pairing.progress`. The last is the first pair of the latest set."""


class Pairing(NamedTuple):
    """The pairs of a feature and a weight set that have been met, in order of their sets."""

    latest: Ints  # [feature]: its last pair. Starts at -1.
    features: Ints  # [pair]
    sets: Ints  # [pair]
    counts: Floats  # [pair]: the sum of the feature's values. Starts at 0.
    progress: Longs  # [3]: see USES_DONE.


@inline
def _meet(pairing: Pairing, feature: int, weight_set: int, amount: float, first_of_set: int, n_pairs: int) -> int:
    """Count a pair, and return the new number of pairs. Nothing here is a branch, which the CPU could not guess."""
    latest = signed(pairing.latest[np.uint64(feature)])
    is_new = latest < first_of_set
    pair = n_pairs if is_new else latest
    pairing.latest[np.uint64(feature)] = pair
    pairing.features[np.uint64(n_pairs)] = feature
    pairing.sets[np.uint64(n_pairs)] = weight_set
    pairing.counts[np.uint64(pair)] += amount
    return n_pairs + is_new


@kernel
def pair_up(tokens: Tokens, uses: Uses, listed: Ints, pairing: Pairing) -> None:
    """List the distinct sets that each feature is used with. `listed` is scratch, [word rule].

    It stops where the next token's pairs might not fit, and goes on from there if it is called again with more room.
    """
    k = pairing.progress[USES_DONE]
    n_pairs = pairing.progress[N_PAIRS]
    first_of_set = pairing.progress[FIRST_OF_SET]
    while k < len(uses.tokens):
        t = uses.tokens[k]
        first, stop = tokens.token_starts[t], tokens.token_starts[t + 1]
        if n_pairs + stop - first + len(listed) > len(pairing.sets):
            break
        last = len(uses.tokens) - 1
        prefetch(tokens.token_starts, uses.tokens[min(k + 2 * _AHEAD, last)])
        prefetch(tokens.ids, tokens.token_starts[uses.tokens[min(k + _AHEAD, last)]])
        weight_set = uses.sets[k]
        if k and weight_set != uses.sets[k - 1]:
            first_of_set = n_pairs
        copies = uses.copies[t]
        for j in range(np.uint64(first), np.uint64(stop)):
            if tokens.ids[j] >= 0:
                amount = copies * tokens.values[j] if len(tokens.values) else copies
                n_pairs = _meet(pairing, tokens.ids[j], weight_set, amount, first_of_set, n_pairs)
        for listing in range(list_features(tokens.words, t, listed, 0)):
            n_pairs = _meet(pairing, listed[listing], weight_set, copies, first_of_set, n_pairs)
        k += 1
    pairing.progress[USES_DONE] = k
    pairing.progress[N_PAIRS] = n_pairs
    pairing.progress[FIRST_OF_SET] = first_of_set


@kernel
def sort_pairs(pairing: Pairing, places: Longs, sets: Ints, counts: Floats) -> None:
    """Write the first `len(sets)` pairs in order of their features. Those of feature f go from `places[f]` on."""
    for pair in range(len(sets)):
        feature = np.uint64(pairing.features[pair])
        sets[places[feature]] = pairing.sets[pair]
        counts[places[feature]] = pairing.counts[pair]
        places[feature] += 1
