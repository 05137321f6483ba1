"""A scikit-learn estimator that takes the place of `sklearn_crfsuite.CRF`."""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from numbers import Integral
from operator import eq
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import InputError, MissingExtra, OptionError
from crftag.base.files import StrPath, check_target
from crftag.base.output_kinds import MODEL
from crftag.containers.alphabet import Alphabet
from crftag.formats.layout import LayoutOptions
from crftag.formats.lists import as_lists, check_labels_match
from crftag.parallel.workers import Workers
from crftag.pycrfsuite import info, parameters
from crftag.pycrfsuite.items import unwrapped
from crftag.pycrfsuite.log import Iteration, TrainingLog
from crftag.reading.collect import CorpusReader
from crftag.store import crfsuite
from crftag.tagger import Tagger, TokenSequence, load
from crftag.training.fit import Hooks, fit
from crftag.training.heldout import held_out_score
from crftag.training.options import Options

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise MissingExtra("sklearn") from error

_NOT_CRFSUITES = ("algorithm", "verbose", "model_filename", "keep_tempfiles", "trainer_cls", "n_jobs")
_CRFSUITE_NAMES = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
}


def _ragged(items: list[Any]) -> NDArray[np.object_]:
    """One list for each sequence, even where all are equally long."""
    return np.fromiter(items, object, len(items))


def _sequences(X: Iterable[Any]) -> list[Any]:
    return as_lists(map(unwrapped, X) if isinstance(X, Iterable) else X, "tokens")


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
        delta: Stop once the objective seems this near its optimum, relatively.
        verbose: Print each iteration on stderr.
        model_filename: A CRFsuite file, which `fit` writes and which serves until then.
        n_jobs: The number of threads. None and -1 are every usable core.

    Its other parameters are sklearn-crfsuite's. Those that steer CRFsuite's search have no effect; `fit` refuses
    `trainer_cls`, and any that the algorithm lacks.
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
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: StrPath | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: type | None = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self.verbose = verbose
        self.model_filename = model_filename
        self.keep_tempfiles = keep_tempfiles
        self.trainer_cls = trainer_cls
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.dict = True
        tags.target_tags.required = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle need not have every parameter: the rest take their defaults."""
        super().__setstate__(vars(CRF()) | state)

    @property
    def _threads(self) -> int | None:
        if self.n_jobs in (None, -1):
            return None
        if not (isinstance(self.n_jobs, Integral) and 1 <= self.n_jobs <= limits.THREADS):
            raise OptionError(f"`n_jobs` must be -1 or a whole number from 1 to {limits.THREADS}, not {self.n_jobs!r}")
        return self.n_jobs

    def _options(self) -> Options:
        if self.trainer_cls is not None:
            raise OptionError("crftag's CRF runs no `trainer_cls`; leave it out, and read `training_log_`")
        algorithm = parameters.algorithm_named(self.algorithm or "lbfgs")
        given = {}
        for own_name in CRF._get_param_names():
            value = getattr(self, own_name)
            if value is not None and own_name not in _NOT_CRFSUITES:
                name = _CRFSUITE_NAMES.get(own_name, own_name.replace("calibration_", "calibration."))
                given[name] = parameters.checked(algorithm, name, value, own_name)
        return Options.of(**parameters.options_of(algorithm, given))

    def _show(self, step: Iteration) -> None:
        if self.verbose:
            held_out = f", held-out accuracy {step['item_accuracy_float']:.2%}" if step["scores"] else ""
            print(f"iteration {step['num']}, objective {step['loss']:.2f}{held_out}", file=sys.stderr)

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
        options = self._options()
        check_target(self.model_filename, MODEL)
        log = TrainingLog()
        with Workers(self._threads) as workers:
            reader = CorpusReader(crfsuite.RECIPE, Alphabet(), LayoutOptions(), "utf-8", workers)
            corpus = reader.read_training((_sequences(X), y))
            held_out = None if X_dev is None or y_dev is None else reader.read_held_out((_sequences(X_dev), y_dev))
            judge = None if held_out is None else partial(held_out_score, held_out, workers)
            hooks = Hooks(judge=judge, watch=log.watcher(held_out, workers, self._show))
            model, _ = fit(corpus, reader.recipe, options, workers, hooks=hooks)
        self.tagger_ = Tagger(model)
        self.training_log_ = log
        if self.model_filename is not None:
            self.tagger_.save(self.model_filename, "crfsuite")
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "tagger_" in vars(self) or (self.model_filename is not None and os.path.exists(self.model_filename))

    @property
    def _fitted(self) -> Tagger:
        if "tagger_" not in vars(self):
            check_is_fitted(self)
            self.tagger_ = load(self.model_filename)
        return self.tagger_

    def predict(self, X: Iterable[TokenSequence]) -> NDArray[np.object_]:
        """A list of labels for each sequence."""
        return _ragged(self._fitted.tag_batch(_sequences(X), self._threads))

    def predict_single(self, xseq: TokenSequence) -> list[str]:
        """The labels of one sequence."""
        return self._fitted.tag(unwrapped(xseq))

    def predict_marginals(self, X: Iterable[TokenSequence]) -> NDArray[np.object_]:
        """For each sequence, a list with one dict of label probabilities a token."""
        return _ragged(self._fitted.marginals_batch(_sequences(X), self._threads))

    def predict_marginals_single(self, xseq: TokenSequence) -> list[dict[str, float]]:
        """One dict of label probabilities for each token of one sequence."""
        return self._fitted.marginals(unwrapped(xseq))

    def score(self, X: Iterable[TokenSequence], y: Iterable[Sequence[str]]) -> float:
        """The share of tokens that get the right label. One that the model lacks is never right."""
        predicted = list(self.predict(X))
        gold = as_lists(y, "labels")
        check_labels_match(predicted, gold)
        n_tokens = sum(map(len, gold))
        if not n_tokens:
            raise InputError("there are no tokens to score; give some sequences")
        n_right: int = sum(map(eq, chain.from_iterable(predicted), chain.from_iterable(gold)))
        return n_right / n_tokens

    @property
    def classes_(self) -> list[str]:
        """The labels."""
        return list(self._fitted.labels)

    @property
    def attributes_(self) -> list[str]:
        """The names of the features that have a weight."""
        model = self._fitted.model
        return model.keeping(model.feature_weights != 0).features.to_list()

    @property
    def num_attributes_(self) -> int:
        """How many features have a weight."""
        return len(self.attributes_)

    @property
    def size_(self) -> int:
        """The bytes that the model takes as CRFsuite's file."""
        return sum(map(len, crfsuite.encode(self._fitted.model)))

    @property
    def state_features_(self) -> info.Weights:
        """The weight of each (feature, label) that has one."""
        return info.state_features(self._fitted.model)

    @property
    def transition_features_(self) -> info.Weights:
        """The weight of each (label, next label) that has one."""
        return info.transitions(self._fitted.model)
