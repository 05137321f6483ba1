"""Which transitions labelled data takes, and which features it pairs with each weight set."""

from crftag.kernels.arrays import Bytes, Floats, Ints, Longs
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.jit.decorators import kernel


@kernel
def walk(labels: Ints, sequence_starts: Longs, start: int, n_blocks: int, n_labels: int, cells: Ints) -> None:
    """Write each token's transition as `row * n_labels + label`, or -1 where a label of -1 leaves it unknown."""
    for s in range(len(sequence_starts) - 1):
        row, doubt = start, 0
        for t in range(sequence_starts[s], sequence_starts[s + 1]):
            cells[t] = row * n_labels + labels[t] if labels[t] >= 0 and doubt == 0 else -1
            doubt = n_blocks * n_labels - 1 if labels[t] < 0 else doubt // n_labels
            row = (row % n_blocks if n_blocks > 1 else 0) * n_labels + max(labels[t], 0)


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


@kernel
def pair_up(tokens: Tokens, uses: Longs, sets: Ints, latest: Ints, ends: Longs, found: Ints, counts: Floats) -> None:
    """List each feature's distinct sets, given that token `uses[k]` uses set `sets[k]`, which ascends.

    `latest` starts at -1. `ends[feature]` advances once for each pair. Unless `found` is empty, the pair's set is
    written at that place, and the feature's values are summed in `counts`.
    """
    for k in range(len(uses)):
        for j in range(tokens.token_starts[uses[k]], tokens.token_starts[uses[k] + 1]):
            feature = tokens.ids[j]
            if feature >= 0:
                ends[feature] += latest[feature] != sets[k]
                latest[feature] = sets[k]
                if len(found):
                    found[ends[feature] - 1] = sets[k]
                    counts[ends[feature] - 1] += tokens.values[j] if len(tokens.values) else 1
