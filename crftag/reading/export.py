"""Write out the features that a recipe makes, as a Mallet file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take
from crftag.features.recipe import Recipe
from crftag.formats import conll
from crftag.formats.source import Block, read_blocks
from crftag.formats.writers import mallet_lines
from crftag.kernels.arrays import Bytes
from crftag.parallel.workers import Workers
from crftag.reading.reader import Reader

_BLOCK = 1 << 18  # A block's text grows some fifty times.


def expand_files(
    paths: Iterable[StrPath], recipe: Recipe, labelled: bool, encoding: str, workers: Workers
) -> Iterator[Bytes]:
    """The expanded text of the files. Tokens keep their labels if `labelled`, unless the first shows there are none."""
    blocks = read_blocks(paths, encoding, _BLOCK)
    for first in blocks:
        reader = Reader(recipe, Alphabet(), grow=True)
        if len(rows := reader.parse(first, labelled=False)):
            break
    else:
        return
    if recipe.format in ("mallet", "conll"):
        n_columns = (conll.parse(first) if recipe.format == "conll" else rows).widths[0]
        labelled &= bool(n_columns >= max(2, recipe.fewest_columns * (not recipe.fields_are_features)))
    if not recipe.most_columns:  # The data decides which rules of a built-in set apply, as it does in training.
        reader.encode(reader.parse(first, labelled))
        recipe = reader.recipe if labelled else replace(reader.recipe, fewest_columns=0)

    def expand(block: Block) -> Bytes:
        reader = Reader(recipe, Alphabet(), grow=True)
        rows = reader.parse(block, labelled)
        if rows.values is not None:
            token = np.searchsorted(rows.token_starts, (rows.values != 1).argmax(), "right") - 1
            raise rows.error(
                "has a feature with a value, which Mallet's format cannot hold; use the file as it is", token
            )
        tokens = reader.encode(rows)
        return mallet_lines(tokens, reader.features.strings, rows.labels if labelled else take(rows.labels, slice(0)))

    yield from workers.stream(expand, chain([first], blocks))
