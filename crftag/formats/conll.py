"""CoNLL columns: one token a line, with comments and document breaks between.

A file has one number of columns and one separator, tabs or any white space, which its first lines settle. A line that
the other separator cuts into that number is cut by the other, so files that mix the two are read as they are meant.
"""

import re
from dataclasses import replace

import numpy as np

from crftag.base.errors import warn
from crftag.containers.spans import is_span_label
from crftag.containers.strings import take, unpack
from crftag.formats.blocks import Block
from crftag.formats.layout import NO_COLUMN, Layout
from crftag.formats.rows import Rows, cut_at_tabs, cut_lines, equal_to, first_of, holding, starting_with
from crftag.formats.table import Format
from crftag.formats.writers import append_fields
from crftag.kernels.arrays import Flags, Longs, offsets_of, ranges
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import RUNS

DOCUMENT_START = b"-DOCSTART-"
BOUNDARY = b"-X-"
"""conlleval ends a sequence at a line of these."""

_DOCUMENT_COMMENT = re.compile(r"\s*# *(newdoc\b|begin document)")
_USUAL_COMMENT = re.compile(r"\s*# *((newdoc|newpar|(begin|end) document)\b|(\w*id|text\w*|global\.\w+) += )")
_KEY_AND_VALUE = re.compile(r"# *\S+ += ")
_SPAN_COLUMNS = 64  # How many of the last columns are searched for span labels.


def _commonest_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have another. Of equally common ones, the first."""
    counts = np.bincount(rows.widths)[rows.widths]
    return int(rows.widths[counts.argmax()]), len(rows) - int(counts.max())


def _holds_spans(column: Strings) -> bool:
    """Whether every row has a span label here, except perhaps the first, which may be a header."""
    labels = unpack(column)
    distinct = set(labels[1:] or labels)
    return all(map(is_span_label, distinct))


def _tabs_separate(spaced: Rows, tabbed: Rows, trained_columns: int) -> bool:
    """Whether only tabs separate the columns of these lines, which are given cut at white space and at tabs."""
    spaced_width, spaced_misfits = _commonest_width(spaced)
    tabbed_width, tabbed_misfits = _commonest_width(tabbed)
    if tabbed_width == 1 or (spaced_width, spaced_misfits) == (tabbed_width, tabbed_misfits):
        return tabbed_width > 1
    if spaced_misfits != tabbed_misfits:
        return tabbed_misfits < spaced_misfits
    if trained_columns in (spaced_width, tabbed_width):
        return trained_columns == tabbed_width
    # Every line has as many spaces, as in `a DT<TAB>O` or `Ana<TAB>B-Person Name`. Go by which has the labels last.
    return tabbed_width > spaced_width or (not _holds_spans(spaced.field(-1)) and _holds_spans(tabbed.field(-1)))


def settle(head: Block) -> Layout:
    """The columns of the lines that are surely tokens. `n_columns` comes in as that of the model's training data."""
    spaced = cut_lines(head, RUNS)
    firsts = spaced.field(0)
    tokens = ~(equal_to(firsts, DOCUMENT_START) | equal_to(firsts, BOUNDARY))
    hashed = starting_with(firsts, b"#")
    if (tokens & ~hashed).any():
        tokens &= ~hashed
    elif (tokens & (spaced.widths > 1)).any():  # Only hashtags, or a # with a span label, can show the layout.
        tokens &= ~equal_to(firsts, b"#") | np.array(list(map(is_span_label, unpack(spaced.field(-1)))), bool)
        tokens &= np.array([not _USUAL_COMMENT.match(line) for line in unpack(spaced.lines)], bool)
    if not tokens.any():
        return replace(head.layout, n_columns=0)
    rows = spaced.keep_rows(tokens)
    tabbed = cut_at_tabs(head).keep_rows(tokens) if holding(rows.lines, "\t").any() else None
    by_tabs = tabbed is not None and _tabs_separate(rows, tabbed, head.layout.n_columns)
    if tabbed is not None and by_tabs:
        rows = tabbed
    n_columns, _ = _commonest_width(rows)
    final_labels = [*unpack(rows.field(-1)), *unpack(rows.field(-2))] if head.layout.holds_predictions else []
    rows = rows.keep_rows(rows.widths == n_columns)
    searched = range(n_columns - 1, max(0, n_columns - _SPAN_COLUMNS), -1)
    return replace(
        head.layout,
        separator="\t" if by_tabs else "",
        n_columns=n_columns,
        final_labels=frozenset(final_labels),
        numbered=all(field.isdigit() for field in unpack(rows.field(0))),
        comment_test_column=next((column for column in searched if _holds_spans(rows.field(column))), NO_COLUMN),
    )


def _mixed(usual: Rows, other: Rows, takes_other: Flags) -> Rows:
    """The rows of `usual`, but with the fields of `other`, another cut of the same lines, where flagged."""
    widths = np.where(takes_other, other.widths, usual.widths)
    firsts = np.where(takes_other, other.token_starts[:-1] + usual.token_starts[-1], usual.token_starts[:-1])
    places = ranges(firsts, widths)
    starts = np.concatenate([usual.fields.starts, other.fields.starts])[places]
    ends = np.concatenate([usual.fields.ends, other.fields.ends])[places]
    return replace(usual, fields=Strings(usual.fields.data, starts, ends), token_starts=offsets_of(widths))


def _cut_fields(block: Block) -> Rows:
    """Every line, cut by the file's separator or, if only that gives the file's columns, by the other."""
    n_columns = block.layout.n_columns
    by_tabs = block.layout.separator == "\t"
    rows = cut_at_tabs(block) if by_tabs else cut_lines(block, RUNS)
    misfits = rows.widths != n_columns
    if not misfits.any():
        return rows
    has_tab = holding(rows.lines, "\t")
    if by_tabs:
        spaced = cut_lines(block, RUNS)
        return _mixed(rows, spaced, misfits & ((spaced.widths == n_columns) | ~has_tab))
    if not (misfits & has_tab).any():
        return rows
    tabbed = cut_at_tabs(block)
    # Or a whole sequence has other columns than the file, and only tabs cut it evenly.
    only_tabs_even = _in_uneven_sequence(rows) & ~_in_uneven_sequence(tabbed)
    return _mixed(rows, tabbed, has_tab & ((misfits & (tabbed.widths == n_columns)) | only_tabs_even))


def _in_uneven_sequence(rows: Rows) -> Flags:
    differs = rows.widths != rows.widths[rows.sequence_starts[rows.sequences]]
    uneven: Flags = np.bincount(rows.sequences, differs) > 0
    return uneven[rows.sequences]


def _expected_widths(rows: Rows, sure_tokens: Flags) -> Longs:
    """The columns that each row should have: the file's, unless no token of its sequence has that many.

    So files of different widths may be joined, but a sequence must agree with itself.
    """
    expected = np.full(len(rows.sequence_starts) - 1, rows.layout.n_columns)
    last_to_first = np.flatnonzero(sure_tokens)[::-1]
    expected[rows.sequences[last_to_first]] = rows.widths[last_to_first]
    expected[rows.sequences[sure_tokens & (rows.widths == rows.layout.n_columns)]] = rows.layout.n_columns
    widths: Longs = expected[rows.sequences]
    return widths


def _may_be_label(field: str) -> bool:
    """Whether a field fits among span labels: as one, as a choice of them, or as the `?` of an open one."""
    return field == "?" or all(map(is_span_label, field.split("|")))


def _is_comment(line: str, fields: list[str], fits: bool, layout: Layout) -> bool:
    """Whether a line that starts with # is a comment, given whether it has as many fields as its neighbours."""
    if layout.holds_predictions and all(field in layout.final_labels or is_span_label(field) for field in fields[-2:]):
        return False
    bare_hash = fields[0].split(" ")[0] == "#"
    if not fits:  # A hashtag that lacks a column is a token, and a fault.
        return bare_hash or not (len(line.split()) == 1 or is_span_label(fields[-1]))
    if layout.numbered and layout.token_column > 0:
        return True
    if layout.separator == "\t" and "\t" not in line and len(fields) > 1:
        return bare_hash and not is_span_label(fields[-1])
    test_column = layout.comment_test_column
    return bare_hash and 0 <= test_column < len(fields) and not _may_be_label(fields[test_column])


def _comments(rows: Rows, hashed: Flags, expected_widths: Longs, after_token: Flags) -> Flags:
    """Which of the `hashed` rows are comments."""
    comments = np.zeros(len(rows), bool)
    doubted = False
    for row, line in zip(np.flatnonzero(hashed).tolist(), unpack(take(rows.lines, hashed))):
        if _USUAL_COMMENT.match(line):
            comments[row] = True
            continue
        fields = rows.fields_of(row)
        comments[row] = _is_comment(line, fields, len(fields) == expected_widths[row], rows.layout)
        if not (comments[row] or after_token[row]) and _KEY_AND_VALUE.match(line):
            comments[row] = True
            if not doubted:
                doubted = True
                doubt = "this line is taken for a comment; if it is a token, put a space before its #"
                warn(rows.error(doubt, row))
    return comments


def cut(block: Block) -> Rows:
    """The token rows. Comments and document breaks are not among them."""
    rows = _cut_fields(block)
    firsts = rows.field(0)
    breaks = starting_with(firsts, DOCUMENT_START)
    if breaks.any():
        words = [first.split()[0] for first in unpack(take(firsts, breaks))]
        breaks[breaks] = [word.encode() == DOCUMENT_START for word in words]
    boundaries = equal_to(firsts, BOUNDARY)
    if boundaries.any():
        boundaries &= equal_to(rows.field(-1), BOUNDARY)
    hashed = starting_with(firsts, b"#")
    tokens = ~(hashed | breaks | boundaries)
    if tokens.all() and (rows.widths == rows.layout.n_columns).all():
        return rows
    rows = rows.break_before(breaks | boundaries)
    expected_widths = _expected_widths(rows, tokens)
    if hashed.any():
        tokens_so_far = np.cumsum(tokens)
        after_token = tokens_so_far > (tokens_so_far - tokens)[rows.sequence_starts[rows.sequences]]
        tokens |= hashed & ~_comments(rows, hashed, expected_widths, after_token)
        breaks[hashed] = [bool(_DOCUMENT_COMMENT.match(line)) for line in unpack(take(rows.lines, hashed))]
    uneven = tokens & (rows.widths != expected_widths) & (expected_widths > 0)
    if not rows.layout.holds_predictions and (row := first_of(uneven)) is not None:
        cause = f"the number of columns changes from {expected_widths[row]} to {rows.widths[row]}"
        remedy = "give every line the same, with tabs between them if a token holds a space"
        raise rows.error(f'{cause}; {remedy}, or `format="mallet"` for lists of features', row)
    return replace(rows, document_lines=rows.line_numbers[breaks]).keep_rows(tokens)


FORMAT = Format(cut, append_fields, settle, has_columns=True)
