"""Rival paths: the best ones that give some tokens other labels."""

from typing import NamedTuple

import numpy as np

from crftag.containers.corpus import select_sequences
from crftag.crf.decoder import Decoder
from crftag.crf.masks import make_masks
from crftag.kernels.arrays import Flags, Ints, Longs, offsets_of
from crftag.prediction.deciding import AdjustedLattices
from crftag.prediction.pipeline import Prediction

REACH = 100
"""How many tokens on either side the rival path may change, which keeps the work linear in a long sequence."""


class Rival(NamedTuple):
    first: int  # The token that its first label is for.
    labels: Ints


class Rivals:
    """Finds rivals to the best paths that were `found`. Labels are inner ones."""

    def __init__(self, decoder: Decoder, found: Prediction) -> None:
        self._decoder = decoder
        self._found = found
        could_start = decoder.model.topology.connected[-1][found.inner_labels]
        self._nearest_start = np.maximum.accumulate(np.where(could_start, np.arange(len(could_start)), 0))
        """For each token, the nearest at or before it whose label could start a sequence."""

    def find(self, tokens: Longs, wanted: Flags) -> list[Rival | None]:
        """For each token, the best path that gives it a label of its row of `wanted`, if any path does.

        The tokens within REACH are decoded as a sequence of their own. Where that cuts the real sequence, as many
        labels as a state remembers are held fixed. Both paths then share the state at the cut, so nothing beyond it
        differs.
        """
        if not len(tokens):
            return []
        found = self._found
        topology = self._decoder.model.topology
        history = topology.history
        sequence_starts = found.tokens.sequence_starts
        sequences = np.searchsorted(sequence_starts, tokens, "right") - 1
        firsts = self._nearest_start[np.maximum(sequence_starts[sequences], tokens - REACH - history)]
        stops = np.minimum(sequence_starts[sequences + 1], tokens + REACH + history + 1)
        every_other = found.tokens._replace(sequence_starts=np.column_stack([firsts, stops]).ravel())
        windows, numbers = select_sequences(every_other, 2 * np.arange(len(tokens)))

        lengths = stops - firsts
        first_free = np.where(firsts > sequence_starts[sequences], firsts + history, firsts)
        stop_free = np.where(stops < sequence_starts[sequences + 1], stops - history, stops)
        is_free = (numbers >= first_free.repeat(lengths)) & (numbers < stop_free.repeat(lengths))
        n_labels = topology.n_labels
        allowed = np.vstack([np.eye(n_labels, dtype=bool), np.ones(n_labels, bool), wanted])
        choices = np.where(is_free, np.int32(n_labels), found.inner_labels[numbers])
        starts = offsets_of(lengths)
        choices[starts[:-1] + tokens - firsts] = n_labels + 1 + np.arange(len(tokens))

        lattices = AdjustedLattices(self._decoder, windows, found.lattices.added_to(numbers))
        paths = lattices.best(1, make_masks(allowed, choices))
        answers = zip(firsts.tolist(), np.split(paths.labels[0], starts[1:-1]), paths.scores[:, 0].tolist())
        return [Rival(first, labels) if score > -np.inf else None for first, labels, score in answers]
