"""Lines of features, cut as Mallet cuts them: at each single space, so that a field may be empty or hold a tab."""

from dataclasses import replace

import numpy as np

from crftag.formats.rows import Rows, cut, holding
from crftag.formats.source import Block
from crftag.kernels.text.scan import SPACE, SPACES, TAB


def parse(block: Block, labelled: bool, keep_tabs: bool) -> Rows:
    """Unless `keep_tabs`, tabs separate the fields of a sequence that has no space between fields.

    Each sequence decides for itself, so a pipe is answered at once, and the cuts between blocks do not matter.
    """
    rows = cut(block, SPACES, labelled)
    if keep_tabs or not len(rows):
        return rows
    spaced = np.logical_or.reduceat(rows.widths + labelled > 1, rows.sequence_starts[:-1])
    tabbed = holding(rows.lines, "\t") & ~spaced[rows.sequences]
    if not tabbed.any():
        return rows
    data = block.data.copy()
    tabs = np.flatnonzero(data[: block.size] == TAB)
    lines = np.searchsorted(rows.lines.starts, tabs, side="right") - 1
    data[tabs[(lines >= 0) & tabbed[lines]]] = SPACE
    return replace(cut(block._replace(data=data), SPACES, labelled), lines=rows.lines, block=block)
