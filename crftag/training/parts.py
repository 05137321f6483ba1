"""Cut the training data into the parts that shards are made of."""

from typing import Any, NamedTuple

import numpy as np

from crftag.containers.corpus import even_ranges, select_sequences
from crftag.crf.masks import make_masks
from crftag.kernels.arrays import Longs
from crftag.kernels.crf.chain import Masks
from crftag.kernels.crf.gradient import Targets
from crftag.kernels.crf.scores import Tokens
from crftag.training.problem import Problem

_ROUND = 16  # Shards come in multiples of this, or in powers of two below it, which suit the usual numbers of cores.
_FEWEST_TOKENS = 4096  # A smaller shard spends more on copying weights than a second thread saves.
_MOST_TOKENS = 65536  # Keeps a shard's weights near the cache.
# Each shard scores its own words, and a longer one has fewer for its length.
_FEWEST_TOKENS_WITH_WORDS = 1 << 15  # For a whole round.
_MOST_TOKENS_WITH_WORDS = 1 << 20


class Part(NamedTuple):
    """Some sequences and their labels."""

    tokens: Tokens
    targets: Targets
    masks: Masks

    def part(self) -> "Part":
        """Itself, so that it can stand for the `Stretch` that it was made of."""
        return self


def _part(problem: Problem, tokens: Tokens, sequences: Longs | slice, numbers: Longs | slice) -> Part:
    """The part that has `tokens`, given the numbers that those and their sequences have in the problem."""
    masks = make_masks(problem.allowed, problem.choices[numbers])
    return Part(tokens, Targets(problem.gold[numbers], problem.copies[sequences]), masks)


def whole(problem: Problem) -> Part:
    """All the sequences, in their own order."""
    return _part(problem, problem.tokens, slice(None), slice(None))


class Stretch:
    """Some neighbouring sequences, not yet copied. A cluster's worker is sent their `part` in its place."""

    def __init__(self, problem: Problem, first: int, stop: int) -> None:
        self._problem = problem
        self._first = first
        self._stop = stop

    def part(self) -> Part:
        """A copy with the longest first, which is the order in which bundles read them."""
        lengths = np.diff(self._problem.tokens.sequence_starts[self._first : self._stop + 1])
        sequences = self._first + np.argsort(-lengths, kind="stable")
        tokens, numbers = select_sequences(self._problem.tokens, sequences)
        return _part(self._problem, tokens, sequences, numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, tuple(self.part())


def divide(problem: Problem, most: int | None = None) -> list[Stretch]:
    """Stretches that depend on the data alone, so that sums over them round the same for any number of threads."""
    tokens = problem.tokens
    n_tokens = len(problem.gold)
    has_words = len(tokens.words.places) > 0
    per_round = min(1 << (n_tokens // _FEWEST_TOKENS // 2).bit_length(), _ROUND)
    if has_words and n_tokens < _ROUND * _FEWEST_TOKENS_WITH_WORDS:
        per_round = min(per_round, _ROUND // 2)
    count = per_round * (n_tokens // (_MOST_TOKENS_WITH_WORDS if has_words else _MOST_TOKENS) // _ROUND + 1)
    return [Stretch(problem, *cut) for cut in even_ranges(tokens.sequence_starts, min(count, most or count))]
