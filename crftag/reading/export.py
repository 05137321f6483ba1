"""Write out the features that a recipe makes, as a Mallet file."""

from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile

from crftag.containers.alphabet import Alphabet
from crftag.features.featuriser import Featuriser
from crftag.features.recipe import Recipe
from crftag.formats.blocks import Block
from crftag.formats.parsing import parse
from crftag.formats.writers import mallet_lines
from crftag.kernels.arrays import Bytes
from crftag.parallel.workers import Workers
from crftag.reading.settings import completed

BLOCK = 1 << 18
"""A block's size in bytes. Its text grows some fifty times."""


def expand(blocks: Iterable[Block], recipe: Recipe, is_complete: bool, workers: Workers) -> Iterator[Bytes]:
    """The features of each token, then its label if it has one. The recipe `is_complete` if it is a model's."""
    blocks = dropwhile(lambda block: not len(parse(block)), blocks)
    if (first := next(blocks, None)) is None:
        return
    if not is_complete:
        recipe = completed(recipe, first.layout, parse(first).first_width)

    def expand_block(block: Block) -> Bytes:
        rows = parse(block)
        if rows.values is not None:
            cause = "has a feature with a value, which Mallet's format cannot hold; use the file as it is"
            raise rows.error(cause, rows.token_with(int((rows.values != 1).argmax())))
        if rows.sequence_weights is not None:
            cause = "has a sequence with a weight, which Mallet's format cannot hold; use the file as it is"
            raise rows.error(cause, rows.sequence_starts[(rows.sequence_weights != 1).argmax()])
        features = Alphabet()
        tokens = Featuriser(recipe, features, grow=True, by_word=False)(rows)
        return mallet_lines(tokens, features.strings, rows.labels)

    yield from workers.stream(expand_block, chain([first], blocks))
