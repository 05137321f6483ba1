"""Records as the rows of a CSV or TSV file under a header, read by the standard `csv` module."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crftag.base import limits
from crftag.base.errors import InputError, quote
from crftag.ner.records.lines import BOM, Parsed, Typed, is_blank, listed, split_lines

_SEPARATORS = ",\t;|"  # Most usual first.
_DOUBLED_QUOTE = re.compile('""')
_OPEN_QUOTE = "unexpected end of data"  # As the `csv` module says it.


class _Row(NamedTuple):
    cells: list[str]
    n_lines: int


def _columns_named(header: list[str], field: str) -> list[int]:
    """The columns of exactly this name or, failing those, of this name apart from case and spaces around it."""
    exact = [column for column, name in enumerate(header) if name == field]
    return exact or [column for column, name in enumerate(header) if name.strip().casefold() == field.casefold()]


class Table:
    def __init__(self, name: str, wanted: Sequence[str]) -> None:
        self._name = name
        self._wanted = wanted
        self._separator = ""
        self._header: list[str] = []
        self._columns: list[int] = []
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))  # It has no such setting for one reader.

    def parse(self, lines: list[str], first_line: int, are_last: bool) -> Parsed:
        at = 0 if self._header else self._read_header(lines, first_line, are_last)
        firsts = []
        rows = []
        if self._header:
            width = len(self._header)
            for cells, n_lines in self._rows(lines, at, first_line, are_last):
                if any(cells) and (len(cells) == width or self._is_record(cells, first_line + at)):
                    firsts.append(at)
                    rows.append(cells)
                at += n_lines
        values = [[cells[column] for cells in rows] for column in self._columns] or [[] for _ in self._wanted]
        others = [name.strip() for column, name in enumerate(self._header) if column not in self._columns]
        return Parsed(firsts, values, at, others)

    def _read_header(self, lines: list[str], first_line: int, are_last: bool) -> int:
        """Settle the separator, as the one that gives the header the wanted columns. Returns the lines used."""
        at = next((at for at, line in enumerate(lines) if not is_blank(line.strip(_SEPARATORS + "\r\n"))), len(lines))
        if at == len(lines):
            return at
        start = [lines[at].lstrip(BOM), *lines[at + 1 :]]
        readings = {}
        for separator in "\t" + _SEPARATORS if ".tsv" in self._name.lower() else _SEPARATORS:
            reader = csv.reader(start, delimiter=separator)
            readings[separator] = _Row(next(reader), reader.line_num)

        def fit(separator: str) -> tuple[int, int]:
            cells = readings[separator].cells
            return sum(bool(_columns_named(cells, field)) for field in self._wanted), len(cells)

        self._separator = max(readings, key=fit)
        header, n_lines = readings[self._separator]
        if not are_last and n_lines == len(start) and header[-1].endswith(("\r", "\n")):  # A quoted name goes on.
            return at
        self._columns = [self._column(header, field, first_line + at) for field in self._wanted]
        if len(set(self._columns)) < len(set(self._wanted)):
            cause = f"has one column for two of the names {listed(self._wanted)}"
            raise InputError(f"{cause}; name it once", self._name, first_line + at)
        self._header = header
        return at + n_lines

    def _column(self, header: list[str], field: str, line: int) -> int:
        columns = _columns_named(header, field)
        if len(columns) > 1:
            raise InputError(f"has two columns named {quote(field)}; rename one", self._name, line)
        if not columns:
            remedy = "name one of those, or make the header the first line"
            raise InputError(f"has no column {quote(field)}, only {listed(header)}; {remedy}", self._name, line)
        return columns[0]

    def _rows(self, lines: list[str], at: int, first_line: int, are_last: bool) -> Iterator[tuple[list[str], int]]:
        """The cells and the number of lines of each whole row from line `at` on."""
        while at < len(lines):
            reader = csv.reader(map(lines.__getitem__, range(at, len(lines))), delimiter=self._separator, strict=True)
            n_read = 0
            try:
                for cells in reader:
                    n_lines = reader.line_num - n_read
                    is_usual = n_lines == 1 and len(cells) == len(self._header)
                    if not is_usual and self._is_misread(cells, lines[at + n_read : at + n_read + n_lines]):
                        break
                    yield cells, n_lines
                    n_read += n_lines
                else:
                    return
            except csv.Error as error:
                if str(error) == _OPEN_QUOTE and not are_last:
                    return
                if not self._is_unquoted(lines[at + n_read]):
                    remedy = 'close each quote, and write a " within quotes as ""'
                    line = first_line + at + n_read
                    raise InputError(f"is not valid CSV ({error}); {remedy}", self._name, line) from None
            yield lines[at + n_read].rstrip("\r\n").split("\t"), 1
            at += n_read + 1

    def _is_unquoted(self, line: str) -> bool:
        """Whether a line is a row of the kind of TSV that has no quoting, where any cell may start with a quote."""
        return self._separator == "\t" and line.count("\t") + 1 == len(self._header)

    def _is_misread(self, cells: list[str], lines: list[str]) -> bool:
        """Whether two stray quotes in such a TSV have joined cells, or lines that are each a whole row."""
        if len(cells) != len(self._header):
            return self._is_unquoted(lines[0])
        swallowed_tabs = (len(cells) - 1) * (len(lines) - 1)
        has_swallowed = any(cell.count("\t") == swallowed_tabs > 0 for cell in cells if "\n" in cell or "\r" in cell)
        return has_swallowed and all(map(self._is_unquoted, lines))

    def _is_record(self, cells: list[str], line: int) -> bool:
        """Whether a row that is not as wide as the header is a record. It is refused if its columns may be shifted."""
        width = len(self._header)
        if not "".join(cells).strip():
            return False
        if len(cells) > width and not "".join(cells[width:]).strip():
            return True
        remedy = f"put quotes around a cell that holds {self._separator!r} or a line break, and keep empty cells"
        raise InputError(f"has {len(cells)} columns where the header has {width}; {remedy}", self._name, line)

    def locate(self, record: str, field: int) -> Typed:
        cells, _ = next(self._rows(split_lines(record), 0, 1, are_last=True))
        at = 0
        for cell in cells[: self._columns[field] + 1]:
            quoted = '"' + cell.replace('"', '""') + '"'
            if record.startswith(quoted, at):
                place = Typed(at + 1, at + len(quoted) - 1, _DOUBLED_QUOTE)
                at += len(quoted) + len(self._separator)
            else:
                place = Typed(at, at + len(cell), None)
                at += len(cell) + len(self._separator)
        return place
