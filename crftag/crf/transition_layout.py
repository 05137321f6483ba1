"""Lay a topology and its weights out for the lattice kernels. `kernels.crf.chain` defines cells and channels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.crf.topology import Topology
from crftag.kernels.arrays import Doubles, Floats, Ints, aligned, padded
from crftag.kernels.crf.chain import Chain, Scratch
from crftag.kernels.crf.sums_float32 import LOWEST, RUN
from crftag.kernels.crf.sums_float64 import WIDE_EXP_FLOOR
from crftag.kernels.simd import EXP_FLOOR

_MANY_LABELS = 32  # With fewer, Viterbi tries every source sooner than it could choose among them.


class _Factors(NamedTuple):
    """exp(scores - shift). Each is rounded up to its type's floor, but is 0 where the score is -inf."""

    shift: float
    narrow: Floats
    wide: Doubles
    rounded: Doubles
    """The scores that the factors stand for. Giving these to the gold path cancels a rounding error in log Z that
    would otherwise repeat at every token."""


def _factors(scores: Floats) -> _Factors:
    shift = float(scores.max(initial=LOWEST))
    shifted = scores.astype(np.float64) - shift
    possible = scores > -np.inf
    wide = np.where(possible, np.exp(np.maximum(shifted, WIDE_EXP_FLOOR)), 0)
    narrow = aligned(len(scores))
    narrow[:] = np.where(possible, np.maximum(wide, np.exp(EXP_FLOOR)), 0)
    above_floor = shifted > EXP_FLOOR
    wide[above_floor] = narrow[above_floor]  # So that `rounded` holds for both.
    rounded = scores.astype(np.float64)
    rounded[above_floor] = np.log(wide[above_floor]) + shift
    return _Factors(shift, narrow, wide, rounded)


class TransitionLayout:
    """The channels and cells of a topology whose features use the weight sets in `sets`.

    Scores are per label if features are on order 0 alone, unless `per_transition` is asked for.
    """

    channels: Ints  # The channel of each item of `sets`.
    n_channels: int  # Channels, rounded up to whole vectors.
    channel_of_set: Ints  # [set that may have features]: `n_channels` for one that has none.

    def __init__(self, topology: Topology, sets: Ints, per_transition: bool = False) -> None:
        n_labels = topology.n_labels
        self._topology = topology
        self.per_transition = per_transition or topology.orders != (0,)
        self._width = padded(n_labels)
        self._pitch = n_labels if self.per_transition else self._width
        # The last source and the last group leave room for whole vectors.
        self._n_cells = padded((topology.n_sources - 1) * self._pitch + self._width)
        self._stride = padded(topology.n_states - n_labels + self._width)

        some_lead_everywhere = topology.connected[:-1].all(axis=1).any()
        self._skips_sources = n_labels >= _MANY_LABELS and some_lead_everywhere and not self.per_transition

        transitions = np.flatnonzero(topology.allowed)
        self.cells = transitions // n_labels * self._pitch + transitions % n_labels  # [transition]
        self.sets = topology.sets[:, transitions]  # [order, transition]
        if self.per_transition:
            has_features = np.bincount(sets, minlength=topology.n_sets) > 0
            linked = has_features[self.sets]
            self.n_channels = padded(max(1, int(has_features.sum())))
            self.channel_of_set = np.where(has_features, np.cumsum(has_features, dtype=np.int32) - 1, self.n_channels)
            self.channels = self.channel_of_set[sets]
            self._link_channels = self.channel_of_set[self.sets[linked]].astype(np.uint32)
            self._link_cells = np.broadcast_to(self.cells, linked.shape)[linked].astype(np.uint32)
        else:
            self.channels = sets
            self.n_channels = self._width
            self.channel_of_set = np.arange(n_labels, dtype=np.int32)
            self._link_channels = self._link_cells = np.zeros(0, np.uint32)

    def _transpose(self, cells: NDArray[Any], out: NDArray[Any]) -> None:
        """Write the cells between labels, without the start's, as [label, source]."""
        n_labels = self._topology.n_labels
        out.reshape(-1, self._width)[:, :n_labels] = cells.reshape(-1, self._width)[:n_labels, :n_labels].T

    def _bounds(self, transitions: Floats) -> tuple[Floats, Floats]:
        """`Chain.floors` and `Chain.ceilings`."""
        n_labels = self._topology.n_labels
        if not self._skips_sources:
            return transitions[:0], transitions[:0]
        between_labels = transitions.reshape(-1, self._width)[:n_labels, :n_labels]
        floors, ceilings = np.full((2, self._width), -np.inf, np.float32)
        between_labels.min(axis=1, out=floors[:n_labels])
        between_labels.max(axis=1, out=ceilings[:n_labels])
        return floors, ceilings

    def chain(self, biases: Floats, final: Floats, like: Chain | None = None) -> Chain:
        """The tables for these weights. Given another chain to be `like`, it is quicker and serves only best paths."""
        topology = self._topology
        n_labels = topology.n_labels
        transitions = aligned(self._n_cells)
        transitions[:] = -np.inf
        transitions[self.cells] = biases[self.sets].sum(axis=0)
        endings = np.full(self._stride, -np.inf, np.float32)
        endings[: topology.n_states] = final
        floors, ceilings = self._bounds(transitions)
        if like is not None:
            return like._replace(transitions=transitions, final=endings, floors=floors, ceilings=ceilings)
        factors = _factors(transitions)
        final_factors = _factors(endings)
        n_transposed = 0 if self.per_transition else n_labels * self._width
        transposed = aligned(n_transposed)
        wide_transposed = np.zeros(n_transposed)
        if not self.per_transition:
            self._transpose(factors.narrow, transposed)
            self._transpose(factors.wide, wide_transposed)
        return Chain(
            n_labels=n_labels,
            width=self._width,
            n_groups=topology.n_groups,
            n_sources=topology.n_sources,
            start=topology.start,
            pitch=self._pitch,
            stride=self._stride,
            n_channels=self.n_channels,
            per_transition=int(self.per_transition),
            edge_step=self._n_cells if self.per_transition else 0,
            link_channels=self._link_channels,
            link_cells=self._link_cells,
            source_offsets=np.arange(max(n_labels, RUN), dtype=np.uint32) * (topology.n_groups * self._pitch),
            transitions=transitions,
            final=endings,
            floors=floors,
            ceilings=ceilings,
            shift=factors.shift,
            final_shift=final_factors.shift,
            factors=factors.narrow,
            transposed=transposed,
            final_factors=final_factors.narrow,
            wide_factors=factors.wide,
            wide_transposed=wide_transposed,
            wide_final_factors=final_factors.wide,
            rounded=np.concatenate([factors.rounded, final_factors.rounded]),
        )

    def gradient(self, counts: Doubles) -> Doubles:
        """The gradient of the biases, then of the final weights, given `Scratch.counts`."""
        uses = np.tile(counts[self.cells], len(self.sets))
        biases = np.bincount(self.sets.ravel(), uses, self._topology.n_sets)
        return np.concatenate([biases, counts[self._n_cells :][: self._topology.n_states]])


def _float_sizes(chain: Chain, longest: int, sums: bool) -> dict[str, int]:
    """The lengths of the float32 buffers of `Scratch`. Each is whole vectors."""
    summed = longest if sums else 0
    return {
        "nodes": longest * chain.width,
        "scores": longest * chain.n_channels if chain.per_transition else 0,
        "edges": longest * chain.edge_step,
        "alpha": longest * chain.stride,
        "beta": summed * chain.stride,
        "node_factors": summed * chain.width,
        "edge_factors": summed * chain.edge_step,
        "carry": (chain.n_groups if chain.per_transition else summed) * chain.width,
        "scales": padded(summed),
        "marginals": summed * chain.width,
        "edge_marginals": summed * chain.edge_step,
    }


def _double_sizes(chain: Chain, longest: int, sums: bool) -> dict[str, int]:
    """The lengths of the float64 buffers of `Scratch`, but for `counts`. Only forward-backward uses them."""
    sizes = {
        "shifts": longest,
        "wide_alpha": (longest + 2) * chain.stride,
        "wide_beta": longest * chain.stride,
        "wide_carry": longest * chain.stride,
        "wide_scales": longest,
        "wide_cells": len(chain.transitions),
    }
    return sizes if sums else dict.fromkeys(sizes, 0)


def scratch_bytes(chain: Chain, longest: int, sums: bool) -> int:
    """The memory that `make_scratch` takes."""
    return 4 * sum(_float_sizes(chain, longest, sums).values()) + 8 * sum(_double_sizes(chain, longest, sums).values())


def make_scratch(chain: Chain, longest: int, sums: bool = True) -> Scratch:
    """Scratch for sequences of up to `longest` tokens. Without `sums`, it serves only for best paths."""
    if longest * chain.n_channels >= limits.SEQUENCE_SCORES:
        most = limits.SEQUENCE_SCORES // chain.n_channels
        raise LimitError(f"a sequence has {longest:,} tokens, and this model's limit is {most:,}; add blank lines")
    size = scratch_bytes(chain, longest, sums)
    limits.require_memory(size, f"a sequence of {longest:,} tokens", "put blank lines between sentences")
    float_sizes = _float_sizes(chain, longest, sums)
    buffers: dict[str, Any] = {name: np.empty(length) for name, length in _double_sizes(chain, longest, sums).items()}
    memory = aligned(sum(float_sizes.values()))
    for name, length in float_sizes.items():
        buffers[name], memory = memory[:length], memory[length:]
    if chain.per_transition:
        buffers["residuals"] = buffers["scores"]  # The scores are in `edges` by the time that these are written.
    else:
        buffers["scores"] = buffers["nodes"]
        buffers["residuals"] = buffers["marginals"]
    return Scratch(
        **buffers, sources=np.empty(chain.n_labels, np.uint32), counts=np.zeros(len(chain.rounded) if sums else 0)
    )
