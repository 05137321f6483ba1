"""CoNLL-U, the format of Universal Dependencies."""

from dataclasses import replace

import numpy as np

from crftag.formats.rows import Rows, cut_at_tabs, holding, starting_with
from crftag.formats.source import Block

COLUMNS = 10
FORM, UPOS = 1, 3


def parse(block: Block, label_column: int) -> Rows:
    """The words, without comments, multiword ranges and empty nodes. The label column is always there."""
    rows = cut_at_tabs(block)
    rows = rows.select(~starting_with(rows.lines, b"#"))
    ids = rows.field(0)
    numbered = (ids.data[ids.starts] >= ord("0")) & (ids.data[ids.starts] <= ord("9"))
    for t in np.flatnonzero((rows.widths != COLUMNS) | ~numbered)[:1]:
        raise rows.error(
            f"is not CoNLL-U, which has {COLUMNS} tab-separated columns and a number in the first;"
            " give --format conll or mallet",
            t,
        )
    rows = rows.select(~(holding(ids, "-") | holding(ids, ".")))
    return replace(rows, labels=rows.field(label_column)).without(rows.token_starts[:-1] + label_column)
