"""Rows to feature numbers, by a recipe."""

import unicodedata
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import NO_VALUES, side_by_side, without_repeats
from crftag.containers.printing import text_of
from crftag.containers.strings import pack, take, unpack
from crftag.features.columns import Columns, require_column
from crftag.features.recipe import Recipe
from crftag.formats.layout import Layout
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Ints
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings

if TYPE_CHECKING:
    from crftag.features.dialects import DialectExpander
    from crftag.features.expander import Expander
    from crftag.features.vocabulary import Vocabulary


class _Prepared(NamedTuple):
    """A recipe for one layout, and its template ready to apply."""

    recipe: Recipe
    expander: "Expander | DialectExpander | None"


class Featuriser:
    """Applies a recipe to rows of any layout. Threads may share it, unless it may `grow`: add to `features`.

    Unless `by_word`, the tokens have no words: every feature is their own, in the order of the rules.
    """

    def __init__(self, recipe: Recipe, features: Alphabet, grow: bool = False, by_word: bool = True) -> None:
        self._by_word = by_word
        self.recipe = recipe
        self.features = features
        self._grow = grow
        self._by_layout: dict[Layout, _Prepared] = {}

    def __call__(self, rows: Rows, words: "Vocabulary | None" = None) -> Tokens:
        """The features of each row, which depend on nothing outside its own sequence. `words` are the rows'."""
        recipe, expander = self._prepared(rows)
        if self._grow or not recipe.needs_only_words:
            require_column(rows, rows.layout.token_column, "`token_column` names")
        if expander is None:
            return self._of_fields(rows, recipe)
        made = expander(Columns(rows, words), rows.sequence_starts, self.features, self._grow)
        return side_by_side(self._of_fields(rows, recipe), made) if recipe.fields_are_features else made

    def count_features(self, rows: Rows) -> int:
        """About how many features the tokens would have if all were known."""
        recipe, expander = self._prepared(rows)
        n_rules = expander.n_rules if expander else 0
        n_fields = len(rows) if recipe.first_field_only else len(rows.fields.starts)
        return len(rows) * n_rules + (n_fields if recipe.fields_are_features else 0)

    def _prepared(self, rows: Rows) -> _Prepared:
        layout = rows.layout.stored()
        if layout not in self._by_layout:
            try:
                recipe = self.recipe.for_layout(layout)
            except InputError as error:
                error.file = rows.name
                raise
            self._by_layout[layout] = _Prepared(recipe, _expander_of(recipe, self._by_word))
        return self._by_layout[layout]

    def _of_fields(self, rows: Rows, recipe: Recipe) -> Tokens:
        if recipe.first_field_only:
            return Tokens(self._numbers(rows.words), NO_VALUES, np.arange(len(rows) + 1), rows.sequence_starts)
        values = NO_VALUES if rows.values is None else rows.values
        tokens = Tokens(self._numbers(rows.fields), values, rows.token_starts, rows.sequence_starts)
        return tokens if recipe.count_repeats else without_repeats(tokens._replace(values=values.copy()))

    def _numbers(self, fields: Strings) -> Ints:
        """The feature that each field is as typed or, failing that, with its accents composed."""
        from crftag.kernels.crf.sentence import FIRST_COMBINING_BYTE  # Here, since a template has no use for it.

        number = self.features.add if self._grow else self.features.find
        text = fields.data[: fields.ends.max(initial=0)]
        if not self.recipe.normalise or text.max(initial=0) < FIRST_COMBINING_BYTE:
            return number(fields)
        ids = self.features.find(fields)
        unknown = np.flatnonzero(ids < 0)
        ids[unknown] = number(_composed(take(fields, unknown)))
        return ids


def _composed(strings: Strings) -> Strings:
    """The strings in Unicode's normal form C."""
    if unicodedata.is_normalized("NFC", str(text_of(strings, "\n").data, "utf-8")):
        return strings
    return pack([unicodedata.normalize("NFC", text) for text in unpack(strings)])


def _expander_of(recipe: Recipe, by_word: bool) -> "Expander | DialectExpander | None":
    reach = recipe.vector_reach if by_word else None
    if not recipe.rules and reach is None:
        return None
    if recipe.dialect:
        from crftag.features.dialects import DialectExpander

        return DialectExpander(recipe.rules, recipe.dialect)
    from crftag.features.expander import Expander  # Here, since most runs have no template to pay for.

    return Expander(recipe.rules, recipe.lexicons, recipe.layout.token_column if by_word else None, reach)
