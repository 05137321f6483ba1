"""What tokens get from the words around them, which is worked out once for each distinct word.

A word rule reads one word, a fixed step from the token. Rules that differ only in their step, such as those named
`Uleft`, are of one kind: they make the same feature of a word, and a token that gets it twice counts it once.

A word has a row of scores for each of a few slots. A slot sums the kinds, and the parts of the word's vector, that
tokens take from the same steps. So a token adds a few rows, however many rules there are.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import CACHE_LINE_LANES, Doubles, Flags, Floats, Ints, Longs, UInts
from crftag.kernels.crf.tiles import each_tile
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Vector, load, prefetch, signed, store
from crftag.kernels.text.interning import PADDING, Strings

_AHEAD = 12  # Places by which a fetch leads a token: beyond its furthest step.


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


MOST_READS = 32
"""For one token, which has a bit for each."""


class Reads(NamedTuple):
    """Token t adds the row at `track[places[t] + steps[r]] + offsets[r]` for each read r. A slot's are adjacent."""

    places: UInts  # [token]
    track: UInts  # [place]: where its word's rows start in a table.
    steps: Longs  # [read]
    offsets: Longs  # [read]: from there to the slot's row.
    repeats: UInts  # [token]: a bit for each read that repeats a feature, and so gets the spare row.
    spare: int
    word_lanes: int  # Those of all one word's rows.


class WordRows(NamedTuple):
    """The rows that tokens add. Both tables are [word, slot, channel], then a spare row whose scores are 0."""

    reads: Reads
    scores: Floats
    residuals: Floats  # The sum of the residuals of the tokens that added each row.


NO_ROWS = WordRows(
    Reads(NO_WORDS.places, NO_WORDS.places, NO_WORDS.steps, NO_WORDS.steps, NO_WORDS.places, 0, 0),
    np.zeros(0, np.float32),
    np.zeros(0, np.float32),
)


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
def mark_repeats(words: Words, kind: int, steps: Longs, first: int, stop: int, features: Ints, repeats: UInts) -> None:
    """Set the bits of those reads from `first` up to `stop` that repeat a feature. `features` is scratch, [place]."""
    for place in range(len(words.track)):
        features[place] = words.features[np.uint64(words.track[place]), np.uint64(kind)]
    for r in range(first + 1, stop):
        for earlier in range(first, r):
            for t in range(len(repeats)):
                place = signed(words.places[t])
                is_same = features[np.uint64(place + steps[r])] == features[np.uint64(place + steps[earlier])]
                repeats[t] |= np.uint32(is_same) << np.uint32(r)


@inline
def _row(reads: Reads, place: int, repeats: int, r: int) -> int:
    """The position of the row that read r gives the token with this place and these repeats."""
    row = signed(reads.track[np.uint64(place + reads.steps[np.uint64(r)])]) + reads.offsets[np.uint64(r)]
    return reads.spare if repeats >> r & 1 else signed(row)


@kernel
def mark_read(reads: Reads, width: int, is_read: Flags) -> None:
    """Set `is_read[row]` for each that a token adds."""
    for t in range(len(reads.places)):
        for r in range(len(reads.steps)):
            is_read[np.uint32(_row(reads, reads.places[t], reads.repeats[t], r)) // np.uint32(width)] = True


@inline
def _fetch_ahead(reads: Reads, t: int, table: Floats) -> None:
    """Start fetching the rows of a word that later tokens will read."""
    place = min(signed(reads.places[np.uint64(t)]) + _AHEAD, len(reads.track) - 1)
    first = signed(reads.track[np.uint64(place)])
    for at in range(first, first + reads.word_lanes, CACHE_LINE_LANES):
        prefetch(table, at)


@inline
def _add_tile(lane: int, like: Vector, words: WordRows, t: int, scores: Floats, at: int) -> None:
    reads = words.reads
    place, repeats = reads.places[np.uint64(t)], reads.repeats[np.uint64(t)]
    tile = load(scores, at + lane, like)
    for r in range(len(reads.steps)):
        tile = tile + load(words.scores, _row(reads, place, repeats, r) + lane, like)
    store(scores, at + lane, tile)


@kernel
def add_rows(words: WordRows, width: int, first: int, stop: int, scores: Floats) -> None:
    """Add their words' rows to `scores[token, channel]`, for the sequence that holds tokens `first` up to `stop`."""
    for t in range(first, stop):
        _fetch_ahead(words.reads, t, words.scores)
        each_tile(_add_tile, 0, width, (words, t, scores, (t - first) * width))


@inline
def _spread_tile(lane: int, like: Vector, words: WordRows, t: int, residuals: Floats, source: int) -> None:
    tile = load(residuals, source + lane, like)
    reads = words.reads
    place, repeats = reads.places[np.uint64(t)], reads.repeats[np.uint64(t)]
    for r in range(len(reads.steps)):
        at = _row(reads, place, repeats, r) + lane
        store(words.residuals, at, load(words.residuals, at, tile) + tile)


@kernel
def spread_rows(words: WordRows, width: int, first: int, stop: int, residuals: Floats) -> None:
    """The transpose of `add_rows`: add `residuals[token, channel]` to the residuals of the rows that scored it."""
    for t in range(first, stop):
        _fetch_ahead(words.reads, t, words.residuals)
        each_tile(_spread_tile, 0, width, (words, t, residuals, (t - first) * width))
