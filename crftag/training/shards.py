"""Fixed parts of the training data, each compiled to compute its share of the gradient."""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.containers.corpus import even_ranges, sequence_range
from crftag.crf.masks import make_masks
from crftag.crf.model import Model
from crftag.crf.transition_layout import TransitionLayout, make_scratch
from crftag.crf.weight_layout import make_design, place_weights
from crftag.crf.word_scores import WordScorer, by_word
from crftag.kernels.arrays import Doubles, Floats, Ints, Longs, UInts, aligned
from crftag.kernels.crf.chain import Chain, Masks
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.gradient import Targets, batch_gradient, copy_at
from crftag.kernels.crf.scores import Tokens, count_uses
from crftag.kernels.crf.words import NO_ROWS, WordRows
from crftag.training.problem import Problem, uses_of

if TYPE_CHECKING:
    from crftag.features.word_vectors import VectorFeatures

_FEWEST_TOKENS = 4096  # A smaller shard spends more on copying weights than a second thread saves.
_MOST_TOKENS = 65536  # Keeps a shard's weights near the cache.
_ROUND = 8  # Shards come in multiples of this, or in powers of two below it, which suit the usual numbers of cores.
_IN_ORDER = np.zeros(0, np.uint32)
_scratch = threading.local()


class Part(NamedTuple):
    """Some sequences and their labels."""

    tokens: Tokens
    targets: Targets
    masks: Masks


class Shape(NamedTuple):
    """What every shard needs to know of the model."""

    chain: Chain
    starts: Longs  # [feature + 1]: each one's first weight.
    channels: Ints  # [feature weight]
    vectors: "VectorFeatures | None"
    vector_ids: Ints


def shape_of(model: Model, layout: TransitionLayout) -> Shape:
    chain = layout.chain(model.biases, model.final)
    return Shape(chain, model.starts, layout.channels, model.recipe.vectors, model.vector_ids)


class ShardGradient(NamedTuple):
    """A shard's loss and gradient. The arrays are overwritten by its next `gradient`."""

    loss: float
    gradient: Floats  # Of the weights in `Shard.numbers`.
    counts: Doubles


def divide(problem: Problem, most: int | None = None) -> list[Part]:
    """Parts that depend on the data alone, so that sums over them round the same for any number of threads."""
    starts = problem.tokens.sequence_starts
    n_tokens = int(starts[-1])
    per_round = min(1 << (n_tokens // _FEWEST_TOKENS // 2).bit_length(), _ROUND)
    count = per_round * (n_tokens // _MOST_TOKENS // _ROUND + 1)
    parts = []
    for first, stop in even_ranges(starts, min(count, most or count)):
        span = slice(starts[first], starts[stop])
        tokens = sequence_range(problem.tokens, first, stop)
        masks = make_masks(problem.allowed, problem.choices[span])
        parts.append(Part(tokens, Targets(problem.gold[span], problem.copies[first:stop]), masks))
    return parts


def _buffer(name: str, size: int) -> Floats:
    """A buffer that the calling thread reuses from shard to shard, so that it stays in its cache."""
    if len(getattr(_scratch, name, ())) <= size:
        setattr(_scratch, name, aligned(size + 1))
    buffer: Floats = getattr(_scratch, name)
    return buffer[:size]


class Shard:
    """A part with a compact copy of just the weights that it uses."""

    def __init__(self, part: Part, shape: Shape) -> None:
        chain, starts, channels, vectors, vector_ids = shape
        tokens, self.targets, self.masks = part
        tokens, words = by_word(tokens, chain.n_channels, vectors)
        uses = uses_of(tokens.ids, len(starts) - 1)
        if words:
            words.drop_unread()
            count_uses(words.slots.ids, uses)
            count_uses(vector_ids, uses)
        placement = place_weights(starts, channels, chain.n_channels, uses)
        self.numbers: UInts = placement.numbers
        self.cells = placement.positions
        self.size = placement.size
        self.sequence_starts = tokens.sequence_starts
        self.words = WordScorer(words, placement.layout, vector_ids) if words else None
        self._work = make_scratch(chain, int(np.diff(tokens.sequence_starts).max()))
        self._design = make_design(placement.layout, tokens)
        self._gradient = np.empty(len(self.numbers), np.float32)

    def batch(self, chain: Chain, buffer: Floats, words: WordRows = NO_ROWS) -> Batch:
        return Batch(chain, self._work, self._design, buffer, self.masks, self.sequence_starts, words)

    def weight_numbers(self) -> UInts:
        return self.numbers

    def gradient(self, chain: Chain, weights: Floats, generative: bool = False) -> ShardGradient:
        buffer = _buffer("weights", self.size)
        buffer[:] = 0
        copy_at(weights, self.numbers, buffer, self.cells)
        gradient = _buffer("gradient", self.size)
        gradient[:] = 0
        self._work.counts[:] = 0
        rows = NO_ROWS
        if self.words:
            rows = self.words.score(buffer, _buffer("scores", self.words.size), _buffer("residuals", self.words.size))
        loss = batch_gradient(self.batch(chain, buffer, rows), self.targets, generative, gradient)
        if self.words:
            self.words.spread(rows, gradient)
        copy_at(gradient, self.cells, self._gradient, _IN_ORDER)
        return ShardGradient(loss, self._gradient, self._work.counts)
