"""Documents as jobs of even size: a long one is cut between sentences, and short ones are put together."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.strings import Text
from crftag.formats.source import count_line_ends
from crftag.kernels.arrays import Longs
from crftag.kernels.text.scan import CR, LF
from crftag.ner.documents import CHUNK, Document, Report
from crftag.ner.tokenizer import END_OF_FILE, Sentences, tokenize


class Part(NamedTuple):
    """The stretch of a passage that comes from one document."""

    name: str
    start: int  # In the passage.
    offset: int  # Of the same character in the document.
    line: int


class Passage(NamedTuple):
    """Whole sentences and the space around them. A line end and END_OF_FILE follow the end of each document."""

    text: str
    sentences: Sentences
    parts: list[Part]
    n_bytes: int  # Read from files since the last passage.


class PassageText(Text):
    """Where a passage's characters lie, in UTF-8 and in their documents."""

    def __init__(self, passage: Passage) -> None:
        super().__init__(passage.text)
        self._starts, self._offsets, self._lines = np.array([part[1:] for part in passage.parts], np.int64).T

    def locate(self, positions: Longs) -> tuple[Longs, Longs, Longs]:
        """Each character's part, and its offset and line in that part's document."""
        parts = np.searchsorted(self._starts, positions, "right") - 1
        ends = np.flatnonzero(self.data <= CR)
        ends = ends[(self.data[ends] == LF) | (self.data[ends] == CR)]
        ends = ends[(self.data[ends] == LF) | (self.data[ends + 1] != LF)]
        lines_before = self._lines - np.searchsorted(ends, self.in_bytes(self._starts))
        lines = lines_before[parts] + np.searchsorted(ends, self.in_bytes(positions))
        return parts, positions + (self._offsets - self._starts)[parts], lines


class _Batch:
    """Text that has been read and not yet handed on."""

    def __init__(self, split: str) -> None:
        self._split, self._starts_line = split, True
        self.texts: list[str] = []
        self.parts: list[Part] = []
        self.size = self.n_bytes = 0

    def open(self, name: str, offset: int = 0, line: int = 1, text: str = "") -> None:
        self.parts.append(Part(name, self.size, offset, line))
        self.texts.append("")
        self.extend(text)

    def extend(self, text: str) -> None:
        self.texts[-1] += text
        self.size += len(text)

    def drop(self) -> None:
        """Forget what is left of the last document, and end it if some has been handed on."""
        self.texts.pop()
        name, self.size, offset, line = self.parts.pop()
        if offset:
            self.open(name, offset, line, "\n" + END_OF_FILE)

    def take(self, unfinished: bool) -> Iterator[Passage]:
        """The whole sentences, if there is anything to hand on. An `unfinished` last document stays open."""
        text, parts, n_bytes = "".join(self.texts), self.parts, self.n_bytes
        sentences = tokenize(text, self._split, self._starts_line)
        if sentences.rest:
            self._starts_line = sentences.rest_starts_line
            self.texts, self.parts, self.size, self.n_bytes = [], [], 0, 0
            if unfinished:
                name, start, offset, line = parts[-1]
                done = text[start : sentences.rest]
                self.open(name, offset + len(done), line + count_line_ends(done), text[sentences.rest :])
                parts = parts if done else parts[:-1]
            yield Passage(text[: sentences.rest], sentences, parts, n_bytes)


def make_passages(
    documents: Iterable[Document], split: str = "auto", report: Report | None = None, size: int = CHUNK
) -> Iterator[Passage]:
    """Passages of about `size` characters. With `report`, a document that cannot be read is left where it fails."""
    batch = _Batch(split)
    for name, chunks in documents:
        batch.open(name)
        last = "\n"
        try:
            for text, n_bytes, urgent in chunks:
                batch.extend(text)
                batch.n_bytes += n_bytes
                last = text[-1:] or last
                if urgent or 2 * len(batch.texts[-1]) >= size:
                    yield from batch.take(unfinished=True)
        except InputError as error:
            if report is None:
                raise
            report(error)
            batch.drop()
        else:
            batch.extend("\n" * (last != "\n") + END_OF_FILE)
        if batch.size >= size:
            yield from batch.take(unfinished=False)
    if batch.parts:
        yield from batch.take(unfinished=False)
