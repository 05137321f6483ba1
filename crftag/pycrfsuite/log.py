"""The record of a training run, in the shape of python-crfsuite's `TrainLogParser`."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.parallel.workers import Workers
from crftag.training.heldout import best_labels, gold_in
from crftag.training.progress import Progress

Iteration = dict[str, Any]


class LabelScore(NamedTuple):
    """One label's tokens in the held-out data: those that are right, predicted and gold."""

    match: int
    model: int
    ref: int
    precision: float | None  # These are None if no token has the label.
    recall: float | None
    f1: float | None


def _label_score(right: int, predicted: int, gold: int) -> LabelScore:
    if not gold:
        return LabelScore(right, predicted, gold, None, None, None)
    return LabelScore(right, predicted, gold, right / max(predicted, 1), right / gold, 2 * right / (predicted + gold))


def _held_out_figures(model: Model, corpus: Corpus, workers: Workers) -> Iteration:
    best = best_labels(model, corpus, workers)
    gold, names = gold_in(corpus, model.labels)
    right = best == gold
    counts = [np.bincount(labels, minlength=len(names)).tolist() for labels in (best[right], best, gold)]
    scores = dict(zip(names, map(_label_score, *counts)))
    figures: Iteration = {"scores": scores}
    for name in ("precision", "recall", "f1"):
        figures[f"avg_{name}"] = sum(getattr(score, name) or 0 for score in scores.values()) / len(scores)
    whole = np.logical_and.reduceat(right, corpus.tokens.sequence_starts[:-1])
    for name, flags in ("item", right), ("instance", whole):
        figures[f"{name}_accuracy"] = Fraction(int(flags.sum()), len(flags))
        figures[f"{name}_accuracy_float"] = float(flags.mean())
    return figures


class TrainingLog:
    """`iterations` has a dict for each, with `num`, `loss`, `time`, `feature_norm` and `active_features`.

    With held-out data it also has `scores` for each label, `avg_f1`, `item_accuracy_float` and their like.
    """

    def __init__(self) -> None:
        self.iterations: list[Iteration] = []
        self.last_iteration: Iteration | None = None
        self.featgen_num_features = 0
        self.training_seconds = 0.0

    def watcher(
        self, held_out: Corpus | None, workers: Workers, listener: Callable[[Iteration], None]
    ) -> Callable[[Progress, Model], None]:
        """A hook for training, which records each iteration and shows it to `listener`."""

        def watch(step: Progress, model: Model) -> None:
            if step.iteration == 0:
                self.featgen_num_features = len(model.sets)
                return
            weights = model.weights
            figures = {
                "num": step.iteration,
                "loss": step.objective,
                "time": step.seconds - self.training_seconds,
                "feature_norm": float(np.sqrt(np.einsum("i,i", weights, weights))),  # BLAS would start threads.
                "active_features": int(np.count_nonzero(weights != 0)),
                "scores": {},
            }
            if held_out is not None:
                figures |= _held_out_figures(model, held_out, workers)
            self.featgen_num_features = len(model.sets) + int(np.count_nonzero(model.biases))
            self.training_seconds = step.seconds
            self.last_iteration = figures
            self.iterations.append(figures)
            listener(figures)

        return watch
