"""Apply a template's rules to the columns of a block. `kernels.expand` describes the layout."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import NO_VALUES, binary_tokens
from crftag.containers.strings import pack, take
from crftag.features.attributes import values_of
from crftag.features.lexicons import Lexicon
from crftag.features.templates import Macro, Rule
from crftag.kernels.arrays import Longs, UInts, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text import expand
from crftag.kernels.text.expand import OUTSIDE, RuleTable
from crftag.kernels.text.interning import PADDING, Strings

_REACH = OUTSIDE // 2
_DISTANCES = [distance for distance in range(-_REACH, _REACH + 1) if distance]
_REMEDY = "use fewer rules, shorter tokens or more blank lines"


def _for_each_layer(rules: Sequence[Rule], layers: Sequence[str]) -> Iterator[Rule]:
    """The rules, with one copy of each %l rule for each layer, whose name follows the rule's first literal."""
    for rule in rules:
        if not rule.uses_lexicon:
            yield rule
            continue
        for number, name in enumerate(layers):
            macros = tuple(
                m._replace(attribute=m.attribute._replace(number=number)) if m.attribute.command == "l" else m
                for m in rule.macros
            )
            yield Rule((f"{rule.literals[0]}{name}=", *rule.literals[1:]), macros)


def _joined(parts: Sequence[Strings]) -> Strings:
    """The strings of all the parts. A buffer that several share is copied once."""
    buffers = {id(part.data): part.data for part in parts}
    bases = dict(zip(buffers, offsets_of(np.array([len(data) for data in buffers.values()])).tolist()))
    if sum(map(len, buffers.values())) > limits.FEATURE_BYTES:
        raise LimitError(f"one sequence's words have more than 4 GiB of attributes; {_REMEDY}")
    return Strings(
        np.concatenate(list(buffers.values())),
        np.concatenate([part.starts + bases[id(part.data)] for part in parts]),
        np.concatenate([part.ends + bases[id(part.data)] for part in parts]),
    )


def _is_near(macro: Macro) -> bool:
    return not macro.absolute and abs(macro.row) <= _REACH


def _far_values(macro: Macro, row: UInts, places: UInts, sequence_starts: Longs) -> UInts:
    """Each token's value of a macro that is no fixed step along its attribute's row."""
    lengths = np.diff(sequence_starts)
    firsts, lasts = sequence_starts[:-1].repeat(lengths), sequence_starts[1:].repeat(lengths) - 1
    origins = np.arange(len(places)) if not macro.absolute else lasts + 1 if macro.row < 0 else firsts - 1
    inside = np.clip(origins + macro.row, firsts, lasts)
    distances = np.clip(origins + macro.row - inside, -_REACH, _REACH)
    return np.where(distances == 0, row[places[inside]], _REACH + distances - (distances > 0))


def _longs(numbers: Sequence[int]) -> Longs:
    return np.array(numbers, np.int64)


class Expander:
    """Makes the features of some rules. It keeps nothing between blocks, so threads may share it."""

    def __init__(self, rules: Sequence[Rule], lexicons: Mapping[str, Lexicon]) -> None:
        layers = {
            name + f".{k + 1}" * (lexicon.n_layers > 1): (lexicon, k)
            for name, lexicon in lexicons.items()
            for k in range(lexicon.n_layers)
        }
        self._layers, rules = list(layers.values()), list(_for_each_layer(rules, list(layers)))
        macros = [macro for rule in rules for macro in rule.macros]
        self._attributes = {a: k for k, a in enumerate(dict.fromkeys(macro.attribute for macro in macros))}
        far = dict.fromkeys(macro for macro in macros if not _is_near(macro))
        self._far = {macro: k for k, macro in enumerate(far, len(self._attributes))}
        self._macro_attributes = _longs([self._attributes[macro.attribute] for macro in macros])
        self._macro_starts = offsets_of(_longs([len(rule.macros) for rule in rules]))
        # Where each macro, and then each rule, reads: a row of cells, and a step along it.
        reads = [(self._attributes[m.attribute], m.row) if _is_near(m) else (self._far[m], 0) for m in macros]
        self._n_rows = len(self._attributes) + len(far)
        for rule, first in zip(rules, self._macro_starts):
            reads.append(reads[first] if len(rule.macros) == 1 else (self._n_rows, 0))
            self._n_rows += len(rule.macros) != 1
        self._rows, self._steps = np.array(reads, np.int64).reshape(-1, 2).T
        self._margin = int(np.abs(self._steps).max(initial=0))
        self._fixed = pack([f"_B{d:+}" for d in _DISTANCES] + [text for rule in rules for text in rule.literals])
        kinds = [(r.literals, r.macros[0].attribute) if len(r.macros) == 1 else k for k, r in enumerate(rules)]
        self._twins = _longs([kinds.index(kind) for kind in kinds])
        heads = [rule.literals[0] for rule in rules]
        alike = (
            (k for k, other in enumerate(heads) if head.startswith(other) or other.startswith(head)) for head in heads
        )
        self._rivals = _longs([r - next(rivals) for r, rivals in enumerate(alike)])

    def _sheet(self, column: Callable[[int], Strings], sequence_starts: Longs) -> RuleTable:
        margin, n_sequences = self._margin, len(sequence_starts) - 1
        shifts = margin + 2 * margin * np.arange(n_sequences)
        places = (np.arange(sequence_starts[-1]) + shifts.repeat(np.diff(sequence_starts))).astype(np.uint32)
        blank = np.empty(places[-1] + 1 + margin, np.intp)
        blank[(sequence_starts[:-1] + shifts - margin)[:, None] + np.arange(margin)] = np.arange(
            _REACH - margin, _REACH
        )
        blank[(sequence_starts[1:] + shifts)[:, None] + np.arange(margin)] = np.arange(_REACH, _REACH + margin)
        cells, texts, spread = np.empty((self._n_rows, len(blank)), np.uint32), [self._fixed], None
        for row, values in zip(cells, values_of(self._attributes, self._layers, column, sequence_starts)):
            if values.items is not spread:
                spread, blank[places] = values.items, values.items + OUTSIDE
            numbers = np.concatenate([np.arange(OUTSIDE), values.numbers + OUTSIDE], dtype=np.uint32, casting="unsafe")
            numbers.take(blank, out=row, mode="clip")  # The default mode would copy `out`.
            texts.append(values.texts)
        for macro, k in self._far.items():
            cells[k, places] = _far_values(macro, cells[self._attributes[macro.attribute]], places, sequence_starts)
        text_starts = offsets_of(_longs([len(strings.starts) for strings in texts]))[1:]
        reads, n_macros = self._rows * len(blank) + self._steps, len(self._macro_attributes)
        return RuleTable(
            cells=cells.ravel(),
            places=places,
            texts=_joined(texts),
            macro_cells=reads[:n_macros],
            macro_sizes=np.diff(text_starts)[self._macro_attributes] + OUTSIDE,
            macro_texts=text_starts[self._macro_attributes] - OUTSIDE,
            macro_starts=self._macro_starts,
            rule_cells=reads[n_macros:],
            twins=self._twins,
            rivals=self._rivals,
            bases=np.empty_like(self._twins),
            ends=np.empty_like(self._twins),
        )

    def _names(self, sheet: RuleTable) -> Strings:
        """The name of each distinct result."""
        n_tokens = len(sheet.places)
        users = np.empty(len(sheet.ends) * (n_tokens + OUTSIDE + 2), np.uint32)
        keys, slots = np.empty(sheet.places[-1] + 1, np.int64), np.empty(2 << n_tokens.bit_length(), np.int32)
        count = expand.combine(sheet, keys, slots, users)
        room = 32 * count + PADDING
        while True:
            names = Strings(np.empty(room, np.uint8), *np.empty((2, count), np.uint32))
            if (room := expand.spell(sheet, users, names)) <= len(names.data):
                return names
            if room > limits.FEATURE_BYTES:
                raise LimitError(f"one sequence's features have more than 4 GiB of text; {_REMEDY}")
            limits.require_memory(room, "making features", _REMEDY)

    def __call__(
        self, column: Callable[[int], Strings], sequence_starts: Longs, features: Alphabet, grow: bool
    ) -> Tokens:
        """The tokens whose k-th column is `column(k)`. New features are numbered as in the expanded file."""
        n_tokens, n_rules = int(sequence_starts[-1]), len(self._twins)
        n_cells = (n_tokens + 2 * self._margin * len(sequence_starts)) * self._n_rows
        if max(n_tokens * n_rules, n_cells) >= 1 << 31:
            raise LimitError(f"one sequence has more than 2 billion features; {_REMEDY}")
        limits.require_memory(4 * n_cells + n_tokens * (8 * n_rules + 64), "making features", _REMEDY)
        ids, token_starts = np.empty((n_tokens, n_rules), np.int32), np.arange(n_tokens + 1) * n_rules
        if n_tokens:
            sheet = self._sheet(column, sequence_starts)
            names = self._names(sheet)
            if grow:
                numbers, order = np.empty((2, len(names.starts) + 1), np.int32)
                order = order[: expand.order_results(sheet, np.zeros(len(order), np.uint8), order)]
                numbers[order] = features.add(take(names, order))
            else:
                numbers = features.find(names)
            expand.collect(sheet, numbers, ids)
        if grow and self._rivals.any():  # Training data is kept, so it is worth squeezing out the repeats.
            return binary_tokens(ids.ravel(), token_starts, sequence_starts)
        return Tokens(ids.ravel(), NO_VALUES, token_starts, sequence_starts)
