"""Read CRFsuite's `name:value` fields."""

import math

from crftag.kernels.arrays import Bytes, Floats, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import Strings

_PLUS, _MINUS, _POINT, _ZERO, _NINE, _COLON, _BACKSLASH, _E, _CAPITAL_E = b"+-.09:\\eE"
_ENOUGH = 1e18  # Further digits cannot change a float64.
_MOST_POWER = 200.0  # Of ten: past any value that is allowed, yet finite, so that 0e999 is 0.


@inline
def _sign(data: Bytes, at: int) -> tuple[float, int]:
    """The sign of the number that starts here, and where its digits start."""
    if data[at] == _MINUS:
        return -1.0, at + 1
    return 1.0, at + 1 if data[at] == _PLUS else at


@inline
def _digits(data: Bytes, at: int, end: int, number: float) -> tuple[float, int, int]:
    """`number` with more digits, where they end, and how many were left off as too many to matter."""
    n_dropped = 0
    while at < end and _ZERO <= data[at] <= _NINE:
        if number < _ENOUGH:
            number = 10 * number + (signed(data[at]) - _ZERO)
        else:
            n_dropped += 1
        at += 1
    return number, at, n_dropped


@inline
def read_decimal(data: Bytes, start: int, end: int) -> float:
    """The number that some bytes spell, such as -1.5e3, or NaN."""
    sign, first = _sign(data, start)
    number, at, n_dropped = _digits(data, first, end, 0.0)
    n_digits = at - first
    power = float(n_dropped)
    if at < end and data[at] == _POINT:
        first = at + 1
        number, at, n_dropped = _digits(data, first, end, number)
        n_digits += at - first
        power -= at - first - n_dropped
    if n_digits == 0:
        return math.nan
    if at < end and (data[at] == _E or data[at] == _CAPITAL_E):
        exponent_sign, first = _sign(data, at + 1)
        exponent, at, n_dropped = _digits(data, first, end, 0.0)
        if at == first:
            return math.nan
        power += exponent_sign * exponent
    return sign * number * 10.0 ** min(power, _MOST_POWER) if at == end else math.nan


@kernel
def split_values(fields: Strings, name_ends: UInts, values: Floats) -> None:
    """Undo the escapes `\\:` and `\\\\` in place. Write where each name ends, and its value, or NaN if that is bad.

    As in CRFsuite, both `name` and `name:` have the value 1.
    """
    data, starts, ends = fields
    for i in range(len(values)):
        at, end = signed(starts[i]), signed(ends[i])
        to = at
        colon = -1
        while at < end:
            if data[at] == _BACKSLASH and at + 1 < end and (data[at + 1] == _COLON or data[at + 1] == _BACKSLASH):
                at += 1
            elif data[at] == _COLON and colon < 0:
                colon = to
            data[to] = data[at]
            at += 1
            to += 1
        ends[i] = to
        name_ends[i] = to if colon < 0 else colon
        has_value = 0 <= colon < to - 1
        values[i] = read_decimal(data, colon + 1, to) if has_value else 1.0
