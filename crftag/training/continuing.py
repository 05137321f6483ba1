"""Teach an old model from new data without costing what it knew."""

from dataclasses import replace

import numpy as np

from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.features.lexicons import marks_a_phrase
from crftag.kernels.arrays import Flags
from crftag.training.problem import Prior, Problem, is_used, uses_of

_NEARLY_ALL = 0.99  # Old data that has had a few corrections is still the old data.
# These were chosen by teaching the English model corrections and new types, and scoring it on development data.
_RARE = 100.0  # A feature of this commonness, or less, has the ordinary prior.
_STIFFEST = 10_000.0  # Low enough that plenty of new data can still move any weight.
_NEW_LABEL_TOKENS = 30_000  # From this much new data on, a new label has the ordinary prior.
_NEW_LABEL_HANDICAP = 3.0  # At a score of 0, a new label would win wherever the old ones are in doubt.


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
    weighted[old.vector_ids[old.vector_ids >= 0]] = False
    used = is_used(corpus.tokens, len(corpus.features))[: len(weighted)]
    present = [corpus.label_names[number] for number in np.flatnonzero(np.bincount(corpus.labels))]
    has_labels = set(old.labels) <= {*present, old.recipe.default_label}
    return has_labels and bool((used & weighted).sum() >= _NEARLY_ALL * weighted.sum())


def _measurements(problem: Problem) -> Flags:
    """Which features give every token a real value, as a word vector does. They did so in the old data too."""
    ids, values = problem.tokens.ids, problem.tokens.values
    n_features = len(problem.model.features)
    if not len(values):
        return np.zeros(n_features, bool)
    is_real = uses_of(ids[values != 1], n_features) > 0
    return is_real & (uses_of(ids, n_features) >= max(len(problem.gold), 2))


def _added_lexicon_marks(model: Model, old: Model) -> list[int]:
    """The features that mark the phrases of a lexicon which the old model lacks. The old data cannot have used them."""
    added = model.recipe.lexicon_names[len(old.recipe.lexicon_names) :]
    if not added:
        return []
    n_old = len(old.features)
    new_features = model.features.subset(np.arange(n_old, len(model.features))).to_list()
    numbered = enumerate(new_features, n_old)
    return [number for number, feature in numbered if any(marks_a_phrase(feature, name) for name in added)]


def remembering(problem: Problem, old: Model) -> Problem:
    """The problem with each weight held to where it starts, the more firmly the more common its feature is.

    The old data pinned a weight down as often as it used it, so a lesson from new data belongs in the weights of rare
    features: the idea of elastic weight consolidation (Kirkpatrick et al. 2017). A model does not record how common
    its features are, but there are three signs. A common feature was met early and so has a low number, it has
    weights for many labels, and the new data uses it often.
    """
    model = problem.model
    n_old = len(old.features)
    commonness = problem.feature_uses() ** 2  # Squared, since a repeat in a small sample is a strong sign.
    earliness = n_old / np.arange(1, n_old + 1)
    commonness[:n_old] = np.maximum(commonness[:n_old], earliness * np.maximum(np.diff(old.starts), 1))
    commonness[_added_lexicon_marks(model, old)] = 0
    commonness[_measurements(problem)] = np.inf
    commonness[model.vector_ids] = np.inf
    stiffness = np.full(len(model.weights), _STIFFEST, np.float32)  # Every token uses the biases.
    stiffness[: len(model.sets)] = np.clip(commonness / _RARE, 1, _STIFFEST)[model.owners]

    # The old data never had the new labels, so they start out unlikely.
    start = replace(model, weights=model.weights.copy())
    topology = model.topology
    transitions = np.arange(topology.set_offsets[-2], topology.n_sets)  # The sets of the highest order.
    start.biases[transitions[transitions % topology.n_labels >= len(old.labels)]] = -_NEW_LABEL_HANDICAP
    start.biases[~topology.biased] = model.biases[~topology.biased]

    # Only the new data knows of them, so the more of it there is, the freer their weights are.
    sets = np.concatenate([model.sets, np.arange(topology.n_sets)])
    is_new = np.flatnonzero(sets % topology.n_labels >= len(old.labels))
    stiffness[is_new] = np.minimum(stiffness[is_new], max(_NEW_LABEL_TOKENS / problem.n_tokens, 1))

    # An L1 penalty on the old weights would erase them.
    l1_shares = np.where(start.weights == 0, problem.prior.l1_shares, 0).astype(np.float32)
    return replace(problem, model=start, prior=Prior(stiffness, start.weights, l1_shares))
