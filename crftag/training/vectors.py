"""Which word vectors a new model has, and how it reads them. A model stores its rules, so these may change freely."""

from dataclasses import replace
from typing import Any, NamedTuple

from crftag.base.errors import InputError, OptionError
from crftag.base.files import StrPath
from crftag.containers.corpus import Corpus
from crftag.features.recipe import OWN_VECTORS, Recipe
from crftag.formats.source import display_name
from crftag.parallel.workers import Workers
from crftag.reading.settings import paths_in
from crftag.training.options import Options
from crftag.vectors.names import BUNDLED, NONE, PIECES


class _Reading(NamedTuple):
    """A `VectorRule` for any source."""

    step: int
    n_dimensions: int
    scale: float  # The larger, the less the prior holds its weights back.
    if_capitalised: bool = False


# All were chosen on development data. Further words need fewer dimensions, and dimensions cost time.
_USUAL = [
    _Reading(-2, 16, 0.75),
    _Reading(-1, 32, 0.75),
    _Reading(0, 64, 1.5),
    _Reading(1, 32, 0.75),
    _Reading(2, 16, 0.75),
]
_OF_SETS = {"ner": [*_USUAL, _Reading(0, 64, 1.5, if_capitalised=True)], "pos": _USUAL, "chunk": _USUAL}
_OF_OTHERS = _OF_SETS["ner"]


class VectorChoice:
    """What the argument `vectors` asks for: NONE, or any of BUNDLED and one file. None is the default."""

    def __init__(self, vectors: Any, recipe: Recipe, options: Options) -> None:
        given = paths_in(vectors, "vectors")
        files = [item for item in given if item not in (NONE, BUNDLED)]
        if NONE in given and len(given) > 1:
            raise OptionError(f'`vectors="{NONE}"` conflicts with other vectors; give one or the other')
        if len(files) > 1:
            raise OptionError("`vectors` takes only one file; choose one")
        if given and NONE not in given:
            _check_usable(recipe, options)
        # Mallet's model is for Mallet, which has no vectors.
        by_default = recipe.feature_set in _OF_SETS and not (options.trainer.counting or options.orders)
        self._bundled = BUNDLED in given or (by_default and NONE not in given)
        self._file: StrPath | None = files[0] if files else None
        self._readings = _OF_SETS.get(recipe.feature_set, _OF_OTHERS)
        self.counts: dict[str, int] = {}
        """How many of the file's words were kept, and how many were left out for each reason."""

    def for_reading(self, recipe: Recipe) -> Recipe:
        """The recipe with which to read the data. The file's rules have no table until `with_table`."""
        if not (self._bundled or self._file):
            return recipe
        return replace(recipe, vector_rules=self._rules(max(reading.n_dimensions for reading in self._readings)))

    def _rules(self, n_own_dimensions: int) -> list[Any]:
        from crftag.features.word_vectors import OWN, VectorRule

        rules = [VectorRule(PIECES, *reading) for reading in self._readings if self._bundled]
        if self._file is not None:
            own = [VectorRule(OWN, *reading) for reading in self._readings]
            rules += [rule._replace(n_dimensions=min(rule.n_dimensions, n_own_dimensions)) for rule in own]
        return rules

    def with_table(self, recipe: Recipe, corpus: Corpus, workers: Workers) -> Recipe:
        """The recipe with the file's vectors, among them those of all the corpus's words."""
        if self._file is None:
            return recipe
        from crftag.vectors.loading import load_vectors

        n_dimensions = max(reading.n_dimensions for reading in self._readings)
        words = corpus.tokens.words.texts
        loaded = load_vectors(self._file, words, workers, n_dimensions)
        table = loaded.table
        if not table.of(words)[:, -1].any():
            cause = "has none of the training data's words; give vectors of its language, or another `token_column`"
            raise InputError(cause, display_name(self._file))
        self.counts = {
            "vectors_kept": len(table.words),
            "vectors_rare": loaded.n_rare,
            "vectors_repeated": loaded.n_repeated,
            "vectors_broken": loaded.n_broken,
        }
        tables = {OWN_VECTORS + name: array for name, array in table.arrays().items()}
        return replace(recipe, vector_rules=self._rules(table.n_dimensions), tables={**recipe.tables, **tables})


def _check_usable(recipe: Recipe, options: Options) -> None:
    if options.trainer.counting:
        raise OptionError(f'`algorithm="{options.algorithm}"` counts features, so it cannot use `vectors`; drop one')
    if recipe.layout.rules.finish:
        raise OptionError(f'`vectors` needs words, which a {recipe.layout.format} file lacks; give `format="conll"`')
