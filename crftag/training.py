"""From files or lists to a trained model."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from crftag.alphabet import Alphabet
from crftag.corpus import UNKNOWN, Corpus
from crftag.errors import InputError, OptionError
from crftag.files import StrPath
from crftag.formats.lists import labelled_rows
from crftag.formats.rows import Rows
from crftag.formats.source import read_blocks
from crftag.model import Model
from crftag.options import ITERATIVE, Options, flag
from crftag.progress import Listener, Progress
from crftag.reading import Reader, gather, make_recipe, read_corpus, reading_as
from crftag.recipe import Recipe
from crftag.strings import pack, take
from crftag.trainers.fit import fit
from crftag.workers import Workers

Data = StrPath | Iterable[StrPath] | tuple[Iterable[Any], Iterable[Any]]
"""A path, several paths, or a pair of sequences and their labels."""

_LAYOUT = ("format", "token_column", "label_column")
_FEATURES = ("template", "features", "lexicon")


def paths_of(data: Any) -> list[StrPath] | None:
    """The paths that `data` names, or None if it is not paths."""
    paths = [data] if isinstance(data, (str, os.PathLike)) else data
    is_paths = isinstance(paths, (list, tuple)) and all(isinstance(path, (str, os.PathLike)) for path in paths)
    return list(paths) if is_paths else None


def rows_of_pair(data: Any) -> Iterator[Rows]:
    if not (isinstance(data, tuple) and len(data) == 2):
        raise InputError("labelled data is a path, a list of paths, or sequences and their labels")
    return labelled_rows(*data)


class Training:
    """Checked settings, which read data and fit models to it. `settings` are those of `Options` and `make_recipe`."""

    def __init__(self, workers: Workers, init: Model | None = None, encoding: str = "utf-8", **settings: Any) -> None:
        layout, features = ({name: settings.pop(name, None) for name in names} for names in (_LAYOUT, _FEATURES))
        self._workers, self._init, self._encoding = workers, init, encoding
        self.options = Options.of(**settings)
        if init is None:
            recipe = make_recipe(default_label=self.options.default_label, encoding=encoding, **layout, **features)
            recipe = self._for_algorithm(recipe)
        else:
            self._check_continuing(init, features)
            recipe = reading_as(init.recipe, **layout)
        self.reader = Reader(recipe, Alphabet() if init is None else init.features.copy(), grow=True)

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

    def _read(self, data: Data, reader: Reader, more: Iterable[Rows] = ()) -> Corpus:
        if (paths := paths_of(data)) is None:
            return gather(chain(rows_of_pair(data), more), reader)
        return read_corpus(paths, reader, self._encoding, self._workers, more)

    def _unlabelled(self, paths: list[StrPath]) -> Iterator[Rows]:
        for block in read_blocks(paths, self._encoding):
            rows = self.reader.parse(block, labelled=False)
            yield replace(rows, labels=take(pack([UNKNOWN]), np.zeros(len(rows), np.intp)))

    def read(self, data: Data, unlabelled: StrPath | Iterable[StrPath] | None = None) -> Corpus:
        """The training data. Its features are added to those of the model to be."""
        if unlabelled and self.options.algorithm != "hmm":
            raise OptionError("--unlabelled is for --algorithm hmm; the other trainers learn nothing from it")
        return self._read(data, self.reader, self._unlabelled(paths_of(unlabelled) or []))

    def fit(
        self, corpus: Corpus, dev: Data | None = None, progress: Listener | None = None, **changes: Any
    ) -> tuple[Model, list[Progress]]:
        """A model and its history. With `dev`, the weights that score best there. `changes` override the options."""
        recipe, options, judge = self.reader.recipe, replace(self.options, **changes), None
        if dev:
            if not options.uses("iterations"):
                raise OptionError(f"--dev does not apply to --algorithm {options.algorithm}; use 'crftag eval'")
            from crftag.trainers.heldout import held_out_score

            judge = partial(held_out_score, self._read(dev, Reader(recipe, corpus.features)), self._workers)
        return fit(corpus, recipe, options, self._workers, self._init, progress, judge)
