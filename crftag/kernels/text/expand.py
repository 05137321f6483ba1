"""Apply template rules to a block. Values are combined as integers, and each distinct result is spelled once.

The work is done on a grid of integers. It has a place for each token, and a margin of places on both sides of each
sequence, so that a neighbour is always a fixed step away. Each attribute has a track along those places, which holds
the number of its value at each. So has each macro that is no fixed step, and each rule without exactly one macro.

A result is a rule with values for its macros. `combine` numbers the distinct results, `spell` names them, the caller
turns the names into features, and `collect` gives those to the tokens.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import PADDING, Strings, append_bytes

OUTSIDE = 16
"""This many values of every attribute come first, and stand for places outside a sequence."""

_TILE = 128  # Tokens whose features fit in the nearest cache.
_MOST_KEYS = 1 << 62  # Keys must fit an int64.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Near 2 ** 64 over the golden ratio, for Knuth's multiplicative hash.


class RuleTable(NamedTuple):
    """A block and its rules. Macro m has the value `grid[macro_offsets[m] + places[t]]` at token t."""

    grid: UInts  # [track, place]
    places: UInts  # [token]
    texts: Strings  # The places outside, the literals, then the values. Literal m + r comes before rule r's macro m.
    macro_offsets: Longs  # [macro]: the start of its track, plus its step.
    macro_sizes: Longs  # [macro]: how many values it has.
    macro_texts: Longs  # [macro]: where its value 0 would be in `texts`, were that not a place outside.
    macro_starts: Longs  # [rule + 1]: each one's first macro, then the number of macros.
    rule_offsets: Longs  # [rule]: r has the result `result_starts[r] + grid[rule_offsets[r] + places[t]]`.
    same_results_as: Longs  # [rule]: the first rule with the same results, as those that differ only in their step.
    result_starts: Longs  # [rule]: its first result. Written by `combine`.
    result_ends: Longs  # [rule]: how many results it and the rules before it have. Written by `combine`.


@kernel
def lay_track(items: Ints, sequence_starts: Longs, margin: int, places: UInts, track: Ints) -> None:
    """Write each token's place, and a track with its item there, after OUTSIDE. The margins have their own values."""
    place = 0
    for s in range(len(sequence_starts) - 1):
        first, stop = sequence_starts[s], sequence_starts[s + 1]
        for step in range(margin):
            track[np.uint64(place + step)] = OUTSIDE // 2 - margin + step
        place += margin
        for k in range(stop - first):
            places[np.uint64(first + k)] = place + k
            track[np.uint64(place + k)] = items[np.uint64(first + k)] + OUTSIDE
        place += stop - first
        for step in range(margin):
            track[np.uint64(place + step)] = OUTSIDE // 2 + step
        place += margin


@kernel
def _number_keys(keys: Longs, bound: int, slots: Ints, places: UInts, numbers: UInts, first_places: UInts) -> int:
    """Number the distinct keys at `places`, note the first place with each, and return how many there are.

    Keys are under `bound`. If that is small enough, a key is its own slot; if not, `slots` is a hash table.
    """
    count = 0
    mask = len(slots) - 1
    for slot in range(min(bound, len(slots))):
        slots[slot] = -1
    for place in places:
        slot = key = keys[place]
        if bound > len(slots):
            slot = signed((np.uint64(key) * _GOLDEN) >> np.uint64(33)) & mask
            while slots[np.uint64(slot)] >= 0 and keys[first_places[np.uint32(slots[np.uint64(slot)])]] != key:
                slot = (slot + 1) & mask
        # Every place is written, and only a new key counted, which leaves the CPU no branch to guess.
        known = slots[np.uint64(slot)]
        numbers[place] = slots[np.uint64(slot)] = count if known < 0 else known
        first_places[np.uint64(count)] = place
        count += known < 0
    return count


@inline
def _number_results(table: RuleTable, r: int, keys: Longs, slots: Ints, first_places: UInts) -> int:
    """Write rule r's track, and return how many results it has. A key has each macro's value as one digit."""
    numbers = table.grid[table.rule_offsets[r] :]
    for place in range(len(keys)):
        keys[place] = 0
    bound = 1
    for m in range(table.macro_starts[r], table.macro_starts[r + 1]):
        size = table.macro_sizes[m]
        offset = table.macro_offsets[m]
        if bound > _MOST_KEYS // size:  # Make room for another digit by numbering the keys so far.
            bound = _number_keys(keys, bound, slots, table.places, numbers, first_places)
            for place in table.places:
                keys[place] = numbers[place]
        for place in range(signed(table.places[0]), len(keys)):
            value = signed(table.grid[np.uint64(offset + place)])
            keys[np.uint64(place)] = keys[np.uint64(place)] * size + value
        bound *= size
    return _number_keys(keys, bound, slots, table.places, numbers, first_places)


@kernel
def combine(table: RuleTable, keys: Longs, slots: Ints, first_places: UInts) -> int:
    """Number the distinct results of the rules, and return how many there are.

    `first_places[result]` gets the first place with each result of several macros. `keys` (one for each place up to
    the last token's) and `slots` (a power of two, at least twice the tokens) are scratch.
    """
    count = 0
    for r in range(len(table.result_ends)):
        table.result_starts[r] = count
        if table.same_results_as[r] < r:
            table.result_starts[r] = table.result_starts[table.same_results_as[r]]
        elif table.macro_starts[r + 1] - table.macro_starts[r] == 1:
            count += table.macro_sizes[table.macro_starts[r]]
        else:
            count += _number_results(table, r, keys, slots, first_places[count:])
        table.result_ends[r] = count
    return count


@inline
def _append(out: Bytes, size: int, texts: Strings, text: int) -> int:
    """Copy a text to `out[size:]` if it fits, and return where it would end."""
    start = signed(texts.starts[np.uint64(text)])
    length = signed(texts.ends[np.uint64(text)]) - start
    if size + length + PADDING <= len(out):
        append_bytes(out, size, texts.data, start, length)
    return size + length


@kernel
def spell(table: RuleTable, first_places: UInts, names: Strings) -> int:
    """Write each result's name, and return the room that all need, which may be more than `names` has."""
    size = n_done = 0
    for r in range(len(table.result_ends)):
        first, stop = table.macro_starts[r], table.macro_starts[r + 1]
        for result in range(n_done, table.result_ends[r]):
            names.starts[np.uint64(result)] = size
            size = _append(names.data, size, table.texts, OUTSIDE + first + r)
            for m in range(first, stop):
                value = result - n_done  # With one macro, the results are its values.
                if stop - first > 1:
                    at = table.macro_offsets[np.uint64(m)] + first_places[np.uint64(result)]
                    value = signed(table.grid[np.uint64(at)])
                own_texts = table.macro_texts[np.uint64(m)]
                size = _append(names.data, size, table.texts, value + own_texts if value >= OUTSIDE else value)
                size = _append(names.data, size, table.texts, OUTSIDE + m + r + 1)
            names.ends[np.uint64(result)] = size
        n_done = table.result_ends[r]
    return size + PADDING


@kernel
def order_results(table: RuleTable, seen: Bytes, order: Ints) -> int:
    """List in `order` the results that tokens have, by first use, and return how many. `seen` starts as zeros."""
    count = 0
    for place in table.places:
        for r in range(len(table.result_starts)):
            result = np.uint64(table.result_starts[r] + table.grid[np.uint64(table.rule_offsets[r] + place)])
            order[np.uint64(count)] = result  # Overwritten unless it is new, which saves a branch.
            count += seen[result] == 0
            seen[result] = 1
    return count


@kernel
def collect(table: RuleTable, rules: Longs, may_repeat_from: Longs, features: Ints, ids: Ints) -> None:
    """Write the feature of `rules[k]` at token t to `ids[t, k]`, given that of each result.

    An unknown or repeated one is -1. `may_repeat_from[k]` is the first of `rules` that may make the same as the k-th.
    """
    for first in range(0, len(ids), _TILE):
        tile = ids[first : first + _TILE]
        places = table.places[first : first + _TILE]
        for k in range(len(rules)):
            first_result = table.result_starts[rules[k]]
            offset = table.rule_offsets[rules[k]]
            for t in range(len(places)):
                tile[t, k] = features[np.uint64(first_result + table.grid[np.uint64(offset + places[t])])]
            for earlier in range(may_repeat_from[k], k):
                for t in range(len(places)):
                    # Sets a repeat to -1, all bits, without a branch.
                    tile[t, k] |= -np.int32(tile[t, k] == tile[t, np.uint64(earlier)])
