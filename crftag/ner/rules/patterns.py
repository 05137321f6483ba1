"""Regular expressions in Python's dialect, less whatever could take more than linear time.

Python's own engine backtracks, so that `(a+)+b` may never finish. Here it only checks the syntax, and says which
characters each atom takes. An atom is an expression for one character: a literal, an escape, a class or a dot.
"""

import re
import warnings
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Ints, offsets_of
from crftag.kernels.text.patterns import Characters, Live, Longest, Positions, match_patterns
from crftag.ner.tokenizer import Sentences

MOST_STEPS = 2_000
"""The positions and edges of one pattern, which bound its work at each character."""

_ATOM = re.compile(r"(?s)\[\^?\]?(?:\\.|[^\]\\])*\]|\\x..|\\u.{4}|\\U.{8}|\\N\{[^}]*\}|\\[^0-9AZzbB]|[^\\^$]")
_GROUP = re.compile(r"\((?:\?:|\?P<\w+>|(?!\?))")
_REPEAT = re.compile(r"(?:(?P<sign>[*+?])|\{(?!\})(?P<least>[0-9]*)(?P<comma>,?)(?P<most>[0-9]*)\})(?P<manner>[?+]?)")
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_OUTER_BOUNDARIES = re.compile(r"^\\b|(?<!\\)\\b$")  # A match is whole tokens anyway.
_ANY_CASE = "(?i)"


class _Part(NamedTuple):
    """Some of an expression, as the positions that can start and end it."""

    firsts: list[int]
    lasts: list[int]
    may_be_empty: bool


_EMPTY = _Part([], [], True)


class Pattern:
    """One expression's positions. Raises ValueError, with the cause and the remedy, if it cannot be used."""

    def __init__(self, source: str, any_case: bool = False) -> None:
        self._flags = _ANY_CASE if any_case or source.startswith(_ANY_CASE) else ""
        self._source = _OUTER_BOUNDARIES.sub("", source.removeprefix(_ANY_CASE))
        self._at = 0
        self._n_steps = 0
        self.atoms: list[str] = []
        self.earlier: list[set[int]] = []
        try:
            with warnings.catch_warnings(action="error"):  # Such as that of [[:alpha:]], which is another dialect's.
                re.compile(self._source)
            self.firsts, self.lasts, _ = self._choice()
        except (re.error, Warning, OverflowError, RecursionError) as error:
            raise ValueError(f"is not valid ({error}); write it as for Python's re module") from None
        if not self.firsts:
            raise ValueError("matches no character; mend or remove it")

    def _take(self, piece: re.Pattern[str]) -> re.Match[str] | None:
        if found := piece.match(self._source, self._at):
            self._at = found.end()
        return found

    def _count(self, n_steps: int) -> None:
        self._n_steps += n_steps
        if self._n_steps > MOST_STEPS:
            raise ValueError(f"has more than {MOST_STEPS:,} steps; lower its counts, or make it several rules")

    def _link(self, lasts: list[int], firsts: list[int]) -> None:
        self._count(len(lasts) * len(firsts))
        for position in firsts:
            self.earlier[position].update(lasts)

    def _then(self, left: _Part, right: _Part) -> _Part:
        self._link(left.lasts, right.firsts)
        firsts = left.firsts + right.firsts if left.may_be_empty else left.firsts
        lasts = left.lasts + right.lasts if right.may_be_empty else right.lasts
        return _Part(firsts, lasts, left.may_be_empty and right.may_be_empty)

    def _choice(self) -> _Part:
        options = [_EMPTY]
        while self._at < len(self._source) and self._source[self._at] != ")":
            if self._source[self._at] == "|":
                self._at += 1
                options.append(_EMPTY)
            else:
                options[-1] = self._then(options[-1], self._repeated())
        firsts = [position for option in options for position in option.firsts]
        lasts = [position for option in options for position in option.lasts]
        return _Part(firsts, lasts, any(option.may_be_empty for option in options))

    def _item(self) -> _Part:
        self._count(1)
        if self._take(_GROUP):
            part = self._choice()
            self._at += len(")")
            return part
        if self._source[self._at] == "(" or not (atom := self._take(_ATOM)):
            raise ValueError(
                "has an anchor, a look-around, a flag or a back-reference; leave it out, as a match is whole tokens"
            )
        self.atoms.append(self._flags + atom[0])
        self.earlier.append(set())
        return _Part([len(self.atoms) - 1], [len(self.atoms) - 1], False)

    def _repeated(self) -> _Part:
        """An item with any count after it. Each copy of the item is read again, to give it positions of its own."""
        start = self._at
        unused = [self._item()]
        repeat = self._take(_REPEAT)
        if repeat is None:
            return unused[0]
        if repeat["manner"]:
            raise ValueError(
                f"has a lazy or possessive {repeat[0]}; leave out its last sign, as the longest match wins"
            )

        def copy() -> _Part:
            self._at = start
            return unused.pop() if unused else self._item()

        part = self._copies(copy, *_bounds(repeat))
        self._at = repeat.end()
        return part

    def _copies(self, copy: Callable[[], _Part], least: int, most: int | None) -> _Part:
        if most is None:
            tail = copy()
            self._link(tail.lasts, tail.firsts)
            tail = tail._replace(may_be_empty=tail.may_be_empty or least == 0)
            least -= 1
        else:
            tail = _EMPTY
            for _ in range(most - least):  # As (x(x)?)?, which has far fewer edges than x?x?.
                tail = self._then(copy(), tail)._replace(may_be_empty=True)
        return self._then(reduce(self._then, (copy() for _ in range(least)), _EMPTY), tail)


def _bounds(repeat: re.Match[str]) -> tuple[int, int | None]:
    """The least and most copies that a count allows."""
    if repeat["sign"]:
        return _SIGNS[repeat["sign"]]
    least = int(repeat["least"] or 0)
    if not repeat["comma"]:
        return least, least
    return least, int(repeat["most"]) if repeat["most"] else None


class Patterns:
    """Patterns that are matched together, each under the number of its rule. Threads may share them."""

    def __init__(self, patterns: dict[int, Pattern]) -> None:
        atom_numbers: dict[str, int] = {}
        atoms: list[int] = []
        opened_rules: list[int] = []
        earlier: list[list[int]] = []
        closers: list[int] = []
        for rule, pattern in patterns.items():
            base = len(atoms)
            firsts = set(pattern.firsts)
            atoms += [atom_numbers.setdefault(atom, len(atom_numbers)) for atom in pattern.atoms]
            opened_rules += [rule if position in firsts else -1 for position in range(len(pattern.atoms))]
            earlier += [[base + position for position in before] for before in pattern.earlier]
            closers += [base + position for position in pattern.lasts]
        self._atoms = list(map(re.compile, atom_numbers))
        self._closers = np.array(closers, np.int32)
        self._positions = Positions(
            atoms=np.array(atoms, np.int32),
            opened_rules=np.array(opened_rules, np.int32),
            earlier_starts=offsets_of(np.array(list(map(len, earlier)), np.int64)),
            earlier=np.array([position for before in earlier for position in before], np.int32),
        )
        self._takers: dict[int, bytes] = {}

    def _taken(self, code_point: int) -> bytes:
        """For each atom, whether it takes this character."""
        if code_point not in self._takers:
            self._takers[code_point] = bytes(atom.match(chr(code_point)) is not None for atom in self._atoms)
        return self._takers[code_point]

    def _characters(self, text: str) -> Characters:
        code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        number_of: Ints = np.zeros(int(code_points.max()) + 1, np.int32)
        number_of[code_points] = 1
        distinct = np.flatnonzero(number_of)
        number_of[distinct] = np.arange(len(distinct))
        taken = np.frombuffer(b"".join(map(self._taken, distinct.tolist())), np.uint8).reshape(len(distinct), -1)
        closes = taken[:, self._positions.atoms[self._closers]]
        closers = self._closers[closes.nonzero()[1]]
        return Characters(number_of.take(code_points), taken, offsets_of(closes.sum(axis=1)), closers)

    def match(self, text: str, sentences: Sentences, found: Longest) -> None:
        """Improve `found` with the longest match at each token."""
        shape = (2, len(self._positions.atoms))
        live = Live(np.empty(shape, np.int32), np.zeros(shape, np.int64))
        starts, ends, sentence_starts, *_ = sentences
        match_patterns(self._positions, self._characters(text), starts, ends, sentence_starts, live, found)
