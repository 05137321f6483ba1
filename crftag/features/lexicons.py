"""Gazetteers and word classes: from their files to flat tables, and from those to the tokens that they cover."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base.errors import InputError, LimitError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.features.vocabulary import Vocabulary
from crftag.formats.source import display_name, read_text
from crftag.kernels.arrays import Ints, Longs, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.matching import PHRASE_WORDS, Trie, find_phrases

Tables = Mapping[str, NDArray[Any]]
Phrase = tuple[str, ...]

MOST_LAYERS = 16

_NUMBERS = ("word_lengths", "edge_counts", "edge_words", "entries", "classes")
_PLACES = ("", "B-", "I-", "E-")  # In the order of ALONE, FIRST, INSIDE and LAST.
_NONE = "_"
_BROWN_PREFIXES = (4, 6, 10, 20)  # Of a word's path among Brown clusters, listed as `bits<TAB>word<TAB>count`.
_STRAY_CLASS = re.compile(r"\S( +([0-9]+|[A-Z][-A-Z_]{2,})|[,;][-\w]+)$")


def lexicon_name(path: StrPath) -> str:
    return re.sub(r"\W", "_", Path(path).name.partition(".")[0]) or "lexicon"


def _rows(path: StrPath, encoding: str) -> dict[int, list[str]]:
    """The tab-separated fields of each entry, by line number."""
    text = unicodedata.normalize("NFC", read_text(path, encoding))
    lines = (line.lstrip("\ufeff").rstrip(" \t") for line in re.split(r"\r\n?|\n", text))
    rows = {n: line.split("\t") for n, line in enumerate(lines, 1) if "\t" in line or not line.startswith("# ")}
    rows = {n: row for n, row in rows.items() if row[0].strip(" ")}
    if all(len(row[0]) > 2 and row[0][0] == row[0][-1] == '"' for row in rows.values()):
        rows = {n: [field.strip('"') for field in row] for n, row in rows.items()}
    if all(len(row) == 3 and not row[0].strip("01") and row[2].isdigit() for row in rows.values()):
        return {n: [word, *(bits[:size] for size in _BROWN_PREFIXES)] for n, (bits, word, _) in rows.items()}
    if len(rows) > 1 and all(len(row) == 1 and _STRAY_CLASS.search(row[0]) for row in rows.values()):
        raise InputError(
            "every line seems to end with a class, but has no tab; write 'phrase<TAB>class'", display_name(path)
        )
    return rows


def _entries(path: StrPath, encoding: str) -> Iterator[tuple[Phrase, list[str]]]:
    own_class = [lexicon_name(path)]
    for number, (phrase, *classes) in _rows(path, encoding).items():
        words = tuple(filter(None, phrase.split(" ")))
        if len(words) > PHRASE_WORDS or len(classes) > MOST_LAYERS:
            limit = f"more than {PHRASE_WORDS} words or {MOST_LAYERS} classes"
            raise LimitError(f"an entry has {limit}; write one 'phrase<TAB>class' a line", display_name(path), number)
        if words:
            yield words, ["_".join(name.split()) for name in classes] or own_class


def read_lexicon(path: StrPath, encoding: str = "utf-8") -> Tables:
    """The tables of a file of lines `phrase`, or `phrase<TAB>class` with any further classes."""
    listed: dict[Phrase, list[list[str]]] = {}
    for phrase, classes in _entries(path, encoding):
        listed.setdefault(phrase, []).append(classes)
    if not listed:
        raise InputError("has no entries; write one word or phrase a line", display_name(path))
    n_layers = max(len(classes) for lines in listed.values() for classes in lines)
    words = sorted({word for phrase in listed for word in phrase})
    nodes: dict[Phrase, int] = {(word,): number for number, word in enumerate(words)}
    longer = {phrase[:size] for phrase in listed for size in range(2, len(phrase) + 1)}
    edges = sorted(longer, key=lambda phrase: (len(phrase), phrase))
    nodes |= {phrase: number for number, phrase in enumerate(edges, len(words))}
    names, kinds, entries = {_NONE: 0}, {(0,) * n_layers: 0}, np.zeros(len(nodes), np.int64)
    for phrase, lines in listed.items():
        layers = ("|".join(sorted({c for line in lines for c in line[k : k + 1] if c})) for k in range(n_layers))
        kind = tuple(names.setdefault(name or _NONE, len(names)) for name in layers)
        entries[nodes[phrase]] = kinds.setdefault(kind, len(kinds))
    text, lengths = Alphabet(words).arrays()
    numbers: tuple[NDArray[Any], ...] = (
        lengths,
        np.bincount(np.array([nodes[phrase[:-1]] for phrase in edges], np.int64), minlength=len(nodes)),
        np.array([nodes[phrase[-1:]] for phrase in edges], np.int64),
        entries,
        np.array(list(kinds)).ravel(),
    )
    return {name: array.astype(np.min_scalar_type(array.max(initial=0))) for name, array in zip(_NUMBERS, numbers)} | {
        "word_text": text,
        "class_text": np.frombuffer("\n".join(names).encode(), np.uint8),
        "layers": np.array([n_layers], np.uint8),
    }


class Lexicon:
    """A lexicon's tables, checked. Each column of classes is a layer. Raises ValueError if they are impossible."""

    def __init__(self, tables: Tables) -> None:
        self._text, class_text, (layers,) = tables["word_text"], tables["class_text"], tables["layers"]
        self._lengths, edge_counts, edge_words, entries, classes = (tables[name] for name in _NUMBERS)
        self.n_layers, self._names = int(layers), str(class_text.data, "utf-8").split("\n")
        if not (
            all(table.dtype.kind == "u" and table.itemsize <= 4 for table in tables.values())
            and self._text.dtype == np.uint8
            and 0 < self.n_layers <= MOST_LAYERS
            and self._lengths.sum() == len(self._text)
            and len(edge_counts) == len(entries) == len(self._lengths) + len(edge_words)
            and edge_counts.sum() == len(edge_words)
            and entries.max(initial=0) < len(classes) // self.n_layers < 1 << 28
            and classes.max() < len(self._names)
        ):
            raise ValueError("impossible lexicon")
        self._classes = classes.reshape(-1, self.n_layers)
        self._trie = Trie(offsets_of(edge_counts), edge_words.astype(np.int32), entries.astype(np.int32))

    @cached_property
    def _words(self) -> Alphabet:
        return Alphabet.from_arrays(self._text, self._lengths)

    def find(self, vocabulary: Vocabulary, sequence_starts: Longs) -> Ints:
        """For each token, the entry that covers it and its place there. An entry in lower case matches any case."""
        spellings = np.stack([self._words.find(vocabulary.words(fold)) for fold in (False, True)])
        found = np.empty_like(vocabulary.numbers)
        find_phrases(self._trie, spellings, vocabulary.numbers, sequence_starts, found)
        return found

    @cached_property
    def _values(self) -> Strings:
        return pack([place + name for name in self._names for place in _PLACES])

    def values(self, found: Ints, layer: int) -> tuple[Strings, Ints]:
        """The values of a layer, and which one each token has, given the result of `find`."""
        return self._values, (4 * self._classes[:, layer].astype(np.int32)).take(found >> 2) | (found & 3)
