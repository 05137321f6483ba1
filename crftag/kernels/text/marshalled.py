"""Read tokens from the bytes of `marshal.dumps(tokens, 4)`, which is by far the quickest way out of Python objects.

Only flat tokens are read: a string, a list or tuple of strings, or a dict from strings to strings and numbers.
"""

import math

import numpy as np

from crftag.kernels.arrays import Bytes, Floats, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import load_word, signed
from crftag.kernels.text.interning import PADDING, append_bytes

NOT_FLAT, NO_ROOM = -1, -2

_SHARED = 0x80  # Set in the type of an object that a later reference may name.
_LIST, _TUPLE, _SMALL_TUPLE, _DICT, _END, _REFERENCE, _INT, _FLOAT, _TRUE, _FALSE = b"[(){0rigTF"
_SHORT, _SHORT_INTERNED, _ASCII, _ASCII_INTERNED, _UTF8, _UTF8_INTERNED = b"zZaAut"


@inline
def _number(data: Bytes, at: int) -> int:
    return signed(np.int32(load_word(data, at)))


@inline
def _item(data: Bytes, at: int, shared: UInts) -> tuple[int, int, int, int]:
    """An object's type, where its contents start, their size and what follows. `shared[0]` counts the rest of it."""
    follows = 0
    if data[np.uint64(at)] == _REFERENCE:
        at, follows = signed(shared[np.uint64(_number(data, at + 1) + 1)]), at + 5
    elif data[np.uint64(at)] & _SHARED:
        shared[0] += 1
        shared[shared[0]] = at
    kind = signed(data[np.uint64(at)]) & ~_SHARED
    if kind == _SHORT or kind == _SHORT_INTERNED:
        kind, start, size = _ASCII, at + 2, signed(data[np.uint64(at + 1)])
    elif kind == _TRUE or kind == _FALSE or kind == _INT or kind == _FLOAT:
        start, size = at + 1, 4 * (kind == _INT) + 8 * (kind == _FLOAT)
    elif kind == _ASCII or kind == _ASCII_INTERNED or kind == _UTF8 or kind == _UTF8_INTERNED:
        kind, start, size = _ASCII, at + 5, _number(data, at + 1)
        for k in range(start, start + size):
            if data[k] == 0xED and data[k + 1] >= 0xA0:  # A surrogate.
                kind = NOT_FLAT
    elif follows:  # The same container again.
        return NOT_FLAT, 0, 0, 0
    elif kind == _LIST or kind == _TUPLE:
        return _LIST, 0, _number(data, at + 1), at + 5
    elif kind == _SMALL_TUPLE:
        return _LIST, 0, signed(data[at + 1]), at + 2
    else:
        return kind, 0, 0, at + 1
    return kind, start, size, follows if follows else start + size


@inline
def _double(data: Bytes, at: int) -> float:
    """Tiny numbers come out a little wrong and non-finite ones as infinity, neither of which matters in float32."""
    bits = signed(load_word(data, at))
    return (-1.0 if bits < 0 else 1.0) * (bits & (1 << 52) - 1 | 1 << 52) * math.pow(2.0, (bits >> 52 & 0x7FF) - 1075.0)


@kernel
def read_tokens(data: Bytes, shared: UInts, text: Bytes, offsets: UInts, values: Floats, starts: Longs) -> int:
    """Write each field's name to `text` and its value, and each token's first field. Returns how many are not 1."""
    shared[0] = offsets[0] = starts[0] = count = used = weighted = 0
    at = _item(data, 0, shared)[3]
    for t in range(len(starts) - 1):
        shape, start, size, at = _item(data, at, shared)
        if shape != _ASCII and shape != _LIST and shape != _DICT:
            return NOT_FLAT
        remaining = 1 if shape == _ASCII else size
        while (data[np.uint64(at)] != _END) if shape == _DICT else remaining > 0:
            kind, value, value_kind, value_start, value_size = _ASCII, 1.0, _TRUE, 0, 0
            if shape != _ASCII:
                kind, start, size, at = _item(data, at, shared)
            if shape == _DICT and kind == _ASCII:
                value_kind, value_start, value_size, at = _item(data, at, shared)
            if kind != _ASCII:
                return NOT_FLAT
            if used + size + value_size + PADDING >= len(text):
                return NO_ROOM
            used = append_bytes(text, used, data, start, size)
            if value_kind == _ASCII:
                text[used] = 58  # A colon.
                used = append_bytes(text, used + 1, data, value_start, value_size)
            elif value_kind == _TRUE or value_kind == _FALSE:
                value = 1.0 * (value_kind == _TRUE)
            elif value_kind == _INT or value_kind == _FLOAT:
                value = 1.0 * _number(data, value_start) if value_kind == _INT else _double(data, value_start)
            else:
                return NOT_FLAT
            values[count], offsets[count + 1] = value, used
            count, remaining, weighted = count + 1, remaining - 1, weighted + (value != 1)
        at += shape == _DICT
        starts[t + 1] = count
    return weighted
