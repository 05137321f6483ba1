"""The ways in which a label's name spells its role and its type, and which of them a set of labels uses."""

from collections.abc import Collection
from typing import Literal, NamedTuple

ROLE_OF_LETTER = {"B": "B", "I": "I", "E": "E", "S": "S", "M": "I", "L": "E", "U": "S"}
"""A token begins an entity, is inside it, ends it or is its single token. BMES and BILOU have other letters."""
NO_TYPE = "_"
"""The one type of labels that are a bare letter, as in word segmentation."""
_SEPARATORS = ("-", "_")


class Parts(NamedTuple):
    letter: str  # A key of ROLE_OF_LETTER.
    separator: str
    type: str


class Notation(NamedTuple):
    """Where the role's letter stands: `B-PER`, `PER-B`, `B` alone, GROBID's `I-<title>` and `<title>`, or nowhere."""

    place: Literal["prefix", "suffix", "bare", "grobid", "plain"]
    lower_case: bool = False

    def parse(self, label: str) -> Parts | None:
        """The parts of a label, if it is written in this notation."""
        if self.place == "plain":
            return None
        if self.place == "grobid":
            field = label.removeprefix("I-")
            if not (field.startswith("<") and field.endswith(">")):
                return None
            return Parts("I" if field == label else "B", "-", field)
        if self.place == "prefix":
            parts = Parts(label[:1], label[1:2], label[2:])
        elif self.place == "suffix":
            parts = Parts(label[-1:], label[-2:-1], label[:-2])
        else:
            parts = Parts(label, "-", NO_TYPE)
        letter = parts.letter.upper()
        known = letter in ROLE_OF_LETTER and parts.letter == self._cased(letter)
        return parts._replace(letter=letter) if known and parts.separator in _SEPARATORS and parts.type else None

    def spell(self, parts: Parts) -> str:
        """The label that has these parts."""
        if self.place == "plain":
            return parts.type
        if self.place == "grobid":
            field = parts.type if parts.type.startswith("<") and parts.type.endswith(">") else f"<{parts.type}>"
            return f"I-{field}" if parts.letter in "BSU" else field
        letter = self._cased(parts.letter)
        if self.place == "prefix":
            return letter + parts.separator + parts.type
        if self.place == "suffix":
            return parts.type + parts.separator + letter
        return letter

    def _cased(self, letter: str) -> str:
        return letter.lower() if self.lower_case else letter


PLAIN = Notation("plain")
PREFIX = Notation("prefix")
GROBID = Notation("grobid")
WITH_ROLES = (
    GROBID,
    PREFIX,
    Notation("prefix", lower_case=True),
    Notation("suffix"),
    Notation("suffix", lower_case=True),
    Notation("bare"),
    Notation("bare", lower_case=True),
)
"""Of two that fit some labels equally well, the earlier is taken."""


def notation_of(labels: Collection[str]) -> Notation:
    """The notation of these distinct labels, none of which is the outside label. Their order does not matter."""
    fits = {}
    for notation in WITH_ROLES:
        parsed = [parts for parts in map(notation.parse, labels) if parts]
        if parsed and _is_convincing(notation, parsed, len(labels)):
            # `S-B` with `S-I` reads as two types by its prefixes, and as one by its suffixes: the fewer the likelier.
            fits[notation] = (len(parsed), -len({parts.type for parts in parsed}))
    return max(fits, key=fits.__getitem__, default=PLAIN)


def _is_convincing(notation: Notation, parsed: list[Parts], n_labels: int) -> bool:
    """Whether the letters are roles, and not an accident as in `e-mail`, `s-bar` or the sizes S, M and L."""
    letters = {parts.letter for parts in parsed}
    every_label = len(parsed) == n_labels
    if notation.place == "bare":
        return every_label and "B" in letters and bool(letters & set("IEL"))
    if 2 * len(parsed) < n_labels:  # Real data has a stray label or two, but a tag set has few that look like spans.
        return False
    if notation == GROBID:
        return "B" in letters
    types = {role: {parts.type for parts in parsed if ROLE_OF_LETTER[parts.letter] == role} for role in "BIES"}
    in_two_roles = types["B"] & (types["I"] | types["E"] | types["S"])
    if "I" in letters:
        in_two_roles |= types["I"] & types["E"]
    if in_two_roles:
        return True
    has_b_or_i = bool(letters & set("BI"))
    if notation == PREFIX:  # So usual that one sign is enough.
        return every_label or has_b_or_i
    return every_label and has_b_or_i
