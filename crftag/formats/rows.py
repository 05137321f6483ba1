"""A block cut into sequences, token lines and fields: what every format's reader starts from."""

from dataclasses import dataclass

import numpy as np

from crftag import limits
from crftag.errors import InputError
from crftag.formats.source import Block, check_text, long_line
from crftag.kernels.arrays import Longs
from crftag.kernels.scan import SPACE, Cuts, count_below, count_lines, scan
from crftag.kernels.strings import Strings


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

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def words(self) -> Strings:
        """Each token's own text: its first field."""
        present = self.token_starts[1:] > self.token_starts[:-1]
        starts, ends = np.zeros((2, len(self)), np.uint32)
        first = self.token_starts[:-1][present]
        starts[present], ends[present] = self.fields.starts[first], self.fields.ends[first]
        return Strings(self.fields.data, starts, ends)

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
    )
