"""What the lines of a file mean: as the user says (`LayoutOptions`), and as settled for a whole file (`Layout`)."""

from dataclasses import dataclass, fields, replace
from numbers import Integral

from crftag.base.errors import OptionError
from crftag.formats.table import FORMAT_NAMES, FORMATS, LAST, SPANS, Format, format_named

NO_COLUMN = -2  # Since -1 is LAST.
MOST_COLUMNS = 999_999

Column = int | str
"""A column's number, counted from 0, or its name in the file's header."""


@dataclass(frozen=True)
class Layout:
    """How one file holds its tokens. Columns are counted from 0, as they are in a file that has its labels."""

    format: str = "mallet"
    token_column: int = 0
    label_column: int = LAST
    sequence_column: int = NO_COLUMN  # A new value there starts a sequence.
    label_key: str = ""  # The label field is a list such as `a=1|b=2`, and the label is this key's value.
    header: tuple[str, ...] = ()  # The columns' names.
    mallet_splitting: bool = False  # Cut fields at each single space, as SimpleTagger does.

    # A model stores the settings above. Those below are settled for each file, from its first lines.
    separator: str = ""  # What stands between fields, if it is not the format's usual one.
    n_columns: int = 0  # 0 if rows have any number of fields.
    comment_test_column: int = NO_COLUMN  # A column in which every token has a span label, as no comment does.
    numbered: bool = False  # Column 0 holds only numbers.
    holds_predictions: bool = False  # A tagger's output: any number of fields, and then two labels.
    predicted_column: int = LAST  # In such a file.
    final_labels: frozenset[str] = frozenset()  # Those of such a file's first lines.
    header_line: int = 0
    labelled: bool = False  # Every row has a label, which is wanted.
    unwanted_label_width: int = 0  # Otherwise a row with this many fields has a label to discard. 0 is never.
    unwanted_labels: tuple[str, ...] = ()  # If there are any, only these are discarded.
    missing_label: str = "O"  # The label of a token that lacks `label_key`.

    @property
    def rules(self) -> Format:
        """The record of its format."""
        return format_named(self.format)

    @property
    def tag_column(self) -> int:
        """Where a built-in set looks for parts of speech."""
        return self.token_column + 1 if self.rules.tag_column is None else self.rules.tag_column

    def field_of(self, column: int) -> int:
        """Where a column is among a row's fields, which leave out the label and the sequence column."""
        return column - sum(0 <= other < column for other in (self.label_column, self.sequence_column))

    def name_of(self, column: int) -> str | None:
        """A column's name in the header, if it has one."""
        return self.header[column] if self.header and LAST <= column < len(self.header) else None

    def stored(self) -> "Layout":
        """Only the settings that a model stores."""
        return Layout(**{name: getattr(self, name) for name in STORED})

    def is_possible(self) -> bool:
        """Whether the stored settings, which may come from a damaged model, describe some file."""
        if self.format not in FORMATS:
            return False
        fixed = self.rules.n_columns
        last = MOST_COLUMNS if fixed is None else fixed - 1
        return (
            0 <= self.token_column <= last
            and (LAST if fixed is None else 0) <= self.label_column <= last
            and (self.sequence_column == NO_COLUMN or 0 <= self.sequence_column <= last)
            and all(type(name) is str for name in self.header)
        )


STORED = ("format", "token_column", "label_column", "sequence_column", "label_key", "header", "mallet_splitting")


def usual_layout(format: str) -> Layout:
    """A format with its own columns."""
    rules = format_named(format)
    return Layout(format, rules.token_column, rules.label_column)


@dataclass(frozen=True)
class LayoutOptions:
    """What the user says about the layout of the input. None leaves it to the model, the format or the file."""

    format: str | None = None
    token_column: Column | None = None
    label_column: Column | None = None
    sequence_column: Column | None = None
    label_key: str | None = None
    labelled: bool | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMAT_NAMES:
            raise OptionError(f"`format` must be one of {', '.join(FORMAT_NAMES)}, not {self.format!r}")
        if self.label_key is not None and not (isinstance(self.label_key, str) and self.label_key):
            raise OptionError(f"`label_key` must be the key's name, not {self.label_key!r}")
        if self.labelled is not None and not isinstance(self.labelled, bool):
            raise OptionError(f"`labelled` must be true or false, not {self.labelled!r}")

    @property
    def columns(self) -> dict[str, Column]:
        """The columns that are given, by the name of their option."""
        names = ("token_column", "label_column", "sequence_column")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def named_columns(self) -> dict[str, str]:
        """Those of `columns` that only a header can place."""
        return {option: column for option, column in self.columns.items() if isinstance(column, str)}

    def applied_to(self, base: Layout) -> Layout:
        """`base` with this format and these numbered columns. Naming a column of a Mallet file implies `conll`."""
        if self.format == SPANS:
            cause = f'`format="{SPANS}"` is for training, and for scoring or explaining a `model_file`'
            raise OptionError(f"{cause}; to find the entities in text, use 'crftag ner'")
        format = self.format or base.format
        if self.format is None and self.sequence_column is not None:
            format = "csv"
        elif self.format is None and format == "mallet" and (self.columns or self.label_key):
            format = "conll"
        layout = (
            base if format == base.format else replace(usual_layout(format), mallet_splitting=base.mallet_splitting)
        )
        self._check_against(layout)
        numbers = {option: int(column) for option, column in self.columns.items() if not isinstance(column, str)}
        if self.label_key:
            layout = replace(layout, label_key=self.label_key)
            if layout.rules.n_columns and self.label_column is None:
                numbers["label_column"] = layout.rules.n_columns - 1
        elif self.label_column is not None:
            layout = replace(layout, label_key="")
        layout = replace(layout, **numbers)  # type: ignore[arg-type]
        if self.sequence_column is None and layout.sequence_column in numbers.values():
            layout = replace(layout, sequence_column=NO_COLUMN)  # The training data's, which this input lacks.
        if self.token_column is None:
            while layout.token_column == layout.sequence_column or layout.token_column == layout.label_column == 0:
                layout = replace(layout, token_column=layout.token_column + 1)
        if not self.named_columns:
            check_distinct(layout)
        return layout

    def _check_against(self, layout: Layout) -> None:
        rules = layout.rules
        if not rules.has_columns and (given := [*self.columns, *(["label_key"] if self.label_key else [])]):
            raise OptionError(f'`{given[0]}` does not apply to the {layout.format} format; give `format="conll"`')
        if self.sequence_column is not None and not rules.is_table:
            raise OptionError(f'`sequence_column` does not apply to the {layout.format} format; give `format="csv"`')
        last = MOST_COLUMNS if rules.n_columns is None else rules.n_columns - 1
        for option, column in self.columns.items():
            is_number = isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) <= last
            is_name = isinstance(column, str) and rules.n_columns is None
            if not (is_number or is_name):
                raise OptionError(f"`{option}` must be a whole number from 0 to {last}, not {column!r}")


def check_distinct(layout: Layout) -> None:
    """Refuse a layout that gives one column two meanings."""
    if layout.token_column == layout.label_column:
        raise OptionError(
            f"column {layout.token_column} cannot be both token and label; give `token_column` and `label_column`"
        )
    if layout.sequence_column != NO_COLUMN and layout.sequence_column in (layout.token_column, layout.label_column):
        raise OptionError(f"column {layout.sequence_column} cannot also number the sequences; check `sequence_column`")


LAYOUT_SETTINGS = tuple(option.name for option in fields(LayoutOptions))
