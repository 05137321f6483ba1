"""The tables and buffers that every pass over a sequence shares.

A state is the last n labels as a number in base `n_labels`, oldest first. From state r, label y leads to state
`r % n_groups * n_labels + y`. So the states fall into groups of `n_labels` neighbours that differ only in their last
label, each state leads into one group, and a step works on whole vectors. At order 1 there is one group.

A transition leaves a source, which is a state or, in the default model, a start that is used only once. Its place in a
table is its cell, `source * pitch + y`.

Features give a token one score for each weight set that has features. Those scores are its channels, and they reach
the lattice in one of two ways:

- Per label: the channels are the labels' scores (`nodes`), and the cells score the same at every token.
- Per transition: each token has its own cells (`edges`), to which the channels are added.

Either way, a mask rules labels out through `nodes`. Buffers are flat; a comment such as [token, width] gives the shape
by which one is indexed. Hot loops cast an index to uint64, which spares them Numba's test for a negative one.
"""

from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Floats, Ints, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import load, signed, store

UNMASKED = -1
"""For `set_scores`, in place of a token: allow every label."""


class Chain(NamedTuple):
    """A model's states and their constant scores. Forbidden cells and spare lanes score -inf."""

    n_labels: int
    width: int  # Labels, rounded up to whole vectors.
    n_groups: int
    n_sources: int
    start: int  # The source that the first token leaves.
    pitch: int  # Cells from one source to the next: `width` per label, `n_labels` per transition.
    stride: int  # Lanes in one token's states.
    n_channels: int  # Lanes in one token's channels.
    per_transition: int  # Whether each token has its own cells.
    edge_step: int  # Lanes in one token's own cells; 0 if it has none.
    link_channels: UInts  # [link]: per transition, channel `link_channels[k]` adds to cell `link_cells[k]`.
    link_cells: UInts  # [link]
    source_offsets: UInts  # [k]: k * n_groups * pitch, the cells from a group's first source to its k-th.
    transitions: Floats  # [source, pitch]: each cell's bias.
    final: Floats  # [stride]: the score for ending in each state.
    floors: Floats  # [width]: each source's lowest transition. Empty where Viterbi is not to skip sources.
    ceilings: Floats  # [width]: its highest.
    shift: float  # The largest of `transitions`.
    final_shift: float  # The largest of `final`.
    factors: Floats  # [source, pitch]: exp(transitions - shift).
    transposed: Floats  # [label, width]: `factors` by the label that they lead to. Empty per transition.
    final_factors: Floats  # [stride]: exp(final - final_shift).
    wide_factors: Doubles  # This and the next two are the three above, with the range of float64.
    wide_transposed: Doubles
    wide_final_factors: Doubles
    rounded: Doubles  # [cell, then stride]: `transitions` and `final`, as the rounded factors have them.


class Scratch(NamedTuple):
    """Buffers for one sequence at a time."""

    # Scores, which `add_up` and `set_scores` write.
    scores: Floats  # [token, channel]. Per label, this is `nodes`.
    nodes: Floats  # [token, width]: each label's score; -inf where a mask rules it out.
    edges: Floats  # [token, edge_step]: each cell's score.
    sources: UInts  # [label]: those that Viterbi is trying.
    # Forward-backward in float32.
    alpha: Floats  # [token, stride]: the scaled sum over paths into each state. Viterbi keeps its best scores here.
    beta: Floats  # [token, stride]: the same for paths onward, scaled so that alpha * beta is a probability.
    node_factors: Floats  # [token, width]: exp(nodes), over the token's largest.
    edge_factors: Floats  # [token, edge_step]: exp(edges), over the token's largest.
    carry: Floats  # [token, width], or [group, width] per transition: beta times the token's factor and scale.
    scales: Floats  # [token]: what alpha was multiplied by, to keep it in range.
    shifts: Doubles  # [token]: what was taken from the scores before exp.
    # Forward-backward in float64. The pass in logs keeps its logs in the first two.
    wide_alpha: Doubles  # [token + 2, stride]. The last two runs are for `window_probability`.
    wide_beta: Doubles  # [token, stride]
    wide_carry: Doubles  # [token, stride]
    wide_scales: Doubles  # [token]
    wide_cells: Doubles  # [cell]: room for one table of transitions.
    # Results.
    marginals: Floats  # [token, width]: each label's probability.
    edge_marginals: Floats  # [token, edge_step]: each cell's probability.
    residuals: Floats  # [token, channel]: the loss's slope by each score. Per label, this is `marginals`.
    counts: Doubles  # [cell, then stride]: expected uses of each bias and final weight, summed over sequences.


class Masks(NamedTuple):
    """Which labels each token may take."""

    rows: Floats  # [choice, width]: 0 for an allowed label and -inf for any other. Choice 0 allows all.
    choices: Ints  # [token]


@inline
def edge_score(chain: Chain, work: Scratch, t: int, source: int, label: int) -> Any:
    """The float32 score of a transition at token t, without the label's own score."""
    table = work.edges if chain.per_transition else chain.transitions
    return table[np.uint64(t * chain.edge_step + source * chain.pitch + label)]


@inline
def fill(array: Any, first: int, stop: int, value: float) -> None:
    for k in range(first, stop):
        array[np.uint64(k)] = value


@kernel
def set_scores(chain: Chain, work: Scratch, n: int, masks: Masks, first: int) -> None:
    """Turn the channels of `n` tokens into `nodes` and `edges`, under the masks from token `first` on, or UNMASKED."""
    for t in range(n):
        mask = 0 if first == UNMASKED else signed(masks.choices[first + t]) * chain.width
        for lane in range(0, chain.width, LANES):
            allowed = load(masks.rows, mask + lane)
            at = t * chain.width + lane
            store(work.nodes, at, allowed if chain.per_transition else load(work.nodes, at) + allowed)
        for lane in range(0, chain.edge_step, LANES):
            store(work.edges, t * chain.edge_step + lane, load(chain.transitions, lane))
    if chain.per_transition:
        for t in range(n):
            edges = work.edges[t * chain.edge_step :]
            scores = work.scores[t * chain.n_channels :]
            for k in range(len(chain.link_cells)):
                edges[chain.link_cells[k]] += scores[chain.link_channels[k]]


@kernel
def set_residuals(chain: Chain, work: Scratch, n: int) -> None:
    """The transpose of `set_scores`: sum `edge_marginals` into `residuals`. Per label, they are there already."""
    if chain.per_transition:
        fill(work.residuals, 0, n * chain.n_channels, 0.0)
        for t in range(n):
            edges = work.edge_marginals[t * chain.edge_step :]
            residuals = work.residuals[t * chain.n_channels :]
            for k in range(len(chain.link_cells)):
                residuals[chain.link_channels[k]] += edges[chain.link_cells[k]]


@kernel
def add_path(chain: Chain, work: Scratch, n: int, labels: Ints, first: int, amount: float) -> float:
    """Add `amount` to the marginals and counts along `labels[first:first + n]`, and return that path's score."""
    source = chain.start
    group = source % chain.n_groups
    score = np.float64(0)
    for t in range(n):
        label = signed(labels[first + t])
        cell = source * chain.pitch + label
        work.counts[cell] += amount
        if chain.per_transition:
            score += work.edges[t * chain.edge_step + cell]
            work.edge_marginals[t * chain.edge_step + cell] += amount
        else:
            score += chain.rounded[cell] + work.nodes[t * chain.width + label]
            work.marginals[t * chain.width + label] += amount
        source = group * chain.n_labels + label
        if chain.n_groups > 1:  # Spares the usual model a division.
            group = source % chain.n_groups
    ending = len(chain.transitions) + source
    work.counts[ending] += amount
    return float(score + chain.rounded[ending])
