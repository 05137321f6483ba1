"""Lay a topology and its weights out for the lattice kernels."""

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.crf.topology import Topology
from crftag.kernels.arrays import Doubles, Floats, Ints, aligned, padded
from crftag.kernels.crf.chain import Chain, Scratch
from crftag.kernels.crf.forward_backward import RUN
from crftag.kernels.simd import EXP_FLOOR


def _factors(scores: Floats) -> tuple[Floats, float, Doubles]:
    """exp(scores - shift), the shift, and the scores that those float32 factors stand for.

    Scoring the gold path with the latter cancels a rounding error that would otherwise repeat at every token.
    """
    shift = float(scores.max(initial=-1e38))
    shifted = scores.astype(np.float64) - shift
    factors = aligned(len(scores))
    factors[:] = np.exp(np.maximum(shifted, EXP_FLOOR)) * (scores > -np.inf)
    exact = shifted > EXP_FLOOR
    return factors, shift, np.where(exact, np.log(np.where(exact, factors, 1), dtype=np.float64) + shift, scores)


class TransitionLayout:
    """The columns and cells of a topology whose features use the weight sets in `sets`."""

    def __init__(self, topology: Topology, sets: Ints, per_transition: bool = False) -> None:
        self.topology = topology
        n_labels, width = topology.n_labels, padded(topology.n_labels)
        self.per_label = topology.orders == (0,) and not per_transition
        self.pitch = width if self.per_label else n_labels
        self.n_cells = padded((topology.n_rows - 1) * self.pitch + width)
        self.stride = padded(topology.n_states - n_labels + width)
        transitions = np.flatnonzero(topology.allowed)
        self._cells = transitions // n_labels * self.pitch + transitions % n_labels
        self._sets = topology.sets[:, transitions]
        self.columns, self.n_columns = sets, width
        """The column of each item of `sets`."""
        self._links = np.zeros((2, 0), np.uint32)
        if not self.per_label:
            featured = np.bincount(sets, minlength=topology.n_sets) > 0
            column_of = np.cumsum(featured, dtype=np.int32) - 1
            self.columns, self.n_columns = column_of[sets], padded(max(1, int(featured.sum())))
            linked = featured[self._sets]
            cells = np.broadcast_to(self._cells, linked.shape)
            self._links = np.stack([column_of[self._sets[linked]], cells[linked]]).astype(np.uint32)

    def chain(self, biases: Floats, final: Floats, like: Chain | None = None) -> Chain:
        """The tables for these weights. Given another chain to be `like`, it is quicker and serves only best paths."""
        topology, width = self.topology, padded(self.topology.n_labels)
        n_labels, n_blocks = topology.n_labels, topology.n_blocks
        transitions, ending = aligned(self.n_cells), np.full(self.stride, -np.inf, np.float32)
        transitions[:] = -np.inf
        transitions[self._cells] = biases[self._sets].sum(axis=0)
        ending[: topology.n_states] = final
        if like is not None:
            return like._replace(transitions=transitions, final=ending)
        factors, shift, rounded = _factors(transitions)
        final_factors, final_shift, rounded_final = _factors(ending)
        transposed = aligned(n_labels * width * self.per_label)
        if self.per_label:
            transposed.reshape(n_labels, width)[:, :n_labels] = factors.reshape(-1, width)[:n_labels, :n_labels].T
        return Chain(
            n_labels=n_labels,
            width=width,
            n_blocks=n_blocks,
            n_rows=topology.n_rows,
            start=topology.start,
            pitch=self.pitch,
            stride=self.stride,
            n_columns=self.n_columns,
            edge_step=0 if self.per_label else self.n_cells,
            link_columns=self._links[0],
            link_cells=self._links[1],
            ramp=np.arange(max(n_labels, RUN), dtype=np.uint32) * (n_blocks * self.pitch),
            transitions=transitions,
            final=ending,
            factors=factors,
            transposed=transposed,
            final_factors=final_factors,
            shift=shift,
            final_shift=final_shift,
            rounded=np.concatenate([rounded, rounded_final]),
        )

    def gradient(self, counts: Doubles) -> Doubles:
        """The gradient of the biases, then of the final weights, given `Work.counts`."""
        uses = np.tile(counts[self._cells], len(self._sets))
        biases = np.bincount(self._sets.ravel(), uses, self.topology.n_sets)
        return np.concatenate([biases, counts[self.n_cells :][: self.topology.n_states]])


def scratch_bytes(chain: Chain, longest: int, sums: bool) -> int:
    """The memory that `make_work` takes."""
    lanes = chain.width + chain.stride + chain.edge_step + chain.n_columns * bool(chain.edge_step)
    return 4 * longest * (lanes + sums * (3 * chain.width + 5 * chain.stride + 2 * chain.edge_step + 3))


def make_scratch(chain: Chain, longest: int, sums: bool = True) -> Scratch:
    """Scratch for sequences of up to `longest` tokens. Without `sums`, it serves only for best paths."""
    if longest * chain.n_columns >= limits.SEQUENCE_SCORES:
        most = limits.SEQUENCE_SCORES // chain.n_columns
        raise LimitError(f"a sequence has {longest:,} tokens, and this model's limit is {most:,}; add blank lines")
    limits.require_memory(
        scratch_bytes(chain, longest, sums), f"a sequence of {longest:,} tokens", "put blank lines between sentences"
    )
    n, summed = longest, longest * sums
    sizes = {
        "nodes": n * chain.width,
        "scores": n * chain.n_columns * bool(chain.edge_step),
        "edges": n * chain.edge_step,
        "alpha": n * chain.stride,
        "beta": summed * chain.stride,
        "node_factors": summed * chain.width,
        "edge_factors": summed * chain.edge_step,
        "carry": (chain.n_blocks if chain.edge_step else summed) * chain.width,
        "inverses": padded(summed),
        "marginals": summed * chain.width,
        "edge_marginals": summed * chain.edge_step,
    }
    memory, floats = aligned(sum(sizes.values())), {}
    for name, size in sizes.items():
        floats[name], memory = memory[:size], memory[size:]
    floats["residuals"] = floats["scores" if chain.edge_step else "marginals"]
    floats["scores"] = floats["scores" if chain.edge_step else "nodes"]
    return Scratch(
        **floats,
        shifts=np.empty(summed),
        log_alpha=np.empty((summed + 2) * chain.stride),
        log_beta=np.empty(summed * chain.stride),
        counts=np.zeros(len(chain.rounded) * sums),
    )
