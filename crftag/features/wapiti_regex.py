r"""Compile Wapiti's regular expressions, over Unicode characters, for `kernels.text.matching`.

The dialect has no groups, sets or alternatives, and its `*` is lazy: `^\u.*s` is `^[A-Z].*?s` to Python's `re`, and
finds "Mis" in "Miss". That small a language runs by the Shift-And algorithm, in linear time and without the GIL.
"""

import re
from functools import lru_cache

import numpy as np

from crftag.kernels.text.matching import Pattern

# The kinds of character. 0 is none of them.
UPPER, LOWER, CASELESS, DIGIT, PUNCTUATION, SPACE, OTHER = range(1, 8)

MOST_ITEMS = 60
"""Each item is a bit of an int64, which also needs room for the end, a shift and a carry."""

_LETTERS = {UPPER, LOWER, CASELESS}
_ALL = set(range(UPPER, OTHER + 1))
_CLASSES = {
    "a": _LETTERS,
    "d": {DIGIT},
    "l": {LOWER},
    "p": {PUNCTUATION},
    "s": {SPACE},
    "u": {UPPER},
    "w": {*_LETTERS, DIGIT},
}
_KINDS_TAKEN = {
    ".": _ALL,
    **{"\\" + name: kinds for name, kinds in _CLASSES.items()},
    **{"\\" + name.upper(): _ALL - kinds for name, kinds in _CLASSES.items()},
}


@lru_cache(1024)
def compile_pattern(text: str) -> Pattern:
    """Raises ValueError if `text` is not a valid expression."""
    items = re.findall(r"(\\?.)([*?]?)", text.removeprefix("^"))
    at_end = bool(items) and items[-1] == ("$", "")
    if at_end:
        items.pop()
    if len(items) > MOST_ITEMS:
        raise ValueError(f"a regular expression matches more than {MOST_ITEMS} characters in a row; shorten it")
    by_kind = np.zeros(OTHER + 1, np.int64)
    literals = []
    literal_items = []
    repeated = optional = 0
    for place, (item, repeat) in enumerate(reversed(items), 1):
        if item in ("*", "?"):
            raise ValueError(f"a {item} has nothing to repeat; write \\{item} for the character itself")
        bit = 1 << place
        if item in _KINDS_TAKEN:
            by_kind[list(_KINDS_TAKEN[item])] |= bit
        else:
            literals.append(ord(item[-1]))
            literal_items.append(bit)
        if repeat:
            optional |= bit
        if repeat == "*":
            repeated |= bit
    return Pattern(
        by_kind=by_kind,
        literals=np.array(literals, np.int64),
        literal_items=np.array(literal_items, np.int64),
        repeated=repeated,
        optional=optional,
        size=len(items),
        at_start=text.startswith("^"),
        at_end=at_end,
    )
