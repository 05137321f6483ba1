"""The figures of an evaluation."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import Longs

BY_LABEL = "labels"


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Rates(NamedTuple):
    precision: float
    recall: float
    f1: float


class Counts(NamedTuple):
    """How many entities (or tokens) were found rightly, how many were found, and how many the gold labels have."""

    correct: int
    predicted: int
    support: int

    @property
    def rates(self) -> Rates:
        correct, predicted, support = self
        return Rates(_share(correct, predicted), _share(correct, support), _share(2 * correct, predicted + support))

    def to_json(self) -> dict[str, Any]:
        return self.rates._asdict() | self._asdict()


class Confusion(NamedTuple):
    gold: str
    predicted: str
    tokens: int


@dataclass(frozen=True, eq=False)
class Scores:
    """Rates are fractions. `precision`, `recall` and `f1` are micro-averages over `classes`."""

    mode: str  # "conlleval", "strict" or, when the labels are not spans, "labels".
    scheme: str | None  # The scheme that the strict mode held entities to.
    classes: dict[str, Counts]  # By entity type, or by label.
    labels: tuple[str, ...] = field(repr=False)
    confusion: Longs = field(repr=False)  # [gold, predicted]: tokens.
    sequences: int
    correct_sequences: int

    @property
    def spans(self) -> bool:
        """Whether entities were scored, and not single labels."""
        return self.mode != BY_LABEL

    @property
    def tokens(self) -> int:
        return int(self.confusion.sum())

    @property
    def correct_tokens(self) -> int:
        return int(self.confusion.trace())

    @property
    def accuracy(self) -> float:
        return _share(self.correct_tokens, self.tokens)

    @property
    def sequence_accuracy(self) -> float:
        return _share(self.correct_sequences, self.sequences)

    @property
    def micro(self) -> Counts:
        return Counts(*map(sum, zip((0, 0, 0), *self.classes.values())))

    @property
    def macro(self) -> Rates:
        rates = [counts.rates for counts in self.classes.values()]
        return Rates(*(_share(sum(column), len(rates)) for column in zip((0, 0, 0), *rates)))

    @property
    def precision(self) -> float:
        return self.micro.rates.precision

    @property
    def recall(self) -> float:
        return self.micro.rates.recall

    @property
    def f1(self) -> float:
        return self.micro.rates.f1

    @property
    def headline(self) -> float:
        """Entity F1 when the labels are spans, and otherwise accuracy."""
        return self.f1 if self.spans else self.accuracy

    def confusions(self) -> list[Confusion]:
        """Every pair of a gold label and a wrong prediction, commonest first."""
        found = [
            Confusion(self.labels[gold], self.labels[predicted], int(self.confusion[gold, predicted]))
            for gold, predicted in np.argwhere(self.confusion).tolist()
            if gold != predicted
        ]
        return sorted(found, key=lambda item: (-item.tokens, item))

    def to_json(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        figures = "accuracy precision recall f1 mode scheme tokens correct_tokens"
        figures += " sequence_accuracy sequences correct_sequences"
        return {name: getattr(self, name) for name in figures.split()} | {
            "micro": self.micro.to_json(),
            "macro": self.macro._asdict(),
            "types" if self.spans else "labels": {name: counts.to_json() for name, counts in self.classes.items()},
            "confusions": [item._asdict() for item in self.confusions()],
        }
