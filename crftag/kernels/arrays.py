"""Array types that kernels take, and allocation that suits vector loads."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
UInts = NDArray[np.uint32]
ULongs = NDArray[np.uint64]
Halves = NDArray[np.uint16]  # The upper halves of float32 values.
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

LANES = 8
"""The floats in one vector: an AVX register, or two of SSE or NEON."""

_CACHE_LINE_BYTES = 64
_FLOAT_BYTES = 4
CACHE_LINE_LANES = _CACHE_LINE_BYTES // _FLOAT_BYTES


def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return (count + LANES - 1) // LANES * LANES


def aligned(count: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(count + CACHE_LINE_LANES, np.float32)
    skip = -buffer.ctypes.data % _CACHE_LINE_BYTES // _FLOAT_BYTES
    return buffer[skip : skip + count]


def clear(array: Floats) -> None:
    """Set to 0. NumPy does that several times as fast to bytes as to floats."""
    array.view(np.uint8).fill(0)


def offsets_of(lengths: NDArray[np.integer]) -> Longs:
    """Where each of these consecutive runs starts, then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.add.accumulate(offsets, out=offsets)


def ranges(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Longs:
    """`range(start, start + length)` for each pair, joined."""
    offsets = offsets_of(lengths)
    joined = np.arange(offsets[-1], dtype=np.int64)
    joined += np.repeat(starts - offsets[:-1], lengths)
    return joined


def narrowed(numbers: ArrayLike) -> NDArray[Any]:
    """Whole numbers, flat and in the smallest unsigned type that holds them."""
    array = np.asarray(numbers)
    return array.astype(np.min_scalar_type(int(array.max(initial=0)))).ravel()
