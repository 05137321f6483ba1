"""What every trainer starts from: a model's shape, labels that fit it, and a prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftag.crf.model import Model
from crftag.kernels.arrays import Doubles, Flags, Floats, Ints
from crftag.kernels.crf.scores import Tokens, count_uses
from crftag.kernels.crf.words import count_word_uses
from crftag.kernels.text.expand import OUTSIDE
from crftag.training.options import Options

_ITERATIONS = 1000
_ONLINE_TOKENS = 2e6  # An online trainer has settled once it has seen about this many.
_FEWEST_PASSES, _MOST_PASSES = 5, 100

_TOLERANCE_PER_TOKEN = 1e-9  # Times the prior's variance.
_LEAST_TOLERANCE = 1e-5
_MOST_TOLERANCE = 1e-3
_MOST_MALLET_TOLERANCE = 3e-3
_TINY_TOKENS = 2000
_TINY_MALLET_TOLERANCE = 1e-7


class Prior(NamedTuple):
    """The sum over weights w of `stiffness * (w - centre)^2 / (2 variance) + l1 * l1_shares * |w|`.

    The variance and l1 are the options'. Each array has an item for each weight, and a number stands for them all.
    """

    stiffness: Floats | float = 1.0
    centre: Floats | None = None  # None is zero.
    l1_shares: Floats | float = 1.0
    mixed_l1: Callable[[Floats, Floats, float], float] | None = None
    """The rest of the L1 penalty, which is on blends of weights. Takes the weights, a gradient to add to, and l1."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Sequences that each have a path, and the model to fit to them, with the weights to start from."""

    model: Model
    tokens: Tokens
    gold: Ints  # Each token's label; -1 throughout a sequence whose labels are partial.
    choices: Ints  # Each token's row of `allowed`.
    allowed: Flags  # [choice, label]
    counts: Floats  # How often the labelled data uses each of `model.weights`.
    learnt: Flags  # Which biases, then final weights, training may change.
    copies: Floats  # How many times each sequence counts: its weight, in a word that the model does not use.
    prior: Prior = Prior()  # noqa: RUF009
    largest_value: float = np.inf  # Larger ones are outliers that are fitted already, and add no curvature.

    @property
    def token_copies(self) -> Floats:
        return per_token(self.copies, self.tokens)

    @property
    def n_tokens(self) -> float:
        """The tokens, each as many times as it counts."""
        return float((self.copies * np.diff(self.tokens.sequence_starts)).sum())

    def feature_uses(self) -> Doubles:
        """The sum of each feature's squared values: for a binary one, how often it occurs."""
        values = np.minimum(np.square(self.tokens.values, dtype=np.float64), self.largest_value**2)
        uses = occurrences(self.tokens, len(self.model.features), self.copies, values)
        if vectors := self.model.recipe.vectors:  # Every step is taken to meet each word as often.
            words = self.tokens.words
            counts = _word_counts(self.tokens, self.copies)[OUTSIDE:]
            found = vectors.of(words.texts)
            squares = found._replace(vectors=np.square(found.vectors))
            uses[self.model.vector_ids] += vectors.scales**2 * vectors.sums(squares, counts.astype(np.float32))
        return uses

    def iterations(self, options: Options) -> int:
        """The most iterations to make."""
        if options.iterations is not None:
            return options.iterations
        if options.trainer.online:
            return min(max(round(_ONLINE_TOKENS / len(self.gold)), _FEWEST_PASSES), _MOST_PASSES)
        return _ITERATIONS

    def tolerance(self, options: Options) -> float:
        """By default 0.1%, and less on little data, where the estimate is less sure and iterations are cheap.

        Mallet's model must end below Mallet's own objective. Mallet stops when one iteration gains little, which is
        further from the optimum with more data and a weaker prior: from 0.02% on hundreds of tokens to 1% on hundreds
        of thousands. On tiny data it goes all the way, since Mallet's ranking turns on final weights, which are the
        last to settle.
        """
        if options.tolerance is not None:
            return options.tolerance
        n_tokens = len(self.gold)
        variance = Options.gaussian_variance
        most = _MOST_TOLERANCE
        if self.model.topology.is_mallet:
            if n_tokens < _TINY_TOKENS:
                return _TINY_MALLET_TOLERANCE
            variance = min(options.gaussian_variance, variance)
            most = _MOST_MALLET_TOLERANCE
        return min(max(_TOLERANCE_PER_TOKEN * n_tokens * variance, _LEAST_TOLERANCE), most)


def per_token(copies: Floats, tokens: Tokens) -> Floats:
    """Each sequence's number, once for each of its tokens."""
    return np.repeat(copies, np.diff(tokens.sequence_starts))


def uses_of(ids: Ints, n_features: int) -> Ints:
    """How often each feature is listed."""
    uses = np.zeros(n_features, np.int32)
    count_uses(ids, uses)
    return uses


def _word_counts(tokens: Tokens, copies: Floats) -> Ints | Doubles:
    """How often each word that has a text occurs if each sequence counts `copies` times."""
    words = tokens.words
    if (copies == 1).all():
        return uses_of(words.track, len(words.features))
    return np.bincount(words.track[words.places], per_token(copies, tokens), len(words.features)).astype(np.float64)


def occurrences(tokens: Tokens, n_features: int, copies: Floats, amounts: Doubles | None = None) -> Doubles:
    """How often each feature occurs if each sequence counts `copies` times. Any `amounts` go with `tokens.ids`."""
    if amounts is not None and not len(amounts):
        amounts = None
    if (copies != 1).any():
        repeats = np.repeat(copies.astype(np.float64), np.diff(tokens.token_starts[tokens.sequence_starts]))
        amounts = repeats if amounts is None else amounts * repeats
    if amounts is None:
        uses = uses_of(tokens.ids, n_features).astype(np.float64)
    else:
        uses = np.bincount(tokens.ids + 1, amounts, n_features + 1)[1:].astype(np.float64)  # Unknown features are -1.
    if n_word_rules := len(tokens.words.kinds):
        count_word_uses(tokens.words, per_token(copies, tokens), np.empty(n_word_rules, np.int32), uses)
    return uses


def is_used(tokens: Tokens, n_features: int) -> Flags:
    """Which features some token has."""
    return occurrences(tokens, n_features, np.ones(len(tokens.sequence_starts) - 1, np.float32)) > 0
