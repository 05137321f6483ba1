"""From files or lists to a trained model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from crftag.base.errors import OptionError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.parallel.workers import Workers
from crftag.reading.labelled import CorpusReader, Data
from crftag.reading.settings import FEATURE_SETTINGS, LAYOUT_SETTINGS, make_recipe, reading_as
from crftag.training.fit import fit
from crftag.training.options import ITERATIVE, Options, flag
from crftag.training.progress import Listener, Progress


class Training:
    """Checked settings, which read data and fit models to it. `settings` are those of `Options` and `make_recipe`."""

    def __init__(self, workers: Workers, init: Model | None = None, encoding: str = "utf-8", **settings: Any) -> None:
        layout, features = (
            {name: settings.pop(name, None) for name in names} for names in (LAYOUT_SETTINGS, FEATURE_SETTINGS)
        )
        self._workers, self._init, self._encoding = workers, init, encoding
        self.options = Options.of(**settings)
        if init is None:
            recipe = make_recipe(default_label=self.options.default_label, encoding=encoding, **layout, **features)
            recipe = self._for_algorithm(recipe)
        else:
            self._check_continuing(init, features)
            recipe = reading_as(init.recipe, **layout)
        self.reader = CorpusReader(recipe, Alphabet() if init is None else init.features.copy(), encoding, workers)

    def _for_algorithm(self, recipe: Recipe) -> Recipe:
        if self.options.algorithm == "naive-bayes":
            return replace(recipe, count_repeats=True)
        if self.options.algorithm != "hmm":
            return recipe
        if recipe.template:
            raise OptionError("--algorithm hmm reads only the token; leave out --features, --template and --lexicon")
        return replace(recipe, first_field_only=True)

    def _check_continuing(self, init: Model, features: dict[str, Any]) -> None:
        options, topology = self.options, init.topology
        if options.algorithm not in ITERATIVE:
            raise OptionError(f"--init does not apply to --algorithm {options.algorithm}, which starts from counts")
        fixed = features | {
            "orders": options.orders and (options.orders != topology.orders or topology.start_label is None),
            "default_label": options.default_label not in (Options.default_label, init.recipe.default_label),
        }
        for name in filter(fixed.get, fixed):
            raise OptionError(f"--init keeps the old model's features and shape; leave out {flag(name)}")
        self.options = replace(options, default_label=init.recipe.default_label)

    def read(self, data: Data, unlabelled: StrPath | Iterable[StrPath] | None = None) -> Corpus:
        """The training data. Its features are added to those of the model to be."""
        if unlabelled and self.options.algorithm != "hmm":
            raise OptionError("--unlabelled is for --algorithm hmm; the other trainers learn nothing from it")
        return self.reader.read_training(data, unlabelled)

    def fit(
        self, corpus: Corpus, dev: Data | None = None, progress: Listener | None = None, **changes: Any
    ) -> tuple[Model, list[Progress]]:
        """A model and its history. With `dev`, the weights that score best there. `changes` override the options."""
        recipe, options, judge = self.reader.recipe, replace(self.options, **changes), None
        if dev:
            if not options.uses("iterations"):
                raise OptionError(f"--dev does not apply to --algorithm {options.algorithm}; use 'crftag eval'")
            from crftag.training.heldout import held_out_score

            judge = partial(held_out_score, self.reader.read_held_out(dev), self._workers)
        return fit(corpus, recipe, options, self._workers, self._init, progress, judge)
