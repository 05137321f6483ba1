"""CoNLL-U, the format of Universal Dependencies: https://universaldependencies.org/format.html."""

from collections.abc import Mapping
from dataclasses import replace

from crftag.containers.strings import pack, unpack
from crftag.formats.blocks import Block
from crftag.formats.label_keys import with_value
from crftag.formats.rows import Rows, cut_at_tabs, first_of, holding, starting_with
from crftag.formats.table import Format
from crftag.formats.writers import append_fields
from crftag.kernels.arrays import Bytes
from crftag.kernels.text.interning import Strings

COLUMNS = 10
FORM = 1
UPOS = 3
HEAD = 6


def cut(block: Block) -> Rows:
    """The words, without comments, multiword ranges and empty nodes."""
    rows = cut_at_tabs(block)
    rows = replace(rows, document_lines=rows.line_numbers[starting_with(rows.lines, b"# newdoc")])
    rows = rows.keep_rows(~starting_with(rows.lines, b"#"))
    ids = rows.field(0)
    first_bytes = ids.data[ids.starts]
    numbered = (first_bytes >= ord("0")) & (first_bytes <= ord("9"))
    if (token := first_of((rows.widths != COLUMNS) | ~numbered)) is not None:
        cause = f"is not CoNLL-U, which has {COLUMNS} tab-separated columns and a number in the first"
        raise rows.error(f'{cause}; mend the line, or give another `format`, such as `format="conll"`', token)
    return rows.keep_rows(~(holding(ids, "-") | holding(ids, ".")))


def annotate(rows: Rows, added: Mapping[str, Strings]) -> Bytes:
    """The first of the added values, the label, fills its own column."""
    assert rows.block is not None
    layout = rows.layout
    first, *others = added
    old = cut(rows.block).field(layout.label_column)
    new = added[first]
    if layout.label_key:
        new = pack([with_value(field, layout.label_key, label) for field, label in zip(unpack(old), unpack(new))])
    return append_fields(rows, {name: added[name] for name in others}, replacing=(old, new))


FORMAT = Format(
    cut,
    annotate,
    token_column=FORM,
    label_column=UPOS,
    tag_column=UPOS,
    has_columns=True,
    n_columns=COLUMNS,
    recipe={"first_field_only": True},
)
