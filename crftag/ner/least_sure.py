"""Choose the texts that are most worth correcting: those in which the model expects to have most tokens wrong."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from crftag.crf.model import Model
from crftag.ner.batches import Batch, passages_of
from crftag.ner.passages import PassageText
from crftag.ner.style import EntityStyle


class Doubt(NamedTuple):
    wrong_tokens: float  # The expected number.
    batch: Batch  # Of the one text.


class Doubts(NamedTuple):
    """The most doubtful texts of a batch."""

    doubts: list[Doubt]
    n_bytes: int


def _most_doubtful(doubts: Iterable[Doubt], count: int) -> list[Doubt]:
    """Most doubtful first, and in their order where they tie. A text that recurs is worth correcting only once."""
    distinct: dict[str, Doubt] = {}
    for doubt in doubts:
        distinct.setdefault(doubt.batch.texts[0], doubt)
    return sorted(distinct.values(), key=lambda doubt: -doubt.wrong_tokens)[:count]


class Doubter:
    """Finds a batch's `style.least_sure` most doubtful texts. Threads may share it."""

    def __init__(self, model: Model, style: EntityStyle) -> None:
        self._count = style.least_sure
        self.search = style.search(model)

    def __call__(self, batch: Batch) -> Doubts:
        wrong_tokens = np.zeros(len(batch.texts))
        for first_text, passage in passages_of(batch, self.search):
            text = PassageText(passage)
            marginals = self.search(passage, text, marginals=True).marginals
            texts = first_text + text.locate(passage.sentences.starts).parts
            wrong_tokens += np.bincount(texts, 1 - marginals.max(axis=1), len(batch.texts))
        distinct: dict[str, int] = {}
        for number in np.argsort(-wrong_tokens, kind="stable").tolist():
            if len(distinct) == self._count:
                break
            if batch.texts[number].strip():
                distinct.setdefault(batch.texts[number], number)
        return Doubts(
            [Doubt(wrong_tokens[number], batch.take([number])) for number in distinct.values()], batch.n_bytes
        )


class LeastSure:
    """Keeps the `count` most doubtful texts of many batches."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._kept: list[Doubt] = []

    def add(self, doubts: list[Doubt]) -> None:
        self._kept += doubts
        if len(self._kept) > 2 * self._count:  # Sorting after every batch would be slow where batches are small.
            self._kept = _most_doubtful(self._kept, self._count)

    def batch(self) -> Batch:
        batches = [doubt.batch for doubt in _most_doubtful(self._kept, self._count)]

        def column(name: str) -> list[Any]:
            return [item for batch in batches for item in getattr(batch, name) or []]

        return Batch(column("texts"), column("files"), column("lines"), column("ids") or None, column("fields") or None)
