"""Gold labels beside predicted ones: from a model, or from the last two columns of a file."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.base.errors import OptionError
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.formats import conll
from crftag.formats.rows import Rows, cut, starting_with
from crftag.formats.source import Block
from crftag.kernels.arrays import Floats
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import RUNS
from crftag.prediction.pipeline import predict
from crftag.reading.reader import Reader


class Compared(NamedTuple):
    rows: Rows  # Their labels are the gold ones.
    predicted: Strings
    confidences: Floats | None = None


class FromModel:
    """Tags labelled input. Threads may share it."""

    def __init__(self, model: Model, confidences: bool = False) -> None:
        self._decoder, self._reader = Decoder(model), Reader(model.recipe, model.features)
        self._labels, self._confidences = pack(model.labels), confidences

    def __call__(self, block: Block) -> Compared:
        return self.compare(self._reader.parse(block, labelled=True))

    def compare(self, rows: Rows) -> Compared:
        found = predict(self._decoder, rows, self._reader.encode(rows), probabilities=self._confidences)
        return Compared(rows, take(self._labels, found.labels), found.confidences if self._confidences else None)


class FromColumns:
    """Reads lines that end with a predicted label. The gold one is before it, or in `label_column`."""

    def __init__(self, format: str | None = None, token_column: int | None = None, label_column: int | None = None):
        if format == "conllu":
            raise OptionError("a CoNLL-U file holds one label for each word; give the model with -m")
        self._every_line = format in ("mallet", "crfsuite")
        self._gold = 0 if format == "crfsuite" and label_column is None else label_column
        self._token = int(self._gold == 0) if token_column is None else token_column

    def __call__(self, block: Block) -> Compared:
        rows = cut(block, RUNS, labelled=False)
        if not self._every_line:
            rows = self._tokens(rows, block)
        for t in np.flatnonzero(rows.widths < (self._gold or 0) + 2)[:1]:
            raise rows.error("needs a gold label and then a predicted one; add them, or give a model with -m", t)
        gold, predicted = self._columns(rows)
        return Compared(replace(rows, labels=gold, token_field=self._token), predicted)

    def _columns(self, rows: Rows) -> tuple[Strings, Strings]:
        last = rows.token_starts[1:] - 1
        gold = take(rows.fields, np.maximum(last - 1, 0)) if self._gold is None else rows.field(self._gold)
        return gold, take(rows.fields, last)

    def _tokens(self, rows: Rows, block: Block) -> Rows:
        """The rows without CoNLL's comments and document breaks. A `#` line that has two labels is a token."""
        hashed = starting_with(rows.lines, b"#")
        if not (hashed.any() or starting_with(rows.lines, b"-DOCSTART-").any()):
            return rows
        plain, labels = conll.parse(block), Alphabet()
        for column in self._columns(plain):
            labels.add(column)
        gold, predicted = (labels.find(column) >= 0 for column in self._columns(rows))
        breaks = np.flatnonzero(starting_with(rows.lines, b"-DOCSTART-"))
        rows = replace(rows, sequence_starts=np.union1d(rows.sequence_starts, breaks))
        return rows.select(np.isin(rows.line_numbers, plain.line_numbers) | (hashed & gold & predicted))
