"""Compare names, and find many phrases at once among numbered words, for rules and for redaction."""

import unicodedata
from typing import NamedTuple

import numpy as np

from crftag.features.folding import fold, folded
from crftag.features.vocabulary import Vocabulary
from crftag.kernels.arrays import Ints, Longs
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.patterns import Longest

_WORD_BITS = 32


class _Level(NamedTuple):
    """The distinct beginnings of one length. Each is named by the beginning before it, and by its last word."""

    keys: Longs  # Ascending.
    entries: Ints  # The highest among the phrases that end here, or -1.


def plain_name(name: str) -> str:
    """A name without what only typesetting put into it, and with one space between its words."""
    return unicodedata.normalize("NFC", " ".join(fold(name).split()))


def plain_words(tokens: Strings) -> Vocabulary:
    """Tokens in the form in which phrases compare them: folded, and without the period of `Corp.` or `C.`."""
    data, starts, ends = folded(tokens)
    has_period = (data[ends - np.uint32(1)] == ord(".")) & (ends - starts > 1)
    return Vocabulary(Strings(data, starts, ends - has_period))


def keys_of(groups: Longs, words: Ints) -> Longs:
    """One number for each pair, which sorts as the pairs do."""
    return groups << _WORD_BITS | words


def no_matches(n_tokens: int) -> Longest:
    return Longest(np.zeros(n_tokens, np.int64), np.full(n_tokens, -1, np.int32))


class Phrases:
    """A tree of phrases, a level at a time. Phrase p is `words[starts[p]:stops[p]]`, and holds within `groups[p]`."""

    def __init__(self, words: Ints, starts: Longs, stops: Longs, entries: Ints, groups: Longs | None = None) -> None:
        self._levels = []
        nodes = np.zeros(len(starts), np.int64) if groups is None else groups
        while len(starts):
            keys, nodes = np.unique(keys_of(nodes, words[starts]), return_inverse=True)
            starts = starts + 1
            goes_on = starts < stops
            ending = np.full(len(keys), -1, np.int32)
            np.maximum.at(ending, nodes[~goes_on], entries[~goes_on])
            self._levels.append(_Level(keys, ending))
            nodes = nodes[goes_on]
            starts = starts[goes_on]
            stops = stops[goes_on]
            entries = entries[goes_on]

    def match(self, words: Ints, sentence_starts: Longs, found: Longest, groups: Longs | None = None) -> None:
        """Improve `found` with the phrases within a sentence. The higher entry wins a tie. An unknown word is -1."""
        continues = np.append(words >= 0, False)  # [t]: whether token t can add to a phrase that has begun.
        continues[sentence_starts] = False
        starts = np.flatnonzero(words >= 0)
        nodes = np.zeros(len(starts), np.int64) if groups is None else groups[starts]
        for length, level in enumerate(self._levels, 1):
            keys = keys_of(nodes, words[starts + length - 1])
            nodes = np.minimum(np.searchsorted(level.keys, keys), len(level.keys) - 1)
            is_known = level.keys[nodes] == keys
            entries = np.where(is_known, level.entries[nodes], -1)
            gains = starts + length - found.stops[starts]
            wins = (entries >= 0) & ((gains > 0) | ((gains == 0) & (entries > found.rules[starts])))
            found.stops[starts[wins]] = starts[wins] + length
            found.rules[starts[wins]] = entries[wins]
            goes_on = is_known & continues[starts + length]
            starts = starts[goes_on]
            nodes = nodes[goes_on]
