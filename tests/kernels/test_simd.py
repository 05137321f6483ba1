"""Each operation's LLVM instructions against its NumPy body."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crftag.kernels import simd
from crftag.kernels.jit import interpreted
from crftag.kernels.jit.decorators import inline, kernel

SIZE = 48


@inline
def _vector_rows(a, b, halves, out, like):
    x = simd.load(a, 1, like)
    y = simd.load(b, 3, like)
    simd.prefetch(a, 10**9)
    simd.store(out[0], 0, x + y)
    simd.store(out[1], 0, 2.0 - x * y / (x + 1))
    simd.store(out[2], 0, simd.fma(x, 0.5, y))
    simd.store(out[3], 0, simd.maximum(x, y))
    simd.store(out[4], 0, simd.exp(simd.load(b, SIZE + 3, like)))
    simd.store_halves(halves, 1, x)
    simd.store(out[5], 0, simd.load_halves(halves, 1, like))
    out[6, 0] = simd.total(x)
    out[6, 1] = simd.largest(x)


@kernel
def vector_operations(a, b, halves, out) -> None:
    _vector_rows(a, b, halves[0], out[0], simd.zeros())
    _vector_rows(a, b, halves[1], out[1], simd.zeros(24))
    _vector_rows(a, b, halves[2], out[2], simd.zeros(48))
    out[0, 6, 2] = simd.lanes_from(simd.load(a, 2), a[5])
    simd.transpose(b, 2, 9, a, SIZE, 11)


@kernel
def word_operations(a, b, words, copy, out) -> None:
    simd.copy_32(copy, 5, a, 3)
    for i in range(len(words)):
        out[i, 0] = simd.load_word(a, i)
        out[i, 1] = simd.bytes_below(a, i, b[i])
        out[i, 2] = simd.differing_bytes(a, i, b, i)
        out[i, 3] = simd.lowest_bit(words[i])
        out[i, 4] = simd.count_bits(words[i])
        out[i, 5] = simd.fold(words[i], simd.load_word(b, i))
        out[i, 6] = simd.signed(words[i]) >> 40


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """The cache's key does not cover this file."""
    monkeypatch.setenv("CRFTAG_CACHE_DIR", str(tmp_path))


def both_ways(function, *arrays):
    """The arrays as the compiled kernel leaves them, and as the interpreted one does."""
    compiled = [array.copy() for array in arrays]
    function(*compiled)
    interpreted.run(function, arrays)
    return zip(compiled, arrays)


def test_vector_operations():
    random = np.random.default_rng(0)
    for _ in range(20):
        a = random.uniform(1, 9, 3 * SIZE).astype(np.float32)
        b = -random.uniform(0, 90, 2 * SIZE + 3).astype(np.float32)
        b[:SIZE] *= -0.1
        b[SIZE + 3 : SIZE + 6] = [0, -np.inf, simd.EXP_FLOOR]
        turned, _, halves, out = both_ways(
            vector_operations, a, b, np.zeros((3, SIZE + 1), np.uint16), np.zeros((3, 7, SIZE), np.float32)
        )
        assert_array_equal(*turned)
        assert_array_equal(*halves)
        assert_allclose(*out, rtol=1e-6)


def test_word_operations():
    random = np.random.default_rng(0)
    a = random.integers(0, 256, 200, np.uint8)
    b = np.where(random.random(200) < 0.7, a, a ^ 0x80)
    words = random.integers(0, 2**64, 65, np.uint64) << np.arange(65, dtype=np.uint64)
    for compiled, twin in both_ways(word_operations, a, b, words, np.zeros(64, np.uint8), np.zeros((65, 7), np.uint64)):
        assert_array_equal(compiled, twin)


def test_every_operation_is_compared():
    compared = {
        name for k in (_vector_rows, vector_operations, word_operations) for name in k.function.__code__.co_names
    }
    assert {name for name, _ in inspect.getmembers(simd, inspect.isfunction) if name[0] != "_"} <= compared
