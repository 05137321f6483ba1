"""Numbers and JSON strings as text."""

import numpy as np

from crftag.kernels.arrays import Bytes, Doubles, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import Strings

DECIMAL_BYTES = 13  # -1.23457e-300
INTEGER_BYTES = 20

_SMALLEST = 1e-300
_UNIT = 305
_POWERS = np.array([float(f"1e{k}") for k in range(-_UNIT, 310)])  # 10 ** k is at _UNIT + k.
_NULL = np.frombuffer(b"null", np.uint8)
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_ZERO, _POINT, _MINUS, _PLUS, _E, _U, _QUOTE, _BACKSLASH = b'0.-+eu"\\'
_ESCAPES = np.zeros(256, np.uint8)
"""For each byte, the letter that follows the backslash, or 0 if it stands for itself."""
_ESCAPES[:32] = _U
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
def _decimal(out: Bytes, at: int, size: float, binary_exponent: int) -> int:
    """Write a positive number as `%.6g` does, and return where it ends."""
    exponent = (binary_exponent * 78913) >> 18  # Times log10(2): right, or one too low.
    exponent += size >= _POWERS[_UNIT + exponent + 1]
    digits = signed(np.rint(size * _POWERS[_UNIT + 5 - exponent]))
    if digits == 1_000_000:
        digits, exponent = 100_000, exponent + 1
    scientific = exponent < -4 or exponent > 5
    if exponent < 0 and not scientific:
        whole, end = 1, _digits(out, at + 1, digits, 6 - exponent)
    else:
        whole, end = 1 if scientific else exponent + 1, _digits(out, at + 1, digits, 6)
    for k in range(at, at + whole):
        out[k] = out[k + 1]
    out[at + whole] = _POINT
    while out[end - 1] == _ZERO:
        end -= 1
    end -= end == at + whole + 1
    if scientific:
        out[end], out[end + 1] = _E, _MINUS if exponent < 0 else _PLUS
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
            out[at] = _MINUS
            at = _decimal(out, at + (1 if values[i] < 0 else 0), size, signed(bits[i] >> 52 & 2047) - 1023)
        else:
            for k in range(4):
                out[at + k] = _NULL[k]
            at += 4
        offsets[i + 1] = at


@kernel
def write_integers(values: Longs, out: Bytes, offsets: UInts) -> None:
    """Write each value to `out` and its end to `offsets[1:]`."""
    at = 0
    for i in range(len(values)):
        size, count, bound = abs(values[i]), 1, 1
        while bound <= size // 10:
            count, bound = count + 1, bound * 10
        out[at] = _MINUS
        at = _digits(out, at + (1 if values[i] < 0 else 0), size, count)
        offsets[i + 1] = at


@kernel
def write_json_strings(strings: Strings, out: Bytes, offsets: UInts) -> None:
    """Write each string, quoted and escaped, to `out` and its end to `offsets[1:]`. A byte becomes at most six."""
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
                    out[at], out[at + 1], out[at + 2], out[at + 3] = _ZERO, _ZERO, _HEX[byte >> 4], _HEX[byte & 15]
                    at += 4
        out[at] = _QUOTE
        at += 1
        offsets[i + 1] = at
