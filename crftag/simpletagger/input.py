"""SimpleTagger's reading of a file, and its split of one into training and test sequences."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.features.recipe import Recipe
from crftag.formats.source import Block, display_name, read_blocks
from crftag.java.random import java_shuffle
from crftag.kernels.text.scan import SPACE, TAB
from crftag.parallel.workers import Workers
from crftag.reading.reader import Reader, gather

_SPACE_BEFORE_FIELD = re.compile(rb" [\t\v\f]*+\S")
_TAB_BEFORE_FIELD = re.compile(rb"\t[ \v\f]*+\S")
_LOOK_AHEAD = 1 << 24


def _find(pattern: re.Pattern[bytes], block: Block) -> re.Match[bytes] | None:
    return pattern.search(block.data.data[: block.size])


def _tabs_as_spaces(block: Block) -> Block:
    if space := _find(_SPACE_BEFORE_FIELD, block):
        line = block.first_line + len(block.data[: space.start() + 1].tobytes().splitlines()) - 1
        raise InputError("has a space, but earlier lines are tab-separated; use one separator", block.name, line)
    return block._replace(data=np.where(block.data == TAB, np.uint8(SPACE), block.data))


def blocks_of(path: str, encoding: str, recipe: Recipe) -> Iterator[Block]:
    """A file's blocks. If its token lines have tabs and no spaces, the tabs separate fields."""
    blocks, held, size = read_blocks([path], encoding), list[Block](), 0
    if not recipe.mallet_splitting:
        yield from blocks
    for block in blocks:
        if _find(_SPACE_BEFORE_FIELD, block):
            yield from chain(held, [block], blocks)
            return
        if held or _find(_TAB_BEFORE_FIELD, block):
            held.append(block._replace(data=block.data[: block.size + 128].copy()))
            if (size := size + block.size) > _LOOK_AHEAD:
                break
        else:
            yield block
    yield from map(_tabs_as_spaces, chain(held, blocks))


def as_mallet(recipe: Recipe) -> Recipe:
    """The recipe, with lines of features cut as Mallet cuts them."""
    return replace(recipe, mallet_splitting=recipe.format == "mallet")


def read_labelled(path: str, encoding: str, recipe: Recipe, features: Alphabet, workers: Workers) -> Corpus:
    """A file's labelled sequences. New features are added to `features`."""
    reader = Reader(recipe, features, grow=True, keep_tabs=True)
    try:
        return gather(workers.stream(lambda b: reader.parse(b, True), blocks_of(path, encoding, recipe)), reader)
    except InputError as error:
        error.file = error.file or display_name(path)
        raise


def split(corpus: Corpus, proportion: float, seed: int) -> tuple[Corpus, Corpus]:
    """The training and the test sequences that Mallet chooses."""
    order, count = np.array(java_shuffle(len(corpus), seed)), round(proportion * len(corpus))
    if not count:
        raise InputError("no sequence is left to train on; raise --training-proportion", corpus.file_names[0])
    return corpus.select(order[:count]), corpus.select(order[count:])
