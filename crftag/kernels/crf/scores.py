"""Features and weights to scores, and residuals back to gradients.

    score[t, channel] = the sum, over token t's features, of the feature's value times its weight in that channel

A token has a channel for each weight set that has features. Weights live in one buffer. A feature with many weights
owns a dense row there, one lane a channel, and is added as vectors. The others' weights follow the rows and are added
one by one, from a flat list of entries that leaves the CPU no branch to guess.
"""

from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import Floats, Ints, Longs, UInts
from crftag.kernels.crf.row_sums import Coefficients, TableRows, sum_rows
from crftag.kernels.crf.tiles import each_tile
from crftag.kernels.crf.words import NO_WORDS, Words, list_features
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, load, prefetch, signed, store

SPARE = 2
"""Items past the end that `fill_design` may write in a design's arrays, and read in `WeightLayout.channels`."""

_NO_WEIGHTS = -1  # The place of a sparse feature with none: ~(0 | 0 << 32).
# Costs, in one unit.
WEIGHT_COST = 32  # Of adding one sparse weight.
LANE_COST = 3  # Of adding one lane of a dense row.
ROW_OVERHEAD = 3  # Filling a dense row and reading it back cost about as much as this many uses.


class Tokens(NamedTuple):
    """A run of sequences, as feature numbers. A token has its own features, and those that it gets from `words`."""

    ids: Ints  # [use of a feature]: -1 for one that the model does not know.
    values: Floats  # [use of a feature], or empty if all are 1.
    token_starts: Longs  # [token + 1]: each one's first use, then the number of uses.
    sequence_starts: Longs  # [sequence + 1]: each one's first token, then the number of tokens.
    words: Words = NO_WORDS


class WeightLayout(NamedTuple):
    """Where weights sit in the buffer.

    A dense feature's place is the position of its row. A sparse one's is negative, so that one read tells all:
    ~(the position of its first weight | its number of weights << 32).
    """

    width: int  # Channels, rounded up to whole vectors.
    first_sparse: int  # The position after the dense rows.
    places: Longs  # [feature + 1]. The first is for the unknown feature, -1, which has no weights.
    channels: UInts  # [position - first_sparse]: each sparse weight's channel.


class DesignMatrix(NamedTuple):
    """Which parts of the buffer each token uses: dense rows, and an entry for each sparse weight."""

    width: int  # Channels, rounded up to whole vectors.
    valued: int  # If 0, all values are 1, and the two arrays of values hold just a single 1.
    row_starts: UInts  # [token + 1]: each one's first use of a dense row.
    rows: UInts  # [use]: the row's position in the buffer.
    row_values: Floats  # [use]
    entry_starts: UInts  # [token + 1]: each one's first entry, set only where a sequence starts or ends.
    entry_weights: UInts  # [entry]: the weight's position in the buffer.
    entry_scores: UInts  # [entry]: the score that it adds to, as token within its sequence * width + channel.
    entry_values: Floats  # [entry]


@kernel
def count_uses(ids: Ints, uses: Ints) -> None:
    """Add to `uses[feature]` how often it is among `ids`."""
    for feature in ids:
        if feature >= 0:
            uses[feature] += 1


@kernel
def list_all(tokens: Tokens, out: Tokens) -> None:
    """Write each token's own features to `out`, then those of its words. Any `out.values` start as 1."""
    count = out.token_starts[0] = 0
    for t in range(len(tokens.token_starts) - 1):
        for k in range(tokens.token_starts[t], tokens.token_starts[t + 1]):
            out.ids[count] = tokens.ids[k]
            if len(tokens.values):
                out.values[count] = tokens.values[k]
            count += 1
        count = list_features(tokens.words, t, out.ids, count)
        out.token_starts[t + 1] = count


@inline
def _n_used_weights(starts: Longs, uses: Ints, feature: int) -> int:
    """A feature's number of weights, or 0 if it is unused. The product spares the CPU a branch."""
    return signed((starts[feature + 1] - starts[feature]) * (uses[feature] > 0))


@inline
def _is_dense(n_weights: int, uses: int, width: int) -> bool:
    """Whether a row is cheaper than single weights. `&` spares the CPU a branch."""
    sparse_cost = uses * n_weights * WEIGHT_COST
    dense_cost = (uses + ROW_OVERHEAD) * width * LANE_COST
    return (n_weights > 1) & (sparse_cost > dense_cost)


@kernel
def measure_layout(starts: Longs, uses: Ints, width: int, sizes: Longs) -> None:
    """Write three `sizes` for the features that are used: their dense rows, all their weights, and the sparse ones."""
    n_rows = n_weights = n_sparse = 0
    for feature in range(len(uses)):
        count = _n_used_weights(starts, uses, feature)
        dense = _is_dense(count, signed(uses[feature]), width)
        n_rows += dense
        n_sparse += 0 if dense else count
        n_weights += count
    sizes[0], sizes[1], sizes[2] = n_rows, n_weights, n_sparse


@kernel
def lay_out(
    starts: Longs, channels: Ints, uses: Ints, layout: WeightLayout, positions: UInts, numbered: int, numbers: UInts
) -> None:
    """Write `layout`, each used weight's position in the buffer and, if `numbered`, its number in the model.

    Feature f has the weights `starts[f]` up to `starts[f + 1]`, and weight k adds to `channels[k]`.
    """
    next_row = 0
    next_sparse = layout.first_sparse
    done = 0
    layout.places[0] = _NO_WEIGHTS
    for feature in range(len(uses)):
        count = _n_used_weights(starts, uses, feature)
        dense = _is_dense(count, signed(uses[feature]), layout.width)
        layout.places[feature + 1] = next_row if dense else ~(next_sparse | count << 32) if count else _NO_WEIGHTS
        weight = signed(starts[feature])
        while count:
            if numbered:
                numbers[np.uint64(done)] = weight
            channel = signed(channels[np.uint64(weight)])
            positions[np.uint64(done)] = next_row + channel if dense else next_sparse
            # Written for a dense weight too, to save a branch; the next sparse one overwrites it.
            layout.channels[np.uint64(next_sparse - layout.first_sparse)] = channel
            next_sparse += not dense
            weight += 1
            done += 1
            count -= 1
        next_row += layout.width * dense  # Not an `if`, which the CPU could not guess.


@inline
def _place_of(layout: WeightLayout, feature: int) -> int:
    return signed(layout.places[np.uint64(feature + 1)])


@inline
def _sparse_run(place: int) -> tuple[int, int]:
    """The position of a feature's first sparse weight, and how many it has. Both are 0 for a dense one."""
    packed = max(~place, 0)
    return packed & 0xFFFFFFFF, packed >> 32


@kernel
def count_entries(layout: WeightLayout, ids: Ints) -> int:
    """How many sparse weights these features have."""
    n_entries = 0
    for k in range(len(ids)):
        _, count = _sparse_run(_place_of(layout, ids[k]))
        n_entries += count
    return n_entries


@inline
def _set_entry(layout: WeightLayout, design: DesignMatrix, entry: int, position: int, t: int, value: Any) -> None:
    channel = signed(layout.channels[np.uint64(position - layout.first_sparse)])
    design.entry_weights[np.uint64(entry)] = position
    design.entry_scores[np.uint64(entry)] = (t * layout.width + channel) & 0xFFFFFFFF  # A spare channel is anything.
    if design.valued:
        design.entry_values[np.uint64(entry)] = value


@kernel
def fill_design(layout: WeightLayout, tokens: Tokens, design: DesignMatrix, pending: UInts) -> None:
    """Write `design`. `pending` is scratch for a sequence's sparse features: two items for each, and SPARE more.

    A first loop lists the dense rows and starts fetching the sparse features' channels, which a second loop then
    reads. Items are written whether or not they are kept, since the CPU could not guess which are.
    """
    ids, values, token_starts, sequence_starts, _ = tokens
    n_rows = n_entries = 0
    design.row_starts[0] = design.entry_starts[0] = 0
    for s in range(len(sequence_starts) - 1):
        first, stop = sequence_starts[s], sequence_starts[s + 1]
        n_pending = 0
        for t in range(first, stop):
            for k in range(np.uint64(token_starts[t]), np.uint64(token_starts[t + 1])):
                place = _place_of(layout, ids[k])
                position, _ = _sparse_run(place)
                prefetch(layout.channels, max(position - layout.first_sparse, 0))
                design.rows[np.uint64(n_rows)] = place & 0xFFFFFFFF
                if design.valued:
                    design.row_values[np.uint64(n_rows)] = values[k]
                    place = place if values[k] else _NO_WEIGHTS  # Such as a feature dict's False.
                pending[np.uint64(n_pending)] = k
                pending[np.uint64(n_pending + 1)] = t - first
                n_rows += place >= 0
                n_pending += 2 * (place < _NO_WEIGHTS)
            design.row_starts[t + 1] = n_rows
        for p in range(0, n_pending, 2):
            use, t = pending[np.uint64(p)], signed(pending[np.uint64(p + 1)])
            position, count = _sparse_run(_place_of(layout, ids[use]))
            value = values[use] if design.valued else np.float32(1)
            # Most sparse features have one or two weights, and so never enter the loop.
            _set_entry(layout, design, n_entries, position, t, value)
            _set_entry(layout, design, n_entries + 1, position + 1, t, value)
            j = 2
            while j < count:
                _set_entry(layout, design, n_entries + j, position + j, t, value)
                j += 1
            n_entries += count
        design.entry_starts[stop] = n_entries


@kernel
def add_up(design: DesignMatrix, weights: Floats, first: int, stop: int, scores: Floats) -> None:
    """Write `scores[token, channel]` for the sequence that holds tokens `first` up to `stop`."""
    step = design.valued  # Without values, every row is multiplied by the same single 1.
    for t in range(first, stop):
        rows = TableRows(weights, 0, design.rows, signed(design.row_starts[t]), signed(design.row_starts[t + 1]))
        values = Coefficients(design.row_values, rows.first * step, step)
        sum_rows(scores, (t - first) * design.width, design.width, values, rows)
    for k in range(np.uint64(design.entry_starts[first]), np.uint64(design.entry_starts[stop])):
        weight = weights[design.entry_weights[k]]
        scores[design.entry_scores[k]] += weight * design.entry_values[k] if design.valued else weight


@inline
def _spread_tile(
    lane: int, like: Vector, design: DesignMatrix, t: int, source: int, residuals: Floats, gradient: Floats
) -> None:
    """Add a tile of token t's residuals, which start at `source`, to each of its dense rows."""
    tile = load(residuals, source + lane, like)
    for k in range(np.uint64(design.row_starts[t]), np.uint64(design.row_starts[t + 1])):
        at = lane + signed(design.rows[k])
        step = tile * design.row_values[k] if design.valued else tile
        store(gradient, at, load(gradient, at, tile) + step)


@kernel
def spread(design: DesignMatrix, residuals: Floats, first: int, stop: int, gradient: Floats) -> None:
    """The transpose of `add_up`: add `residuals[token, channel]` to the weights that scored it."""
    for t in range(first, stop):
        each_tile(_spread_tile, 0, design.width, (design, t, (t - first) * design.width, residuals, gradient))
    for k in range(np.uint64(design.entry_starts[first]), np.uint64(design.entry_starts[stop])):
        residual = residuals[design.entry_scores[k]]
        gradient[design.entry_weights[k]] += residual * design.entry_values[k] if design.valued else residual
