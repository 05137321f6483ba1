"""Copying runs, against slices."""

import numpy as np
import pytest

from crftag.kernels.arrays import offsets_of
from crftag.kernels.runs import picked, runs_of, zipped

pytestmark = pytest.mark.bounds_checked


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_runs_equal_slices(dtype):
    rng = np.random.default_rng(0)
    for n_runs in range(30):
        left_starts, right_starts = (offsets_of(rng.integers(0, most, n_runs)) for most in (20, 2))
        left, right = (rng.normal(0, 99, starts[-1]).astype(dtype) for starts in (left_starts, right_starts))
        lefts = np.split(left, left_starts[1:])[:-1]
        rights = np.split(right, right_starts[1:])[:-1]
        expected = [value for pair in zip(lefts, rights) for run in pair for value in run]
        assert zipped(left, left_starts, right, right_starts).tolist() == expected

        order = rng.permutation(n_runs)
        expected = [value for run in order for value in lefts[run]]
        assert runs_of(left, left_starts[order], np.diff(left_starts)[order]).tolist() == expected

        numbers = rng.permutation(len(left)).astype(np.int32)[::2].copy()
        assert (picked(left, numbers) == left[numbers]).all()
