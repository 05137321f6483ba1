"""The reports of SimpleTagger's `--test`, line for line. Its segments are not CoNLL's, which `evaluation` counts."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from crftag.base.errors import OptionError, quote
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.formats.layout import LayoutOptions
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Ints, Longs, offsets_of
from crftag.parallel.workers import Workers
from crftag.prediction.pipeline import Pipeline
from crftag.reading.data import Labelled, no_sequences
from crftag.reading.reader import Reader
from crftag.store.mallet.writer import for_mallet_decoder
from crftag.training.heldout import gold_in

_SCIENTIFIC_BELOW = 1e-3  # Where Java's `Double.toString` changes notation.


class Comparison(NamedTuple):
    """Gold and predicted numbers in `labels`, which lists the model's and then those that only the data has."""

    gold: Ints
    predicted: Ints
    sequence_starts: Longs
    labels: Sequence[str]


class _Segments(NamedTuple):
    true: int
    predicted: int
    correct: int


Evaluator = Callable[[Comparison, str], Iterator[str]]
"""Yields the lines for one share of the data, whose name is "Training" or "Testing"."""


def compare(corpus: Corpus, predicted: Ints, model_labels: Sequence[str]) -> Comparison:
    gold, names = gold_in(corpus, model_labels)
    return Comparison(gold, predicted, corpus.tokens.sequence_starts, names)


def compare_file(model: Model, path: str, encoding: str, workers: Workers) -> Comparison:
    """A labelled file, with the labels that SimpleTagger would print for it."""
    pipeline = Pipeline(for_mallet_decoder(model))
    data = Labelled(path)

    def label(rows: Rows) -> tuple[Rows, Ints]:
        return rows, pipeline.predict(rows, mallet_ranking=True).labels

    names = Alphabet(pipeline.labels)
    gold = []
    predicted = []
    lengths = []
    for rows, labels in data.map(label, Reader(model.recipe, LayoutOptions(), encoding), workers):
        gold.append(names.add(rows.labels))
        predicted.append(labels)
        lengths.append(np.diff(rows.sequence_starts))
    if not any(map(len, gold)):
        raise no_sequences(data.name)
    sequence_starts = offsets_of(np.concatenate(lengths))
    return Comparison(np.concatenate(gold), np.concatenate(predicted), sequence_starts, names.to_list())


def _divide(a: float, b: float, undefined: float = math.nan) -> float:
    return float(a / b) if b else undefined


def _rounded(ratio: float) -> str:
    return "NaN" if math.isnan(ratio) else f"{ratio:.4f}".rstrip("0").rstrip(".")


def _in_full(ratio: float) -> str:
    """A ratio as Java prints a double."""
    if 0 < ratio < _SCIENTIFIC_BELOW:
        return np.format_float_scientific(ratio, trim="0", exp_digits=1).upper()
    return "NaN" if math.isnan(ratio) else repr(ratio)


def _accuracy(data: Comparison) -> float:
    return _divide(int((data.gold == data.predicted).sum()), len(data.gold))


def _tokens(data: Comparison, share: str) -> Iterator[str]:
    yield f"{share} accuracy={_in_full(_accuracy(data))}"


def _per_class(data: Comparison, share: str) -> Iterator[str]:
    yield f"Per-token results for {share}"
    n_labels = len(data.labels)
    correct = np.bincount(data.gold[data.gold == data.predicted], minlength=n_labels)
    predicted = np.bincount(data.predicted, minlength=n_labels)
    true = np.bincount(data.gold, minlength=n_labels)
    table = []  # [label]: precision, recall and F1.
    for k, label in enumerate(data.labels):
        precision = _divide(correct[k], predicted[k])
        recall = _divide(correct[k], true[k])
        f1 = _divide(2 * precision * recall, precision + recall)
        table.append((precision, recall, f1))
        yield f"{share} label {label} P {_rounded(precision)} R {_rounded(recall)} F1 {_rounded(f1)}"
    defined = [[value for value in measure if not math.isnan(value)] for measure in zip(*table)]
    line = "Macro-average ({} non-used labels) P {} R {} F {}"
    yield line.format("including", *(_rounded(_divide(sum(values), n_labels)) for values in defined))
    yield line.format("excluding", *(_rounded(_divide(sum(values), len(values))) for values in defined))


def _count_segments(data: Comparison, start: str, inside: str) -> _Segments:
    """A segment is a `start` label with the unbroken run of `inside` after it."""
    numbers = {label: number for number, label in enumerate(data.labels)}
    true_starts = data.gold == numbers.get(start, -1)
    predicted_starts = data.predicted == numbers.get(start, -1)
    shared_starts = np.flatnonzero(true_starts & predicted_starts)

    def ends(labels: Ints) -> Longs:
        """Where each segment that starts at one of `shared_starts` ends."""
        stops = np.append(labels != numbers.get(inside, -1), True)
        stops[data.sequence_starts] = True
        places = np.flatnonzero(stops)
        return places[np.searchsorted(places, shared_starts, "right")]

    correct = ends(data.gold) == ends(data.predicted)
    return _Segments(int(true_starts.sum()), int(predicted_starts.sum()), int(correct.sum()))


def _segments(pairs: Sequence[Sequence[str]], data: Comparison, share: str) -> Iterator[str]:
    yield f"{share} tokenaccuracy={_rounded(_accuracy(data))}"
    names: list[str] = []
    counts = []
    for start, inside in pairs:
        # Mallet gives a segment to the first pair that has its start label.
        counts.append(_Segments(0, 0, 0) if start in names else _count_segments(data, start, inside))
        names.append(start)
    overall = _Segments(*map(sum, zip(*counts)))
    for name, (true, predicted, correct) in zip([*names, "OVERALL"], [*counts, overall]):
        precision = _divide(correct, predicted, undefined=1)
        recall = _divide(correct, true, undefined=1)
        f1 = _divide(2 * recall * precision, recall + precision, undefined=0)
        errors = f"misses={true - correct} alarms={predicted - correct}"
        yield f"{name} "
        yield f" {share} segments true={true} pred={predicted} correct={correct} {errors}"
        yield f" {share} precision={_rounded(precision)} recall={_rounded(recall)} f1={_rounded(f1)}"


def evaluator(test: str) -> Evaluator:
    """The evaluator for a value of `--test`, which Mallet matches by its start."""
    if test.startswith("lab"):
        return _tokens
    if test.startswith("perclass"):
        return _per_class
    pairs = [pair.split(".") for pair in test.removeprefix("seg=").rstrip(",").split(",")]
    if test.startswith("seg=") and all(len(pair) == 2 and all(pair) for pair in pairs):
        return partial(_segments, pairs)
    raise OptionError(
        f"--test must be lab, perclass or seg=START.CONTINUE,... such as seg=B-NP.I-NP, not {quote(test)}"
    )
