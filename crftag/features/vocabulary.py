"""The distinct words of a column, and what template macros make of each."""

import unicodedata
from functools import cached_property

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import Text
from crftag.features import wapiti_regex
from crftag.kernels.arrays import Longs, UInts, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.matching import Pattern, match

_CATEGORIES = {
    "Lu": wapiti_regex.UPPER,
    "Lt": wapiti_regex.UPPER,
    "Ll": wapiti_regex.LOWER,
    "L": wapiti_regex.CASELESS,
    "M": wapiti_regex.CASELESS,
    "Nd": wapiti_regex.DIGIT,
    "P": wapiti_regex.PUNCTUATION,
    "S": wapiti_regex.PUNCTUATION,
}
_SHAPES = {wapiti_regex.UPPER: "X", wapiti_regex.LOWER: "x", wapiti_regex.CASELESS: "a", wapiti_regex.DIGIT: "d"}

# By code point, filled as characters are met. Threads can only write the same values, and write the kind last.
_kinds = np.zeros(0x110000, np.uint8)
_lower, _shape = np.zeros((2, 0x110000), np.uint32)


def _learn(codes: UInts) -> None:
    for code in set(codes.tolist()):
        character = chr(code)
        category, other = (
            unicodedata.category(character),
            wapiti_regex.SPACE if character.isspace() else wapiti_regex.OTHER,
        )
        kind = _CATEGORIES.get(category) or _CATEGORIES.get(category[0], other)
        _lower[code], _shape[code] = ord(character.lower()[0]), ord(_SHAPES.get(kind, character))
        _kinds[code] = kind


def _text(codes: UInts) -> Text:
    """The text of some code points. A feature's name holds no space, so `_` stands for one."""
    return Text(str(np.where(codes <= ord(" "), ord("_"), codes).data, "utf-32-le"))


class Vocabulary:
    """Token t is the word `numbers[t]`. Each method gives one result for each word, with its accents composed."""

    def __init__(self, tokens: Strings) -> None:
        distinct = Alphabet()
        self.numbers = distinct.add(tokens)
        data, lengths = distinct.arrays()
        text = str(data.data, "utf-8")
        if not unicodedata.is_normalized("NFC", text):
            words = [unicodedata.normalize("NFC", word) for word in distinct.to_list()]
            text, self._starts = "".join(words), offsets_of(np.fromiter(map(len, words), np.int64))
        else:
            self._starts = offsets_of(lengths)
            self._starts -= np.searchsorted(np.flatnonzero(data >> 6 == 2), self._starts)
        self._codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        self._kinds = _kinds.take(self._codes)
        if not self._kinds.all():
            _learn(self._codes[self._kinds == 0])
            self._kinds = _kinds.take(self._codes)

    @cached_property
    def _typed(self) -> Text:
        return _text(self._codes)

    @cached_property
    def _folded(self) -> Text:
        return _text(_lower.take(self._codes))

    def words(self, fold: bool = False) -> Strings:
        return (self._folded if fold else self._typed).cut(self._starts[:-1], self._starts[1:])

    def spans(self, pattern: Pattern) -> Longs:
        """Two rows: where the first match starts and ends, or -1."""
        spans, masks = np.empty((2, len(self._starts) - 1), np.int64), np.empty((2, len(self._codes) + 1), np.int64)
        match(pattern, self._codes, self._kinds, self._starts, masks, spans)
        return spans

    def matches(self, pattern: Pattern, fold: bool = False) -> Strings:
        """The first match, or an empty string."""
        return (self._folded if fold else self._typed).cut(*np.maximum(self.spans(pattern), 0))

    def shapes(self, longest_run: int) -> Strings:
        """Each letter as X, x or a, and each digit as d, with runs of one character cut short."""
        codes, fresh = _shape.take(self._codes), np.ones(len(self._codes) + 1, bool)
        fresh[1:-1] = codes[1:] != codes[:-1]
        fresh[self._starts] = True
        kept = fresh.copy()
        for back in range(1, longest_run):
            kept[back:] |= fresh[:-back]
        places = np.flatnonzero(kept)
        starts = np.searchsorted(places, self._starts)
        return _text(codes[places[:-1]]).cut(starts[:-1], starts[1:])
