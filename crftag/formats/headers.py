"""A first row that names the columns, and the columns that its names stand for."""

import re
from dataclasses import replace

from crftag.base.errors import quote
from crftag.containers.strings import take, unpack
from crftag.formats.layout import NO_COLUMN, Layout, LayoutOptions, check_distinct
from crftag.formats.rows import Rows
from crftag.formats.table import LAST

_USUAL_NAMES = {
    "token_column": re.compile(r"(word|token|form|text)s?", re.IGNORECASE),
    "label_column": re.compile(r"((ner?|entity|bio|iob|gold)[ _-]?)?(label|tag)s?|ner|entity|bio|iob", re.IGNORECASE),
    "sequence_column": re.compile(r"(sentence|sent|sequence|seq)[ _-]?(#|id|idx|index|no|num|number)?", re.IGNORECASE),
}
_OTHER_NAMES = re.compile(r"u?pos([ _-]?tags?)?|lemma|id|index|predicted", re.IGNORECASE)
_NAMES_SHOWN = 12


def _usual_column(option: str, names: list[str]) -> int | None:
    """The column whose name says that it is this one. Of several, the first token column, and the last of others."""
    columns = [column for column, name in enumerate(names) if _USUAL_NAMES[option].fullmatch(name)]
    if not columns:
        return None
    return columns[0] if option == "token_column" else columns[-1]


def _is_header(names: list[str], rows: Rows, trained: Layout) -> bool:
    """Whether a first row, for which the user named no column, is a header."""
    if not (_usual_column("token_column", names) is not None or set(names) <= set(trained.header)):
        return False
    below = {row for row in zip(*(unpack(rows.field(k)) for k in range(len(names)))) if list(row) != names}
    if any(names[k] and row[k] == names[k] for row in below for k in range(1, len(names))):
        return False  # A name is no value of its own column, though a token may be any word.
    is_table = rows.layout.rules.regroup is not None
    if len(names) == 1 and not is_table:  # A file of bare words may start with any.
        return False
    others = [_USUAL_NAMES["label_column"], _USUAL_NAMES["sequence_column"], _OTHER_NAMES]
    names_another = any(pattern.fullmatch(name) for pattern in others for name in names)
    return len(names) == 1 or names_another or set(names) <= set(trained.header)


def with_header(rows: Rows, options: LayoutOptions, trained: Layout) -> Layout:
    """The layout of a file's first rows, with its header if it has one, and the columns that follow from that.

    A column is the one that the user gives; or else the one with the name that it had in the training data; or else
    one with a usual name. `trained` is the layout of the training data.
    """
    layout = replace(rows.layout, header=())
    names = unpack(take(rows.fields, slice(rows.token_starts[1])))
    if not (options.named_columns or _is_header(names, rows, trained)):
        return layout
    found = {option: _column_for(option, names, options, trained, rows) for option in _USUAL_NAMES}
    label = LAST if found["label_column"] is None else found["label_column"]
    sequence = NO_COLUMN if found["sequence_column"] is None or not layout.rules.regroup else found["sequence_column"]
    token = found["token_column"]
    if token is None:
        token = min(set(range(layout.token_column, layout.token_column + 3)) - {label, sequence})
    layout = replace(
        layout,
        token_column=token,
        label_column=label,
        sequence_column=sequence,
        header=tuple(names),
        header_line=int(rows.line_numbers[0]),
    )
    check_distinct(layout)
    return layout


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
