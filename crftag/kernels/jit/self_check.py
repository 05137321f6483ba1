"""Try the fast path on a small kernel with a known answer, before it is trusted to compile any other."""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Floats, Longs
from crftag.kernels.jit import standalone
from crftag.kernels.jit.definition import Definition, flatten
from crftag.kernels.simd import load, total


class _ArrayFields(ctypes.Structure):
    """How NumPy's C struct goes on after the header of a Python object, as compiled code expects."""

    _fields_ = (("data", ctypes.c_int64), ("ndim", ctypes.c_int), ("shape", ctypes.POINTER(ctypes.c_int64)))


class _Sample(NamedTuple):
    vector: Floats
    matrix: Longs
    row: int


def _second_item(matrix: Longs, row: int) -> Any:
    return matrix[row, 1]


_callee: Any = Definition(_second_item, inlined=True)


def _probe(sample: _Sample, scale: float) -> float:
    result: float = scale * total(load(sample.vector, 0)) + _callee(sample.matrix, sample.row)
    return result


def _is_laid_out_as_expected(array: Longs) -> bool:
    fields = _ArrayFields.from_address(id(array) + object.__basicsize__)
    if fields.data != array.ctypes.data or fields.ndim != array.ndim:
        return False
    return tuple(fields.shape[: array.ndim]) == array.shape


@cache
def passes() -> bool:
    sample = _Sample(np.ones(LANES, np.float32), np.array([[1, 2, 3], [4, 5, 6]], np.int64), row=1)
    if not _is_laid_out_as_expected(sample.matrix):  # The probe would crash.
        return False
    arguments = (sample, 0.5)
    words: list[Any] = []
    signature: list[Any] = []
    flatten(arguments, words, signature)
    probe = Definition(_probe)
    try:
        call = standalone.load(probe, tuple(signature))
        if call is None:
            call = standalone.build(probe, tuple(signature), arguments, [_callee])
        return bool(call(arguments, words) == 0.5 * LANES + 5)
    except Exception:  # A private part of Numba that has changed may fail in any way.
        return False
