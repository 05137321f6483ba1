"""Trade precision for recall until F1 is best.

A model fits a small corpus almost exactly, by the names that it holds. In other text it is then too slow to mark a new
name, above all where entities are rare. The remedy is to add one number to the scores of the entities' labels, as in
Minkov, Wang, Tomasic and Cohen, "NER Systems that Suit User's Preferences" (2006). Held-out data chooses the number.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from crftag.base.errors import CrftagWarning, OptionError
from crftag.containers.corpus import Corpus
from crftag.containers.spans import Scheme
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Longs
from crftag.parallel.workers import Workers
from crftag.training.fit import fit
from crftag.training.heldout import held_out_score
from crftag.training.options import Options

_BOOSTS = (0.0, 0.5, 1.0, 1.5, 2.0)  # Finer steps would only follow the noise of a small sample.
_NEARLY_BEST = 0.01  # In F1. The least boost this near the best is taken: a fold's model has less data, and wants more.
_FOLDS = 3
_FEWEST_ENTITIES = 30  # Fewer cannot show which boost is best.
_MOST_TOKENS = 200_000  # By default. The folds triple the time of training, and a large corpus has little to gain.


def _obstacle(options: Options) -> str | None:
    if options.trainer.counting:
        return "algorithm"
    if not options.end_weights:  # A boost is a weight at a sequence's start too.
        return "end_weights=False"
    return "partial" if options.partial else None


def check_balance(balance: object, options: Options) -> None:
    if balance not in (None, True, False):
        raise OptionError(f"`balance` must be true or false, not {balance!r}")
    if balance and (name := _obstacle(options)):
        raise OptionError(f"`balance` conflicts with `{name}`; give one of them")


def suits_balance(corpus: Corpus, options: Options) -> bool:
    """Whether to balance by default."""
    return len(corpus.labels) <= _MOST_TOKENS and not _obstacle(options)


def _new_types(labels: Sequence[str], outside: str, old: Model | None) -> list[str]:
    """Those that no earlier training has balanced."""
    known = () if old is None else Scheme(old.labels, outside).types
    return [name for name in Scheme(labels, outside).types if name not in known]


def _boosted(model: Model, types: Sequence[str], boost: float) -> Model:
    """The model with `boost` added to the score of each label of these types."""
    topology = model.topology
    scheme = Scheme(model.labels, model.recipe.default_label)
    is_boosted = np.array([kind >= 0 and scheme.types[kind] in types for kind in scheme.type_of])
    transitions = np.arange(topology.set_offsets[-2], topology.n_sets)  # The sets of the highest order.
    boosted = replace(model, weights=model.weights.copy())
    boosted.biases[transitions[is_boosted[transitions % topology.n_labels] & topology.biased[transitions]]] += boost
    return boosted


def _fold_of(corpus: Corpus) -> Longs:
    """For each sequence. A document stays whole, since it repeats its names, unless there are too few."""
    documents = corpus.documents
    if documents is None or len(np.unique(documents)) < _FOLDS:
        return np.arange(len(corpus)) * _FOLDS // len(corpus)
    return np.unique(documents, return_inverse=True)[1] % _FOLDS


def _cross_validated(
    corpus: Corpus, recipe: Recipe, options: Options, types: Sequence[str], old: Model | None, workers: Workers
) -> list[float]:
    """Each boost's mean score on the folds."""
    plain = replace(options, l1=0.0, min_count=1, feature_induction=False)  # These would renumber the features.
    fold_of = _fold_of(corpus)
    scores = []
    for fold in range(_FOLDS):
        with warnings.catch_warnings(action="ignore", category=CrftagWarning):  # The whole corpus has given them.
            model, _ = fit(corpus.select(fold_of != fold), recipe, plain, workers, old)
        held_out = corpus.select(fold_of == fold)
        scores.append([held_out_score(held_out, workers, _boosted(model, types, boost)) for boost in _BOOSTS])
    return list(np.mean(scores, axis=0))


def balanced(
    corpus: Corpus,
    options: Options,
    old: Model | None,
    judge: Callable[[Model], float] | None,
    workers: Workers,
    model: Model,
) -> Model:
    """The model of this corpus with the best boost for its new types: by `judge`, or else by cross-validation."""
    outside = model.recipe.default_label
    types = _new_types(model.labels, outside, old)
    scheme = Scheme(corpus.label_names, outside)
    spans = scheme.spans(corpus.labels, corpus.tokens.sequence_starts)
    n_entities = sum(scheme.types[kind] in types for kind in spans.types.tolist())
    if n_entities < _FEWEST_ENTITIES or len(corpus) < _FOLDS:
        return model
    if judge is None:
        scores = _cross_validated(corpus, model.recipe, options, types, old, workers)
    else:
        scores = [judge(_boosted(model, types, boost)) for boost in _BOOSTS]
    best = next(number for number, score in enumerate(scores) if score >= max(scores) - _NEARLY_BEST)
    if not _BOOSTS[best]:
        return model
    origin = {**model.origin, "boost": _BOOSTS[best]}
    if judge is not None:
        origin["dev_score"] = scores[best]
    return replace(_boosted(model, types, _BOOSTS[best]), origin=origin)
