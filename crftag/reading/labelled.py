"""Labelled files or lists as a corpus."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import UNKNOWN, Corpus
from crftag.containers.strings import pack, take
from crftag.features.recipe import Recipe
from crftag.formats.lists import labelled_rows
from crftag.formats.rows import Rows
from crftag.formats.source import read_blocks
from crftag.parallel.workers import Workers
from crftag.reading.reader import Reader, gather, read_corpus

Data = StrPath | Iterable[StrPath] | tuple[Iterable[Any], Iterable[Any]]
"""A path, several paths, or a pair of sequences and their labels."""


def paths_of(data: Any) -> list[StrPath] | None:
    """The paths that `data` names, or None if it is not paths."""
    paths = [data] if isinstance(data, (str, os.PathLike)) else data
    is_paths = isinstance(paths, (list, tuple)) and all(isinstance(path, (str, os.PathLike)) for path in paths)
    return list(paths) if is_paths else None


def rows_of_pair(data: Any) -> Iterator[Rows]:
    if not (isinstance(data, tuple) and len(data) == 2):
        raise InputError("labelled data is a path, a list of paths, or sequences and their labels")
    return labelled_rows(*data)


class CorpusReader:
    """Reads training data by a recipe, and then held-out data with the same features."""

    def __init__(self, recipe: Recipe, features: Alphabet, encoding: str, workers: Workers) -> None:
        self._reader = Reader(recipe, features, grow=True)
        self._encoding = encoding
        self._workers = workers

    @property
    def recipe(self) -> Recipe:
        """The recipe for the model to store. It is complete once the training data has been read."""
        return self._reader.recipe

    def _read(self, data: Data, reader: Reader, more: Iterable[Rows] = ()) -> Corpus:
        if (paths := paths_of(data)) is None:
            return gather(chain(rows_of_pair(data), more), reader)
        return read_corpus(paths, reader, self._encoding, self._workers, more)

    def _unlabelled(self, paths: list[StrPath]) -> Iterator[Rows]:
        for block in read_blocks(paths, self._encoding):
            rows = self._reader.parse(block, labelled=False)
            yield replace(rows, labels=take(pack([UNKNOWN]), np.zeros(len(rows), np.intp)))

    def read_training(self, data: Data, unlabelled: StrPath | Iterable[StrPath] | None = None) -> Corpus:
        """The training data. Its features are added to those of the model to be."""
        return self._read(data, self._reader, self._unlabelled(paths_of(unlabelled) or []))

    def read_held_out(self, data: Data) -> Corpus:
        """Labelled data with only the features that are known already."""
        return self._read(data, Reader(self.recipe, self._reader.features))
