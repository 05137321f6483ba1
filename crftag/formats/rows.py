"""A block cut into sequences, token lines and fields: what every format's reader starts from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError
from crftag.containers.strings import take
from crftag.formats.source import Block, check_text, long_line
from crftag.kernels.arrays import Flags, Floats, Longs, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import SPACE, TABS, Cuts, count_below, count_lines, find_byte, scan, trim


def _flags_before(flags: Flags) -> Longs:
    return offsets_of(flags.view(np.uint8))


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each token. Token t has the fields `token_starts[t]` up to `token_starts[t + 1]`."""

    name: str
    fields: Strings  # Without the label.
    token_starts: Longs
    sequence_starts: Longs
    labels: Strings  # Empty if the block was read without labels.
    lines: Strings  # As typed, without the line end.
    line_numbers: Longs
    token_field: int = 0  # Which of a token's fields is its own text.
    values: Floats | None = None  # One for each field, if any is not 1.
    block: Block | None = None  # Where the rows were read.

    def __len__(self) -> int:
        return len(self.line_numbers)

    @cached_property
    def widths(self) -> Longs:
        """How many fields each token has."""
        return np.diff(self.token_starts)

    def field(self, number: int) -> Strings:
        """One field of each token, or an empty string where it has too few."""
        places = self.token_starts[:-1] + number
        present = places < self.token_starts[1:]
        if present.all():
            return take(self.fields, places)
        starts, ends = np.zeros((2, len(self)), np.uint32)
        _, starts[present], ends[present] = take(self.fields, places[present])
        return Strings(self.fields.data, starts, ends)

    @property
    def words(self) -> Strings:
        """Each token's own text."""
        return self.field(self.token_field)

    @cached_property
    def sequences(self) -> Longs:
        """The sequence of each token."""
        return np.arange(len(self.sequence_starts) - 1).repeat(np.diff(self.sequence_starts))

    def select(self, kept: Flags) -> "Rows":
        """The flagged rows of those read without labels or values. No sequence is left empty."""
        if kept.all():
            return self
        starts = _flags_before(kept)[self.sequence_starts]
        return replace(
            self,
            fields=take(self.fields, kept.repeat(self.widths)),
            token_starts=offsets_of(self.widths[kept]),
            sequence_starts=starts[np.diff(starts, prepend=-1) > 0],
            lines=take(self.lines, kept),
            line_numbers=self.line_numbers[kept],
        )

    def keeping(self, kept: Flags) -> "Rows":
        """The rows with only the flagged fields."""
        if kept.all():
            return self
        values = None if self.values is None else self.values[kept]
        token_starts = _flags_before(kept)[self.token_starts]
        return replace(self, fields=take(self.fields, kept), token_starts=token_starts, values=values)

    def without(self, places: Longs) -> "Rows":
        """The rows without the fields at some places in `fields`."""
        kept = np.ones(len(self.fields.starts), bool)
        kept[places] = False
        return self.keeping(kept)

    def error(self, message: str, token: int) -> InputError:
        """An error that names the file and line of a token."""
        return InputError(message, self.name, int(self.line_numbers[token]))


def cut(block: Block, mode: int, labelled: bool) -> Rows:
    """Check a block's text and cut it by one of the modes of `kernels.scan`. A label is the last field."""
    check_text(block)
    data, size = block.data, block.size
    n_fields, n_lines = count_below(data, size, SPACE + 1) + 1, count_lines(data, size) + 1
    limits.require_memory(12 * n_fields + 40 * n_lines, f"{block.name}: reading a sequence", "add blank lines")
    starts, ends = np.empty((2, n_fields), np.uint32)
    line_starts, line_ends, label_starts, label_ends = np.empty((4, n_lines), np.uint32)
    token_starts, sequence_starts, numbers = np.empty((3, n_lines), np.int64)
    counts = np.zeros(4, np.int64)
    cuts = Cuts(
        starts, ends, token_starts, sequence_starts, line_starts, line_ends, numbers, label_starts, label_ends, counts
    )
    scan(data, size, block.first_line, mode, labelled, cuts)
    n, n_sequences, longest, longest_line = counts.tolist()
    if longest > limits.LINE_BYTES:
        raise long_line(block.name, longest_line)
    return Rows(
        name=block.name,
        fields=Strings(data, starts[: token_starts[n]], ends[: token_starts[n]]),
        token_starts=token_starts[: n + 1],
        sequence_starts=sequence_starts[: n_sequences + 1],
        labels=Strings(data, label_starts[: n * labelled], label_ends[: n * labelled]),
        lines=Strings(data, line_starts[:n], line_ends[:n]),
        line_numbers=numbers[:n],
        block=block,
    )


def cut_at_tabs(block: Block) -> Rows:
    """Fields that may be empty or hold spaces. Spaces around a field, and empty fields that end a line, are padding."""
    rows = cut(block, TABS, labelled=False)
    trim(rows.fields)
    filled = _flags_before(rows.fields.ends > rows.fields.starts)
    return rows.keeping(filled[:-1] < filled[rows.token_starts[1:]].repeat(rows.widths))


def starting_with(strings: Strings, prefix: bytes) -> Flags:
    """Which of the strings start with a short prefix."""
    found: Flags = (strings.data[strings.starts] == prefix[0]) & (strings.ends - strings.starts >= len(prefix))
    likely = np.flatnonzero(found)
    found[likely] = (strings.data[strings.starts[likely, None] + np.arange(len(prefix))] == list(prefix)).all(axis=1)
    return found


def holding(strings: Strings, character: str) -> Flags:
    """Which of the strings hold an ASCII character."""
    found = np.empty(len(strings.starts), np.uint8)
    find_byte(strings, ord(character), found)
    return found.view(bool)
