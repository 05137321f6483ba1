"""Forward-backward: sums over all the paths through a scored sequence. It sees scores, never features.

With `node` and `edge` as the exp of their scores, and (g, y) as the state of group g that ends in label y:

    alpha[t, (g, y)] = node[t, y] * the sum, over the sources r of group g, of alpha[t - 1, r] * edge[t, r, y]
    beta[t - 1, r]   = the sum, over the labels y, of edge[t, r, y] * node[t, y] * beta[t, (r's next group, y)]

Z is the sum of the last alpha times the final factors, and a state's probability is alpha * beta / Z. See Lafferty,
McCallum and Pereira (2001), "Conditional Random Fields", and for scaling, Rabiner (1989), "A Tutorial on Hidden Markov
Models and Selected Applications in Speech Recognition", section V.

Three passes compute this, each slower than the one before and with a wider range: scaled float32, scaled float64 and
logs. The first two check their own error, and a sequence goes to the next only if the check fails.
"""

import math
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Doubles, Floats
from crftag.kernels.crf.chain import Chain, Masks, Scratch
from crftag.kernels.crf.sums_float32 import sum_in_float32
from crftag.kernels.crf.sums_float64 import sum_in_float64
from crftag.kernels.crf.sums_in_logs import log_step, sum_in_logs
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed

FLOAT32, FLOAT64, LOGS = range(3)


class Sums(NamedTuple):
    log_z: float  # -inf if no path exists.
    method: int  # The pass whose alpha and beta are in the scratch.


@inline
def sum_paths(chain: Chain, work: Scratch, n: int, weight: float) -> Sums:
    """`forward_backward`, which also says which pass did the work."""
    method = FLOAT32
    log_z = sum_in_float32(chain, work, n, weight)
    if math.isnan(log_z):
        method = FLOAT64
        log_z = sum_in_float64(chain, work, n, weight)
    if math.isnan(log_z):
        method = LOGS
        log_z = sum_in_logs(chain, work, n, weight)
    return Sums(log_z, method)


@inline
def forward_backward(chain: Chain, work: Scratch, n: int, weight: float) -> float:
    """Write the marginals of `n` scored tokens, add `weight` times the expected counts, and return log Z.

    log Z is -inf if no path exists.
    """
    return sum_paths(chain, work, n, weight).log_z


@inline
def _log_of(narrow: Floats, wide: Doubles, at: int, method: int) -> float:
    """The log of an alpha, beta or scale, from whichever of its two buffers `method` wrote."""
    if method == LOGS:
        return float(wide[at])
    return float(np.log(np.float64(narrow[at]) if method == FLOAT32 else wide[at]))


@kernel
def window_probability(chain: Chain, work: Scratch, sums: Sums, first: int, window: Masks) -> float:
    """After `sum_paths`: the probability that the tokens from `first` on obey the masks of `window`.

    Alpha is taken across the window under the masks, and joined to beta at its end. This is the constrained
    forward-backward of Culotta and McCallum (2004), "Confidence Estimation for Information Extraction".
    """
    n_states = chain.n_groups * chain.n_labels
    last = first + len(window.choices) - 1
    log_alpha = work.wide_alpha
    here = len(log_alpha) - chain.stride  # This run and the spare one lie past the last token's.
    spare = here - chain.stride
    mask = window.rows[signed(window.choices[0]) * chain.width :]
    for state in range(n_states):
        reach = _log_of(work.alpha, work.wide_alpha, first * chain.stride + state, sums.method)
        log_alpha[here + state] = reach + mask[state % chain.n_labels]
    log_scale = -sums.log_z if sums.method == LOGS else 0.0
    for t in range(first + 1, last + 1):
        log_step(chain, work, t, window.rows[signed(window.choices[t - first]) * chain.width :], here, spare)
        here, spare = spare, here
        if sums.method != LOGS:
            log_scale += _log_of(work.scales, work.wide_scales, t, sums.method) - work.shifts[t]
    probability = 0.0
    for state in range(n_states):
        reach = log_alpha[here + state] + log_scale
        if reach > -math.inf:
            onward = _log_of(work.beta, work.wide_beta, last * chain.stride + state, sums.method)
            probability += math.exp(reach + onward)
    return min(probability, 1.0)
