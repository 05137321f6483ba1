"""Dates, money and the other types that a grammar finds, and how they join the names that a model finds."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.spans import Spans
from crftag.containers.strings import take
from crftag.features.folding import byte_set, holders
from crftag.kernels.arrays import Doubles, Flags, Ints, Longs
from crftag.kernels.runs import picked
from crftag.kernels.text.grammar import Matched, find_matches, outline
from crftag.kernels.text.interning import Strings
from crftag.ner import shapes
from crftag.ner.grammar import compile_grammar
from crftag.ner.names import PATTERN_TYPES

_MARKS = byte_set(shapes.MARKS)


class Scored(NamedTuple):
    """Spans in order, and the confidence of each."""

    spans: Spans
    confidences: Doubles

    def take(self, index: Flags | Longs) -> "Scored":
        starts, stops, types = self.spans
        return Scored(Spans(starts[index], stops[index], types[index]), self.confidences[index])


class Patterns:
    """A grammar whose types are among PATTERN_TYPES. Threads may share it."""

    def __init__(self, text: str) -> None:
        self._grammar = compile_grammar(text)
        words = {word: number for word, number in self._grammar.classes.items() if not word.startswith("<")}
        self._words = Alphabet(list(words))
        self._word_classes = np.array([*words.values(), 0], np.int32)  # The last is for -1, any other word.
        rules = self._grammar.rules
        self._types = np.array([-1 if r.type == "NONE" else PATTERN_TYPES.index(r.type) for r in rules], np.int32)
        self._confidences = np.array([rule.confidence for rule in rules])

    def _classes(self, words: Strings) -> Ints:
        classes = self._word_classes.take(self._words.find(words))
        marked = holders(words, _MARKS)
        marked = marked[classes[marked] == 0]
        outlines = take(words, marked)._replace(data=np.empty_like(words.data))
        outline(take(words, marked), shapes.BANDS, outlines.data)
        distinct = Alphabet()
        numbers = distinct.add(outlines)
        of_outline = [self._grammar.classes.get(shapes.shape_of(text), 0) for text in distinct.to_list()]
        classes[marked] = np.array(of_outline, np.int32)[numbers]
        return classes

    def find(self, words: Strings, numbers: Ints, sequence_starts: Longs) -> Scored:
        """The matches, given that token t is the folded word `numbers[t]`. Types are indexes into PATTERN_TYPES."""
        automaton = self._grammar.automaton
        n_words = len(numbers)
        found = Matched(np.empty(n_words, np.int64), np.empty(n_words, np.int64), np.empty(n_words, np.int32))
        reach, live = np.empty((2, len(automaton.first)), np.int64)
        n_found = find_matches(automaton, picked(self._classes(words), numbers), sequence_starts, reach, live, found)
        rules = found.rules[:n_found]
        spans = Spans(found.starts[:n_found], found.stops[:n_found], self._types[rules])
        return Scored(spans, self._confidences[rules]).take(spans.types >= 0)


@cache
def english_patterns() -> Patterns:
    return Patterns((Path(__file__).parent / "english.grammar").read_text("utf-8"))


def _overlaps(spans: Spans, others: Spans) -> tuple[Longs, Longs]:
    """For each span, the first of `others` that it overlaps, and the one after the last."""
    return np.searchsorted(others.stops, spans.starts, "right"), np.searchsorted(others.starts, spans.stops)


def combined(names: Scored, matches: Scored) -> Scored:
    """A model's entities and a grammar's, without overlaps.

    A name that reaches beyond a match beats it: "Sunday Times", "April Chen". A match beats a shorter name within it,
    as "US$5" does "US". Of two with the same tokens, the more confident wins.
    """
    if not len(names.confidences):
        return matches
    first, stop = _overlaps(matches.spans, names.spans)
    contested = np.flatnonzero(first < stop)
    first = first[contested]
    before = matches.spans.starts[contested] - names.spans.starts[first]
    after = names.spans.stops[stop[contested] - 1] - matches.spans.stops[contested]
    same = (before == 0) & (after == 0) & (stop[contested] - first == 1)
    beaten = (before > 0) | (after > 0) | (same & (names.confidences[first] > matches.confidences[contested]))
    winners = np.ones(len(matches.confidences), bool)
    winners[contested[beaten]] = False
    matches = matches.take(winners)
    first, stop = _overlaps(names.spans, matches.spans)
    names = names.take(first >= stop)
    spans = Spans(
        np.append(names.spans.starts, matches.spans.starts),
        np.append(names.spans.stops, matches.spans.stops),
        np.append(names.spans.types, matches.spans.types),
    )
    both = Scored(spans, np.concatenate([names.confidences, matches.confidences]))
    return both.take(np.argsort(spans.starts, kind="stable"))
