"""A change of variables under which real-valued features of any size train as binary ones do.

A feature's values are divided by their size and its weights are multiplied by it, so no score changes. Large features
that move together, such as two timestamps, are first rotated onto their principal axes, since all that tells them
apart would otherwise be lost beside what they share. The prior changes to match, so the objective is the same function
of the model. Trainers see only the new variables, and models only the old.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.crf.model import Model
from crftag.kernels.arrays import Doubles, Floats, Longs, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.training.options import Options
from crftag.training.problem import Prior, Problem

_SMALL, _LARGE = 1 / 32, 2.0  # Features with sizes between these train well as they are.
_SMALLEST_UNIT = 1e-15  # Keeps the model's weights, and the squares of units, within float32.
_LEAST_ROTATED = 8.0  # Smaller features that move together are no harder to train than binary ones that do.
_ROTATED_OVER_L1 = 1000.0  # Rotation hides the corner of the L1 penalty, so the feature must dwarf that penalty.
_TOGETHER = 0.1  # Features move together if some blend of them cancels to less than this share of its terms.
_OUTLYING = 1000.0  # A size this many times the usual value is that of a few outliers.
_ROUNDING = 1e-5  # A blend that cancels to less than this share cannot be scored with float32 weights.


class _Rotation(NamedTuple):
    """Features whose values became `values @ axes`."""

    weights: Longs  # [feature, set]: the numbers of their weights.
    axes: Doubles  # [feature, axis]. It is orthogonal, so it leaves the Gaussian prior as it is.


def _sizes(tokens: Tokens, n_features: int) -> Doubles:
    """The root mean square of each feature's values other than 0, or 0 if it has none."""
    bins = tokens.ids + 1  # Unknown features are -1.
    squares = np.bincount(bins, np.square(tokens.values, dtype=np.float64), n_features + 1)
    counts = np.bincount(bins, tokens.values != 0, n_features + 1)
    sizes: Doubles = np.sqrt(squares / np.maximum(counts, 1))[1:]
    return sizes


def _usual_sizes(tokens: Tokens, n_features: int) -> Doubles:
    """The geometric mean of each feature's sizes other than 0, where any under 1 counts as 1."""
    bins = tokens.ids + 1
    logs = np.bincount(bins, np.log(np.maximum(np.abs(tokens.values), 1)), n_features + 1)
    counts = np.bincount(bins, tokens.values != 0, n_features + 1)
    sizes: Doubles = np.exp(logs / np.maximum(counts, 1))[1:]
    return sizes


def _companions(model: Model, tokens: Tokens, features: Longs) -> list[tuple[Longs, Longs]]:
    """Groups of these features that have the same tokens and weight sets, each with its [token, feature] places."""
    places = np.flatnonzero(np.isin(tokens.ids, features))
    places = places[np.argsort(tokens.ids[places], kind="stable")]
    starts = offsets_of(np.bincount(tokens.ids[places], minlength=len(model.features)))
    users = np.searchsorted(tokens.token_starts, places, "right")
    groups: dict[tuple[bytes, bytes], list[int]] = {}
    for f in features.tolist():
        sets = model.sets[model.starts[f] : model.starts[f + 1]]
        groups.setdefault((users[starts[f] : starts[f + 1]].tobytes(), sets.tobytes()), []).append(f)
    return [
        (np.array(group), np.column_stack([places[starts[f] : starts[f + 1]] for f in group]))
        for group in groups.values()
        if len(group) > 1
    ]


def _rotate(model: Model, tokens: Tokens, features: Longs) -> list[_Rotation]:
    """Rotate, in place, the values of those of `features` that move together."""
    rotations = []
    for group, places in _companions(model, tokens, features):
        values = tokens.values[places].astype(np.float64)
        axes = np.linalg.svd(np.linalg.qr(values, mode="r"))[2].T
        rotated = values @ axes
        terms = np.linalg.norm(values, axis=0) @ np.abs(axes)
        left = np.linalg.norm(rotated, axis=0) / terms
        if left.min() < _TOGETHER:
            tokens.values[places] = np.where(left > _ROUNDING, rotated, 0)
            n_sets = model.starts[group[0] + 1] - model.starts[group[0]]
            rotations.append(_Rotation(model.starts[group, None] + np.arange(n_sets), axes))
    return rotations


def _units(model: Model, sizes: Doubles, variance: float) -> Doubles:
    """What to divide each feature's values by."""
    units = np.where((sizes > _LARGE) | ((sizes > 0) & (sizes < _SMALL)), sizes, 1.0)
    # Enlarging a feature stiffens its prior. Past the default's stiffness, the prior and not the data sets the scale.
    least = np.full(len(sizes), max(math.sqrt(Options.gaussian_variance / variance), _SMALLEST_UNIT))
    # An old weight shows what size the feature had in the old data, which a little new data may not.
    heaviest = np.zeros(len(sizes))
    trained = np.flatnonzero(model.feature_weights)
    np.maximum.at(heaviest, model.owners[trained], np.abs(model.feature_weights[trained]))
    least = np.maximum(least, np.divide(1, heaviest, out=np.zeros(len(sizes)), where=heaviest > 0))
    bounded: Doubles = np.maximum(units, np.minimum(least, 1))
    return bounded


class Preconditioned:
    """`problem` in the new variables, and the way back. A problem that needs no change is left as it is.

    A feature's outliers set its size, and so hide its usual values, unless `past_outliers`. That suits a start from
    weights that fit the outliers already.
    """

    def __init__(self, problem: Problem, options: Options, past_outliers: bool = False) -> None:
        self.has_outliers = False
        self.problem = problem
        self._model = model = problem.model
        self._units: Doubles | None = None  # For each weight.
        self._rotations: list[_Rotation] = []
        if options.trainer.counting or not len(problem.tokens.values):
            return
        tokens = problem.tokens
        sizes = _sizes(tokens, len(model.features))
        large = np.flatnonzero(sizes > max(_LEAST_ROTATED, _ROTATED_OVER_L1 * options.l1))
        if len(large) > 1:
            tokens = tokens._replace(values=tokens.values.copy())
            self._rotations = _rotate(model, tokens, large)
            sizes = _sizes(tokens, len(model.features))
        if sizes.max(initial=0) > _OUTLYING:
            usual = _usual_sizes(tokens, len(model.features))
            outlying = sizes > _OUTLYING * usual
            self.has_outliers = bool(outlying.any())
            if past_outliers:
                sizes = np.where(outlying, usual, sizes)
        units = _units(model, sizes, options.gaussian_variance if options.uses("gaussian_variance") else math.inf)
        if (units == 1).all() and not (self._rotations or self.has_outliers):
            return
        self._units = np.ones(len(model.weights))
        self._units[: len(model.sets)] = units[model.owners]
        start = model.weights.astype(np.float64)
        l1_shares = (1 / self._units).astype(np.float32)
        for rotation in self._rotations:
            start[rotation.weights] = rotation.axes.T @ start[rotation.weights]
            l1_shares[rotation.weights] = 0
        stiffness = (1 / self._units**2).astype(np.float32)
        self.problem = replace(
            problem,
            model=replace(model, weights=(start * self._units).astype(np.float32)),
            tokens=tokens._replace(values=(tokens.values / units[tokens.ids]).astype(np.float32)),
            largest_value=_LARGE if past_outliers else math.inf,
            prior=Prior(stiffness, None, l1_shares, self._rotated_l1 if self._rotations else None),
        )

    def _rotated_l1(self, x: Floats, gradient: Floats, l1: float) -> float:
        assert self._units is not None
        norm = 0.0
        for numbers, axes in self._rotations:
            weights = axes @ (x[numbers] / self._units[numbers])
            gradient[numbers] += l1 * (axes.T @ np.sign(weights)) / self._units[numbers]
            norm += float(np.abs(weights).sum())
        return l1 * norm

    def model_at(self, x: Floats) -> Model:
        """The model that a trainer's weights stand for. It may share its weights with `x`."""
        x = x[: len(self._model.weights)]
        if self._units is None:
            return replace(self._model, weights=x)
        weights = x / self._units
        for rotation in self._rotations:
            weights[rotation.weights] = rotation.axes @ weights[rotation.weights]
        return replace(self._model, weights=weights.astype(np.float32))
