"""Apply a template's rules to the columns of a block. `kernels.text.expand` describes the grid and its tracks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import NO_VALUES, without_repeats
from crftag.containers.strings import pack, take
from crftag.containers.words import after_outside
from crftag.features.attributes import Layer, values_of
from crftag.features.columns import Columns
from crftag.features.templates import Attribute, Macro, Rule
from crftag.features.vocabulary import Vocabulary
from crftag.kernels.arrays import Ints, Longs, UInts, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.crf.words import MOST_READS, NO_WORDS, Words
from crftag.kernels.runs import picked
from crftag.kernels.text import expand
from crftag.kernels.text.expand import OUTSIDE, RuleTable
from crftag.kernels.text.interning import PADDING, Strings

if TYPE_CHECKING:
    from crftag.features.lexicons import Lexicon

_REACH = OUTSIDE // 2
"""Places up to this far outside a sequence have values of their own: first those before it, then those after."""
_OUTSIDE_NAMES = [f"_B{distance:+}" for distance in range(-_REACH, _REACH + 1) if distance]
_MOST_SHARED_READS = MOST_READS - (2 * _REACH + 1)  # Each step may need a read besides those of kinds with several.
_USUAL_NAME_BYTES = 32  # Room for each feature's name at the first try.
_MOST_ITEMS = 1 << 31  # In the grid, or among a block's features: positions are 32-bit.
_REMEDY = "use fewer rules, shorter tokens or more blank lines"


class _Read(NamedTuple):
    """Where a macro or rule finds its value for a token: on a track, `step` places from the token's."""

    track: int
    step: int


class _Grid(NamedTuple):
    """A block, ready for its rules."""

    table: RuleTable
    item_values: dict[Attribute, UInts]  # [item]: the number of each one's value. The places outside come first.


def _named_layers(lexicons: Mapping[str, "Lexicon"]) -> dict[str, Layer]:
    return {
        name if lexicon.n_layers == 1 else f"{name}.{number + 1}": Layer(lexicon, number)
        for name, lexicon in lexicons.items()
        for number in range(lexicon.n_layers)
    }


def _in_layer(macro: Macro, layer: int) -> Macro:
    if macro.attribute.command != "l":
        return macro
    return macro._replace(attribute=macro.attribute._replace(layer=layer))


def _for_each_layer(rules: Sequence[Rule], layer_names: Sequence[str]) -> Iterator[Rule]:
    """The rules, with one copy of each %l rule for each layer, whose name follows the rule's first literal."""
    for rule in rules:
        if not rule.uses_lexicon:
            yield rule
            continue
        for layer, name in enumerate(layer_names):
            literals = (f"{rule.literals[0]}{name}=", *rule.literals[1:])
            yield Rule(literals, tuple(_in_layer(macro, layer) for macro in rule.macros))


def _longs(numbers: Sequence[int]) -> Longs:
    return np.array(numbers, np.int64)


def _same_results_as(rules: Sequence[Rule]) -> Longs:
    """For each rule, the first with the same literals around the same single attribute, or else itself."""
    first_with: dict[object, int] = {}
    keys = [(rule.literals, rule.macros[0].attribute) if len(rule.macros) == 1 else r for r, rule in enumerate(rules)]
    return _longs([first_with.setdefault(key, r) for r, key in enumerate(keys)])


def _may_collide(one: Rule, other: Rule) -> bool:
    """Whether two rules may spell the same feature, for which one's first literal must begin the other's."""
    return one.literals[0].startswith(other.literals[0]) or other.literals[0].startswith(one.literals[0])


def _may_repeat_from(rules: Sequence[Rule]) -> Longs:
    """For each rule, the first whose features may be spelled as its own."""
    return _longs([next(r for r, other in enumerate(rules) if _may_collide(rule, other)) for rule in rules])


def _is_near(macro: Macro) -> bool:
    """Whether the macro is a fixed step along its attribute's track."""
    return not macro.absolute and abs(macro.row) <= _REACH


def _word_kinds(rules: Sequence[Rule], token_column: int) -> list[list[int]]:
    """The word rules, by kind, as `kernels.crf.words` has them. A kind that another rule may collide with is left."""
    kinds: dict[int, list[int]] = {}
    for r, first in enumerate(_same_results_as(rules).tolist()):
        kinds.setdefault(first, []).append(r)

    def reads_a_word(rule: Rule) -> bool:
        return len(rule.macros) == 1 and _is_near(rule.macros[0]) and rule.columns == {token_column}

    chosen = [
        kind
        for first, kind in kinds.items()
        if all(reads_a_word(rules[r]) for r in kind)
        and not rules[first].uses_lexicon  # A phrase makes a word's class depend on its neighbours.
        and not any(_may_collide(rules[first], rules[other]) for other in kinds if other != first)
    ]
    while sum(len(kind) for kind in chosen if len(kind) > 1) > _MOST_SHARED_READS:
        chosen.remove(max(chosen, key=len))
    return chosen


def _far_values(macro: Macro, track: UInts, places: UInts, sequence_starts: Longs) -> UInts:
    """Each token's value of a macro that is not near, given its attribute's track."""
    lengths = np.diff(sequence_starts)
    firsts = sequence_starts[:-1].repeat(lengths)
    lasts = sequence_starts[1:].repeat(lengths) - 1
    if not macro.absolute:
        wanted = np.arange(len(places)) + macro.row
    elif macro.row < 0:
        wanted = lasts + 1 + macro.row
    else:
        wanted = firsts - 1 + macro.row
    nearest = np.clip(wanted, firsts, lasts)
    distances = np.clip(wanted - nearest, -_REACH, _REACH)
    outside = _REACH + np.where(distances > 0, distances - 1, distances)
    return np.where(distances == 0, track[places[nearest]], outside)


class _Track(NamedTuple):
    places: UInts  # [token]
    items: Ints  # [place]. The places outside come first.


def _track_of(items: Ints, sequence_starts: Longs, margin: int) -> _Track:
    n_places = len(items) + 2 * margin * (len(sequence_starts) - 1)
    track = _Track(np.empty(len(items), np.uint32), np.empty(n_places, np.int32))
    expand.lay_track(items, sequence_starts, margin, *track)
    return track


def _concatenated(parts: Sequence[Strings]) -> Strings:
    """The strings of all the parts. A buffer that several share is copied once."""
    buffers = {id(part.data): part.data for part in parts}
    sizes = _longs([len(data) for data in buffers.values()])
    if sizes.sum() > limits.FEATURE_BYTES:
        raise LimitError(f"one sequence's words have more than 4 GiB of attributes; {_REMEDY}")
    bases = dict(zip(buffers, offsets_of(sizes).tolist()))
    return Strings(
        np.concatenate(list(buffers.values())),
        np.concatenate([part.starts + bases[id(part.data)] for part in parts]),
        np.concatenate([part.ends + bases[id(part.data)] for part in parts]),
    )


def _result_names(table: RuleTable) -> Strings:
    """Number the distinct results, and spell each."""
    n_tokens = len(table.places)
    most_results = max(n_tokens, int(table.macro_sizes.max(initial=0))) + 1  # Of one rule.
    first_places = np.empty(len(table.result_ends) * most_results, np.uint32)
    keys = np.empty(table.places[-1] + 1, np.int64)
    slots = np.empty(2 << n_tokens.bit_length(), np.int32)
    n_results = expand.combine(table, keys, slots, first_places)
    room = _USUAL_NAME_BYTES * n_results + PADDING
    while True:
        names = Strings(np.empty(room, np.uint8), *np.empty((2, n_results), np.uint32))
        room = expand.spell(table, first_places, names)
        if room <= len(names.data):
            return names
        if room > limits.FEATURE_BYTES:
            raise LimitError(f"one sequence's features have more than 4 GiB of text; {_REMEDY}")
        limits.require_memory(room, "making features", _REMEDY)


def _add_by_first_use(table: RuleTable, names: Strings, features: Alphabet) -> Ints:
    """Add the results that tokens have to `features`, in the order of the expanded file. Returns each one's feature."""
    numbers = np.full(len(names.starts), -1, np.int32)
    order = np.empty(len(names.starts) + 1, np.int32)
    n_used = expand.order_results(table, np.zeros(len(order), np.uint8), order)
    numbers[order[:n_used]] = features.add(take(names, order[:n_used]))
    return numbers


class Expander:
    """Makes the features of some rules. It keeps nothing between blocks, so threads may share it.

    With a `token_column`, the rules that read one of its words are applied to each distinct word and not to each token.
    With a `reach` too, tokens have words whatever the rules, and can see at least that many on either side.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        lexicons: Mapping[str, "Lexicon"],
        token_column: int | None = None,
        reach: int | None = None,
    ) -> None:
        layers = _named_layers(lexicons)
        rules = list(_for_each_layer(rules, list(layers)))
        macros = [macro for rule in rules for macro in rule.macros]
        self._layers = list(layers.values())
        self.n_rules = len(rules)
        self._macro_starts = offsets_of(_longs([len(rule.macros) for rule in rules]))
        self._fixed_texts = pack(_OUTSIDE_NAMES + [literal for rule in rules for literal in rule.literals])
        self._same_results_as = _same_results_as(rules)

        kinds = [] if token_column is None else _word_kinds(rules, token_column)
        self._word_column = token_column if kinds or reach is not None else None
        self._kinds = _longs([k for k, kind in enumerate(kinds) for _ in kind])
        self._steps = _longs([rules[r].macros[0].row for kind in kinds for r in kind])
        self._kind_attributes = {kind[0]: rules[kind[0]].macros[0].attribute for kind in kinds}  # By its first rule.
        own = sorted(set(range(len(rules))).difference(*kinds))  # The rules that are applied to each token.
        self._own_rules = _longs(own)
        self._own_attributes = {macro.attribute for r in own for macro in rules[r].macros}
        self._may_repeat_from = _may_repeat_from([rules[r] for r in own])
        self._may_repeat = bool((self._may_repeat_from < np.arange(len(own))).any())

        attributes = dict.fromkeys(macro.attribute for macro in macros)
        far_macros = dict.fromkeys(macro for macro in macros if not _is_near(macro))
        self._attribute_tracks = {attribute: track for track, attribute in enumerate(attributes)}
        self._far_tracks = {macro: track for track, macro in enumerate(far_macros, len(attributes))}
        self._n_tracks = len(attributes) + len(far_macros)
        self._macro_attributes = _longs([self._attribute_tracks[macro.attribute] for macro in macros])
        reads = [self._read_of(macro) for macro in macros]  # Those of the rules follow.
        for rule in rules:
            if len(rule.macros) == 1:
                reads.append(self._read_of(rule.macros[0]))
            else:
                reads.append(_Read(self._n_tracks, 0))
                self._n_tracks += 1
        self._read_tracks = _longs([read.track for read in reads])
        self._read_steps = _longs([read.step for read in reads])
        self._margin = int(np.abs(self._read_steps).max(initial=reach or 0))

    def _read_of(self, macro: Macro) -> _Read:
        if _is_near(macro):
            return _Read(self._attribute_tracks[macro.attribute], macro.row)
        return _Read(self._far_tracks[macro], 0)

    def _grid(self, column: Callable[[int], Vocabulary], sequence_starts: Longs, every_track: bool) -> _Grid:
        """The tracks of the far macros and the attributes. Those that only word rules read need `every_track`."""
        found = list(values_of(self._attribute_tracks, self._layers, column, sequence_starts))
        distinct_items = {id(values.items): values.items for values in found}  # Attributes share them.
        tracks = {key: _track_of(items, sequence_starts, self._margin) for key, items in distinct_items.items()}
        any_track = next(iter(tracks.values()), None)
        places, some_items = any_track or _track_of(
            np.zeros(sequence_starts[-1], np.int32), sequence_starts, self._margin
        )
        grid = np.empty((self._n_tracks, len(some_items)), np.uint32)
        texts = [self._fixed_texts]
        item_values = {}
        for attribute, track, values in zip(self._attribute_tracks, grid, found):
            numbers = after_outside(values.numbers).view(np.uint32)
            item_values[attribute] = numbers
            texts.append(values.texts)
            if every_track or attribute in self._own_attributes:
                picked(numbers, tracks[id(values.items)].items, out=track)
        for macro, far_track in self._far_tracks.items():
            own_track = grid[self._attribute_tracks[macro.attribute]]
            grid[far_track, places] = _far_values(macro, own_track, places, sequence_starts)
        first_texts = offsets_of(_longs([len(strings.starts) for strings in texts]))[1:]  # By attribute.
        offsets = self._read_tracks * len(some_items) + self._read_steps
        n_macros = len(self._macro_attributes)
        table = RuleTable(
            grid=grid.ravel(),
            places=places,
            texts=_concatenated(texts),
            macro_offsets=offsets[:n_macros],
            macro_sizes=np.diff(first_texts)[self._macro_attributes] + OUTSIDE,
            macro_texts=first_texts[self._macro_attributes] - OUTSIDE,
            macro_starts=self._macro_starts,
            rule_offsets=offsets[n_macros:],
            same_results_as=self._same_results_as,
            result_starts=np.empty(self.n_rules, np.int64),
            result_ends=np.empty(self.n_rules, np.int64),
        )
        return _Grid(table, item_values)

    def _words(self, vocabulary: Vocabulary, sequence_starts: Longs, grid: _Grid | None, numbers: Ints) -> Words:
        """The block's words, given the feature of each of the grid's results."""
        places, track = _track_of(vocabulary.numbers, sequence_starts, self._margin)
        features = np.empty((OUTSIDE + len(vocabulary.distinct.starts), len(self._kind_attributes)), np.int32)
        if grid is not None:
            for kind, (rule, attribute) in enumerate(self._kind_attributes.items()):
                features[:, kind] = numbers[grid.table.result_starts[rule] :].take(grid.item_values[attribute])
        texts = vocabulary.distinct
        return Words(places, track, self._margin, texts, features, self._kinds, self._steps)

    def _require_room(self, sequence_starts: Longs) -> None:
        n_tokens = int(sequence_starts[-1])
        n_ids = n_tokens * self.n_rules
        grid_size = (n_tokens + 2 * self._margin * len(sequence_starts)) * self._n_tracks
        if max(n_ids, grid_size) >= _MOST_ITEMS:
            raise LimitError(f"one sequence has more than 2 billion features; {_REMEDY}")
        # The grid; each id and its first place; and each token's key, slots, place and word.
        limits.require_memory(4 * grid_size + 8 * n_ids + 64 * n_tokens, "making features", _REMEDY)

    def __call__(self, columns: Columns, sequence_starts: Longs, features: Alphabet, grow: bool) -> Tokens:
        """The tokens that have these columns. With `grow`, new features are added to `features`."""
        self._require_room(sequence_starts)
        n_tokens = int(sequence_starts[-1])
        ids = np.empty((n_tokens, len(self._own_rules)), np.int32)
        grid = None
        numbers = np.zeros(0, np.int32)  # [result]: its feature.
        if n_tokens and self.n_rules:
            grid = self._grid(columns.vocabulary, sequence_starts, every_track=grow)
            names = _result_names(grid.table)
            numbers = _add_by_first_use(grid.table, names, features) if grow else features.find(names)
            expand.collect(grid.table, self._own_rules, self._may_repeat_from, numbers, ids)
        words = NO_WORDS
        if n_tokens and self._word_column is not None:
            words = self._words(columns.vocabulary(self._word_column), sequence_starts, grid, numbers)
        token_starts = np.arange(n_tokens + 1) * len(self._own_rules)
        tokens = Tokens(ids.ravel(), NO_VALUES, token_starts, sequence_starts, words)
        if grow and self._may_repeat:  # Training data is kept, so it is worth squeezing out the repeats.
            return without_repeats(tokens)
        return tokens
