"""An evaluation as tables of text."""

from crftag.base.terminal import table, wrapped
from crftag.evaluation.evaluator import Evaluation
from crftag.evaluation.scores import Rates, Scores

_CONFUSIONS = 10

Cells = list[list[str]]


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def accuracy_cells(scores: Scores) -> Cells:
    return [
        [name, f"{_percent(right / count)}%", f"{right}/{count}"]
        for name, right, count in [
            ("Token accuracy", scores.correct_tokens, scores.tokens),
            ("Sequence accuracy", scores.correct_sequences, scores.sequences),
        ]
    ]


def class_title(scores: Scores) -> str:
    if not scores.spans:
        return "Scores by label, since the labels are not spans"
    return f"Entities, mode: {scores.mode}" + (f" ({scores.scheme})" if scores.scheme else "")


def class_cells(scores: Scores) -> Cells:
    """A heading, a row for each entity type or label, and the two averages."""

    def row(name: str, rates: Rates, support: int) -> list[str]:
        return [name, *map(_percent, rates), str(support)]

    return [
        ["type" if scores.spans else "label", "precision", "recall", "F1", "support"],
        *(row(name, counts.rates, counts.support) for name, counts in scores.classes.items()),
        row("micro average", scores.micro.rates, scores.micro.support),
        row("macro average", scores.macro, scores.micro.support),
    ]


def confusion_cells(scores: Scores) -> Cells:
    commonest = scores.confusions()[:_CONFUSIONS]
    return [["gold", "predicted", "tokens"], *([gold, predicted, str(n)] for gold, predicted, n in commonest)]


UNKNOWN_TITLE = "Gold labels that the model lacks, counted as misses"


def unknown_items(evaluation: Evaluation) -> list[str]:
    return [f"{label} ({count})" for label, count in evaluation.unknown_labels.items()]


def summary(evaluation: Evaluation) -> list[str]:
    """The lines that `eval` prints."""
    scores = evaluation.scores
    lines = [*table(accuracy_cells(scores), "<>>"), "", class_title(scores), *table(class_cells(scores), "<>>>>", 2)]
    if scores.accuracy < 1:
        lines += ["", "Commonest confusions", *table(confusion_cells(scores), "<<>", 2)]
    if evaluation.unknown_labels:
        lines += ["", UNKNOWN_TITLE, *wrapped(unknown_items(evaluation))]
    return lines
