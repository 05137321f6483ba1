"""SimpleTagger's reading of a file, and its split of one into training and test sequences."""

from dataclasses import replace

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus, flattened
from crftag.features.recipe import Recipe
from crftag.formats.layout import LayoutOptions
from crftag.java.random import java_shuffle
from crftag.parallel.workers import Workers
from crftag.reading.collect import CorpusReader


def as_mallet(recipe: Recipe) -> Recipe:
    """The recipe, with lines of features cut as Mallet cuts them and each field taken as it is typed."""
    if recipe.layout.format != "mallet":
        return recipe
    return replace(recipe, layout=replace(recipe.layout, mallet_splitting=True), normalise=False)


def read_labelled(
    path: str, encoding: str, recipe: Recipe, features: Alphabet, workers: Workers, for_training: bool = False
) -> Corpus:
    """A file's labelled sequences. New features are added to `features`. Labels to train on are checked."""
    corpus = CorpusReader(recipe, features, LayoutOptions(), encoding, workers).read_training(path, check=for_training)
    return replace(corpus, tokens=flattened(corpus.tokens))  # So that `ids` holds a template's features too.


def split(corpus: Corpus, proportion: float, seed: int) -> tuple[Corpus, Corpus]:
    """The training and the test sequences that Mallet chooses."""
    order = np.array(java_shuffle(len(corpus), seed))
    count = round(proportion * len(corpus))
    if not count:
        raise InputError("no sequence is left to train on; raise --training-proportion", corpus.file_names[0])
    return corpus.select(order[:count]), corpus.select(order[count:])
