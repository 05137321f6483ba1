"""Features and weights to scores, and residuals back to gradients.

A token has one score for each weight set that has features: its columns. Weights live in one buffer. A feature with
many weights owns a dense row there, one lane a column, and is added as vectors. The others' weights follow the rows
and are added one by one, from a flat list that leaves the CPU no branch to guess.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Floats, Ints, Longs, Offsets
from crftag.kernels.jit import inline, kernel
from crftag.kernels.rows import sum_rows
from crftag.kernels.simd import Vector, load, store, zeros


class Tokens(NamedTuple):
    """A run of sequences. `ids` may hold -1 for unknown features; `values` is empty when all are 1."""

    ids: Ints
    values: Floats
    token_starts: Longs
    sequence_starts: Longs


class Layout(NamedTuple):
    """Where weights sit in the buffer."""

    width: int  # Columns, rounded up to whole vectors.
    places: Ints  # For each feature: its dense row, or ~(its first weight).
    starts: Longs  # For each feature: its first item in `columns`.
    columns: Ints


class Design(NamedTuple):
    """Which parts of the buffer each token uses."""

    width: int
    valued: int  # 0 if the two arrays of values hold a single 1.
    row_starts: Longs
    rows: Offsets
    row_values: Floats
    entry_starts: Longs
    entry_weights: Offsets
    entry_scores: Offsets  # Token within its sequence * width + column.
    entry_values: Floats


@kernel
def count_uses(ids: Ints, uses: Ints) -> None:
    for feature in ids:
        if feature >= 0:
            uses[feature] += 1


@inline
def _is_dense(n_weights: int, uses: int, width: int) -> bool:
    """A row costs its vectors at each use, and as much again a few times over to fill and read back."""
    return uses * n_weights * LANES > (uses + 3) * width * 3 // 4


@kernel
def measure_layout(layout: Layout, uses: Ints, sizes: Longs) -> None:
    """Write to `sizes` the dense rows, all weights and the sparse weights of the features that are used."""
    n_rows = n_weights = n_sparse = 0
    for feature in range(len(uses)):
        count = (layout.starts[feature + 1] - layout.starts[feature]) * (uses[feature] > 0)
        dense = _is_dense(count, uses[feature], layout.width) & (count > 1)
        n_rows += dense
        n_weights += count
        n_sparse += 0 if dense else count
    sizes[0], sizes[1], sizes[2] = n_rows, n_weights, n_sparse


@kernel
def lay_out(layout: Layout, uses: Ints, n_rows: int, weights: Offsets, cells: Offsets) -> None:
    """Write `layout.places`, and for each weight of a used feature its number and its cell in the buffer."""
    row, sparse, done = 0, n_rows * layout.width, 0
    for feature in range(len(uses)):
        if uses[feature] == 0:
            continue
        first, stop = layout.starts[feature], layout.starts[feature + 1]
        dense = _is_dense(stop - first, uses[feature], layout.width) & (stop - first > 1)
        layout.places[feature] = row if dense else ~sparse
        while first < stop:
            weights[done] = first
            cells[done] = row + layout.columns[first] if dense else sparse
            sparse += not dense
            done += 1
            first += 1
        row += layout.width * dense


@kernel
def count_entries(layout: Layout, ids: Ints) -> int:
    """How many sparse weights these features have, or a few more."""
    count = 0
    for feature in ids:
        known = np.uint64(max(feature, 0))
        sparse = (feature >= 0) & (layout.places[known] < 0)
        count += (layout.starts[known + np.uint64(1)] - layout.starts[known]) * sparse
    return count


@kernel
def fill_design(layout: Layout, tokens: Tokens, design: Design, pending: Longs) -> None:
    """Write `design`. `pending` is scratch for one token's sparse features."""
    ids, values, token_starts, sequence_starts = tokens
    n_rows = n_entries = design.row_starts[0] = design.entry_starts[0] = 0
    for s in range(len(sequence_starts) - 1):
        for t in range(sequence_starts[s], sequence_starts[s + 1]):
            n_pending = 0
            for k in range(token_starts[t], token_starts[t + 1]):
                feature = ids[np.uint64(k)]
                place = layout.places[np.uint64(max(feature, 0))]
                design.rows[np.uint64(n_rows)] = place
                if design.valued:
                    design.row_values[n_rows] = values[k]
                pending[np.uint64(n_pending)] = k
                n_rows += (feature >= 0) & (place >= 0)
                n_pending += (feature >= 0) & (place < 0)
            for p in range(n_pending):
                k = pending[p]
                feature = ids[k]
                cell, j, stop = ~layout.places[feature], layout.starts[feature], layout.starts[feature + 1]
                while j < stop:
                    design.entry_weights[np.uint64(n_entries)] = cell
                    score = (t - sequence_starts[s]) * layout.width + layout.columns[np.uint64(j)]
                    design.entry_scores[np.uint64(n_entries)] = score
                    if design.valued:
                        design.entry_values[n_entries] = values[k]
                    n_entries, cell, j = n_entries + 1, cell + 1, j + 1
            design.row_starts[t + 1], design.entry_starts[t + 1] = n_rows, n_entries


@kernel
def add_up(design: Design, weights: Floats, first: int, stop: int, scores: Floats) -> None:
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
def _spread_tile(design: Design, t: int, gradient: Floats, base: int, tile: Vector) -> None:
    for k in range(np.uint64(design.row_starts[t]), np.uint64(design.row_starts[t + 1])):
        at = base + design.rows[k]
        step = tile * design.row_values[k] if design.valued else tile
        store(gradient, at, load(gradient, at, tile) + step)


@kernel
def spread(design: Design, residuals: Floats, first: int, stop: int, scale: float, gradient: Floats) -> None:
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
