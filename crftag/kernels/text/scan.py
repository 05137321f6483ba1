"""Cut bytes into sequences, lines and fields.

Lines end at LF, CRLF or a lone CR. A line of nothing but spaces, tabs, VT and FF is blank and ends a sequence.

The kernels look at 64 bytes at a time, as one bit for each, so every buffer must end with `interning.PADDING`.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Floats, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Word, bytes_below, count_bits, load_word, lowest_bit, signed
from crftag.kernels.text.interning import Strings

TAB, LF, CR, SPACE = b"\t\n\r "

# How a line is cut into fields.
RUNS = 0  # At runs of spaces and tabs.
SPACES = 1  # At each space, as Mallet does: empty fields count, except at the end of the line.
TABS = 2  # At each tab: empty fields count.

N_TOKENS, N_SEQUENCES, LONGEST_LINE_BYTES, LONGEST_LINE_NUMBER = range(4)
"""The items of `Cuts.counts`."""

_BOM = np.uint64(0xBFBBEF)  # UTF-8's byte-order mark, first byte lowest.
_THREE_BYTES = np.uint64(0xFFFFFF)
_GOLDEN = 0x9E3779B1  # Near 2 ** 32 over the golden ratio, for Knuth's multiplicative hash.


class Cuts(NamedTuple):
    """What `scan` writes. Starts and ends of fields, lines and labels are byte offsets."""

    field_starts: UInts  # [field + 1]
    field_ends: UInts  # [field + 1]
    token_starts: Longs  # [token + 1]: each one's first field, then the number of fields.
    sequence_starts: Longs  # [sequence + 1]: each one's first token, then the number of tokens.
    line_starts: UInts  # [token]
    line_ends: UInts  # [token]
    line_numbers: Longs  # [token]
    label_starts: UInts  # [token], written only for labelled input.
    label_ends: UInts  # [token]
    counts: Longs  # [4]: see N_TOKENS.


@inline
def _is_blank(byte: int) -> bool:
    return byte == SPACE or TAB <= byte <= CR


@inline
def _is_blank_line(data: Bytes, start: int, end: int) -> bool:
    while start < end and _is_blank(data[start]):
        start += 1
    return start == end


@inline
def _bytes_equal(data: Bytes, at: int, byte: int) -> Word:
    """One bit for each of the 64 bytes from `at` on, set where it is `byte`."""
    return bytes_below(data, at, byte + 1) ^ bytes_below(data, at, byte)


@inline
def _after_bom(data: Bytes, at: int) -> int:
    """Any line may start with a byte-order mark, since people join files with `cat`."""
    return at + 3 if load_word(data, at) & _THREE_BYTES == _BOM else at


@kernel
def count_below(data: Bytes, size: int, bound: int) -> int:
    """At least the number of bytes less than `bound`, and at most 63 more."""
    count = 0
    for at in range(0, size, 64):
        count += count_bits(bytes_below(data, at, bound))
    return count


@kernel
def count_lines(data: Bytes, size: int) -> int:
    """The line ends in `data[:size]`, which zeros follow."""
    count = 0
    for at in range(0, size, 64):
        lone_returns = _bytes_equal(data, at, CR) & ~_bytes_equal(data, at + 1, LF)
        count += count_bits(_bytes_equal(data, at, LF) | lone_returns)
    return count


@kernel
def last_break(data: Bytes, floor: int, size: int) -> int:
    """The position after the last blank line that ends within `data[floor:size]`, or 0."""
    end = 0  # Of the line that is being read backwards, for as long as it is blank.
    for at in range(size - 1, -1, -1):
        byte = data[at]
        if byte == LF or (byte == CR and not (at + 1 < size and data[at + 1] == LF)):
            if end:
                return end
            end = at + 1
        elif not _is_blank(byte):
            end = 0
        if at < floor and end <= floor:
            break
    return 0


@kernel
def scan(data: Bytes, size: int, line: int, mode: int, labelled: int, cuts: Cuts) -> None:
    """Cut `data[:size]`, whole lines numbered from `line`. With `labelled`, each one's last field is set apart.

    Only spaces and control characters are visited. At each, the field so far is written, and then counted if it is to
    be kept, which leaves the CPU no branch to guess.
    """
    starts, ends = cuts.field_starts, cuts.field_ends
    separator = TAB if mode == TABS else SPACE
    other_separator = TAB if mode == RUNS else separator
    shortest_field = 1 if mode == RUNS else 0
    n_fields = n_tokens = n_sequences = longest_line = 0
    first_field = 0  # Of this line.
    first_token = 0  # Of this sequence.
    field_start = line_start = _after_bom(data, 0)
    cuts.token_starts[0] = cuts.sequence_starts[0] = 0
    for base in range(0, size, 64):
        unvisited = bytes_below(data, base, SPACE + 1)
        if size - base < 64:
            unvisited &= (np.uint64(1) << np.uint64(size - base)) - np.uint64(1)
        while unvisited:
            at = base + lowest_bit(unvisited)
            unvisited &= unvisited - np.uint64(1)  # Clears the lowest bit.
            byte = data[np.uint64(at)]
            starts[np.uint64(n_fields)], ends[np.uint64(n_fields)] = field_start, at
            if byte == separator or byte == other_separator:
                n_fields += at - field_start >= shortest_field
                field_start = at + 1
            elif (byte == LF or byte == CR) and at >= field_start:  # The LF of a CRLF is passed already.
                n_fields += at - field_start >= shortest_field
                if at - line_start > longest_line:
                    longest_line = at - line_start
                    cuts.counts[LONGEST_LINE_NUMBER] = line
                if not _is_blank_line(data, line_start, at):
                    while mode == SPACES and starts[n_fields - 1] == ends[n_fields - 1]:
                        n_fields -= 1
                    if labelled:
                        n_fields -= 1
                        cuts.label_starts[n_tokens], cuts.label_ends[n_tokens] = starts[n_fields], ends[n_fields]
                    cuts.line_starts[n_tokens], cuts.line_ends[n_tokens] = line_start, at
                    cuts.line_numbers[n_tokens] = line
                    n_tokens += 1
                    cuts.token_starts[n_tokens] = first_field = n_fields
                elif n_tokens > first_token:
                    n_sequences += 1
                    cuts.sequence_starts[n_sequences] = first_token = n_tokens
                n_fields = first_field  # Drops a blank line's fields.
                line += 1
                ending = 2 if byte == CR and data[at + 1] == LF else 1
                field_start = line_start = _after_bom(data, at + ending)
    if n_tokens > first_token:
        n_sequences += 1
        cuts.sequence_starts[n_sequences] = n_tokens
    cuts.counts[N_TOKENS] = n_tokens
    cuts.counts[N_SEQUENCES] = n_sequences
    cuts.counts[LONGEST_LINE_BYTES] = longest_line


@kernel
def trim(strings: Strings) -> None:
    """Move the ends of each string past any spaces and tabs."""
    data, starts, ends = strings
    for i in range(len(starts)):
        start, end = signed(starts[i]), signed(ends[i])
        while start < end and (data[end - 1] == SPACE or data[end - 1] == TAB):
            end -= 1
        while start < end and (data[start] == SPACE or data[start] == TAB):
            start += 1
        starts[i], ends[i] = start, end


@kernel
def find_byte(strings: Strings, byte: int, found: Bytes) -> None:
    """Write whether each string holds a byte."""
    for i in range(len(found)):
        at, end = signed(strings.starts[i]), signed(strings.ends[i])
        while at + 64 < end and not _bytes_equal(strings.data, at, byte):
            at += 64
        found[i] = lowest_bit(_bytes_equal(strings.data, at, byte)) < min(end - at, 64)


@kernel
def drop_repeats(ids: Ints, values: Floats, token_starts: Longs, seen: Longs, kept_starts: Longs) -> None:
    """Squeeze `ids`, and `values` if any, to each token's first use of each id but -1. Writes the new `kept_starts`.

    `seen` is a zeroed hash table, whose size is a power of two larger than any token's number of ids. A slot holds
    the position after a kept id. Those left by earlier tokens read as empty, so the table is never cleared.
    """
    mask = len(seen) - 1
    n_kept = kept_starts[0] = 0
    for t in range(len(token_starts) - 1):
        first = n_kept
        for k in range(token_starts[t], token_starts[t + 1]):
            feature = signed(ids[np.uint64(k)])
            slot = (feature * _GOLDEN >> 12) & mask  # The product's lowest bits are the least mixed.
            while seen[np.uint64(slot)] > first and ids[seen[slot] - 1] != feature:
                slot = (slot + 1) & mask
            # Every id is written, and only a new one counted, which leaves the CPU no branch to guess.
            is_new = (seen[np.uint64(slot)] <= first) & (feature >= 0)
            ids[np.uint64(n_kept)] = feature
            if len(values):
                values[np.uint64(n_kept)] = values[np.uint64(k)]
            n_kept += is_new
            seen[np.uint64(slot)] = n_kept if is_new else seen[np.uint64(slot)]
        kept_starts[t + 1] = n_kept
