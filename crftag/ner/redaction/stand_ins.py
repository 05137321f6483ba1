"""What takes the place of hidden text: its type, a mask, or its type and a number."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crftag.base.errors import OptionError
from crftag.ner.names import PATTERN_TYPES
from crftag.ner.phrases import plain_name

_SYNTAX = '",;|\\'  # These would change what a cell or a JSON string means.
_NOT_IN_TAGS = re.compile(rf"[{re.escape(_SYNTAX)}\s\x00-\x1f]")
_BREAKS = "\t\n\v\f\r\x85\u2028\u2029"
_PIECE = re.compile(rf"[^{_BREAKS} ](?:[^{_BREAKS}]*[^{_BREAKS} ])?")
"""As much of a name as lies in one line and one cell."""


class Name(NamedTuple):
    text: str
    type: str


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


class StandIns:
    """Makes the stand-ins of one run. Numbers are given in the order of the calls, so threads may not share it."""

    def __init__(self, mask: str | None = None, numbered: bool = False) -> None:
        if mask is not None and numbered:
            raise OptionError("`mask` and `numbered` are two ways to replace a name; give only one")
        if mask is not None and not (isinstance(mask, str) and len(mask) == 1 and mask.isprintable()):
            raise OptionError(f"`mask` must be one printable character, such as * or X, not {mask!r}")
        if mask is not None and mask in _SYNTAX:
            raise OptionError(f"`mask` cannot be {mask}, which means something in CSV or JSON; try * or X")
        self.mask = mask
        self._numbered = numbered
        self._tags: dict[str, str] = {}  # By the name's plain text.
        self._counts: Counter[str] = Counter()

    def tags(self, names: Sequence[Name]) -> list[str]:
        """The tag of each of one document's names, such as `[PER]` or `[PER-1]`."""
        if not self._numbered:
            return [f"[{_NOT_IN_TAGS.sub('_', name.type)}]" for name in names]
        plain = [Name(plain_name(name.text).casefold(), name.type) for name in names]
        full = _full_names(list(dict.fromkeys(plain)))
        return [self._numbered_tag(full[name]) for name in plain]

    def _numbered_tag(self, name: Name) -> str:
        if name.text not in self._tags:
            self._counts[name.type] += 1
            self._tags[name.text] = f"[{_NOT_IN_TAGS.sub('_', name.type)}-{self._counts[name.type]}]"
        return self._tags[name.text]

    def edits(self, text: str, start: int, end: int, tag: str) -> list[Edit]:
        """What hides `text[start:end]`. Line ends and tabs within it stay, so the text keeps its layout."""
        pieces = (found.span() for found in _PIECE.finditer(text, start, end))
        return [Edit(first, stop, self.mask * (stop - first) if self.mask else tag) for first, stop in pieces]


def _full_names(names: list[Name]) -> dict[Name, Name]:
    """For each distinct name, the longest of its type that has all of its words, if that has all of the others' too."""
    holders: dict[Name, list[Name]] = defaultdict(list)  # The full names that hold each word.
    full = {}
    for name in sorted(names, key=lambda name: -len(name.text.split())):
        words = set() if name.type in PATTERN_TYPES else set(name.text.split())  # 2006 is not short for May 2006.
        fewest = min((holders[Name(word, name.type)] for word in words), key=len, default=[])
        longer = [other for other in fewest if words <= set(other.text.split())]
        full[name] = longer[0] if len(longer) == 1 else name
        if not longer:
            for word in words:
                holders[Name(word, name.type)].append(name)
    return full


def edited(text: str, edits: Sequence[Edit]) -> str:
    """The text after some edits, which are in order and do not overlap."""
    pieces = []
    done = 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])
