"""Make a recipe from a command's options, and adapt one to other input."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from crftag.base.errors import InputError, OptionError, quote
from crftag.base.files import StrPath
from crftag.features.recipe import MOST_COLUMNS, Recipe
from crftag.formats import conllu
from crftag.formats.names import FEATURE_SETS, FORMATS
from crftag.formats.source import display_name, read_text

LAYOUT_SETTINGS = ("format", "token_column", "label_column")
FEATURE_SETTINGS = ("template", "features", "lexicon")

_USUAL_COLUMNS = {"conllu": (conllu.FORM, conllu.UPOS), "crfsuite": (1, 0)}


def _laid_out(recipe: Recipe, format: str | None, token_column: int | None, label_column: int | None) -> Recipe:
    """The recipe with another format or other columns. Naming a column of a Mallet file makes it a CoNLL file."""
    columns = {"--token-column": token_column, "--label-column": label_column}
    given = {option: column for option, column in columns.items() if column is not None}
    format = format or ("conll" if given and recipe.format == "mallet" else recipe.format)
    if format not in FORMATS:
        raise OptionError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    last = conllu.COLUMNS - 1 if format == "conllu" else MOST_COLUMNS
    for option, column in given.items():
        if format not in ("conll", "conllu"):
            raise OptionError(f"{option} does not apply to the {format} format; give --format conll")
        if not isinstance(column, Integral) or not 0 <= column <= last:
            raise OptionError(f"{option} must be a whole number from 0 to {last}, not {column!r}")
    token, label = recipe.token_column, recipe.label_column
    if format != recipe.format:
        token, label = _USUAL_COLUMNS.get(format, (0, -1))
    label = int(given.get("--label-column", label))
    token = int(given.get("--token-column", 1 if token == label == 0 else token))
    if token == label:
        raise OptionError(f"column {token} cannot be both token and label; give --token-column and --label-column")
    return replace(recipe, format=format, token_column=token, label_column=label)


def _tag_column(recipe: Recipe) -> int:
    """Where a built-in set looks for part-of-speech tags."""
    return conllu.UPOS if recipe.format == "conllu" else recipe.token_column + 1


def _renumbered(recipe: Recipe, columns: Mapping[int, int]) -> Recipe:
    if not recipe.rules:
        return recipe
    return replace(recipe, template="".join(f"{rule.renumbered(columns)}\n" for rule in recipe.rules))


def fitted(recipe: Recipe, n_fields: int) -> Recipe:
    """A built-in set without the rules for the label column, or for columns that tokens with `n_fields` lack."""
    usable = [
        rule
        for rule in recipe.rules
        if all(column != recipe.label_column and recipe.field_of(column) < max(n_fields, 1) for column in rule.columns)
    ]
    return replace(recipe, template="".join(f"{rule}\n" for rule in usable)) if usable else recipe


def _with_lexicons(recipe: Recipe, paths: Sequence[StrPath], encoding: str) -> Recipe:
    from crftag.features.lexicons import lexicon_name, read_lexicon

    names = [lexicon_name(path) for path in paths]
    names = [name if names.count(name) == 1 else f"{name}#{k + 1}" for k, name in enumerate(names)]
    tables = {
        f"{k}.{key}": table for k, path in enumerate(paths) for key, table in read_lexicon(path, encoding).items()
    }
    return replace(recipe, lexicon_names=names, tables=tables)


def _with_rules(recipe: Recipe, template: StrPath | None, features: str | None, encoding: str) -> Recipe:
    from crftag.features.templates import built_in, parse_template

    own = {0: recipe.token_column, 1: _tag_column(recipe)}
    rules = [rule.renumbered(own) for rule in built_in(features)] if features else []
    rules = [rule for rule in rules if recipe.label_column not in rule.columns]
    if template is not None:
        name = display_name(template)
        rules = list(parse_template(read_text(template, encoding), name))
        if not rules:
            raise InputError("makes no features; write rules such as U00:%x[0,0]", name)
        for rule in rules:
            if recipe.label_column in rule.columns:
                raise InputError(f"{quote(str(rule))} reads the label; use another column or --label-column", name)
            if rule.uses_lexicon and not recipe.lexicon_names:
                raise InputError(f"{quote(str(rule))} needs a lexicon; give --lexicon", name)
    if recipe.lexicon_names and not any(rule.uses_lexicon for rule in rules):
        rules += [rule.renumbered(own) for rule in built_in("lexicon")]
    return replace(
        recipe,
        template="".join(f"{rule}\n" for rule in rules),
        feature_set=features or "",
        fields_are_features=template is None and not features,
    )


def make_recipe(
    *,
    format: str | None = None,
    token_column: int | None = None,
    label_column: int | None = None,
    template: StrPath | None = None,
    features: str | None = None,
    lexicon: StrPath | Sequence[StrPath] | None = None,
    default_label: str | None = None,
    encoding: str = "utf-8",
) -> Recipe:
    """The recipe for some options, where None means not given. `encoding` is that of the template and lexicons."""
    if features is not None and features not in FEATURE_SETS:
        raise OptionError(f"--features must be one of {', '.join(FEATURE_SETS)}, not {features!r}")
    if features and template is not None:
        raise OptionError(
            "--features conflicts with --template; 'crftag features --print-template' gives a set to edit"
        )
    recipe = Recipe(default_label="O" if default_label is None else default_label)
    recipe = _laid_out(recipe, format, token_column, label_column)
    recipe = replace(recipe, first_field_only=recipe.format == "conllu", count_repeats=recipe.format == "crfsuite")
    if lexicon:
        recipe = _with_lexicons(recipe, [lexicon] if isinstance(lexicon, (str, os.PathLike)) else lexicon, encoding)
    if not (features or lexicon) and template is None:
        return recipe
    if recipe.format == "crfsuite":
        raise OptionError("a crfsuite file holds its own features; for columns, give --format conll")
    return _with_rules(recipe, template, features, encoding)


def reading_as(
    recipe: Recipe, *, format: str | None = None, token_column: int | None = None, label_column: int | None = None
) -> Recipe:
    """A model's recipe for input that is laid out in another way, where None means as in training."""
    new = _laid_out(recipe, format, token_column, label_column)
    if (new.format, new.token_column, new.label_column) == (recipe.format, recipe.token_column, recipe.label_column):
        return recipe
    columns = {_tag_column(recipe): _tag_column(new)} if recipe.feature_set else {}
    new = _renumbered(new, columns | {recipe.token_column: new.token_column})
    for rule in new.rules:
        if new.label_column in rule.columns:
            raise OptionError(f"the model reads column {new.label_column}, the label's; give another --label-column")
    only_word = recipe.first_field_only or (recipe.needs_only_words and new.format in ("conll", "conllu"))
    return replace(new, first_field_only=only_word, fewest_columns=0)
