"""Read tokens from the bytes of `marshal.dumps(tokens, VERSION)`, by far the quickest way out of Python objects.

A token is a string, a list or tuple of strings, or a dict from strings to strings, numbers and such lists and dicts.
Python does not document the format (its source is CPython's Python/marshal.c), so ask `is_readable` first.
"""

import marshal
import math
import sys
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from crftag.kernels.arrays import Bytes, Floats, Longs, UInts
from crftag.kernels.jit import interpreted
from crftag.kernels.jit.decorators import Kernel, inline, kernel
from crftag.kernels.simd import load_word, signed
from crftag.kernels.text.interning import PADDING, append_bytes

VERSION = 4
NOT_FLAT, NO_ROOM = -1, -2

# An object starts with a byte for its type.
_SHARED = 0x80  # Set in the type of an object that a later reference may name.
_LIST, _TUPLE, _SMALL_TUPLE, _DICT, _END_OF_DICT, _REFERENCE = b"[(){0r"
_INT, _FLOAT, _TRUE, _FALSE = b"igTF"
_SHORT, _SHORT_INTERNED, _ASCII, _ASCII_INTERNED, _UTF8, _UTF8_INTERNED = b"zZaAut"
_STRING = _ASCII  # What `_read_object` calls all six.

_COLON = ord(":")
_MOST_NESTING = 8  # More than programs use. It also ends the reading of a dict that holds itself.
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023


class _Object(NamedTuple):
    kind: int  # Its type. A tuple is a _LIST.
    start: int  # Where the bytes of a string or number are.
    size: int  # A string's bytes, or a list's items.
    following: int  # Where the next object is. After a list or dict, that is its first item.
    resume: int  # For a reference to a list or dict, where to go on once its items are read. Otherwise 0.


@inline
def _int32(data: Bytes, at: int) -> int:
    return signed(np.int32(load_word(data, at)))


@inline
def _double(data: Bytes, at: int) -> float:
    """Tiny numbers come out a little wrong and non-finite ones as infinity, neither of which matters in float32."""
    bits = signed(load_word(data, at))
    leading_one = 1 << _MANTISSA_BITS
    mantissa = leading_one | (bits & (leading_one - 1))
    exponent = ((bits >> _MANTISSA_BITS) & 0x7FF) - _EXPONENT_BIAS
    size = mantissa * math.pow(2.0, float(exponent - _MANTISSA_BITS))
    return -size if bits < 0 else size


@inline
def _read_object(data: Bytes, at: int, shared: UInts) -> _Object:
    """The object at `at`. `shared` holds the number of shared objects so far, then where each is."""
    after_reference = 0
    if data[np.uint64(at)] == _REFERENCE:
        after_reference = at + 5
        at = signed(shared[np.uint64(_int32(data, at + 1) + 1)])
    elif data[np.uint64(at)] & _SHARED and (shared[0] == 0 or at > shared[shared[0]]):  # Not if it is read again.
        shared[0] += 1
        shared[shared[0]] = at

    kind = signed(data[np.uint64(at)]) & ~_SHARED
    start = at + 1
    size = 0
    if kind == _SHORT or kind == _SHORT_INTERNED:
        kind = _STRING
        start = at + 2
        size = signed(data[np.uint64(at + 1)])
    elif kind == _TRUE or kind == _FALSE:
        pass
    elif kind == _INT:
        size = 4
    elif kind == _FLOAT:
        size = 8
    elif kind == _ASCII or kind == _ASCII_INTERNED or kind == _UTF8 or kind == _UTF8_INTERNED:
        kind = _STRING
        start = at + 5
        size = _int32(data, at + 1)
        for k in range(start, start + size):
            if data[k] == 0xED and data[k + 1] >= 0xA0:  # A surrogate, which is not valid UTF-8.
                kind = NOT_FLAT
    elif kind == _DICT:
        return _Object(kind, 0, 0, start, after_reference)
    elif kind == _LIST or kind == _TUPLE:
        return _Object(_LIST, 0, _int32(data, at + 1), at + 5, after_reference)
    elif kind == _SMALL_TUPLE:
        return _Object(_LIST, 0, signed(data[at + 1]), at + 2, after_reference)
    return _Object(kind, start, size, after_reference if after_reference else start + size, 0)


@kernel
def read_tokens(data: Bytes, shared: UInts, text: Bytes, offsets: UInts, values: Floats, starts: Longs) -> int:
    """Read a marshalled list of tokens. Returns how many fields have a value other than 1, or NOT_FLAT or NO_ROOM.

    Field i gets the name `text[offsets[i]:offsets[i + 1]]` and `values[i]`. `starts` (tokens + 1) gets each token's
    first field, then the number of fields. `offsets` is at least as long as `values`, and `shared`, which is scratch,
    as long as `data`. What is nested is named by the keys that lead to it, each with a colon: its prefix.
    """
    # For each open container, what applies again after it. The padding of `data` leaves this end of `shared` free.
    prefix_sizes = shared[len(shared) - _MOST_NESTING :]
    resumes = shared[len(shared) - 2 * _MOST_NESTING :]
    shared[0] = offsets[0] = starts[0] = 0
    n_fields = n_bytes = n_weighted = 0
    at = _read_object(data, 0, shared).following
    for t in range(len(starts) - 1):
        token = _read_object(data, at, shared)
        at = token.following
        if token.kind != _STRING and token.kind != _LIST and token.kind != _DICT:
            return NOT_FLAT
        in_dict = token.kind == _DICT
        remaining = 1 if token.kind == _STRING else token.size  # Of a list's items.
        depth = prefix_size = 0  # The next field's prefix is in place already, from `n_bytes` on.
        resumes[0] = token.resume
        while depth >= 0:
            if (data[np.uint64(at)] == _END_OF_DICT) if in_dict else remaining == 0:
                if resumes[depth]:
                    at = signed(resumes[depth])
                elif in_dict:
                    at += 1
                prefix_size = signed(prefix_sizes[depth])
                in_dict = True  # Only a dict holds containers.
                depth -= 1
                continue
            name = token
            if token.kind != _STRING:
                name = _read_object(data, at, shared)
                at = name.following
            if name.kind != _STRING:
                return NOT_FLAT
            item = _Object(signed(_TRUE), 0, 0, at, 0)  # A name alone is as a key whose item is True.
            if in_dict:
                item = _read_object(data, at, shared)
                at = item.following
            if n_bytes + 2 * prefix_size + name.size + item.size + PADDING >= len(text):
                return NO_ROOM

            end = append_bytes(text, n_bytes + prefix_size, data, name.start, name.size)
            text[np.uint64(end)] = _COLON  # Overwritten unless more of the name follows.
            value = 1.0
            if item.kind == _STRING:
                end = append_bytes(text, end + 1, data, item.start, item.size)
            elif item.kind == _FALSE:
                value = 0.0
            elif item.kind == _INT:
                value = float(_int32(data, item.start))
            elif item.kind == _FLOAT:
                value = _double(data, item.start)
            elif (item.kind == _DICT or item.kind == _LIST) and depth + 1 < _MOST_NESTING:
                depth += 1
                prefix_sizes[depth] = prefix_size
                resumes[depth] = item.resume
                prefix_size += name.size + 1
                in_dict = item.kind == _DICT
                remaining = item.size
                continue
            elif item.kind != _TRUE:
                return NOT_FLAT
            if n_fields + 1 >= len(values):  # References can make more fields than there are bytes.
                return NOT_FLAT
            for k in range(prefix_size):
                text[np.uint64(end + k)] = text[np.uint64(n_bytes + k)]
            values[n_fields] = value
            n_fields += 1
            offsets[n_fields] = n_bytes = end
            remaining -= 1
            if value != 1:
                n_weighted += 1
        starts[t + 1] = n_fields
    return n_weighted


@cache
def is_readable() -> bool:
    """Whether `read_tokens` gives back what this Python marshals, tried on one object of each type.

    The trial is interpreted, since machine code could crash on a format that has changed.
    """
    word = sys.intern("word")
    inner = {"t": True}
    tokens: list[Any] = [word, [word], ("é",), {"s": "a b", "i": -3, "f": 2.5, "d": inner, "e": inner, "n": False}]
    names = ["word", "word", "é", "s:a b", "i", "f", "d:t", "e:t", "n"]
    data = np.frombuffer(marshal.dumps(tokens, VERSION) + bytes(PADDING), np.uint8)
    shared = np.zeros(len(data), np.uint32)
    text = np.zeros(2 * len(data), np.uint8)
    offsets = np.zeros(len(names) + 1, np.uint32)
    values = np.zeros(len(names) + 1, np.float32)
    starts = np.zeros(len(tokens) + 1, np.int64)
    try:
        n_weighted = interpreted.run(cast(Kernel, read_tokens), (data, shared, text, offsets, values, starts))
    except (ArithmeticError, IndexError, ValueError):
        return False
    return (
        n_weighted == 3
        and starts.tolist() == [0, 1, 2, 3, 9]
        and values[:-1].tolist() == [1, 1, 1, 1, -3, 2.5, 1, 1, 0]
        and [text[start:end].tobytes() for start, end in pairwise(offsets)] == [name.encode() for name in names]
    )
