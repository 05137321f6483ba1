"""The distinct words of a column, and what template macros make of each."""

import unicodedata
from copy import copy
from functools import cached_property

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.characters import CharacterTable
from crftag.containers.strings import Text, is_continuation
from crftag.features import wapiti_regex
from crftag.kernels.arrays import UInts, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.matching import Matches, Pattern, Spellings, match

_KIND_OF_CATEGORY = {  # Unicode's general categories, whole or by their first letter.
    "Lu": wapiti_regex.UPPER,
    "Lt": wapiti_regex.UPPER,
    "Ll": wapiti_regex.LOWER,
    "L": wapiti_regex.CASELESS,
    "M": wapiti_regex.CASELESS,
    "Nd": wapiti_regex.DIGIT,
    "P": wapiti_regex.PUNCTUATION,
    "S": wapiti_regex.PUNCTUATION,
}
_SHAPE_OF_KIND = {wapiti_regex.UPPER: "X", wapiti_regex.LOWER: "x", wapiti_regex.CASELESS: "a", wapiti_regex.DIGIT: "d"}


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    for key in (category, category[0]):
        if key in _KIND_OF_CATEGORY:
            return _KIND_OF_CATEGORY[key]
    return wapiti_regex.SPACE if character.isspace() else wapiti_regex.OTHER


_KINDS = CharacterTable(_kind, np.uint8)
_LOWER_CASE = CharacterTable(lambda character: ord(character.lower()[0]), np.uint32)
_SHAPES = CharacterTable(lambda character: ord(_SHAPE_OF_KIND.get(_kind(character), character)), np.uint32)


def _text(code_points: UInts) -> Text:
    """The text of some code points. A feature's name holds no space, so `_` stands for one."""
    return Text(str(np.where(code_points <= ord(" "), ord("_"), code_points).data, "utf-32-le"))


class Vocabulary:
    """Token t is the word `numbers[t]`. Each method gives one result for each word, with its accents composed."""

    def __init__(self, tokens: Strings) -> None:
        distinct = Alphabet()
        self.numbers = distinct.add(tokens)
        self.distinct = distinct.strings  # [word], as it came.
        data, lengths = distinct.arrays()
        text = str(data.data, "utf-8")
        if unicodedata.is_normalized("NFC", text):
            byte_starts = offsets_of(lengths)
            starts = byte_starts - np.searchsorted(np.flatnonzero(is_continuation(data)), byte_starts)
        else:
            words = [unicodedata.normalize("NFC", word) for word in distinct.to_list()]
            text = "".join(words)
            starts = offsets_of(np.fromiter(map(len, words), np.int64))
        code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        self._words = Spellings(code_points, _KINDS.take(code_points), starts)

    def from_token(self, first: int) -> "Vocabulary":
        """The same words, for only the tokens from `first` on."""
        rest = copy(self)
        rest.numbers = self.numbers[first:]
        return rest

    @cached_property
    def _as_typed(self) -> Text:
        return _text(self._words.code_points)

    @cached_property
    def _in_lower_case(self) -> Text:
        return _text(_LOWER_CASE.take(self._words.code_points))

    def words(self, lower: bool = False) -> Strings:
        text = self._in_lower_case if lower else self._as_typed
        return text.cut(self._words.starts[:-1], self._words.starts[1:])

    def search(self, pattern: Pattern) -> Matches:
        """Where the first match starts and ends, or -1."""
        found = Matches(*np.empty((2, len(self._words.starts) - 1), np.int64))
        live_at, takers_at = np.empty((2, len(self._words.code_points) + 1), np.int64)
        match(pattern, self._words, live_at, takers_at, found)
        return found

    def matches(self, pattern: Pattern, lower: bool = False) -> Strings:
        """The first match, or an empty string."""
        found = self.search(pattern)
        text = self._in_lower_case if lower else self._as_typed
        return text.cut(np.maximum(found.starts, 0), np.maximum(found.ends, 0))

    def shape_at(self, place: int) -> UInts:
        """The shape of one character, or 0 where the word is too short."""
        starts = self._words.starts
        at = starts[:-1] + place
        present = at < starts[1:]
        shapes = np.zeros(len(at), np.uint32)
        shapes[present] = _SHAPES.take(self._words.code_points[at[present]])
        return shapes

    def shapes(self, longest_run: int) -> Strings:
        """Each letter as X, x or a, and each digit as d, with runs of one character cut short."""
        shapes = _SHAPES.take(self._words.code_points)
        starts_run = np.ones(len(shapes) + 1, bool)  # The end of the text counts as a start too.
        starts_run[1:-1] = shapes[1:] != shapes[:-1]
        starts_run[self._words.starts] = True
        near_start = starts_run.copy()
        for back in range(1, longest_run):
            near_start[back:] |= starts_run[:-back]
        kept = np.flatnonzero(near_start)
        starts = np.searchsorted(kept, self._words.starts)
        return _text(shapes[kept[:-1]]).cut(starts[:-1], starts[1:])
