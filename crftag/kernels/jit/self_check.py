"""Try the fast path on a small kernel with a known answer, before it is trusted to compile any other."""

from functools import cache as memoised
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Floats, Longs
from crftag.kernels.jit import cache, standalone, toolchain
from crftag.kernels.jit.definition import Definition, flatten
from crftag.kernels.simd import load, total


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


@memoised
def passes() -> bool:
    """The answer is not kept on disk, as it holds only for this Numba."""
    cache.prepare_to_compile()
    sample = _Sample(np.ones(LANES, np.float32), np.array([[1, 2, 3], [4, 5, 6]], np.int64), row=1)
    arguments = (sample, 0.5)
    words: list[Any] = []
    signature: list[Any] = []
    flatten(arguments, words, signature)
    probe = Definition(_probe)
    try:
        from crftag.kernels.jit import compiler

        (code,) = compiler.object_codes(
            probe, arguments, [_callee], "probe", [toolchain.target_machine(toolchain.cpu())]
        )
        call = standalone.Linked(probe, tuple(signature), standalone.link(code, "probe"))
        return bool(call(arguments, words) == 0.5 * LANES + 5)
    except Exception:  # A private part of Numba that has changed may fail in any way.
        return False
