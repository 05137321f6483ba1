"""The constant quark database, in which a CRFsuite model keeps its labels and its attributes.

A header and the places of 256 hash tables come first. Then come the records, each a number, a size and a string with
its NUL; the tables; and each number's record's offset. All offsets count from the header.
"""

import struct

import numpy as np

from crftag.containers.printing import joined
from crftag.containers.strings import buffer
from crftag.kernels.arrays import Bytes, Longs, UInts, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.store.checked import require

_HEADER = struct.Struct("<4s5I")  # Its name, size, flags, byte order, number of strings and the offsets' place.
_BYTE_ORDER = 0x62445371
_TABLES = 256
_RECORD_HEAD = 8
_HASHED_BYTES = 12  # At each step.


def _words(data: Bytes, places: Longs, count: int) -> UInts:
    """[place, word]: the little-endian numbers from each place on, aligned or not."""
    return np.lib.stride_tricks.sliding_window_view(data, 4 * count)[places].view("<u4")


def decode(data: bytes, at: int, count: int, part: str) -> Strings:
    """The `count` strings of the database at `at`, by number."""
    require(at + _HEADER.size <= len(data), part)
    name, size, _, byte_order, n_strings, offsets_at = _HEADER.unpack_from(data, at)
    require(name == b"CQDB" and byte_order == _BYTE_ORDER and n_strings == count, part)
    require(at + size <= len(data) and offsets_at + 4 * count <= size, part)
    chunk = buffer(data[at : at + size])
    starts = np.frombuffer(chunk, "<u4", count, offsets_at).astype(np.int64) + _RECORD_HEAD
    require((starts < size).all(), part)
    numbers, sizes = _words(chunk, starts - _RECORD_HEAD, 2).T
    ends = starts + sizes - 1
    require((numbers == np.arange(count)).all() and sizes.all() and (ends < size).all(), part)
    require(sizes.sum(dtype=np.int64) <= size and not chunk[ends].any(), part)
    return Strings(chunk, starts.astype(np.uint32), ends.astype(np.uint32))


def _rotated(words: UInts, bits: int) -> UInts:
    return words << np.uint32(bits) | words >> np.uint32(32 - bits)


def _mixed(state: UInts) -> UInts:
    a, b, c = state
    for bits in (4, 6, 8, 16, 19, 4):
        a, b, c = b, c + b, (a - c) ^ _rotated(c, bits)
    return np.stack([a, b, c])


def _final(state: UInts) -> UInts:
    a, b, c = state
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, (c ^ b) - _rotated(b, bits), a
    last: UInts = b
    return last


def _hashes(keys: Strings) -> UInts:
    """Bob Jenkins's lookup3 (`hashlittle`, from 0) of each key, none of which is empty."""
    hashes = np.empty(len(keys.starts), np.uint32)
    unfinished = np.arange(len(hashes))
    places = keys.starts.astype(np.int64)
    state = np.tile(keys.ends - keys.starts + np.uint32(0xDEADBEEF), (3, 1))
    while len(unfinished):
        left = keys.ends[unfinished] - places
        words = _words(keys.data, places, 3)
        words.view(np.uint8)[np.arange(_HASHED_BYTES) >= left[:, None]] = 0
        state += words.T
        goes_on = left > _HASHED_BYTES
        hashes[unfinished[~goes_on]] = _final(state[:, ~goes_on])
        state = _mixed(state[:, goes_on])
        unfinished = unfinished[goes_on]
        places = places[goes_on] + _HASHED_BYTES
    return hashes


def _tables(hashes: UInts, offsets: Longs) -> tuple[Longs, UInts]:
    """Each table's number of slots, and all the slots: a hash and its record's offset. Each table is half full."""
    tables = hashes % _TABLES
    sizes = 2 * np.bincount(tables, minlength=_TABLES)
    firsts = offsets_of(sizes)
    holders = np.full(firsts[-1], -1)
    homeless = np.arange(len(hashes))
    step = 0
    while len(homeless):  # Linear probing, for all the keys at once.
        own = tables[homeless]
        slots = firsts[own] + (hashes[homeless] // _TABLES + step) % sizes[own]
        is_free = holders[slots] < 0
        holders[slots[is_free]] = homeless[is_free]
        homeless = homeless[holders[slots] != homeless]
        step += 1
    filled = np.column_stack([hashes, offsets])[holders]
    filled[holders < 0] = 0
    return sizes, filled.astype("<u4")


def encode(strings: Strings) -> bytes:
    count = len(strings.starts)
    heads = np.column_stack([np.arange(count), strings.ends - strings.starts + 1]).astype("<u4")
    head_starts = np.arange(count, dtype=np.uint32) * np.uint32(_RECORD_HEAD)
    head_bytes = Strings(buffer(heads.tobytes()), head_starts, head_starts + np.uint32(_RECORD_HEAD))
    records = joined(head_bytes, strings, "\0")
    record_bytes = records.data[: records.ends.max(initial=0)].tobytes()
    records_at = _HEADER.size + 8 * _TABLES
    offsets = records_at + records.starts.astype(np.int64)
    sizes, slots = _tables(_hashes(records._replace(starts=records.starts + np.uint32(_RECORD_HEAD))), offsets)
    tables_at = records_at + len(record_bytes)
    places = np.where(sizes > 0, tables_at + 8 * offsets_of(sizes)[:-1], 0)
    offsets_at = tables_at + slots.nbytes
    header = _HEADER.pack(b"CQDB", offsets_at + 4 * count, 0, _BYTE_ORDER, count, offsets_at if count else 0)
    table_list = np.column_stack([places, sizes]).astype("<u4")
    return b"".join([header, table_list.tobytes(), record_bytes, slots.tobytes(), offsets.astype("<u4").tobytes()])
