"""Make a `WordTable` from a file of vectors, in one pass and in memory that does not grow with the file."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from crftag.base.errors import InputError, OptionError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.formats.source import display_name, opened
from crftag.kernels.arrays import Floats, Longs
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.vectors.files import Entries, VectorFile
from crftag.vectors.projection import Projection
from crftag.vectors.table import MOST_TABLE_DIMENSIONS, Codes, WordTable, codes_of, in_lower_case

FIRST_WORDS = 200_000
"""How many of a file's words are kept for text not yet seen. Files list the commonest first."""

_SAMPLE_VALUES = 1 << 23  # Principal components come from the first 32 MiB of vectors: 28,000 of 300 dimensions.
_CUT_WORD_BYTES = 48  # word2vec cuts long words at a fixed length in bytes, even inside a character.


class Loaded(NamedTuple):
    """A table, and how many of the file's words are not in it."""

    table: WordTable
    n_rare: int  # They come after the first words, and were not asked for.
    n_repeated: int  # An earlier entry has the same word, and counts.
    n_broken: int  # Their writer cut them inside a character, so no text has them.


class _Selection:
    """Chooses the entries to keep, and gathers their words."""

    def __init__(self, file: VectorFile, wanted: Strings, n_first: int) -> None:
        self.words = Alphabet()
        self.n_rare = 0
        self.n_repeated = 0
        self.n_broken = 0
        self._file = file
        self._n_first = n_first
        self._wanted = Alphabet()
        self._wanted.add(wanted)
        self._wanted.add(in_lower_case(wanted))

    def __iter__(self) -> Iterator[Entries]:
        n_read = 0
        for entries in self._file.entries():
            is_kept = self._wanted.find(entries.words) >= 0
            is_kept[: max(self._n_first - n_read, 0)] = True
            n_read += len(is_kept)
            self.n_rare += int(np.count_nonzero(~is_kept))
            kept = entries.select(np.flatnonzero(is_kept))
            kept = kept.select(self._whole(kept))
            kept = kept.select(self._add(kept.words))
            if len(kept.places):
                yield kept

    def _whole(self, entries: Entries) -> Longs:
        """Which entries have words in UTF-8."""
        text = entries.words.data.data
        is_whole = np.ones(len(entries.places), bool)
        for entry, (start, end) in enumerate(zip(entries.words.starts.tolist(), entries.words.ends.tolist())):
            try:
                str(text[start:end], "utf-8")
            except UnicodeDecodeError as error:
                if error.start < _CUT_WORD_BYTES or error.end < end - start:
                    raise self._file.fault(entries, entry, "is not UTF-8; save the vectors as UTF-8") from None
                is_whole[entry] = False
                self.n_broken += 1
        return np.flatnonzero(is_whole)

    def _add(self, words: Strings) -> Longs:
        """Gather words, and say which are new."""
        n_known = len(self.words)
        ids, firsts = np.unique(self.words.add(words), return_index=True)
        new = firsts[ids >= n_known]
        self.n_repeated += len(words.starts) - len(new)
        return new


def _compressed(batches: Iterator[Floats], n_components: int) -> Iterator[Codes]:
    """The codes of each batch. Vectors that are short enough already keep their axes."""
    sample: list[Floats] = []
    n_values = 0
    while n_values < _SAMPLE_VALUES and (batch := next(batches, None)) is not None:
        sample.append(batch)
        n_values += batch.size
    if not sample or sample[0].shape[1] <= n_components:
        return map(codes_of, chain(sample, batches))
    n_sampled = _SAMPLE_VALUES // sample[0].shape[1]  # The same vectors, wherever the batches were cut.
    project = Projection(np.concatenate(sample)[:n_sampled], n_components)
    return (codes_of(project(batch)) for batch in chain(sample, batches))


def load_vectors(
    path: StrPath, wanted: Strings, workers: Workers, n_dimensions: int = 64, n_first: int = FIRST_WORDS
) -> Loaded:
    """The vectors of a file's first `n_first` words, and of the `wanted` words and their lower case wherever they are.

    The table has `n_dimensions`, or one more than the file if that is fewer. `workers` must be threads.
    """
    if not 2 <= n_dimensions <= MOST_TABLE_DIMENSIONS:
        raise OptionError(f"`n_dimensions` must be from 2 to {MOST_TABLE_DIMENSIONS:,}, not {n_dimensions!r}")
    if n_first < 1:
        raise OptionError(f"`n_first` must be 1 or more, not {n_first!r}")
    with opened(path) as source:
        file = VectorFile(source.read, display_name(path))
        selection = _Selection(file, wanted, n_first)
        codes = list(_compressed(workers.stream(file.vectors, selection), n_dimensions - 1))
    if not codes:
        raise InputError("has no whole word; save the vectors as UTF-8", file.name)
    table = WordTable(selection.words, np.concatenate(codes))
    return Loaded(table, selection.n_rare, selection.n_repeated, selection.n_broken)
