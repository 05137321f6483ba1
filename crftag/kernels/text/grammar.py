"""Match a regular grammar over tokens.

The automaton is Glushkov's: it has a state for each *position*, which is a place in the grammar that takes one token.
A set of positions is a row of bits, and all the positions that are live at a token advance together (Navarro and
Raffinot, 2002, "Flexible Pattern Matching in Strings", chapter 5).
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import lowest_bit, signed
from crftag.kernels.text.interning import Strings

LONGEST_MATCH = 16  # In tokens. It bounds the work at each one.
SET_BITS = 32  # The positions in each item of a set.

_ZERO, _NINE = map(ord, "09")
_MOST_DIGITS = 5  # A longer number is outlined as nines.


class Automaton(NamedTuple):
    """Each row is a set of positions."""

    takers: Longs  # [class, item]: the positions that take a token of that class.
    opens: Bytes  # [class]: whether a match can start with it.
    follow: Longs  # [position, item]: those that may come next.
    rules: Ints  # [position]: the rule that can end there, or -1.
    first: Longs  # [item]: the positions that start a rule.
    cues: Longs  # [item]: the positions that take the token before a match.


class Matched(NamedTuple):
    """Match i covers the tokens from `starts[i]` up to `stops[i]`."""

    starts: Longs
    stops: Longs
    rules: Ints


@kernel
def find_holders(words: Strings, wanted: Bytes, found: Longs) -> int:
    """Write the numbers of the words that hold a byte b with `wanted[b]`, and return how many there are.

    The words must lie in order. One pass over their buffer has fewer unforeseen branches than a loop for each word.
    """
    data, starts, ends = words
    if len(starts) == 0:
        return 0
    n_found = 0
    word = 0
    for at in range(signed(starts[0]), signed(ends[len(ends) - 1])):
        if wanted[data[np.uint64(at)]]:
            while ends[word] <= at:
                word += 1
            if starts[word] <= at and (n_found == 0 or found[n_found - 1] != word):
                found[n_found] = word
                n_found += 1
    return n_found


@kernel
def outline(words: Strings, floors: Longs, out: Bytes) -> None:
    """Copy the words to the same places in `out`, with each run of digits lowered to the nearest of `floors`.

    `floors` ascends from 0. A run keeps its length.
    """
    data, starts, ends = words
    for word in range(len(starts)):
        at = signed(starts[word])
        end = signed(ends[word])
        while at < end:
            run = at
            value = 0
            while at < end and _ZERO <= data[at] <= _NINE:
                if at - run < _MOST_DIGITS:
                    value = 10 * value + signed(data[at]) - _ZERO
                at += 1
            if at == run:
                out[at] = data[at]
                at += 1
                continue
            band = len(floors) - 1
            while floors[band] > value:
                band -= 1
            value = floors[band]
            for digit in range(at - 1, run - 1, -1):
                out[digit] = _NINE if at - run > _MOST_DIGITS else _ZERO + value % 10
                value //= 10


@kernel
def _advance(automaton: Automaton, token_class: int, reach: Longs, live: Longs) -> int:
    """Take a token: `reach` becomes the positions that may follow. Returns the first rule that ends here, or -1.

    `live` is scratch.
    """
    n_items = len(reach)
    for item in range(n_items):
        live[item] = reach[item] & automaton.takers[token_class, item]
        reach[item] = 0
    rule = -1
    for item in range(n_items):
        bits = live[item]
        while bits:
            position = SET_BITS * item + lowest_bit(bits)
            bits &= bits - 1
            if rule < 0:
                rule = signed(automaton.rules[position])
            for other in range(n_items):
                reach[other] |= automaton.follow[position, other]
    return rule


@inline
def _is_empty(positions: Longs) -> bool:
    bits = 0
    for item in range(len(positions)):
        bits |= positions[item]
    return bits == 0


@kernel
def find_matches(
    automaton: Automaton, classes: Ints, sequence_starts: Longs, reach: Longs, live: Longs, found: Matched
) -> int:
    """Write the longest matches from left to right, and return how many there are. The earlier rule wins a tie.

    `classes` is [token]. `reach` and `live` are scratch, [item].
    """
    n_found = 0
    for s in range(len(sequence_starts) - 1):
        t = sequence_starts[s]
        stop = sequence_starts[s + 1]
        while t < stop:
            start = t
            t += 1
            if not automaton.opens[np.uint32(classes[np.uint64(start)])]:
                continue
            for item in range(len(reach)):
                reach[item] = automaton.cues[item]
            _advance(automaton, signed(classes[start - 1]) if start > sequence_starts[s] else 0, reach, live)
            for item in range(len(reach)):
                reach[item] |= automaton.first[item]
            best = -1
            for at in range(start, min(stop, start + LONGEST_MATCH)):
                rule = _advance(automaton, signed(classes[at]), reach, live)
                if rule >= 0:
                    best = rule
                    t = at + 1
                if _is_empty(reach):
                    break
            if best >= 0:
                found.starts[n_found] = start
                found.stops[n_found] = t
                found.rules[n_found] = best
                n_found += 1
    return n_found
