"""Gazetteers and word classes: from their entries to flat tables, and from those to the tokens that they cover.

A model stores these tables of unsigned integers for each lexicon. Nodes and edges are those of `matching.Trie`.

    word_text     the distinct words, sorted, end to end in UTF-8
    word_lengths  [word]: its bytes
    edge_counts   [node]: the edges that leave it
    edge_words    [edge]: the word that it adds
    entries       [node]: its phrase's combination of classes; 0 is none
    classes       [combination, layer], flat: a line of `class_text`
    class_text    the names of the classes, one a line, in UTF-8
    layers        [1]: the number of layers
"""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.containers.words import renumbered
from crftag.features.lexicon_files import MOST_LAYERS, Phrase, read_entries
from crftag.features.vocabulary import Vocabulary
from crftag.kernels.arrays import Ints, Longs, narrowed, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.matching import N_PLACES, Trie, find_phrases

Tables = Mapping[str, NDArray[Any]]

_PREFIXES = ("", "B-", "I-", "E-")  # For the places ALONE, FIRST, INSIDE and LAST.
_NO_CLASS = "_"
_MOST_COMBINATIONS = 1 << 28  # Times N_PLACES, they fit an int32.


def lexicon_name(path: StrPath) -> str:
    """The name that a lexicon has in features, and gives to phrases that have no class."""
    return re.sub(r"\W", "_", Path(path).name.partition(".")[0]) or "lexicon"


def marks_a_phrase(feature: str, name: str) -> bool:
    """Whether a feature says that a token is in a phrase of the named lexicon, rather than outside them all."""
    return re.search(rf"{re.escape(name)}(\.\d+)?=(?!{_NO_CLASS})", feature) is not None


def _joined_class(lines: list[list[str]], layer: int) -> str:
    """A phrase's class in one layer, given its classes on each line that lists it."""
    names = {classes[layer] for classes in lines if layer < len(classes) and classes[layer]}
    return "|".join(sorted(names)) or _NO_CLASS


def read_lexicon(path: StrPath, encoding: str = "utf-8") -> Tables:
    """The tables of a lexicon's file."""
    own_class = [lexicon_name(path)]
    listed: dict[Phrase, list[list[str]]] = {}
    for phrase, classes in read_entries(path, encoding):
        listed.setdefault(phrase, []).append(classes or own_class)
    n_layers = max(len(classes) for lines in listed.values() for classes in lines)

    words = sorted({word for phrase in listed for word in phrase})
    longer = {phrase[:size] for phrase in listed for size in range(2, len(phrase) + 1)}
    edges = sorted(longer, key=lambda phrase: (len(phrase), phrase))  # Each is named by the phrase that it leads to.
    nodes: dict[Phrase, int] = {(word,): number for number, word in enumerate(words)}
    nodes |= {phrase: number for number, phrase in enumerate(edges, len(words))}
    parents = np.array([nodes[phrase[:-1]] for phrase in edges], np.int64)

    names = {_NO_CLASS: 0}
    combinations = {(0,) * n_layers: 0}
    entries = np.zeros(len(nodes), np.int64)
    for phrase, lines in listed.items():
        combination = tuple(names.setdefault(_joined_class(lines, layer), len(names)) for layer in range(n_layers))
        entries[nodes[phrase]] = combinations.setdefault(combination, len(combinations))

    word_text, word_lengths = Alphabet(words).arrays()
    return {
        "word_lengths": narrowed(word_lengths),
        "edge_counts": narrowed(np.bincount(parents, minlength=len(nodes))),
        "edge_words": narrowed([nodes[phrase[-1:]] for phrase in edges]),
        "entries": narrowed(entries),
        "classes": narrowed(list(combinations)),
        "word_text": word_text,
        "class_text": np.frombuffer("\n".join(names).encode(), np.uint8),
        "layers": np.array([n_layers], np.uint8),
    }


class Marks(NamedTuple):
    """Token t has the mark `marks[items[t]]`, which gives the entry that covers it and its place there."""

    marks: Ints
    items: Ints


class Lexicon:
    """A lexicon's tables, checked, as they may come from a model's file. Raises ValueError if they are impossible."""

    def __init__(self, tables: Tables) -> None:
        (n_layers,) = tables["layers"]
        self.n_layers = int(n_layers)
        self._word_text = tables["word_text"]
        self._word_lengths = tables["word_lengths"]
        self._names = str(tables["class_text"].data, "utf-8").split("\n")
        edge_counts, edge_words = tables["edge_counts"], tables["edge_words"]
        entries = tables["entries"]
        classes = tables["classes"]
        if not (
            all(table.dtype.kind == "u" and table.itemsize <= 4 for table in tables.values())
            and self._word_text.dtype == np.uint8
            and 0 < self.n_layers <= MOST_LAYERS
            and self._word_lengths.sum() == len(self._word_text)
            and len(edge_counts) == len(entries) == len(self._word_lengths) + len(edge_words)
            and edge_counts.sum() == len(edge_words)
            and entries.max(initial=0) < len(classes) // self.n_layers < _MOST_COMBINATIONS
            and classes.max() < len(self._names)
        ):
            raise ValueError("impossible lexicon")
        self._classes = classes.reshape(-1, self.n_layers)
        self._trie = Trie(offsets_of(edge_counts), edge_words.astype(np.int32), entries.astype(np.int32))

    @cached_property
    def _words(self) -> Alphabet:
        return Alphabet.from_arrays(self._word_text, self._word_lengths)

    def find(self, vocabulary: Vocabulary, sequence_starts: Longs) -> Marks:
        """Each token's mark. Lower case matches any case."""
        as_typed, in_lower_case = (self._words.find(vocabulary.words(lower)) for lower in (False, True))
        case_matters = ((as_typed >= 0) & (as_typed != in_lower_case)).any()
        spellings = np.stack([as_typed, in_lower_case] if case_matters else [in_lower_case])
        if len(self._trie.edge_words):
            marks = np.empty_like(vocabulary.numbers)
            find_phrases(self._trie, spellings, vocabulary.numbers, sequence_starts, marks)
            return Marks(*renumbered(marks))
        each_word = np.arange(len(as_typed), dtype=np.int32)  # Without phrases, a word's neighbours do not matter.
        marks = np.empty_like(each_word)
        find_phrases(self._trie, spellings, each_word, np.array([0, len(each_word)]), marks)
        return Marks(marks, vocabulary.numbers)

    @cached_property
    def _values(self) -> Strings:
        return pack([prefix + name for name in self._names for prefix in _PREFIXES])

    def values(self, marks: Ints, layer: int) -> tuple[Strings, Ints]:
        """The values of a layer, and which one each of `find`'s marks stands for."""
        combinations, places = np.divmod(marks, np.int32(N_PLACES))
        return self._values, N_PLACES * self._classes[combinations, layer].astype(np.int32) + places
