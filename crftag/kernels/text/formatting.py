"""Numbers and JSON strings as text."""

import numpy as np

from crftag.kernels.arrays import Bytes, Doubles, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import Strings

DECIMAL_BYTES = 13  # -1.23457e-300
INTEGER_BYTES = 20  # -9223372036854775807
ESCAPE_BYTES = 6  # \u001f

_PRECISION = 6  # Significant digits.
_ONE_DIGIT_MORE = 10**_PRECISION
_SMALLEST = 1e-300  # Less is written as 0, since the power of ten that would bring out its digits could overflow.
_POWER_ZERO = 305
_POWERS = np.array([float(f"1e{k}") for k in range(-_POWER_ZERO, 310)])  # 10 ** k is at _POWER_ZERO + k.
_NULL = np.frombuffer(b"null", np.uint8)
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_ZERO, _POINT, _MINUS, _PLUS, _E, _U, _QUOTE, _BACKSLASH = b'0.-+eu"\\'
_ESCAPES = np.zeros(256, np.uint8)
"""For each byte, the letter that follows the backslash, or 0 if it stands for itself."""
_ESCAPES[: ord(" ")] = _U
_ESCAPES[list(b'"\\\b\f\n\r\t')] = list(b'"\\bfnrt')


@kernel
def _digits(out: Bytes, at: int, number: int, count: int) -> int:
    """Write the last `count` digits of a number, and return where they end."""
    rest = np.uint64(number)
    for k in range(count):
        out[np.uint64(at + count - 1 - k)] = np.uint64(_ZERO) + rest % np.uint64(10)
        rest //= np.uint64(10)
    return at + count


@inline
def _sign(out: Bytes, at: int, negative: bool) -> int:
    """Write a minus if `negative`, and return where the digits start. It is always written, to save a branch."""
    out[at] = _MINUS
    return at + 1 if negative else at


@inline
def _rounded(size: float, bits: int) -> tuple[int, int]:
    """The significant digits of a positive float64 with these bits, and the power of ten of the first digit."""
    binary_exponent = (bits >> 52 & 2047) - 1023
    exponent = (binary_exponent * 78913) >> 18  # Times log10(2): right, or one too low.
    exponent += 1 if size >= _POWERS[_POWER_ZERO + exponent + 1] else 0
    digits = signed(np.rint(size * _POWERS[_POWER_ZERO + _PRECISION - 1 - exponent]))
    if digits == _ONE_DIGIT_MORE:
        return _ONE_DIGIT_MORE // 10, exponent + 1
    return digits, exponent


@inline
def _decimal(out: Bytes, at: int, size: float, bits: int) -> int:
    """Write a positive number as `%.6g` does, and return where it ends."""
    digits, exponent = _rounded(size, bits)
    scientific = exponent < -4 or exponent >= _PRECISION
    n_zeros = 0 if scientific else max(-exponent, 0)
    n_whole = 1 if scientific else max(exponent, 0) + 1
    # The digits are written one byte on, and those before the point are then moved back to make room for it.
    end = _digits(out, at + 1, digits, n_zeros + _PRECISION)
    point = at + n_whole
    for k in range(at, point):
        out[k] = out[k + 1]
    out[point] = _POINT
    while out[end - 1] == _ZERO:
        end -= 1
    if end == point + 1:
        end = point
    if scientific:
        out[end] = _E
        out[end + 1] = _MINUS if exponent < 0 else _PLUS
        end = _digits(out, end + 2, abs(exponent), 2 if abs(exponent) < 100 else 3)
    return end


@kernel
def write_decimals(values: Doubles, bits: Longs, out: Bytes, offsets: UInts) -> None:
    """Write each value to `out` and its end to `offsets[1:]`. `bits` is a view of `values`."""
    at = 0
    for i in range(len(values)):
        size = abs(values[i])
        if size < _SMALLEST:
            at = _digits(out, at, 0, 1)
        elif size < np.inf:
            at = _decimal(out, _sign(out, at, values[i] < 0), size, bits[i])
        else:
            for k in range(len(_NULL)):
                out[at + k] = _NULL[k]
            at += len(_NULL)
        offsets[i + 1] = at


@kernel
def write_integers(values: Longs, out: Bytes, offsets: UInts) -> None:
    """Write each value to `out` and its end to `offsets[1:]`."""
    at = 0
    for i in range(len(values)):
        size = abs(values[i])
        n_digits = power = 1
        while power <= size // 10:
            n_digits += 1
            power *= 10
        at = _digits(out, _sign(out, at, values[i] < 0), size, n_digits)
        offsets[i + 1] = at


@kernel
def write_json_strings(strings: Strings, out: Bytes, offsets: UInts) -> None:
    """Write each string, quoted and escaped, to `out` and its end to `offsets[1:]`."""
    at = 0
    for i in range(len(strings.starts)):
        out[at] = _QUOTE
        at += 1
        for k in range(signed(strings.starts[i]), signed(strings.ends[i])):
            byte = strings.data[np.uint64(k)]
            letter = _ESCAPES[byte]
            if letter == 0:
                out[np.uint64(at)] = byte
                at += 1
            else:
                out[at], out[at + 1] = _BACKSLASH, letter
                at += 2
                if letter == _U:
                    out[at] = out[at + 1] = _ZERO
                    out[at + 2], out[at + 3] = _HEX[byte >> 4], _HEX[byte & 15]
                    at += 4
        out[at] = _QUOTE
        at += 1
        offsets[i + 1] = at
