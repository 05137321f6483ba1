"""The table of input formats. The command line imports this without NumPy, and a format is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from crftag.formats.blocks import Block
    from crftag.formats.layout import Layout
    from crftag.formats.rows import Rows
    from crftag.kernels.arrays import Bytes
    from crftag.kernels.text.interning import Strings

FORMATS = {
    "mallet": "crftag.formats.mallet",
    "conll": "crftag.formats.conll",
    "conllu": "crftag.formats.conllu",
    "csv": "crftag.formats.csv",
    "crfsuite": "crftag.formats.crfsuite",
}
"""Each format of one token a line, and the module whose `FORMAT` describes it."""

SPANS = "spans"
"""The format of annotated text. `crftag.annotations` reads it, since it needs the tokenizer."""
FORMAT_NAMES = (*FORMATS, SPANS)
"""Each value of `format`."""

LAST = -1
"""As a label column: the last field of each row, however many it has."""


class Format(NamedTuple):
    """How to read one kind of file. Only `cut` and `annotate` are needed; the rest suits a plain one-token line."""

    cut: Callable[[Block], Rows]
    """A block's token rows, with every field that they have, the label included."""
    annotate: Callable[[Rows, Mapping[str, Strings]], Bytes]
    """The text that some rows came from, with named values added to each: what `crftag tag --output conll` prints."""
    settle: Callable[[Block], Layout] | None = None
    """The layout of a file's first lines, completed with what `cut` must know of the whole file."""
    finish: Callable[[Rows], Rows] | None = None
    """The rows as features are made from them, once the label is set apart."""
    regroup: Callable[[Iterable[Block]], Iterator[Block]] | None = None
    """Blocks of whole sequences from blocks of whole lines, for a format whose sequences need no blank line."""
    token_column: int = 0
    label_column: int = LAST
    tag_column: int | None = None
    """Where a built-in set finds parts of speech. None is the column after the token."""
    has_columns: bool = False
    """Whether a field means the same on each row, so that the user may choose columns. If not, fields are features."""
    n_columns: int | None = None
    """The number of columns, label included, if every file has the same."""
    recipe: Mapping[str, bool] = {}
    """The settings of `Recipe` that training on this format implies."""

    @property
    def is_table(self) -> bool:
        """Whether a column may mark its sequences, in place of blank lines."""
        return self.regroup is not None


def format_named(name: str) -> Format:
    found: Format = import_module(FORMATS[name]).FORMAT
    return found
