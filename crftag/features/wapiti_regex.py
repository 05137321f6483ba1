"""Wapiti's regular expressions, over Unicode characters."""

import re
from functools import lru_cache

import numpy as np

from crftag.kernels.text.matching import Pattern

# The kinds of character. 0 is none of them.
UPPER, LOWER, CASELESS, DIGIT, PUNCTUATION, SPACE, OTHER = range(1, 8)

MOST_ITEMS = 60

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
_KINDS = {".": _ALL} | {"\\" + name: kinds for name, kinds in _CLASSES.items()}
_KINDS |= {"\\" + name.upper(): _ALL - kinds for name, kinds in _CLASSES.items()}


@lru_cache(1024)
def compile_pattern(text: str) -> Pattern:
    """Raises ValueError if `text` is not a valid expression."""
    at_start = text.startswith("^")
    items = re.findall(r"(\\?.)([*?]?)", text[at_start:])
    at_end = items[-1:] == [("$", "")]
    items = items[: len(items) - at_end]
    if len(items) > MOST_ITEMS:
        raise ValueError(f"a regular expression matches more than {MOST_ITEMS} characters in a row; shorten it")
    by_kind, literals, repeated, optional = [0] * (OTHER + 1), [], 0, 0
    for place, (item, repeat) in enumerate(reversed(items), 1):
        if item in ("*", "?"):
            raise ValueError(f"a {item} has nothing to repeat; write \\{item} for the character itself")
        for kind in _KINDS.get(item, ()):
            by_kind[kind] |= 1 << place
        if item not in _KINDS:
            literals += [ord(item[-1]), 1 << place]
        repeated |= (repeat == "*") << place
        optional |= bool(repeat) << place
    masks = np.array(by_kind, np.int64), np.array(literals, np.int64)
    return Pattern(*masks, repeated, optional, len(items), at_start, at_end)
