"""An evaluation as one HTML page that has no scripts and loads nothing."""

import html
from collections.abc import Iterable, Sequence

import numpy as np

from crftag.base.terminal import clipped
from crftag.containers.spans import Scheme
from crftag.evaluation import summary
from crftag.evaluation.evaluator import Evaluation
from crftag.evaluation.mistakes import Bin, Mistake
from crftag.evaluation.scores import Scores

MISTAKES = 1000
"""How many mistakes a report lists."""

_MAP_LABELS = 50  # The most that fit across the page.
_ROOMY_MAP_LABELS = 24  # Up to this many, cells are large enough for a count in full.
_DARK = 52  # The lightness, in percent, below which a cell needs white text.
_SIDE = 300  # Of the calibration plot, in pixels.
# The most characters shown of users' text.
_LABEL_WIDTH = 24
_ADDRESS_WIDTH = 48
_TEXT_WIDTH = 120
_SUBJECT_WIDTH = 300

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; margin-bottom: 0 }
h2 { font-size: 1.15rem; margin: 2rem 0 .4rem }
p { color: #4d5866; margin: .3rem 0 .8rem }
section { overflow-x: auto; max-width: 100% }
.beside { display: flex; flex-wrap: wrap; gap: 0 4rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #e1e5ea; text-align: left; vertical-align: top }
.number { text-align: right }
.scores tr:nth-last-child(-n+2) { font-weight: 600 }
.map { font-size: 11px }
.map th { font-weight: 500; white-space: nowrap; padding: 0 .4rem; border: 0; text-align: right;
  vertical-align: middle }
.map tr:first-child th { padding: .4rem 0; text-align: center; vertical-align: bottom }
.map th span { writing-mode: vertical-rl; transform: rotate(180deg) }
.map td { min-width: 19px; height: 20px; padding: 0 1px; text-align: center; vertical-align: middle;
  border: 1px solid #eef0f3 }
.map.few { font-size: 13px }
.map.few td { min-width: 42px; height: 32px }
.mistakes td:nth-child(2), .mistakes td:nth-child(3) { white-space: nowrap }
mark { background: #ffe08a; padding: 0 .15rem }
svg { font-size: 12px; max-width: 100% }
</style>"""


def _text(text: str, room: int = _TEXT_WIDTH) -> str:
    """Users' text as HTML."""
    return html.escape(clipped(text, room))


def _table(rows: Iterable[Sequence[str]], alignments: str, kind: str = "plain", headed: bool = True) -> str:
    """A table of cells that are HTML already."""
    classes = [' class="number"' if alignment == ">" else "" for alignment in alignments]
    lines = []
    for number, row in enumerate(rows):
        tag = "th" if headed and number == 0 else "td"
        cells = [f"<{tag}{attribute}>{cell}</{tag}>" for attribute, cell in zip(classes, row)]
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f'<table class="{kind}">' + "\n".join(lines) + "</table>"


def _section(title: str, body: str) -> str:
    return f"<section><h2>{_text(title)}</h2>\n{body}</section>"


def _table_section(table: summary.Table, kind: str = "plain") -> str:
    escaped = [list(map(_text, row)) for row in table.cells]
    return _section(table.title, _table(escaped, table.alignments, kind))


def _grouped_by_type(labels: Sequence[str], numbers: list[int]) -> list[int]:
    """These label numbers in order of name, with the labels of each entity type together and the outside first."""
    scheme = Scheme(labels)
    types = ["" if number < 0 else scheme.types[number] for number in scheme.type_of.tolist()]
    return sorted(numbers, key=lambda number: (types[number], labels[number]))


def _heat_map(scores: Scores) -> str:
    confusion = scores.confusion
    supports = confusion.sum(axis=1)
    uses = supports + confusion.sum(axis=0)
    n_used = np.count_nonzero(uses)
    commonest = np.argsort(-uses, kind="stable")[: min(_MAP_LABELS, n_used)]
    shown = _grouped_by_type(scores.labels, commonest.tolist())
    names = {label: _text(scores.labels[label], _LABEL_WIDTH) for label in shown}
    roomy = len(shown) <= _ROOMY_MAP_LABELS

    def cell(gold: int, predicted: int) -> str:
        count = int(confusion[gold, predicted])
        if not count:
            return "<td></td>"
        share = count / supports[gold]
        lightness = 96 - 62 * share**0.5  # The root keeps small shares visible.
        hue = 212 if gold == predicted else 14  # Blue or red.
        style = f"background: hsl({hue} 75% {lightness:.0f}%)"
        if lightness < _DARK:
            style += "; color: #fff"
        tip = f"gold {names[gold]}, predicted {names[predicted]}: {count:,} ({share:.1%})"
        figure = count if roomy or count < 1000 else f"{count / 1000:.0f}k"
        return f'<td style="{style}" title="{tip}">{figure}</td>'

    heading = "<tr><th></th>" + "".join(f"<th><span>{name}</span></th>" for name in names.values()) + "</tr>"
    rows = [f"<tr><th>{names[gold]}</th>{''.join(cell(gold, label) for label in shown)}</tr>" for gold in shown]
    note = "Tokens by gold label (rows) and predicted label (columns). A darker cell is a larger share of its row."
    if len(shown) < n_used:
        note += f" These are the {len(shown)} commonest labels."
    kind = "map few" if roomy else "map"
    return f'<p>{note}</p><table class="{kind}">' + "\n".join([heading, *rows]) + "</table>"


def _calibration(bins: list[Bin]) -> str:
    if not bins:
        return "<p>Confidence comes from a model: give one with -m to see this plot.</p>"
    shapes = []
    for tick in np.linspace(0, 1, 6):
        at = tick * _SIDE
        shapes += [
            f'<path d="M{at:.0f} 0V{_SIDE}M0 {at:.0f}H{_SIDE}" stroke="#e1e5ea"/>',
            f'<text x="{at:.0f}" y="{_SIDE + 18}" text-anchor="middle">{tick:.1f}</text>',
            f'<text x="-8" y="{_SIDE - at + 4:.0f}" text-anchor="end">{tick:.1f}</text>',
        ]
    points = [(round(item.confidence * _SIDE, 1), round((1 - item.accuracy) * _SIDE, 1)) for item in bins]
    line = " ".join(f"{x},{y}" for x, y in points)
    shapes += [
        f'<path d="M0 {_SIDE}L{_SIDE} 0" stroke="#7b8694" stroke-dasharray="4"/>',
        f'<polyline points="{line}" fill="none" stroke="#1660b8" stroke-width="2"/>',
        *(f'<circle cx="{x}" cy="{y}" r="4" fill="#1660b8"/>' for x, y in points),
        f'<text x="{_SIDE // 2}" y="{_SIDE + 38}" text-anchor="middle">confidence</text>',
        f'<text transform="translate(-38 {_SIDE // 2}) rotate(-90)" text-anchor="middle">accuracy</text>',
    ]
    plot = (
        f'<svg role="img" aria-label="Accuracy against confidence" width="{_SIDE + 70}" '
        f'viewBox="-55 -12 {_SIDE + 70} {_SIDE + 58}">{"".join(shapes)}</svg>'
    )
    cells = [[f"{item.confidence:.3f}", f"{item.accuracy:.3f}", f"{item.tokens:,}"] for item in bins]
    return (
        "<p>Tokens grouped by the confidence of their label. Below the dashed line, the model is too sure.</p>"
        f'<div class="beside">{plot}<div>{_table([["confidence", "accuracy", "tokens"], *cells], ">>>")}</div></div>'
    )


def _errors(mistakes: list[Mistake], total: int) -> str:
    if not total:
        return "<p>None.</p>"
    rows = [["place", "gold", "predicted", "confidence", "context"]]
    for place, gold, predicted, confidence in mistakes:
        context = f"{_text(place.before)} <mark>{_text(place.token)}</mark> {_text(place.after)}"
        labels = [_text(gold, _LABEL_WIDTH), _text(predicted, _LABEL_WIDTH)]
        figure = "" if confidence is None else f"{confidence:.2f}"
        rows.append([_text(place.address, _ADDRESS_WIDTH), *labels, figure, context])
    table = _table(rows, "<<<><", "mistakes")
    if len(mistakes) == total:
        return table
    return f"<p>The first {len(mistakes):,} of {total:,}; <code>crftag eval --errors</code> lists all.</p>{table}"


def report(evaluation: Evaluation, subject: str) -> str:
    """The page. `subject` says what was evaluated."""
    scores = evaluation.scores
    tables = [_table_section(table, "scores") for table in summary.class_tables(scores)]
    if scores.accuracy < 1:
        tables.append(_table_section(summary.confusion_table(scores)))
    unknown = ", ".join(map(_text, summary.unknown_items(evaluation)))
    parts = [
        _HEAD,
        f"<title>Evaluation of {_text(subject)}</title>",
        f"<h1>Evaluation</h1><p>{_text(subject, _SUBJECT_WIDTH)}</p>",
        _table(summary.accuracy_cells(scores), "<>>", headed=False),
        f'<div class="beside">{"".join(tables)}</div>',
        _section(summary.UNKNOWN_TITLE, f"<p>{unknown}</p>") if unknown else "",
        _section("Confusion", _heat_map(scores)),
        _section("Calibration", _calibration(evaluation.calibration)),
        _section("Errors", _errors(evaluation.mistakes[:MISTAKES], scores.tokens - scores.correct_tokens)),
        "</html>\n",
    ]
    return "\n".join(parts)
