"""Fixed parts of the training data, each compiled to compute its share of the gradient."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.containers.corpus import even_ranges, select_sequences
from crftag.crf.arc_layout import bundle_scratch, make_bundles, scratch_sizes
from crftag.crf.masks import make_masks
from crftag.crf.model import Model
from crftag.crf.transition_layout import TransitionLayout, make_scratch
from crftag.crf.weight_layout import make_design, place_weights, trimmed
from crftag.crf.word_scores import WordScorer, by_word
from crftag.kernels.arrays import Doubles, Floats, Ints, Longs, UInts, aligned, clear
from crftag.kernels.crf.bundles import BUNDLE, Graph, bundle_gradient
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
_MOST_TOKENS_WITH_WORDS = 1 << 20  # Each shard scores its words, and a longer one has fewer for its length.
_ROUND = 16  # Shards come in multiples of this, or in powers of two below it, which suit the usual numbers of cores.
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
    graph: Graph | None = None  # Without it, every sequence goes alone.


def shape_of(model: Model, layout: TransitionLayout) -> Shape:
    chain = layout.chain(model.biases, model.final)
    return Shape(chain, model.starts, layout.channels, model.recipe.vectors, model.vector_ids)


class ShardGradient(NamedTuple):
    """A shard's loss and gradient. The arrays are overwritten by its next `gradient`."""

    loss: float
    gradient: Floats  # Of the weights in `Shard.numbers`.
    counts: Doubles


def _part(problem: Problem, tokens: Tokens, sequences: Longs | slice, numbers: Longs | slice) -> Part:
    """The part that has `tokens`, given the numbers that those and their sequences have in the problem."""
    masks = make_masks(problem.allowed, problem.choices[numbers])
    return Part(tokens, Targets(problem.gold[numbers], problem.copies[sequences]), masks)


def whole(problem: Problem) -> Part:
    """All the sequences, in their own order."""
    return _part(problem, problem.tokens, slice(None), slice(None))


def _n_shards(tokens: Tokens) -> int:
    n_tokens = len(tokens.token_starts) - 1
    most_tokens = _MOST_TOKENS_WITH_WORDS if len(tokens.words.places) else _MOST_TOKENS
    per_round = min(1 << (n_tokens // _FEWEST_TOKENS // 2).bit_length(), _ROUND)
    return per_round * (n_tokens // most_tokens // _ROUND + 1)


class Parts(Sequence[Part]):
    """Parts that depend on the data alone, so that sums over them round the same for any number of threads.

    Each is made when it is asked for, and so by the thread that compiles it. Its longest sequences come first, which
    is the order in which bundles read them.
    """

    def __init__(self, problem: Problem, most: int | None = None) -> None:
        self._problem = problem
        count = _n_shards(problem.tokens)
        self._ranges = even_ranges(problem.tokens.sequence_starts, min(count, most or count))

    def __len__(self) -> int:
        return len(self._ranges)

    def __getitem__(self, index: int) -> Part:  # type: ignore[override]
        first, stop = self._ranges[index]
        lengths = np.diff(self._problem.tokens.sequence_starts[first : stop + 1])
        sequences = first + np.argsort(-lengths, kind="stable")
        tokens, numbers = select_sequences(self._problem.tokens, sequences)
        return _part(self._problem, tokens, sequences, numbers)


def _buffer(name: str, size: int) -> Floats:
    """A buffer that the calling thread reuses from shard to shard, so that it stays in its cache."""
    if len(getattr(_scratch, name, ())) <= size:
        setattr(_scratch, name, aligned(size + 1))
    buffer: Floats = getattr(_scratch, name)
    return buffer[:size]


class Shard:
    """A part with a compact copy of just the weights that it uses."""

    def __init__(self, part: Part, shape: Shape) -> None:
        chain, starts, channels, vectors, vector_ids, graph = shape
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
        self._design = trimmed(make_design(placement.layout, tokens))
        self._gradient = np.empty(len(self.numbers), np.float32)
        if graph is not None:
            fully_labelled = np.flatnonzero(self.targets.gold[tokens.sequence_starts[:-1]] >= 0)
            self._bundles = make_bundles(chain, graph, np.diff(tokens.sequence_starts), fully_labelled)
            if len(fully_labelled) == len(tokens.sequence_starts) - 1:
                self.masks = self.masks._replace(choices=np.zeros(0, np.int32))  # Only partial labels need them.

    def batch(self, chain: Chain, buffer: Floats, words: WordRows = NO_ROWS) -> Batch:
        return Batch(chain, self._work, self._design, buffer, self.masks, self.sequence_starts, words)

    def weight_numbers(self) -> UInts:
        return self.numbers

    def gradient(
        self, chain: Chain, weights: Floats, graph: Graph | None = None, generative: bool = False
    ) -> ShardGradient:
        buffer = _buffer("weights", self.size)
        clear(buffer)
        copy_at(weights, self.numbers, buffer, self.cells)
        gradient = _buffer("gradient", self.size)
        clear(gradient)
        self._work.counts[:] = 0
        rows = NO_ROWS
        if self.words:
            rows = self.words.score(buffer, _buffer("scores", self.words.size), _buffer("residuals", self.words.size))
        batch = self.batch(chain, buffer, rows)
        losses = np.full(len(self.sequence_starts) - 1, np.nan)
        if graph is not None and self._bundles.longest:
            sizes = scratch_sizes(chain, graph, self._bundles.longest)
            work = bundle_scratch(sizes, _buffer("bundle", BUNDLE * sum(sizes.values())))
            bundle_gradient(batch, graph, work, self._bundles.members, self.targets, gradient, losses)
        batch_gradient(batch, self.targets, generative, gradient, losses)
        if self.words:
            self.words.spread(rows, gradient)
        copy_at(gradient, self.cells, self._gradient, _IN_ORDER)
        return ShardGradient(float(losses.sum()), self._gradient, self._work.counts)
