"""Apply template rules to a block. Values are combined as integers, and each distinct result is spelled once."""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Ints, Longs
from crftag.kernels.jit import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.strings import PADDING, Strings, append_bytes

REACH = 8
"""Places outside a sequence are told apart up to this far. They are the first 2 * REACH values of every attribute."""

HERE, FROM_FIRST, FROM_LAST = range(3)  # What a macro's row counts from.

_SCATTER = np.uint64(0x9E3779B97F4A7C15)


class Program(NamedTuple):
    """Rule r has the macros `macro_starts[r]` up to `macro_starts[r + 1]`. Literal m + r comes before macro m."""

    macro_starts: Longs
    attributes: Longs
    rows: Longs
    origins: Longs


class Sheet(NamedTuple):
    """The attributes of a block's tokens."""

    values: Ints  # [attribute, token], from 0.
    text_starts: Longs  # Where each attribute's values start in `texts`, then where the last one's end.
    texts: Strings  # The places outside a sequence, the literals, then the values.
    firsts: Ints  # For each token, the first and the last token of its sequence.
    lasts: Ints


@inline
def _value(sheet: Sheet, attribute: int, row: int, origin: int, t: int) -> int:
    first, last = sheet.firsts[np.uint64(t)], sheet.lasts[np.uint64(t)]
    at = row + (t if origin == HERE else first if origin == FROM_FIRST else last)
    inside = min(max(at, first), last)
    outside = REACH + min(max(at - inside, -REACH), REACH) - (at > inside)
    return int(2 * REACH + sheet.values[np.uint64(attribute), np.uint64(inside)] if at == inside else outside)


@kernel
def _number_keys(keys: Longs, bound: int, slots: Ints, count: int, numbers: Ints, users: Ints) -> int:
    """Number the distinct keys from `count`, note the first token with each, and return the new count."""
    mask, direct = len(slots) - 1, bound <= len(slots)
    for slot in range(min(bound, len(slots))):
        slots[slot] = -1
    for t in range(len(keys)):
        key = keys[t]
        slot = key
        if not direct:
            slot = signed((np.uint64(key) * _SCATTER) >> np.uint64(33)) & mask
            while slots[np.uint64(slot)] >= 0 and keys[np.uint32(users[np.uint32(slots[np.uint64(slot)])])] != key:
                slot = (slot + 1) & mask
        if slots[np.uint64(slot)] < 0:
            slots[np.uint64(slot)], users[count] = count, t
            count += 1
        numbers[t] = slots[np.uint64(slot)]
    return count


@kernel
def combine(program: Program, sheet: Sheet, keys: Longs, slots: Ints, results: Ints, users: Ints, ends: Longs) -> None:
    """Number the distinct results of the rules: `results[r, t]` is rule r's at token t, and is below `ends[r]`.

    `users` gets the first token with each result. `keys` (one for each token) and `slots` (a power of two, at least
    twice as many) are scratch.
    """
    count = 0
    for r in range(len(ends)):
        bound = 1
        for t in range(len(keys)):
            keys[t] = 0
        for m in range(program.macro_starts[r], program.macro_starts[r + 1]):
            attribute, row, origin = program.attributes[m], program.rows[m], program.origins[m]
            size = 2 * REACH + sheet.text_starts[attribute + 1] - sheet.text_starts[attribute]
            if bound > (1 << 62) // size:
                bound = _number_keys(keys, bound, slots, count, results[r], users)
                for t in range(len(keys)):
                    keys[t] = results[r, t]
            for t in range(len(keys)):
                keys[t] = keys[t] * size + _value(sheet, attribute, row, origin, t)
            bound *= size
        count = ends[r] = _number_keys(keys, bound, slots, count, results[r], users)


@inline
def _append(names: Strings, size: int, texts: Strings, text: int) -> int:
    start = signed(texts.starts[np.uint64(text)])
    length = signed(texts.ends[np.uint64(text)]) - start
    if size + length + PADDING <= len(names.data):
        append_bytes(names.data, size, texts.data, start, length)
    return size + length


@kernel
def spell(program: Program, sheet: Sheet, users: Ints, ends: Longs, names: Strings) -> int:
    """Write each result's name, and return the bytes that all need, which may be more than `names` has room for."""
    size = r = 0
    for k in range(len(users)):
        while k >= ends[r]:
            r += 1
        names.starts[k] = size
        size = _append(names, size, sheet.texts, 2 * REACH + program.macro_starts[r] + r)
        for m in range(program.macro_starts[r], program.macro_starts[r + 1]):
            attribute = program.attributes[m]
            text = _value(sheet, attribute, program.rows[m], program.origins[m], users[k])
            text += (sheet.text_starts[attribute] - 2 * REACH) * (text >= 2 * REACH)
            size = _append(names, size, sheet.texts, text)
            size = _append(names, size, sheet.texts, 2 * REACH + m + r + 1)
        names.ends[k] = size
    return size + PADDING


@kernel
def collect(results: Ints, features: Ints, ids: Ints, token_starts: Longs) -> None:
    """Write each token's features, given the feature of each result or -1."""
    count = token_starts[0] = 0
    for t in range(results.shape[1]):
        for r in range(results.shape[0]):
            feature = ids[np.uint64(count)] = features[np.uint32(results[r, t])]
            count += feature >= 0
        token_starts[t + 1] = count
