"""Work out the attributes of a block's tokens, each distinct word's once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take
from crftag.features.lexicons import Lexicon
from crftag.features.templates import Attribute
from crftag.features.vocabulary import Vocabulary
from crftag.features.wapiti_regex import compile_pattern
from crftag.kernels.arrays import Ints, Longs
from crftag.kernels.text.interning import Strings

Layer = tuple[Lexicon, int]

_TRUTHS = pack(["false", "true"])


class Values(NamedTuple):
    """Token t has the value `texts[numbers[items[t]]]`. Attributes that come from the same items share that array."""

    texts: Strings
    numbers: Ints
    items: Ints


def _of_words(attribute: Attribute, vocabulary: Vocabulary) -> tuple[Strings, Ints]:
    command = attribute.command
    if command in "xX":
        words = vocabulary.words(fold=command == "X")
        return words, np.arange(len(words.starts), dtype=np.int32)
    if command == "t":
        return _TRUTHS, (vocabulary.spans(compile_pattern(attribute.pattern))[0] >= 0).astype(np.int32)
    if command == "s":
        texts = vocabulary.shapes(attribute.number)
    else:
        texts = vocabulary.matches(compile_pattern(attribute.pattern), fold=command == "M")
    distinct = Alphabet()
    numbers = distinct.add(texts)
    examples = np.empty(len(distinct), np.intp)
    examples[numbers] = np.arange(len(numbers))
    return take(texts, examples), numbers


def values_of(
    attributes: Iterable[Attribute], layers: Sequence[Layer], column: Callable[[int], Strings], sequence_starts: Longs
) -> Iterator[Values]:
    """The values of each attribute for the tokens whose k-th column is `column(k)`."""
    vocabularies: dict[int, Vocabulary] = {}
    found: dict[tuple[Lexicon, int], tuple[Ints, Ints]] = {}
    for attribute in attributes:
        if attribute.column not in vocabularies:
            vocabularies[attribute.column] = Vocabulary(column(attribute.column))
        vocabulary = vocabularies[attribute.column]
        if attribute.command != "l":
            yield Values(*_of_words(attribute, vocabulary), vocabulary.numbers)
            continue
        lexicon, layer = layers[attribute.number]
        if (lexicon, attribute.column) not in found:
            found[lexicon, attribute.column] = _renumbered(lexicon.find(vocabulary, sequence_starts))
        marks, items = found[lexicon, attribute.column]
        texts, numbers = lexicon.values(marks, layer)
        used, numbers = _renumbered(numbers)
        yield Values(take(texts, used), numbers, items)


def _renumbered(numbers: Ints) -> tuple[Ints, Ints]:
    """The distinct numbers, and the place of each number among them."""
    present = np.zeros(numbers.max() + 1, bool)
    present[numbers] = True
    used, places = np.flatnonzero(present).astype(np.int32), np.empty(len(present), np.int32)
    places[used] = np.arange(len(used))
    return used, places.take(numbers)
