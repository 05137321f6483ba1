"""Read plain files as whole texts: each file, each line or each paragraph."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, takewhile
from typing import NamedTuple

from crftag.base import limits
from crftag.base.errors import InputError
from crftag.formats.folders import Report
from crftag.formats.source import CHUNK
from crftag.ner.batches import Batch
from crftag.ner.documents import Document
from crftag.ner.records.lines import BOM, is_blank, lines_of

_BYTES_PER_CHARACTER = 16  # For a text that is held whole: itself, its output, and a little for each of its tokens.


class PlainText(NamedTuple):
    text: str
    line: int  # Its first, in the file.
    n_bytes: int  # Read from the file since the last text.
    urgent: bool = False  # The last that a pipe has for now.


def whole_text(document: Document) -> PlainText:
    pieces = []
    size = 0
    n_bytes = 0
    for chunk in document.chunks:
        pieces.append(chunk.text)
        size += len(chunk.text)
        n_bytes += chunk.n_bytes
        limits.require_memory(_BYTES_PER_CHARACTER * size, f"holding {document.name} whole", "split the file")
    return PlainText("".join(pieces), 1, n_bytes)


def as_file(document: Document) -> Iterator[PlainText]:
    whole = whole_text(document)
    yield whole._replace(text=whole.text.removeprefix(BOM))


def as_lines(document: Document) -> Iterator[PlainText]:
    """Each line that is not blank, without its line end."""
    for text in _every_line(document):
        if not is_blank(text.text):
            yield text._replace(text=text.text.rstrip("\r\n"))


def as_paragraphs(document: Document) -> Iterator[PlainText]:
    """Each run of lines between blank ones, without its last line end."""
    for are_blank, run in groupby(_every_line(document), lambda line: is_blank(line.text)):
        if not are_blank:
            lines = list(run)
            text = "".join(line.text for line in lines).rstrip("\r\n")
            yield PlainText(text, lines[0].line, sum(line.n_bytes for line in lines))


def _every_line(document: Document) -> Iterator[PlainText]:
    number = 0
    for lines in lines_of(document.chunks, document.name):
        n_last_blanks = sum(1 for _ in takewhile(is_blank, reversed(lines.texts)))
        last = number + len(lines.texts) - n_last_blanks  # A blank line may be dropped, and its urgency with it.
        for text in lines.texts:
            number += 1
            if number == last:
                yield PlainText(text.removeprefix(BOM), number, lines.n_bytes, lines.urgent)
            else:
                yield PlainText(text.removeprefix(BOM), number, 0)


def plain_batches(
    documents: Iterable[Document], cut: Callable[[Document], Iterable[PlainText]], skip: Report
) -> Iterator[Batch]:
    """Each text that `cut` makes is a document of its own. `skip` hears of each file that cannot be read."""
    batch = Batch([], [], [])
    size = 0
    n_bytes = 0
    for document in documents:
        try:
            for text in cut(document):
                batch.texts.append(text.text)
                batch.files.append(document.name)
                batch.lines.append(text.line)
                size += len(text.text) + 1
                n_bytes += text.n_bytes
                if text.urgent or size >= CHUNK:
                    yield batch._replace(n_bytes=n_bytes)
                    batch = Batch([], [], [])
                    size = 0
                    n_bytes = 0
        except InputError as error:
            skip(error)
    yield batch._replace(n_bytes=n_bytes)
