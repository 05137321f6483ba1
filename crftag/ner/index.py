"""An index of names: each distinct name and type, with its counts of mentions and documents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftag.containers.strings import unpack
from crftag.crf.model import Model
from crftag.ner.cells import cell
from crftag.ner.output import Printed
from crftag.ner.passages import Passage, PassageText
from crftag.ner.phrases import plain_name
from crftag.ner.style import EntityStyle


class Mentions(NamedTuple):
    """A passage's entities."""

    names: list[str]
    types: list[str]
    documents: list[int]  # How many have started in the passage by then.
    n_documents: int  # That start in the passage.
    n_bytes: int


@dataclass(slots=True)
class _Entry:
    mentions: int = 0
    documents: int = 0
    last_document: int = -1


class MentionLister:
    """Turns a passage into its mentions. Threads may share it."""

    def __init__(self, model: Model, style: EntityStyle) -> None:
        self.search = style.search(model)

    def __call__(self, passage: Passage) -> Mentions:
        text = PassageText(passage)
        found = self.search(passage, text)
        starts_document = np.array([part.offset == 0 for part in passage.parts])
        if passage.records is not None:
            starts_document &= passage.records.is_first_field
        documents = np.cumsum(starts_document)[text.locate(found.starts).parts]
        names = unpack(text.cut(found.starts, found.ends))
        types = [self.search.finder.types[number] for number in found.types.tolist()]
        return Mentions(names, types, documents.tolist(), int(starts_document.sum()), passage.n_bytes)


def print_index(passages: Iterable[Mentions]) -> Iterator[Printed]:
    """The index as CSV, with the most mentioned first. Names that differ only in their typesetting are one."""
    entries: dict[tuple[str, str], _Entry] = {}
    n_documents = 0
    for mentions in passages:
        for name, type_name, document in zip(mentions.names, mentions.types, mentions.documents):
            key = plain_name(name), type_name
            entry = entries.get(key) or entries.setdefault(key, _Entry())
            entry.mentions += 1
            if entry.last_document != n_documents + document:
                entry.last_document = n_documents + document
                entry.documents += 1
        n_documents += mentions.n_documents
        yield Printed(b"", mentions.n_bytes)
    ranked = sorted(entries.items(), key=lambda item: (-item[1].mentions, item[0]))
    rows = [f"{cell(name)},{cell(kind)},{entry.mentions},{entry.documents}\n" for (name, kind), entry in ranked]
    yield Printed("".join(["text,label,mentions,documents\n", *rows]).encode(), 0)
