"""Inference over a run of sequences."""

from typing import NamedTuple

from crftag.kernels.arrays import Doubles, Floats, Ints, Longs
from crftag.kernels.crf.chain import Chain, Masks, Scratch, set_scores
from crftag.kernels.crf.forward_backward import LIKELY, forward_backward, forward_backward_in_logs, window_probability
from crftag.kernels.crf.scores import DesignMatrix, add_up
from crftag.kernels.crf.viterbi import PathScratch, best_paths
from crftag.kernels.jit.decorators import inline, kernel


class Batch(NamedTuple):
    """Sequences, and everything that is needed to score them."""

    chain: Chain
    work: Scratch
    design: DesignMatrix
    weights: Floats
    masks: Masks  # With no choices, every label is allowed.
    sequence_starts: Longs


@inline
def score_sequence(batch: Batch, s: int, masked: bool) -> int:
    """Write the scores of sequence s to the scratch, and return its length."""
    first, stop = batch.sequence_starts[s], batch.sequence_starts[s + 1]
    add_up(batch.design, batch.weights, first, stop, batch.work.scores)
    set_scores(batch.chain, batch.work, stop - first, batch.masks, first if masked and len(batch.masks.choices) else -1)
    return stop - first  # type: ignore[no-any-return]


@kernel
def decode(batch: Batch, shortlist: PathScratch, labels: Ints, scores: Doubles) -> None:
    """Write the best paths to `labels[rank, token]`, and the scores of those that exist to `scores[sequence, rank]`."""
    for s in range(len(scores)):
        n = score_sequence(batch, s, True)
        if n:
            for k in range(best_paths(batch.chain, batch.work, n, shortlist, labels, batch.sequence_starts[s])):
                scores[s, k] = shortlist.scores[k, 1] + shortlist.scores[k, 2]
        else:
            scores[s, 0] = 0


@kernel
def posteriors(batch: Batch, marginals: Floats, log_z: Doubles) -> None:
    """Write `marginals[token, label]` and each sequence's log Z."""
    for s in range(len(log_z)):
        n, first = score_sequence(batch, s, True), batch.sequence_starts[s]
        log_z[s] = forward_backward(batch.chain, batch.work, n, 0.0) if n else 0.0
        for t in range(n):
            for label in range(batch.chain.n_labels):
                marginals[first + t, label] = min(batch.work.marginals[t * batch.chain.width + label], 1)


@kernel
def windows(batch: Batch, firsts: Longs, starts: Longs, masks: Masks, probabilities: Doubles) -> None:
    """Write the probability that the tokens from `firsts[w]` on obey `masks.choices[starts[w]:starts[w + 1]]`.

    `firsts` ascends, and no window leaves its sequence.
    """
    w = 0
    for s in range(len(batch.sequence_starts) - 1):
        first, stop = batch.sequence_starts[s], batch.sequence_starts[s + 1]
        if w < len(firsts) and firsts[w] < stop:
            log_z = forward_backward(batch.chain, batch.work, score_sequence(batch, s, True), 0.0)
            while w < len(firsts) and firsts[w] < stop:
                choices = masks.choices[starts[w] : starts[w + 1]]
                probabilities[w] = window_probability(
                    batch.chain, batch.work, log_z, firsts[w] - first, masks.rows, choices
                )
                w += 1


@kernel
def likely_cells(batch: Batch, cells: Ints) -> None:
    """Write to `cells[token]` the transitions whose posterior is at least LIKELY. Needs the per-transition layout."""
    chain, work = batch.chain, batch.work
    for s in range(len(batch.sequence_starts) - 1):
        n = score_sequence(batch, s, False)
        if n:
            forward_backward(chain, work, n, 0.0)
            borderline = False
            for k in range(n * chain.edge_step):
                borderline |= abs(work.edge_marginals[k] - LIKELY) < 1e-4
            if borderline:
                forward_backward_in_logs(chain, work, n, 0.0)
            for t in range(n):
                found = 0
                for cell in range(chain.n_rows * chain.n_labels):
                    if work.edge_marginals[t * chain.edge_step + cell] >= LIKELY and found < cells.shape[1]:
                        cells[batch.sequence_starts[s] + t, found] = cell
                        found += 1
