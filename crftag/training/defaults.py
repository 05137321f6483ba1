"""The defaults that suit a feature set or a kind of data. All were chosen on development data."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from crftag.features.recipe import Recipe
from crftag.training.options import Options
from crftag.vectors.names import PIECES

_SPANS_VARIANCE = 100.0  # People annotate little text, with few entities, and a weak prior scores better on that.
_NER_VARIANCE = 3.0  # Scores as well as the usual one, in fewer iterations.
_TOLERANCE = 0.01  # Vectors make the optimum slow to reach, and the last hundredth changes no score.
_LARGE_TOLERANCE = 0.05  # Nor does the last twentieth on a large corpus.
_LARGE_TOKENS = 100_000


def suited(options: Options, given: Collection[str], recipe: Recipe, n_tokens: int, is_annotated: bool) -> Options:
    """The options for training from scratch, of which those that were `given` stay as they are."""
    defaults: dict[str, Any] = {}
    if recipe.feature_set and any(source == PIECES for source, *_ in recipe.vector_rules):
        if recipe.feature_set == "ner":
            defaults["gaussian_variance"] = _NER_VARIANCE
        if options.trainer.minimiser and not options.l1:  # That penalty needs the late iterations to make zeros.
            is_large = not is_annotated and n_tokens >= _LARGE_TOKENS
            defaults["tolerance"] = _LARGE_TOLERANCE if is_large else _TOLERANCE
    if is_annotated and options.trainer.minimiser:
        defaults["gaussian_variance"] = _SPANS_VARIANCE
    return replace(options, **{name: value for name, value in defaults.items() if name not in given})
