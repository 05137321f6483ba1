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
from crftag.kernels.crf.tiles import each_tile
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, lanes_from, largest, load, lowest_bit, maximum, signed, store, zeros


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


@inline
def _list_sources(chain: Chain, work: Scratch, t: int) -> int:
    """Write to `work.sources` those that may be some label's best at token t, and return how many there are.

    A source is hopeless if its best transition leaves it behind another's worst. With many labels, most are.
    """
    before = (t - 1) * chain.stride
    assured = zeros() - math.inf
    for lane in range(0, chain.width, LANES):
        assured = maximum(load(work.alpha, before + lane) + load(chain.floors, lane), assured)
    least = max(largest(assured), np.float32(LOWEST))  # Finite, which leaves out the spare lanes.
    count = 0
    for lane in range(0, chain.width, LANES):
        kept = lanes_from(load(work.alpha, before + lane) + load(chain.ceilings, lane), least)
        while kept:
            work.sources[np.uint64(count)] = lane + lowest_bit(kept)
            count += 1
            kept &= kept - np.uint64(1)  # Clears the lowest bit.
    return count


@inline
def _source(chain: Chain, work: Scratch, group: int, k: int) -> int:
    """The k-th source of a group, or of those that `_list_sources` has left."""
    return signed(work.sources[np.uint64(k)]) if len(chain.floors) else group + k * chain.n_groups


@inline
def _step_tile(lane: int, like: Vector, chain: Chain, work: Scratch, t: int, group: int, n_sources: int) -> None:
    """Write the best arrivals at token t in as many of a group's states as `like` has lanes, from `lane` on."""
    table = work.edges if chain.per_transition else chain.transitions
    value = like - math.inf
    for k in range(n_sources):
        source = _source(chain, work, group, k)
        edges = load(table, t * chain.edge_step + source * chain.pitch + lane, like)
        value = maximum(edges + work.alpha[np.uint64((t - 1) * chain.stride + source)], value)
    store(work.alpha, t * chain.stride + group * chain.n_labels + lane, value)


@inline
def _step(chain: Chain, work: Scratch, t: int, group: int) -> None:
    """Write the best arrival at token t in each state of a group, without the label's own score."""
    if t == 0:
        table = work.edges if chain.per_transition else chain.transitions
        handicap = 0.0 if group == chain.start % chain.n_groups else math.inf
        for lane in range(0, chain.width, LANES):
            store(work.alpha, group * chain.n_labels + lane, load(table, chain.start * chain.pitch + lane) - handicap)
        return
    n_sources = _list_sources(chain, work, t) if len(chain.floors) else chain.n_labels
    each_tile(_step_tile, 0, chain.width, (chain, work, t, group, n_sources))


@kernel
def _viterbi(chain: Chain, work: Scratch, n: int) -> float:
    """Write `best` to `work.alpha`, shifted towards zero for precision. Returns the last token's total shift."""
    best = work.alpha
    total_shift = 0.0
    shift: Any = np.float32(0)
    for t in range(n):
        total_shift += np.float64(shift)
        peak = zeros() + LOWEST
        for group in range(chain.n_groups):
            _step(chain, work, t, group)
            here = t * chain.stride + group * chain.n_labels
            for lane in range(0, chain.width, LANES):
                value = load(best, here + lane) - shift + load(work.nodes, t * chain.width + lane)
                store(best, here + lane, value)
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
        state = group
        for rank in range(_list_sources(chain, work, t) if len(chain.floors) else chain.n_labels):
            source = _source(chain, work, group, rank)
            arrival = _arrival(chain, work, t, source, label)
            state = source if arrival > top else state
            top = max(top, arrival)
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
