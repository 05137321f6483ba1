"""Cut words into pieces, longest first, and average the pieces' vectors.

The cutting is BERT's WordPiece (Devlin et al. 2019), except that unknown characters do not make the rest of their word
unknown, and that a word may have any length.
"""

import math
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Bytes, Floats
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import fma, load, signed, store, total, zeros
from crftag.kernels.text.interning import Strings, Table, find, hash_bytes

# A character's traits, as bits.
BLANK = 1  # It parts runs, and is in no piece.
ALONE = 2  # It is a run by itself, as punctuation and Chinese characters are.
UPPER = 4
LOWER = 8
COMPOSES = 16  # NFC may change it, or join it to the character before.
FOLDS = 32  # It is in no piece, but has a plainer spelling.

MIDDLE_CODE = 7.5
"""A component is stored in four bits, and its value is their number less this."""


class Pieces(NamedTuple):
    """Pieces are numbered through `heads`, then `tails`. One more, the last, stands for unknown characters."""

    heads: Table  # The pieces that can start a run of characters.
    tails: Table  # The pieces that can continue one.
    n_heads: int
    longest: int  # The bytes of the longest piece.
    codes: Bytes  # [piece, pair of components] The first of a pair is in the low four bits.
    traits: Bytes  # [code point] The last entry serves all later code points.


@inline
def _character(pieces: Pieces, data: Bytes, at: int) -> tuple[int, int]:
    """The traits of the UTF-8 character at `at`, and where it ends."""
    code_point = signed(data[at])
    length = 1
    if code_point >= 0x80:
        length = 2 if code_point < 0xE0 else 3 if code_point < 0xF0 else 4
        code_point &= 0x7F >> length
        for following in range(at + 1, at + length):
            code_point = code_point << 6 | (signed(data[following]) & 0x3F)
    return signed(pieces.traits[min(code_point, len(pieces.traits) - 1)]), at + length


@inline
def _longest_piece(table: Table, longest: int, data: Bytes, start: int, end: int) -> tuple[int, int]:
    """The number of the longest piece at the start of `data[start:end]`, or -1, and where it ends."""
    for stop in range(min(end, start + longest), start, -1):
        if stop < end and data[stop] >> 6 == 2:  # Inside a character.
            continue
        piece = find(table, hash_bytes(data, start, stop), data, start, stop - start, -1)
        if piece >= 0:
            return piece, stop
    return -1, start


@inline
def _add_piece(codes: Bytes, piece: int, vector: Floats) -> None:
    pairs = codes[piece]
    for pair in range(len(vector) // 2):
        vector[2 * pair] += np.float32(pairs[pair] & 15) - np.float32(MIDDLE_CODE)
        vector[2 * pair + 1] += np.float32(pairs[pair] >> 4) - np.float32(MIDDLE_CODE)


@inline
def _add_run(pieces: Pieces, data: Bytes, start: int, end: int, vector: Floats) -> int:
    """Add the pieces of a run of characters to `vector`, and count them. Adjacent unknown characters are one piece."""
    unknown = len(pieces.codes) - 1
    n_pieces = 0
    previous = -1
    at = start
    while at < end:
        piece, stop = _longest_piece(pieces.heads if at == start else pieces.tails, pieces.longest, data, at, end)
        if piece < 0:
            piece = unknown
            _, stop = _character(pieces, data, at)
        elif at > start:
            piece += pieces.n_heads
        if piece != unknown or previous != unknown:
            _add_piece(pieces.codes, piece, vector)
            n_pieces += 1
        previous = piece
        at = stop
    return n_pieces


@inline
def _normalise(vector: Floats) -> None:
    squares = zeros()
    for first in range(0, len(vector), LANES):
        squares = fma(load(vector, first), load(vector, first), squares)
    length = math.sqrt(total(squares))
    if length > 0:
        scale = np.float32(1 / length)
        for first in range(0, len(vector), LANES):
            store(vector, first, load(vector, first) * scale)


@kernel
def mean_pieces(pieces: Pieces, words: Strings, vectors: Floats, word_traits: Bytes) -> None:
    """Give each word the mean of its pieces at unit length, followed by 1 / pieces.

    Args:
        vectors: [word, dimension] Zeros, to be written. The dimensions are a multiple of LANES.
        word_traits: [word] Written: every trait that any of the word's characters has.
    """
    data = words.data
    for word in range(len(word_traits)):
        vector = vectors[word]
        at = signed(words.starts[word])
        end = signed(words.ends[word])
        n_pieces = 0
        seen = 0
        while at < end:
            traits, run_end = _character(pieces, data, at)
            seen |= traits
            while run_end < end and not traits & (BLANK | ALONE):
                next_traits, next_end = _character(pieces, data, run_end)
                if next_traits & (BLANK | ALONE):
                    break
                seen |= next_traits
                run_end = next_end
            if not traits & BLANK:
                n_pieces += _add_run(pieces, data, at, run_end, vector)
            at = run_end
        word_traits[word] = seen
        if n_pieces:
            vector[-1] = 0
            _normalise(vector)
            vector[-1] = 1 / n_pieces
