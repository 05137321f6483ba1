"""The columns of some rows, as templates read them."""

from typing import TYPE_CHECKING

from crftag.formats.rows import Rows, first_of
from crftag.kernels.text.interning import Strings

if TYPE_CHECKING:
    from crftag.features.vocabulary import Vocabulary


def require_column(rows: Rows, column: int, user: str) -> None:
    field = rows.layout.field_of(column)
    if field and (token := first_of(rows.widths <= field)) is not None:
        raise rows.error(f"{user} column {column}, which is missing or is the label; columns count from 0", token)


class Columns:
    """`words` is the vocabulary of the token column, if that is at hand already."""

    def __init__(self, rows: Rows, words: "Vocabulary | None" = None) -> None:
        self._rows = rows
        self._vocabularies = {} if words is None else {rows.layout.token_column: words}

    def texts(self, column: int) -> Strings:
        rows = self._rows
        if column == rows.layout.token_column:
            return rows.words
        require_column(rows, column, "the features need")
        return rows.field(rows.layout.field_of(column))

    def vocabulary(self, column: int) -> "Vocabulary":
        from crftag.features.vocabulary import Vocabulary  # Here, since most runs have no template to pay for.

        if column not in self._vocabularies:
            self._vocabularies[column] = Vocabulary(self.texts(column))
        return self._vocabularies[column]
