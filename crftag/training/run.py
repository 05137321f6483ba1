"""From files or lists to a trained model."""

import functools
from dataclasses import replace
from typing import Any

from crftag.base.errors import OptionError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.context.featurising import Featured
from crftag.context.settings import with_context
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.formats.layout import LAYOUT_SETTINGS, LayoutOptions
from crftag.parallel.workers import Workers
from crftag.prediction.deciding import outer_labels
from crftag.reading.collect import CorpusReader
from crftag.reading.data import Data, Unlabelled
from crftag.reading.settings import FEATURE_SETTINGS, make_recipe
from crftag.training.bioes import as_bioes, as_bioes_of, check_bioes
from crftag.training.fit import Hooks, fit
from crftag.training.options import Options
from crftag.training.progress import Listener, Progress
from crftag.training.relabel import in_scheme_of
from crftag.training.vectors import VectorChoice


class Training:
    """Checked settings, which read data and fit models to it.

    `settings` are those of `Options` and `make_recipe`, and `vectors`, `context` and `bioes`.
    """

    def __init__(self, workers: Workers, init: Model | None = None, encoding: str = "utf-8", **settings: Any) -> None:
        layout = LayoutOptions(**{name: settings.pop(name, None) for name in LAYOUT_SETTINGS})
        features = {name: settings.pop(name, None) for name in FEATURE_SETTINGS}
        vectors = settings.pop("vectors", None)
        context = settings.pop("context", None)
        self._bioes = settings.pop("bioes", None)
        self._workers = workers
        self._init = init
        self.options = Options.of(**settings)
        check_bioes(self._bioes, self.options, init)
        self._vectors: VectorChoice | None = None
        if init is None:
            recipe = make_recipe(layout, default_label=self.options.default_label, encoding=encoding, **features)
            self._vectors = VectorChoice(vectors, recipe, self.options)
            self.options = self._vectors.suited(self.options, settings)
            recipe = self._vectors.for_reading(with_context(recipe, context))
            self.reader = CorpusReader(self._for_algorithm(recipe), Alphabet(), layout, encoding, workers)
        else:
            self._check_continuing(init, features | {"vectors": vectors, "context": context, "bioes": self._bioes})
            labels = outer_labels(init).names
            self.reader = CorpusReader(init.recipe, init.features.copy(), layout, encoding, workers, labels)

    def _for_algorithm(self, recipe: Recipe) -> Recipe:
        if self.options.trainer.documents:
            recipe = replace(recipe, count_repeats=True)
        if self.options.trainer.words_only:
            if recipe.template or recipe.feature_set or recipe.lexicon_names:
                cause = f'`algorithm="{self.options.algorithm}"` reads only the token'
                raise OptionError(f"{cause}; leave out `features`, `template` and `lexicon`")
            recipe = replace(recipe, first_field_only=True)
        return recipe

    def _check_continuing(self, init: Model, features: dict[str, Any]) -> None:
        options = self.options
        options.require("init")
        changed = [name for name, value in features.items() if value not in (None, (), [])]
        if options.orders and not (init.topology.is_mallet and options.orders == init.topology.orders):
            changed.append("orders")
        if options.default_label not in (Options.default_label, init.recipe.default_label):
            changed.append("default_label")
        if changed:
            raise OptionError(f"`init` keeps the old model's features and shape; leave out `{changed[0]}`")
        self.options = replace(options, default_label=init.recipe.default_label)

    def read(self, data: Data, unlabelled: Unlabelled | None = None) -> Corpus:
        """The training data. Its features are added to those of the model to be."""
        if unlabelled is not None:
            self.options.require("unlabelled")
        corpus = self._relabelled(self.reader.read_training(data, unlabelled), self.options.partial)
        if self._vectors:
            self.reader.recipe = self._vectors.with_table(self.reader.recipe, corpus, self._workers)
        return self._in_inner_labels(corpus)

    def _in_inner_labels(self, corpus: Corpus) -> Corpus:
        """The corpus in BIOES if the model is to have that inside, which the recipe then says."""
        if self._init is not None:
            return as_bioes_of(self._init, corpus, self.options) if self._init.recipe.bioes else corpus
        inner = as_bioes(corpus, self.reader.recipe, self.options, self._bioes)
        self.reader.recipe = replace(self.reader.recipe, bioes=inner is not None)
        return corpus if inner is None else inner

    def _relabelled(self, corpus: Corpus, partial: bool) -> Corpus:
        return corpus if self._init is None else in_scheme_of(self._init, corpus, partial, self._workers)

    def fit(
        self, corpus: Corpus, dev: Data | None = None, progress: Listener | None = None, **changes: Any
    ) -> tuple[Model, list[Progress]]:
        """A model and its history. With `dev`, the weights that score best there. `changes` override the options."""
        if progress is not None and not callable(progress):
            raise OptionError(f"`progress` must be a function that takes a Progress, such as print, not {progress!r}")
        options = replace(self.options, **changes)
        judge = None
        if dev is not None:
            from crftag.training.dev import dev_score

            options.require("dev")
            if isinstance(dev, (str, list, tuple)) and not dev:
                raise OptionError("`dev` is empty; give labelled data, or leave it out")
            parts: list[Featured] = []
            held_out = self._relabelled(self.reader.read_held_out(dev, parts.append), partial=False)
            judge = functools.partial(dev_score, held_out, parts, self._workers)
        model, history = fit(corpus, self.reader.recipe, options, self._workers, self._init, Hooks(progress, judge))
        if self._vectors:
            model = replace(model, origin={**model.origin, **self._vectors.counts})
        return model, history
