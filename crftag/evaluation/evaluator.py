"""Evaluate a stream of labelled input in flat memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crftag.annotations.data import Annotated, for_columns, with_annotations
from crftag.annotations.target import Target
from crftag.base import limits
from crftag.base.errors import InputError, quote, warn
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take, unpack
from crftag.crf.model import Model
from crftag.evaluation.mistakes import Bin, Calibration, Mistake, place_of
from crftag.evaluation.scores import Scores
from crftag.evaluation.sources import Compared, FromModel, blocks_of_predictions, compare_columns
from crftag.evaluation.tally import Tally
from crftag.formats.layout import LayoutOptions
from crftag.formats.source import display_name
from crftag.kernels.arrays import Ints, Longs, offsets_of
from crftag.parallel.workers import Workers
from crftag.prediction.deciding import outer_labels
from crftag.prediction.pipeline import Pipeline, reader_for
from crftag.reading.data import Labelled, no_sequences
from crftag.reading.label_checks import LEAST_SHARED

_BATCH = 1 << 17
"""Tokens that are counted together. The first batch is enough to show whether the gold column holds labels."""
# A column of words has more distinct values than a small label set, and soon more than any usual one.
_FEW_LABELS = 12
_MANY_LABELS = 100

Listener = Callable[[list[Mistake]], None]


class _Numbered(NamedTuple):
    """Some sequences that wait to be counted."""

    gold: Ints
    predicted: Ints
    lengths: Longs  # Of the sequences.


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
        self._labels = Alphabet(outer_labels(model).names if model else ())
        self._n_known = len(self._labels)  # The model's labels come first.
        self._tally = Tally(outside or (model.recipe.default_label if model else "O"), strict)
        self._calibration = Calibration()
        self._keep = keep
        self._kept: list[Mistake] = []
        self._listener = listener
        self._unheard: list[Mistake] = []  # Held back until their batch is accepted, so a refusal comes alone.
        self._batch: list[_Numbered] = []
        self._n_batched = 0
        self._gold_checked = False

    def run(self, parts: Iterable[Compared], name: str) -> Evaluation:
        """The evaluation of all the parts. Errors that concern them all name `name`."""
        for part in parts:
            self._add(part)
            if self._n_batched >= _BATCH:
                self._count(name, last=False)
                self._tell_listener()
        if self._n_batched:
            self._count(name, last=True)
        if not self._gold_checked:
            raise no_sequences(name)
        scores = self._tally.scores()
        self._tell_listener()
        return Evaluation(scores, self._unknown_labels(scores), self._calibration.bins(), self._kept)

    def _add(self, part: Compared) -> None:
        rows = part.rows
        gold = self._labels.add(rows.labels)
        predicted = self._labels.add(part.predicted)
        if len(self._labels) > self._n_known + limits.LABELS:
            raise self._not_labels(f"there are over {limits.LABELS:,} different labels", rows.name)
        self._batch.append(_Numbered(gold, predicted, np.diff(rows.sequence_starts)))
        self._n_batched += len(rows)
        if part.confidences is not None:
            self._calibration.add(part.confidences, gold == predicted)
        room = self._keep - len(self._kept)
        if self._listener:
            mistakes = _mistakes(part, np.flatnonzero(gold != predicted))
            self._unheard += mistakes
            self._kept += mistakes[:room]
        elif room:
            self._kept += _mistakes(part, np.flatnonzero(gold != predicted)[:room])

    def _count(self, name: str, last: bool) -> None:
        gold, predicted, lengths = map(np.concatenate, zip(*self._batch))
        if not self._gold_checked:
            self._check_gold(gold, predicted, name)
            self._gold_checked = True
        self._tally.add(gold, predicted, offsets_of(lengths), self._labels.to_list(), last)
        self._batch = []
        self._n_batched = 0

    def _tell_listener(self) -> None:
        if self._listener:
            self._listener(self._unheard)
        self._unheard = []

    def _unknown_labels(self, scores: Scores) -> dict[str, int]:
        """The gold labels that the model lacks, with their tokens, commonest first."""
        if not self._n_known:
            return {}
        supports = list(zip(scores.labels, scores.confusion.sum(axis=1).tolist()))
        return dict(sorted(supports[self._n_known :], key=lambda item: -item[1]))

    def _check_gold(self, gold: Ints, predicted: Ints, name: str) -> None:
        """Refuse a gold column that holds words or features."""
        if self._n_known:
            if (gold < self._n_known).mean() < LEAST_SHARED:
                example = quote(self._labels[self._n_known])
                raise self._not_labels(f"hardly any gold label is one of the model's ({example} is not)", name)
            return
        n_labels = len(self._labels)
        ever_predicted = np.bincount(predicted, minlength=n_labels) > 0
        shared = ever_predicted[gold].mean()
        error = self._not_labels("hardly any gold label is ever predicted", name)
        if (shared == 0 and n_labels > _FEW_LABELS) or (shared < LEAST_SHARED and n_labels > _MANY_LABELS):
            raise error
        if shared == 0:
            warn(error)

    def _not_labels(self, cause: str, name: str) -> InputError:
        if self._n_known:
            return InputError(f"{cause}; check that the label column is there, and that this is the right model", name)
        return InputError(f"{cause}; end each line with its gold and predicted labels, or give a `model_file`", name)


def _mistakes(part: Compared, tokens: Longs) -> list[Mistake]:
    """The mistakes at these tokens. Confidences keep six digits, as in the output of `tag`."""
    rows = part.rows
    words = rows.words
    golds = unpack(take(rows.labels, tokens))
    predictions = unpack(take(part.predicted, tokens))
    mistakes = []
    for token, gold, predicted in zip(tokens.tolist(), golds, predictions):
        confidence = None if part.confidences is None else float(f"{part.confidences[token]:.6g}")
        mistakes.append(Mistake(place_of(rows, words, token), gold, predicted, confidence))
    return mistakes


def evaluate_model(
    pipeline: Pipeline,
    data: Labelled,
    options: LayoutOptions,
    encoding: str,
    workers: Workers,
    confidences: bool = False,
    **settings: Any,
) -> Evaluation:
    """Evaluate a model on labelled files or lists. `settings` are those of `Evaluator`."""
    model = pipeline.model
    target = Target(model.recipe, model)
    data = with_annotations(data, options, encoding, target, notice=options.format is None)
    parts = data.map(FromModel(pipeline, confidences), reader_for(model, for_columns(options), encoding), workers)
    evaluator = Evaluator(model, **settings)
    if not isinstance(data, Annotated):
        return evaluator.run(parts, data.name)
    from crftag.evaluation.characters import CharacterTally

    tally = CharacterTally(target.scheme()[0])
    evaluation = evaluator.run(tally.counting(parts), data.name)
    return replace(evaluation, scores=tally.applied_to(evaluation.scores))


def evaluate_predictions(
    paths: Sequence[StrPath], options: LayoutOptions, encoding: str, workers: Workers, **settings: Any
) -> Evaluation:
    """Evaluate files whose lines end with a gold and a predicted label. `settings` are those of `Evaluator`."""
    parts = workers.stream(compare_columns, blocks_of_predictions(paths, options, encoding))
    return Evaluator(None, **settings).run(parts, ", ".join(map(display_name, paths)))
