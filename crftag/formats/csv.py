"""Tables as spreadsheets save them, read by the standard `csv` module: one token a record.

An empty record ends a sequence, and so does a new value in the sequence column, if there is one.
"""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.strings import pack, unpack
from crftag.formats.blocks import Block, check_sequence_size
from crftag.formats.layout import NO_COLUMN, Layout
from crftag.formats.rows import NO_STRINGS, Rows
from crftag.formats.table import Format
from crftag.kernels.arrays import Bytes
from crftag.kernels.text.interning import Strings

_SEPARATORS = ",;\t"  # Of two that fit equally well, the earlier is taken.
_BOM = "\ufeff"
_RECORD_BYTES = 64  # Stands for a record's size in the limit on a sequence. Python's objects for it are far larger.


class Record(NamedTuple):
    line: int  # The first that it takes up.
    text: str  # As typed, with its line end.
    fields: list[str]  # Without spaces around them. An empty record has none.


def _lines(block: Block) -> list[str]:
    return list(io.StringIO(block.text(), newline=""))


def _records(lines: Iterable[str], block: Block) -> Iterator[Record]:
    """The records in some lines, which start where `block` does."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text.removeprefix(_BOM)

    line = block.first_line
    try:
        for fields in csv.reader(noted(), delimiter=block.layout.separator, skipinitialspace=True, strict=True):
            fields = [field.strip(" ") for field in fields]
            yield Record(line, "".join(taken), fields if any(fields) else [])
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise _bad_quotes(str(error), block.name, line) from None


def _bad_quotes(cause: str, name: str, line: int) -> InputError:
    return InputError(f'is not valid CSV ({cause}); close each quote, and write the token " as """"', name, line)


class Fit(NamedTuple):
    """How a separator cuts a file's first records."""

    n_records: int  # Those that have the commonest number of columns.
    n_columns: int  # That number, if most records have it. Otherwise 0.


def fit_of(head: Block, separator: str) -> Fit:
    widths = []
    with suppress(InputError):  # The head may end inside a record, and a real fault is reported by `cut`.
        for record in _records(_lines(head), head._replace(layout=replace(head.layout, separator=separator))):
            if record.fields:
                widths.append(len(record.fields))
    commonest = max(set(widths), key=widths.count, default=0)
    n_records = widths.count(commonest)
    return Fit(n_records, commonest if 2 * n_records > len(widths) else 0)


def settle(head: Block) -> Layout:
    """The separator that cuts the most records evenly, and then into the most columns, as `;` does `a;0,5;O`."""
    text = head.text()
    for separators in (_SEPARATORS, " "):  # A space serves only if no other does.
        fits = {separator: fit_of(head, separator) for separator in separators if separator in text}
        if usable := [separator for separator, fit in fits.items() if fit.n_columns > 1]:
            separator = max(usable, key=fits.__getitem__)
            return replace(head.layout, separator=separator, n_columns=fits[separator].n_columns)
    return replace(head.layout, separator=",", n_columns=fit_of(head, ",").n_columns)


class _Breaks:
    """Follows the sequence column, in which a value may be repeated on each row or given only on the first."""

    def __init__(self, layout: Layout) -> None:
        self._column = layout.sequence_column
        self._value = ""

    def starts_sequence(self, record: Record) -> bool:
        if self._column == NO_COLUMN or self._column >= len(record.fields):
            return False
        value = record.fields[self._column]
        is_new = value not in ("", self._value)
        self._value = value or self._value
        return is_new


def regroup(blocks: Iterable[Block]) -> Iterator[Block]:
    """A block of whole sequences whenever the lines that have been read run out."""
    blocks = iter(blocks)
    if (first := next(blocks, None)) is None:
        return
    unread: deque[str] = deque()

    def lines() -> Iterator[str]:
        for block in chain([first], blocks):
            unread.extend(_lines(block))
            while unread:
                yield unread.popleft()

    def block_of(records: list[Record]) -> Block:
        return first.holding("".join(record.text for record in records).encode())._replace(first_line=records[0].line)

    breaks = _Breaks(first.layout)
    held: list[Record] = []
    n_whole = 0  # How many of the held records make up whole sequences.
    for record in _records(lines(), first):
        if breaks.starts_sequence(record):
            n_whole = len(held)
        held.append(record)
        if not record.fields:
            n_whole = len(held)
        if not unread and n_whole:
            yield block_of(held[:n_whole])
            del held[:n_whole]
            n_whole = 0
        elif not unread:
            check_sequence_size(_RECORD_BYTES * len(held), first.name, held[0].line)
    if held:
        yield block_of(held)


def cut(block: Block) -> Rows:
    layout = block.layout
    breaks = _Breaks(layout)
    records: list[Record] = []
    sequence_starts = []
    after_break = True
    for record in _records(_lines(block), block):
        if not record.fields:
            after_break = True
            continue
        if len(record.fields) != (layout.n_columns or len(record.fields)):
            cause = f"has {len(record.fields)} columns where other lines have {layout.n_columns}"
            remedy = f"remove any title, and put quotes around a field that holds {layout.separator!r}"
            raise InputError(f"{cause}; {remedy}", block.name, record.line)
        if any("\n" in field or "\r" in field for field in record.fields):
            raise _bad_quotes("a field holds a line break", block.name, record.line)
        if breaks.starts_sequence(record) or after_break:
            sequence_starts.append(len(records))
        records.append(record)
        after_break = False
    lines = Rows(
        name=block.name,
        layout=layout,
        fields=NO_STRINGS,
        token_starts=np.zeros(len(records) + 1, np.int64),
        sequence_starts=np.array([*sequence_starts, len(records)], np.int64),
        line_numbers=np.array([record.line for record in records], np.int64),
        lines=pack([record.text.rstrip("\r\n").removeprefix(_BOM) for record in records]),
        block=block,
    )
    return lines.with_fields([record.fields for record in records])


def annotate(rows: Rows, added: Mapping[str, Strings]) -> Bytes:
    """Each record with more fields. A header gets their names."""
    assert rows.block is not None
    separator = rows.layout.separator
    cells_by_line = dict(zip(rows.line_numbers.tolist(), zip(*map(unpack, added.values()))))
    out = io.StringIO(newline="")
    writer = csv.writer(out, delimiter=separator, lineterminator="")
    for record in _records(_lines(rows.block), rows.block):
        typed = record.text.rstrip("\r\n")
        out.write(typed)
        if record.fields:
            out.write(separator)
            writer.writerow(cells_by_line.get(record.line, added))
        out.write(record.text[len(typed) :])
    return np.frombuffer(out.getvalue().encode(), np.uint8)


FORMAT = Format(cut, annotate, settle, regroup=regroup, has_columns=True)
