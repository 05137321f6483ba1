"""A block cut into sequences, token lines and fields: what every format gives, and features are made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError
from crftag.containers.strings import pack, take, unpack
from crftag.formats.blocks import Block, long_line
from crftag.formats.layout import Layout
from crftag.kernels.arrays import Flags, Floats, Longs, offsets_of
from crftag.kernels.runs import runs_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import SPACE, TABS, Cuts, count_below, count_lines, find_byte, scan, trim

NO_STRINGS = pack([])

_BYTES_PER_FIELD = 12  # What `Cuts` holds, and a feature's number.
_BYTES_PER_LINE = 40


def _flags_before(flags: Flags) -> Longs:
    """How many flags are set before each one, and then in all."""
    return offsets_of(flags.view(np.uint8))


def first_of(flags: Flags) -> int | None:
    """The place of the first flag that is set."""
    return int(flags.argmax()) if flags.any() else None


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each token. Token t has the fields `token_starts[t]` up to `token_starts[t + 1]`."""

    name: str
    layout: Layout
    fields: Strings  # Without the label, once that is set apart.
    token_starts: Longs  # [token + 1]
    sequence_starts: Longs  # [sequence + 1]: the first token of each.
    line_numbers: Longs  # [token]
    lines: Strings = NO_STRINGS  # [token]: as typed, without the line end. Only files have them.
    labels: Strings = NO_STRINGS  # [token], if the layout is `labelled`.
    values: Floats | None = None  # [field], if any is not 1.
    sequence_weights: Floats | None = None  # [sequence], if any is not 1.
    document_lines: Longs = field(default_factory=lambda: np.zeros(0, np.int64))
    """Ascending: each is a line at or after which a new document starts. A file's first block has line 1."""
    lead_in: "Rows | None" = None  # The sequences just before these in their document, for a model with context.
    from_raw_text: bool = False  # The tokenizer cut them, so they say nothing of how a corpus splits its text.
    block: Block | None = None  # Where the rows were read.
    locate: Callable[[int], tuple[str, int]] | None = None  # A token's file and line, for rows that come from many.

    def __len__(self) -> int:
        return len(self.token_starts) - 1

    @cached_property
    def widths(self) -> Longs:
        """How many fields each token has."""
        return np.diff(self.token_starts)

    @cached_property
    def sequences(self) -> Longs:
        """The sequence of each token."""
        return np.arange(len(self.sequence_starts) - 1).repeat(np.diff(self.sequence_starts))

    @property
    def first_width(self) -> int:
        """The fewest fields that a token of the first sequence has."""
        return int(self.widths[: self.sequence_starts[1]].min())

    @property
    def document_breaks(self) -> Longs:
        """The sequences that start a document. One past the last says that the next block's first sequence does."""
        first_tokens = np.searchsorted(self.line_numbers, self.document_lines)
        return np.unique(np.searchsorted(self.sequence_starts, first_tokens))

    def field(self, number: int | Longs) -> Strings:
        """One field of each token, or an empty string where it has too few. -1 is the last."""
        if isinstance(number, int) and number < 0:
            number = np.maximum(self.widths + number, 0)
        places = self.token_starts[:-1] + number
        present = places < self.token_starts[1:]
        if present.all():
            return take(self.fields, places)
        starts, ends = np.zeros((2, len(self)), np.uint32)
        _, starts[present], ends[present] = take(self.fields, places[present])
        return Strings(self.fields.data, starts, ends)

    def fields_of(self, token: int) -> list[str]:
        return unpack(take(self.fields, slice(self.token_starts[token], self.token_starts[token + 1])))

    @cached_property
    def words(self) -> Strings:
        """Each token's own text: its token column or, if it has only one field, that."""
        number = self.layout.field_of(self.layout.token_column)
        if len(self.fields.starts) == len(self) and (self.widths == 1).all():
            return self.fields
        return self.field(np.where(self.widths == 1, 0, number) if number else 0)

    def keep_rows(self, kept: Flags) -> "Rows":
        """The flagged rows, before labels or values are set apart. No sequence is left empty."""
        if kept.all():
            return self
        starts = _flags_before(kept)[self.sequence_starts]
        filled = np.diff(starts) > 0
        return replace(
            self,
            fields=take(self.fields, kept.repeat(self.widths)),
            token_starts=offsets_of(self.widths[kept]),
            sequence_starts=np.append(starts[:-1][filled], starts[-1]),
            line_numbers=self.line_numbers[kept],
            lines=take(self.lines, kept),
            sequence_weights=None if self.sequence_weights is None else self.sequence_weights[filled],
        )

    def keep_fields(self, kept: Flags) -> "Rows":
        """The rows with only the flagged fields."""
        if kept.all():
            return self
        values = None if self.values is None else self.values[kept]
        token_starts = _flags_before(kept)[self.token_starts]
        return replace(self, fields=take(self.fields, kept), token_starts=token_starts, values=values)

    def drop_fields(self, places: Longs) -> "Rows":
        """The rows without the fields at some places in `fields`. For a few in each row, it beats `keep_fields`."""
        if not len(places):
            return self
        places = np.sort(places, kind="stable")
        places = places[np.diff(places, prepend=-1) > 0]
        firsts = np.append(0, places + 1)
        lengths = np.append(places, len(self.fields.starts)) - firsts
        data, starts, ends = self.fields
        return replace(
            self,
            fields=Strings(data, runs_of(starts, firsts, lengths), runs_of(ends, firsts, lengths)),
            token_starts=self.token_starts - np.searchsorted(places, self.token_starts),
            values=None if self.values is None else runs_of(self.values, firsts, lengths),
        )

    def with_fields(self, fields: Sequence[Sequence[str]]) -> "Rows":
        """The rows with these fields in place of their own, for a format that is cut in Python."""
        token_starts = offsets_of(np.array([len(row) for row in fields], np.int64))
        return replace(self, fields=pack([text for row in fields for text in row]), token_starts=token_starts)

    def break_before(self, starting: Flags) -> "Rows":
        """The rows with a new sequence at each flagged one."""
        if not starting.any():
            return self
        return replace(self, sequence_starts=np.union1d(self.sequence_starts, np.flatnonzero(starting)))

    def token_with(self, place: int) -> int:
        """The token that has the field at a place in `fields`."""
        return int(np.searchsorted(self.token_starts, place, "right")) - 1

    def error(self, message: str, token: int) -> InputError:
        """An error that names the file and line of a token."""
        if self.locate:
            return InputError(message, *self.locate(token))
        return InputError(message, self.name, int(self.line_numbers[token]))


def rows_of_words(words: Strings, sequence_starts: Longs, locate: Callable[[int], tuple[str, int]] | None) -> Rows:
    """Rows of tokens that are nothing but their text."""
    places = np.arange(len(words.starts) + 1)
    return Rows("<words>", Layout(), words, places, sequence_starts, places[1:], locate=locate)


def cut_lines(block: Block, mode: int, labelled: bool = False) -> Rows:
    """A row for each line that is not blank, cut by one of the modes of `scan`. If `labelled`, the last field is it."""
    block.check_text()
    data, size = block.data, block.size
    most_fields = count_below(data, size, SPACE + 1) + 1
    most_lines = count_lines(data, size) + 1
    n_bytes = _BYTES_PER_FIELD * most_fields + _BYTES_PER_LINE * most_lines
    limits.require_memory(n_bytes, f"{block.name}: reading a sequence", "add blank lines")
    cuts = Cuts(
        field_starts=np.empty(most_fields, np.uint32),
        field_ends=np.empty(most_fields, np.uint32),
        token_starts=np.empty(most_lines, np.int64),
        sequence_starts=np.empty(most_lines, np.int64),
        line_starts=np.empty(most_lines, np.uint32),
        line_ends=np.empty(most_lines, np.uint32),
        line_numbers=np.empty(most_lines, np.int64),
        label_starts=np.empty(most_lines, np.uint32),
        label_ends=np.empty(most_lines, np.uint32),
        counts=np.zeros(4, np.int64),
    )
    scan(data, size, block.first_line, mode, labelled, cuts)
    n_tokens, n_sequences, longest_size, longest_line = cuts.counts.tolist()
    if longest_size > limits.LINE_BYTES:
        raise long_line(block.name, longest_line)
    n_fields = cuts.token_starts[n_tokens]
    return Rows(
        name=block.name,
        layout=block.layout,
        fields=Strings(data, cuts.field_starts[:n_fields], cuts.field_ends[:n_fields]),
        token_starts=cuts.token_starts[: n_tokens + 1],
        sequence_starts=cuts.sequence_starts[: n_sequences + 1],
        line_numbers=cuts.line_numbers[:n_tokens],
        lines=Strings(data, cuts.line_starts[:n_tokens], cuts.line_ends[:n_tokens]),
        labels=Strings(data, cuts.label_starts[:n_tokens], cuts.label_ends[:n_tokens]) if labelled else NO_STRINGS,
        block=block,
    )


def cut_at_tabs(block: Block) -> Rows:
    """Fields that may be empty or hold spaces. Spaces around a field, and empty fields that end a line, are padding."""
    rows = cut_lines(block, TABS)
    trim(rows.fields)
    filled = rows.fields.ends > rows.fields.starts
    if filled.all():
        return rows
    filled_before = _flags_before(filled)
    return rows.keep_fields(filled_before[:-1] < filled_before[rows.token_starts[1:]].repeat(rows.widths))


def starting_with(strings: Strings, prefix: bytes) -> Flags:
    """Which of the strings start with a short prefix."""
    found: Flags = (strings.data[strings.starts] == prefix[0]) & (strings.ends - strings.starts >= len(prefix))
    likely = np.flatnonzero(found)
    found[likely] = (strings.data[strings.starts[likely, None] + np.arange(len(prefix))] == list(prefix)).all(axis=1)
    return found


def equal_to(strings: Strings, text: bytes) -> Flags:
    """Which of the strings are a short text."""
    found: Flags = starting_with(strings, text) & (strings.ends - strings.starts == len(text))
    return found


def holding(strings: Strings, character: str) -> Flags:
    """Which of the strings hold an ASCII character."""
    found = np.empty(len(strings.starts), np.uint8)
    find_byte(strings, ord(character), found)
    return found.view(bool)
