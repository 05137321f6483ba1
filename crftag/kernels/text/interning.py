"""Byte strings in flat arrays: hashing, interning and copying."""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts, ULongs
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import Word, copy_32, differing_bytes, fold, load_word, lowest_bit, prefetch, signed

PADDING = 64
"""Spare bytes that must follow the last string in a buffer: kernels read and write whole vectors."""

_KEEP = np.array([255] * 32 + [0] * 32, np.uint8)
_KEYS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64)
_HALF = np.uint64(32)
_AHEAD = 16


class Strings(NamedTuple):
    """String i is `data[starts[i]:ends[i]]`, in UTF-8."""

    data: Bytes
    starts: UInts
    ends: UInts


class Table(NamedTuple):
    """An open-addressed set of strings, at most half full. A slot holds `hash << 32 | id + 1`, or 0."""

    data: Bytes
    offsets: UInts
    slots: ULongs


@inline
def _word(data: Bytes, start: int, kept: int, part: int) -> Word:
    return (load_word(data, start + 8 * part) & load_word(_KEEP, 32 - kept + 8 * part)) ^ _KEYS[part]


@inline
def _mix(data: Bytes, start: int, kept: int, state: Word) -> Word:
    first = fold(_word(data, start, kept, 0), _word(data, start, kept, 1) ^ state)
    return first ^ fold(_word(data, start, kept, 2), _word(data, start, kept, 3))


@inline
def hash_bytes(data: Bytes, start: int, end: int) -> Word:
    """A 32-bit hash. It takes 32 bytes a step, so most strings cost no unpredictable branch."""
    state = np.uint64(end - start)
    while end - start > 32:
        state, start = _mix(data, start, 32, state), start + 32
    return (_mix(data, start, end - start, state) * _KEYS[0]) >> _HALF


@inline
def same_bytes(a: Bytes, i: int, b: Bytes, j: int, length: int) -> bool:
    while length > 32:
        if differing_bytes(a, i, b, j):
            return False
        i, j, length = i + 32, j + 32, length - 32
    return lowest_bit(differing_bytes(a, i, b, j)) >= length


@inline
def append_bytes(target: Bytes, to: int, source: Bytes, start: int, length: int) -> int:
    """Copy bytes, spoiling up to 32 more after them, and return where they end."""
    for done in range(0, length, 32):
        copy_32(target, to + done, source, start + done)
    return to + length


@inline
def _home(slots: ULongs, code: Word) -> int:
    return signed((code * np.uint64(len(slots))) >> _HALF)


@inline
def _holds(table: Table, known: int, data: Bytes, start: int, length: int) -> bool:
    begin, end = signed(table.offsets[np.uint64(known)]), signed(table.offsets[np.uint64(known + 1)])
    return end - begin == length and same_bytes(table.data, begin, data, start, length)


@inline
def find(table: Table, code: Word, data: Bytes, start: int, length: int, size: int) -> int:
    """The id of a string whose hash is `code`. An absent one is added with the id `size`, unless that is -1."""
    slots, offsets = table.slots, table.offsets
    place = _home(slots, code)
    while slots[np.uint64(place)]:
        known = signed(np.uint32(slots[np.uint64(place)])) - 1
        if slots[np.uint64(place)] >> _HALF == code and _holds(table, known, data, start, length):
            return known
        place = place + 1 if place + 1 < len(slots) else 0
    if size >= 0:
        slots[place] = code << _HALF | np.uint64(size + 1)
        offsets[size + 1] = append_bytes(table.data, offsets[size], data, start, length)
    return size


@kernel
def intern(table: Table, size: int, strings: Strings, ids: Ints) -> int:
    """Write each string's id. New strings are numbered from `size`, or get -1 if that is -1. Returns the new size.

    A look-up reads a slot, an offset and text in turn, and each may miss the cache. So all strings are hashed, then
    all get the first id with their hash, then all are compared, and each stage fetches ahead.
    """
    (data, starts, ends), (text, offsets, slots), last = strings, table, len(ids) - 1
    for i in range(len(ids)):
        ids[i] = hash_bytes(data, starts[i], ends[i])
    for i in range(len(ids)):
        prefetch(slots, _home(slots, np.uint64(np.uint32(ids[np.uint64(min(i + 2 * _AHEAD, last))]))))
        code = np.uint64(np.uint32(ids[i]))
        place = _home(slots, code)
        while (slots[np.uint64(place)] >> _HALF != code) & (slots[np.uint64(place)] != np.uint64(0)):
            place = place + 1 if place + 1 < len(slots) else 0
        ids[i] = signed(np.uint32(slots[np.uint64(place)])) - 1
        prefetch(offsets, ids[i])
    for i in range(len(ids)):
        prefetch(text, offsets[np.uint32(max(ids[np.uint64(min(i + _AHEAD, last))], 0))])
        start, length, known = signed(starts[i]), ends[i] - signed(starts[i]), ids[i]
        if known >= 0 and _holds(table, known, data, start, length):
            continue
        if known >= 0 or size >= 0:
            ids[i] = find(table, hash_bytes(data, start, start + length), data, start, length, size)
            size += ids[i] == size and size >= 0
    return size


@kernel
def index(table: Table, codes: UInts) -> int:
    """Fill empty slots from the table's first `len(codes)` strings. Returns how many repeat an earlier string."""
    data, offsets, slots = table
    count, repeats = len(codes), 0
    for i in range(count):
        codes[i] = hash_bytes(data, offsets[i], offsets[i + 1])
    for i in range(count):
        prefetch(slots, _home(slots, np.uint64(codes[min(i + _AHEAD, count - 1)])))
        code = np.uint64(codes[i])
        place = _home(slots, code)
        suspect = False
        while slots[place]:
            suspect |= slots[place] >> _HALF == code
            place = place + 1 if place + 1 < len(slots) else 0
        if suspect and find(table, code, data, offsets[i], offsets[i + 1] - signed(offsets[i]), -1) >= 0:
            repeats += 1
        else:
            slots[place] = code << _HALF | np.uint64(i + 1)
    return repeats


@kernel
def place(strings: Strings, positions: Longs, out: Bytes) -> None:
    """Copy string i to `out[positions[i]:]`, touching nothing else, and move the position past it."""
    for i in range(len(positions)):
        start, to = signed(strings.starts[i]), positions[i]
        length = strings.ends[i] - start
        for k in range(length):
            out[np.uint64(to + k)] = strings.data[np.uint64(start + k)]
        positions[i] = to + length
