"""Remember words' rows of scores from block to block, since most of a block's words were in earlier ones.

A word's rows do not depend on the words that it is scored with, so remembering them changes no result.
"""

import threading
from collections.abc import Callable

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take
from crftag.containers.words import after_outside, have_same_rules
from crftag.kernels.arrays import Floats, Ints, UInts, aligned
from crftag.kernels.crf.words import Words
from crftag.kernels.text.expand import OUTSIDE

_USUAL_BYTES = 1 << 25
_MOST_BYTES = 1 << 28
_FEWEST_BLOCKS = 3  # Where rows are wide, it grows towards room for this many times the words that it is made for.


class WordMemory:
    """A table of the rows of words that have the same rules as `like`, under fixed weights. Threads may share it.

    Rows are only ever added, so tokens read them where they are.
    """

    def __init__(self, like: Words, word_lanes: int) -> None:
        self._like = like
        self._lock = threading.Lock()
        self._texts = Alphabet()
        n_words, n_kinds = like.features.shape
        word_bytes = 4 * (word_lanes + n_kinds)
        room = min(max(_USUAL_BYTES // word_bytes, _FEWEST_BLOCKS * n_words), _MOST_BYTES // word_bytes)
        room = max(room, n_words)
        self.spare = room * word_lanes
        self.table = aligned(self.spare + word_lanes)
        self._rows = self.table[: self.spare].reshape(room, word_lanes)
        self._features = np.zeros((room, n_kinds), np.int32)

    def positions(self, words: Words, score: Callable[[Words], Floats]) -> UInts | None:
        """Where each word's rows start in `table`, after adding what `score` gives for the new ones.

        None if they do not fit, or have other features than they had. A corpus may lack some that a model makes.
        """
        with self._lock:
            numbers = after_outside(self._texts.find(words.texts))
        new = np.flatnonzero(numbers[OUTSIDE:] < OUTSIDE)
        if not (have_same_rules(self._like, words) and self._has_room(len(new))):
            return None
        to_score = after_outside(new)
        fresh = words._replace(texts=take(words.texts, new), features=words.features[to_score])
        word_lanes = self._rows.shape[1]
        rows = score(fresh._replace(places=words.places[:0], track=words.track[:0]))[: len(to_score) * word_lanes]
        with self._lock:
            if not self._has_room(len(new)):
                return None
            numbers[to_score] = self._keep(fresh, rows.reshape(-1, word_lanes))
        if not np.array_equal(self._features.take(numbers, axis=0), words.features):
            return None
        return (numbers * word_lanes).astype(np.uint32)

    def _has_room(self, n_words: int) -> bool:
        return OUTSIDE + len(self._texts) + n_words <= len(self._rows)

    def _keep(self, words: Words, rows: Floats) -> Ints:
        """Add those of the words that no other thread has added meanwhile. Returns each one's number."""
        n_known = len(self._texts)
        numbers = after_outside(self._texts.add(words.texts))
        is_new = numbers >= (OUTSIDE + n_known if n_known else 0)
        self._rows[numbers[is_new]] = rows[is_new]
        self._features[numbers[is_new]] = words.features[is_new]
        return numbers
