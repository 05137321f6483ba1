"""python-crfsuite's `Tagger`."""

import math
import sys
import threading
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from crftag import tagger
from crftag.base.errors import CrftagError, quote
from crftag.base.files import StrPath, file_name, replacing
from crftag.base.output_kinds import LABELLED_TEXT
from crftag.crf.masks import make_masks
from crftag.formats.lists import rows_of
from crftag.prediction.deciding import outer_labels
from crftag.prediction.pipeline import Prediction
from crftag.pycrfsuite.info import ParsedDump
from crftag.pycrfsuite.items import UsageError, tokens_of
from crftag.store import crfsuite
from crftag.store.files import decode_model


class _Opened(NamedTuple):
    tagger: tagger.Tagger
    numbers: dict[str, int]  # Of the labels.
    file_start: bytes | None  # None unless it is CRFsuite's file.


class _Current(threading.local):
    """The sequence that a thread last gave; and the last whose probabilities it asked for, with those."""

    def __init__(self) -> None:
        self.tokens: list[Any] = []
        self.predicted: tuple[list[Any], Prediction] | None = None


class Tagger:
    """Labels sequences with a CRFsuite model, or with any other that crftag reads. Threads may share it."""

    def __init__(self) -> None:
        self._opened: _Opened | None = None
        self._current = _Current()

    def open(self, name: StrPath) -> closing[Self]:
        """Open a model's file. The result can be used in a `with` statement."""
        path = file_name(name)
        return self._open(Path(path).read_bytes(), path)

    def open_inmemory(self, value: bytes) -> closing[Self]:
        """Open the bytes of a model's file."""
        return self._open(bytes(value), None)

    def _open(self, data: bytes, name: str | None) -> closing[Self]:
        try:
            model = decode_model(data)
        except CrftagError as error:
            raise UsageError(error.message, name) from None
        opened = tagger.Tagger(model)
        numbers = {label: number for number, label in enumerate(opened.labels)}
        file_start = data[: crfsuite.HEADER.size] if data.startswith(b"lCRF") else None
        self._opened = _Opened(opened, numbers, file_start)
        self._current = _Current()
        return closing(self)

    def close(self) -> None:
        self._opened = None

    def _model(self) -> _Opened:
        if self._opened is None:
            raise UsageError("The tagger is not opened; call its open method first")
        return self._opened

    def labels(self) -> list[str]:
        return list(self._model().numbers)

    def set(self, xseq: Any) -> None:
        """Make this the current sequence, of which `tag`, `probability` and `marginal` speak."""
        self._model()
        self._current.tokens = tokens_of(xseq)

    def tag(self, xseq: Any = None) -> list[str]:
        """The likeliest labels of `xseq`, which becomes the current sequence."""
        opened = self._opened or self._model()
        if xseq is None:
            return opened.tagger.tag(self._current.tokens)
        tokens = self._current.tokens = tokens_of(xseq)
        return opened.tagger.tag(tokens)

    def _prediction(self) -> Prediction:
        current = self._current
        if current.predicted is None or current.predicted[0] is not current.tokens:
            pipeline = self._model().tagger._pipeline
            rows = rows_of([current.tokens], pipeline.model.recipe.layout)
            current.predicted = current.tokens, pipeline.predict(rows, probabilities=True)
        return current.predicted[1]

    def _number(self, label: str) -> int:
        numbers = self._model().numbers
        if label not in numbers:
            raise UsageError(f"the model has no label {quote(str(label))}; its labels method lists them")
        return numbers[label]

    def marginal(self, y: str, pos: int) -> float:
        """The probability of the label `y` at a position of the current sequence."""
        number = self._number(y)
        if not 0 <= pos < len(self._current.tokens):
            raise UsageError(f"position {pos} is outside the current sequence of {len(self._current.tokens)} items")
        return float(self._prediction().marginals[pos, number])

    def probability(self, yseq: Iterable[str]) -> float:
        """The probability of these labels for the current sequence."""
        labels = np.array(list(map(self._number, yseq)), np.int32)
        n_tokens = len(self._current.tokens)
        if len(labels) != n_tokens:
            raise UsageError(f"The numbers of items and labels differ: |x| = {n_tokens}, |y| = {len(labels)}")
        if not n_tokens:
            return 0.0
        found = self._prediction()
        of_inner = outer_labels(self._model().tagger.model).of_inner
        only_those = make_masks(np.eye(len(self.labels()), dtype=bool).take(of_inner, axis=1), labels)
        shortfall = found.paths.scores[0, 0] - found.lattices.best(1, only_those).scores[0, 0]
        return float(found.probabilities[0, 0]) * math.exp(-max(shortfall, 0))

    def info(self) -> ParsedDump:
        """The model's `header`, `labels`, `attributes`, `transitions` and `state_features`."""
        opened = self._model()
        model = opened.tagger.model
        return ParsedDump.of(model, opened.file_start or crfsuite.encode(model)[0])

    def dump(self, filename: StrPath | None = None) -> None:
        """Write `info` as text, to a file or to stdout."""
        lines = self.info().lines()
        if filename is None:
            sys.stdout.writelines(lines)
            return
        with replacing(filename, LABELLED_TEXT) as file:
            file.writelines(line.encode() for line in lines)
