"""Vector and word operations for kernels.

These NumPy bodies define the meaning, and run when kernels are interpreted. `lowering` turns each into a few LLVM
instructions, which LLVM fits to the CPU at hand. Vectors are float32 and take `+`, `-`, `*` and `/`; a scalar operand
is repeated in every lane.
"""

from typing import Any

import numpy as np

from crftag.kernels.arrays import LANES, Bytes, Floats, Halves

Vector = Any
Word = Any  # A uint64. Mixing one with a signed int gives a float, so every operand must be a Word.

EXP_FLOOR = -69.0
"""Its exp is about 1e-30, which float32 holds with room to spare, so a possible path never gets the factor 0."""


def zeros(lanes: int = LANES) -> Vector:
    """A vector of zeros. `lanes` is a constant."""
    return np.zeros(lanes, np.float32)


def load(array: Floats, index: int, like: Vector = None) -> Vector:
    """The values from `index` on: LANES of them, or as many as `like` has."""
    return array[index : index + (LANES if like is None else len(like))].copy()


def store(array: Floats, index: int, vector: Vector) -> None:
    array[index : index + len(vector)] = vector


def load_halves(array: Halves, index: int, like: Vector) -> Vector:
    """As `load`, from what `store_halves` wrote."""
    return (np.array(array[index : index + len(like)], np.uint32) << 16).view(np.float32)


def store_halves(array: Halves, index: int, vector: Vector) -> None:
    """Store each lane rounded to 8 significant bits."""
    array[index : index + len(vector)] = (vector.astype(np.float32).view(np.uint32) + 0x8000) >> 16


def transpose(source: Floats, start: int, source_pitch: int, target: Floats, to: int, target_pitch: int) -> None:
    """Copy a square of LANES rows from `source[start:]` to `target[to:]` as columns. Rows start a pitch apart."""
    rows, columns = np.indices((LANES, LANES))
    target[to + columns * target_pitch + rows] = source[start + rows * source_pitch + columns]


def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    """a * b + c."""
    return np.float32(a) * np.float32(b) + np.float32(c)


def maximum(a: Vector, b: Vector) -> Vector:
    return np.maximum(a, b, dtype=np.float32)


def total(vector: Vector) -> Any:
    return vector.sum()


def largest(vector: Vector) -> Any:
    return vector.max()


def exp(vector: Vector) -> Vector:
    """For lanes at or below 0: exp, never less than exp(EXP_FLOOR), except that -inf gives exactly 0."""
    return np.where(vector == -np.inf, np.float32(0), np.exp(np.maximum(vector, np.float32(EXP_FLOOR))))


def signed(number: Any) -> int:
    """Any integer as an int64. Numba's `int` keeps a uint64 as it is, and the difference of two uint32 is one."""
    value = int(number)
    return value - (1 << 64) if value >= 1 << 63 else value


def prefetch(array: Any, index: int) -> None:
    """Start fetching `array[index]` into the cache. The index may be out of bounds."""


def load_word(data: Bytes, index: int) -> Word:
    """Eight bytes, first byte lowest."""
    return data[index : index + 8].view(np.uint64)[0]


def copy_32(target: Bytes, to: int, source: Bytes, start: int) -> None:
    target[to : to + 32] = source[start : start + 32]


def _bits(flags: Any) -> Word:
    return np.uint64(int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little"))


def bytes_below(data: Bytes, index: int, bound: int) -> Word:
    """One bit for each of the 64 bytes from `index` on, set where the byte is less than `bound`."""
    return _bits(data[index : index + 64] < bound)


def lanes_from(vector: Vector, bound: Any) -> Word:
    """One bit for each of LANES lanes, set where the lane is at least `bound`."""
    return _bits(vector >= np.float32(bound))


def differing_bytes(a: Bytes, i: int, b: Bytes, j: int) -> Word:
    """One bit for each of 32 pairs of bytes, set where they differ."""
    return _bits(a[i : i + 32] != b[j : j + 32])


def lowest_bit(word: Word) -> int:
    """The position of the lowest set bit, or 64."""
    if not word:
        return 64
    return (int(word) & -int(word)).bit_length() - 1


def count_bits(word: Word) -> int:
    return int(word).bit_count()


def fold(a: Word, b: Word) -> Word:
    """The two halves of the 128-bit product, combined by exclusive or."""
    high, low = divmod(int(a) * int(b), 1 << 64)
    return np.uint64(high ^ low)
