"""From files or lists to a trained model."""

import functools
from dataclasses import replace
from typing import Any

from crftag.annotations.data import Annotated, for_columns, with_annotations
from crftag.annotations.target import Target
from crftag.base.errors import InputError, OptionError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.context.featurising import Featured
from crftag.context.settings import with_context
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.formats.layout import LAYOUT_SETTINGS, LayoutOptions
from crftag.formats.table import SPANS
from crftag.parallel.workers import Workers
from crftag.prediction.deciding import outer_labels
from crftag.reading.collect import CorpusReader
from crftag.reading.data import Data, Labelled, Unlabelled
from crftag.reading.settings import FEATURE_SETTINGS, make_recipe, with_more_lexicons
from crftag.training.adapting import unmarked_types, with_names_of, with_own_entities
from crftag.training.balance import balanced, check_balance, suits_balance
from crftag.training.bioes import as_bioes, as_bioes_of, check_bioes
from crftag.training.continuing import is_retraining
from crftag.training.defaults import suited
from crftag.training.fit import Hooks, fit
from crftag.training.options import Options
from crftag.training.progress import Listener, Progress
from crftag.training.relabel import in_scheme_of
from crftag.training.vectors import VectorChoice


class Training:
    """Checked settings, which read data and fit models to it.

    `settings` are those of `Options` and `make_recipe`, and `vectors`, `context`, `bioes` and `balance`.
    """

    def __init__(self, workers: Workers, init: Model | None = None, encoding: str = "utf-8", **settings: Any) -> None:
        self._given_layout = LayoutOptions(**{name: settings.pop(name, None) for name in LAYOUT_SETTINGS})
        layout = for_columns(self._given_layout)
        features = {name: settings.pop(name, None) for name in FEATURE_SETTINGS}
        vectors = settings.pop("vectors", None)
        context = settings.pop("context", None)
        self._bioes = settings.pop("bioes", None)
        self._balance = settings.pop("balance", None)
        self._workers = workers
        self._init = init
        self._encoding = encoding
        self._unmarked: list[str] = []  # The old model's types that the data says nothing about.
        self._kept = init  # The model whose knowledge the data does not hold.
        self._given = {name for name, value in settings.items() if value is not None}
        self.options = Options.of(**settings)
        check_bioes(self._bioes, self.options, init)
        check_balance(self._balance, self.options)
        self._vectors: VectorChoice | None = None
        if init is None:
            is_spans = self._given_layout.format == SPANS
            if is_spans and not (features["template"] or self.options.trainer.words_only):
                features["features"] = features["features"] or "ner"
            recipe = make_recipe(layout, default_label=self.options.default_label, encoding=encoding, **features)
            self._vectors = VectorChoice(vectors, recipe, self.options)
            recipe = self._vectors.for_reading(with_context(recipe, context))
            self.reader = CorpusReader(self._for_algorithm(recipe), Alphabet(), layout, encoding, workers)
        else:
            recipe = with_more_lexicons(init.recipe, features.pop("lexicon"), encoding)
            self._check_continuing(init, features | {"vectors": vectors, "context": context, "bioes": self._bioes})
            labels = outer_labels(init).names
            self.reader = CorpusReader(recipe, init.features.copy(), layout, encoding, workers, labels)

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
        if init.topology.is_mallet and not options.end_weights:
            changed.append("end_weights")
        if changed:
            raise OptionError(f"`init` keeps the old model's features and shape; leave out `{changed[0]}`")
        self.options = replace(options, default_label=init.recipe.default_label)

    def read(self, data: Data, unlabelled: Unlabelled | None = None) -> Corpus:
        """The training data. Its features are added to those of the model to be."""
        if unlabelled is not None:
            self.options.require("unlabelled")
        labelled = self._labelled(data, learning=True)
        corpus = self.reader.read_training(labelled, unlabelled)
        is_annotated = isinstance(labelled, Annotated)
        if is_annotated and self._init is None and corpus.label_names == (self.options.default_label,):
            raise InputError("marks no entity, so there is nothing to learn; give texts with spans", labelled.name)
        if self._balance is None:
            self._balance = is_annotated and suits_balance(corpus, self.options)
        if self._init is not None:
            corpus = self._adapted(corpus, self._init)
        if self._vectors:
            self.reader.recipe = self._vectors.with_table(self.reader.recipe, corpus, self._workers)
        corpus = self._in_inner_labels(corpus)
        is_afresh = self._init is None or (not self.options.centred_prior and is_retraining(corpus, self._init))
        self._kept = None if is_afresh else self._init
        if is_afresh:
            self.options = suited(self.options, self._given, self.reader.recipe, len(corpus.labels), is_annotated)
        return corpus

    def _labelled(self, data: Data, learning: bool) -> Labelled:
        """A file may show that it holds annotations, unless the format or a new model's features depend on it."""
        notice = not learning or (self._init is not None and self._given_layout.format is None)
        target = Target(self.reader.recipe, learning=learning)
        return with_annotations(Labelled(data), self._given_layout, self._encoding, target, notice)

    def _adapted(self, corpus: Corpus, init: Model) -> Corpus:
        """The corpus in the old model's scheme, with that model's entities of the types that it does not mark."""
        partial = self.options.partial
        self._init = with_names_of(corpus, init, partial)
        corpus = self._relabelled(corpus, partial)
        self._unmarked = unmarked_types(corpus, self._init, partial)
        return with_own_entities(corpus, self._init, self._unmarked, self._workers)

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
            held_out = self.reader.read_held_out(self._labelled(dev, learning=False), parts.append)
            held_out = self._relabelled(held_out, partial=False)
            judge = functools.partial(dev_score, held_out, parts, self._unmarked, self._workers)
        hooks = Hooks(progress, judge)
        if self._balance:
            hooks = hooks._replace(
                adjust=functools.partial(balanced, corpus, options, self._kept, judge, self._workers)
            )
        model, history = fit(corpus, self.reader.recipe, options, self._workers, self._init, hooks)
        if self._vectors:
            model = replace(model, origin={**model.origin, **self._vectors.counts})
        if self._unmarked:
            model = replace(model, origin={**model.origin, "unmarked_types": self._unmarked})
        return model, history
