"""A first row that names the columns, and the columns that its names stand for."""

import re
from dataclasses import replace

from crftag.base.errors import quote
from crftag.containers.spans import is_span_label
from crftag.containers.strings import unpack
from crftag.formats.layout import NO_COLUMN, Layout, LayoutOptions, check_distinct
from crftag.formats.rows import Rows
from crftag.formats.table import LAST


def _any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_TOKEN = _any_case(r"(word|token|form)s?")
_TEXT = _any_case(r"texts?")  # The token only if no other column is, since it may hold the whole sentence.
_LABEL = _any_case(r"((ner?|entity|bio|iob|gold|true)[ _-]?)?(label|tag)s?|ner|entity|bio|iob|gold|true|class|y_true")
_SEQUENCE = _any_case(r"(sentence|sent|sequence|seq)[ _-]?(#|id|idx|index|no|nr|num|number)?")
_PREDICTED = _any_case(r"(y_)?pred(icted|iction)?s?([ _-]?(label|tag)s?)?")
_OTHER = _any_case(r"[ux]?pos([ _-]?tags?)?|lemma|id|index")

_NAMES_SHOWN = 12
_TITLE_ROWS = 10  # The most rows above a header that are looked for.


def _columns_named(pattern: re.Pattern[str], names: list[str]) -> list[int]:
    return [column for column, name in enumerate(names) if pattern.fullmatch(name)]


def _usual_column(option: str, names: list[str]) -> int | None:
    """The column whose name says that it is this one. Of several, the first token column, and the last of others."""
    if option == "token_column":
        return next(iter(_columns_named(_TOKEN, names) or _columns_named(_TEXT, names)), None)
    return next(reversed(_columns_named(_LABEL if option == "label_column" else _SEQUENCE, names)), None)


def _is_header(rows: Rows, row: int, trained: Layout) -> bool:
    """Whether a row is a header, where the user has named no column."""
    names = rows.fields_of(row)
    has_token = _usual_column("token_column", names) is not None
    n_others = sum(bool(_columns_named(pattern, names)) for pattern in (_LABEL, _SEQUENCE, _PREDICTED, _OTHER))
    as_trained = set(names) <= set(trained.header)
    if len(names) == 1:  # Outside a table, a file of bare words may start with any.
        return row == 0 and rows.layout.rules.is_table and (has_token or as_trained)
    names_labels = rows.layout.holds_predictions and n_others > 1
    if not (as_trained or (has_token and n_others) or names_labels):
        return False
    # A name is no value of its own column, though a token may be any word.
    others = {fields for fields in zip(*(unpack(rows.field(k)) for k in range(len(names)))) if list(fields) != names}
    return not any(names[k] and fields[k] == names[k] for fields in others for k in range(1, len(names)))


def with_header(rows: Rows, options: LayoutOptions, trained: Layout) -> Layout:
    """The layout of a file's first rows, with its header if it has one, and the columns that follow from that.

    A column is the one that the user gives; or else the one with the name that it had in the training data; or else
    one with a usual name. `trained` is the layout of the training data.
    """
    layout = replace(rows.layout, header=())
    if not (options.named_columns or _is_header(rows, 0, trained)):
        _check_no_title(rows, trained)
        return _without_names(layout, rows, options, trained)
    names = rows.fields_of(0)
    token, label, sequence = (
        _column_for(option, names, options, trained, rows)
        for option in ("token_column", "label_column", "sequence_column")
    )
    if sequence is not None and not layout.rules.is_table:
        if len(rows.sequence_starts) == 2:
            cause = f"the column {quote(names[sequence])} numbers its sequences, and no blank line ends one"
            raise rows.error(f'{cause}; give `format="csv"`, which reads tabs too', 0)
        sequence = None
    if label is None and not trained.header:
        label = _column_of_spans(rows, names)
    label = LAST if label is None else label
    sequence = NO_COLUMN if sequence is None else sequence
    if token is None:
        token = min(set(range(layout.token_column, layout.token_column + 3)) - {label, sequence})
    layout = replace(
        layout,
        token_column=token,
        label_column=label,
        sequence_column=sequence,
        predicted_column=next(iter(_columns_named(_PREDICTED, names)), LAST),
        header=tuple(names),
        header_line=int(rows.line_numbers[0]),
    )
    check_distinct(layout)
    return layout


def _check_no_title(rows: Rows, trained: Layout) -> None:
    if not (rows.layout.rules.is_table or trained.header):
        return
    for row in range(1, min(len(rows), _TITLE_ROWS)):
        if _is_header(rows, row, trained):
            raise rows.error("this line seems to be the header; remove the lines above it", row)


def _without_names(layout: Layout, rows: Rows, options: LayoutOptions, trained: Layout) -> Layout:
    """A table with no header has the training data's columns, unless it is too narrow even without the label."""
    n_trained = max(len(trained.header), trained.token_column + 2, trained.sequence_column + 2)
    inherits_sequences = layout.sequence_column != NO_COLUMN and options.sequence_column is None
    has_moved = layout.token_column > 0 and options.token_column is None
    if not layout.rules.is_table or layout.n_columns >= n_trained - 1 or not (inherits_sequences or has_moved):
        return layout
    if layout.n_columns > 1 and options.token_column is None:
        cause = (
            f"has {layout.n_columns} columns and no header that the model knows, and its training data had {n_trained}"
        )
        raise rows.error(f"{cause}; give `token_column`", 0)
    sequence = NO_COLUMN if inherits_sequences else layout.sequence_column
    label = LAST if options.label_column is None else layout.label_column
    return replace(
        layout, token_column=0 if has_moved else layout.token_column, label_column=label, sequence_column=sequence
    )


def _column_of_spans(rows: Rows, names: list[str]) -> int | None:
    """Where the last column is named as something else than the label, the last that holds span labels."""
    if not _OTHER.fullmatch(names[-1]):
        return None
    for column in reversed(range(len(names))):
        values = set(unpack(rows.field(column))) - {names[column]}
        if values and all(map(is_span_label, values)):
            return column
    return None


def _column_for(option: str, names: list[str], options: LayoutOptions, trained: Layout, rows: Rows) -> int | None:
    given = options.columns.get(option)
    if isinstance(given, str):
        if given not in names:
            shown = ", ".join(map(quote, names[:_NAMES_SHOWN]))
            raise rows.error(f"no column is named {quote(given)}; give `{option}` one of {shown}, or a number", 0)
        return names.index(given)
    if given is not None:
        return given
    if (trained_name := trained.name_of(getattr(trained, option))) in names:
        return names.index(trained_name)
    usual = _usual_column(option, names)
    if usual is None or {usual, names[usual]} & set(options.columns.values()):
        return None
    is_feature = option != "token_column" and names[usual] in trained.header
    return None if is_feature else usual
