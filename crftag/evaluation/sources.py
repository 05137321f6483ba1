"""Gold labels beside predicted ones: from a model, or from the last two columns of a file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.base.errors import OptionError, warn
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take, unpack
from crftag.features.recipe import Recipe
from crftag.formats.blocks import Block
from crftag.formats.conll import BOUNDARY
from crftag.formats.crfsuite import WEIGHT
from crftag.formats.layout import NO_COLUMN, Layout, LayoutOptions
from crftag.formats.parsing import without_header
from crftag.formats.rows import Rows, equal_to, first_of, starting_with
from crftag.formats.table import LAST
from crftag.kernels.arrays import Floats
from crftag.kernels.text.interning import Strings
from crftag.prediction.pipeline import Pipeline
from crftag.reading import checks
from crftag.reading.reader import Labels, Reader

_PROBABILITY = re.compile(r"(.+=)?(0\.\d+|\d(\.\d+)?e-\d+)")
_LABEL_LIKE = 0.5  # A column holds labels if more than this share of it is among the last two columns' values.
_TELLING_SEQUENCES = 10  # So many sequences with exactly one run of mistakes each are no accident.


class Compared(NamedTuple):
    rows: Rows  # Their labels are the gold ones.
    predicted: Strings
    confidences: Floats | None = None


class FromModel:
    """Tags labelled rows. Threads may share it."""

    def __init__(self, pipeline: Pipeline, confidences: bool = False) -> None:
        self._pipeline = pipeline
        self._labels = pack(pipeline.labels)
        self._confidences = confidences

    def __call__(self, rows: Rows) -> Compared:
        found = self._pipeline.predict(rows, probabilities=self._confidences)
        return Compared(rows, take(self._labels, found.labels), found.confidences if self._confidences else None)


def blocks_of_predictions(paths: Iterable[StrPath], options: LayoutOptions, encoding: str) -> Iterator[Block]:
    """Files whose lines end with a predicted label. The gold one is before it, or in the label column."""
    layout = options.applied_to(Layout("conll"))
    if layout.rules.n_columns or options.label_key:
        raise OptionError("such a file holds only one label for each word; give the model as `model_file`")
    if layout.format == "crfsuite":  # Its attributes do not matter here, so it is any line of fields.
        layout = replace(layout, format="mallet")
        options = replace(options, format=None)
    for block in Reader(Recipe(layout), options, encoding).blocks(paths, Labels.GOLD_AND_PREDICTED):
        names_predictions = block.layout.predicted_column != LAST
        if block.first_line == 1 and not names_predictions and len(rows := _token_rows(block)):
            _check_last_columns(rows)
        yield block


def _token_rows(block: Block) -> Rows:
    """The rows with all their fields. conlleval's boundaries end a sequence, and CRFsuite's weights are left out."""
    rows = without_header(block.layout.rules.cut(block))
    boundaries = equal_to(rows.field(0), BOUNDARY)
    weights = starting_with(rows.lines, WEIGHT) & (rows.widths == 1)
    rows = rows.break_before(boundaries).keep_rows(~(boundaries | weights))
    least_width = len(block.layout.header) or max(_gold_column(block.layout), 0) + 2
    if (token := first_of(rows.widths < least_width)) is not None:
        raise rows.error("needs a gold label and then a predicted one; add them, or give a `model_file`", token)
    return rows


def _gold_column(layout: Layout) -> int:
    """The label column or, if the predictions are in that, the one before them."""
    predicted = layout.predicted_column
    if layout.header and predicted == LAST:
        predicted = len(layout.header) - 1
    return predicted - 1 if layout.label_column in (LAST, predicted) else layout.label_column


def compare_columns(block: Block) -> Compared:
    """The gold and predicted labels in one of `blocks_of_predictions`."""
    rows = _token_rows(block)
    gold = rows.field(_gold_column(rows.layout))
    with_every_field = replace(rows.layout, label_column=LAST, sequence_column=NO_COLUMN)
    return Compared(replace(rows, layout=with_every_field, labels=gold), rows.field(rows.layout.predicted_column))


def _check_last_columns(rows: Rows) -> None:
    """Refuse what `tag` prints with more than the best label, since the last column is then not the prediction."""
    values = Alphabet()
    last, second, third = (values.add(rows.field(-k)) for k in (1, 2, 3))
    ends_in_figures = any(map(_PROBABILITY.fullmatch, unpack(take(values.strings, last[: checks.SAMPLE]))))
    share_alike = np.isin(last, second).mean()
    if ends_in_figures and not share_alike:
        raise rows.error("ends with probabilities, not labels; tag it again without `confidence` and `marginals`", 0)
    n_columns = int(rows.widths[0])
    is_vouched_for = rows.layout.label_column == n_columns - 2
    if is_vouched_for or share_alike <= _LABEL_LIKE:
        return
    # Two of the n best paths are never the same, and the second differs from the best in one run of tokens.
    differs = last != second
    starts_run = differs & ~np.roll(differs, 1)
    starts_run[rows.sequence_starts[:-1]] = differs[rows.sequence_starts[:-1]]
    n_runs = np.bincount(rows.sequences, starts_run)
    if not n_runs.all():
        return
    remedy = f"tag it again without `n_best`, or give `label_column={n_columns - 2}` if they are gold and predicted"
    doubt = rows.error(f"its last two columns seem to be two paths of the tagger; {remedy}", 0)
    third_holds_labels = rows.widths.min() > 3 and np.isin(third, [last, second]).mean() > _LABEL_LIKE
    gold_is_elsewhere = rows.layout.label_column != LAST
    if third_holds_labels and (n_runs.max() == 1 or not gold_is_elsewhere):
        raise doubt
    if len(n_runs) >= _TELLING_SEQUENCES and n_runs.max() == 1:
        warn(doubt)
