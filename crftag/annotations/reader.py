"""A whole file or folder of annotations as rows, with one warning that counts what was not taken as it stands."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from crftag.annotations.brat import read_brat
from crftag.annotations.examples import Event, Events, Example, MarkedText
from crftag.annotations.exports import read_export
from crftag.annotations.target import Target
from crftag.annotations.tokens import ExampleRows, rows_of_texts, rows_of_words
from crftag.base.errors import CrftagWarning, InputError
from crftag.base.files import StrPath
from crftag.formats.foreign import is_brat
from crftag.formats.source import CHUNK, STDIN, display_name

_CHANCE = 1e-6  # A final run of texts without spans is no accident if it is less likely than this.


def read_examples(path: StrPath, encoding: str, events: Events) -> Iterator[Example]:
    """The examples in a JSON export, a brat folder or one of brat's files, but for blank ones."""
    name = os.fspath(path)
    read = read_brat if name != STDIN and is_brat(name) else read_export
    for example in read(name, encoding, events):
        is_blank = not (example.marks or example.text.strip()) if isinstance(example, MarkedText) else not example.words
        if is_blank:
            events.add(Event.BLANK, example.origin)
        else:
            yield example


def _batches(examples: Iterable[Example]) -> Iterator[list[Any]]:
    """Runs of examples of one kind and from one file, of about CHUNK characters."""
    for _, run in groupby(examples, lambda example: (type(example), example.origin.file)):
        batch = []
        size = 0
        for example in run:
            batch.append(example)
            size += len(example.text if isinstance(example, MarkedText) else " ".join(example.words))
            if size >= CHUNK:
                yield batch
                batch = []
                size = 0
        if batch:
            yield batch


class _UnmarkedEnd:
    """Notices work that stopped part of the way: doccano and brat show an untouched text as one with no entities."""

    def __init__(self) -> None:
        self._n_texts = 0
        self._n_marked = 0
        self._n_last = 0  # The texts since the last that had a span.

    def add(self, text: MarkedText) -> None:
        self._n_texts += 1
        self._n_marked += bool(text.marks)
        self._n_last = 0 if text.marks else self._n_last + 1

    def doubt(self) -> str:
        n_earlier = self._n_texts - self._n_last
        unmarked_share = (n_earlier - self._n_marked + 1) / (n_earlier + 2)  # Laplace's rule of succession.
        if not self._n_marked or self._n_last * math.log(unmarked_share) > math.log(_CHANCE):
            return ""
        cause = f"its last {self._n_last:,} texts have no spans, and are taken to have no entities"
        return f"{cause}; if they are yet to be annotated, leave them out"


def read_rows(path: StrPath, encoding: str, target: Target) -> Iterator[ExampleRows]:
    name = display_name(path)
    events = Events()
    end = _UnmarkedEnd()
    n_tokens = 0
    for batch in _batches(read_examples(path, encoding, events)):
        if isinstance(batch[0], MarkedText):
            for text in batch:
                end.add(text)
            rows = rows_of_texts(batch, target, events)
        else:
            rows = rows_of_words(batch)
        n_tokens += len(rows)
        if len(rows):
            yield rows
    summary = events.summary(name)
    if not n_tokens:
        cause = f"has no annotated text ({summary})" if summary else "has no annotated text"
        raise InputError(f"{cause}; give texts with their spans", name)
    for message in filter(None, [summary, end.doubt()]):
        warnings.warn(f"{name}: {message}", CrftagWarning, stacklevel=1)
