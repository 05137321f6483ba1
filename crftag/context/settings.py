"""Which new models have context, and how much. A model stores its figures, so these may change freely."""

from dataclasses import replace

from crftag.base.errors import OptionError
from crftag.context.names import CONTEXTS
from crftag.features.recipe import Recipe

# All were chosen on development data, for a gain in documents with no loss on shuffled sentences.
_SETS_WITH_CONTEXT = ("ner",)
_WINDOW = 1000
_VOTE_WEIGHT = 6.0


def with_context(recipe: Recipe, context: str | None) -> Recipe:
    """The recipe with the context that is asked for or, given None, that suits its built-in set."""
    if context is not None and context not in CONTEXTS:
        raise OptionError(f"`context` must be one of {', '.join(CONTEXTS)}, not {context!r}")
    if context == "none" or (context is None and recipe.feature_set not in _SETS_WITH_CONTEXT):
        return recipe
    if not (recipe.template or recipe.feature_set):
        raise OptionError("`context` needs to know the words; give `features` or `template` too")
    return replace(recipe, context_window=_WINDOW, vote_weight=_VOTE_WEIGHT)
