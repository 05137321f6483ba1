"""Documents as jobs of even size: a long one is cut between sentences, and short ones are put together."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.strings import Text
from crftag.features.folding import folded
from crftag.features.recipe import Recipe
from crftag.features.token_rules import USUAL_RULES, TokenRules
from crftag.formats.folders import Report
from crftag.formats.lead_in import lead_in_after
from crftag.formats.rows import Rows, rows_of_words
from crftag.formats.source import CHUNK, count_line_ends
from crftag.kernels.arrays import Flags, Longs
from crftag.kernels.text.scan import CR, LF
from crftag.ner.documents import Document
from crftag.ner.tokenizer import END_OF_FILE, END_OF_TEXT, Sentences, tokenize

# Much is done once for each distinct word of a passage, so long ones are quicker. Short ones keep more threads busy.
_MOST_GROWTH = 4
_PASSAGES_READ = 8  # A passage grows to this share of the text before it.


class DocumentPart(NamedTuple):
    """The stretch of a passage that comes from one document."""

    name: str
    start: int  # In the passage.
    offset: int  # Of the same character in the document.
    line: int


class RecordParts(NamedTuple):
    """The records that a passage's parts come from. Each list has an item for each part."""

    lines: list[int]  # Where the record starts in its file.
    ids: list[Any] | None
    fields: list[str] | None  # Given only if records have several.
    is_first_field: Flags


class Passage(NamedTuple):
    """Whole sentences and the space around them. A line end and END_OF_FILE follow the end of each document."""

    text: str
    sentences: Sentences
    parts: list[DocumentPart]
    n_bytes: int  # Read from files since the last passage.
    lead_in: Rows | None = None
    records: RecordParts | None = None


class Located(NamedTuple):
    """Where some characters of a passage came from."""

    parts: Longs  # Indexes into the passage's parts.
    offsets: Longs  # In that part's document.
    lines: Longs


class PassageText(Text):
    """Where a passage's characters lie, in UTF-8 and in their documents."""

    def __init__(self, passage: Passage) -> None:
        super().__init__(passage.text)
        self._part_starts = np.array([part.start for part in passage.parts], np.int64)
        self._part_offsets = np.array([part.offset for part in passage.parts], np.int64)
        self._part_lines = np.array([part.line for part in passage.parts], np.int64)

    def locate(self, positions: Longs) -> Located:
        parts = np.searchsorted(self._part_starts, positions, "right") - 1
        offsets = positions + (self._part_offsets - self._part_starts)[parts]
        line_ends = self._line_ends()
        ends_before_part = np.searchsorted(line_ends, self.in_bytes(self._part_starts))
        ends_before = np.searchsorted(line_ends, self.in_bytes(positions))
        return Located(parts, offsets, (self._part_lines - ends_before_part)[parts] + ends_before)

    def _line_ends(self) -> Longs:
        """The bytes that end a line: each LF, and each CR that no LF follows."""
        controls = np.flatnonzero(self.data <= CR)  # One pass over the text, and the rest over these few.
        feeds = self.data[controls] == LF
        lone_returns = (self.data[controls] == CR) & (self.data.take(controls + 1, mode="clip") != LF)
        return controls.compress(feeds | lone_returns)


def passage_rows(
    passage: Passage, text: Text, rules: TokenRules, locate: Callable[[int], tuple[str, int]] | None = None
) -> Rows:
    """A passage's folded tokens, with its documents and its lead-in."""
    starts, ends, sentence_starts, *_ = passage.sentences
    rows = rows_of_words(folded(text.cut(starts, ends), rules.unfolded), sentence_starts, locate)
    first_tokens = np.searchsorted(starts, [part.start for part in passage.parts if part.offset == 0])
    return replace(rows, document_lines=first_tokens + 1, lead_in=passage.lead_in)  # Token t has line t + 1.


def _tail(passage: Passage, n_tokens: int) -> Passage:
    """The fewest last sentences of a passage that have more than `n_tokens`, or all of it."""
    starts, ends, sentence_starts, *_ = sentences = passage.sentences
    first = int(np.searchsorted(sentence_starts, len(starts) - n_tokens)) - 1
    if first <= 0:
        return passage
    token = sentence_starts[first]
    cut = int(starts[token])
    sentences = sentences._replace(
        starts=starts[token:] - cut, ends=ends[token:] - cut, sentence_starts=sentence_starts[first:] - token
    )
    parts = [part._replace(start=part.start - cut) for part in passage.parts if part.start > cut]
    return Passage(passage.text[cut:], sentences, parts, 0)


def with_lead_ins(passages: Iterable[Passage], n_tokens: int, rules: TokenRules = USUAL_RULES) -> Iterator[Passage]:
    """Each passage with the whole sentences of its document among the `n_tokens` before it."""
    last = None
    for passage in passages:
        lead_in = None
        if n_tokens and last is not None and passage.parts and passage.parts[0].offset:
            tail = _tail(last, n_tokens)
            lead_in = lead_in_after(passage_rows(tail, Text(tail.text), rules), n_tokens)
        last = passage._replace(lead_in=lead_in)
        yield last


class _Backlog:
    """Text that has been read and not yet handed on, with a string for each of its parts."""

    def __init__(self, split: str, rules: TokenRules) -> None:
        self._split = split
        self._rules = rules
        self._starts_line = True
        self._clear()

    def _clear(self) -> None:
        self.texts: list[str] = []
        self.parts: list[DocumentPart] = []
        self.size = 0  # In characters.
        self.n_bytes = 0

    def open(self, name: str, offset: int = 0, line: int = 1, text: str = "") -> None:
        """Start a part, at this offset and line of a document."""
        self.parts.append(DocumentPart(name, self.size, offset, line))
        self.texts.append("")
        self.extend(text)

    def extend(self, text: str) -> None:
        self.texts[-1] += text
        self.size += len(text)

    def drop(self) -> None:
        """Forget what is left of the last document, and end it if some has been handed on."""
        self.texts.pop()
        part = self.parts.pop()
        self.size = part.start
        if part.offset:
            self.open(part.name, part.offset, part.line, END_OF_TEXT)

    def take(self, unfinished: bool) -> Iterator[Passage]:
        """The whole sentences, if there is anything to hand on. An `unfinished` last document stays open."""
        text = "".join(self.texts)
        sentences = tokenize(text, self._split, self._starts_line, self._rules)
        if not sentences.rest:
            return
        passage = Passage(text[: sentences.rest], sentences, self.parts, self.n_bytes)
        self._starts_line = sentences.rest_starts_line
        self._clear()
        if unfinished:
            last = passage.parts[-1]
            taken = passage.text[last.start :]
            self.open(last.name, last.offset + len(taken), last.line + count_line_ends(taken), text[sentences.rest :])
            if not taken:
                passage.parts.pop()
        yield passage


def make_passages(
    documents: Iterable[Document],
    split: str = "auto",
    report: Report | None = None,
    size: int = CHUNK,
    rules: TokenRules = USUAL_RULES,
) -> Iterator[Passage]:
    """Passages of about `size` characters, or more once much has been read.

    With `report`, a document that cannot be read is left where it fails.
    """
    backlog = _Backlog(split, rules)
    first_size = size
    n_read = 0
    for name, chunks in documents:
        backlog.open(name)
        ends_line = True
        try:
            for text, n_bytes, urgent in chunks:
                backlog.extend(text)
                backlog.n_bytes += n_bytes
                n_read += len(text)
                size = min(max(n_read // _PASSAGES_READ, first_size), _MOST_GROWTH * first_size)
                if text:
                    ends_line = text.endswith("\n")
                # Less half a chunk, because one of `first_size` bytes may hold fewer characters than that.
                if urgent or len(backlog.texts[-1]) >= size - first_size / 2:
                    yield from backlog.take(unfinished=True)
        except InputError as error:
            if report is None:
                raise
            report(error)
            backlog.drop()
        else:
            backlog.extend(END_OF_FILE if ends_line else END_OF_TEXT)
        if backlog.size >= size:
            yield from backlog.take(unfinished=False)
    if backlog.parts:
        yield from backlog.take(unfinished=False)


def passages_for(
    recipe: Recipe, documents: Iterable[Document], split: str, report: Report | None = None
) -> Iterator[Passage]:
    """Passages for a model with this recipe: split by its rules, and with the lead-ins that its context needs."""
    passages = make_passages(documents, split, report, rules=recipe.token_rules)
    return with_lead_ins(passages, recipe.lead_in_tokens, recipe.token_rules)
