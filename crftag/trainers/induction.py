"""Feature induction: add the conjunctions of two features that promise the largest gain in likelihood."""

from dataclasses import replace

import numpy as np

from crftag.conjunctions import conjoin
from crftag.corpus import small_parts
from crftag.inference import Decoder
from crftag.kernels.arrays import Floats, Ints, Longs, ranges
from crftag.kernels.conjoin import sum_slopes
from crftag.kernels.scores import Tokens
from crftag.model import Model
from crftag.options import Options
from crftag.strings import pack
from crftag.trainers.problem import Problem
from crftag.workers import Workers

ROUNDS, ITERATIONS = 4, 15
"""Each round trains briefly, so that mistakes remain to learn from, and then adds conjunctions."""

JOINT = " & "

_BADLY = 0.75  # A token is badly predicted if its gold label is less probable than this.
_MOST_PAIRS = 4_000_000  # Taken from the worst tokens in a round.
_MOST_CELLS = 4_000_000  # Candidates times labels.
_PER_ROUND = 2000
_LEAST_GAIN = 1.0


def _candidates(model: Model, tokens: Tokens, bad: Longs) -> Ints:
    """Sorted pairs (a, b) of plain features, b < a, that at least two of the `bad` tokens share. Worst tokens first."""
    n_features, sizes = len(model.features), np.minimum(np.diff(tokens.token_starts)[bad], 1000)
    affordable = np.cumsum(sizes * (sizes - 1) // 2) <= _MOST_PAIRS
    starts, sizes = tokens.token_starts[bad][affordable], sizes[affordable]
    places, earlier = ranges(starts, sizes), ranges(np.zeros_like(sizes), sizes)
    one, other = tokens.ids[np.repeat(places, earlier)], tokens.ids[ranges(places - earlier, earlier)]
    plain = np.ones(n_features + 1, bool)
    plain[model.conjunctions[:, 2]] = plain[-1] = False
    keys = np.maximum(one, other).astype(np.int64) * n_features + np.minimum(one, other)
    keys, counts = np.unique(keys[plain[one] & plain[other] & (one != other)], return_counts=True)
    counts[np.isin(keys, model.conjunctions[:, 0].astype(np.int64) * n_features + model.conjunctions[:, 1])] = 0
    commonest = np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), _MOST_CELLS // len(model.labels))]
    return np.stack(np.divmod(np.sort(keys[commonest]), n_features), axis=1).astype(np.int32)


def _marginals(model: Model, tokens: Tokens, workers: Workers) -> Floats:
    decoder = Decoder(model)
    return np.concatenate(workers.map(lambda part: decoder.lattices(part).posteriors().marginals, small_parts(tokens)))


def induce(model: Model, problem: Problem, options: Options, workers: Workers) -> Model:
    """The model with more conjunctions, as yet without weights. It shares its alphabet, which grows, with the data."""
    tokens, floor = problem.tokens, len(model.features)
    gold = np.where(problem.allowed.sum(axis=1) == 1, problem.allowed.argmax(axis=1), -1).astype(np.int32)[
        problem.choices
    ]
    marginals = _marginals(replace(model, conjunctions=model.conjunctions[:0]), tokens, workers)  # Conjoined already.
    right = np.where(gold >= 0, marginals[np.arange(len(gold)), gold], 1)
    pairs = _candidates(model, tokens, np.argsort(right, kind="stable")[: (right < _BADLY).sum()])
    rules = np.column_stack([pairs, np.arange(floor, floor + len(pairs), dtype=np.int32)])
    slopes, curves = np.zeros((2, len(pairs), len(model.labels)))
    sum_slopes(conjoin(tokens, rules), floor, marginals, gold, slopes, curves)
    gains = (slopes**2 / (2 * (curves + max(1 / options.gaussian_variance, 1)))).sum(
        axis=1
    )  # One cautious Newton step.
    pairs = pairs[np.argsort(-gains, kind="stable")[: min((gains > _LEAST_GAIN).sum(), _PER_ROUND)]]
    added = model.features.add(pack([model.features[b] + JOINT + model.features[a] for a, b in pairs]))
    rules = np.concatenate([model.conjunctions, np.column_stack([pairs, added])[added >= floor]])
    starts = np.pad(model.starts, (0, len(model.features) - floor), "edge")
    return replace(model, starts=starts, conjunctions=rules[np.argsort(rules[:, 0], kind="stable")])
