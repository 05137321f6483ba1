"""Forward-backward. It sees scores, never features.

    alpha[t, (b, y)] = node[t, y] * sum over r in block b's sources of alpha[t - 1, r] * edge[t, r, y]

The usual path works in scaled float32 probabilities, so its loops hold no log or exp. Factors are rounded up to at
least 1e-30, which makes beta an upper bound; whatever rounding adds to or drops from alpha then changes a result by
at most 1e-26 times beta. If beta stays small, the result is proven. If not, the sequence is done again in logs.
"""

import math

import numpy as np

from crftag.kernels.arrays import LANES, Doubles, Floats, Ints
from crftag.kernels.crf.chain import Chain, Scratch, edge_score, fill
from crftag.kernels.crf.row_sums import sum_rows
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import exp, fma, largest, load, maximum, store, total, zeros

_LEAST_MASS = 1e-12
_MOST_BETA = 1e15
_BETA_FLOOR = 1e-30
_MOST_DRIFT = 1e-3
_NEGLIGIBLE = 40.0  # In float64, 1 + exp(-40) is 1.
RUN = 64
"""Tokens over which float32 rounding may add up. Then beta is scaled again, and pair counts join float64 totals."""
LIKELY = 0.2
"""The posterior from which Mallet's `some-dense` gives a transition weights."""


@inline
def _exponentiate(scores: Floats, factors: Floats, first: int, lanes: int) -> float:
    peak = zeros() - 3e38
    for v in range(first, first + lanes, LANES):
        peak = maximum(load(scores, v), peak)
    shift = largest(peak)
    for v in range(first, first + lanes, LANES):
        store(factors, v, exp(load(scores, v) - shift))
    return np.float64(shift)


@inline
def _set_beta(chain: Chain, work: Scratch, t: int, source: Floats, first: int) -> float:
    """Write token t's beta: `source[first:]`, divided so that the marginals sum to 1. Returns the divisor."""
    mass = zeros()
    for v in range(0, chain.stride, LANES):
        mass = fma(load(work.alpha, t * chain.stride + v), load(source, first + v), mass)
    divisor = total(mass)
    for v in range(0, chain.stride, LANES):
        store(work.beta, t * chain.stride + v, load(source, first + v) * (np.float32(1) / divisor))
    return np.float64(divisor)


@kernel
def _forward(chain: Chain, work: Scratch, n: int) -> float:
    """Write the factors and alpha, and the last beta. Returns log Z, or NaN where float32 will not do."""
    n_labels, width, n_blocks, stride, alpha = chain.n_labels, chain.width, chain.n_blocks, chain.stride, work.alpha
    table = work.edge_factors if chain.edge_step else chain.factors
    log_z = chain.final_shift
    for t in range(n):
        shift = _exponentiate(work.nodes, work.node_factors, t * width, width)
        if chain.edge_step:
            shift += _exponentiate(work.edges, table, t * chain.edge_step, chain.edge_step)
        else:
            shift += chain.shift
        work.shifts[t] = shift
        log_z += shift
    inverse, product = np.float32(1), 1.0
    for t in range(n):
        mass = zeros()
        for block in range(n_blocks):
            here = t * stride + block * n_labels
            if t:
                terms = (alpha, (t - 1) * stride + block, n_blocks, table, chain.ramp, 0, n_labels)
                sum_rows(alpha, here, width, terms, t * chain.edge_step + block * chain.pitch)
            else:
                reached = np.float32(block == chain.start % n_blocks)
                for v in range(0, width, LANES):
                    store(alpha, here + v, load(table, chain.start * chain.pitch + v) * reached)
            for v in range(0, width, LANES):
                value = load(alpha, here + v) * (load(work.node_factors, t * width + v) * inverse)
                store(alpha, here + v, value)
                mass += value
        # Each step is scaled by the mass of the one before, so the next step need not wait for the division.
        work.inverses[t] = inverse
        product *= np.float64(inverse)
        if not 1e-200 < product < 1e200:
            log_z -= math.log(product)
            product = 1.0
        inverse = np.float32(1) / total(mass)
        if not inverse < 1 / _LEAST_MASS:
            return math.nan
    end = _set_beta(chain, work, n - 1, chain.final_factors, 0)
    return log_z + math.log(end / product) if end > _LEAST_MASS else math.nan


@inline
def _step_back_by_transition(chain: Chain, work: Scratch, t: int) -> None:
    """Write token t's edge marginals and the beta before it."""
    n_states, block = chain.n_blocks * chain.n_labels, 0
    for row in range(chain.n_rows):
        before, live = (t - 1) * chain.stride + row, t > 0 and row < n_states
        reach = work.alpha[np.uint64(before)] if live else np.float32(t == 0 and row == chain.start)
        at, onward = t * chain.edge_step + row * chain.pitch, zeros()
        for v in range(0, chain.width, LANES):
            value = load(work.edge_factors, at + v) * load(work.carry, block * chain.width + v)
            store(work.edge_marginals, at + v, value * reach)
            onward += value
        if live:
            work.beta[np.uint64(before)] = total(onward)
        block = block + 1 if block + 1 < chain.n_blocks else 0


@kernel
def _backward(chain: Chain, work: Scratch, n: int) -> int:
    """Write beta and the marginals. Returns whether they are proven."""
    n_labels, width, stride = chain.n_labels, chain.width, chain.stride
    peak = zeros()
    for t in range(n - 1, -1, -1):
        if t % RUN == RUN - 1 and not abs(_set_beta(chain, work, t, work.beta, t * stride) - 1) < _MOST_DRIFT:
            peak = zeros() + 2 * _MOST_BETA
        carried = 0 if chain.edge_step else t * width
        for v in range(0, width, LANES):
            marginal = zeros()
            for block in range(chain.n_blocks):
                at = t * stride + block * n_labels + v
                beta = load(work.beta, at)
                peak = maximum(beta, peak)
                marginal = fma(load(work.alpha, at), beta, marginal)
                carry = (beta + _BETA_FLOOR) * work.inverses[t] * load(work.node_factors, t * width + v)
                store(work.carry, carried + block * width + v, carry)
            store(work.marginals, t * width + v, marginal)
        if chain.edge_step:
            _step_back_by_transition(chain, work, t)
        elif t:
            terms = (work.carry, carried, 1, chain.transposed, chain.ramp, 0, n_labels)
            sum_rows(work.beta, (t - 1) * stride, width, terms, 0)
    proven = bool(largest(peak) < _MOST_BETA)
    if not proven:
        fill(work.beta, 0, n * stride, 0.0)  # An infinity left in a spare lane would spoil later sequences.
    return proven


@inline
def _add_scaled(counts: Doubles, to: int, values: Floats, first: int, count: int, scale: float) -> None:
    for k in range(count):
        counts[np.uint64(to + k)] += scale * values[np.uint64(first + k)]


@kernel
def _count(chain: Chain, work: Scratch, n: int, weight: float) -> None:
    """Add `weight` times the expected uses of each cell and final weight to the counts."""
    width, stride, scratch = chain.width, chain.stride, work.node_factors
    if chain.edge_step:
        for t in range(n):
            _add_scaled(work.counts, 0, work.edge_marginals, t * chain.edge_step, chain.edge_step, weight)
    else:
        _add_scaled(work.counts, chain.start * width, work.marginals, 0, width, weight)
        for first in range(1, n, RUN):
            for row in range(chain.n_labels):
                terms = (work.alpha, (first - 1) * stride + row, stride, work.carry, chain.ramp, 0, min(RUN, n - first))
                sum_rows(scratch, 0, width, terms, first * width)
                for v in range(0, width, LANES):
                    store(scratch, v, load(scratch, v) * load(chain.factors, row * width + v))
                _add_scaled(work.counts, row * width, scratch, 0, width, weight)
    for state in range(chain.n_blocks * chain.n_labels):
        last = (n - 1) * stride + state
        work.counts[len(chain.transitions) + state] += weight * (work.alpha[last] * work.beta[last])


@inline
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log(1 + math.exp(low - high)) if low > high - _NEGLIGIBLE else high


@inline
def _score(chain: Chain, work: Scratch, t: int, row: int, label: int) -> float:
    return np.float64(edge_score(chain, work, t, row, label)) + np.float64(work.nodes[t * chain.width + label])


@kernel
def _log_step(chain: Chain, work: Scratch, t: int, mask: Floats, previous: int, here: int) -> None:
    """Take `log_alpha` from the run at `previous` to the run at `here`, over token t. An empty mask allows all."""
    fill(work.log_alpha, here, here + chain.stride, -math.inf)
    for row in range(0 if t else chain.start, chain.n_blocks * chain.n_labels if t else chain.start + 1):
        before = work.log_alpha[previous + row] if t else 0.0
        if before > -math.inf:
            block = here + row % chain.n_blocks * chain.n_labels
            for label in range(chain.n_labels):
                if len(mask) == 0 or mask[label] > -math.inf:
                    reach = before + _score(chain, work, t, row, label)
                    work.log_alpha[block + label] = _log_add(work.log_alpha[block + label], reach)


@kernel
def forward_backward_in_logs(chain: Chain, work: Scratch, n: int, weight: float) -> float:
    """`forward_backward` in float64 logs. Terms are added in Mallet's order, so that they round as Mallet's do."""
    n_labels, n_states, stride = chain.n_labels, chain.n_blocks * chain.n_labels, chain.stride
    log_alpha, log_beta, last = work.log_alpha, work.log_beta, (n - 1) * chain.stride
    for t in range(n):
        _log_step(chain, work, t, work.nodes[:0], (t - 1) * stride, t * stride)
    log_z = -math.inf
    for state in range(n_states):
        log_beta[last + state] = chain.final[state]
        log_z = _log_add(log_z, log_alpha[last + state] + log_beta[last + state])
    work.inverses[0] = 0  # Tells `window_probability` that the logs are the ones to read.
    fill(work.marginals, 0, n * chain.width, 0.0)
    fill(work.edge_marginals, 0, n * chain.edge_step, 0.0)
    if log_z == -math.inf:
        return log_z
    for state in range(n_states):
        ending = math.exp(log_alpha[last + state] + log_beta[last + state] - log_z)
        work.counts[len(chain.transitions) + state] += weight * ending
    for t in range(n - 1, -1, -1):
        for row in range(0 if t else chain.start, n_states if t else chain.start + 1):
            before, onward = log_alpha[(t - 1) * stride + row] if t else 0.0, -math.inf
            for label in range(n_labels):
                score = _score(chain, work, t, row, label)
                after = log_beta[t * stride + row % chain.n_blocks * n_labels + label]
                onward = _log_add(onward, after + score)
                if before + score + after - log_z < -3 * _NEGLIGIBLE:
                    continue  # It would be 0 in float32.
                marginal = math.exp(before + score + after - log_z)
                work.marginals[t * chain.width + label] += marginal
                work.counts[row * chain.pitch + label] += weight * marginal
                if chain.edge_step:  # Rounding to float32 must not lift it over LIKELY.
                    kept = min(marginal, LIKELY - 1e-7) if marginal < LIKELY else marginal
                    work.edge_marginals[t * chain.edge_step + row * chain.pitch + label] = kept
            if t:
                log_beta[(t - 1) * stride + row] = onward
    return log_z


@inline
def forward_backward(chain: Chain, work: Scratch, n: int, weight: float) -> float:
    """Write the marginals of `n` scored tokens, add `weight` times the expected counts, and return log Z.

    log Z is -inf if no path exists.
    """
    log_z = _forward(chain, work, n)
    if math.isnan(log_z) or not _backward(chain, work, n):
        return forward_backward_in_logs(chain, work, n, weight)
    if weight:
        _count(chain, work, n, weight)
    return log_z


@kernel
def window_probability(chain: Chain, work: Scratch, log_z: float, first: int, rows: Floats, choices: Ints) -> float:
    """After `forward_backward`: the probability that the tokens from `first` on obey the masks in `choices`."""
    n_states, stride, width = chain.n_blocks * chain.n_labels, chain.stride, chain.width
    scaled, last = work.inverses[0] > 0, first + len(choices) - 1
    here, spare = len(work.log_alpha) - stride, len(work.log_alpha) - 2 * stride  # Two runs past the last token's.
    for state in range(n_states):
        at = first * stride + state
        if rows[choices[0] * width + state % chain.n_labels] == -math.inf:
            work.log_alpha[here + state] = -math.inf
        else:
            work.log_alpha[here + state] = math.log(np.float64(work.alpha[at])) if scaled else work.log_alpha[at]
    offset, probability = 0.0 if scaled else -log_z, 0.0
    for t in range(first + 1, last + 1):
        _log_step(chain, work, t, rows[choices[t - first] * width :], here, spare)
        here, spare = spare, here
        if scaled:
            offset += math.log(np.float64(work.inverses[t])) - work.shifts[t]
    for state in range(n_states):
        at, reach = last * stride + state, work.log_alpha[here + state] + offset
        if reach > -math.inf:
            probability += math.exp(reach + (math.log(np.float64(work.beta[at])) if scaled else work.log_beta[at]))
    return min(probability, 1.0)
