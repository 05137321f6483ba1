"""Templates as CRF++ and Wapiti read them, for those tools' models and commands. docs/features.md compares them.

Both work on bytes as they are typed, count a repeated feature each time, and have no pair of labels at a first token.
"""

import re
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, LimitError, quote
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import NO_VALUES
from crftag.containers.printing import joined
from crftag.containers.raw_bytes import as_bytes, pack_bytes, texts_of
from crftag.containers.strings import pack, take
from crftag.features import wapiti_regex
from crftag.features.columns import Columns
from crftag.features.templates import MOST_MACROS, MOST_RULES, Attribute, Macro, Rule, parse_template
from crftag.kernels.arrays import Ints, Longs, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.matching import Matches, Pattern, Spellings, match

CRFPP = "crf++"
WAPITI = "wapiti"


class Dialect(NamedTuple):
    kinds: str  # What a rule may start with.
    macro: re.Pattern[str]
    padding: list[str]  # The words before a sequence, then as many after it. The outermost stand for all beyond.


DIALECTS = {
    CRFPP: Dialect(
        "UB", re.compile(r"(%x\[-?0*[0-8],[0-9]+\])"), [f"_B{distance:+}" for distance in range(-8, 9) if distance]
    ),
    WAPITI: Dialect(
        "ub*",
        re.compile(r'(%[xXtTmM]\[[^"\]]*(?:"(?:[^"\\]|\\.)*")?\])'),
        ["_x-#", *(f"_x{distance:+}" for distance in range(-4, 5) if distance), "_x+#"],
    ),
}

_ASCII_CLASSES = {
    wapiti_regex.UPPER: string.ascii_uppercase,
    wapiti_regex.LOWER: string.ascii_lowercase,
    wapiti_regex.DIGIT: string.digits,
    wapiti_regex.PUNCTUATION: string.punctuation,
    wapiti_regex.SPACE: string.whitespace,
}
_KIND_OF_BYTE = np.array(
    [next((k for k, held in _ASCII_CLASSES.items() if chr(byte) in held), wapiti_regex.OTHER) for byte in range(256)],
    np.uint8,
)


def _over_bytes(pattern: str) -> Pattern:
    return wapiti_regex.compile_pattern(as_bytes(pattern).decode("latin-1"))


def _rule(line: str, dialect: Dialect) -> Rule:
    """Raises ValueError if the line is not a rule."""
    if line[0] not in dialect.kinds:
        raise ValueError(f"{quote(line)} is not a template rule; start it with one of {', '.join(dialect.kinds)}")
    parts = dialect.macro.split(line)
    literals = tuple(parts[::2])
    if any("%" in literal for literal in literals):
        raise ValueError(f"{quote(line)} has a % that starts none of this tool's macros; write one like %x[-1,0]")
    if len(literals) > MOST_MACROS + 1:
        raise ValueError(f"a rule has more than {MOST_MACROS} macros; use fewer")
    macros = tuple(parse_template(f"U{text}")[0].macros[0] for text in parts[1::2])
    for macro in macros:
        _over_bytes(macro.attribute.pattern)  # Raises here, where the line is known.
    return Rule(literals, macros)


def parse_rules(text: str, dialect: str, name: str | None = None) -> tuple[Rule, ...]:
    """The rules of a template as the tool's model stores it: one on each line that is not empty, and no comments."""
    rules = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line:
                rules.append(_rule(line, DIALECTS[dialect]))
        except (ValueError, InputError) as error:
            raise InputError(getattr(error, "message", str(error)), name, number) from None
        if len(rules) > MOST_RULES:
            raise LimitError(f"a template has more than {MOST_RULES:,} rules; use fewer", name, number)
    return tuple(rules)


def bias_rule(rules: Sequence[Rule]) -> Rule | None:
    """The rule, usually a bare B, that gives every token one feature on pairs. Its weights are a model's biases."""
    bare = [rule for rule in rules if not rule.macros and rule.literals[0][0] in "Bb"]
    return next((rule for rule in bare if bare.count(rule) == 1), None)


def feature_rules(rules: Sequence[Rule]) -> list[Rule]:
    """All but the `bias_rule`."""
    bias = bias_rule(rules)
    return [rule for rule in rules if rule != bias]


def _values(attribute: Attribute, words: Alphabet) -> Strings:
    """The attribute of each word."""
    values = words.strings
    if attribute.command in "tmM":
        data, _ = words.arrays()
        starts = np.append(values.starts, len(data)).astype(np.int64)
        found = Matches(*np.empty((2, len(words)), np.int64))
        live_at, takers_at = np.empty((2, len(data) + 1), np.int64)
        characters = Spellings(data.astype(np.uint32), _KIND_OF_BYTE[data], starts)
        match(_over_bytes(attribute.pattern), characters, live_at, takers_at, found)
        if attribute.command == "t":
            return take(pack(["false", "true"]), (found.starts >= 0).astype(np.intp))
        values = Strings(values.data, *np.maximum(found, 0).astype(np.uint32))
    if attribute.command in "XM":
        return values._replace(data=np.frombuffer(values.data.tobytes().lower(), np.uint8))  # Only ASCII changes.
    return values


def _places(macro: Macro, sequence_starts: Longs, reach: int) -> Longs:
    """Where each token's macro reads, among the padding words followed by the tokens."""
    lengths = np.diff(sequence_starts)
    firsts = sequence_starts[:-1].repeat(lengths)
    stops = sequence_starts[1:].repeat(lengths)
    if not macro.absolute:
        wanted = np.arange(len(firsts)) + macro.row
    elif macro.row < 0:
        wanted = stops + macro.row
    else:
        wanted = firsts - 1 + macro.row
    before = np.maximum(wanted - firsts + reach, 0)
    after = np.minimum(wanted - stops, reach - 1) + reach
    places: Longs = np.select([wanted < firsts, wanted >= stops], [before, after], wanted + 2 * reach)
    return places


def _added_by_first_use(ids: Ints, made: Alphabet, features: Alphabet, sequence_starts: Longs) -> Tokens:
    """The tokens of `ids` [token, rule], renumbered from `made` so that no feature's number depends on the blocks."""
    exists = ids >= 0
    used = ids[exists]
    first_uses = np.full(len(made), len(used))
    np.minimum.at(first_uses, used, np.arange(len(used)))
    order = np.argsort(first_uses)
    numbers = np.empty(len(made), np.int32)
    numbers[order] = features.add(take(made.strings, order))
    return Tokens(numbers[used], NO_VALUES, offsets_of(exists.sum(axis=1)), sequence_starts)


class DialectExpander:
    """Makes features as the tool does, and is called as `Expander` is."""

    def __init__(self, rules: Sequence[Rule], dialect: str) -> None:
        self._rules = feature_rules(rules)
        self.n_rules = len(self._rules)
        self._padding = DIALECTS[dialect].padding

    def __call__(self, columns: Columns, sequence_starts: Longs, features: Alphabet, grow: bool) -> Tokens:
        n_tokens = int(sequence_starts[-1])
        macros = {macro for rule in self._rules for macro in rule.macros}
        limits.require_memory(8 * n_tokens * (len(macros) + len(self._rules)), "making features", "add blank lines")
        words = {number: Alphabet(self._padding) for number in sorted({macro.attribute.column for macro in macros})}
        numbers = {k: np.append(np.arange(len(self._padding)), words[k].add(columns.texts(k))) for k in words}
        values = {key: _values(key, words[key.column]) for key in {macro.attribute for macro in macros}}
        rows = {(macro.row, macro.absolute): macro for macro in macros}
        places = {row: _places(macro, sequence_starts, len(self._padding) // 2) for row, macro in rows.items()}
        read = {
            macro: take(values[macro.attribute], numbers[macro.attribute.column][places[macro.row, macro.absolute]])
            for macro in macros
        }
        has_pair = np.ones(n_tokens, bool)
        has_pair[sequence_starts[:-1][np.diff(sequence_starts) > 0]] = False
        made = Alphabet()
        ids: Ints = np.full((n_tokens, len(self._rules)), -1, np.int32)
        for r, rule in enumerate(self._rules):
            literals = pack_bytes(list(map(as_bytes, rule.literals)))
            pieces = [take(literals, np.zeros(n_tokens, np.intp))]
            for k, macro in enumerate(rule.macros, 1):
                pieces += [read[macro], take(literals, np.full(n_tokens, k))]
            users = has_pair if rule.literals[0][0] in "Bb" else slice(None)
            names = texts_of(take(joined(*pieces), users))
            ids[users, r] = made.add(names) if grow else features.find(names)
        if grow:
            return _added_by_first_use(ids, made, features, sequence_starts)
        return Tokens(ids.ravel(), NO_VALUES, np.arange(n_tokens + 1) * len(self._rules), sequence_starts)
