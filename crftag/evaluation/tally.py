"""Count gold and predicted labels, a batch at a time.

A later batch may bring labels that change how the earlier ones read: `B` is a tag until `I` turns up. So entities are
counted under every reading that may yet be right, and one is chosen at the end, when all the labels are known.
"""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from crftag.base.errors import OptionError, quote
from crftag.containers.label_notations import PLAIN, WITH_ROLES, Notation
from crftag.containers.spans import Coding, Scheme, Spans
from crftag.evaluation.scores import BY_LABEL, CONLLEVAL, STRICT, Counts, Scores, micro_average
from crftag.evaluation.strict import CODING_OF_NAME, CODINGS, Candidates, Habits, strict_coding
from crftag.kernels.arrays import Ints, Longs

# Runs of plain labels are entities if either of these is reached. Parts of speech reach neither: their runs average
# little over one token, and where a tag is spelt O, it is one tag among many.
_LEAST_OUTSIDE_SHARE = 0.1
_LEAST_MEAN_RUN = 2


def _entity_counts(gold: Spans, predicted: Spans, n_tokens: int, n_types: int) -> Longs:
    """[type, field of Counts]."""
    gold_ending = np.full(n_tokens, -1)  # [t]: the stop and type, as one number, of the gold entity that starts at t.
    gold_ending[gold.starts] = gold.stops * n_types + gold.types
    right = gold_ending[predicted.starts] == predicted.stops * n_types + predicted.types
    groups = [predicted.types[right], predicted.types, gold.types]
    return np.stack([np.bincount(types, minlength=n_types) for types in groups], axis=1)


def _add_by_type(sums: dict[str, Longs], scheme: Scheme, rows: Longs) -> None:
    for name, row in zip(scheme.types, rows):
        sums[name] = sums.get(name, 0) + row


def _used(counts: dict[str, Longs], names: Sequence[str]) -> dict[str, Counts]:
    """The counts of those names that were gold or predicted somewhere, in order of name."""
    return {name: Counts(*counts[name].tolist()) for name in sorted(names) if name in counts and counts[name].any()}


class _Reading:
    """The entities of each type under one notation: by conlleval's rules, or strictly in each of `codings`."""

    def __init__(self, codings: Sequence[Coding]) -> None:
        self.lenient: dict[str, Longs] = {}
        self.strict: dict[Coding, dict[str, Longs]] = {coding: {} for coding in codings}
        self._habits: dict[str, Longs] = {}

    def add(self, scheme: Scheme, gold: Ints, predicted: Ints, sequence_starts: Longs) -> None:
        def count(sums: dict[str, Longs], gold_spans: Spans, predicted_spans: Spans) -> None:
            _add_by_type(sums, scheme, _entity_counts(gold_spans, predicted_spans, len(gold), len(scheme.types)))

        if not self.strict:
            count(self.lenient, scheme.spans(gold, sequence_starts), scheme.spans(predicted, sequence_starts))
            return
        in_gold = Candidates(scheme, gold, sequence_starts)
        in_predicted = Candidates(scheme, predicted, sequence_starts)
        _add_by_type(self._habits, scheme, in_gold.habits())
        for coding, sums in self.strict.items():
            count(sums, in_gold.well_formed(coding), in_predicted.well_formed(coding))

    def habits(self, types: Sequence[str]) -> Habits:
        """Those of the gold entities of these types."""
        none = np.zeros(len(Habits._fields), np.int64)
        return Habits(*sum((self._habits.get(name, none) for name in types), none).tolist())


class Tally:
    """Running counts. `strict` may name a scheme; if it is True, the gold labels settle which."""

    def __init__(self, outside: str = "O", strict: bool | str = False) -> None:
        self._outside = outside
        self._strict = bool(strict)
        self._named = strict if isinstance(strict, str) else None
        if self._named is None:
            codings = CODINGS if strict else ()
        elif self._named in CODING_OF_NAME:
            codings = (CODING_OF_NAME[self._named],)
        else:
            raise OptionError(f"unknown scheme {quote(self._named)}; choose one of {', '.join(CODING_OF_NAME)}")
        self._readings = {PLAIN: _Reading(codings)}
        self._labels: tuple[str, ...] = ()
        self._confusion = np.zeros((0, 0), np.int64)
        self._sequences = 0
        self._correct_sequences = 0

    def add(
        self, gold: Ints, predicted: Ints, sequence_starts: Longs, labels: Sequence[str], last: bool = False
    ) -> None:
        """Count whole sequences of indexes into `labels`, which must begin with the labels of the call before.

        Saying that a batch is the `last` saves counting it under the readings that have lost.
        """
        self._open_readings(labels[len(self._labels) :])
        n_labels = len(labels)
        pairs = gold.astype(np.intp) * n_labels + predicted
        confusion = np.bincount(pairs, minlength=n_labels**2).reshape(n_labels, n_labels)
        confusion[: len(self._labels), : len(self._labels)] += self._confusion
        self._confusion = confusion
        self._labels = tuple(labels)

        mistakes_before = np.searchsorted(np.flatnonzero(gold != predicted), sequence_starts)
        self._sequences += len(sequence_starts) - 1
        self._correct_sequences += int((np.diff(mistakes_before) == 0).sum())

        notations: list[Notation] = [Scheme(labels, self._outside).notation] if last else list(self._readings)
        for notation in notations:
            # With `outside` among the labels, no other label stands in for it until it turns up.
            scheme = Scheme([*labels, self._outside], self._outside, notation)
            self._readings[notation].add(scheme, gold, predicted, sequence_starts)

    def _open_readings(self, new_labels: Sequence[str]) -> None:
        """Until some label fits a notation, it reads them all as plain, so its counts start as a copy of those."""
        for notation in WITH_ROLES:
            if notation not in self._readings and any(map(notation.parse, new_labels)):
                self._readings[notation] = deepcopy(self._readings[PLAIN])

    def scores(self) -> Scores:
        """The figures for all the batches."""
        scheme = Scheme(self._labels, self._outside)
        reading = self._readings[scheme.notation]
        scheme_name = None
        runs = None
        if self._strict:
            mode = STRICT
            scheme_name = self._strict_scheme(scheme, reading)
            classes = _used(reading.strict[CODING_OF_NAME[scheme_name]], scheme.types)
        elif scheme.has_roles:
            mode = CONLLEVAL
            classes = _used(reading.lenient, scheme.types)
        else:
            mode = BY_LABEL
            confusion = self._confusion
            counts = np.stack([confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)], axis=1)
            classes = _used(dict(zip(self._labels, counts)), self._labels)
            runs = _used(reading.lenient, scheme.types)
            if not _runs_are_entities(runs, classes, scheme.outside):
                runs = None
        return Scores(
            mode, scheme_name, classes, runs, self._labels, self._confusion, self._sequences, self._correct_sequences
        )

    def _strict_scheme(self, scheme: Scheme, reading: _Reading) -> str:
        if scheme.types and not scheme.has_roles:
            raise OptionError(
                f"labels such as {quote(scheme.types[0])} do not mark where an entity begins or ends, "
                "so they cannot be scored strictly; leave out `strict` and name no scheme"
            )
        if self._named is None:
            return strict_coding(scheme, reading.habits(scheme.types))
        for label, role in zip(scheme.labels, scheme.roles.tolist()):
            if role not in CODING_OF_NAME[self._named]:  # A coding's name lists its roles.
                raise OptionError(
                    f"{quote(label)} has a role that {self._named} lacks; name the labels' own scheme, "
                    "or name none and use `strict=True`"
                )
        return self._named


def _runs_are_entities(runs: dict[str, Counts], by_label: dict[str, Counts], outside: str) -> bool:
    """Whether plain gold labels mark names or fields, rather than tag each word."""
    if not runs:
        return False
    n_tokens = micro_average(by_label).support
    n_outside = by_label[outside].support if outside in by_label else 0
    if n_outside >= _LEAST_OUTSIDE_SHARE * n_tokens:
        return True
    return n_tokens - n_outside >= _LEAST_MEAN_RUN * micro_average(runs).support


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
    tally.add(gold, predicted, sequence_starts, labels, last=True)
    return tally.scores()
