"""A scikit-learn estimator that takes the place of `sklearn_crfsuite.CRF`."""

import math
import sys
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import MissingExtra, OptionError
from crftag.tagger import Tagger, TokenSequence, train
from crftag.training.progress import Progress

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise MissingExtra("sklearn") from error

_ALGORITHMS = {"lbfgs": "lbfgs", "l2sgd": "sgd", "ap": "perceptron"}


def _ragged(items: list[Any]) -> NDArray[np.object_]:
    """One list for each sequence, even where all are equally long."""
    return np.fromiter(items, object, len(items))


def _print(step: Progress) -> None:
    held_out = "" if step.dev_score is None else f", held-out {step.dev_score:.2%}"
    print(f"iteration {step.iteration}, objective {step.objective:.2f}{held_out}", file=sys.stderr)


class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF over lists of feature dicts. None gives a parameter the default that CRFsuite has.

    Args:
        algorithm: `"lbfgs"`, `"l2sgd"` or `"ap"` (the averaged perceptron).
        min_freq: Drop features that are seen fewer times than this.
        all_possible_states: Give each feature a weight for every label, not only for those that it was seen with.
        all_possible_transitions: Learn a weight for every pair of labels, not only for those in the data.
        c1: The weight of the L1 norm in the objective, for `"lbfgs"`.
        c2: The weight of the squared L2 norm.
        max_iterations: The most iterations, at least 1.
        verbose: Print each iteration on stderr.
        n_jobs: The number of threads. None and -1 are every usable core.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        *,
        verbose: bool = False,
        n_jobs: int | None = None,
        **unsupported: Any,
    ) -> None:
        if given := [name for name, value in unsupported.items() if value is not None]:
            raise OptionError(f"crftag's CRF has no parameter {', '.join(given)}; leave it out")
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.verbose = verbose
        self.n_jobs = n_jobs

    @property
    def _threads(self) -> int | None:
        if self.n_jobs in (None, -1):
            return None
        if not (isinstance(self.n_jobs, Integral) and 1 <= self.n_jobs <= limits.THREADS):
            raise OptionError(f"`n_jobs` must be -1 or a whole number from 1 to {limits.THREADS}, not {self.n_jobs!r}")
        return self.n_jobs

    def _check_number(self, parameter: str, least: int, applies: bool = True) -> None:
        value = getattr(self, parameter)
        if value is not None and not applies:
            raise OptionError(f"`{parameter}` does not apply to the algorithm {self.algorithm!r}; leave it out")
        if value is not None and not (isinstance(value, Real) and least <= float(value) < math.inf):
            raise OptionError(f"`{parameter}` must be a number of at least {least}, not {value!r}")

    def _options(self) -> dict[str, Any]:
        """The parameters as options of `crftag.train`."""
        name = self.algorithm or "lbfgs"
        if name not in _ALGORITHMS:
            raise OptionError(f"`algorithm` must be one of {', '.join(_ALGORITHMS)}, not {name!r}")
        self._check_number("c1", 0, applies=name == "lbfgs")
        self._check_number("c2", 0, applies=name != "ap")
        self._check_number("min_freq", 0)
        self._check_number("max_iterations", 1)
        c2 = 1.0 if self.c2 is None else self.c2
        variance = 1 / (2 * c2) if c2 else math.inf
        return {
            "algorithm": _ALGORITHMS[name],
            "l1": self.c1,
            "gaussian_variance": None if name == "ap" else variance,
            "iterations": self.max_iterations,
            "min_count": math.ceil(self.min_freq or 0),
            "all_weights": bool(self.all_possible_states),
            "all_transitions": bool(self.all_possible_transitions),
        }

    def fit(
        self,
        X: Iterable[TokenSequence],
        y: Iterable[Sequence[str]],
        X_dev: Iterable[TokenSequence] | None = None,
        y_dev: Iterable[Sequence[str]] | None = None,
    ) -> Self:
        """Train. With development data, keep the weights that score best on it."""
        if (X_dev is None) != (y_dev is None):
            raise OptionError("give both X_dev and y_dev, or neither")
        self.tagger_ = train(
            (X, y),
            dev=None if X_dev is None or y_dev is None else (X_dev, y_dev),
            progress=_print if self.verbose else None,
            threads=self._threads,
            format="crfsuite",
            well_formed=False,
            normalise=False,
            **self._options(),
        )
        return self

    @property
    def _fitted(self) -> Tagger:
        if "tagger_" not in vars(self):
            check_is_fitted(self)
        return self.tagger_

    def predict(self, X: Iterable[TokenSequence]) -> NDArray[np.object_]:
        """A list of labels for each sequence."""
        return _ragged(self._fitted.tag_batch(X, self._threads))

    def predict_single(self, xseq: TokenSequence) -> list[str]:
        """The labels of one sequence."""
        return self._fitted.tag(xseq)

    def predict_marginals(self, X: Iterable[TokenSequence]) -> NDArray[np.object_]:
        """For each sequence, a list with one dict of label probabilities a token."""
        return _ragged(self._fitted.marginals_batch(X, self._threads))

    def predict_marginals_single(self, xseq: TokenSequence) -> list[dict[str, float]]:
        """One dict of label probabilities for each token of one sequence."""
        return self._fitted.marginals(xseq)

    def score(self, X: Iterable[TokenSequence], y: Iterable[Sequence[str]]) -> float:
        """The share of tokens that get the right label."""
        return self._fitted.evaluate(X, y).scores.accuracy

    @property
    def classes_(self) -> list[str]:
        """The labels."""
        return list(self._fitted.labels)

    @property
    def attributes_(self) -> list[str]:
        """The names of the features."""
        return self._fitted.model.features.to_list()

    @property
    def state_features_(self) -> dict[tuple[str, str], float]:
        """The weight of each (feature, label) that has one."""
        model = self._fitted.model
        names = self.attributes_
        triples = zip(model.owners.tolist(), model.sets.tolist(), model.feature_weights.tolist())
        return {(names[feature], model.labels[label]): weight for feature, label, weight in triples if weight}

    @property
    def transition_features_(self) -> dict[tuple[str, str], float]:
        """The weight of each (label, next label) that has one."""
        labels = self.classes_
        weights = self._fitted.model.biases[len(labels) :].tolist()
        return {pair: weight for pair, weight in zip(((a, b) for a in labels for b in labels), weights) if weight}
