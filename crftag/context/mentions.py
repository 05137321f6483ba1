"""Find each word's earlier mentions in its document."""

from functools import cached_property

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.features.vocabulary import Vocabulary
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Flags, Ints, Longs
from crftag.kernels.text.mentions import NEAR, Links, Stream, link

_MOST_MENTIONS = 8  # That one token sees. More add nothing on development data.


def has_context(rows: Rows) -> bool:
    """Whether any token could see another. A sentence by itself has none that can, and nor do unrelated ones."""
    if rows.lead_in is not None:
        return len(rows) > 0
    n_sequences = len(rows.sequence_starts) - 1
    if n_sequences == 1:
        return len(rows) > NEAR + 1
    all_apart = np.isin(np.arange(1, n_sequences), rows.document_breaks).all()
    return bool(not all_apart or np.diff(rows.sequence_starts).max(initial=0) > NEAR + 1)


class Mentions:
    """The words of some rows, without regard to case, and how each token is written."""

    def __init__(self, rows: Rows, window: int) -> None:
        vocabulary = Vocabulary(rows.words)
        distinct = Alphabet()
        self.words: Ints = distinct.add(vocabulary.words(lower=True)).take(vocabulary.numbers)
        """For each token, an index into `texts`."""
        self.texts = distinct.strings
        self.sequence_starts = rows.sequence_starts
        self.at_edge = np.zeros(len(rows) + 1, bool)
        """[t]: whether a sequence starts or ends just before token t."""
        self.at_edge[rows.sequence_starts] = True

        shapes = vocabulary.shapes(longest_run=2)
        lengths = shapes.ends - shapes.starts
        first = np.where(lengths > 0, shapes.data[shapes.starts], 0).take(vocabulary.numbers)
        second = np.where(lengths > 1, shapes.data[shapes.starts + 1], 0).take(vocabulary.numbers)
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
        found = Links(*np.empty((2, most * np.count_nonzero(sees)), np.int32))
        latest = np.full(len(self.texts.starts), -1, np.int32)
        previous = np.empty(len(sees), np.int32)
        count = link(self._stream, sees.view(np.uint8), is_seen.view(np.uint8), most, latest, previous, found)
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
            for neighbours in (self.before, self.after):
                kept |= (neighbours[later] == neighbours[earlier]) & (neighbours[later] >= 0)
        return Links(later[kept], earlier[kept])

    @cached_property
    def before(self) -> Ints:
        """The word before each token, or -1 at the start of a sequence."""
        return np.where(self.at_edge[:-1], np.int32(-1), np.roll(self.words, 1))

    @cached_property
    def after(self) -> Ints:
        """The word after each token, or -1 at the end of a sequence."""
        return np.where(self.at_edge[1:], np.int32(-1), np.roll(self.words, -1))

    def runs(self, tokens: Ints) -> tuple[Longs, Longs]:
        """The first and last token of the run of capitalised ones around each of these. Any other is a run itself."""
        joined = np.zeros(len(self.at_edge), bool)  # [t]: whether tokens t - 1 and t are in one run.
        joined[1:-1] = self.capitalised[:-1] & self.capitalised[1:] & ~self.at_edge[1:-1]
        bounds = np.flatnonzero(~joined)
        following = np.searchsorted(bounds, tokens, "right")
        return bounds[following - 1], bounds[following] - 1
