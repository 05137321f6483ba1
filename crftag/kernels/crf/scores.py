"""Features and weights to scores, and residuals back to gradients.

A token has one score for each weight set that has features: its columns. Weights live in one buffer. A feature with
many weights owns a dense row there, one lane a column, and is added as vectors. The others' weights follow the rows
and are added one by one, from a flat list that leaves the CPU no branch to guess.
"""

from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Floats, Ints, Longs, UInts
from crftag.kernels.crf.row_sums import sum_rows
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, load, prefetch, store, zeros


class Tokens(NamedTuple):
    """A run of sequences. `ids` may hold -1 for unknown features; `values` is empty when all are 1."""

    ids: Ints
    values: Floats
    token_starts: Longs
    sequence_starts: Longs


class WeightLayout(NamedTuple):
    """Where weights sit in the buffer."""

    width: int  # Columns, rounded up to whole vectors.
    first_sparse: int  # The cell after the dense rows.
    places: Longs  # At feature + 1: its dense row, or ~(its first cell | its number of weights << 32). -1 has none.
    columns: UInts  # For each cell from `first_sparse` on, and two spare ones.


class DesignMatrix(NamedTuple):
    """Which parts of the buffer each token uses."""

    width: int
    valued: int  # 0 if the two arrays of values hold a single 1.
    row_starts: Longs
    rows: UInts
    row_values: Floats
    entry_starts: Longs  # By token, but set only where a sequence starts or ends.
    entry_weights: UInts
    entry_scores: UInts  # Token within its sequence * width + column.
    entry_values: Floats


@kernel
def count_uses(ids: Ints, uses: Ints) -> None:
    for feature in ids:
        if feature >= 0:
            uses[feature] += 1


@inline
def _is_dense(n_weights: int, uses: int, width: int) -> bool:
    """A row costs its vectors at each use, and as much again a few times over to fill and read back."""
    return (n_weights > 1) & (uses * n_weights * LANES > (uses + 3) * width * 3 // 4)


@kernel
def measure_layout(starts: Longs, uses: Ints, width: int, sizes: Longs) -> None:
    """Write to `sizes` the dense rows, all weights and the sparse weights of the features that are used."""
    n_rows = n_weights = n_sparse = 0
    for feature in range(len(uses)):
        count = (starts[feature + 1] - starts[feature]) * (uses[feature] > 0)
        dense = _is_dense(count, uses[feature], width)
        n_rows += dense
        n_weights += count
        n_sparse += 0 if dense else count
    sizes[0], sizes[1], sizes[2] = n_rows, n_weights, n_sparse


@kernel
def lay_out(starts: Longs, columns: Ints, uses: Ints, layout: WeightLayout, numbers: UInts, cells: UInts) -> None:
    """Write `layout`, and each used weight's cell in the buffer and, unless `numbers` is empty, its number."""
    row, sparse, done = 0, layout.first_sparse, 0
    layout.places[0] = -1
    for feature in range(len(uses)):
        first, count = starts[feature], (starts[feature + 1] - starts[feature]) * (uses[feature] > 0)
        dense = _is_dense(count, uses[feature], layout.width)
        layout.places[feature + 1] = row if dense else ~(sparse | count << 32) if count else -1
        while count:
            if len(numbers):
                numbers[np.uint64(done)] = first
            cells[np.uint64(done)] = row + columns[np.uint64(first)] if dense else sparse
            layout.columns[np.uint64(sparse - layout.first_sparse)] = columns[np.uint64(first)]
            sparse += not dense
            first, count, done = first + 1, count - 1, done + 1
        row += layout.width * dense


@kernel
def count_entries(layout: WeightLayout, ids: Ints) -> int:
    """How many sparse weights these features have."""
    count = 0
    for k in range(len(ids)):
        count += max(~layout.places[np.uint64(ids[k] + 1)], 0) >> 32
    return count


@inline
def _add_entry(layout: WeightLayout, design: DesignMatrix, entry: int, cell: int, base: int, value: Any) -> None:
    design.entry_weights[np.uint64(entry)] = cell
    design.entry_scores[np.uint64(entry)] = base + layout.columns[np.uint64(cell - layout.first_sparse)]
    if design.valued:
        design.entry_values[np.uint64(entry)] = value


@kernel
def fill_design(layout: WeightLayout, tokens: Tokens, design: DesignMatrix, pending: UInts) -> None:
    """Write `design`, whose arrays have two spare items. `pending` is scratch, with two items for each id.

    Items are written whether or not they are kept, since the CPU could not guess which are.
    """
    ids, values, token_starts, sequence_starts = tokens
    n_rows = n_entries = design.row_starts[0] = design.entry_starts[0] = 0
    for s in range(len(sequence_starts) - 1):
        first, stop, n_pending = sequence_starts[s], sequence_starts[s + 1], 0
        for t in range(first, stop):
            for k in range(np.uint64(token_starts[t]), np.uint64(token_starts[t + 1])):
                place = layout.places[np.uint64(ids[k] + 1)]
                prefetch(layout.columns, max((max(~place, 0) & 0xFFFFFFFF) - layout.first_sparse, 0))
                design.rows[np.uint64(n_rows)] = place
                if design.valued:
                    design.row_values[np.uint64(n_rows)] = values[k]
                    place = place if values[k] else -1  # Such as a feature dict's False.
                pending[np.uint64(n_pending)], pending[np.uint64(n_pending + 1)] = k, t - first
                n_rows += place >= 0
                n_pending += 2 * (place < -1)
            design.row_starts[t + 1] = n_rows
        for p in range(0, n_pending, 2):
            place = ~layout.places[np.uint64(ids[pending[np.uint64(p)]] + 1)]
            cell, count, base = place & 0xFFFFFFFF, place >> 32, pending[np.uint64(p + 1)] * layout.width
            value = values[pending[p]] if design.valued else np.float32(1)
            _add_entry(layout, design, n_entries, cell, base, value)
            _add_entry(layout, design, n_entries + 1, cell + 1, base, value)
            j = 2
            while j < count:
                _add_entry(layout, design, n_entries + j, cell + j, base, value)
                j += 1
            n_entries += count
        design.entry_starts[stop] = n_entries


@kernel
def add_up(design: DesignMatrix, weights: Floats, first: int, stop: int, scores: Floats) -> None:
    """Write the column scores of the sequence that holds tokens `first` to `stop`."""
    width, valued = design.width, design.valued
    for t in range(first, stop):
        begin, end = design.row_starts[t], design.row_starts[t + 1]
        terms = (design.row_values, begin * valued, valued, weights, design.rows, begin, end)
        sum_rows(scores, (t - first) * width, width, terms, 0)
    for k in range(np.uint64(design.entry_starts[first]), np.uint64(design.entry_starts[stop])):
        weight = weights[design.entry_weights[k]]
        scores[design.entry_scores[k]] += weight * design.entry_values[k] if valued else weight


@inline
def _spread_tile(design: DesignMatrix, t: int, gradient: Floats, base: int, tile: Vector) -> None:
    for k in range(np.uint64(design.row_starts[t]), np.uint64(design.row_starts[t + 1])):
        at = base + design.rows[k]
        step = tile * design.row_values[k] if design.valued else tile
        store(gradient, at, load(gradient, at, tile) + step)


@kernel
def spread(design: DesignMatrix, residuals: Floats, first: int, stop: int, scale: float, gradient: Floats) -> None:
    """The transpose of `add_up`: add `scale` times each column's residual to the weights that scored it."""
    width, factor = design.width, np.float32(scale)
    for t in range(first, stop):
        at, lane = (t - first) * width, 0
        while lane + 24 <= width:
            _spread_tile(design, t, gradient, lane, load(residuals, at + lane, zeros(24)) * factor)
            lane += 24
        if width - lane == 16:
            _spread_tile(design, t, gradient, lane, load(residuals, at + lane, zeros(16)) * factor)
        elif width - lane == 8:
            _spread_tile(design, t, gradient, lane, load(residuals, at + lane) * factor)
    for k in range(np.uint64(design.entry_starts[first]), np.uint64(design.entry_starts[stop])):
        residual = residuals[design.entry_scores[k]] * factor
        gradient[design.entry_weights[k]] += residual * design.entry_values[k] if design.valued else residual
