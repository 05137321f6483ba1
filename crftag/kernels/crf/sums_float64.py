"""Forward-backward in scaled float64 probabilities, for scores that lie too far apart for float32.

That is common once a model is sure of itself: float32 gives up if the likely paths take a step that scores about 28
less than the best label and the best transition together. This pass goes on to 250 or more.

The proof is that of `sums_float32`. Factors are rounded up to at least 1e-240, and each token's alpha is scaled to sum
to 1, so rounding changes a result by at most 1e-240 times beta times that scale.
"""

import math

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.kernels.crf.chain import Chain, Scratch, fill
from crftag.kernels.crf.row_sums import Coefficients, WideRows, sum_wide_rows
from crftag.kernels.crf.sums_float32 import add_scaled, set_factors
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import EXP_FLOOR

_ROOT = 8
"""Factors are kept as eighth roots, which fit float32, so that its quick exp serves here too."""
WIDE_EXP_FLOOR = _ROOT * EXP_FLOOR

_MOST_GAIN = 1e220  # Of a scale, or beta times a scale. It holds each error under 1e-20.
_BETA_FLOOR = 1e-300  # Added at each step, to make up for what beta itself loses to underflow.
_MOST_PRODUCT = 1e80  # Of the scales. One more cannot overflow, so few tokens need a log.


@inline
def _factor(roots: Floats, at: int) -> float:
    root = np.float64(roots[np.uint64(at)])
    square = root * root
    fourth_power = square * square
    return fourth_power * fourth_power


@inline
def _widen_cells(chain: Chain, work: Scratch, t: int) -> None:
    """Write the factors of token t's own cells, if it has any, to `wide_cells`."""
    for cell in range(chain.edge_step):
        work.wide_cells[np.uint64(cell)] = _factor(work.edge_factors, t * chain.edge_step + cell)


@kernel
def _forward(chain: Chain, work: Scratch, n: int) -> float:
    """Write the factors, alpha, the scales and the last beta. Returns log Z, or NaN where float64 will not do."""
    pitch = chain.pitch
    n_lanes = chain.n_groups * pitch
    alpha = work.wide_alpha
    table = work.wide_cells if chain.per_transition else chain.wide_factors
    log_z = set_factors(chain, work, n, 1 / _ROOT)
    product = 1.0  # Of the scales that `log_z` does not yet allow for.
    for t in range(n):
        _widen_cells(chain, work, t)
        for group in range(chain.n_groups):
            here = t * chain.stride + group * pitch
            if t > 0:
                previous = Coefficients(alpha, (t - 1) * chain.stride + group, chain.n_groups)
                sum_wide_rows(alpha, here, pitch, previous, WideRows(table, group * pitch, n_lanes, chain.n_labels))
            else:
                reached = group == chain.start % chain.n_groups
                for label in range(pitch):
                    alpha[np.uint64(here + label)] = table[np.uint64(chain.start * pitch + label)] if reached else 0.0
            for label in range(pitch):
                alpha[np.uint64(here + label)] *= _factor(work.node_factors, t * chain.width + label)
        mass = np.float64(0)
        for state in range(chain.n_groups * chain.n_labels):
            mass += alpha[np.uint64(t * chain.stride + state)]
        if not mass > 1 / _MOST_GAIN:
            return math.nan
        scale = work.wide_scales[t] = 1 / mass
        for state in range(n_lanes):
            alpha[np.uint64(t * chain.stride + state)] *= scale
        product *= scale
        if not 1 / _MOST_PRODUCT < product < _MOST_PRODUCT:
            log_z -= math.log(product)
            product = 1.0
    last = (n - 1) * chain.stride
    ending = 0.0
    for state in range(n_lanes):
        ending += alpha[last + state] * chain.wide_final_factors[state]
    if not ending > 1 / _MOST_GAIN:
        return math.nan
    for state in range(n_lanes):
        work.wide_beta[last + state] = chain.wide_final_factors[state] / ending
    return log_z + math.log(ending / product)


@inline
def _step_back_per_transition(chain: Chain, work: Scratch, t: int) -> None:
    """From token t's carry, write its edge marginals and the beta before it."""
    n_states = chain.n_groups * chain.n_labels
    _widen_cells(chain, work, t)
    fill(work.edge_marginals, t * chain.edge_step, (t + 1) * chain.edge_step, 0.0)
    for source in range(0 if t > 0 else chain.start, n_states if t > 0 else chain.start + 1):
        before = (t - 1) * chain.stride + source
        reach = work.wide_alpha[before] if t > 0 else 1.0
        first_carry = t * chain.stride + source % chain.n_groups * chain.n_labels
        onward = 0.0
        for label in range(chain.n_labels):
            cell = source * chain.pitch + label
            value = work.wide_cells[np.uint64(cell)] * work.wide_carry[np.uint64(first_carry + label)]
            work.edge_marginals[np.uint64(t * chain.edge_step + cell)] = value * reach
            onward += value
        if t > 0:
            work.wide_beta[before] = onward


@kernel
def _backward(chain: Chain, work: Scratch, n: int) -> int:
    """Write beta, the carry and the marginals. Returns whether they are proven."""
    fill(work.marginals, 0, n * chain.width, 0.0)
    for t in range(n - 1, -1, -1):
        scale = work.wide_scales[t]
        n_too_large = 0
        for group in range(chain.n_groups):
            here = t * chain.stride + group * chain.pitch
            for label in range(chain.pitch):
                at = np.uint64(here + label)
                node = t * chain.width + label
                gain = (work.wide_beta[at] + _BETA_FLOOR) * scale
                n_too_large += gain > _MOST_GAIN
                work.marginals[np.uint64(node)] += work.wide_alpha[at] * work.wide_beta[at]
                work.wide_carry[at] = gain * _factor(work.node_factors, node)
        if n_too_large:
            return False
        if chain.per_transition:
            _step_back_per_transition(chain, work, t)
        elif t > 0:
            carry = Coefficients(work.wide_carry, t * chain.stride, 1)
            edges = WideRows(chain.wide_transposed, 0, chain.width, chain.n_labels)
            sum_wide_rows(work.wide_beta, (t - 1) * chain.stride, chain.width, carry, edges)
    return True


@kernel
def _count(chain: Chain, work: Scratch, n: int, weight: float) -> None:
    """Add `weight` times the expected uses of each cell and final weight to the counts."""
    width = chain.width
    stride = chain.stride
    if chain.per_transition:
        for t in range(n):
            add_scaled(work.counts, 0, work.edge_marginals, t * chain.edge_step, chain.edge_step, weight)
    else:
        add_scaled(work.counts, chain.start * width, work.marginals, 0, width, weight)
        uses = work.wide_cells
        carries = WideRows(work.wide_carry, stride, stride, n - 1)
        for source in range(chain.n_labels):
            sum_wide_rows(uses, source * width, width, Coefficients(work.wide_alpha, source, stride), carries)
        for cell in range(chain.n_labels * width):
            work.counts[cell] += weight * (uses[cell] * chain.wide_factors[cell])
    for state in range(chain.n_groups * chain.n_labels):
        last = (n - 1) * stride + state
        work.counts[len(chain.transitions) + state] += weight * (work.wide_alpha[last] * work.wide_beta[last])


@kernel
def sum_in_float64(chain: Chain, work: Scratch, n: int, weight: float) -> float:
    """`forward_backward`, or NaN and no change to the counts where the result is not proven."""
    log_z = _forward(chain, work, n)
    if math.isnan(log_z) or not _backward(chain, work, n):
        return math.nan
    if weight:
        _count(chain, work, n, weight)
    return log_z
