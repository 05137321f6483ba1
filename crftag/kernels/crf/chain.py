"""The tables that every pass over a sequence shares.

A state is the last n labels as a number in base `n_labels`, oldest first. From state r, label y leads to state
`r % n_blocks * n_labels + y`, so each state feeds one block of adjacent states, and a step works on whole vectors. A
transition is a cell, `r * pitch + y`. The start is a state, or one more row after them that is used only once.

Scores come in two layouts. Per label: features score labels (`nodes`), and the cells' scores are the same at every
token. Per transition: each token has its own cells (`edges`). Either way, a mask rules labels out through `nodes`.
"""

from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Floats, Ints, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import load, store


class Chain(NamedTuple):
    """A model's states and their constant scores. Forbidden cells and spare lanes score -inf."""

    n_labels: int
    width: int  # Labels, rounded up to whole vectors.
    n_blocks: int
    n_rows: int
    start: int
    pitch: int
    stride: int  # Lanes in one token's states.
    n_columns: int  # Lanes in one token's column scores.
    edge_step: int  # Lanes in one token's cells; 0 in the per-label layout.
    link_columns: UInts  # Column link_columns[k] adds to cell link_cells[k].
    link_cells: UInts
    ramp: UInts  # Multiples of n_blocks * pitch.
    transitions: Floats
    final: Floats
    factors: Floats  # exp(transitions - shift).
    transposed: Floats
    final_factors: Floats  # exp(final - final_shift).
    shift: float
    final_shift: float
    rounded: Doubles  # The cells' scores, then the final ones, as the rounded factors have them.


class Scratch(NamedTuple):
    """Scratch for one sequence at a time. Each array has one run of lanes a token, except `counts`."""

    scores: Floats  # Columns. In the per-label layout, this is `nodes`.
    nodes: Floats
    edges: Floats
    alpha: Floats
    beta: Floats
    node_factors: Floats
    edge_factors: Floats
    carry: Floats
    inverses: Floats
    shifts: Doubles
    marginals: Floats
    edge_marginals: Floats
    residuals: Floats  # Columns. In the per-label layout, this is `marginals`.
    log_alpha: Doubles
    log_beta: Doubles
    counts: Doubles  # Expected uses of each cell, then of each final weight.


class Masks(NamedTuple):
    """Token t may take the labels where row `choices[t]` of `rows` is 0, not -inf. Row 0 allows all."""

    rows: Floats
    choices: Ints


@inline
def edge_score(chain: Chain, work: Scratch, t: int, row: int, label: int) -> Any:
    table = work.edges if chain.edge_step else chain.transitions
    return table[np.uint64(t * chain.edge_step + row * chain.pitch + label)]


@inline
def fill(array: Any, first: int, stop: int, value: float) -> None:
    for k in range(first, stop):
        array[np.uint64(k)] = value


@kernel
def set_scores(chain: Chain, work: Scratch, n: int, masks: Masks, first: int) -> None:
    """Turn column scores into `nodes` and `edges`, under the masks from token `first` on; -1 means no masks."""
    for t in range(n):
        mask = masks.choices[first + t] * chain.width if first >= 0 else 0
        for v in range(0, chain.width, LANES):
            allowed = load(masks.rows, mask + v)
            at = t * chain.width + v
            store(work.nodes, at, allowed if chain.edge_step else load(work.nodes, at) + allowed)
        for v in range(0, chain.edge_step, LANES):
            store(work.edges, t * chain.edge_step + v, load(chain.transitions, v))
    if chain.edge_step:
        for t in range(n):
            edges, scores = work.edges[t * chain.edge_step :], work.scores[t * chain.n_columns :]
            for k in range(len(chain.link_cells)):
                edges[chain.link_cells[k]] += scores[chain.link_columns[k]]


@kernel
def set_residuals(chain: Chain, work: Scratch, n: int) -> None:
    """The transpose of `set_scores`: sum `edge_marginals` into columns. The per-label layout has nothing to do."""
    if chain.edge_step:
        fill(work.residuals, 0, n * chain.n_columns, 0.0)
        for t in range(n):
            edges, residuals = work.edge_marginals[t * chain.edge_step :], work.residuals[t * chain.n_columns :]
            for k in range(len(chain.link_cells)):
                residuals[chain.link_columns[k]] += edges[chain.link_cells[k]]


@kernel
def add_path(chain: Chain, work: Scratch, n: int, labels: Ints, first: int, amount: float) -> float:
    """Add `amount` to the marginals and counts along `labels[first:first + n]`, and return that path's score."""
    row, block, score = chain.start, chain.start % chain.n_blocks, 0.0
    for t in range(n):
        label = labels[first + t]
        cell = row * chain.pitch + label
        work.counts[cell] += amount
        if chain.edge_step:
            score += work.edges[t * chain.edge_step + cell]
            work.edge_marginals[t * chain.edge_step + cell] += amount
        else:
            score += chain.rounded[cell] + work.nodes[t * chain.width + label]
            work.marginals[t * chain.width + label] += amount
        row = block * chain.n_labels + label
        if chain.n_blocks > 1:
            block = row % chain.n_blocks
    work.counts[len(chain.transitions) + row] += amount
    return score + float(chain.rounded[len(chain.transitions) + row])
