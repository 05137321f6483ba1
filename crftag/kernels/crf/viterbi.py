"""The best paths through a scored sequence.

    best[t, (b, y)] = node[t, y] + max over r in block b's sources of best[t - 1, r] + edge[t, r, y]

Every other path leaves a better one at some token, by taking a worse source state, and is the best path from there
back. Tracing a path offers these detours to a short list, so n paths cost one forward pass and n traces.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Ints, Longs
from crftag.kernels.crf.chain import Chain, Scratch, edge_score
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import largest, load, maximum, store, zeros


class PathScratch(NamedTuple):
    """The best paths known so far, in order. Each has one row of `scores` and one of `origins`."""

    mallet: int  # Rank as Mallet does: by min(score before the final weight, the best total with that last state).
    scores: Doubles  # Rank, score before the final weight, final weight, and the best total with that last state.
    origins: Longs  # The path that it leaves, the token where it does, and its state there.


@kernel
def _viterbi(chain: Chain, work: Scratch, n: int) -> float:
    """Write `best` to `work.alpha`, kept near zero for precision. Returns what the last token's lacks."""
    n_labels, width, n_blocks, stride, best = chain.n_labels, chain.width, chain.n_blocks, chain.stride, work.alpha
    table, offset = work.edges if chain.edge_step else chain.transitions, 0.0
    shift: Any = np.float32(0)
    for t in range(n):
        offset += shift
        peak = zeros() - 3e38
        for block in range(n_blocks):
            for v in range(0, width, LANES):
                value = other = zeros() - math.inf
                if t:
                    source, cell = (t - 1) * stride + block, t * chain.edge_step + block * chain.pitch + v
                    for _ in range(n_labels):  # Two running maxima, so that neither waits for the other.
                        value, other = other, maximum(load(table, cell) + best[np.uint64(source)], value)
                        source, cell = source + n_blocks, cell + n_blocks * chain.pitch
                elif block == chain.start % n_blocks:
                    value = load(table, chain.start * chain.pitch + v)
                value = maximum(value, other) - shift + load(work.nodes, t * width + v)
                store(best, t * stride + block * n_labels + v, value)
                peak = maximum(value, peak)
        shift = largest(peak)
    return offset


@kernel
def _offer(
    shortlist: PathScratch, floor: int, score: float, final: float, cap: float, origin: tuple[int, int, int]
) -> None:
    """Insert a path at or after place `floor`, unless it ranks below all that are there."""
    scores, origins = shortlist.scores, shortlist.origins
    rank = min(score, cap) if shortlist.mallet else score + final
    place = len(scores)
    while place > floor and (
        rank > scores[place - 1, 0] or (rank == scores[place - 1, 0] and score > scores[place - 1, 1])
    ):
        place -= 1
        if place + 1 < len(scores):
            for k in range(4):
                scores[place + 1, k] = scores[place, k]
            for k in range(3):
                origins[place + 1, k] = origins[place, k]
    if place < len(scores):
        scores[place, 0], scores[place, 1], scores[place, 2], scores[place, 3] = rank, score, final, cap
        origins[place, 0], origins[place, 1], origins[place, 2] = origin


@inline
def _arrival(chain: Chain, work: Scratch, t: int, row: int, label: int) -> Any:
    return work.alpha[np.uint64((t - 1) * chain.stride + row)] + edge_score(chain, work, t, row, label)


@kernel
def best_paths(chain: Chain, work: Scratch, n: int, shortlist: PathScratch, labels: Ints, first: int) -> int:
    """Write the k-th best path to `labels[k, first:first + n]`, and return how many paths there are."""
    n_labels, n_blocks, scores = chain.n_labels, chain.n_blocks, shortlist.scores
    n_states, wanted, offset = n_blocks * n_labels, len(scores), _viterbi(chain, work, n)
    for k in range(wanted):
        scores[k, 0] = scores[k, 1] = -math.inf
    for state in range(n_states):
        score, final = offset + work.alpha[(n - 1) * chain.stride + state], np.float64(chain.final[state])
        if score + final > -math.inf and (shortlist.mallet or score + final >= scores[wanted - 1, 0]):
            _offer(shortlist, 0, score, final, score + final, (0, n - 1, state))
    for k in range(wanted):
        if scores[k, 0] == -math.inf:
            return k
        parent, fork, state = shortlist.origins[k, 0], shortlist.origins[k, 1], shortlist.origins[k, 2]
        for t in range(fork + 1, n):
            labels[k, first + t] = labels[parent, first + t]
        for t in range(fork, -1, -1):
            block = state // n_labels if n_blocks > 1 else 0
            label = labels[k, first + t] = state - block * n_labels
            if t == 0:
                break
            top, state, row = np.float32(-math.inf), block, block
            for _ in range(n_labels):
                arrival = _arrival(chain, work, t, row, label)
                state = row if arrival > top else state
                top, row = max(top, arrival), row + n_blocks
            if k + 1 < wanted:
                gain = 0.0 if shortlist.mallet else scores[k, 2]
                for row in range(block, n_states, n_blocks):
                    score = scores[k, 1] + (np.float64(_arrival(chain, work, t, row, label)) - top)
                    if score + gain >= scores[wanted - 1, 0] and row != state and score > -math.inf:
                        _offer(shortlist, k + 1, score, scores[k, 2], scores[k, 3], (k, t - 1, row))
    return wanted
