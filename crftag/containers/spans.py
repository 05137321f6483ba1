"""Label schemes: from labels to entities and back, over flat arrays of label numbers.

A label has a type and a role: B begins an entity, I is inside it, E ends it, S is its single token, and O is outside.
A scheme is a notation, which spells the two (see label_notations.py), and a coding, which says where each role is used.
Reading entities needs no coding, since conlleval's rules serve for all. A label number of -1 is an unknown label.

The codings are those of Tjong Kim Sang and Veenstra, "Representing Text Chunks" (1999), and BIOES.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.base.errors import InputError
from crftag.containers.label_notations import (
    GROBID,
    NO_TYPE,
    PLAIN,
    PREFIX,
    ROLE_OF_LETTER,
    Notation,
    Parts,
    notation_of,
)
from crftag.kernels.arrays import Flags, Ints, Longs, ranges

Coding = Literal["IOB2", "IOB1", "IOBES", "IOE2", "IOE1", "IOBE", "IO"]
"""The roles of an entity of three tokens, then of one of a single token that touches it and has the same type:

    IOB2 (BIO)             B I I  B        IOB1   I I I  B   (B only where two touch)
    IOBES (BILOU, BMES)    B I E  S        IOE1   I I E  I   (E only where two touch)
    IOE2                   I I E  E        IOBE   B I E  B
    IO (plain labels)      I I I  I        (the two become one)
"""
_CODINGS_WITH_ROLES: tuple[Coding, ...] = ("IOB2", "IOB1", "IOBES", "IOE2", "IOE1", "IOBE")
"""Commonest first."""
_ROLES = "IBES"
_I, _B, _E, _S = range(len(_ROLES))
_FROM_IOBES: dict[Coding, str] = {"IOBES": "IBES", "IOB2": "IBIB", "IOE2": "IIEE", "IOBE": "IBEB", "IO": "IIII"}
"""What each of _ROLES becomes, in the codings where that does not depend on the neighbouring entities."""


class Spans(NamedTuple):
    """Entity i covers tokens `starts[i]` up to `stops[i]` and has type `Scheme.types[types[i]]`."""

    starts: Longs
    stops: Longs
    types: Ints


class Labelling(NamedTuple):
    """Labels in a scheme. `names` are the scheme's own labels, in their order, and then any that had to be made."""

    names: tuple[str, ...]
    labels: Ints  # Indexes into `names`, or -1.


def is_span_label(text: str) -> bool:
    """Whether this text, seen alone, is surely a span label: `O`, `o`, `S-PER`, `b-loc`, `PER_I`; not `e-mail`.

    `s-loc`, `<title>` and `B` are span labels only among others, so ask `Scheme(labels).has_roles` about a whole set.
    """
    return text in ("O", "o") or notation_of([text]) != PLAIN


class Scheme:
    """What each of these labels says about entities. `notation` is found from the labels unless it is given.

    A label that shows no role acts as the I label of a type of its own name, so a run of it is an entity.
    """

    def __init__(self, labels: Sequence[str], outside: str = "O", notation: Notation | None = None) -> None:
        self.labels = tuple(labels)
        outside_names = (outside, "O", "o")
        self.notation = notation or notation_of(set(labels) - set(outside_names))
        self.has_roles = self.notation != PLAIN
        """Whether the labels mark where entities begin or end. If not, they may as well be parts of speech."""
        usual = "o" if self.notation.lower_case and outside == "O" else outside
        self.outside = next((name for name in outside_names if name in self.labels), usual)
        """The label that is written between entities."""
        outsides = outside_names if self.has_roles else (self.outside,)

        self._parts = [None if label in outsides else self.notation.parse(label) for label in labels]
        numbers: dict[str, int] = {}
        roles = []
        type_of = []
        for label, parts in zip(labels, self._parts):
            if label in outsides:
                roles.append("O")
                type_of.append(-1)
            else:
                roles.append(ROLE_OF_LETTER[parts.letter] if parts else "I")
                type_of.append(numbers.setdefault(parts.type if parts else label, len(numbers)))
        self.types = tuple(numbers)
        self.roles = np.array(roles, "U1")
        """O, B, I, E or S for each label."""
        self.type_of = np.array(type_of, np.int32)
        """For each label, an index into `types`, or -1."""

    def _has(self, roles: str) -> Flags:
        """For each label, whether it has one of these roles."""
        return np.isin(self.roles, list(roles))

    def _type_has(self, role: str) -> Flags:
        """For each label, whether some label of its type has this role."""
        return np.isin(self.type_of, self.type_of[self._has(role)])

    # From labels to entities.

    @cached_property
    def continues(self) -> Flags:
        """[a, b]: whether label b after label a belongs to the same entity, by conlleval's rules."""
        same_type: Flags = self.type_of[:, None] == self.type_of
        return same_type & self._has("BI")[:, None] & self._has("IE")

    def spans(self, labels: Ints, sequence_starts: Longs) -> Spans:
        """The entities in these sequences of label numbers. An unknown label is outside them."""
        inside = np.flatnonzero(np.append(self.type_of >= 0, False).take(labels))
        own = labels[inside]
        starts_sequence = np.zeros(len(labels) + 1, bool)
        starts_sequence[sequence_starts] = True
        joined = np.zeros(len(inside) + 1, bool)  # [k]: whether the tokens `inside[k - 1]` and `inside[k]` are in one.
        joined[1:-1] = (np.diff(inside) == 1) & ~starts_sequence[inside[1:]] & self.continues[own[:-1], own[1:]]
        is_first = ~joined[:-1]
        return Spans(inside[is_first], inside[~joined[1:]] + 1, self.type_of[own[is_first]])

    # Which coding is in use, and what breaks it.

    def coding(self, pairs: Flags | None = None) -> Coding:
        """The coding of a model with these labels. For labelled data, `coding_of` knows better.

        Only the model's transitions tell IOB1 from IOB2: `pairs[a, b]` is whether label b may follow label a, and its
        last row is the start of a sequence.
        """
        if not self.has_roles:
            return "IO"
        if self.notation == GROBID:
            return "IOB2"
        roles = set(self.roles.tolist())
        if "S" in roles or {"B", "E"} <= roles:
            return "IOBES"
        if "E" in roles:
            return "IOE2"
        if "B" not in roles or (pairs is not None and self._is_iob1(pairs)):
            return "IOB1"
        return "IOB2"

    def coding_of(self, labels: Ints, sequence_starts: Longs) -> Coding:
        """The coding that this labelled data breaks least."""
        return self._closest_coding(labels, sequence_starts)[0]

    def breaches(self, labels: Ints, sequence_starts: Longs) -> Longs:
        """The tokens, in order, whose label is not what the data's own coding writes there.

        In BIOES data they are the second of `S-PER E-PER` and the first of `B-PER O`; in BIO, the second of `O I-PER`.
        A label that shows no role is never one, nor is a neighbour of an unknown label.
        """
        return self._closest_coding(labels, sequence_starts)[1]

    def _closest_coding(self, labels: Ints, sequence_starts: Longs) -> tuple[Coding, Longs]:
        if not self.has_roles:
            return "IO", np.zeros(0, np.int64)
        spans = self.spans(labels, sequence_starts)
        tokens = ranges(spans.starts, spans.stops - spans.starts)
        written = np.array([_ROLES.find(role) for role in self.roles], np.int8)[labels[tokens]]
        after_unknown, before_unknown = _beside_unknown(labels, sequence_starts)
        shows_role = np.array([parts is not None for parts in self._parts], bool)
        judged = shows_role[labels[tokens]] & ~(after_unknown | before_unknown)[tokens]
        codings = ("IOB2",) if self.notation == GROBID else _CODINGS_WITH_ROLES
        found = [
            (coding, tokens[judged & (_roles_in(coding, spans, sequence_starts) != written)]) for coding in codings
        ]
        return min(found, key=lambda item: len(item[1]))

    def ill_formed(self, pairs_seen: Flags) -> Flags:
        """[a, b]: transitions that the scheme never writes; the last row is the start of a sequence.

        Data that mostly starts its entities with I- is IOB1, where it is B- that must follow its own type.
        """
        if not self.has_roles:
            return np.zeros_like(pairs_seen)
        if self._has("S").any():
            must_go_on = np.append(self._has("BI") & self._type_has("E"), False)
            cut_short: Flags = must_go_on[:, None] & self._apart()
            return self._stray_insides() | cut_short
        if self._is_iob1(pairs_seen):
            return self._stray_beginnings()
        can_begin = self._type_has("B")  # A type with no B- label must start somehow.
        return self._stray_insides() & can_begin

    def _apart(self) -> Flags:
        """[a, b]: whether b does not continue a's entity. Here and below, the last row is the start of a sequence."""
        return np.vstack([~self.continues, np.ones(len(self.roles), bool)])

    def _stray_insides(self) -> Flags:
        """[a, b]: whether b is an I or E that starts an entity."""
        return self._apart() & self._has("IE")

    def _stray_beginnings(self) -> Flags:
        """[a, b]: whether b is a B that does not follow its own type."""
        other_type: Flags = np.append(self.type_of, -1)[:, None] != self.type_of
        return other_type & self._has("B")

    def _is_iob1(self, pairs: Flags) -> bool:
        return bool((pairs & self._stray_insides()).sum() > (pairs & self._stray_beginnings()).sum())

    # From entities to labels.

    def label(self, role: str, type_name: str) -> str:
        """The label for role B, I, E or S of this type: the scheme's own, or a new one spelt like them."""
        if (role, type_name) in self._label_of:
            return self._label_of[role, type_name]
        if type_name in self._without_role:
            return type_name
        return self.notation.spell(self._parts_of_new_labels[role]._replace(type=type_name))

    @cached_property
    def _label_of(self) -> dict[tuple[str, str], str]:
        return {(ROLE_OF_LETTER[p.letter], p.type): label for label, p in zip(self.labels, self._parts) if p}

    @cached_property
    def _without_role(self) -> set[str]:
        """The types whose only label is their own name."""
        return set(self.types) - {parts.type for parts in self._parts if parts}

    @cached_property
    def _parts_of_new_labels(self) -> dict[str, Parts]:
        """For each role, the letter and separator that a new label takes."""
        parsed = [parts for parts in self._parts if parts]
        letters = {parts.letter for parts in parsed}
        if letters & set("LU"):
            usual = "IBLU"
        elif self.notation.place == "bare":
            usual = "MBES"
        else:
            usual = "IBES"
        separator = parsed[0].separator if parsed else "-"
        defaults = {role: Parts(letter, separator, NO_TYPE) for role, letter in zip(_ROLES, usual)}
        return defaults | {ROLE_OF_LETTER[parts.letter]: parts for parts in reversed(parsed)}

    def encode(
        self, spans: Spans, types: Sequence[str], sequence_starts: Longs, coding: Coding | None = None
    ) -> Labelling:
        """A label for each token, such that these are the entities. The default coding is `self.coding()`.

        The spans must be in order, and neither overlap nor cross sequences. `spans.types` are indexes into `types`,
        which this scheme need not know. Only labels that some token takes are made.
        """
        if self.notation.place == "bare" and len(np.unique(spans.types)) > 1:
            raise InputError("the data has several types of entity, but the model's labels have no types; train anew")
        lengths = spans.stops - spans.starts
        roles = _roles_in(coding or self.coding(), spans, sequence_starts)
        kinds = np.zeros(sequence_starts[-1], np.int64)  # 0 is outside; then come the roles of each type in turn.
        kinds[ranges(spans.starts, lengths)] = 1 + np.repeat(spans.types, lengths) * len(_ROLES) + roles
        counts = np.bincount(kinds)
        wanted = []
        for kind in np.flatnonzero(counts).tolist():
            type_number, role = divmod(kind - 1, len(_ROLES))
            wanted.append(self.label(_ROLES[role], types[type_number]) if kind else self.outside)
        numbered = self._numbered(wanted)
        label_of_kind = np.zeros(len(counts), np.int32)
        label_of_kind[counts > 0] = numbered.labels
        return Labelling(numbered.names, label_of_kind[kinds])

    def _numbered(self, wanted: Sequence[str]) -> Labelling:
        names = tuple(dict.fromkeys([*self.labels, *wanted]))
        number = {name: k for k, name in enumerate(names)}
        return Labelling(names, np.array([number[name] for name in wanted], np.int32))

    # From one scheme to another.

    def convert(
        self, labels: Ints, sequence_starts: Longs, target: "Scheme", coding: Coding | None = None
    ) -> Labelling:
        """The same entities in the labels of `target`, and in `coding`, which by default is `target.coding()`.

        Unknown labels stay unknown. So does a neighbour whose new label would depend on them.
        """
        coding = coding or target.coding()
        source = self._read_like(target)
        if (labels < 0).any() and source.coding_of(labels, sequence_starts) == coding:
            return source._renamed(target, _ROLES, labels)
        target = source._with_roleless_labels(target)
        spans = source.spans(labels, sequence_starts)
        converted = target.encode(spans, source._types_in(target), sequence_starts, coding)
        if (labels < 0).any():
            converted.labels[source._unsettled(labels, sequence_starts, coding)] = -1
        return converted

    def label_map(self, target: "Scheme", coding: Coding | None = None) -> Labelling | None:
        """For each of this scheme's labels, the one of `target` that says the same, as `B-PER` does for `S-PER`.

        None if that depends on the neighbours, as from BIO to BIOES or from BIOES to IOB1; `convert` serves then.
        """
        coding = coding or target.coding()
        every_label = np.arange(len(self.labels), dtype=np.int32)
        if coding == self.coding():
            return self._renamed(target, _ROLES, every_label)
        if coding == "IO" or (self.coding() == "IOBES" and coding in _FROM_IOBES):
            return self._renamed(target, _FROM_IOBES[coding], every_label)
        return None

    def _renamed(self, target: "Scheme", new_roles: str, labels: Ints) -> Labelling:
        """These labels, one by one, in the spelling of `target` and with `new_roles` in place of _ROLES."""
        target = self._with_roleless_labels(target)
        types = self._types_in(target)
        numbered = target._numbered(
            [
                target.outside if role == "O" else target.label(new_roles[_ROLES.index(role)], types[type_number])
                for role, type_number in zip(self.roles.tolist(), self.type_of.tolist())
            ]
        )
        return Labelling(numbered.names, np.append(numbered.labels, np.int32(-1))[labels])

    def _read_like(self, target: "Scheme") -> "Scheme":
        """This scheme, in the notation of `target` if its labels fit that but are too few to show it, as `s-loc` is."""
        if not self.has_roles and all(map(target.notation.parse, self.types)):
            return Scheme(self.labels, self.outside, target.notation)
        return self

    def _with_roleless_labels(self, target: "Scheme") -> "Scheme":
        """`target`, with the labels that show no role among others that do, such as `X` in BIO data. They stay so."""
        roleless = sorted(self._without_role - {*target.labels, *target.types})
        if not (self.has_roles and roleless):
            return target
        return Scheme([*target.labels, *roleless], target.outside, target.notation)

    def _types_in(self, target: "Scheme") -> list[str]:
        """This scheme's types as `target` spells them: `loc` and `<loc>` are its `LOC`, unless both are in use."""
        if not (self.has_roles or target.has_roles):
            return list(self.types)
        theirs = {name.strip("<>").casefold(): name for name in target.types if name not in self.types}
        return [name if name in target.types else theirs.get(name.strip("<>").casefold(), name) for name in self.types]

    def _unsettled(self, labels: Ints, sequence_starts: Longs, coding: Coding) -> Flags:
        """The tokens whose label is unknown, or would in this coding depend on an unknown one."""
        after_unknown, before_unknown = _beside_unknown(labels, sequence_starts)
        unsettled = labels < 0
        if "B" in coding:
            unsettled |= after_unknown & self._has("IBES" if coding == "IOB1" else "IE")[labels]
        if "E" in coding:
            unsettled |= before_unknown & self._has("IBES" if coding == "IOE1" else "BI")[labels]
        return unsettled


def prefix_scheme(outside: str = "O") -> Scheme:
    """A scheme with no types yet, which spells labels as `B-PER`. With the coding IOBES, any data converts to BIOES."""
    return Scheme([outside], outside, PREFIX)


def _roles_in(coding: Coding, spans: Spans, sequence_starts: Longs) -> NDArray[np.int8]:
    """For each token of these spans in turn, its role in this coding, as an index into _ROLES."""
    lengths = spans.stops - spans.starts
    lasts = np.cumsum(lengths) - 1
    firsts = lasts + 1 - lengths
    roles = np.full(lengths.sum(), _I, np.int8)
    if coding in ("IOB1", "IOE1"):
        touches_next = (spans.stops[:-1] == spans.starts[1:]) & (spans.types[:-1] == spans.types[1:])
        touches_next &= ~np.isin(spans.starts[1:], sequence_starts)
        if coding == "IOB1":
            roles[firsts[1:][touches_next]] = _B
        else:
            roles[lasts[:-1][touches_next]] = _E
        return roles
    roles[firsts] = _B
    roles[lasts] = _E
    roles[firsts[lengths == 1]] = _S
    return np.array([_ROLES.index(role) for role in _FROM_IOBES[coding]], np.int8)[roles]


def _beside_unknown(labels: Ints, sequence_starts: Longs) -> tuple[Flags, Flags]:
    """For each token, whether an unknown label comes just before it in its sequence, and whether one comes after."""
    inner = np.ones(len(labels) + 1, bool)
    inner[sequence_starts] = False
    unknown = labels < 0
    return np.roll(unknown, 1) & inner[:-1], np.roll(unknown, -1) & inner[1:]
