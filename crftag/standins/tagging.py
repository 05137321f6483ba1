"""What `crf_test` and `wapiti label` share: each prints a block of lines for each path of each sequence."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.containers.alphabet import Alphabet
from crftag.containers.printing import integers, joined, line_ends, text_of
from crftag.containers.raw_bytes import bytes_of, has_strays
from crftag.containers.strings import pack
from crftag.crf.decoder import Paths
from crftag.crf.model import Model
from crftag.formats.blocks import BLOCK
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Bytes, Doubles, offsets_of, ranges
from crftag.kernels.text.interning import Strings
from crftag.prediction.pipeline import Pipeline, Prediction
from crftag.standins.input import Reading, for_features

_SMALLEST_BLOCK = 1 << 10


def fixed(numbers: NDArray[Any]) -> Strings:
    """Each number as C's `%f`."""
    return pack([f"{number:f}" for number in numbers.ravel().tolist()])


class Labeller:
    """A model, given the rows of one of the tools' files."""

    def __init__(self, model: Model, n_best: int) -> None:
        self.model = model
        self.n_best = n_best
        self._pipeline = Pipeline(model)
        self.labels = self._pipeline.labels
        self.names = bytes_of(Alphabet(self.labels))

    def rows(self, paths: Iterable[str], reading: Reading) -> Iterator[Rows]:
        is_utf8 = not has_strays(self.model.features)
        return reading._replace(expect_utf8=is_utf8, block_size=max(BLOCK // self.n_best, _SMALLEST_BLOCK)).rows(paths)

    def predict(self, rows: Rows, probabilities: bool, pinned: bool = False) -> Prediction:
        recipe = self.model.recipe
        layout = recipe.layout
        if layout.rules.has_columns and layout.token_column and rows.widths.max() > 1:
            cause = f"has several columns, and the model's token is not the first but column {layout.token_column}"
            raise rows.error(f"{cause}; use 'crftag tag', which knows the model's columns", 0)
        usable = for_features(rows, recipe.fields_are_features or not recipe.dialect)
        return self._pipeline.predict(usable, self.n_best, probabilities=probabilities, pinned=pinned)


class Listing:
    """The paths that exist, sequence by sequence and best first. A line is one token on one of them."""

    def __init__(self, rows: Rows, paths: Paths) -> None:
        self._sequences, self._ranks = np.nonzero(paths.scores > -np.inf)  # [path]
        lengths = np.diff(rows.sequence_starts)[self._sequences]
        self.path_starts = offsets_of(lengths)
        self.tokens = ranges(rows.sequence_starts[self._sequences], lengths)  # [line]
        self.labels = paths.labels[self._ranks.repeat(lengths), self.tokens]  # [line]

    def headings(self, numbers: Doubles, ranked: bool) -> Strings:
        """A piece that puts above each path its item of `numbers`, which are [sequence, rank]."""
        figures = fixed(numbers[self._sequences, self._ranks])
        texts = joined("# ", integers(self._ranks), " ", figures, "\n") if ranked else joined("# ", figures, "\n")
        starts, ends = np.zeros((2, len(self.tokens)), np.uint32)
        starts[self.path_starts[:-1]] = texts.starts
        ends[self.path_starts[:-1]] = texts.ends
        return Strings(texts.data, starts, ends)

    def text(self, pieces: list[Strings | str]) -> Bytes:
        return text_of(*pieces, line_ends(self.path_starts))
