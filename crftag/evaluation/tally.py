"""Count gold and predicted labels, a batch at a time."""

from collections.abc import Sequence

import numpy as np

from crftag.base.errors import OptionError
from crftag.containers.spans import Scheme, Spans
from crftag.evaluation.scores import BY_LABEL, Counts, Scores
from crftag.evaluation.strict import Runs
from crftag.kernels.arrays import Ints, Longs

SCHEMES = {"IOB1": "IOB", "IOB2": "IOB", "IOE1": "IOE", "IOE2": "IOE", "IOBES": "IOBES", "BILOU": "IOBES"}
"""The roles that labels may have in each scheme."""


def _entity_counts(gold: Spans, predicted: Spans, n_tokens: int, n_types: int) -> Longs:
    """[type, field of Counts]."""
    expected = np.full(n_tokens, -1)
    expected[gold.starts] = gold.stops * n_types + gold.types
    right = expected[predicted.starts] == predicted.stops * n_types + predicted.types
    groups = predicted.types[right], predicted.types, gold.types
    return np.stack([np.bincount(types, minlength=n_types) for types in groups], axis=1)


class Tally:
    """Running counts. `strict` may name one of SCHEMES; if it is True, the first gold entities settle which."""

    def __init__(self, outside: str = "O", strict: bool | str = False) -> None:
        if isinstance(strict, str) and strict not in SCHEMES:
            raise OptionError(f"unknown scheme {strict!r}; choose one of {', '.join(SCHEMES)}")
        self._outside, self._strict = outside, bool(strict)
        self._named = strict if isinstance(strict, str) else None
        self._labels: tuple[str, ...] = ()
        self._confusion = np.zeros((0, 0), np.int64)
        self._entities: dict[str, Longs] = {}
        self._sequences = self._correct_sequences = 0

    def add(self, gold: Ints, predicted: Ints, sequence_starts: Longs, labels: Sequence[str]) -> None:
        """Count whole sequences of indexes into `labels`, which must begin with the labels of the last call."""
        n = len(labels)
        confusion = np.bincount(gold.astype(np.intp) * n + predicted, minlength=n * n).reshape(n, n)
        confusion[: len(self._labels), : len(self._labels)] += self._confusion
        self._labels, self._confusion = tuple(labels), confusion
        wrong_before = np.searchsorted(np.flatnonzero(gold != predicted), sequence_starts)
        self._sequences += len(sequence_starts) - 1
        self._correct_sequences += int((wrong_before[1:] == wrong_before[:-1]).sum())
        scheme = Scheme(labels, self._outside)
        if scheme.has_roles and len(gold):
            counts = _entity_counts(
                *self._spans(scheme, gold, predicted, sequence_starts), len(gold), len(scheme.types)
            )
            for name, row in zip(scheme.types, counts):
                self._entities[name] = self._entities.get(name, 0) + row

    def _spans(self, scheme: Scheme, gold: Ints, predicted: Ints, sequence_starts: Longs) -> tuple[Spans, Spans]:
        if not self._strict:
            return scheme.spans(gold, sequence_starts), scheme.spans(predicted, sequence_starts)
        runs = Runs(scheme, gold, sequence_starts)
        name = self._named or runs.scheme_name(scheme)
        if not set(scheme.roles.tolist()) <= set(SCHEMES[name]):
            raise OptionError(f"some labels have a prefix that {name} lacks; name their scheme with --scheme")
        if len(runs.first):
            self._named = name
        return runs.well_formed(name), Runs(scheme, predicted, sequence_starts).well_formed(name)

    def scores(self) -> Scores:
        confusion, mode, rows = self._confusion, "strict" if self._strict else "conlleval", self._entities
        if not Scheme(self._labels, self._outside).has_roles:
            counts = np.stack([confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)], axis=1)
            mode, rows = BY_LABEL, dict(zip(self._labels, counts))
        classes = {name: Counts(*rows[name].tolist()) for name in sorted(rows) if rows[name].any()}
        scheme = self._named if mode == "strict" else None
        return Scores(mode, scheme, classes, self._labels, confusion, self._sequences, self._correct_sequences)


def score(
    gold: Ints,
    predicted: Ints,
    sequence_starts: Longs,
    labels: Sequence[str],
    outside: str = "O",
    strict: bool | str = False,
) -> Scores:
    """Compare two labellings, given as indexes into `labels`. `strict` is as for `Tally`."""
    tally = Tally(outside, strict)
    tally.add(gold, predicted, sequence_starts, labels)
    return tally.scores()
