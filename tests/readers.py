"""Short ways through the reading layer, for tests of what lies before or after it."""

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.formats.blocks import BLOCK
from crftag.formats.layout import LAYOUT_SETTINGS, LayoutOptions
from crftag.formats.parsing import parse
from crftag.formats.rows import rows_of_words
from crftag.parallel.workers import Workers
from crftag.reading.collect import CorpusReader
from crftag.reading.reader import Labels, Reader
from crftag.reading.settings import completed, make_recipe


def options_and_recipe(**settings):
    options = LayoutOptions(**{name: settings.pop(name, None) for name in LAYOUT_SETTINGS})
    return options, make_recipe(options, **settings)


def whole_recipe(**settings):
    """The recipe that training with these settings would store, had the data every column."""
    _, recipe = options_and_recipe(**settings)
    return completed(recipe, recipe.layout)


def rows_in(path, labels=Labels.REQUIRED, block_size=BLOCK, **settings):
    options, recipe = options_and_recipe(**settings)
    return [parse(block) for block in Reader(recipe, options).blocks([path], labels, block_size)]


def read_corpus(data, **settings):
    """The corpus, and the recipe for a model of it."""
    options, recipe = options_and_recipe(**settings)
    reader = CorpusReader(recipe, Alphabet(), options, "utf-8", Workers(1))
    return reader.read_training(data), reader.recipe


def word_rows(words, sequence_starts):
    return rows_of_words(pack(words), np.array(sequence_starts), None)
