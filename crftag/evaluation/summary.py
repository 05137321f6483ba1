"""An evaluation as tables of text."""

from typing import NamedTuple

from crftag.base.terminal import table, wrapped
from crftag.evaluation.evaluator import Evaluation
from crftag.evaluation.scores import Counts, Rates, Scores, macro_average, micro_average

UNKNOWN_TITLE = "Gold labels that the model lacks, counted as misses"
_CONFUSIONS_SHOWN = 10

Cells = list[list[str]]


class Table(NamedTuple):
    """What the text and the page both show."""

    title: str
    cells: Cells  # A heading, then the rows.
    alignments: str  # `<` or `>` for each column.


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def accuracy_cells(scores: Scores) -> Cells:
    def row(name: str, correct: int, total: int) -> list[str]:
        return [name, f"{_percent(correct / total)}%", f"{correct}/{total}"]

    return [
        row("Token accuracy", scores.correct_tokens, scores.tokens),
        row("Sequence accuracy", scores.correct_sequences, scores.sequences),
    ]


def _class_table(title: str, heading: str, classes: dict[str, Counts]) -> Table:
    def row(name: str, rates: Rates, support: int) -> list[str]:
        return [name, *map(_percent, rates), str(support)]

    total = micro_average(classes)
    cells = [
        [heading, "precision", "recall", "F1", "support"],
        *(row(name, counts.rates, counts.support) for name, counts in classes.items()),
        row("micro average", total.rates, total.support),
        row("macro average", macro_average(classes), total.support),
    ]
    return Table(title, cells, "<>>>>")


def class_tables(scores: Scores) -> list[Table]:
    """Scores by entity type, by label, or both. Each table ends with its two averages."""
    if scores.spans:
        mode = f"{scores.mode} ({scores.scheme})" if scores.scheme else scores.mode
        return [_class_table(f"Entities, mode: {mode}", "type", scores.classes)]
    if scores.runs:
        return [
            _class_table("Entities, as runs of one label", "type", scores.runs),
            _class_table("Scores by label", "label", scores.classes),
        ]
    return [_class_table("Scores by label, since the labels are not spans", "label", scores.classes)]


def confusion_table(scores: Scores) -> Table:
    commonest = scores.confusions()[:_CONFUSIONS_SHOWN]
    rows = [[gold, predicted, str(tokens)] for gold, predicted, tokens in commonest]
    return Table("Commonest confusions", [["gold", "predicted", "tokens"], *rows], "<<>")


def unknown_items(evaluation: Evaluation) -> list[str]:
    return [f"{label} ({count})" for label, count in evaluation.unknown_labels.items()]


def summary(evaluation: Evaluation) -> list[str]:
    """The lines that `eval` prints."""
    scores = evaluation.scores
    tables = class_tables(scores)
    if scores.accuracy < 1:
        tables.append(confusion_table(scores))
    lines = table(accuracy_cells(scores), "<>>")
    for title, cells, alignments in tables:
        lines += ["", title, *table(cells, alignments, indent=2)]
    if evaluation.unknown_labels:
        lines += ["", UNKNOWN_TITLE, *wrapped(unknown_items(evaluation))]
    return lines
