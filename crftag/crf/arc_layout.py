"""Lay a chain out as arcs, and sequences out in bundles, for `kernels.crf.bundles`."""

from typing import NamedTuple

import numpy as np

from crftag.crf.topology import Topology
from crftag.crf.transition_layout import TransitionLayout
from crftag.kernels.arrays import Flags, Floats, Longs, offsets_of
from crftag.kernels.crf.bundles import BUNDLE, NOBODY, ArcGraph, Arcs, BundleScratch
from crftag.kernels.crf.chain import Chain

MOST_ARCS = 1 << 20  # Each takes a cache line of every thread's scratch. With more, all sequences go alone.
_MOST_SCRATCH_LANES = 1 << 24  # A longer sequence goes alone.

# Rough costs in CPU cycles: of one step of a bundle, and of one token of a sequence that goes alone.
_ARC_CYCLES = 6
_STATE_CYCLES = 50
_TOKEN_CYCLES = 150
_CELL_CYCLES = 0.25
_OWN_CELL_CYCLES = 4  # Where each token has its own cells.


class ArcLayout:
    """The arcs of a topology. `may_score` says which weight sets have a bias that is, or may become, other than 0."""

    def __init__(self, topology: Topology, layout: TransitionLayout, may_score: Flags) -> None:
        sources, labels = np.nonzero(topology.allowed)
        targets = sources % topology.n_groups * topology.n_labels + labels
        self._is_open = np.zeros(topology.n_states, bool)  # [state]: every source leads to it, and so it has a share.
        self._plain_cells = layout.cells[:0]
        is_arc = np.ones(len(targets), bool)
        if not layout.per_transition:
            is_plain = ~may_score[layout.sets].any(axis=0) & np.all(topology.allowed, axis=0)[labels]
            if is_plain.mean() > 0.5:  # Otherwise it gains too little to be worth the rounding.
                self._is_open[targets[is_plain]] = True
                self._plain_cells = layout.cells[is_plain][:1]
                is_arc = ~is_plain
        self._cells = layout.cells[is_arc]
        self.n_arcs = len(self._cells)
        self._targets = targets[is_arc]
        self._by_target = np.argsort(self._targets, kind="stable")
        self._graph = _empty_graph(topology, layout, sources[is_arc], self._targets, self._cells, self._by_target)

    def graph(self, chain: Chain) -> ArcGraph:
        """The arcs with the factors of a chain."""
        shares = self._is_open * chain.factors[self._plain_cells].sum()
        factors = chain.factors[self._cells] - shares[self._targets]
        return self._graph._replace(
            entering=self._graph.entering._replace(factors=factors[self._by_target]),
            leaving=self._graph.leaving._replace(factors=factors),
            shares=shares,
        )


def _empty_graph(
    topology: Topology, layout: TransitionLayout, sources: Longs, targets: Longs, cells: Longs, by_target: Longs
) -> ArcGraph:
    """A graph without its factors and shares. The arcs are given in order of their sources."""
    channels = layout.channel_of_set
    state_channels = [
        channels[first + np.arange(topology.n_states) % topology.n_labels ** (order + 1)]
        for order, first in zip(topology.set_orders, topology.set_offsets)
        if order < topology.history
    ]
    first_arc_channel = layout.n_channels + 1
    cell_channels = np.zeros(0, np.uint32)
    arc_channels = np.zeros(len(cells), np.int64)
    if layout.per_transition:
        first_arc_channel = int(channels[topology.set_offsets[-2] :].min())
        cell_channels = np.full(layout.cells[-1] + 1, layout.n_channels, np.uint32)
        cell_channels[layout.cells] = channels[layout.sets[-1]]
        arc_channels = cell_channels[cells].astype(np.int64) - first_arc_channel

    def arcs(ends: Longs, other_ends: Longs, channels: Longs) -> Arcs:
        starts = offsets_of(np.bincount(ends, minlength=topology.n_sources))
        return Arcs(
            starts=starts.astype(np.uint32),
            states=(other_ends * BUNDLE).astype(np.uint32),
            channels=(channels * BUNDLE).astype(np.uint32),
            factors=np.zeros(0, np.float32),
        )

    return ArcGraph(
        entering=arcs(targets, sources[by_target], arc_channels[by_target]),
        leaving=arcs(sources, targets, arc_channels),
        cells=cells.astype(np.uint32),
        shares=np.zeros(0, np.float32),
        state_channels=np.array(state_channels, np.uint32).reshape(-1, topology.n_states).T.copy(),
        cell_channels=cell_channels,
        first_arc_channel=first_arc_channel,
        n_arc_channels=layout.n_channels + 1 - first_arc_channel,
    )


def scratch_sizes(chain: Chain, graph: ArcGraph, longest: int) -> dict[str, int]:
    """The rows of BUNDLE lanes in each buffer of `BundleScratch`."""
    n_states = len(graph.shares)
    return {
        "scores": longest * chain.n_channels,
        "lengths": 1,
        "copies": 1,
        "step_scores": chain.n_channels + 1,
        "step_residuals": chain.n_channels + 1,
        "state_factors": longest * n_states,
        "arc_factors": longest * graph.n_arc_channels,
        "shifts": longest,
        "scales": longest,
        "masses": longest,
        "alpha": (longest + 1) * chain.n_sources,
        "beta": chain.n_sources,
        "carry": n_states,
        "uses": len(graph.cells) + n_states,
        "doubts": 2,
    }


def bundle_scratch(sizes: dict[str, int], memory: Floats) -> BundleScratch:
    """The scratch of these `scratch_sizes`, cut from `memory`."""
    buffers = {}
    for name, n_rows in sizes.items():
        buffers[name], memory = memory[: n_rows * BUNDLE], memory[n_rows * BUNDLE :]
    return BundleScratch(**buffers)


class Bundles(NamedTuple):
    members: Longs  # [bundle, lane]: sequences, longest first, and then NOBODY.
    longest: int


def make_bundles(chain: Chain, graph: ArcGraph, lengths: Longs, sequences: Longs) -> Bundles:
    """Bundles of like length, of those `sequences` that are quicker so than alone. `lengths` is by sequence."""
    n_states = len(graph.shares)
    step_cycles = _ARC_CYCLES * len(graph.cells) + _STATE_CYCLES * (n_states + graph.n_arc_channels)
    token_cycles = _TOKEN_CYCLES + len(chain.transitions) * (_OWN_CELL_CYCLES if chain.per_transition else _CELL_CYCLES)
    step_lanes = BUNDLE * (chain.n_channels + graph.n_arc_channels + 2 * n_states)
    sequences = sequences[lengths[sequences] * step_lanes <= _MOST_SCRATCH_LANES]
    order = sequences[np.argsort(-lengths[sequences], kind="stable")]
    ordered_lengths = lengths[order].tolist()
    firsts = []
    first = 0
    while first < len(order):
        if ordered_lengths[first] * step_cycles < sum(ordered_lengths[first : first + BUNDLE]) * token_cycles:
            firsts.append(first)
            first += BUNDLE
        else:
            first += 1
    padded_order = np.append(order, np.full(BUNDLE, NOBODY))
    members = padded_order[np.array(firsts, np.int64)[:, None] + np.arange(BUNDLE)]
    return Bundles(members, ordered_lengths[firsts[0]] if firsts else 0)
