"""Find each word's earlier mentions in its document."""

from functools import cached_property

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.features.vocabulary import Vocabulary
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Flags, Ints
from crftag.kernels.runs import picked
from crftag.kernels.text.mentions import NEAR, Links, Stream, link

_MOST_MENTIONS = 8  # That one token sees, which bounds the work on a common word.


def has_context(rows: Rows) -> bool:
    """Whether any token could see another. A sentence by itself has none that can, and nor do unrelated ones."""
    if rows.lead_in is not None:
        return len(rows) > 0
    starts = rows.sequence_starts
    if len(starts) <= 2:  # One sequence, or none.
        return len(rows) > NEAR + 1
    all_apart = np.isin(starts, [0, *starts[rows.document_breaks].tolist(), len(rows)]).all()
    return bool(not all_apart or np.diff(starts).max(initial=0) > NEAR + 1)


class Mentions:
    """The words of some rows, without regard to case, and how each token is written."""

    def __init__(self, rows: Rows, window: int) -> None:
        self.vocabulary = vocabulary = Vocabulary(rows.words)
        distinct = Alphabet()
        self.words: Ints = picked(distinct.add(vocabulary.words(lower=True)), vocabulary.numbers)
        """For each token, the number of its word."""
        self._n_words = len(distinct)
        self.sequence_starts = rows.sequence_starts
        self.at_edge = np.zeros(len(rows) + 1, bool)
        """[t]: whether a sequence starts or ends just before token t."""
        self.at_edge[rows.sequence_starts] = True

        first, second = (picked(vocabulary.shape_at(place), vocabulary.numbers) for place in (0, 1))
        self.capitalised: Flags = first == ord("X")
        self.in_capitals: Flags = self.capitalised & (second == ord("X"))
        self.in_lower_case: Flags = first == ord("x")
        self.caseless: Flags = first == ord("a")
        self._lone_character: Flags = self.caseless & (second == 0)

        starts_document = np.zeros(len(rows.sequence_starts), np.uint8)
        starts_document[rows.document_breaks] = 1
        self._stream = Stream(self.words, rows.sequence_starts, starts_document, window)

    def links(self, sees: Flags, is_seen: Flags, most: int = 1) -> Links:
        """From each token that `sees`, to the `most` nearest mentions of its word that are seen."""
        seers = np.flatnonzero(sees)
        found = Links(*np.empty((2, most * len(seers)), np.int32))
        latest = np.full(self._n_words, -1, np.int32)
        previous = np.empty(len(sees), np.int32)
        count = link(self._stream, seers, np.flatnonzero(is_seen), most, latest, previous, found)
        return Links(found.later[:count], found.earlier[:count])

    @cached_property
    def names(self) -> Links:
        """The links between tokens that could be in a name: those that are capitalised, or whose script has no case.

        Where a token is one character, as in Chinese, a mention must also share a neighbour: a word is longer.
        """
        could_be = self.capitalised | self.caseless
        later, earlier = self.links(could_be, could_be, _MOST_MENTIONS)
        kept = ~self._lone_character[later]
        if not kept.all():
            before = np.where(self.at_edge[:-1], -1, np.roll(self.words, 1))
            after = np.where(self.at_edge[1:], -1, np.roll(self.words, -1))
            for neighbours in (before, after):
                kept |= (neighbours[later] == neighbours[earlier]) & (neighbours[later] >= 0)
        return Links(later[kept], earlier[kept])
