"""From a block to its rows, by the layout that the block carries. Nothing here guesses."""

from dataclasses import replace

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take
from crftag.formats.blocks import Block
from crftag.formats.label_keys import value_of
from crftag.formats.layout import NO_COLUMN
from crftag.formats.rows import Rows, first_of
from crftag.formats.table import LAST
from crftag.kernels.arrays import Longs
from crftag.kernels.text.interning import Strings


def parse(block: Block) -> Rows:
    """A block's tokens, with their labels set apart or discarded."""
    rules = block.layout.rules
    rows = without_header(rules.cut(block))
    if block.first_line == 1:
        rows = replace(rows, document_lines=np.append(1, rows.document_lines))
    rows = _set_apart(rows)
    if rules.finish:
        rows = rules.finish(rows)
    return rows if block.lead_in is None else replace(rows, lead_in=block.lead_in)


def without_header(rows: Rows) -> Rows:
    """The rows without the header, which comes again where files were joined."""
    header = rows.layout.header
    if not rows.layout.header_line:
        return rows
    is_header = rows.line_numbers == rows.layout.header_line
    if len(header) > 1:  # A lone name may also be a token.
        repeats = rows.widths == len(header)
        for column, name in enumerate(header):
            if repeats.any():
                repeats &= Alphabet([name]).find(rows.field(column)) >= 0
        is_header |= repeats
    return rows.break_before(is_header).keep_rows(~is_header)


def _label_places(rows: Rows) -> Longs:
    """Where each row's label is in `rows.fields`, if the row has one."""
    if rows.layout.label_column == LAST:
        return rows.token_starts[1:] - 1
    return rows.token_starts[:-1] + rows.layout.label_column


def _set_apart(rows: Rows) -> Rows:
    """The rows with only the fields that features may use."""
    layout = rows.layout
    dropped = []
    if layout.labelled and len(rows.labels.starts) != len(rows):  # Some formats set them apart as they cut.
        rows = replace(rows, labels=_labels(rows))
        dropped.append(_label_places(rows))
    elif layout.unwanted_label_width:
        places = _label_places(rows)[rows.widths >= layout.unwanted_label_width]
        if layout.unwanted_labels:
            places = places[Alphabet(layout.unwanted_labels).find(take(rows.fields, places)) >= 0]
        dropped.append(places)
    if layout.sequence_column != NO_COLUMN:
        if (token := first_of(rows.widths <= layout.sequence_column)) is not None:
            raise rows.error(f"has no column {layout.sequence_column}; check `sequence_column`, counted from 0", token)
        dropped.append(rows.token_starts[:-1] + layout.sequence_column)
    return rows.drop_fields(np.concatenate(dropped)) if dropped else rows


def _labels(rows: Rows) -> Strings:
    layout = rows.layout
    labels = rows.field(layout.label_column)
    missing = labels.starts == labels.ends
    if layout.rules.has_columns:
        missing |= rows.widths == 1
    if (token := first_of(missing)) is not None:
        remedy = "put a label on each line" + (", or check `label_column`" if layout.rules.has_columns else "")
        raise rows.error(f"the label column is missing or empty; {remedy}", token)
    if not layout.label_key:
        return labels
    distinct = Alphabet()
    numbers = distinct.add(labels)
    return take(
        pack([value_of(text, layout.label_key) or layout.missing_label for text in distinct.to_list()]), numbers
    )
