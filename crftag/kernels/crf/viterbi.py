"""The best paths through a scored sequence.

With (g, y) as the state of group g that ends in label y, the algorithm of Viterbi (1967) is:

    best[t, (g, y)] = node[t, y] + the largest, over the sources r of group g, of best[t - 1, r] + edge[t, r, y]

No back-pointers are kept: a trace finds each step's source again. Every other path leaves a better one at some token,
by taking a worse source, and is the best path from there back. Tracing a path offers these detours to a short list,
so n paths cost one forward pass and n traces.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Ints, Longs
from crftag.kernels.crf.chain import Chain, Scratch, edge_score
from crftag.kernels.crf.sums_float32 import LOWEST
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import largest, load, maximum, signed, store, zeros


class Candidate(NamedTuple):
    """A path that is not yet traced: its parent after token `fork`, `state` there, and the best way back from it."""

    score: float  # Without the final weight.
    final: float  # The final weight.
    cap: float  # The best total of any path with the same last state.
    parent: int  # A place in the short list.
    fork: int
    state: int


class PathScratch(NamedTuple):
    """The short list: the best candidates so far, in order. Each array is [path], and holds a field of `Candidate`."""

    mallet_ranking: int  # Rank as Mallet does, by min(score, cap), rather than by score + final.
    ranks: Doubles  # What the list is ordered by; -inf at an empty place.
    scores: Doubles
    finals: Doubles
    caps: Doubles
    parents: Longs
    forks: Longs
    states: Longs


@kernel
def _viterbi(chain: Chain, work: Scratch, n: int) -> float:
    """Write `best` to `work.alpha`, shifted towards zero for precision. Returns the last token's total shift."""
    n_groups = chain.n_groups
    best = work.alpha
    table = work.edges if chain.per_transition else chain.transitions
    total_shift = 0.0
    shift: Any = np.float32(0)
    for t in range(n):
        total_shift += np.float64(shift)
        peak = zeros() + LOWEST
        for group in range(n_groups):
            for lane in range(0, chain.width, LANES):
                # Two running maxima take the sources in turn, so that neither waits for the other.
                value = other = zeros() - math.inf
                if t > 0:
                    source = (t - 1) * chain.stride + group
                    cell = t * chain.edge_step + group * chain.pitch + lane
                    for _ in range(chain.n_labels):
                        value, other = other, maximum(load(table, cell) + best[np.uint64(source)], value)
                        source += n_groups
                        cell += n_groups * chain.pitch
                elif group == chain.start % n_groups:
                    value = load(table, chain.start * chain.pitch + lane)
                value = maximum(value, other) - shift + load(work.nodes, t * chain.width + lane)
                store(best, t * chain.stride + group * chain.n_labels + lane, value)
                peak = maximum(value, peak)
        shift = largest(peak)
    return total_shift


@inline
def _get(paths: PathScratch, k: int) -> Candidate:
    return Candidate(paths.scores[k], paths.finals[k], paths.caps[k], paths.parents[k], paths.forks[k], paths.states[k])


@inline
def _put(paths: PathScratch, k: int, rank: float, path: Candidate) -> None:
    paths.ranks[k] = rank
    paths.scores[k] = path.score
    paths.finals[k] = path.final
    paths.caps[k] = path.cap
    paths.parents[k] = path.parent
    paths.forks[k] = path.fork
    paths.states[k] = path.state


@kernel
def _offer(paths: PathScratch, first_place: int, path: Candidate) -> None:
    """Insert a candidate at or after `first_place`, unless it ranks below all that are there. Scores break ties."""
    rank = min(path.score, path.cap) if paths.mallet_ranking else path.score + path.final
    size = len(paths.ranks)
    place = size
    while place > first_place:
        above = place - 1
        if not (rank > paths.ranks[above] or (rank == paths.ranks[above] and path.score > paths.scores[above])):
            break
        if place < size:
            _put(paths, place, paths.ranks[above], _get(paths, above))
        place = above
    if place < size:
        _put(paths, place, rank, path)


@inline
def _arrival(chain: Chain, work: Scratch, t: int, source: int, label: int) -> Any:
    """The float32 score of the best path that takes `label` from `source` at token t, without the label's own."""
    return work.alpha[np.uint64((t - 1) * chain.stride + source)] + edge_score(chain, work, t, source, label)


@inline
def _trace(chain: Chain, work: Scratch, paths: PathScratch, k: int, labels: Ints, first: int) -> None:
    """Write the labels of candidate k from its fork back, and offer its detours if later places are left."""
    n_groups = chain.n_groups
    last_place = len(paths.ranks) - 1
    path = _get(paths, k)
    ranked_final = 0.0 if paths.mallet_ranking else path.final
    state = signed(path.state)
    for t in range(path.fork, -1, -1):
        group = state // chain.n_labels if n_groups > 1 else 0
        label = state - group * chain.n_labels
        labels[k, first + t] = label
        if t == 0:
            break
        top = np.float32(-math.inf)
        state = source = group
        for _ in range(chain.n_labels):
            arrival = _arrival(chain, work, t, source, label)
            state = source if arrival > top else state
            top = max(top, arrival)
            source += n_groups
        if k < last_place:
            for source in range(group, n_groups * chain.n_labels, n_groups):
                score = path.score + (np.float64(_arrival(chain, work, t, source, label)) - top)
                if score + ranked_final >= paths.ranks[last_place] and source != state and score > -math.inf:
                    _offer(paths, k + 1, Candidate(score, path.final, path.cap, k, t - 1, source))


@kernel
def best_paths(chain: Chain, work: Scratch, n: int, paths: PathScratch, labels: Ints, first: int) -> int:
    """Write the k-th best path to `labels[k, first:first + n]`, as many as `paths` holds. Returns how many exist."""
    wanted = len(paths.ranks)
    total_shift = _viterbi(chain, work, n)
    for k in range(wanted):
        paths.ranks[k] = paths.scores[k] = -math.inf
    for state in range(chain.n_groups * chain.n_labels):
        score = total_shift + np.float64(work.alpha[(n - 1) * chain.stride + state])
        final = np.float64(chain.final[state])
        total = score + final
        if total > -math.inf and (paths.mallet_ranking or total >= paths.ranks[wanted - 1]):
            _offer(paths, 0, Candidate(score, final, total, 0, n - 1, state))
    for k in range(wanted):
        if paths.ranks[k] == -math.inf:
            return k
        for t in range(paths.forks[k] + 1, n):
            labels[k, first + t] = labels[paths.parents[k], first + t]
        _trace(chain, work, paths, k, labels, first)
    return wanted
