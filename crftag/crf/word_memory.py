"""Remember words' rows of scores from block to block, since most of a block's words were in earlier ones.

A word's rows do not depend on the words that it is scored with, so remembering them changes no result.
"""

import threading
from collections.abc import Callable

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take
from crftag.containers.words import have_same_rules
from crftag.kernels.arrays import Floats, aligned
from crftag.kernels.crf.words import Words
from crftag.kernels.text.expand import OUTSIDE

_MOST_BYTES = 1 << 25  # Once it is full, no more words are kept. Common ones tend to come early.


class WordMemory:
    """The rows of words that have the same rules as `like`, under fixed weights. Threads may share it."""

    def __init__(self, like: Words, word_lanes: int) -> None:
        self._like = like
        self._lock = threading.Lock()
        self._texts = Alphabet()
        n_kinds = like.features.shape[1]
        room = max(_MOST_BYTES // (4 * (word_lanes + n_kinds)), 1)
        self._rows = np.zeros((room, word_lanes), np.float32)
        self._features = np.zeros((room, n_kinds), np.int32)

    def suits(self, words: Words) -> bool:
        return have_same_rules(self._like, words)

    def table(self, words: Words, size: int, score: Callable[[Words], Floats]) -> Floats:
        """What `score` gives for these words, which has `size` lanes. It is asked about only the new ones."""
        with self._lock:
            numbers = self._texts.find(words.texts)
        # A word's features are the same wherever a model makes them, but a corpus may lack some.
        is_known = (numbers >= 0) & (self._features.take(numbers, axis=0) == words.features[OUTSIDE:]).all(axis=1)
        new = np.flatnonzero(~is_known)
        to_score = np.append(np.arange(OUTSIDE), new + OUTSIDE)
        fresh = words._replace(places=words.places[:0], texts=take(words.texts, new), features=words.features[to_score])
        fresh_rows = self._by_word(score(fresh), len(to_score))

        table = aligned(size)
        rows = self._by_word(table, len(words.features))
        self._rows.take(numbers, axis=0, out=rows[OUTSIDE:], mode="clip")  # The default mode would copy `out`.
        rows[to_score] = fresh_rows
        self._keep(fresh, fresh_rows[OUTSIDE:])
        return table

    def _by_word(self, table: Floats, n_words: int) -> Floats:
        """[word, lane]: a view of the table without its spare row."""
        return table[: n_words * self._rows.shape[1]].reshape(n_words, -1)

    def _keep(self, words: Words, rows: Floats) -> None:
        with self._lock:
            unseen = np.flatnonzero(self._texts.find(words.texts) < 0)[: len(self._rows) - len(self._texts)]
            numbers = self._texts.add(take(words.texts, unseen))
            self._rows[numbers] = rows[unseen]
            self._features[numbers] = words.features[unseen + OUTSIDE]
