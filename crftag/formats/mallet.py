"""Mallet's format: any number of features on a line, and then the label."""

import re
from dataclasses import replace

import numpy as np

from crftag.base.errors import InputError
from crftag.formats.blocks import Block
from crftag.formats.layout import Layout
from crftag.formats.rows import Rows, cut_lines
from crftag.formats.table import Format
from crftag.formats.writers import append_fields
from crftag.kernels.text.scan import RUNS, SPACE, SPACES, TAB

_SPACE_BEFORE_FIELD = re.compile(rb" [\t\v\f]*+\S")
_TAB_BEFORE_FIELD = re.compile(rb"\t[ \v\f]*+\S")


def settle(head: Block) -> Layout:
    """Mallet itself cuts only at spaces. A file that has tabs between its fields, and no spaces, is cut at tabs."""
    lines = head.to_bytes()
    if head.layout.mallet_splitting and _TAB_BEFORE_FIELD.search(lines) and not _SPACE_BEFORE_FIELD.search(lines):
        return replace(head.layout, separator="\t")
    return head.layout


def cut(block: Block) -> Rows:
    """With `mallet_splitting`, each single space ends a field, which may therefore be empty or hold a tab."""
    layout = block.layout
    if not layout.mallet_splitting:
        return cut_lines(block, RUNS, layout.labelled)
    if layout.separator != "\t":
        return cut_lines(block, SPACES, layout.labelled)
    lines = block.to_bytes()
    if space := _SPACE_BEFORE_FIELD.search(lines):
        line = block.first_line + len(lines[: space.start() + 1].splitlines()) - 1
        raise InputError("has a space, but earlier lines are tab-separated; use one separator", block.name, line)
    spaced = block._replace(data=np.where(block.data == TAB, np.uint8(SPACE), block.data))
    rows = cut_lines(spaced, SPACES, layout.labelled)
    return replace(rows, lines=rows.lines._replace(data=block.data), block=block)


FORMAT = Format(cut, append_fields, settle)
