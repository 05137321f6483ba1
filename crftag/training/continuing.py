"""Teach an old model from new data without costing what it knew."""

import numpy as np

from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.training.problem import Prior, Problem, uses_of

_NEARLY_ALL = 0.99  # Old data that has had a few corrections is still the old data.
_STIFFEST = 300.0
_POWER = 1.0
_USE = 2.0


def tokens_behind(model: Model) -> int | None:
    """How many tokens a model has learnt from, over all its training. None if it does not say."""
    counts = [model.origin.get("tokens"), model.origin.get("earlier_tokens", 0)]
    known = [count for count in counts if isinstance(count, int)]
    return sum(known) if len(known) == len(counts) else None


def is_retraining(corpus: Corpus, old: Model) -> bool:
    """Whether the corpus seems to hold the old model's data: it is as large, and has its features and labels.

    The data then holds the old weights up by itself, and a prior that did so too would count it twice.
    """
    n_tokens = tokens_behind(old)
    if n_tokens is None or len(corpus.labels) < _NEARLY_ALL * n_tokens:
        return False
    weighted = np.diff(old.starts) > 0
    weighted[old.conjunctions[:, 2]] = False  # No corpus lists an induced feature.
    used = uses_of(corpus.tokens.ids, len(corpus.features))[: len(weighted)] > 0
    has_labels = set(old.labels) <= {*corpus.label_names, old.recipe.default_label}
    return has_labels and bool((used & weighted).sum() >= _NEARLY_ALL * weighted.sum())


def remembering(problem: Problem, old: Model) -> Prior:
    """A prior that holds each weight to where it starts, the more firmly the more common its feature is.

    The old data pinned a weight down as often as it used it, so a lesson from new data belongs in the weights of rare
    features: the idea of elastic weight consolidation (Kirkpatrick et al. 2017). A model does not record how common
    its features are, but there are three signs. A common feature was met early and so has a low number, it has
    weights for many labels, and the new data uses it often.
    """
    model = problem.model
    n_old = len(old.features)
    commonness = np.maximum(problem.feature_uses(), 1.0) ** _USE
    earliness = (n_old / np.arange(1, n_old + 1)) ** _POWER
    commonness[:n_old] = np.maximum(commonness[:n_old], earliness * np.maximum(np.diff(old.starts), 1))
    stiffness = np.full(len(model.weights), _STIFFEST, np.float32)  # Every token uses the biases.
    stiffness[: len(model.sets)] = np.minimum(commonness, _STIFFEST)[model.owners]
    l1_shares = np.where(model.weights == 0, problem.prior.l1_shares, 0).astype(np.float32)  # It would erase the rest.
    return Prior(stiffness, model.weights, l1_shares)
