"""Redact texts, files and folders, changing nothing but what is hidden."""

import codecs
import gzip
import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from crftag.base.errors import InputError, OptionError, OutputError, quote
from crftag.base.files import StrPath, check_outputs, check_replaceable, replacing, start_of
from crftag.base.output_kinds import OutputKind
from crftag.formats.folders import Report
from crftag.formats.source import STDIN, display_name, is_gzip, text_codec
from crftag.ner.batches import Batch, batch_of
from crftag.ner.documents import read_documents
from crftag.ner.finder import Finder, Search, check_probability
from crftag.ner.names import THRESHOLD
from crftag.ner.records.lines import Typed
from crftag.ner.records.plain import whole_text
from crftag.ner.records.reading import Fields, RecordBlock, read_records
from crftag.ner.redaction.hiding import Hidden, Hider
from crftag.ner.redaction.stand_ins import Edit, Name, StandIns, edited
from crftag.parallel.workers import Workers

_NEW_FILE = OutputKind("empty", lambda _: False)  # Nothing tells a redacted file from one that must not be lost.
_BYTE_ORDERS = {
    "utf-16": {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"},
    "utf-32": {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"},
    "utf-8-sig": {b"": "utf-8"},
}


class Redacted(NamedTuple):
    """What a run did.

    Attributes:
        replaced: How many mentions of each type were replaced.
        left_alone: The fields of records that were not searched, and may still hold names.
    """

    replaced: dict[str, int]
    left_alone: list[str]


def _exact_encoding(encoding: str, path: StrPath) -> str:
    """A codec for this file that takes its byte-order mark for text, and so writes the same one back."""
    orders = _BYTE_ORDERS.get(text_codec(encoding).name, {})
    return next((name for mark, name in orders.items() if start_of(path).startswith(mark)), encoding)


def _as_typed(edits: list[Edit], record: str, place: Typed) -> list[Edit]:
    """Edits of a field's text, moved to where that is in the record."""
    escapes = (
        [found.span() for found in place.escapes.finditer(record, place.start, place.end)] if place.escapes else []
    )
    shifts = list(accumulate((end - start - 1 for start, end in escapes), initial=place.start))
    in_text = [start - shift for (start, _), shift in zip(escapes, shifts)]

    def moved(offset: int) -> int:
        return offset + shifts[bisect_left(in_text, offset)]

    return [Edit(moved(start), moved(end), replacement) for start, end, replacement in edits]


class Redactor:
    """One run, throughout which a name keeps its number."""

    def __init__(
        self,
        finder: Finder,
        split: str = "auto",
        types: str | Iterable[str] | None = None,
        threshold: float = THRESHOLD,
        mask: str | None = None,
        numbered: bool = False,
    ) -> None:
        check_probability("threshold", threshold)
        if threshold == 0:
            raise OptionError("`threshold` must be above 0, or every token would be hidden")
        self._types = finder.types
        self._hide = Hider(Search(finder, split, types=types), threshold)
        self._stand_ins = StandIns(mask, numbered)
        self._replaced: dict[str, int] = {}
        self._left_alone: dict[str, None] = {}  # A set, in order.

    @property
    def summary(self) -> Redacted:
        return Redacted(dict(self._replaced), list(self._left_alone))

    def text(self, text: str, workers: Workers | None = None) -> str:
        batch = batch_of([text])
        return edited(text, self._edits(batch, self._hide(batch, workers)).get(0, []))

    def file(self, path: StrPath, text_fields: tuple[str, ...], encoding: str, workers: Workers) -> Iterator[bytes]:
        """A file's new bytes, in its own encoding. A plain file is one document, and is held whole."""
        encoding = _exact_encoding(encoding, path)
        if not text_fields:
            (document,) = read_documents([path], encoding)
            texts: Iterable[str] = [self.text(whole_text(document).text, workers)]
        else:
            blocks = read_records(path, Fields(text_fields), encoding)
            searched = workers.stream(lambda block: (block, self._hide(block.batch)), blocks)
            texts = (self._records(block, hidden) for block, hidden in searched)
        try:
            yield from codecs.iterencode(texts, encoding)
        except UnicodeEncodeError as error:
            cause = f"its encoding cannot write {quote(error.object[error.start])}"
            raise InputError(f"{cause}; keep the `mask` and the types to ASCII", display_name(path)) from None

    def _edits(self, batch: Batch, hidden: Hidden) -> dict[int, list[Edit]]:
        """The edits of each text that has any."""
        edits: dict[int, list[Edit]] = {}
        stretches = zip(*(column.tolist() for column in (hidden.texts // batch.n_fields, *hidden)))
        for _, group in groupby(stretches, itemgetter(0)):
            document = list(group)
            names = [Name(batch.texts[text][start:end], self._types[kind]) for _, text, start, end, kind in document]
            for (_, text, start, end, _), name, tag in zip(document, names, self._stand_ins.tags(names)):
                edits.setdefault(text, []).extend(self._stand_ins.edits(batch.texts[text], start, end, tag))
                self._replaced[name.type] = self._replaced.get(name.type, 0) + 1
        return edits

    def _records(self, block: RecordBlock, hidden: Hidden) -> str:
        self._left_alone |= dict.fromkeys(block.other_fields)
        n_fields = block.batch.n_fields
        lines = block.lines.copy()
        bounds = [*block.firsts, len(lines)]
        edits = self._edits(block.batch, hidden)
        for number, texts in groupby(edits, lambda text: text // n_fields):
            first, stop = bounds[number : number + 2]
            record = "".join(lines[first:stop])
            moved = []
            for text in texts:
                moved += _as_typed(edits[text], record, block.format.locate(record, text % n_fields))
            lines[first:stop] = [edited(record, sorted(moved)), *[""] * (stop - first - 1)]
        return "".join(lines)


def copies_in(folder: StrPath, arguments: Sequence[str], paths: Sequence[str]) -> dict[str, Path]:
    """Where the copy of each file goes: under its own name or, if it was found in a folder, under its path in that.

    `paths` are the files that `arguments` stand for. Raises an error if any file would be replaced.
    """
    if STDIN in paths:
        raise OptionError("stdin has no name to write under; name the files, or leave out `output_folder`")
    named = set(arguments)
    roots = [os.path.join(argument, "") for argument in arguments if os.path.isdir(argument)]
    copies = {}
    for path in paths:
        within = (path.removeprefix(root) for root in roots if path.startswith(root))
        copies[path] = Path(folder, os.path.basename(path) if path in named else min(within, key=len))
    for parent in dict.fromkeys(copy.parent for copy in copies.values()):
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot be made ({error.strerror}); choose another folder", str(parent)) from None
    check_outputs(copies.values(), paths)
    for copy in copies.values():
        check_replaceable(copy, _NEW_FILE)
    return copies


def write_copies(copies: dict[str, Path], redacted: Callable[[str], Iterable[bytes]], skip: Report) -> None:
    """Write each file's copy, whole or not at all. `skip` hears of each file that cannot be read."""
    for path, copy in copies.items():
        try:
            with (
                replacing(copy, _NEW_FILE) as file,
                gzip.GzipFile("", "wb", fileobj=file) if is_gzip(path) else nullcontext(file) as output,
            ):
                output.writelines(redacted(path))
        except InputError as error:
            skip(error)
