"""Whole texts in memory, such as records, as passages. Short ones go together, with little Python work for each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from crftag.formats.source import CHUNK, Chunk
from crftag.kernels.arrays import Longs, offsets_of
from crftag.ner.documents import Document
from crftag.ner.finder import Entity, Search
from crftag.ner.passages import DocumentPart, Passage, RecordParts, passages_for
from crftag.ner.tokenizer import END_OF_TEXT, tokenize

_LONGEST_PASSAGE = 2 * CHUNK  # In characters. With room to spare, the records of a chunk make one passage.
_SURROGATE = re.compile("[\ud800-\udfff]")


class Batch(NamedTuple):
    """Each list has an item for each text. A document is `n_fields` texts in a row."""

    texts: list[str]
    files: list[str]
    lines: list[int]  # Where its record, line or paragraph starts in the file.
    ids: list[Any] | None = None
    fields: list[str] | None = None  # Given only if records have several.
    n_fields: int = 1
    n_bytes: int = 0  # Read from files since the last batch.

    def take(self, numbers: Sequence[int]) -> "Batch":
        """Some of the texts, each as a document."""

        def chosen(column: list[Any]) -> list[Any]:
            return [column[number] for number in numbers]

        ids = self.ids and chosen(self.ids)
        return Batch(
            chosen(self.texts), chosen(self.files), chosen(self.lines), ids, self.fields and chosen(self.fields)
        )

    def records(self, first: int, stop: int) -> RecordParts:
        """Where some texts in a row came from."""
        ids = self.ids and self.ids[first:stop]
        fields = self.fields and self.fields[first:stop]
        return RecordParts(self.lines[first:stop], ids, fields, np.arange(first, stop) % self.n_fields == 0)

    def text_starts(self, gap: int = 0) -> Longs:
        """Where each text would start if `gap` characters followed each one, and then the size of them all."""
        return offsets_of(np.fromiter(map(len, self.texts), np.int64, len(self.texts)) + gap)


def batch_of(texts: list[str]) -> Batch:
    """Texts that come from no file."""
    return Batch(texts, ["the text"] * len(texts), [1] * len(texts))


def without_surrogates(text: str) -> str:
    """JSON can hold half of an emoji, as where a post was cut short. Each such half becomes U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _runs(starts: Longs) -> Iterator[tuple[int, int]]:
    """The first text of each run that fits a passage, and the one after its last. A longer text is a run by itself."""
    first = 0
    while first < len(starts) - 1:
        stop = max(first + 1, int(np.searchsorted(starts, starts[first] + _LONGEST_PASSAGE, "right")) - 1)
        yield first, stop
        first = stop


def batches_of(texts: list[str]) -> Iterator[Batch]:
    """Texts that come from no file, as batches of even size."""
    return (batch_of(texts[first:stop]) for first, stop in _runs(batch_of(texts).text_starts(len(END_OF_TEXT))))


def passages_of(batch: Batch, search: Search) -> Iterator[tuple[int, Passage]]:
    """Each passage, after the number of the text that its first part is from. The other parts follow on from that."""
    recipe = search.finder.recipe
    starts = batch.text_starts(len(END_OF_TEXT))
    for first, stop in _runs(starts):
        records = batch.records(first, stop)
        if starts[stop] - starts[first] > _LONGEST_PASSAGE:
            text = batch.texts[first]
            chunks = (Chunk(without_surrogates(text[at : at + CHUNK])) for at in range(0, len(text), CHUNK))
            for passage in passages_for(recipe, [Document(batch.files[first], chunks)], search.split):
                yield first, passage._replace(records=records)
            continue
        text = without_surrogates(END_OF_TEXT.join([*batch.texts[first:stop], ""]))
        members = zip(batch.files[first:stop], (starts[first:stop] - starts[first]).tolist(), repeat(0), repeat(1))
        sentences = tokenize(text, search.split, rules=recipe.token_rules)
        yield first, Passage(text, sentences, list(map(DocumentPart._make, members)), 0, records=records)


def passages_of_all(batches: Iterable[Batch], search: Search) -> Iterator[Passage]:
    for batch in batches:
        n_bytes = batch.n_bytes
        for _, passage in passages_of(batch, search):
            yield passage._replace(n_bytes=n_bytes)
            n_bytes = 0


def entities_of(search: Search, batch: Batch) -> list[list[Entity]]:
    """The entities of each text."""
    entities: list[list[Entity]] = [[] for _ in batch.texts]
    for first_text, passage in passages_of(batch, search):
        for part, entity in search.entities(passage):
            entities[first_text + part].append(entity)
    return entities
