"""Decode again only those sequences whose scores have changed."""

from crftag.kernels.arrays import Doubles, Ints, Longs
from crftag.kernels.crf.decode import Batch, score_sequence
from crftag.kernels.crf.viterbi import PathScratch, best_paths
from crftag.kernels.jit.decorators import kernel


@kernel
def redecode(batch: Batch, sequences: Longs, paths: PathScratch, labels: Ints, scores: Doubles) -> None:
    """Overwrite `labels[0, token]` and `scores[sequence, 0]` with the best path of these sequences, none empty."""
    for s in sequences:
        n = score_sequence(batch, s, True)
        if best_paths(batch.chain, batch.work, n, paths, labels, batch.sequence_starts[s]):
            scores[s, 0] = paths.scores[0] + paths.finals[0]
