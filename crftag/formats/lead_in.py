"""Lead-ins: the sequences just before a block or passage, which travel with it so that any worker has its context."""

from dataclasses import replace

import numpy as np

from crftag.containers.printing import joined
from crftag.containers.strings import take
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Floats
from crftag.kernels.text.interning import Strings


def from_sequence(rows: Rows, first: int) -> Rows:
    """The sequences from `first` on, with only what features need."""
    if not first:
        return rows
    token = rows.sequence_starts[first]
    field = rows.token_starts[token]
    return Rows(
        name=rows.name,
        layout=rows.layout,
        fields=take(rows.fields, slice(field, None)),
        token_starts=rows.token_starts[token:] - field,
        sequence_starts=rows.sequence_starts[first:] - token,
        line_numbers=rows.line_numbers[token:],
        values=None if rows.values is None else rows.values[field:],
    )


def _values(rows: Rows) -> Floats:
    return np.ones(len(rows.fields.starts), np.float32) if rows.values is None else rows.values


def with_lead_in(rows: Rows) -> Rows:
    """The lead-in and then the rows, as one, with only what features need. The lead-in takes line 0."""
    lead_in = rows.lead_in
    if lead_in is None:
        return rows
    shift = np.uint32(len(lead_in.fields.data))
    fields = Strings(
        np.concatenate([lead_in.fields.data, rows.fields.data]),
        np.concatenate([lead_in.fields.starts, rows.fields.starts + shift]),
        np.concatenate([lead_in.fields.ends, rows.fields.ends + shift]),
    )
    has_values = lead_in.values is not None or rows.values is not None
    return Rows(
        name=rows.name,
        layout=rows.layout,
        fields=fields,
        token_starts=np.concatenate([lead_in.token_starts[:-1], rows.token_starts + lead_in.token_starts[-1]]),
        sequence_starts=np.concatenate([lead_in.sequence_starts[:-1], rows.sequence_starts + len(lead_in)]),
        line_numbers=np.concatenate([np.zeros(len(lead_in), np.int64), rows.line_numbers]),
        values=np.concatenate([_values(lead_in), _values(rows)]) if has_values else None,
        document_lines=rows.document_lines,
    )


def lead_in_after(rows: Rows, n_tokens: int) -> Rows | None:
    """The lead-in of what follows these rows: the whole sequences of the last document in the last `n_tokens`."""
    whole = with_lead_in(rows)
    first = max(np.searchsorted(whole.sequence_starts, len(whole) - n_tokens), whole.document_breaks.max(initial=0))
    last = from_sequence(whole, int(first))
    if not len(last):
        return None
    own_text = joined(last.fields)  # A copy, so that the block's bytes can go.
    return replace(last, fields=own_text, block=None, locate=None)
