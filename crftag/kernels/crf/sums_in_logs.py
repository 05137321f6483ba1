"""Forward-backward in float64 logs: right for any scores, but with an exp and a log for each transition.

Terms are added in Mallet's order, so that they round as Mallet's do.
"""

import math

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.kernels.crf.chain import Chain, Scratch, edge_score, fill
from crftag.kernels.jit.decorators import inline, kernel

LIKELY = 0.2
"""The posterior from which Mallet's `some-dense` gives a transition weights."""

_JUST_UNLIKELY = LIKELY - 1e-7  # Still under LIKELY once it is rounded to float32.
_NEGLIGIBLE = 40.0  # In float64, 1 + exp(-40) is 1.
_VANISHING = -120.0  # In float32, exp(-120) is 0.


@inline
def _log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    high, low = max(a, b), min(a, b)
    return high + math.log(1 + math.exp(low - high)) if low > high - _NEGLIGIBLE else high


@inline
def _score(chain: Chain, work: Scratch, t: int, source: int, label: int) -> float:
    return np.float64(edge_score(chain, work, t, source, label)) + np.float64(work.nodes[t * chain.width + label])


@inline
def _sources(chain: Chain, t: int) -> tuple[int, int]:
    """The range of the sources that token t can leave."""
    if t == 0:
        return chain.start, chain.start + 1
    return 0, chain.n_groups * chain.n_labels


@kernel
def log_step(chain: Chain, work: Scratch, t: int, mask: Floats, previous: int, here: int) -> None:
    """Take log alpha over token t, from `wide_alpha[previous:]` to `wide_alpha[here:]`.

    Labels at which `mask` is -inf are left out.
    """
    log_alpha = work.wide_alpha
    fill(log_alpha, here, here + chain.stride, -math.inf)
    first, stop = _sources(chain, t)
    for source in range(first, stop):
        before = log_alpha[previous + source] if t > 0 else 0.0
        if before > -math.inf:
            targets = here + source % chain.n_groups * chain.n_labels
            for label in range(chain.n_labels):
                if mask[label] > -math.inf:
                    reach = before + _score(chain, work, t, source, label)
                    log_alpha[targets + label] = _log_add(log_alpha[targets + label], reach)


@inline
def _step_back(chain: Chain, work: Scratch, t: int, log_z: float, weight: float) -> None:
    """Write token t's marginals and the log beta before it, and add to the counts."""
    first, stop = _sources(chain, t)
    for source in range(first, stop):
        before = work.wide_alpha[(t - 1) * chain.stride + source] if t > 0 else 0.0
        targets = t * chain.stride + source % chain.n_groups * chain.n_labels
        onward = -math.inf
        for label in range(chain.n_labels):
            score = _score(chain, work, t, source, label)
            after = work.wide_beta[targets + label]
            onward = _log_add(onward, after + score)
            log_marginal = before + score + after - log_z
            if log_marginal < _VANISHING:
                continue
            marginal = np.exp(log_marginal)
            cell = source * chain.pitch + label
            work.marginals[t * chain.width + label] += marginal
            work.counts[cell] += weight * marginal
            if chain.per_transition:
                stored = min(marginal, _JUST_UNLIKELY) if marginal < LIKELY else marginal
                work.edge_marginals[t * chain.edge_step + cell] = stored
        if t > 0:
            work.wide_beta[(t - 1) * chain.stride + source] = onward


@kernel
def sum_in_logs(chain: Chain, work: Scratch, n: int, weight: float) -> float:
    """`forward_backward`, leaving log alpha and log beta in `wide_alpha` and `wide_beta`."""
    n_states = chain.n_groups * chain.n_labels
    log_alpha, log_beta = work.wide_alpha, work.wide_beta
    for t in range(n):
        log_step(chain, work, t, work.nodes[t * chain.width :], (t - 1) * chain.stride, t * chain.stride)
    last = (n - 1) * chain.stride
    log_z = -math.inf
    for state in range(n_states):
        log_beta[last + state] = chain.final[state]
        log_z = _log_add(log_z, log_alpha[last + state] + log_beta[last + state])
    fill(work.marginals, 0, n * chain.width, 0.0)
    fill(work.edge_marginals, 0, n * chain.edge_step, 0.0)
    if log_z == -math.inf:
        return log_z
    for state in range(n_states):
        ending = math.exp(log_alpha[last + state] + log_beta[last + state] - log_z)
        work.counts[len(chain.transitions) + state] += weight * ending
    for t in range(n - 1, -1, -1):
        _step_back(chain, work, t, log_z, weight)
    return log_z
