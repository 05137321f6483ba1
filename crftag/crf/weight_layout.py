"""Lay feature weights out for the scoring kernels. `kernels.crf.scores` describes the buffer."""

from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.kernels.arrays import Floats, Ints, Longs, UInts, aligned
from crftag.kernels.crf.scores import (
    SPARE,
    DesignMatrix,
    Tokens,
    WeightLayout,
    count_entries,
    fill_design,
    lay_out,
    measure_layout,
)

_ONE = np.ones(1, np.float32)
_MOST_LANES = 1 << 31  # In the buffer: positions are 32-bit.
_MOST_USES = 1 << 32  # In a design: positions are 32-bit.
_TYPICAL_USES = 8
"""Stands in for each feature's frequency, which a model does not record."""


class Placement(NamedTuple):
    """A layout, and the weights in its buffer."""

    layout: WeightLayout
    numbers: UInts  # [placed weight]: its number in the model.
    positions: UInts  # [placed weight]: its position in the buffer.
    size: int  # Lanes in the buffer.


def place_weights(starts: Longs, channels: Ints, width: int, uses: Ints, numbered: bool = True) -> Placement:
    """Find room for the weights of each feature that has `uses`. The more uses, the sooner it gets a dense row.

    Feature f has the weights `starts[f]` up to `starts[f + 1]`, and weight k adds to `channels[k]`, which is under
    `width`. Unless `numbered`, the result's `numbers` is empty.
    """
    sizes = np.zeros(3, np.int64)
    measure_layout(starts, uses, width, sizes)
    n_rows, n_weights, n_sparse = sizes.tolist()
    size = n_rows * width + n_sparse
    if size >= _MOST_LANES:
        raise LimitError("the model's weights need more than 8 GiB of working memory; use fewer features or labels")
    # The buffer, and each weight's number, position and channel.
    limits.require_memory(4 * size + 12 * n_weights, "laying out the weights", "use fewer features or labels")
    layout = WeightLayout(
        width=width,
        first_sparse=n_rows * width,
        places=np.empty(len(uses) + 1, np.int64),
        channels=np.empty(n_sparse + SPARE, np.uint32),
    )
    numbers = np.empty(n_weights if numbered else 0, np.uint32)
    positions = np.empty(n_weights, np.uint32)
    lay_out(starts, channels, uses, layout, positions, numbered, numbers)
    return Placement(layout, numbers, positions, size)


def place_all(starts: Longs, channels: Ints, width: int, weights: Floats) -> tuple[WeightLayout, Floats]:
    """A layout for tagging, and its buffer."""
    uses = np.full(len(starts) - 1, _TYPICAL_USES, np.int32)
    layout, _, positions, size = place_weights(starts, channels, width, uses, numbered=False)
    buffer = aligned(size)
    buffer[positions] = weights
    return layout, buffer


def empty_design(layout: WeightLayout, n_tokens: int, n_ids: int, n_entries: int, valued: bool) -> DesignMatrix:
    """Room for this many tokens, features and sparse weights, and the spare items that `fill_design` writes."""
    if max(n_ids, n_entries) >= _MOST_USES:
        raise LimitError("this input uses weights more than 4 billion times; use less data, or more blank lines")
    entry_bytes = 12 if valued else 8
    limits.require_memory(entry_bytes * n_entries, "scoring this input", "put blank lines between sentences")
    return DesignMatrix(
        width=layout.width,
        valued=valued,
        row_starts=np.empty(n_tokens + 1, np.uint32),
        rows=np.empty(n_ids + SPARE, np.uint32),
        row_values=np.empty(n_ids + SPARE, np.float32) if valued else _ONE,
        entry_starts=np.empty(n_tokens + 1, np.uint32),
        entry_weights=np.empty(n_entries + SPARE, np.uint32),
        entry_scores=np.empty(n_entries + SPARE, np.uint32),
        entry_values=np.empty(n_entries + SPARE, np.float32) if valued else _ONE,
    )


def make_design(layout: WeightLayout, tokens: Tokens) -> DesignMatrix:
    """Resolve each token's features to positions in the buffer."""
    n_ids = len(tokens.ids)
    n_entries = count_entries(layout, tokens.ids)
    design = empty_design(layout, len(tokens.token_starts) - 1, n_ids, n_entries, valued=len(tokens.values) > 0)
    most_sparse_features = min(n_ids, n_entries)
    fill_design(layout, tokens, design, np.empty(2 * most_sparse_features + SPARE, np.uint32))
    return design


def trimmed(design: DesignMatrix) -> DesignMatrix:
    """The design without its room for dense rows that turned out to be sparse, for keeping."""
    n_rows = design.row_starts[-1]
    row_values = design.row_values[:n_rows].copy() if design.valued else _ONE
    return design._replace(rows=design.rows[:n_rows].copy(), row_values=row_values)
