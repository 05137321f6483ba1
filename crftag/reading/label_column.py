"""The one rule for whether a file that need not have labels has them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.features.featuriser import Featuriser
from crftag.features.recipe import Recipe
from crftag.formats.layout import NO_COLUMN, Layout
from crftag.formats.rows import Rows
from crftag.formats.table import LAST
from crftag.kernels.arrays import Flags
from crftag.kernels.text.interning import Strings

_PLACEHOLDERS = ("", "?", "_")
"""What people write where a label is not known."""
_LABELS_TO_ONE_FEATURE = 9
"""A label column may hold a few labels that the model lacks, and some of those may happen to be features."""


class Known(NamedTuple):
    """What a model knows, by which its input is judged."""

    labels: Sequence[str]
    featuriser: Featuriser

    def are_labels(self, fields: Strings) -> Flags:
        return Alphabet(self.labels).find(fields) >= 0

    def are_features(self, fields: Strings) -> Flags:
        """Which of these would change the result if they stood among a token's fields."""
        recipe = self.featuriser.recipe
        if recipe.first_field_only or not recipe.fields_are_features:
            return np.zeros(len(fields.starts), bool)
        return self.featuriser.features.find(fields) >= 0


def has_labels(rows: Rows, recipe: Recipe, known: Known | None) -> bool:
    """Whether a file has a label column, given its first rows with all their fields."""
    layout = rows.layout
    if layout.rules.n_columns:
        return True
    if layout.header and (layout.label_column != LAST or recipe.layout.header):
        return layout.label_column != LAST
    if not len(rows) or rows.widths.max() < _least_width(layout):
        return False
    if known is None:
        return True
    if layout.rules.has_columns:
        return _columns_have_labels(rows, recipe, known)
    return _feature_lists_have_labels(rows, recipe, known)


def _least_width(layout: Layout) -> int:
    """The fewest fields that hold a token and a label."""
    return max(layout.label_column + 1, 2 + _n_sequence_columns(layout))


def _n_sequence_columns(layout: Layout) -> int:
    return 0 if layout.sequence_column == NO_COLUMN else 1


def _trained_widths(layout: Layout, recipe: Recipe) -> tuple[int, int]:
    """The fewest and most fields of the training data's rows, or zeros if they say nothing about this layout."""
    trained = recipe.layout
    if (layout.token_column, layout.label_column) != (trained.token_column, trained.label_column):
        return 0, 0
    if not recipe.seen.fewest_columns:
        return 0, 0
    extra = _n_sequence_columns(layout)
    return recipe.seen.fewest_columns + extra, recipe.seen.most_columns + extra


def _columns_have_labels(rows: Rows, recipe: Recipe, known: Known) -> bool:
    """As many columns as in training include the label. Fewer may, if the model needs none but the token."""
    layout = rows.layout
    fewest, _ = _trained_widths(layout, recipe)
    if fewest and layout.n_columns >= fewest:
        return True
    if fewest and not recipe.needs_only_words:
        return False
    if not fewest and layout.label_column != LAST:
        return True
    return bool(known.are_labels(rows.field(layout.label_column)).mean() > 0.5)


def _feature_lists_have_labels(rows: Rows, recipe: Recipe, known: Known) -> bool:
    """Go by what stands in the label's place. Where that is both a label and a feature, go by the rows' widths."""
    layout = rows.layout
    fields = rows.field(layout.label_column)
    labels = known.are_labels(fields)
    features = known.are_features(fields)
    if layout.label_column != LAST:  # The format has a label field, so only features there can show that it is gone.
        placeholders = Alphabet(_PLACEHOLDERS).find(fields) >= 0
        labels |= placeholders & ~features
    if labels.mean() <= 0.5 or labels.sum() < _LABELS_TO_ONE_FEATURE * (features & ~labels).sum():
        return False
    fewest, most = _trained_widths(layout, recipe)
    if recipe.rules and rows.widths.max() < fewest:
        return False
    if (labels & ~features).any():
        return True
    too_narrow = bool(rows.widths.min() < max(fewest, 2))
    too_wide = bool(most and rows.widths.max() >= most)
    if too_narrow != too_wide:
        return too_wide
    if layout.label_column != LAST or known.are_features(pack(known.labels)).mean() < 0.5:
        return True  # A few labels may be features by accident, as the word O is.
    if known.are_labels(rows.fields).sum() == labels.sum():
        return False  # The features that are spelt like labels must stand somewhere, and these are the only ones.
    cause = "each line ends with one of the model's labels, but those are also among its features"
    raise rows.error(f"{cause}; say whether they are labels with `labelled=True` or `labelled=False`", 0)


def discarding_labels(layout: Layout, present: bool, recipe: Recipe, known: Known | None) -> Layout:
    """The layout for a file whose labels are not wanted, given whether its first rows have any.

    Where a file that starts without them goes on with rows that are as wide as labelled ones, those lose theirs too.
    """
    fewest, most = _trained_widths(layout, recipe)
    if layout.rules.has_columns:
        if present:
            width = layout.n_columns or _least_width(layout)
            return replace(layout, unwanted_label_width=min(width, fewest or width))
        return replace(layout, unwanted_label_width=0 if layout.header else fewest)
    if layout.label_column != LAST:
        return replace(layout, unwanted_label_width=1 if present else 0)
    if known is None:
        return replace(layout, unwanted_label_width=2 if present else 0)
    if not known.are_features(pack(known.labels)).any():
        return layout  # The labels are unknown features, which change nothing.
    return replace(layout, unwanted_label_width=2 if present else most, unwanted_labels=tuple(known.labels))
