"""CoNLL columns: one token a line, with comments and document breaks between."""

import re
from dataclasses import replace

import numpy as np

from crftag.containers.strings import take, unpack
from crftag.formats.rows import Rows, cut, cut_at_tabs, holding, starting_with
from crftag.formats.source import Block
from crftag.kernels.arrays import Flags, Longs, offsets_of, ranges
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import RUNS

SPAN_LABEL = re.compile(r"O|[BIESLU]-\S+")

_DOCUMENT = b"-DOCSTART-"
_METADATA = re.compile(r"\s*#( *\S+ += | *new(doc|par)\b|(begin|end) document)")


def ragged(rows: Rows) -> Flags:
    """Which rows have another number of fields than the first of their sequence."""
    differs: Flags = rows.widths != rows.widths[rows.sequence_starts[rows.sequences]]
    return differs


def _is_comment(line: str, neighbour: str | None) -> bool:
    """Whether a line that starts with # is a comment, by a token line of its sequence, if there is one."""
    fields, beside = line.split(), (neighbour or "").split()
    if _METADATA.match(line):
        return True
    if "\t" in line.strip():
        return line.startswith("# ") and "\t" not in (neighbour or "\t")
    if len(fields) == 1 and (line.strip() != "#" or len(beside) <= 1):
        return False
    if SPAN_LABEL.fullmatch(fields[-1]) and len(beside) in (0, len(fields)):
        return False
    if neighbour is None:
        return fields[-1] != fields[-1].upper() or len(fields) > 4
    return len(fields) != len(beside) or (fields[0] == "#" and bool(SPAN_LABEL.fullmatch(beside[-1])))


def _tokens(rows: Rows, hashed: Flags, breaks: Flags) -> Flags:
    """Which rows are neither comments nor document breaks."""
    plain, sequences = ~(hashed | breaks), rows.sequences
    if not hashed.any():
        return plain
    neighbours = np.full(len(rows.sequence_starts), -1)
    neighbours[sequences[plain]] = np.flatnonzero(plain)
    doubtful = np.flatnonzero(hashed)
    beside = neighbours[sequences[doubtful]]
    lines = zip(unpack(take(rows.lines, doubtful)), unpack(take(rows.lines, beside)), (beside >= 0).tolist())
    plain[doubtful] = [not _is_comment(line, other if found else None) for line, other, found in lines]
    return plain


def _recut(spaced: Rows, tabbed: Rows) -> Rows:
    """Cut a sequence at tabs alone where only that gives even columns, because a token is empty or has spaces."""
    sequences = spaced.sequences

    def anywhere(flags: Flags) -> Flags:
        return (np.bincount(sequences, flags) > 0)[sequences]

    usual = np.bincount(spaced.widths).argmax()
    odd = anywhere(ragged(spaced)) | ((spaced.widths != usual) & (tabbed.widths == usual))
    chosen = (odd | starting_with(spaced.lines, b"\t") & (spaced.widths == 1)) & ~anywhere(ragged(tabbed))
    chosen = ~anywhere(~chosen | (tabbed.widths == 1))
    widths = np.where(chosen, tabbed.widths, spaced.widths)
    places = ranges(
        np.where(chosen, tabbed.token_starts[:-1] + spaced.token_starts[-1], spaced.token_starts[:-1]), widths
    )
    starts, ends = (np.concatenate(pair)[places] for pair in zip(spaced.fields[1:], tabbed.fields[1:]))
    return replace(spaced, fields=Strings(spaced.fields.data, starts, ends), token_starts=offsets_of(widths))


def _broken_at(rows: Rows, breaks: Longs) -> Rows:
    """A document break ends a sequence even without a blank line."""
    starts = np.zeros(len(rows) + 1, bool)
    starts[rows.sequence_starts] = starts[breaks] = True
    return replace(rows, sequence_starts=np.flatnonzero(starts))


def parse(block: Block) -> Rows:
    """The token rows, with all their columns as fields."""
    rows = cut(block, RUNS, labelled=False)
    firsts = rows.field(0)
    breaks = starting_with(firsts, _DOCUMENT) & (firsts.ends - firsts.starts == len(_DOCUMENT))
    rows = _broken_at(rows, np.flatnonzero(breaks))
    tokens = _tokens(rows, starting_with(firsts, b"#"), breaks)
    spaced = rows.select(tokens)
    if len(spaced) and (spaced.widths.min() == 1 or np.ptp(spaced.widths)) and holding(spaced.lines, "\t").any():
        return _recut(spaced, replace(cut_at_tabs(block), sequence_starts=rows.sequence_starts).select(tokens))
    return spaced


def set_label_apart(rows: Rows, labelled: bool, label_column: int, trained_columns: int) -> Rows:
    """The rows without their label column. Unless `labelled`, rows narrower than in training have none."""
    widths = rows.widths
    places = rows.token_starts[:-1] + (widths - 1 if label_column < 0 else label_column)
    present = widths > max(label_column, 0 if label_column > 0 else 1)
    if labelled:
        for t in np.flatnonzero(~present)[:1]:
            raise rows.error("the label column is missing; put a label on each line, or check --label-column", t)
        return replace(rows, labels=take(rows.fields, places)).without(places)
    if trained_columns:
        return rows.without(places[present & (widths >= trained_columns)])
    return rows if label_column < 0 else rows.without(places[present])
