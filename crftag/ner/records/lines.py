"""A file's lines, a chunk at a time, and what a format makes of them."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from crftag.base import limits
from crftag.base.errors import InputError, quote
from crftag.formats.source import Chunk

BOM = "\ufeff"
_MOST_NAMED = 12  # Fields in a message.


class Lines(NamedTuple):
    """Whole lines, with their line ends as they are."""

    texts: list[str]
    n_bytes: int  # Read from the file since the last ones.
    are_last: bool
    urgent: bool = False  # From a pipe, whose writer may be waiting for the answer.


class Parsed(NamedTuple):
    """The whole records at the start of some lines."""

    firsts: list[int]  # [record]: its first line, counted from 0 among those lines.
    values: list[list[Any]]  # [wanted field, record]; None where a record lacks the field.
    n_lines: int  # That were used. The rest start a record that goes on.
    other_fields: list[str]  # The names of those that were not wanted.


class Typed(NamedTuple):
    """Where a field's text is in a record as it was typed."""

    start: int
    end: int
    escapes: re.Pattern[str] | None  # Each match stands for one character.


class RecordFormat(Protocol):
    """Cuts one file's lines into records."""

    def parse(self, lines: list[str], first_line: int, are_last: bool) -> Parsed: ...

    def locate(self, record: str, field: int) -> Typed:
        """Find a wanted field that has text. Anything after the record is ignored."""


def split_lines(text: str) -> list[str]:
    """The lines that LF, CRLF and CR end. `str.splitlines` also cuts at characters that a field may hold."""
    return io.StringIO(text, newline="").readlines()


def is_blank(line: str) -> bool:
    return not line.lstrip(BOM).strip()


def lines_of(chunks: Iterable[Chunk], name: str) -> Iterator[Lines]:
    """The whole lines of each chunk, and then whatever is left."""
    unfinished: list[str] = []
    size = 0
    n_bytes = 0
    n_lines = 0
    for chunk in chunks:
        unfinished.append(chunk.text)
        size += len(chunk.text)
        n_bytes += chunk.n_bytes
        if size > limits.LINE_BYTES:
            raise InputError(f"is longer than {limits.LINE_BYTES >> 20} MiB; write a record a line", name, n_lines + 1)
        if "\n" not in chunk.text and "\r" not in chunk.text:
            continue
        lines = split_lines("".join(unfinished))
        unfinished = [] if lines[-1].endswith("\n") else [lines.pop()]  # An LF may yet follow a CR.
        size = sum(map(len, unfinished))
        n_lines += len(lines)
        yield Lines(lines, n_bytes, are_last=False, urgent=chunk.urgent)
        n_bytes = 0
    yield Lines(split_lines("".join(unfinished)), n_bytes, are_last=True)


def listed(fields: Iterable[str]) -> str:
    """The names of some fields, for a message."""
    names = list(map(quote, fields))
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
