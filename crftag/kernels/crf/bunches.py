"""Find features that always come together, so that their weights can be added up once for all their tokens.

Files of ready-made features do not say which follow from which. But wherever `word=the` stands, so do its prefixes and
its shape, and a triple of tags brings its pairs. A feature's bunch is the features that every one of its tokens has.

Features are numbered among the common ones, with one more number for all the others. A token's features are the bits
of one integer, so only its first 64 take part.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Ints, Longs, ULongs
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Word, lowest_bit, signed

MOST_PLACES = 64

_ONE = np.uint64(1)


class Bunches(NamedTuple):
    """The bunch of feature f is `common[examples[f] + b]`, for each bit b of `members[f]`."""

    common: Ints  # [use of a feature]: its number among the common ones.
    examples: Longs  # [feature]: the first use of a token that has it. Starts at -1, but at 0 for the others.
    members: ULongs  # [feature]. Starts at 0.
    latest: Longs  # [feature]: scratch for its latest use. Starts at -1.


@inline
def _bit(place: int) -> Word:
    return _ONE << np.uint64(place)


@inline
def _note_uses(bunches: Bunches, first: int, stop: int) -> Word:
    """Write `latest` for a token's uses. Returns a bit for each that is of a common feature."""
    others = len(bunches.members) - 1
    bits = np.uint64(0)
    for use in range(first, stop):
        feature = bunches.common[np.uint64(use)]
        bunches.latest[np.uint32(feature)] = use
        bits |= np.uint64(feature != others) << np.uint64(use - first)
    return bits


@inline
def _latest_use(bunches: Bunches, feature: int, members: Word) -> int:
    """That of the first of some `members` of a feature's bunch."""
    member = bunches.common[np.uint64(bunches.examples[np.uint64(feature)] + lowest_bit(members))]
    return signed(bunches.latest[np.uint32(member)])


@kernel
def find_bunches(token_starts: Longs, bunches: Bunches) -> None:
    """Write `examples` and `members`: a bunch starts as all of a token, and loses what each later one lacks."""
    for t in range(len(token_starts) - 1):
        first = token_starts[t]
        stop = min(token_starts[t + 1], first + MOST_PLACES)
        own = _note_uses(bunches, first, stop)
        for use in range(first, stop):
            feature = signed(np.uint32(bunches.common[np.uint64(use)]))
            unchecked = bunches.members[feature]
            if bunches.examples[feature] < 0:
                bunches.examples[feature] = first
                bunches.members[feature] = own
            elif unchecked & (unchecked - _ONE):  # It has more members than itself.
                lacking = np.uint64(0)
                while unchecked:
                    is_lacking = _latest_use(bunches, feature, unchecked) < first
                    lacking |= np.uint64(is_lacking) << np.uint64(lowest_bit(unchecked))
                    unchecked &= unchecked - _ONE  # Clears the lowest bit.
                bunches.members[feature] &= ~lacking


@inline
def _places_of_bunch(bunches: Bunches, feature: int, first: int, free: Word) -> Word:
    """The bits of the token from use `first` on that a feature's bunch stands for, or 0 unless all are `free`."""
    places = np.uint64(0)
    members = bunches.members[np.uint64(feature)]
    while members:
        place = _bit(_latest_use(bunches, feature, members) - first)
        if not place & free & ~places:
            return np.uint64(0)
        places |= place
        members &= members - _ONE
    return places


@kernel
def use_bunches(tokens: Tokens, bunches: Bunches, gains: Longs, first_bunch: int, out: Tokens) -> None:
    """Write each token's known features to `out`, with `first_bunch + f` in place of those of feature f's bunch.

    A token takes the bunches that gain most and do not overlap. `gains[feature]` is 0 for one that is not to be used.
    """
    count = out.token_starts[0] = 0
    for t in range(len(tokens.token_starts) - 1):
        first = tokens.token_starts[t]
        stop = min(tokens.token_starts[t + 1], first + MOST_PLACES)
        free = _note_uses(bunches, first, stop)
        taken = untried = np.uint64(0)
        for use in range(first, stop):
            untried |= np.uint64(gains[np.uint32(bunches.common[np.uint64(use)])] > 0) << np.uint64(use - first)
        while untried:
            best = 0  # Its gain, with its place as the last digit.
            rest = untried
            while rest:
                place = lowest_bit(rest)
                best = max(best, gains[np.uint32(bunches.common[np.uint64(first + place)])] * MOST_PLACES + place)
                rest &= rest - _ONE
            feature = bunches.common[np.uint64(first + best % MOST_PLACES)]
            places = _places_of_bunch(bunches, feature, first, free & ~taken)
            if places:
                out.ids[count] = first_bunch + feature
                count += 1
            taken |= places
            untried &= ~(places | _bit(best % MOST_PLACES))
        for use in range(first, tokens.token_starts[t + 1]):
            feature = tokens.ids[np.uint64(use)]
            if feature >= 0 and not (use < stop and taken & _bit(use - first)):
                out.ids[np.uint64(count)] = feature
                count += 1
        out.token_starts[t + 1] = count
