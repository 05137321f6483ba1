"""Make a recipe from the options of training, and complete it once the data's columns are known."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from crftag.base.errors import InputError, OptionError, quote
from crftag.base.files import StrPath
from crftag.features.recipe import Recipe
from crftag.features.sets import FEATURE_SETS
from crftag.formats.layout import MOST_COLUMNS, Layout, LayoutOptions
from crftag.formats.source import display_name, read_text

FEATURE_SETTINGS = ("template", "features", "lexicon", "normalise")

_SET_TOKEN_COLUMN = 0
_SET_TAG_COLUMN = 1
"""The columns that the built-in templates are written for."""


def make_recipe(
    options: LayoutOptions,
    *,
    template: StrPath | None = None,
    features: str | None = None,
    lexicon: StrPath | Iterable[StrPath] | None = None,
    normalise: bool | None = None,
    default_label: str = "O",
    encoding: str = "utf-8",
) -> Recipe:
    """A recipe for `completed` to finish. None means not given. `encoding` is that of the template and lexicons."""
    if features is not None and features not in FEATURE_SETS:
        raise OptionError(f"`features` must be one of {', '.join(FEATURE_SETS)}, not {features!r}")
    if features and template is not None:
        raise OptionError(
            "`features` conflicts with `template`; 'crftag features' prints a set to edit, with `print_template`"
        )
    if normalise not in (None, True, False):
        raise OptionError(f"`normalise` must be true or false, not {normalise!r}")
    layout = options.applied_to(Layout())
    recipe = Recipe(layout, default_label=default_label, normalise=normalise is not False)
    recipe = replace(recipe, **layout.rules.recipe)  # type: ignore[arg-type]
    lexicons = paths_in(lexicon, "lexicon")
    if not (features or lexicons) and template is None:
        return recipe
    _check_has_words(layout)
    recipe = _with_lexicons(recipe, lexicons, encoding)
    if template is not None:
        return _with_template(recipe, template, encoding)
    return replace(recipe, feature_set=features or "", fields_are_features=not features)


def paths_in(given: object, argument: str) -> list[StrPath]:
    """The paths that an argument holds: one, several or None."""
    if given is None:
        return []
    paths: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for path in paths:
        if not isinstance(path, (str, os.PathLike)):
            raise OptionError(f"`{argument}` must be a path or several, not {type(path).__name__}")
    return paths


def _with_lexicons(recipe: Recipe, paths: Sequence[StrPath], encoding: str) -> Recipe:
    from crftag.features.lexicons import lexicon_name, read_lexicon

    tables = dict(recipe.tables)
    names = list(recipe.lexicon_names)
    wanted = [*names, *map(lexicon_name, paths)]
    for k, path in enumerate(paths, len(names)):
        tables |= {f"{k}.{key}": table for key, table in read_lexicon(path, encoding).items()}
        names.append(wanted[k] if wanted.count(wanted[k]) == 1 else f"{wanted[k]}#{k + 1}")
    return replace(recipe, lexicon_names=names, tables=tables)


def with_more_lexicons(recipe: Recipe, lexicon: StrPath | Iterable[StrPath] | None, encoding: str) -> Recipe:
    """A model's recipe with further lexicons. The features that it made before keep their names."""
    if not (paths := paths_in(lexicon, "lexicon")):
        return recipe
    _check_has_words(recipe.layout)
    return _with_lexicon_rules(_with_lexicons(recipe, paths, encoding))


def _check_has_words(layout: Layout) -> None:
    if layout.rules.finish:
        raise OptionError(f'a {layout.format} file holds its own features; for columns, give `format="conll"`')


def _with_lexicon_rules(recipe: Recipe) -> Recipe:
    """The recipe with rules that read its lexicons, unless it has some."""
    if not recipe.lexicon_names or any(rule.uses_lexicon for rule in recipe.rules):
        return recipe
    from crftag.features.templates import built_in

    moves = {_SET_TOKEN_COLUMN: recipe.layout.token_column}
    return recipe.with_rules([*recipe.rules, *(rule.renumbered(moves) for rule in built_in("lexicon"))])


def _with_template(recipe: Recipe, path: StrPath, encoding: str) -> Recipe:
    from crftag.features.templates import parse_template

    text = read_text(path, encoding)
    name = display_name(path)
    rules = parse_template(text, name)
    if not rules:
        raise InputError("makes no features; write rules such as U00:%x[0,0]", name)
    for rule in rules:
        if rule.uses_lexicon and not recipe.lexicon_names:
            raise InputError(f"{quote(str(rule))} needs a lexicon; give `lexicon`", name)
    return replace(recipe.with_rules(rules), fields_are_features=False)


def completed(recipe: Recipe, layout: Layout, n_fields: int = MOST_COLUMNS) -> Recipe:
    """A recipe from `make_recipe`, for data with this layout whose rows have `n_fields` besides the label.

    It gains the rules of its built-in set for the columns that the data has, and rules for its lexicons.
    """
    recipe = replace(recipe, layout=layout.stored())
    if not (recipe.rules or recipe.feature_set or recipe.lexicon_names):
        return recipe
    from crftag.features.templates import built_in

    for rule in recipe.rules:
        if rule.columns & {layout.label_column, layout.sequence_column}:
            cause = f"the template's rule {quote(str(rule))} reads the label or the sequence column"
            raise InputError(f"{cause}; use another column, or give another `label_column`")
    moves = {_SET_TOKEN_COLUMN: layout.token_column, _SET_TAG_COLUMN: layout.tag_column}
    rules = list(recipe.rules)
    if recipe.feature_set:
        is_field = layout.tag_column not in (layout.label_column, layout.sequence_column)
        has_tags = is_field and layout.field_of(layout.tag_column) < n_fields
        usable = [rule for rule in built_in(recipe.feature_set) if has_tags or _SET_TAG_COLUMN not in rule.columns]
        rules += [rule.renumbered(moves) for rule in usable]
    return _with_lexicon_rules(recipe.with_rules(rules))
