"""Byte strings in flat arrays: hashing, interning and copying.

The hash mixes by folded multiplication, as wyhash does. The table is open-addressed with linear probing, and maps a
hash to a slot by multiplying rather than dividing, so it may have any size.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts, ULongs
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Word, copy_32, differing_bytes, fold, load_word, lowest_bit, prefetch, signed

PADDING = 64
"""Spare bytes that must follow the last string in a buffer: kernels read and write whole vectors."""
LOOK_UP = -1
"""In place of a table's size: add nothing. It is also the id that an absent string then gets."""

_KEEP = np.array([255] * 32 + [0] * 32, np.uint8)  # From 32 - n on, a mask that keeps n bytes.
_KEYS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64)
_HALF = np.uint64(32)
_AHEAD = 16  # Strings by which a fetch leads its use: enough work to cover a read from main memory.


class Strings(NamedTuple):
    """String i is `data[starts[i]:ends[i]]`, in UTF-8."""

    data: Bytes
    starts: UInts
    ends: UInts


class Table(NamedTuple):
    """A set of strings, each with an id."""

    data: Bytes  # The strings end to end, in the order of their ids.
    offsets: UInts  # [id + 1]: where each starts, then where the last one ends.
    slots: ULongs  # `hash << 32 | id + 1`, or 0 if empty. At most half are in use.


@inline
def _keyed_word(data: Bytes, start: int, n_bytes: int, part: int) -> Word:
    """One of the four words from `start` on, cleared past `n_bytes` and combined with its key."""
    return (load_word(data, start + 8 * part) & load_word(_KEEP, 32 - n_bytes + 8 * part)) ^ _KEYS[part]


@inline
def _mix(data: Bytes, start: int, n_bytes: int, state: Word) -> Word:
    """The hash's state after up to 32 more bytes."""
    first = fold(_keyed_word(data, start, n_bytes, 0), _keyed_word(data, start, n_bytes, 1) ^ state)
    second = fold(_keyed_word(data, start, n_bytes, 2), _keyed_word(data, start, n_bytes, 3))
    return first ^ second


@inline
def hash_bytes(data: Bytes, start: int, end: int) -> Word:
    """A 32-bit hash. It takes 32 bytes a step, so most strings cost no unpredictable branch."""
    state = np.uint64(end - start)
    while end - start > 32:
        state = _mix(data, start, 32, state)
        start += 32
    return (_mix(data, start, end - start, state) * _KEYS[0]) >> _HALF


@inline
def same_bytes(a: Bytes, i: int, b: Bytes, j: int, length: int) -> bool:
    """Whether a[i:i + length] equals b[j:j + length]."""
    done = 0
    while length - done > 32:
        if differing_bytes(a, i + done, b, j + done):
            return False
        done += 32
    return lowest_bit(differing_bytes(a, i + done, b, j + done)) >= length - done


@inline
def append_bytes(target: Bytes, to: int, source: Bytes, start: int, length: int) -> int:
    """Copy bytes, spoiling up to 32 more after them, and return where they end."""
    for done in range(0, length, 32):
        copy_32(target, to + done, source, start + done)
    return to + length


@inline
def _first_slot(slots: ULongs, code: Word) -> int:
    return signed((code * np.uint64(len(slots))) >> _HALF)


@inline
def _next_slot(slots: ULongs, slot: int) -> int:
    return slot + 1 if slot + 1 < len(slots) else 0


@inline
def _code_at(slots: ULongs, slot: int) -> Word:
    return slots[np.uint64(slot)] >> _HALF


@inline
def _id_at(slots: ULongs, slot: int) -> int:
    """The id in a slot, or -1 if it is empty."""
    return signed(np.uint32(slots[np.uint64(slot)])) - 1


@inline
def _spells(table: Table, known: int, data: Bytes, start: int, length: int) -> bool:
    """Whether the string with the id `known` is data[start:start + length]."""
    begin, end = signed(table.offsets[np.uint64(known)]), signed(table.offsets[np.uint64(known + 1)])
    return end - begin == length and same_bytes(table.data, begin, data, start, length)


@inline
def find(table: Table, code: Word, data: Bytes, start: int, length: int, size: int) -> int:
    """The id of a string whose hash is `code`. An absent one is added with the id `size`, unless that is LOOK_UP."""
    slots = table.slots
    slot = _first_slot(slots, code)
    while slots[np.uint64(slot)]:
        known = _id_at(slots, slot)
        if _code_at(slots, slot) == code and _spells(table, known, data, start, length):
            return known
        slot = _next_slot(slots, slot)
    if size != LOOK_UP:
        slots[slot] = code << _HALF | np.uint64(size + 1)
        table.offsets[size + 1] = append_bytes(table.data, signed(table.offsets[size]), data, start, length)
    return size


@kernel
def intern(table: Table, size: int, strings: Strings, ids: Ints) -> int:
    """Write each string's id. New strings are numbered from `size`, unless that is LOOK_UP. Returns the new size.

    A look-up reads a slot, an offset and text in turn, and each may miss the cache. So the work has three stages, each
    of which fetches ahead. Between them, `ids` holds the hashes and then the guesses.
    """
    data, starts, ends = strings
    slots = table.slots
    last = len(ids) - 1
    for i in range(len(ids)):
        ids[i] = np.int32(hash_bytes(data, signed(starts[i]), signed(ends[i])))
    # Guess that each string is the first with its hash.
    for i in range(len(ids)):
        later_code = np.uint64(np.uint32(ids[np.uint64(min(i + 2 * _AHEAD, last))]))
        prefetch(slots, _first_slot(slots, later_code))
        code = np.uint64(np.uint32(ids[i]))
        slot = _first_slot(slots, code)
        while (_code_at(slots, slot) != code) & (slots[np.uint64(slot)] != np.uint64(0)):
            slot = _next_slot(slots, slot)
        ids[i] = _id_at(slots, slot)
        prefetch(table.offsets, ids[i])
    # Check each guess, and search in full where it fails.
    for i in range(len(ids)):
        later_guess = max(ids[np.uint64(min(i + _AHEAD, last))], 0)
        prefetch(table.data, table.offsets[np.uint32(later_guess)])
        start, end = signed(starts[i]), signed(ends[i])
        guess = signed(ids[i])
        if guess >= 0 and _spells(table, guess, data, start, end - start):
            continue
        if guess >= 0 or size != LOOK_UP:
            ids[i] = find(table, hash_bytes(data, start, end), data, start, end - start, size)
            if size != LOOK_UP and ids[i] == size:
                size += 1
    return size


@kernel
def index(table: Table, codes: UInts) -> int:
    """Fill empty slots from the table's first `len(codes)` strings. Returns how many repeat an earlier string.

    `codes` is scratch for their hashes.
    """
    data, offsets, slots = table
    count = len(codes)
    n_repeats = 0
    for i in range(count):
        codes[i] = hash_bytes(data, signed(offsets[i]), signed(offsets[i + 1]))
    for i in range(count):
        prefetch(slots, _first_slot(slots, np.uint64(codes[min(i + _AHEAD, count - 1)])))
        code = np.uint64(codes[i])
        slot = _first_slot(slots, code)
        hash_is_taken = False
        while slots[np.uint64(slot)]:
            hash_is_taken |= _code_at(slots, slot) == code
            slot = _next_slot(slots, slot)
        start, end = signed(offsets[i]), signed(offsets[i + 1])
        if hash_is_taken and find(table, code, data, start, end - start, LOOK_UP) >= 0:
            n_repeats += 1
        else:
            slots[np.uint64(slot)] = code << _HALF | np.uint64(i + 1)
    return n_repeats


@kernel
def place(strings: Strings, positions: Longs, out: Bytes) -> None:
    """Copy string i to `out[positions[i]:]`, touching nothing else, and move the position past it."""
    for i in range(len(positions)):
        start = signed(strings.starts[i])
        length = signed(strings.ends[i]) - start
        to = positions[i]
        for k in range(length):
            out[np.uint64(to + k)] = strings.data[np.uint64(start + k)]
        positions[i] = to + length
