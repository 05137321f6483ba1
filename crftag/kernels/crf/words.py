"""What tokens get from the words around them, which is worked out once for each distinct word.

A word rule reads one word, a fixed step from the token. Rules that differ only in their step, such as those named
`Uleft`, are of one kind: they make the same feature of a word, and a token that gets it twice counts it once.

A word has a row of scores for each of a few slots. A slot sums the kinds, and the parts of the word's vector, that
tokens take from the same steps. So a token adds a few rows, however many rules there are.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, load, signed, store, zeros
from crftag.kernels.text.interning import PADDING, Strings


class Words(NamedTuple):
    """The word `step` places from token t is `track[places[t] + step]`.

    The first `kernels.text.expand.OUTSIDE` words stand for the places outside a sequence, and have no text.
    """

    places: UInts  # [token]
    track: Ints  # [place]
    margin: int  # The places on either side of a sequence. No step is longer.
    texts: Strings  # [word - OUTSIDE]
    features: Ints  # [word, kind]: -1 for one that the model does not know.
    kinds: Longs  # [word rule], ascending.
    steps: Longs  # [word rule]


NO_WORDS = Words(
    places=np.zeros(0, np.uint32),
    track=np.zeros(0, np.int32),
    margin=0,
    texts=Strings(np.zeros(PADDING, np.uint8), np.zeros(0, np.uint32), np.zeros(0, np.uint32)),
    features=np.zeros((0, 0), np.int32),
    kinds=np.zeros(0, np.int64),
    steps=np.zeros(0, np.int64),
)


class Reads(NamedTuple):
    """Each token adds the row of the slot `slots[r]` of the word `steps[r]` away. A slot's reads are adjacent."""

    slots: Longs  # [read]
    steps: Longs  # [read]
    kinds: Longs  # [read]: in a slot with several reads, its one kind.
    n_slots: int


class WordRows(NamedTuple):
    """The rows that tokens add. Both tables are [word, slot, channel], then a spare row whose scores are 0."""

    rows: UInts  # [token, read]: the row's position in a table.
    scores: Floats
    residuals: Floats  # The sum of the residuals of the tokens that added each row.


NO_ROWS = WordRows(np.zeros((0, 0), np.uint32), np.zeros(0, np.float32), np.zeros(0, np.float32))


@inline
def _word_at(words: Words, t: int, step: int) -> int:
    return signed(words.track[np.uint64(signed(words.places[t]) + step)])


@inline
def list_features(words: Words, t: int, out: Ints, count: int) -> int:
    """Append the known features that word rules give token t to `out[:count]`, and return the new count.

    `out` needs room for one more feature for each rule.
    """
    first_of_kind = count
    for r in range(len(words.kinds)):
        kind = words.kinds[r]
        if r and kind != words.kinds[r - 1]:
            first_of_kind = count
        feature = words.features[np.uint64(_word_at(words, t, words.steps[r])), np.uint64(kind)]
        is_new = feature >= 0
        for earlier in range(first_of_kind, count):
            is_new &= out[np.uint64(earlier)] != feature
        out[np.uint64(count)] = feature  # Overwritten unless it is new, which saves a branch.
        count += is_new
    return count


@kernel
def count_word_uses(words: Words, copies: Floats, listed: Ints, uses: Doubles) -> None:
    """Add `copies[t]` to `uses[feature]` for each that word rules give token t. `listed` is scratch, [word rule]."""
    for t in range(len(words.places)):
        for k in range(list_features(words, t, listed, 0)):
            uses[np.uint64(listed[k])] += copies[t]


@kernel
def fill_rows(words: Words, reads: Reads, width: int, features: Ints, rows: UInts) -> None:
    """Write `rows[token, read]`. A read that repeats a feature gets the spare row. `features` is scratch, [read]."""
    spare = len(words.features) * reads.n_slots * width
    for t in range(len(rows)):
        first_of_slot = 0
        for r in range(len(reads.slots)):
            if reads.slots[r] != reads.slots[first_of_slot]:
                first_of_slot = r
            word = _word_at(words, t, reads.steps[r])
            is_repeat = False
            if reads.kinds[r] >= 0:
                feature = words.features[np.uint64(word), np.uint64(reads.kinds[r])]
                features[r] = feature
                for earlier in range(first_of_slot, r):
                    is_repeat |= features[np.uint64(earlier)] == feature
            rows[t, r] = spare if is_repeat else (word * reads.n_slots + reads.slots[r]) * width


@inline
def _add_tile(words: WordRows, t: int, lane: int, scores: Floats, at: int, like: Vector) -> None:
    tile = load(scores, at + lane, like)
    for r in range(words.rows.shape[1]):
        tile = tile + load(words.scores, signed(words.rows[np.uint64(t), r]) + lane, like)
    store(scores, at + lane, tile)


@kernel
def add_rows(words: WordRows, width: int, first: int, stop: int, scores: Floats) -> None:
    """Add their words' rows to `scores[token, channel]`, for the sequence that holds tokens `first` up to `stop`."""
    for t in range(first, stop):
        at = (t - first) * width
        lane = 0
        while width - lane >= 24:
            _add_tile(words, t, lane, scores, at, zeros(24))
            lane += 24
        if width - lane == 16:
            _add_tile(words, t, lane, scores, at, zeros(16))
        elif width - lane == 8:
            _add_tile(words, t, lane, scores, at, zeros(8))


@inline
def _spread_tile(words: WordRows, t: int, lane: int, tile: Vector) -> None:
    for r in range(words.rows.shape[1]):
        at = signed(words.rows[np.uint64(t), r]) + lane
        store(words.residuals, at, load(words.residuals, at, tile) + tile)


@kernel
def spread_rows(words: WordRows, width: int, first: int, stop: int, residuals: Floats) -> None:
    """The transpose of `add_rows`: add `residuals[token, channel]` to the residuals of the rows that scored it."""
    for t in range(first, stop):
        at = (t - first) * width
        lane = 0
        while width - lane >= 24:
            _spread_tile(words, t, lane, load(residuals, at + lane, zeros(24)))
            lane += 24
        if width - lane == 16:
            _spread_tile(words, t, lane, load(residuals, at + lane, zeros(16)))
        elif width - lane == 8:
            _spread_tile(words, t, lane, load(residuals, at + lane, zeros(8)))
