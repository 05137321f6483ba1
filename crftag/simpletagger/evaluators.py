"""The reports of SimpleTagger's `--test`, line for line. Its segments are not CoNLL's, which `evaluation` counts."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from crftag.base.errors import OptionError, quote
from crftag.containers.corpus import Corpus
from crftag.kernels.arrays import Ints, Longs


class Comparison(NamedTuple):
    """Gold and predicted numbers in `labels`, which lists the model's and then those that only the data has."""

    gold: Ints
    predicted: Ints
    sequence_starts: Longs
    labels: Sequence[str]


Evaluator = Callable[[Comparison, str], Iterator[str]]
"""Yields the lines for one share of the data, whose name is "Training" or "Testing"."""


def compare(corpus: Corpus, predicted: Ints, model_labels: Sequence[str]) -> Comparison:
    number_of = {label: number for number, label in enumerate(dict.fromkeys([*model_labels, *corpus.label_names]))}
    gold = np.array([number_of[label] for label in corpus.label_names], np.int32)[corpus.labels]
    return Comparison(gold, predicted, corpus.tokens.sequence_starts, list(number_of))


def _divide(a: float, b: float, undefined: float = math.nan) -> float:
    return float(a / b) if b else undefined


def _rounded(ratio: float) -> str:
    return "NaN" if math.isnan(ratio) else f"{ratio:.4f}".rstrip("0").rstrip(".")


def _in_full(ratio: float) -> str:
    """A ratio as Java prints a double."""
    if 0 < ratio < 1e-3:
        return np.format_float_scientific(ratio, trim="0", exp_digits=1).upper()
    return "NaN" if math.isnan(ratio) else repr(ratio)


def _accuracy(data: Comparison) -> float:
    return _divide(int((data.gold == data.predicted).sum()), len(data.gold))


def _tokens(data: Comparison, share: str) -> Iterator[str]:
    yield f"{share} accuracy={_in_full(_accuracy(data))}"


def _per_class(data: Comparison, share: str) -> Iterator[str]:
    yield f"Per-token results for {share}"
    uses = (data.gold[data.gold == data.predicted], data.predicted, data.gold)
    table = []
    for label, correct, predicted, true in zip(
        data.labels, *(np.bincount(u, minlength=len(data.labels)) for u in uses)
    ):
        precision, recall = _divide(correct, predicted), _divide(correct, true)
        table.append((precision, recall, _divide(2 * precision * recall, precision + recall)))
        yield "{} label {} P {} R {} F1 {}".format(share, label, *map(_rounded, table[-1]))
    defined = [[value for value in column if not math.isnan(value)] for column in zip(*table)]
    for how, counts in [("including", [len(table)] * 3), ("excluding", [len(column) for column in defined])]:
        means = (_rounded(_divide(sum(column), count)) for column, count in zip(defined, counts))
        yield "Macro-average ({} non-used labels) P {} R {} F {}".format(how, *means)


def _segment_counts(data: Comparison, start: str, inside: str) -> tuple[int, int, int]:
    """True, predicted and correct segments. One is a `start` label with the unbroken run of `inside` after it."""
    first, rest = (data.labels.index(label) if label in data.labels else -1 for label in (start, inside))
    shared = np.flatnonzero((data.gold == first) & (data.predicted == first))
    ends = []
    for labels in (data.gold, data.predicted):
        stops = np.append(labels != rest, True)
        stops[data.sequence_starts] = True
        places = np.flatnonzero(stops)
        ends.append(places[np.searchsorted(places, shared, "right")])
    return int((data.gold == first).sum()), int((data.predicted == first).sum()), int((ends[0] == ends[1]).sum())


def _segments(pairs: Sequence[Sequence[str]], data: Comparison, share: str) -> Iterator[str]:
    yield f"{share} tokenaccuracy={_rounded(_accuracy(data))}"
    starts = [start for start, _ in pairs]
    counts = [_segment_counts(data, *pair) if starts.index(pair[0]) == k else (0, 0, 0) for k, pair in enumerate(pairs)]
    for name, (true, predicted, correct) in zip([*starts, "OVERALL"], [*counts, np.sum(counts, axis=0).tolist()]):
        precision, recall = _divide(correct, predicted, 1), _divide(correct, true, 1)
        f1 = _divide(2 * recall * precision, recall + precision, 0)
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
