"""Read CRFsuite's `name:value` fields."""

import math

from crftag.kernels.arrays import Bytes, Floats, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import Strings

_PLUS, _MINUS, _POINT, _ZERO, _COLON, _BACKSLASH, _E = b"+-.0:\\e"


@inline
def _sign(data: Bytes, at: int) -> tuple[float, int]:
    return -1.0 if data[at] == _MINUS else 1.0, at + (data[at] == _MINUS or data[at] == _PLUS)


@inline
def _digits(data: Bytes, at: int, end: int, number: float) -> tuple[float, int, int]:
    """`number` with more digits, where they end, and how many were left off as too many to matter."""
    dropped = 0
    while at < end and _ZERO <= data[at] < _ZERO + 10:
        dropped += number >= 1e18
        number = number if number >= 1e18 else 10 * number + (signed(data[at]) - _ZERO)
        at += 1
    return number, at, dropped


@inline
def _decimal(data: Bytes, start: int, end: int) -> float:
    """The number that some bytes spell, or NaN."""
    sign, first = _sign(data, start)
    number, at, dropped = _digits(data, first, end, 0.0)
    n_digits, power = at - first, float(dropped)
    if at < end and data[at] == _POINT:
        first = at + 1
        number, at, dropped = _digits(data, first, end, number)
        n_digits, power = n_digits + at - first, power - (at - first - dropped)
    if n_digits and at < end and data[at] | 32 == _E:
        direction, first = _sign(data, at + 1)
        exponent, at, dropped = _digits(data, first, end, 0.0)
        n_digits, power = at - first, power + direction * exponent
    return sign * number * 10.0 ** min(power, 200.0) if n_digits and at == end else math.nan


@kernel
def split_values(fields: Strings, name_ends: UInts, values: Floats) -> None:
    """Undo the escapes `\\:` and `\\\\` in place. Write where each name ends, and its value: 1 if none, NaN if bad."""
    data, starts, ends = fields
    for i in range(len(values)):
        at, to, end, colon = signed(starts[i]), signed(starts[i]), signed(ends[i]), -1
        while at < end:
            if data[at] == _BACKSLASH and at + 1 < end and (data[at + 1] == _COLON or data[at + 1] == _BACKSLASH):
                at += 1
            elif data[at] == _COLON and colon < 0:
                colon = to
            data[to] = data[at]
            at, to = at + 1, to + 1
        ends[i] = to
        name_ends[i] = to if colon < 0 else colon
        values[i] = 1.0 if colon < 0 else _decimal(data, colon + 1, to)
