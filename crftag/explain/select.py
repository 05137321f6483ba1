"""Find the tokens to explain in a file: its mistakes, or those on chosen lines."""

from collections.abc import Collection, Iterator

import numpy as np

from crftag.annotations.data import Annotated, for_columns, with_annotations
from crftag.annotations.target import Target
from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take, unpack
from crftag.crf.model import Model
from crftag.explain.explanation import Explanation
from crftag.explain.terms import Explainer
from crftag.formats.layout import LayoutOptions
from crftag.formats.parsing import parse
from crftag.formats.rows import Rows
from crftag.formats.source import display_name
from crftag.parallel.workers import Workers
from crftag.prediction.pipeline import Pipeline, reader_for
from crftag.reading.data import Labelled
from crftag.reading.label_checks import LEAST_SHARED
from crftag.reading.reader import Labels


def _rows(model: Model, path: StrPath, options: LayoutOptions, encoding: str) -> Iterator[Rows]:
    reader = reader_for(model, for_columns(options), encoding)
    target = Target(model.recipe, model)
    data = with_annotations(Labelled(path), options, encoding, target, notice=options.format is None)
    if isinstance(data, Annotated):
        return data.rows(reader, Workers(1))
    return map(parse, reader.blocks([path], Labels.IF_PRESENT))


def explain_file(
    model: Model, path: StrPath, options: LayoutOptions, lines: Collection[int] = (), encoding: str = "utf-8"
) -> Iterator[Explanation]:
    """Explain the tokens on `lines`, or with none each mistake. Only the latter needs a label column."""
    pipeline = Pipeline(model)
    labels = Alphabet(pipeline.labels)
    name = display_name(path)
    waiting = set(lines)
    has_gold = None  # A label column may hold placeholders.
    for rows in _rows(model, path, options, encoding):
        if not len(rows):
            continue
        gold = labels.find(rows.labels)
        if has_gold is None:
            has_gold = rows.layout.labelled and (gold >= 0).mean() >= LEAST_SHARED
        if not (has_gold or lines):
            raise InputError("has no label column, so no mistakes; choose a token with `line`, or add labels", name)
        chosen = np.flatnonzero(np.isin(rows.line_numbers, list(waiting)))
        if lines and not len(chosen):
            continue
        found = pipeline.predict(rows)
        explainer = Explainer(pipeline.decoder, rows, found)
        waiting -= set(rows.line_numbers[chosen].tolist())
        tokens = chosen if lines else np.flatnonzero(gold != found.labels)
        yield from explainer.explain(tokens, unpack(take(rows.labels, tokens)) if has_gold else [None] * len(tokens))
        if lines and not waiting:
            return
    if has_gold is None:
        raise InputError("has no sequences; give one token a line", name)
    if waiting:
        raise InputError("has no token; give `line` the number of a token's line", name, min(waiting))
