"""Forward-backward in scaled float32 probabilities: the usual pass, whose loops hold no log or exp.

Scores are shifted so that each token's largest factor is 1, and factors are rounded up to at least 1e-30, which makes
beta an upper bound. Alpha loses what falls under 1e-38, and is then scaled by at most 1e12. So whatever rounding adds
to or drops from alpha changes a result by at most 1e-26 times beta. If beta stays small, the result is proven.
"""

import math

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Floats
from crftag.kernels.crf.chain import Chain, Scratch, fill
from crftag.kernels.crf.row_sums import Coefficients, TableRows, sum_rows
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import exp, fma, largest, load, maximum, store, total, zeros

LOWEST = -3e38
"""Where a search for the largest score starts. Unlike -inf, it can be subtracted from -inf."""
RUN = 64
"""Tokens over which float32 rounding may add up. Then beta is scaled again, and pair counts join float64 totals."""

LEAST_MASS = 1e-12  # Of a token's alpha. With the next, it holds each error under 1e-11.
MOST_BETA = 1e15
BETA_FLOOR = 1e-30  # Added at each step, to make up for what beta itself loses to underflow.
_MOST_DRIFT = 1e-3  # Of the marginals' sum from 1 after a RUN. Rounding alone gives far less.
MOST_PRODUCT = 1e200  # Of the scales. One more cannot overflow, so few tokens need a log.


@inline
def _exponentiate(scores: Floats, factors: Floats, first: int, lanes: int, power: float) -> float:
    """Write `exp(score - shift) ** power` for `lanes` scores from `first` on. Returns the shift: their largest."""
    peak = zeros() + LOWEST
    for at in range(first, first + lanes, LANES):
        peak = maximum(load(scores, at), peak)
    shift = largest(peak)
    for at in range(first, first + lanes, LANES):
        store(factors, at, exp((load(scores, at) - shift) * np.float32(power)))
    return np.float64(shift)


@inline
def set_factors(chain: Chain, work: Scratch, n: int, power: float) -> float:
    """Write `node_factors` and `edge_factors`, raised to `power`, and `shifts`. Returns all that was shifted away."""
    shifted = chain.final_shift
    for t in range(n):
        shift = _exponentiate(work.nodes, work.node_factors, t * chain.width, chain.width, power)
        if chain.per_transition:
            shift += _exponentiate(work.edges, work.edge_factors, t * chain.edge_step, chain.edge_step, power)
        else:
            shift += chain.shift
        work.shifts[t] = shift
        shifted += shift
    return shifted


@inline
def _set_beta(chain: Chain, work: Scratch, t: int, unscaled: Floats, first: int) -> float:
    """Write token t's beta: `unscaled[first:]`, divided so that the marginals sum to 1. Returns the divisor."""
    mass = zeros()
    for lane in range(0, chain.stride, LANES):
        mass = fma(load(work.alpha, t * chain.stride + lane), load(unscaled, first + lane), mass)
    divisor = total(mass)
    for lane in range(0, chain.stride, LANES):
        store(work.beta, t * chain.stride + lane, load(unscaled, first + lane) * (np.float32(1) / divisor))
    return np.float64(divisor)


@kernel
def _forward(chain: Chain, work: Scratch, n: int) -> float:
    """Write the factors, alpha, the scales and the last beta. Returns log Z, or NaN where float32 will not do.

    Each token is scaled by the mass of the one before it, so that the next need not wait for the division.
    """
    width = chain.width
    alpha = work.alpha
    table = work.edge_factors if chain.per_transition else chain.factors
    log_z = set_factors(chain, work, n, 1.0)
    scale = np.float32(1)
    product = np.float64(1)  # Of the scales that `log_z` does not yet allow for.
    for t in range(n):
        mass = zeros()
        for group in range(chain.n_groups):
            here = t * chain.stride + group * chain.n_labels
            if t > 0:
                previous = Coefficients(alpha, (t - 1) * chain.stride + group, chain.n_groups)
                first_cell = t * chain.edge_step + group * chain.pitch
                edges = TableRows(table, first_cell, chain.source_offsets, 0, chain.n_labels)
                sum_rows(alpha, here, width, previous, edges)
            else:
                reached = np.float32(group == chain.start % chain.n_groups)
                for lane in range(0, width, LANES):
                    store(alpha, here + lane, load(table, chain.start * chain.pitch + lane) * reached)
            for lane in range(0, width, LANES):
                value = load(alpha, here + lane) * (load(work.node_factors, t * width + lane) * scale)
                store(alpha, here + lane, value)
                mass += value
        work.scales[t] = scale
        product *= np.float64(scale)
        if not 1 / MOST_PRODUCT < product < MOST_PRODUCT:
            log_z -= math.log(product)
            product = np.float64(1)
        scale = np.float32(1) / total(mass)
        if not scale < 1 / LEAST_MASS:
            return math.nan
    ending = _set_beta(chain, work, n - 1, chain.final_factors, 0)
    return log_z + math.log(ending / product) if ending > LEAST_MASS else math.nan


@inline
def _step_back_per_transition(chain: Chain, work: Scratch, t: int) -> None:
    """From token t's carry, write its edge marginals and the beta before it."""
    n_states = chain.n_groups * chain.n_labels
    group = 0  # source % n_groups, without the division.
    for source in range(chain.n_sources):
        before = (t - 1) * chain.stride + source
        has_alpha = t > 0 and source < n_states
        reach = work.alpha[np.uint64(before)] if has_alpha else np.float32(t == 0 and source == chain.start)
        first_cell = t * chain.edge_step + source * chain.pitch
        onward = zeros()
        for lane in range(0, chain.width, LANES):
            value = load(work.edge_factors, first_cell + lane) * load(work.carry, group * chain.width + lane)
            store(work.edge_marginals, first_cell + lane, value * reach)
            onward += value
        if has_alpha:
            work.beta[np.uint64(before)] = total(onward)
        group = group + 1 if group + 1 < chain.n_groups else 0


@kernel
def _backward(chain: Chain, work: Scratch, n: int) -> int:
    """Write beta, the carry and the marginals. Returns whether they are proven."""
    width = chain.width
    stride = chain.stride
    steady = True
    peak = zeros()
    for t in range(n - 1, -1, -1):
        if t % RUN == RUN - 1:
            drift = abs(_set_beta(chain, work, t, work.beta, t * stride) - 1)
            if not drift < _MOST_DRIFT:
                steady = False
        first_carry = 0 if chain.per_transition else t * width
        for lane in range(0, width, LANES):
            marginal = zeros()
            for group in range(chain.n_groups):
                at = t * stride + group * chain.n_labels + lane
                beta = load(work.beta, at)
                peak = maximum(beta, peak)
                marginal = fma(load(work.alpha, at), beta, marginal)
                carry = (beta + BETA_FLOOR) * work.scales[t] * load(work.node_factors, t * width + lane)
                store(work.carry, first_carry + group * width + lane, carry)
            store(work.marginals, t * width + lane, marginal)
        if chain.per_transition:
            _step_back_per_transition(chain, work, t)
        elif t > 0:
            edges = TableRows(chain.transposed, 0, chain.source_offsets, 0, chain.n_labels)
            sum_rows(work.beta, (t - 1) * stride, width, Coefficients(work.carry, first_carry, 1), edges)
    proven = steady and bool(largest(peak) < MOST_BETA)
    if not proven:
        fill(work.beta, 0, n * stride, 0.0)  # An infinity left in a spare lane would spoil later sequences.
    return proven


@inline
def add_scaled(counts: Doubles, to: int, values: Floats, first: int, count: int, scale: float) -> None:
    """counts[to:to + count] += scale * values[first:first + count]."""
    for k in range(count):
        counts[np.uint64(to + k)] += scale * np.float64(values[np.uint64(first + k)])


@kernel
def _count(chain: Chain, work: Scratch, n: int, weight: float) -> None:
    """Add `weight` times the expected uses of each cell and final weight to the counts. Spoils `node_factors`.

    Per label, cell (r, y) is used factors[r, y] * (the sum over t of alpha[t - 1, r] * carry[t, y]) times.
    """
    width = chain.width
    stride = chain.stride
    if chain.per_transition:
        for t in range(n):
            add_scaled(work.counts, 0, work.edge_marginals, t * chain.edge_step, chain.edge_step, weight)
    else:
        add_scaled(work.counts, chain.start * width, work.marginals, 0, width, weight)
        uses = work.node_factors
        for first in range(1, n, RUN):
            carries = TableRows(work.carry, first * width, chain.source_offsets, 0, min(RUN, n - first))
            for source in range(chain.n_labels):
                sum_rows(uses, 0, width, Coefficients(work.alpha, (first - 1) * stride + source, stride), carries)
                for lane in range(0, width, LANES):
                    store(uses, lane, load(uses, lane) * load(chain.factors, source * width + lane))
                add_scaled(work.counts, source * width, uses, 0, width, weight)
    for state in range(chain.n_groups * chain.n_labels):
        last = (n - 1) * stride + state
        work.counts[len(chain.transitions) + state] += weight * np.float64(work.alpha[last] * work.beta[last])


@inline
def sum_in_float32(chain: Chain, work: Scratch, n: int, weight: float) -> float:
    """`forward_backward`, or NaN and no change to the counts where the result is not proven."""
    log_z = _forward(chain, work, n)
    if math.isnan(log_z) or not _backward(chain, work, n):
        return math.nan
    if weight:
        _count(chain, work, n, weight)
    return log_z
