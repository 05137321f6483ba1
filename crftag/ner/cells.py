"""Users' text as cells of CSV that a spreadsheet will show as text."""

import re
from typing import Any

from crftag.containers.strings import pack
from crftag.kernels.text.interning import Strings

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA = re.compile(r"(?!-[0-9]+\Z)\s*[-+=@＋－＝＠]|[\t\r]")  # OWASP's list, less a negative number.
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')
_PLAIN = re.compile(r"\w[\w ./&'’-]*")


def cell(text: str) -> str:
    """The text, with an apostrophe before it if it would run as a formula, and in quotes if need be."""
    if _PLAIN.fullmatch(text):
        return text
    text = _CONTROLS.sub("\ufffd", text)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def cells(values: list[Any]) -> Strings:
    """A cell for each string or number. That of None is empty."""
    return pack(["" if value is None else cell(str(value)) for value in values])
