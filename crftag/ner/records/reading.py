"""Read the records of JSON Lines, CSV and TSV files, a block at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crftag.base import limits
from crftag.base.errors import InputError, quote, warn
from crftag.base.files import StrPath
from crftag.formats.source import CHUNK, chunks_of, opened
from crftag.ner.batches import Batch
from crftag.ner.records.json_lines import JsonLines
from crftag.ner.records.lines import Lines, Parsed, RecordFormat, is_blank, lines_of, listed
from crftag.ner.records.tables import Table

_JSON_START = re.compile(r"[\ufeff\s]*(\{|\[\s*(\{|\]|$))")
_MOST_WITHOUT_FIELD = 10_000  # If so many records at the start of a file lack a field, its name must be mistaken.


class Fields(NamedTuple):
    """Which fields of a record hold text, and which one names the record."""

    text: tuple[str, ...]
    id: str | None = None

    @property
    def wanted(self) -> tuple[str, ...]:
        return self.text if self.id is None else (*self.text, self.id)


class RecordBlock(NamedTuple):
    """Whole records, with any header and blank lines around them. A file's blocks hold all of its text."""

    batch: Batch
    lines: list[str]
    firsts: list[int]  # [record]: its first line, as an index into `lines`.
    format: RecordFormat
    other_fields: list[str]


def _for_each_field(values: list[Any], n_fields: int) -> list[Any]:
    return values if n_fields == 1 else [value for value in values for _ in range(n_fields)]


class _Reader:
    """Makes one file's blocks, and notes the records that lack a field."""

    def __init__(self, name: str, fields: Fields) -> None:
        self._name = name
        self._fields = fields
        self._n_lacking = [0] * len(fields.wanted)
        self._first_lacking = [0] * len(fields.wanted)  # A line.
        self.n_records = 0

    def blocks(self, groups: Iterable[Lines]) -> Iterator[RecordBlock]:
        format: RecordFormat | None = None
        lines: list[str] = []
        first_line = 1
        n_bytes = 0
        size_when_tried = 0
        for group in groups:
            lines += group.texts
            n_bytes += group.n_bytes
            format = format or self._format(lines, group.are_last)
            # Parsing a very long record again after each chunk would take quadratic time.
            is_due = group.are_last or size_when_tried < CHUNK or sum(map(len, lines)) > 2 * size_when_tried
            if format is None or not is_due:
                continue
            parsed = format.parse(lines, first_line, group.are_last or size_when_tried > limits.LINE_BYTES // 2)
            if parsed.n_lines:
                batch = self._batch(parsed, first_line, n_bytes)
                yield RecordBlock(batch, lines[: parsed.n_lines], parsed.firsts, format, parsed.other_fields)
                lines = lines[parsed.n_lines :]
                first_line += parsed.n_lines
                n_bytes = 0
            size_when_tried = sum(map(len, lines))

    def _format(self, lines: list[str], are_last: bool) -> RecordFormat | None:
        first = next((line for line in lines if not is_blank(line)), "")
        if not first and not are_last:
            return None
        is_json = _JSON_START.match(first) or self._name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
        return (JsonLines if is_json else Table)(self._name, self._fields.wanted)

    def _batch(self, parsed: Parsed, first_line: int, n_bytes: int) -> Batch:
        lines = [first_line + first for first in parsed.firsts]
        self.n_records += len(lines)
        n_fields = len(self._fields.text)
        texts = [""] * (n_fields * len(lines))
        for field in range(n_fields):
            texts[field::n_fields] = self._checked(field, parsed.values[field], lines, {str}, "")
        ids = None
        if self._fields.id is not None:
            ids = _for_each_field(self._checked(n_fields, parsed.values[-1], lines, {str, int, float}, None), n_fields)
        fields = list(self._fields.text) * len(lines) if n_fields > 1 else None
        return Batch(texts, [self._name] * len(texts), _for_each_field(lines, n_fields), ids, fields, n_fields, n_bytes)

    def _checked(self, field: int, values: list[Any], lines: list[int], kinds: set[type], lacking: Any) -> list[Any]:
        """One field's values, with `lacking` in place of each that is not of these kinds."""
        if set(map(type, values)) <= kinds:
            return values
        for record, value in enumerate(values):
            if isinstance(value, (list, dict)):
                cause = f"the field {quote(self._fields.wanted[field])} holds a list or an object"
                raise InputError(f"{cause}; name one that holds text, as 'a.b' names b in a", self._name, lines[record])
            if type(value) not in kinds:
                values[record] = lacking
                self._n_lacking[field] += 1
                self._first_lacking[field] = self._first_lacking[field] or lines[record]
        return values

    def unseen_fields(self) -> list[str]:
        """The wanted fields that no record so far has had."""
        return [field for field, count in zip(self._fields.wanted, self._n_lacking) if count == self.n_records > 0]

    def warn_of_lacking_fields(self) -> None:
        for field, count, line in zip(self._fields.wanted, self._n_lacking, self._first_lacking):
            if count:
                message = f"has no text in the field {quote(field)} ({count:,} such of {self.n_records:,} records)"
                warn(InputError(message, self._name, line))


def read_records(
    path: StrPath, fields: Fields, encoding: str = "utf-8", chunk_size: int = CHUNK
) -> Iterator[RecordBlock]:
    """A file's blocks. None is handed on until every field has been seen, in case its name is mistyped."""
    with opened(path) as source:
        reader = _Reader(source.name, fields)
        held = []
        for block in reader.blocks(lines_of(chunks_of(source, encoding, chunk_size), source.name)):
            held.append(block)
            if not reader.unseen_fields():
                yield from held
                held.clear()
            elif reader.n_records >= _MOST_WITHOUT_FIELD:
                break
        if unseen := reader.unseen_fields():
            others = listed(dict.fromkeys(name for block in held for name in block.other_fields)) or "none"
            cause = f"none of its first {reader.n_records:,} records has text in the field {quote(unseen[0])}"
            raise InputError(f"{cause}; name another (the others are {others})", source.name)
        reader.warn_of_lacking_fields()
