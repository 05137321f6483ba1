"""Evaluate a stream of labelled input in flat memory."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftag.base import limits
from crftag.base.errors import CrftagWarning, InputError, quote
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take, unpack
from crftag.crf.model import Model
from crftag.evaluation.mistakes import Bin, Calibration, Mistake, place_of
from crftag.evaluation.scores import Scores
from crftag.evaluation.sources import Compared, FromColumns, FromModel
from crftag.evaluation.tally import Tally
from crftag.formats.rows import Rows
from crftag.formats.source import display_name, read_blocks
from crftag.kernels.arrays import Ints, Longs, offsets_of
from crftag.parallel.workers import Workers

_BATCH = 1 << 17
"""Tokens that are counted together: enough to show which scheme the labels follow, and whether they are labels."""
_FEW_LABELS, _MANY_LABELS = 12, 100

Listener = Callable[[list[Mistake]], None]


@dataclass(frozen=True, eq=False)
class Evaluation:
    scores: Scores
    unknown_labels: dict[str, int]  # Gold labels that the model lacks, with their tokens. Each is a miss.
    calibration: list[Bin]  # Empty unless confidences were asked for.
    mistakes: list[Mistake]  # The first ones, as many as were asked for.

    def to_json(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        result = self.scores.to_json() | {"unknown_labels": self.unknown_labels}
        if self.calibration:
            result["calibration"] = [item._asdict() for item in self.calibration]
        return result


class Evaluator:
    """Adds up comparisons. It keeps the first `keep` mistakes, and hands all to `listener` as they are found."""

    def __init__(
        self,
        model: Model | None,
        strict: bool | str = False,
        outside: str | None = None,
        keep: int = 0,
        listener: Listener | None = None,
    ) -> None:
        self._labels = Alphabet(model.labels if model else ())
        self._n_known, self._keep, self._listener = len(self._labels), keep, listener
        self._tally = Tally(outside or (model.recipe.default_label if model else "O"), strict)
        self._calibration, self._kept, self._unheard = Calibration(), list[Mistake](), list[Mistake]()
        self._batch: list[tuple[Ints, Ints, Longs]] = []
        self._n_batched, self._trusted = 0, False

    def run(self, parts: Iterable[Compared], name: str) -> Evaluation:
        """The evaluation of all the parts. Errors that concern them all name `name`."""
        for part in parts:
            self._add(part)
            if self._n_batched >= _BATCH:
                self._count(name)
        self._count(name)
        scores = self._tally.scores()
        if not scores.tokens:
            raise InputError("has no sequences; give one token a line, with its label", name)
        supports = list(zip(scores.labels, scores.confusion.sum(axis=1).tolist()))
        unknown = dict(sorted(supports[self._n_known :], key=lambda item: -item[1])) if self._n_known else {}
        return Evaluation(scores, unknown, self._calibration.bins(), self._kept)

    def _add(self, part: Compared) -> None:
        rows = part.rows
        gold, predicted = self._labels.add(rows.labels), self._labels.add(part.predicted)
        if len(self._labels) > self._n_known + limits.LABELS:
            raise self._not_labels(f"there are over {limits.LABELS:,} different labels", rows.name)
        self._batch.append((gold, predicted, np.diff(rows.sequence_starts)))
        self._n_batched += len(rows)
        if part.confidences is not None:
            self._calibration.add(part.confidences, gold == predicted)
        room = self._keep - len(self._kept)
        if room or self._listener:
            mistakes = _mistakes(part, np.flatnonzero(gold != predicted)[: None if self._listener else room])
            self._kept += mistakes[:room]
            self._unheard += mistakes

    def _count(self, name: str) -> None:
        if not self._n_batched:
            return
        gold, predicted, lengths = map(np.concatenate, zip(*self._batch))
        if not self._trusted:
            self._check(gold, predicted, name)
        self._tally.add(gold, predicted, offsets_of(lengths), self._labels.to_list())
        if self._listener:
            self._listener(self._unheard)
        self._batch, self._n_batched, self._unheard, self._trusted = [], 0, [], True

    def _check(self, gold: Ints, predicted: Ints, name: str) -> None:
        """Refuse a gold column that holds words or features."""
        if self._n_known:
            if (gold < self._n_known).mean() < 0.1:
                example = quote(self._labels[self._n_known])
                raise self._not_labels(f"hardly any gold label is one of the model's ({example} is not)", name)
            return
        shared = (np.bincount(predicted, minlength=len(self._labels)) > 0)[gold].mean()
        error = self._not_labels("hardly any gold label is ever predicted", name)
        if (not shared and len(self._labels) > _FEW_LABELS) or (shared < 0.1 and len(self._labels) > _MANY_LABELS):
            raise error
        if not shared:
            warnings.warn(str(error), CrftagWarning, stacklevel=2)

    def _not_labels(self, cause: str, name: str) -> InputError:
        if self._n_known:
            return InputError(f"{cause}; check that the label column is there, and that this is the right model", name)
        return InputError(f"{cause}; end each line with its gold and predicted labels, or give a model with -m", name)


def _mistakes(part: Compared, tokens: Longs) -> list[Mistake]:
    rows, words, confidences = part.rows, part.rows.words, part.confidences
    return [
        Mistake(
            place_of(rows, words, t), gold, predicted, None if confidences is None else float(f"{confidences[t]:.6g}")
        )
        for t, gold, predicted in zip(
            tokens.tolist(), unpack(take(rows.labels, tokens)), unpack(take(part.predicted, tokens))
        )
    ]


def evaluate_files(
    source: Model | FromColumns,
    paths: Sequence[StrPath],
    workers: Workers,
    encoding: str = "utf-8",
    confidences: bool = False,
    **settings: Any,
) -> Evaluation:
    """Evaluate a model on labelled files, or files that hold predictions. `settings` are those of `Evaluator`."""
    model = source if isinstance(source, Model) else None
    compare = FromModel(source, confidences) if isinstance(source, Model) else source
    parts = workers.stream(compare, read_blocks(paths, encoding))
    return Evaluator(model, **settings).run(parts, ", ".join(map(display_name, paths)))


def evaluate_rows(model: Model, parts: Iterable[Rows], confidences: bool = False, **settings: Any) -> Evaluation:
    """Evaluate a model on labelled rows. `settings` are those of `Evaluator`."""
    return Evaluator(model, **settings).run(map(FromModel(model, confidences).compare, parts), "the data")
