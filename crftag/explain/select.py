"""Find the tokens to explain in a file: its mistakes, or those on chosen lines."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np

from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take, unpack
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.explain.terms import Explainer, Explanation
from crftag.formats.rows import Rows
from crftag.formats.source import Block, display_name, read_blocks
from crftag.reading.reader import Reader


def _has_labels(reader: Reader, labels: Alphabet, block: Block) -> bool | None:
    """Whether the label column holds the model's labels; None if the block has no tokens."""
    if not len(reader.parse(block, labelled=False)):
        return None
    with suppress(InputError):
        return bool((labels.find(reader.parse(block, labelled=True).labels) >= 0).mean() >= 0.1)
    return False


def _explain(explainer: Explainer, rows: Rows, token: int) -> Explanation:
    return explainer.explain(token, unpack(take(rows.labels, [token]))[0] if len(rows.labels.starts) else None)


def explain_file(
    model: Model, path: StrPath, lines: Collection[int] = (), encoding: str = "utf-8"
) -> Iterator[Explanation]:
    """Explain the tokens on `lines`, or with none each mistake. Only the latter needs a label column."""
    decoder, reader, labels = Decoder(model), Reader(model.recipe, model.features), Alphabet(model.labels)
    name, waiting, labelled = display_name(path), set(lines), None
    for block in read_blocks([path], encoding):
        if labelled is None:
            labelled = _has_labels(reader, labels, block)
        if labelled is False and not lines:
            raise InputError("has no label column, so no mistakes; choose a token with --line N, or add labels", name)
        rows = reader.parse(block, bool(labelled))
        tokens = np.flatnonzero(np.isin(rows.line_numbers, list(waiting)))
        if len(tokens) or not lines:
            explainer = Explainer(decoder, rows, reader.encode(rows))
            waiting -= set(rows.line_numbers[tokens].tolist())
            for token in (tokens if lines else np.flatnonzero(labels.find(rows.labels) != explainer.labels)).tolist():
                yield _explain(explainer, rows, token)
        if lines and not waiting:
            return
    if labelled is None:
        raise InputError("has no sequences; give one token a line", name)
    if waiting:
        raise InputError("has no token; give --line the number of a token's line", name, min(waiting))
