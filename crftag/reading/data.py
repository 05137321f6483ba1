"""Data as the API takes it, paths or lists, as the same rows."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.formats import lists
from crftag.formats.parsing import parse
from crftag.formats.rows import Rows
from crftag.formats.source import display_name
from crftag.parallel.workers import Workers
from crftag.reading.reader import Labels, Reader

Result = TypeVar("Result")

Data = StrPath | Iterable[StrPath] | tuple[Iterable[Any], ...]
"""A path, several paths, or a tuple: sequences, their labels and perhaps their documents."""
Unlabelled = StrPath | Iterable[StrPath] | Iterable[Iterable[lists.Token]]
"""A path, several paths, or sequences."""


def _is_path(item: object) -> bool:
    return isinstance(item, (str, os.PathLike))


def _items(data: Any) -> list[Any]:
    """The paths or other items that `data` holds. A generator is drawn only once."""
    if _is_path(data):
        return [data]
    if not isinstance(data, Iterable):
        raise InputError(f"data is a path, a list of paths, or sequences, not {type(data).__name__}")
    return list(data)


class Labelled:
    """Labelled data: either `paths`, or lists."""

    def __init__(self, data: Data) -> None:
        items = _items(data)
        is_paths = all(map(_is_path, items))
        if not (is_paths or (isinstance(data, tuple) and len(items) in (2, 3))):
            raise InputError("labelled data is a path, a list of paths, or sequences and their labels")
        self.paths: list[StrPath] = items if is_paths else []
        self.has_label_column = is_paths
        """Whether the labels were taken from a column, which may prove to hold something else."""
        self._lists = None if is_paths else items
        self.name = ", ".join(map(display_name, self.paths)) or "the data"

    def map(self, function: Callable[[Rows], Result], reader: Reader, workers: Workers) -> Iterator[Result]:
        """`function` of each part's rows, in order and on all the workers."""
        if self._lists:
            sequences, labels, *documents = self._lists
            parts = lists.labelled_rows(sequences, labels, reader.layout_of_lists(), *documents)
            return workers.stream(function, parts)
        return workers.stream(lambda block: function(parse(block)), reader.blocks(self.paths, Labels.REQUIRED))

    def rows(self, reader: Reader, workers: Workers) -> Iterator[Rows]:
        return self.map(lambda rows: rows, reader, workers)


def no_sequences(name: str) -> InputError:
    return InputError("has no sequences; give one token a line, with its label", name)


def unlabelled_rows(data: Unlabelled, reader: Reader) -> Iterator[Rows]:
    items = _items(data)
    if all(map(_is_path, items)):
        return map(parse, reader.blocks(items, Labels.UNWANTED))
    sequences = list(filter(None, lists.as_lists(items, "tokens")))
    layout = reader.layout_of_lists()
    return (lists.rows_of(sequences[batch], layout, first=batch.start) for batch in lists.batches(sequences))
