"""Feature induction: add the conjunctions of two features that promise the largest gain in likelihood."""

from dataclasses import replace

import numpy as np

from crftag.containers.strings import pack
from crftag.crf.decoder import Decoder
from crftag.crf.masks import only_labels
from crftag.crf.model import Model
from crftag.features.conjunctions import conjoin
from crftag.kernels.arrays import Floats, Ints, Longs, ranges
from crftag.kernels.crf.conjoin import WINDOW, Derivatives, sum_slopes
from crftag.kernels.crf.scores import Tokens
from crftag.parallel.workers import Workers
from crftag.training.options import Options
from crftag.training.problem import Problem

ROUNDS = 4
ITERATIONS = 15
"""Each round trains briefly, so that mistakes remain to learn from, and then adds conjunctions."""

_BADLY = 0.75  # A token is badly predicted if its gold label is less probable than this.
_MOST_FEATURES = 200  # Of one token.
_MOST_PAIRS = 4_000_000  # Taken from the worst tokens in a round.
_MOST_CELLS = 1_000_000  # Candidates times labels.
_PER_ROUND = 2000
_LEAST_GAIN = 1.0  # In log-likelihood. Chance alone gives about as much.


def _terms(model: Model, tokens: Tokens, chosen: Longs) -> tuple[Longs, Longs]:
    """The terms of plain features that hold at each chosen token, and how many each has."""
    window = chosen[:, None] + np.arange(-1, WINDOW - 1)
    sequences = np.searchsorted(tokens.sequence_starts, window, "right")
    inside = sequences == sequences[:, 1:2]
    sizes = np.minimum(np.diff(tokens.token_starts)[window * inside], _MOST_FEATURES) * inside
    ids = tokens.ids[ranges(tokens.token_starts[window * inside].ravel(), sizes.ravel())]
    cells = np.arange(sizes.size).repeat(sizes.ravel())  # Each id's place in `window`.
    plain = (ids >= 0) & ~np.isin(ids, model.conjunctions[:, 2])
    terms = ids.astype(np.int64) * WINDOW + cells % WINDOW
    return terms[plain], np.bincount(cells[plain] // WINDOW, minlength=len(chosen))


def _candidates(model: Model, tokens: Tokens, bad: Longs) -> Ints:
    """Sorted pairs of terms (a, b), b <= a, that two or more `bad` tokens share. Equal terms are a neighbour's."""
    n_terms = WINDOW * len(model.features)
    widths = WINDOW * np.minimum(np.diff(tokens.token_starts)[bad], _MOST_FEATURES)
    terms, sizes = _terms(model, tokens, bad[np.cumsum(widths**2 // 2) <= _MOST_PAIRS])
    ranks = ranges(np.ones_like(sizes), sizes)
    one = terms.repeat(ranks)  # Each term, against itself and each earlier term of its token.
    other = terms[ranges(np.arange(len(terms)) - ranks + 1, ranks)]
    keys = (np.maximum(one, other) * n_terms + np.minimum(one, other))[(one != other) | (one % WINDOW != 1)]
    keys, counts = np.unique(keys, return_counts=True)
    counts[np.isin(keys, model.conjunctions[:, 0].astype(np.int64) * n_terms + model.conjunctions[:, 1])] = 0
    commonest = np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), _MOST_CELLS // len(model.labels))]
    return np.stack(np.divmod(np.sort(keys[commonest]), n_terms), axis=1).astype(np.int32)


def _name(model: Model, pair: list[int]) -> str:
    """Such as `DT @-1 & NN`."""
    terms = sorted(set(pair), key=lambda term: (term % WINDOW, term))
    return " & ".join(model.features[term // WINDOW] + (" @-1", "", " @+1")[term % WINDOW] for term in terms)


def _marginals(model: Model, tokens: Tokens, workers: Workers) -> Floats:
    return np.concatenate(Decoder(model).over(tokens, workers, lambda lattices: lattices.posteriors().marginals))


def induce(model: Model, problem: Problem, options: Options, workers: Workers) -> Model:
    """The model with more conjunctions, as yet without weights. It shares its alphabet, which grows, with the data."""
    tokens = problem.tokens
    first_new = len(model.features)
    gold = only_labels(problem.allowed)[problem.choices]
    marginals = _marginals(replace(model, conjunctions=model.conjunctions[:0]), tokens, workers)  # Conjoined already.
    right = np.where(gold >= 0, marginals[np.arange(len(gold)), gold], 1)
    pairs = _candidates(model, tokens, np.argsort(right, kind="stable")[: (right < _BADLY).sum()])
    rules = np.column_stack([pairs, np.arange(first_new, first_new + len(pairs), dtype=np.int32)])
    slopes, curvatures = np.zeros((2, len(pairs), len(model.labels)))
    sum_slopes(
        conjoin(tokens, rules), first_new, marginals, gold, problem.token_copies, Derivatives(slopes, curvatures)
    )
    precision = max(1 / options.gaussian_variance, 1)
    gains = (slopes**2 / (2 * (curvatures + precision))).sum(axis=1)  # One cautious Newton step.
    pairs = pairs[np.argsort(-gains, kind="stable")[: min((gains > _LEAST_GAIN).sum(), _PER_ROUND)]]
    added = model.features.add(pack([_name(model, pair) for pair in pairs.tolist()]))
    rules = np.concatenate([model.conjunctions, np.column_stack([pairs, added])[added >= first_new]])
    starts = np.pad(model.starts, (0, len(model.features) - first_new), "edge")
    return replace(model, starts=starts, conjunctions=rules[np.argsort(rules[:, 0], kind="stable")])
