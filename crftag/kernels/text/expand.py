"""Apply template rules to a block. Values are combined as integers, and each distinct result is spelled once.

`cells` holds rows of integers, with one cell for each token and a few for the places outside each sequence, so that a
neighbour is always a fixed step away. The attributes have a row each, and so do the rules without exactly one macro.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import PADDING, Strings, append_bytes

OUTSIDE = 16
"""The first values of every attribute stand for places outside a sequence."""

_TILE = 128  # Tokens whose features fit in the nearest cache.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


class RuleTable(NamedTuple):
    """A block and its rules. Macro m has the value `cells[macro_cells[m] + places[t]]` at token t."""

    cells: UInts
    places: UInts
    texts: Strings  # The places outside, the literals, then the values. Literal m + r comes before rule r's macro m.
    macro_cells: Longs
    macro_sizes: Longs  # How many values each macro has.
    macro_texts: Longs  # Where value 0 would be in `texts`, were it not a place outside.
    macro_starts: Longs  # Each rule's first macro, then the number of macros.
    rule_cells: Longs  # Rule r has the result `bases[r] + cells[rule_cells[r] + places[t]]`.
    twins: Longs  # For each rule, the first that has the same results, as rules that differ only in their row do.
    rivals: Longs  # For each rule, how far back the first is that may make the same feature.
    bases: Longs  # This and the next are written by `combine`.
    ends: Longs


@kernel
def _number_keys(keys: Longs, bound: int, slots: Ints, places: UInts, numbers: UInts, users: UInts) -> int:
    """Number the distinct keys at the places, note the first place with each, and return how many there are."""
    count, mask = 0, len(slots) - 1
    for slot in range(min(bound, len(slots))):
        slots[slot] = -1
    for place in places:
        slot = key = keys[place]
        if bound > len(slots):
            slot = signed((np.uint64(key) * _SCATTER) >> np.uint64(33)) & mask
            while slots[np.uint64(slot)] >= 0 and keys[users[np.uint32(slots[np.uint64(slot)])]] != key:
                slot = (slot + 1) & mask
        known = slots[np.uint64(slot)]
        numbers[place] = slots[np.uint64(slot)] = count if known < 0 else known
        users[np.uint64(count)] = place
        count += known < 0
    return count


@kernel
def combine(sheet: RuleTable, keys: Longs, slots: Ints, users: UInts) -> int:
    """Number the distinct results of the rules, and return how many there are.

    `users` gets the first place with each result of several macros. `keys` (one for each place up to the last token's)
    and `slots` (a power of two, at least twice the tokens) are scratch.
    """
    count, first = 0, signed(sheet.places[0])
    for r in range(len(sheet.ends)):
        sheet.bases[r] = count
        if sheet.twins[r] < r:
            sheet.bases[r] = sheet.bases[sheet.twins[r]]
        elif sheet.macro_starts[r + 1] - sheet.macro_starts[r] == 1:
            count += sheet.macro_sizes[sheet.macro_starts[r]]
        else:
            bound, numbers = 1, sheet.cells[sheet.rule_cells[r] :]
            for place in range(len(keys)):
                keys[place] = 0
            for m in range(sheet.macro_starts[r], sheet.macro_starts[r + 1]):
                size, step = sheet.macro_sizes[m], sheet.macro_cells[m]
                if bound > (1 << 62) // size:
                    bound = _number_keys(keys, bound, slots, sheet.places, numbers, users[count:])
                    for place in sheet.places:
                        keys[place] = numbers[place]
                for place in range(first, len(keys)):
                    keys[np.uint64(place)] = keys[np.uint64(place)] * size + signed(
                        sheet.cells[np.uint64(step + place)]
                    )
                bound *= size
            count += _number_keys(keys, bound, slots, sheet.places, numbers, users[count:])
        sheet.ends[r] = count
    return count


@inline
def _append(out: Bytes, size: int, texts: Strings, text: int) -> int:
    start = signed(texts.starts[np.uint64(text)])
    length = signed(texts.ends[np.uint64(text)]) - start
    if size + length + PADDING <= len(out):
        append_bytes(out, size, texts.data, start, length)
    return size + length


@kernel
def spell(sheet: RuleTable, users: UInts, names: Strings) -> int:
    """Write each result's name, and return the room that all need, which may be more than `names` has."""
    size = done = 0
    for r in range(len(sheet.ends)):
        first, stop = sheet.macro_starts[r], sheet.macro_starts[r + 1]
        for k in range(done, sheet.ends[r]):
            names.starts[np.uint64(k)] = size
            size = _append(names.data, size, sheet.texts, OUTSIDE + first + r)
            for m in range(first, stop):
                value = k - done
                if stop - first > 1:
                    value = signed(sheet.cells[np.uint64(sheet.macro_cells[np.uint64(m)] + users[np.uint64(k)])])
                value += sheet.macro_texts[np.uint64(m)] * (value >= OUTSIDE)
                size = _append(names.data, size, sheet.texts, value)
                size = _append(names.data, size, sheet.texts, OUTSIDE + m + r + 1)
            names.ends[np.uint64(k)] = size
        done = sheet.ends[r]
    return size + PADDING


@kernel
def order_results(sheet: RuleTable, seen: Bytes, order: Ints) -> int:
    """List the results that tokens have, by first use, and return how many there are. `seen` starts as zeros."""
    count = 0
    for place in sheet.places:
        for r in range(len(sheet.bases)):
            result = np.uint64(sheet.bases[r] + sheet.cells[np.uint64(sheet.rule_cells[r] + place)])
            order[np.uint64(count)] = result
            count += seen[result] == 0
            seen[result] = 1
    return count


@kernel
def collect(sheet: RuleTable, features: Ints, ids: Ints) -> None:
    """Write rule r's feature at token t to `ids[t, r]`, given that of each result. An unknown or repeated one is -1."""
    for first in range(0, len(ids), _TILE):
        tile, places = ids[first : first + _TILE], sheet.places[first : first + _TILE]
        for r in range(len(sheet.bases)):
            base, step = sheet.bases[r], sheet.rule_cells[r]
            for t in range(len(places)):
                tile[t, r] = features[np.uint64(base + sheet.cells[np.uint64(step + places[t])])]
            for rival in range(r - sheet.rivals[r], r):
                for t in range(len(places)):
                    tile[t, r] |= -np.int32(tile[t, r] == tile[t, np.uint64(rival)])
