"""Work out the attributes of a block's tokens, each distinct word's once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take
from crftag.containers.words import renumbered
from crftag.features.templates import Attribute
from crftag.features.vocabulary import Vocabulary
from crftag.features.wapiti_regex import compile_pattern
from crftag.kernels.arrays import Ints, Longs
from crftag.kernels.text.interning import Strings

if TYPE_CHECKING:
    from crftag.features.lexicons import Lexicon, Marks

_TRUTHS = pack(["false", "true"])


class Layer(NamedTuple):
    """One of a lexicon's layers of classes."""

    lexicon: "Lexicon"
    number: int


class Values(NamedTuple):
    """Token t has the value `texts[numbers[items[t]]]`.

    An item is a distinct word, or a distinct mark of a lexicon. Attributes of the same items share that array.
    """

    texts: Strings  # [value]
    numbers: Ints  # [item]
    items: Ints  # [token]


def _of_words(attribute: Attribute, vocabulary: Vocabulary) -> Values:
    command = attribute.command
    if command in "xX":
        words = vocabulary.words(lower=command == "X")
        return Values(words, np.arange(len(words.starts), dtype=np.int32), vocabulary.numbers)
    if command == "t":
        matched = vocabulary.search(compile_pattern(attribute.pattern)).starts >= 0
        return Values(_TRUTHS, matched.astype(np.int32), vocabulary.numbers)
    if command == "s":
        texts = vocabulary.shapes(attribute.longest_run)
    else:
        texts = vocabulary.matches(compile_pattern(attribute.pattern), lower=command == "M")
    distinct = Alphabet()
    numbers = distinct.add(texts)
    examples = np.empty(len(distinct), np.intp)  # A word with each value.
    examples[numbers] = np.arange(len(numbers))
    return Values(take(texts, examples), numbers, vocabulary.numbers)


def values_of(
    attributes: Iterable[Attribute],
    layers: Sequence[Layer],
    column: Callable[[int], Vocabulary],
    sequence_starts: Longs,
) -> Iterator[Values]:
    """The values of each attribute for the tokens whose k-th column is `column(k)`."""
    marked: dict[tuple[Lexicon, int], Marks] = {}  # By column.
    for attribute in attributes:
        vocabulary = column(attribute.column)
        if attribute.command != "l":
            yield _of_words(attribute, vocabulary)
            continue
        lexicon, layer = layers[attribute.layer]
        if (lexicon, attribute.column) not in marked:
            marked[lexicon, attribute.column] = lexicon.find(vocabulary, sequence_starts)
        marks, items = marked[lexicon, attribute.column]
        texts, numbers = lexicon.values(marks, layer)
        used, numbers = renumbered(numbers)
        yield Values(take(texts, used), numbers, items)
