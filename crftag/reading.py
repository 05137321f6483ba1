"""Blocks of input to feature numbers, by a recipe."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from crftag import limits
from crftag.alphabet import Alphabet
from crftag.corpus import NO_VALUES, Corpus, binary_tokens, join_tokens
from crftag.errors import InputError
from crftag.files import StrPath
from crftag.formats.rows import Rows, cut
from crftag.formats.source import Block, display_name, read_blocks
from crftag.kernels import scan
from crftag.kernels.arrays import Ints
from crftag.kernels.scores import Tokens
from crftag.kernels.strings import Strings
from crftag.recipe import Recipe
from crftag.workers import Workers


class Reader:
    """Applies a recipe. With `grow`, new features are added to `features`, and `encode` is for one thread only."""

    def __init__(self, recipe: Recipe, features: Alphabet, grow: bool = False) -> None:
        self.recipe, self.features = recipe, features
        self._number: Callable[[Strings], Ints] = features.add if grow else features.find

    def parse(self, block: Block, labelled: bool) -> Rows:
        return cut(block, scan.SPACES if self.recipe.mallet_splitting else scan.RUNS, labelled)

    def encode(self, rows: Rows) -> Tokens:
        if self.recipe.first_field_only:
            return Tokens(self._number(rows.words), NO_VALUES, np.arange(len(rows) + 1), rows.sequence_starts)
        ids = self._number(rows.fields)
        if self.recipe.count_repeats:
            return Tokens(ids, NO_VALUES, rows.token_starts, rows.sequence_starts)
        return binary_tokens(ids, rows.token_starts, rows.sequence_starts)


def gather(parts: Iterable[Rows], reader: Reader) -> Corpus:
    """One corpus from labelled rows."""
    label_names, names = Alphabet(), dict[str, int]()
    tokens, labels, files, lines, size = [], [], [], [], 0
    for rows in parts:
        tokens.append(reader.encode(rows))
        labels.append(label_names.add(rows.labels))
        files.append(np.full(len(rows), names.setdefault(rows.name, len(names)), np.int32))
        lines.append(rows.line_numbers.copy())
        size += tokens[-1].ids.nbytes + 32 * len(rows)
        limits.require_memory(3 * size, f"the data up to {rows.name}", "use less data, or split long sequences")
    if not sum(map(len, labels)):
        raise InputError("has no sequences; give one token a line, with its label")
    return Corpus(
        tokens=join_tokens(tokens),
        features=reader.features,
        labels=np.concatenate(labels),
        label_names=tuple(label_names.to_list()),
        files=np.concatenate(files),
        file_names=tuple(names),
        lines=np.concatenate(lines),
    )


def read_corpus(paths: Sequence[StrPath], reader: Reader, encoding: str, workers: Workers) -> Corpus:
    """The labelled sequences of some files."""
    try:
        return gather(workers.stream(lambda block: reader.parse(block, True), read_blocks(paths, encoding)), reader)
    except InputError as error:
        error.file = error.file or ", ".join(map(display_name, paths))
        raise
