"""Labelled data that may be annotations. Their readers are loaded only if it is."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from crftag.annotations.target import Target
from crftag.base.errors import InputError, ModelError, OptionError
from crftag.base.files import StrPath
from crftag.formats.foreign import is_brat, is_json
from crftag.formats.layout import LayoutOptions
from crftag.formats.rows import Rows
from crftag.formats.source import STDIN, Chunk, chunks_of, opened
from crftag.formats.table import SPANS
from crftag.parallel.workers import Workers
from crftag.reading.data import Labelled, Result
from crftag.reading.reader import Reader

_START = 1 << 16  # Bytes that hold the first key of a JSON file, or the first text of spaCy's pairs.


def for_columns(options: LayoutOptions) -> LayoutOptions:
    """The options for a reader of one token a line. Annotations become rows of a token and its label."""
    if options.format != SPANS:
        return options
    given = [*options.columns]
    if options.label_key:
        given.append("label_key")
    if options.labelled is False:
        given.append("labelled")
    if given:
        raise OptionError(f"`{given[0]}` does not apply to the {SPANS} format; leave it out")
    return replace(options, format="conll")


def _shows_annotations(path: StrPath, encoding: str) -> bool:
    """Whether a path is brat's, or a file of JSON. A pipe cannot be looked into and then read."""
    if path == STDIN:
        return False
    if is_brat(os.fspath(path)):
        return True
    if os.path.isfile(path):
        with suppress(InputError), opened(path) as source:  # Whoever reads the file reports a fault.
            return is_json(next(chunks_of(source, encoding, _START), Chunk("")).text)
    return False


class Annotated(Labelled):
    """Files of which some are annotations, which are those in `annotated`."""

    def __init__(self, paths: list[StrPath], annotated: list[StrPath], encoding: str, target: Target) -> None:
        if not target.recipe.needs_only_words:
            cause = "the model's features need more than the token, which is all that annotated text has"
            raise ModelError(f'{cause}; train a new one with `features="ner"`')
        super().__init__(paths)
        self.has_label_column = False
        self._annotated = set(annotated)
        self._encoding = encoding
        self._target = target

    def map(self, function: Callable[[Rows], Result], reader: Reader, workers: Workers) -> Iterator[Result]:
        from crftag.annotations.reader import read_rows

        for are_annotated, paths in groupby(self.paths, self._annotated.__contains__):
            if are_annotated:
                parts = (rows for path in paths for rows in read_rows(path, self._encoding, self._target))
                yield from workers.stream(function, parts)
            else:
                yield from Labelled(list(paths)).map(function, reader, workers)


def with_annotations(data: Labelled, options: LayoutOptions, encoding: str, target: Target, notice: bool) -> Labelled:
    """The data, with its files read as annotations if the format says so or, if `notice`, if they show it."""
    if options.format == SPANS:
        annotated = data.paths
    elif notice and target.recipe.needs_only_words:
        annotated = [path for path in data.paths if _shows_annotations(path, encoding)]
    else:
        annotated = []
    return Annotated(data.paths, annotated, encoding, target) if annotated else data
