"""Cut bytes into sequences, lines and fields.

Lines end at LF, CRLF or a lone CR. A line of nothing but spaces, tabs, VT and FF is blank and ends a sequence.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Word, bytes_below, count_bits, load_word, lowest_bit, signed
from crftag.kernels.text.interning import Strings

TAB, LF, CR, SPACE = 9, 10, 13, 32

# How a line is cut into fields.
RUNS = 0  # At runs of spaces and tabs.
SPACES = 1  # At each space, as Mallet does: empty fields count, except at the end of the line.
TABS = 2  # At each tab: empty fields count.

_BOM = np.uint64(0xBFBBEF)


class Cuts(NamedTuple):
    """What `scan` writes. Positions are byte offsets."""

    field_starts: UInts
    field_ends: UInts
    token_starts: Longs  # Each token's first field, then the number of fields.
    sequence_starts: Longs  # Each sequence's first token, then the number of tokens.
    line_starts: UInts  # This and the rest have one item for each token.
    line_ends: UInts
    line_numbers: Longs
    label_starts: UInts
    label_ends: UInts
    counts: Longs  # Tokens, sequences, and the longest line's bytes and number.


@inline
def _is_blank(byte: int) -> bool:
    return byte == SPACE or TAB <= byte <= CR


@inline
def _equal(data: Bytes, at: int, byte: int) -> Word:
    return bytes_below(data, at, byte + 1) ^ bytes_below(data, at, byte)


@inline
def _after_bom(data: Bytes, at: int) -> int:
    """Any line may start with a byte-order mark, since people join files with `cat`."""
    return at + 3 if load_word(data, at) & np.uint64(0xFFFFFF) == _BOM else at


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
        count += count_bits(_equal(data, at, LF)) + count_bits(_equal(data, at, CR) & ~_equal(data, at + 1, LF))
    return count


@kernel
def last_break(data: Bytes, floor: int, size: int) -> int:
    """The position after the last blank line that ends within `data[floor:size]`, or 0."""
    end = 0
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
    """Cut `data[:size]`, whole lines numbered from `line`. With `labelled`, each one's last field is set apart."""
    starts, ends = cuts.field_starts, cuts.field_ends
    separator = TAB if mode == TABS else SPACE
    other_separator = TAB if mode == RUNS else separator
    shortest = 1 if mode == RUNS else 0
    n_fields = first_field = n_tokens = first_token = n_sequences = longest = 0
    start = line_start = _after_bom(data, 0)
    cuts.token_starts[0] = cuts.sequence_starts[0] = 0
    for base in range(0, size, 64):
        special = bytes_below(data, base, SPACE + 1)
        if size - base < 64:
            special &= (np.uint64(1) << np.uint64(size - base)) - np.uint64(1)
        while special:
            at = base + lowest_bit(special)
            special &= special - np.uint64(1)
            byte = data[np.uint64(at)]
            starts[np.uint64(n_fields)], ends[np.uint64(n_fields)] = start, at
            if byte == separator or byte == other_separator:
                n_fields += at - start >= shortest
                start = at + 1
            elif (byte == LF or byte == CR) and at >= start:
                n_fields += at - start >= shortest
                if at - line_start > longest:
                    longest, cuts.counts[3] = at - line_start, line
                ink = line_start
                while ink < at and _is_blank(data[ink]):
                    ink += 1
                if ink < at:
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
                n_fields, line = first_field, line + 1
                start = line_start = _after_bom(data, at + 1 + (byte == CR and data[at + 1] == LF))
    if n_tokens > first_token:
        n_sequences += 1
        cuts.sequence_starts[n_sequences] = n_tokens
    cuts.counts[0], cuts.counts[1], cuts.counts[2] = n_tokens, n_sequences, longest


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
        while at + 64 < end and not _equal(strings.data, at, byte):
            at += 64
        found[i] = lowest_bit(_equal(strings.data, at, byte)) < min(end - at, 64)


@kernel
def drop_repeats(ids: Ints, token_starts: Longs, seen: Longs, kept_starts: Longs) -> None:
    """Squeeze `ids` in place to each token's first use of each id, leaving out -1.

    `seen` is a zeroed hash table of positions, a power of two larger than any token's ids. Positions left by earlier
    tokens read as empty, so it is never cleared.
    """
    mask = len(seen) - 1
    kept = kept_starts[0] = 0
    for t in range(len(token_starts) - 1):
        first = kept
        for k in range(token_starts[t], token_starts[t + 1]):
            feature = ids[np.uint64(k)]
            slot = (feature * 0x9E3779B1 >> 12) & mask
            while seen[np.uint64(slot)] > first and ids[seen[slot] - 1] != feature:
                slot = (slot + 1) & mask
            fresh = (seen[np.uint64(slot)] <= first) & (feature >= 0)
            ids[np.uint64(kept)] = feature
            kept += fresh
            seen[np.uint64(slot)] = kept if fresh else seen[np.uint64(slot)]
        kept_starts[t + 1] = kept
