"""CRFsuite's format: a label, then tab-separated attributes, each `name` or `name:value`."""

from dataclasses import replace
from functools import partial

import numpy as np

from crftag.base import limits
from crftag.base.errors import quote
from crftag.containers.strings import take, unpack
from crftag.formats.blocks import Block
from crftag.formats.rows import Rows, cut_at_tabs, first_of, holding, starting_with
from crftag.formats.table import Format
from crftag.formats.writers import append_fields
from crftag.kernels.arrays import Floats
from crftag.kernels.text.crfsuite_values import split_values
from crftag.kernels.text.interning import Strings

WEIGHT = b"@weight:"
"""A line `@weight:2` makes its sequence count twice."""


def _split(fields: Strings) -> tuple[Strings, Strings, Floats]:
    """Each field with its escapes undone; its name; and its value, which is NaN if it is not a number."""
    whole = Strings(fields.data.copy(), fields.starts, fields.ends.copy())
    names = whole._replace(ends=np.empty_like(whole.ends))
    values = np.empty(len(whole.ends), np.float32)
    split_values(whole, names.ends, values)
    return whole, names, values


def cut(block: Block) -> Rows:
    rows = cut_at_tabs(block)
    declares = starting_with(rows.lines, WEIGHT) & (rows.widths == 1)
    if (token := first_of((rows.widths == 1) & holding(rows.lines, " ") & holding(rows.field(0), " "))) is not None:
        raise rows.error('has spaces where the crfsuite format has tabs; give `format="mallet"`', token)
    if not declares.any():
        return rows
    _, _, given = _split(take(rows.field(0), declares))
    if (bad := first_of(~((given >= 0) & (given <= limits.VALUE)))) is not None:
        cause = f"a sequence's weight must be a number from 0 to {limits.VALUE:g}; write it as @weight:2"
        raise rows.error(cause, int(np.flatnonzero(declares)[bad]))
    has_tokens = np.bincount(rows.sequences, ~declares) > 0
    if (token := first_of(~has_tokens[rows.sequences])) is not None:
        raise rows.error("this weight has no sequence; remove the blank line after it", token)
    weights = np.ones(len(rows.sequence_starts) - 1, np.float32)
    weights[rows.sequences[declares]] = given
    return replace(rows, sequence_weights=weights).keep_rows(~declares)


def finish(rows: Rows) -> Rows:
    """Split attributes into names and values. Empty ones are padding."""
    rows = rows.keep_fields(rows.fields.ends > rows.fields.starts)
    _, names, values = _split(rows.fields)
    if (place := first_of(~(np.abs(values) <= limits.VALUE))) is not None:
        attribute = quote(unpack(take(rows.fields, [place]))[0])
        cause = f"{attribute} needs a number up to {limits.VALUE:g} after its colon; write \\: for a colon in a name"
        raise rows.error(cause, rows.token_with(place))
    labels, _, _ = _split(rows.labels)
    return replace(rows, fields=names, labels=labels, values=values if (values != 1).any() else None)


FORMAT = Format(
    cut,
    partial(append_fields, separator="\t"),
    finish=finish,
    token_column=1,
    label_column=0,
    recipe={"count_repeats": True},
)
