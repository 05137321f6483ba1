"""Text for people to read in a terminal of 80 columns."""

import json
import re
import unicodedata
from collections.abc import Sequence

WIDTH = 80
_GUTTER = "  "
_NARROWEST_COLUMN = 8  # A name clipped further says nothing, so the table overflows instead.
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")  # Unicode's categories for controls, surrogates and its own line ends.
UNSAFE_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")
"""In UTF-8, the controls and line ends that JSON lets stand unescaped."""


def printable(text: str) -> str:
    """Users' text on one line, with control characters escaped."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNPRINTABLE else c for c in text)


def width(text: str) -> int:
    """The columns that a terminal gives to some text."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in ("W", "F") else 1 for c in text if not unicodedata.combining(c))


def clipped(text: str, room: int) -> str:
    """Printable text, with its middle left out if it is wider than `room`."""
    text = printable(text)
    short = text
    n_kept = min(room, len(text))
    while width(short) > room and n_kept > 1:
        n_kept -= 1
        n_last = n_kept // 2
        short = text[: n_kept - n_last] + "…" + text[len(text) - n_last :]
    return short


def table(rows: Sequence[Sequence[str]], alignments: str, indent: int = 0) -> list[str]:
    """Lines of columns, each aligned by `<` or `>`. The widest columns are clipped until the lines fit."""
    rows = [list(map(printable, row)) for row in rows]
    sizes = [list(map(width, row)) for row in rows]
    widths = [max(row[column] for row in sizes) for column in range(len(alignments))]
    room = WIDTH - indent - len(_GUTTER) * (len(widths) - 1)
    widest = WIDTH
    while sum(min(size, widest) for size in widths) > room and widest > _NARROWEST_COLUMN:
        widest -= 1

    def cell(text: str, size: int, column_width: int, alignment: str) -> str:
        if size > widest:
            text = clipped(text, widest)
            size = width(text)
        padding = " " * (min(column_width, widest) - size)
        return text + padding if alignment == "<" else padding + text

    return [(" " * indent + _GUTTER.join(map(cell, *row, widths, alignments))).rstrip() for row in zip(rows, sizes)]


def wrapped(items: Sequence[str], indent: int = 2) -> list[str]:
    """Lines that list the items, and break only between them."""
    lines: list[str] = []
    for number, item in enumerate(items, 1):
        text = clipped(item, WIDTH - indent - len(","))
        if number < len(items):
            text += ","
        if lines and width(f"{lines[-1]} {text}") <= WIDTH:
            lines[-1] += " " + text
        else:
            lines.append(" " * indent + text)
    return lines


def encoded(lines: Sequence[str]) -> bytes:
    """The lines in UTF-8. A file's name need not be valid Unicode, and what is not is escaped."""
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def safe_json(text: bytes) -> bytes:
    """The same JSON, with no character that a terminal would act on or a reader take for a line end."""
    return UNSAFE_IN_JSON.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), text)


def encoded_json(value: object, indent: int | None = None) -> bytes:
    """A value as safe JSON in UTF-8, with a line end."""
    return safe_json(encoded([json.dumps(value, ensure_ascii=False, indent=indent)]))
