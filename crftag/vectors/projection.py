"""Shorten vectors to their principal components."""

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating]


def at_unit_length(vectors: Reals) -> Reals:
    """[vector, dimension] Vectors of zeros stay so."""
    lengths = np.sqrt(np.einsum("vd,vd->v", vectors, vectors, dtype=np.float64))  # Squares can overflow a float32.
    lengths[lengths == 0] = 1
    directions = np.empty_like(vectors)
    np.divide(vectors, lengths[:, None], out=directions)
    return directions


class Projection:
    """The axes along which the directions of a sample of vectors vary most, in that order."""

    def __init__(self, sample: Reals, n_components: int) -> None:
        directions = at_unit_length(sample)
        self._mean = directions.mean(axis=0, dtype=np.float64).astype(sample.dtype)
        directions -= self._mean
        _, axes = np.linalg.eigh((directions.T @ directions).astype(np.float64))
        axes = axes[:, ::-1][:, :n_components]
        largest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
        self._axes = (axes * np.sign(largest)).astype(sample.dtype)  # An axis's sign would otherwise be LAPACK's whim.

    def __call__(self, vectors: Reals) -> Reals:
        """[vector, component]"""
        components: Reals = (at_unit_length(vectors) - self._mean) @ self._axes
        return components
