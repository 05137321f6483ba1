"""Text for people to read in a terminal of 80 columns."""

import unicodedata
from collections.abc import Sequence

WIDTH = 80


def printable(text: str) -> str:
    """Users' text on one line, with control characters escaped."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in text)


def width(text: str) -> int:
    """The columns that a terminal gives to some text."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def clipped(text: str, room: int) -> str:
    """Printable text, with its middle left out if it is wider than `room`."""
    text = short = printable(text)
    kept = min(room, len(text))
    while width(short) > room and kept > 1:
        kept -= 1
        short = text[: kept - kept // 2] + "…" + text[len(text) - kept // 2 :]
    return short


def table(rows: Sequence[Sequence[str]], alignments: str, indent: int = 0) -> list[str]:
    """Lines of columns, each aligned by `<` or `>`. The widest columns are clipped until the lines fit."""
    widths = [max(width(printable(row[k])) for row in rows) for k in range(len(alignments))]
    cap = WIDTH
    while indent + sum(min(size, cap) + 2 for size in widths) - 2 > WIDTH and cap > 8:
        cap -= 1

    def cell(text: str, size: int, alignment: str) -> str:
        text = clipped(text, cap)
        padding = " " * (min(size, cap) - width(text))
        return text + padding if alignment == "<" else padding + text

    return [(" " * indent + "  ".join(map(cell, row, widths, alignments))).rstrip() for row in rows]


def wrapped(items: Sequence[str], indent: int = 2) -> list[str]:
    """Lines that list the items, and break only between them."""
    lines: list[str] = []
    for k, item in enumerate(items):
        text = clipped(item, WIDTH - indent - 1) + "," * (k + 1 < len(items))
        if lines and width(lines[-1]) + 1 + width(text) <= WIDTH:
            lines[-1] += " " + text
        else:
            lines.append(" " * indent + text)
    return lines


def encoded(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")
