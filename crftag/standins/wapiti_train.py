"""`wapiti train`: its patterns and its training."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from crftag.base.errors import InputError, ModelError, OptionError, quote
from crftag.containers.alphabet import Alphabet
from crftag.containers.raw_bytes import as_text, unpack_bytes
from crftag.containers.strings import take
from crftag.crf.model import Model
from crftag.features.dialects import DIALECTS, WAPITI, feature_rules, parse_rules
from crftag.features.featuriser import Featuriser
from crftag.features.recipe import Recipe
from crftag.formats.rows import Rows, first_of
from crftag.formats.source import display_name
from crftag.parallel.workers import Workers
from crftag.standins.input import Reading, read_lines
from crftag.standins.training import collect
from crftag.store.chains import recipe_of
from crftag.training.fit import Hooks, fit
from crftag.training.heldout import held_out_score
from crftag.training.options import Options
from crftag.training.progress import Listener


def _pattern(line: str) -> str:
    """A line of a pattern file, as a model stores it."""
    pattern = line.partition("#")[0].rstrip(" \t\v\f")
    return pattern[:1].lower() + pattern[1:]


def recipe_for(patterns: str | None, init: Model | None, maxent: bool) -> Recipe:
    """The recipe of a pattern file or an old model. With neither, each field is an observation."""
    recipe = recipe_of(WAPITI, "")
    if patterns is not None:
        name = display_name(patterns)
        rules = parse_rules("\n".join(map(_pattern, read_lines(patterns))), WAPITI, name)
        if not feature_rules(rules):
            raise InputError("makes no features; write patterns such as u:word=%x[0,0]", name)
        recipe = recipe_of(WAPITI, "".join(f"{rule}\n" for rule in rules))
    if init is not None:
        if init.recipe.dialect != WAPITI:
            raise ModelError("--model needs a Wapiti CRF; to continue any other, use 'crftag train' with --init")
        if patterns is not None and set(recipe.rules) != set(init.recipe.rules):
            raise OptionError("--model keeps the old model's patterns, and these differ; leave out --pattern")
        recipe = init.recipe
    if maxent and (not recipe.rules or any(rule.on_pairs for rule in recipe.rules)):
        raise OptionError("--type maxent needs patterns that all start with u; give those, or --type crf")
    return recipe


def check_observations(rows: Rows) -> None:
    """Refuse a field that cannot be an observation, in data for a model without patterns."""
    kinds = rows.fields.data[rows.fields.starts]
    if (place := first_of(~np.isin(kinds, list(DIALECTS[WAPITI].kinds.encode())))) is not None:
        field = quote(as_text(unpack_bytes(take(rows.fields, [place]))[0]))
        cause = f"{field} does not start with u, b or *, as each field must if there are no patterns"
        raise rows.error(f"{cause}; train with --pattern, or give --check if it is a label", rows.token_with(place))


def wapiti_train(
    data: str,
    recipe: Recipe,
    options: Options,
    init: Model | None,
    dev: str | None,
    progress: Listener | None,
    workers: Workers,
) -> Model:
    """As in Wapiti, the weights of `init` are only a place to start from."""

    def parts(path: str) -> Iterator[Rows]:
        for rows in Reading(labelled=True).rows([path]):
            if recipe.fields_are_features:
                check_observations(rows)
            yield rows

    features = Alphabet() if init is None else init.features.copy()
    corpus = collect(parts(data), Featuriser(recipe, features, grow=True), display_name(data))
    judge = None
    if dev is not None:
        judge = partial(held_out_score, collect(parts(dev), Featuriser(recipe, features), display_name(dev)), workers)
    return fit(corpus, recipe, options, workers, init, Hooks(progress, judge), forget=True)[0]
