"""The gradient of many sequences at once, with one sequence in each lane.

This is the recurrence of `forward_backward`, with the scaling and the proof of `sums_float32`. There a vector holds
one token's labels, so a step pays for spare lanes, for forbidden transitions and for waiting on the step before. Here
a vector holds one label of BUNDLE sequences, so transitions can be a plain list of arcs, and none of that is paid.

A weight set of the highest order belongs to one arc, and any other to some states. With many labels, most pairs have
no weight. They share one factor, which is applied to the sum over all sources, and only the others are arcs.
"""

import math
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Floats, Longs, UInts
from crftag.kernels.crf.chain import Chain, fill
from crftag.kernels.crf.decode import Batch, add_up_sequence
from crftag.kernels.crf.gradient import Targets, batch_gradient, spread_sequence
from crftag.kernels.crf.sums_float32 import BETA_FLOOR, LEAST_MASS, LOWEST, MOST_BETA, MOST_PRODUCT
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, exp, fma, load, maximum, signed, store, total, transpose, zeros

BUNDLE = 16
NOBODY = -1
"""In a bundle, in place of a sequence."""

_MOST_SHARED = 1e3  # Times a probability. An arc that cancels more of the shared factor leaves too few digits.


class Arcs(NamedTuple):
    """The transitions, in order of the state at one end. States and channels are given times BUNDLE."""

    starts: UInts  # [state + 1]: each one's first arc.
    states: UInts  # [arc]: the state at its other end.
    channels: UInts  # [arc]: its channel, less `first_arc_channel`.
    factors: Floats  # [arc]: its cell's factor, less its target's share.


class ArcGraph(NamedTuple):
    """A chain as arcs. The channel `n_channels` scores 0, and stands for a weight set that has no features."""

    entering: Arcs
    leaving: Arcs
    cells: UInts  # [leaving arc]
    shares: Floats  # [state]: the factor that it gets from every source, besides its arcs.
    state_channels: UInts  # [state, order]: the channels that add to its score.
    cell_channels: UInts  # [cell]: the channel that adds to its score. Empty if no arc has one.
    first_arc_channel: int
    n_arc_channels: int  # From there on, with the one that scores 0. If no arc has a channel, 0.


class BundleScratch(NamedTuple):
    """Buffers for one bundle at a time. All but the first end in [lane]."""

    scores: Floats  # [lane, step, channel]: the scores, and later the residuals.
    lengths: Floats
    copies: Floats
    step_scores: Floats  # [channel + 1]
    step_residuals: Floats  # [channel + 1]
    state_factors: Floats  # [step, state]
    arc_factors: Floats  # [step, arc channel]
    shifts: Floats  # [step]: what was taken from the scores before exp.
    scales: Floats  # [step]: what alpha was multiplied by.
    masses: Floats  # [step]: what beta was divided by. At a lane's last step, that is the last factor of Z.
    alpha: Floats  # [step + 1, source]. The first is the start.
    beta: Floats  # [source]
    carry: Floats  # [state]
    uses: Floats  # [leaving arc, then state]: the expected uses of an arc over its factor, and of a final weight.
    doubts: Floats  # The sum of all beta, and then the largest sum over the shared factor.


@inline
def _lanes(array: Floats, row: int) -> Vector:
    return load(array, row * BUNDLE, zeros(BUNDLE))


@inline
def _exponentiate(scores: Floats, first: int, count: int, factors: Floats, to: int) -> Vector:
    """Write exp(score - shift) for `count` rows. Returns the shift: each lane's largest score."""
    shift = zeros(BUNDLE) + LOWEST
    for row in range(count):
        shift = maximum(_lanes(scores, first + row), shift)
    for row in range(count):
        store(factors, (to + row) * BUNDLE, exp(_lanes(scores, first + row) - shift))
    return shift


@inline
def _set_factors(chain: Chain, graph: ArcGraph, work: BundleScratch, n: int, t: int) -> None:
    """Write the factors and the shifts of step t of `n`."""
    n_states = len(graph.shares)
    lane_pitch = n * chain.n_channels
    for channel in range(0, chain.n_channels, LANES):
        for lane in range(0, BUNDLE, LANES):
            at = lane * lane_pitch + t * chain.n_channels + channel
            transpose(work.scores, at, lane_pitch, work.step_scores, channel * BUNDLE + lane, BUNDLE)
    for state in range(n_states):
        score = zeros(BUNDLE)
        for order in range(graph.state_channels.shape[1]):
            score += _lanes(work.step_scores, graph.state_channels[np.uint64(state), np.uint64(order)])
        store(work.state_factors, (t * n_states + state) * BUNDLE, score)
    shift = _exponentiate(work.state_factors, t * n_states, n_states, work.state_factors, t * n_states)
    count = graph.n_arc_channels
    if count:
        shift += _exponentiate(work.step_scores, graph.first_arc_channel, count, work.arc_factors, t * count)
    store(work.shifts, t * BUNDLE, shift)


@inline
def _across(graph: ArcGraph, arcs: Arcs, arc: int, values: Floats, arc_factors: Floats) -> Vector:
    """The value at an arc's other end, times the factor of its channel."""
    value = load(values, signed(arcs.states[np.uint64(arc)]), zeros(BUNDLE))
    if graph.n_arc_channels:
        value *= load(arc_factors, signed(arcs.channels[np.uint64(arc)]), value)
    return value


@inline
def _add_entering(graph: ArcGraph, arc: int, alpha: Floats, arc_factors: Floats, so_far: Vector) -> Vector:
    arcs = graph.entering
    return fma(arcs.factors[np.uint64(arc)], _across(graph, arcs, arc, alpha, arc_factors), so_far)


@inline
def _arriving(graph: ArcGraph, state: int, alpha: Floats, arc_factors: Floats) -> Vector:
    """The sum over a state's entering arcs. Two sums take them in turn, so that neither waits for the other."""
    arc = signed(graph.entering.starts[np.uint64(state)])
    last = signed(graph.entering.starts[np.uint64(state + 1)]) - 1
    even = odd = zeros(BUNDLE)
    while arc < last:
        even = _add_entering(graph, arc, alpha, arc_factors, even)
        odd = _add_entering(graph, arc + 1, alpha, arc_factors, odd)
        arc += 2
    if arc == last:
        even = _add_entering(graph, arc, alpha, arc_factors, even)
    return even + odd


@kernel
def _forward(chain: Chain, graph: ArcGraph, work: BundleScratch, n: int) -> None:
    """Write the factors, alpha and the scales."""
    n_states = len(graph.shares)
    fill(work.step_scores, chain.n_channels * BUNDLE, (chain.n_channels + 1) * BUNDLE, 0.0)
    fill(work.alpha, 0, chain.n_sources * BUNDLE, 0.0)
    mass = zeros(BUNDLE) + 1
    store(work.alpha, chain.start * BUNDLE, mass)
    for t in range(n):
        _set_factors(chain, graph, work, n, t)
        previous = work.alpha[t * chain.n_sources * BUNDLE :]
        alpha = previous[chain.n_sources * BUNDLE :]
        arc_factors = work.arc_factors[t * graph.n_arc_channels * BUNDLE :]
        scale = 1 / maximum(LEAST_MASS / 2, mass)  # Finite even in a lane that has ended.
        store(work.scales, t * BUNDLE, scale)
        mass = zeros(BUNDLE)
        for state in range(n_states):
            reach = _arriving(graph, state, previous, arc_factors)
            value = fma(reach, scale, graph.shares[state]) * _lanes(work.state_factors, t * n_states + state)
            store(alpha, state * BUNDLE, value)
            mass += value
        for start in range(n_states, chain.n_sources):
            store(alpha, start * BUNDLE, zeros(BUNDLE))


@inline
def _has_step(work: BundleScratch, t: int) -> Vector:
    """1 in each lane whose sequence has a token t, and 0 in the others."""
    left = _lanes(work.lengths, 0) - t
    return maximum(left, 0) - maximum(left - 1, 0)


@inline
def _add_to(array: Floats, row: int, amounts: Vector) -> None:
    store(array, row * BUNDLE, _lanes(array, row) + amounts)


@inline
def _weigh_states(chain: Chain, graph: ArcGraph, work: BundleScratch, t: int) -> Vector:
    """From step t's beta, write its carry and its states' residuals. Returns the carry's sum over the shares."""
    n_states = len(graph.shares)
    alpha = work.alpha[(t + 1) * chain.n_sources * BUNDLE :]
    is_live = _has_step(work, t)
    is_last = is_live - _has_step(work, t + 1)
    mass = zeros(BUNDLE)
    for state in range(n_states):
        beta = fma(chain.final_factors[state], is_last, _lanes(work.beta, state))
        store(work.beta, state * BUNDLE, beta)
        mass = fma(_lanes(alpha, state), beta, mass)
    store(work.masses, t * BUNDLE, mass)

    inverse = is_live / maximum(LEAST_MASS / 2, mass)
    scale = _lanes(work.scales, t)
    all_beta = zeros(BUNDLE)
    shared = zeros(BUNDLE)
    fill(work.step_residuals, 0, graph.first_arc_channel * BUNDLE, 0.0)
    for state in range(n_states):
        beta = _lanes(work.beta, state) * inverse
        all_beta += beta
        marginal = _lanes(alpha, state) * beta * _lanes(work.copies, 0)
        for order in range(graph.state_channels.shape[1]):
            _add_to(work.step_residuals, graph.state_channels[np.uint64(state), np.uint64(order)], marginal)
        _add_to(work.uses, len(graph.cells) + state, marginal * is_last)
        carry = fma(BETA_FLOOR, is_live, beta) * scale * _lanes(work.state_factors, t * n_states + state)
        store(work.carry, state * BUNDLE, carry)
        shared = fma(graph.shares[state], carry, shared)
    _add_to(work.doubts, 0, all_beta)
    store(work.doubts, BUNDLE, maximum(shared / scale, _lanes(work.doubts, 1)))
    return shared


@inline
def _add_leaving(
    graph: ArcGraph, work: BundleScratch, arc: int, reach: Vector, arc_factors: Floats, so_far: Vector
) -> Vector:
    """Add an arc's part of its source's beta. Also write its uses and residuals, given the source's alpha."""
    arcs = graph.leaving
    value = _across(graph, arcs, arc, work.carry, arc_factors)
    factor = arcs.factors[np.uint64(arc)]
    store(work.uses, arc * BUNDLE, fma(reach, value, _lanes(work.uses, arc)))
    if graph.n_arc_channels:
        at = graph.first_arc_channel * BUNDLE + signed(arcs.channels[np.uint64(arc)])
        store(work.step_residuals, at, reach * value * factor)
    return fma(factor, value, so_far)


@kernel
def _backward(chain: Chain, graph: ArcGraph, work: BundleScratch, n: int) -> None:
    """Write the uses and the doubts, and the marginals of the channels in place of their scores."""
    arcs = graph.leaving
    lane_pitch = n * chain.n_channels
    fill(work.step_residuals, 0, len(work.step_residuals), 0.0)
    fill(work.beta, 0, len(work.beta), 0.0)
    fill(work.uses, 0, len(work.uses), 0.0)
    fill(work.doubts, 0, len(work.doubts), 0.0)
    for t in range(n - 1, -1, -1):
        shared = _weigh_states(chain, graph, work, t)
        arc_factors = work.arc_factors[t * graph.n_arc_channels * BUNDLE :]
        for source in range(chain.n_sources if t == 0 else len(graph.shares)):
            reach = _lanes(work.alpha, t * chain.n_sources + source) * _lanes(work.copies, 0)
            arc = signed(arcs.starts[np.uint64(source)])
            last = signed(arcs.starts[np.uint64(source + 1)]) - 1
            even = shared
            odd = zeros(BUNDLE)
            while arc < last:
                even = _add_leaving(graph, work, arc, reach, arc_factors, even)
                odd = _add_leaving(graph, work, arc + 1, reach, arc_factors, odd)
                arc += 2
            if arc == last:
                even = _add_leaving(graph, work, arc, reach, arc_factors, even)
            store(work.beta, source * BUNDLE, even + odd)
        for channel in range(0, chain.n_channels, LANES):
            for lane in range(0, BUNDLE, LANES):
                at = lane * lane_pitch + t * chain.n_channels + channel
                transpose(work.step_residuals, channel * BUNDLE + lane, BUNDLE, work.scores, at, lane_pitch)


@inline
def _log_z(chain: Chain, work: BundleScratch, lane: int, length: int) -> float:
    """A lane's log Z, or NaN where it is not proven."""
    ending = np.float64(work.masses[(length - 1) * BUNDLE + lane])
    proven = ending > LEAST_MASS and work.doubts[lane] < MOST_BETA and work.doubts[BUNDLE + lane] < _MOST_SHARED
    log_z = chain.final_shift + length * chain.shift
    product = 1.0  # Of the scales that `log_z` does not yet allow for.
    for t in range(length):
        scale = work.scales[np.uint64(t * BUNDLE + lane)]
        proven &= scale < 1 / LEAST_MASS
        log_z += work.shifts[np.uint64(t * BUNDLE + lane)]
        product *= scale
        if not 1 / MOST_PRODUCT < product < MOST_PRODUCT:
            log_z -= math.log(product)
            product = 1.0
    return float(log_z + math.log(ending / product)) if proven else math.nan


@inline
def _gold_step(chain: Chain, targets: Targets, token: int, source: int) -> tuple[int, int]:
    """The cell of a token's gold transition, and the state that it leads to."""
    label = signed(targets.gold[np.uint64(token)])
    group = source % chain.n_groups if chain.n_groups > 1 else 0
    return source * chain.pitch + label, group * chain.n_labels + label


@inline
def _n_orders(graph: ArcGraph) -> int:
    return signed(graph.state_channels.shape[1] + (graph.n_arc_channels > 0))


@inline
def _channel(graph: ArcGraph, cell: int, state: int, order: int) -> int:
    """The channel of one order for the transition in a cell, which leads to a state."""
    if order < graph.state_channels.shape[1]:
        return signed(graph.state_channels[np.uint64(state), np.uint64(order)])
    return signed(graph.cell_channels[np.uint64(cell)])


@inline
def _gold_score(batch: Batch, graph: ArcGraph, targets: Targets, s: int, scores: Floats) -> float:
    """That of sequence s, given its `scores[token, channel]`."""
    chain = batch.chain
    first = batch.sequence_starts[s]
    state = chain.start
    score = 0.0
    for t in range(batch.sequence_starts[s + 1] - first):
        cell, state = _gold_step(chain, targets, first + t, state)
        own = chain.rounded[np.uint64(cell)]
        for order in range(_n_orders(graph)):
            channel = _channel(graph, cell, state, order)
            if channel < chain.n_channels:
                own += scores[np.uint64(t * chain.n_channels + channel)]
        score += own
    return float(score + chain.rounded[len(chain.transitions) + state])


@inline
def _subtract_gold(batch: Batch, graph: ArcGraph, targets: Targets, s: int, residuals: Floats) -> None:
    """Take the gold path of sequence s from the counts and from its `residuals[token, channel]`."""
    chain = batch.chain
    first = batch.sequence_starts[s]
    copies = targets.copies[s]
    state = chain.start
    for t in range(batch.sequence_starts[s + 1] - first):
        cell, state = _gold_step(chain, targets, first + t, state)
        batch.work.counts[np.uint64(cell)] -= copies
        for order in range(_n_orders(graph)):
            channel = _channel(graph, cell, state, order)
            if channel < chain.n_channels:
                residuals[np.uint64(t * chain.n_channels + channel)] -= copies
    batch.work.counts[len(chain.transitions) + state] -= copies


@inline
def _count(batch: Batch, graph: ArcGraph, work: BundleScratch) -> None:
    """Add the uses in all lanes to the counts."""
    counts = batch.work.counts
    for arc in range(len(graph.cells)):
        cell = graph.cells[arc]
        counts[cell] += np.float64(total(_lanes(work.uses, arc))) * batch.chain.factors[cell]
    for state in range(len(graph.shares)):
        counts[len(batch.chain.transitions) + state] += total(_lanes(work.uses, len(graph.cells) + state))


@kernel
def bundle_gradient(
    batch: Batch,
    graph: ArcGraph,
    work: BundleScratch,
    bundles: Longs,
    targets: Targets,
    gradient: Floats,
    losses: Doubles,
) -> None:
    """`batch_gradient`, with the fully labelled sequences `bundles[bundle, lane]` together, longest first.

    The others go alone, as do those whose results are not proven.
    """
    chain = batch.chain
    starts = batch.sequence_starts
    for b in range(len(bundles)):
        n = starts[bundles[b, 0] + 1] - starts[bundles[b, 0]]
        lane_pitch = n * chain.n_channels
        for lane in range(BUNDLE):
            s = bundles[b, lane]
            scores = work.scores[lane * lane_pitch :]
            length = 0
            work.copies[lane] = 0
            if s != NOBODY:
                length = add_up_sequence(batch, s, scores)
                work.copies[lane] = targets.copies[s]
                losses[s] = -_gold_score(batch, graph, targets, s, scores)
            work.lengths[lane] = length
            fill(scores, length * chain.n_channels, lane_pitch, 0.0)
        _forward(chain, graph, work, n)
        _backward(chain, graph, work, n)
        for lane in range(BUNDLE):
            s = bundles[b, lane]
            if s == NOBODY:
                break
            copies = np.float64(targets.copies[s])
            losses[s] = copies * (losses[s] + _log_z(chain, work, lane, starts[s + 1] - starts[s]))
            if math.isnan(losses[s]):
                for at in range(lane, len(work.uses), BUNDLE):
                    work.uses[at] = 0
            else:
                residuals = work.scores[lane * lane_pitch :]
                _subtract_gold(batch, graph, targets, s, residuals)
                spread_sequence(batch, s, residuals, gradient)
        _count(batch, graph, work)
    batch_gradient(batch, targets, 0, gradient, losses)
