"""Compile a regular grammar over tokens. The head of english.grammar describes the notation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Longs
from crftag.kernels.text.grammar import SET_BITS, Automaton

_SYMBOL = re.compile(r"\{[^}]*\}|[()|?+]|[^\s()|?+]+")


class Rule(NamedTuple):
    type: str
    confidence: float


class Grammar(NamedTuple):
    """Class 0 is that of every token that the grammar does not name."""

    automaton: Automaton
    rules: list[Rule]
    classes: dict[str, int]  # Of each spelling of a word, and of each <shape>.


class _Fragment(NamedTuple):
    """A part of a rule. Here a set of positions is the bits of an int."""

    first: int
    last: int
    optional: bool


def _members(positions: int) -> Iterator[int]:
    while positions:
        lowest = positions & -positions
        yield lowest.bit_length() - 1
        positions ^= lowest


class _Builder:
    """Glushkov's construction, by recursive descent. Each method takes its symbols off the end of a reversed list."""

    def __init__(self) -> None:
        self.definitions: dict[str, list[str]] = {}
        self.follow: list[int] = []
        self.takers: dict[str, int] = defaultdict(int)  # For each word or {set} as it is written.

    def choice(self, symbols: list[str]) -> _Fragment:
        whole = self._series(symbols)
        while symbols and symbols[-1] == "|":
            symbols.pop()
            other = self._series(symbols)
            whole = _Fragment(whole.first | other.first, whole.last | other.last, whole.optional or other.optional)
        return whole

    def link(self, before: int, after: int) -> None:
        for position in _members(before):
            self.follow[position] |= after

    def _series(self, symbols: list[str]) -> _Fragment:
        whole = self._item(symbols)
        while symbols and symbols[-1] not in ("|", ")"):
            item = self._item(symbols)
            self.link(whole.last, item.first)
            first = whole.first | item.first if whole.optional else whole.first
            last = whole.last | item.last if item.optional else item.last
            whole = _Fragment(first, last, whole.optional and item.optional)
        return whole

    def _item(self, symbols: list[str]) -> _Fragment:
        symbol = symbols.pop()
        if symbol == "(":
            item = self.choice(symbols)
            symbols.pop()
        elif symbol.startswith("@"):
            item = self.choice(self.definitions[symbol].copy())
        else:
            position = 1 << len(self.follow)
            self.follow.append(0)
            self.takers[symbol] |= position
            item = _Fragment(position, position, False)
        while symbols and symbols[-1] in ("?", "+"):
            if symbols.pop() == "+":
                self.link(item.last, item.first)
            else:
                item = _Fragment(item.first, item.last, True)
        return item

    def words(self, symbol: str) -> Iterator[str]:
        for word in symbol.strip("{}").split():
            if word.startswith("@"):
                (inner,) = self.definitions[word]
                yield from self.words(inner)
            else:
                yield word

    def takers_by_spelling(self) -> dict[str, int]:
        by_word: dict[str, int] = defaultdict(int)
        for symbol, positions in self.takers.items():
            for word in self.words(symbol):
                by_word[word] |= positions
        by_spelling: dict[str, int] = defaultdict(int)
        for word, positions in by_word.items():
            for spelling in (word, word[0].upper() + word[1:], word.upper()):
                by_spelling[spelling] |= positions
        return by_spelling


def _reversed_symbols(text: str) -> list[str]:
    return _SYMBOL.findall(text)[::-1]


def _rows(sets: list[int], n_positions: int) -> Longs:
    n_items = n_positions // SET_BITS + 1
    packed = b"".join(positions.to_bytes(n_items * SET_BITS // 8, "little") for positions in sets)
    return np.frombuffer(packed, "<u4").astype(np.int64).reshape(len(sets), n_items)


def compile_grammar(text: str) -> Grammar:
    """The automaton of a grammar, which is trusted to be well formed."""
    builder = _Builder()
    rules: list[Rule] = []
    rule_of_position: dict[int, int] = {}
    first = 0
    cues = 0
    openers = 0
    for line in text.replace("\n ", " ").splitlines():
        if line.startswith("@"):
            name, body = line.split(" = ")
            builder.definitions[name] = _reversed_symbols(body)
        elif line and not line.startswith("#"):
            type_name, confidence, body = line.split(maxsplit=2)
            cue, _, body = body.rpartition(" >> ")
            fragment = builder.choice(_reversed_symbols(body))
            if cue:
                before = builder.choice(_reversed_symbols(cue))
                builder.link(before.last, fragment.first)
                cues |= before.first
            else:
                first |= fragment.first
            openers |= fragment.first
            rule_of_position |= dict.fromkeys(_members(fragment.last), len(rules))
            rules.append(Rule(type_name, float(confidence)))

    class_of_takers = {0: 0}
    classes = {
        spelling: class_of_takers.setdefault(takers, len(class_of_takers))
        for spelling, takers in builder.takers_by_spelling().items()
    }
    n_positions = len(builder.follow)
    automaton = Automaton(
        takers=_rows(list(class_of_takers), n_positions),
        opens=np.array([bool(takers & openers) for takers in class_of_takers], np.uint8),
        follow=_rows(builder.follow, n_positions),
        rules=np.array([rule_of_position.get(position, -1) for position in range(n_positions)], np.int32),
        first=_rows([first], n_positions)[0],
        cues=_rows([cues], n_positions)[0],
    )
    return Grammar(automaton, rules, classes)
