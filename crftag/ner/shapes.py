"""The <shapes> that english.grammar can name: kinds of token that no list of words could hold.

A shape is judged on a token's *outline*, in which each number is lowered to the start of its band. That changes no
shape, and leaves few distinct tokens for Python to judge.
"""

import re
from functools import lru_cache

import numpy as np

BANDS = np.array([0, 1, 13, 25, 32, 60, 100, 1000, 1500, 1900, 2040, 2400, 10_000], np.int64)
"""Their limits are those of months, hours, days, minutes, years and times of four digits."""
MARKS = "0123456789@/."
"""Every token with a shape holds one of these."""

_DAY = r"(?:0?1|13|25)"
_YEAR = r"1[059]00"
_NUMBER = r"\d[\d,.]*"
_AMOUNT = rf"{_NUMBER}(?:[-/]{_NUMBER})*"
_SCALE = r"-?(?:[kmb]|[mbt]n|[mb]ln|[mb]illion|cr)"
_CLOCK = r"(?:0?[01]|13):[0-3]\d(?::\d\d)?"
_CODE = r"(?:usd|eur|gbp|jpy|inr|cny|rmb|aud|cad|chf|dm|ffr|sfr|skr|nkr|dkr|r[smp]|[kt]?sh|tk|php)"

# Those that start with a digit, and the others. The first that fits is the token's shape.
_NUMERIC = {
    "day": _DAY,
    "year": "1900",
    "old_year": "1[05]00",
    "late_year": "2040",
    "hhmm": r"0[01]\d\d",
    "digits2": r"\d\d",
    "digits3": r"\d{3}",
    "digits": r"\d+",
    "days": f"{_DAY}-{_DAY}",
    "full_date": rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}(?:t[\d:.]+z?)?|{_DAY}[-/.](?:{_DAY}|[a-z]{{3}})[-/.]{_YEAR}",
    "short_date": rf"{_DAY}/{_DAY}/\d\d|{_DAY}-[a-z]{{3}}-\d\d",
    "years": rf"1[59]00[-/](?:\d\d|{_YEAR})",
    "phone": r"(?:1-)?\d{3}-\d{3}-\d{4}|\d{3}\.\d{3}\.\d{4}",
    "local_phone": r"\d{3}-\d{4}",
    "digit_groups": r"\d+(?:-\d+)+",
    "number": _AMOUNT,
    "clock": f"{_CLOCK}(?:-{_CLOCK})?",
    "marked_clock": r"(?:0?1|13)(?:[:.]\d\d)?(?:[ap]\.?m\.?|gmt)|\d{4}gmt",
    "ordinal": r"\d\d?(?:st|nd|rd|th)",
    "decade": rf"(?:{_YEAR}|\d\d)s",
    "scaled": _AMOUNT + _SCALE,
    "percent": f"{_AMOUNT}-?(?:pct?|percent)",
    "pence": f"{_NUMBER}p",
}
_WORDY = {
    "part_of_time": rf"(?:mid|end|early|late|fy)-?(?:{_YEAR}s?|\d\ds?)",
    "coded_money": f"{_CODE}{_AMOUNT}(?:{_SCALE})?",
}
_CACHED_OUTLINES = 1 << 14


def _any_of(shapes: dict[str, str]) -> str:
    return "|".join(f"(?P<{name}>{pattern})" for name, pattern in shapes.items())


_ANY_NUMERIC = _any_of(_NUMERIC)
_ANY_WORDY = _any_of(_WORDY)


def _is_host(name: str) -> bool:
    rest, _, last = name.rpartition(".")
    return bool(rest) and len(last) > 1 and last.isalpha()


@lru_cache(_CACHED_OUTLINES)
def shape_of(outline: str) -> str:
    """The name of a token's shape, with its angle brackets, or an empty string."""
    outline = outline.lower()
    if outline.startswith(("http://", "https://", "ftp://")) or (outline.startswith("www.") and "." in outline[4:]):
        return "<url>"
    mailbox, _, host = outline.partition("@")
    if mailbox and _is_host(host):
        return "<email>"
    if outline.endswith(".") and not outline[0].isdigit():  # An abbreviation, for which no pattern need be compiled.
        return ""
    found = re.fullmatch(_ANY_NUMERIC if outline[0].isdigit() else _ANY_WORDY, outline)
    return f"<{found.lastgroup}>" if found else ""
