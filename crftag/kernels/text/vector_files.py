"""Find the words in a file of word vectors, and parse its numbers. Any byte up to a space's is a blank."""

import numpy as np

from crftag.kernels.arrays import Bytes, Floats, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import bytes_below, count_bits, lowest_bit, signed
from crftag.kernels.text.crfsuite_values import read_decimal
from crftag.kernels.text.interning import Strings

_LF, _SPACE = b"\n "
_STEP = 64  # The bytes that `bytes_below` looks at.
_ONE = np.uint64(1)


@inline
def _next_field(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Where the first field of `data[at:end]` starts and ends."""
    while at < end and data[at] <= _SPACE:
        at += 1
    start = at
    while at < end and data[at] > _SPACE:
        at += 1
    return start, at


@kernel
def scan_lines(size: int, words: Strings, line_ends: UInts, n_fields: UInts) -> int:
    """Write each line's first field, the place of its LF and its number of fields, and return the number of lines.

    The text is `words.data[:size]`, and ends with an LF.
    """
    data = words.data
    n_lines = 0
    at = 0
    while at < size:
        line_start = at
        count = 0
        after_blank = _ONE
        length = _STEP
        while length == _STEP:
            blanks = bytes_below(data, at, _SPACE + 1)
            field_starts = ~blanks & (blanks << _ONE | after_blank)
            after_blank = blanks >> np.uint64(_STEP - 1)
            length = lowest_bit(bytes_below(data, at, _LF + 1) & ~bytes_below(data, at, _LF))
            if length < _STEP:
                field_starts &= (_ONE << np.uint64(length)) - _ONE
            count += count_bits(field_starts)
            at += length
        words.starts[n_lines], words.ends[n_lines] = _next_field(data, line_start, at)
        line_ends[n_lines] = at
        n_fields[n_lines] = count
        n_lines += 1
        at += 1
    return n_lines


@kernel
def parse_numbers(numbers: Strings, vectors: Floats) -> None:
    """Write the fields of each string to `vectors` [string, dimension], with NaN for one that is not a number."""
    for string in range(len(vectors)):
        at = signed(numbers.starts[string])
        end = signed(numbers.ends[string])
        for dimension in range(vectors.shape[1]):
            start, at = _next_field(numbers.data, at, end)
            vectors[string, dimension] = read_decimal(numbers.data, start, at)


@kernel
def scan_binary(size: int, vector_bytes: int, words: Strings) -> int:
    """Write the word of each whole entry in `words.data[:size]`, and return how many there are.

    An entry of word2vec's binary form is a word, a space, a vector and, from some writers, an LF.
    """
    data = words.data
    n_entries = 0
    at = 0
    while True:
        while at < size and data[at] == _LF:
            at += 1
        start = at
        while at < size and data[at] != _SPACE:
            at += 1
        if at + 1 + vector_bytes > size:
            return n_entries
        words.starts[n_entries] = start
        words.ends[n_entries] = at
        n_entries += 1
        at += 1 + vector_bytes
