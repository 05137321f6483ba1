"""The figures of an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import Longs

# The modes: entities by conlleval's rules, well-formed entities alone, entities by their first and last characters, or
# single labels where they are not spans.
CONLLEVAL = "conlleval"
STRICT = "strict"
BY_CHARACTERS = "characters"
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
        return Rates(
            precision=_share(correct, predicted),
            recall=_share(correct, support),
            f1=_share(2 * correct, predicted + support),
        )

    def to_json(self) -> dict[str, Any]:
        return self.rates._asdict() | self._asdict()


def micro_average(classes: Mapping[str, Counts]) -> Counts:
    """The counts of all classes together, in which each entity weighs the same."""
    return Counts(
        correct=sum(counts.correct for counts in classes.values()),
        predicted=sum(counts.predicted for counts in classes.values()),
        support=sum(counts.support for counts in classes.values()),
    )


def macro_average(classes: Mapping[str, Counts]) -> Rates:
    """The mean of each rate, in which each class weighs the same."""
    each = [counts.rates for counts in classes.values()]
    return Rates(
        precision=_share(sum(rates.precision for rates in each), len(each)),
        recall=_share(sum(rates.recall for rates in each), len(each)),
        f1=_share(sum(rates.f1 for rates in each), len(each)),
    )


def _classes_json(classes: Mapping[str, Counts], key: str) -> dict[str, Any]:
    return {
        "micro": micro_average(classes).to_json(),
        "macro": macro_average(classes)._asdict(),
        key: {name: counts.to_json() for name, counts in classes.items()},
    }


class Confusion(NamedTuple):
    gold: str
    predicted: str
    tokens: int


@dataclass(frozen=True, eq=False)
class Scores:
    """Rates are fractions. `precision`, `recall` and `f1` are micro-averages over `classes`."""

    mode: str  # CONLLEVAL, STRICT, BY_CHARACTERS or BY_LABEL.
    scheme: str | None  # The scheme that the strict mode held entities to.
    classes: dict[str, Counts]  # By entity type, or by label.
    runs: dict[str, Counts] | None  # By type, where plain labels mark entities as runs of one label.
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
        return micro_average(self.classes)

    @property
    def macro(self) -> Rates:
        return macro_average(self.classes)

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
        result = {
            "accuracy": self.accuracy,
            **self.micro.rates._asdict(),
            "mode": self.mode,
            "scheme": self.scheme,
            "tokens": self.tokens,
            "correct_tokens": self.correct_tokens,
            "sequence_accuracy": self.sequence_accuracy,
            "sequences": self.sequences,
            "correct_sequences": self.correct_sequences,
            **_classes_json(self.classes, "types" if self.spans else "labels"),
        }
        if self.runs:
            result["entities"] = micro_average(self.runs).rates._asdict() | _classes_json(self.runs, "types")
        result["confusions"] = [item._asdict() for item in self.confusions()]
        return result
