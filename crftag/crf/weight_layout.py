"""Lay feature weights out for the scoring kernels."""

from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.kernels.arrays import Floats, Ints, Longs, UInts, aligned
from crftag.kernels.crf.scores import (
    DesignMatrix,
    Tokens,
    WeightLayout,
    count_entries,
    fill_design,
    lay_out,
    measure_layout,
)

_ONE = np.ones(1, np.float32)
_TYPICAL_USES = 8
"""Stands in for each feature's frequency, which a model does not record."""


class Placement(NamedTuple):
    """A layout, and the weights in its buffer of `size` lanes: weight `numbers[k]` sits at `cells[k]`."""

    layout: WeightLayout
    numbers: UInts
    cells: UInts
    size: int


def place_weights(starts: Longs, columns: Ints, width: int, uses: Ints, numbered: bool = True) -> Placement:
    """Find room for the weights of each feature that has `uses`. The more uses, the sooner it gets a dense row."""
    sizes = np.zeros(3, np.int64)
    measure_layout(starts, uses, width, sizes)
    n_rows, n_weights, n_sparse = sizes.tolist()
    size = n_rows * width + n_sparse
    if size >= 1 << 31:
        raise LimitError("the model's weights need more than 8 GiB of working memory; use fewer features or labels")
    limits.require_memory(4 * size + 12 * n_weights, "laying out the weights", "use fewer features or labels")
    layout = WeightLayout(width, n_rows * width, np.empty(len(uses) + 1, np.int64), np.empty(n_sparse + 2, np.uint32))
    numbers, cells = np.empty(n_weights * numbered, np.uint32), np.empty(n_weights, np.uint32)
    lay_out(starts, columns, uses, layout, numbers, cells)
    return Placement(layout, numbers, cells, size)


def place_all(starts: Longs, columns: Ints, width: int, weights: Floats) -> tuple[WeightLayout, Floats]:
    """A layout for tagging, and its buffer."""
    uses = np.full(len(starts) - 1, _TYPICAL_USES, np.int32)
    layout, _, cells, size = place_weights(starts, columns, width, uses, numbered=False)
    buffer = aligned(size)
    buffer[cells] = weights
    return layout, buffer


def empty_design(layout: WeightLayout, n_tokens: int, n_ids: int, n_entries: int, valued: bool) -> DesignMatrix:
    """Room for this many tokens, features and sparse weights, and the spare items that `fill_design` writes."""
    n_ids, n_entries = n_ids + 2, n_entries + 2
    limits.require_memory((8 + 4 * valued) * n_entries, "scoring this input", "put blank lines between sentences")
    return DesignMatrix(
        width=layout.width,
        valued=valued,
        row_starts=np.empty(n_tokens + 1, np.int64),
        rows=np.empty(n_ids, np.uint32),
        row_values=np.empty(n_ids, np.float32) if valued else _ONE,
        entry_starts=np.empty(n_tokens + 1, np.int64),
        entry_weights=np.empty(n_entries, np.uint32),
        entry_scores=np.empty(n_entries, np.uint32),
        entry_values=np.empty(n_entries, np.float32) if valued else _ONE,
    )


def make_design(layout: WeightLayout, tokens: Tokens) -> DesignMatrix:
    """Resolve each token's features to places in the buffer."""
    n_ids, n_entries = len(tokens.ids), count_entries(layout, tokens.ids)
    design = empty_design(layout, len(tokens.token_starts) - 1, n_ids, n_entries, len(tokens.values) > 0)
    fill_design(layout, tokens, design, np.empty(2 * min(n_ids, n_entries) + 2, np.uint32))
    return design
