"""Apply a template's rules to the columns of a block."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from crftag import limits
from crftag.alphabet import Alphabet
from crftag.corpus import NO_VALUES, binary_tokens
from crftag.errors import LimitError
from crftag.features.lexicons import Lexicon
from crftag.features.patterns import compile_pattern
from crftag.features.templates import Attribute, Rule
from crftag.features.vocabulary import Vocabulary
from crftag.kernels import expand
from crftag.kernels.arrays import Ints, Longs, offsets_of
from crftag.kernels.expand import REACH, Program, Sheet
from crftag.kernels.scores import Tokens
from crftag.kernels.strings import PADDING, Strings
from crftag.strings import pack, take

_OUTSIDE = [f"_B{distance:+}" for distance in range(-REACH, REACH + 1) if distance]
_TRUTHS = pack(["false", "true"])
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
        self._patterns = {a.pattern: compile_pattern(a.pattern) for a in self._attributes}
        self.columns = sorted({attribute.column for attribute in self._attributes})
        # An absolute row counts from 1 at the first token, or from -1 at the last.
        origins = [
            expand.HERE if not m.absolute else expand.FROM_LAST if m.row < 0 else expand.FROM_FIRST for m in macros
        ]
        self._program = Program(
            offsets_of(np.array([len(rule.macros) for rule in rules], np.int64)),
            np.array([self._attributes[macro.attribute] for macro in macros], np.int64),
            np.array([m.row + m.absolute * (1 if m.row < 0 else -1) for m in macros], np.int64),
            np.array(origins, np.int64),
        )
        self._fixed = pack(_OUTSIDE + [literal for rule in rules for literal in rule.literals])
        self._may_repeat = any(b.startswith(a) for a, b in pairwise(sorted(rule.literals[0] for rule in rules)))

    def _word_values(self, attribute: Attribute, vocabulary: Vocabulary) -> tuple[Strings, Ints]:
        """An attribute's values, and which one each word has."""
        command, pattern = attribute.command, self._patterns[attribute.pattern]
        if command == "t":
            return _TRUTHS, (vocabulary.spans(pattern)[0] >= 0).astype(np.int32)
        if command in "xX":
            words = vocabulary.words(fold=command == "X")
            return words, np.arange(len(words.starts), dtype=np.int32)
        values = vocabulary.shapes(attribute.number) if command == "s" else vocabulary.matches(pattern, command == "M")
        distinct = Alphabet()
        numbers = distinct.add(values)
        examples = np.empty(len(distinct), np.intp)
        examples[numbers] = np.arange(len(numbers))
        return take(values, examples), numbers

    def _sheet(self, column: Callable[[int], Strings], sequence_starts: Longs) -> Sheet:
        vocabularies = {number: Vocabulary(column(number)) for number in self.columns}
        words = {number: vocabulary.numbers.astype(np.intp) for number, vocabulary in vocabularies.items()}
        values, texts = np.empty((len(self._attributes), sequence_starts[-1]), np.int32), [self._fixed]
        found: dict[tuple[Lexicon, int], Ints] = {}
        for attribute, row in zip(self._attributes, values):
            vocabulary = vocabularies[attribute.column]
            if attribute.command == "l":
                lexicon, layer = self._layers[attribute.number]
                if (lexicon, attribute.column) not in found:
                    found[lexicon, attribute.column] = lexicon.find(vocabulary, sequence_starts)
                strings, row[:] = lexicon.values(found[lexicon, attribute.column], layer)
            else:
                strings, numbers = self._word_values(attribute, vocabulary)
                numbers.take(words[attribute.column], out=row, mode="clip")  # The default mode copies `out`.
            texts.append(strings)
        starts, lengths = sequence_starts.astype(np.int32), np.diff(sequence_starts)
        text_starts = offsets_of(np.array([len(strings.starts) for strings in texts]))[1:]
        return Sheet(values, text_starts, _joined(texts), starts[:-1].repeat(lengths), (starts[1:] - 1).repeat(lengths))

    def _names(self, sheet: Sheet, users: Ints, ends: Longs) -> Strings:
        room = 32 * len(users) + PADDING
        while True:
            names = Strings(np.empty(room, np.uint8), *np.empty((2, len(users)), np.uint32))
            if (room := expand.spell(self._program, sheet, users, ends, names)) <= len(names.data):
                return names
            if room > limits.FEATURE_BYTES:
                raise LimitError(f"one sequence's features have more than 4 GiB of text; {_REMEDY}")
            limits.require_memory(room, "making features", _REMEDY)

    def __call__(
        self, column: Callable[[int], Strings], sequence_starts: Longs, features: Alphabet, grow: bool
    ) -> Tokens:
        """The tokens whose k-th column is `column(k)`. New features are numbered as in the expanded file."""
        n_tokens, n_rules = int(sequence_starts[-1]), len(self._program.macro_starts) - 1
        if n_tokens * n_rules >= 1 << 31:
            raise LimitError(f"one sequence has more than 2 billion features; {_REMEDY}")
        limits.require_memory(n_tokens * (16 * n_rules + 4 * len(self._attributes) + 64), "making features", _REMEDY)
        sheet = self._sheet(column, sequence_starts)
        results, ends = np.empty((n_rules, n_tokens), np.int32), np.empty(n_rules, np.int64)
        ids, slots = np.empty(results.size, np.int32), np.empty(2 << n_tokens.bit_length(), np.int32)
        expand.combine(self._program, sheet, np.empty(n_tokens, np.int64), slots, results, ids, ends)
        users = ids[: ends.max(initial=0)]  # Until `collect` writes the ids there.
        names = self._names(sheet, users, ends)
        if grow:
            numbers, order = np.empty(len(users), np.int32), np.argsort(users, kind="stable")
            numbers[order] = features.add(take(names, order))
        else:
            numbers = features.find(names)
        token_starts = np.empty(n_tokens + 1, np.int64)
        expand.collect(results, numbers, ids, token_starts)
        if self._may_repeat:
            return binary_tokens(ids, token_starts, sequence_starts)
        return Tokens(ids[: token_starts[-1]], NO_VALUES, token_starts, sequence_starts)
