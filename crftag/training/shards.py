"""Fixed parts of the training data, each compiled to compute its share of the gradient."""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.crf.arc_layout import bundle_scratch, make_bundles, scratch_sizes
from crftag.crf.bunch_scores import BunchScorer, bunch_features
from crftag.crf.model import Model
from crftag.crf.transition_layout import TransitionLayout, make_scratch
from crftag.crf.weight_layout import make_design, place_weights, trimmed
from crftag.crf.word_scores import VectorMatrix, WordScorer, by_word
from crftag.kernels.arrays import Doubles, Floats, Ints, Longs, UInts, aligned, clear
from crftag.kernels.crf.bundles import BUNDLE, ArcGraph, bundle_gradient
from crftag.kernels.crf.chain import Chain
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.gradient import batch_gradient, copy_at
from crftag.kernels.crf.scores import count_uses
from crftag.kernels.crf.words import NO_ROWS, WordRows
from crftag.training.parts import Part, Stretch
from crftag.training.problem import uses_of

if TYPE_CHECKING:
    from crftag.features.word_vectors import VectorFeatures

_IN_ORDER = np.zeros(0, np.uint32)
_scratch = threading.local()


class Shape(NamedTuple):
    """What every shard needs to know of the model."""

    chain: Chain
    starts: Longs  # [feature + 1]: each one's first weight.
    channels: Ints  # [feature weight]
    vectors: "VectorFeatures | None"
    vector_ids: Ints
    graph: ArcGraph | None = None  # Without it, every sequence goes alone.


def shape_of(model: Model, layout: TransitionLayout) -> Shape:
    chain = layout.chain(model.biases, model.final)
    return Shape(chain, model.starts, layout.channels, model.recipe.vectors, model.vector_ids)


class ShardGradient(NamedTuple):
    """A shard's loss and gradient. The arrays are overwritten by its next `gradient`."""

    loss: float
    gradient: Floats  # Of the weights in `Shard.numbers`.
    counts: Doubles


def _buffer(name: str, size: int) -> Floats:
    """A buffer that the calling thread reuses from shard to shard, so that it stays in its cache."""
    if len(getattr(_scratch, name, ())) <= size:
        setattr(_scratch, name, aligned(size + 1))
    buffer: Floats = getattr(_scratch, name)
    return buffer[:size]


class Shard:
    """A part with a compact copy of just the weights that it uses.

    Only a shape with a graph, which is for whole passes, gets bunches of features and bundles of sequences.
    """

    def __init__(self, part: Part, shape: Shape) -> None:
        chain, starts, channels, vectors, vector_ids, graph = shape
        tokens, self.targets, self.masks = part
        self.sequence_starts = tokens.sequence_starts
        lengths = np.diff(tokens.sequence_starts)
        self._work = make_scratch(chain, int(lengths.max()))

        tokens, words = by_word(tokens, chain.n_channels, vectors)
        uses = uses_of(tokens.ids, len(starts) - 1)
        bunched = None
        if graph is not None and not len(tokens.values):
            bunched = bunch_features(tokens, uses, starts, chain.n_channels)
            tokens = bunched.tokens
            uses = bunched.uses
        if words:
            words.drop_unread()
            count_uses(words.slots.ids, uses)
            count_uses(vector_ids, uses)
        placement = place_weights(starts, channels, chain.n_channels, uses)
        self.numbers: UInts = placement.numbers
        self.cells = placement.positions
        self._gradient = np.empty(len(self.numbers), np.float32)
        self.words = None
        if words:
            matrix = VectorMatrix(vectors, vector_ids, placement.layout) if vectors else None
            self.words = WordScorer(words, placement.layout, matrix)
            self.words.trim()
        self._bunches = BunchScorer(bunched, placement) if bunched else None
        self.size = self._bunches.size if self._bunches else placement.size
        layout = self._bunches.with_bunches(placement.layout) if self._bunches else placement.layout
        self._design = trimmed(make_design(layout, tokens))

        if graph is not None:
            fully_labelled = np.flatnonzero(self.targets.gold[tokens.sequence_starts[:-1]] >= 0)
            self._bundles = make_bundles(chain, graph, lengths, fully_labelled)
            if len(fully_labelled) == len(lengths):
                self.masks = self.masks._replace(choices=np.zeros(0, np.int32))  # Only partial labels need them.

    def batch(self, chain: Chain, buffer: Floats, words: WordRows = NO_ROWS) -> Batch:
        return Batch(chain, self._work, self._design, buffer, self.masks, self.sequence_starts, words)

    def gradient(
        self, chain: Chain, weights: Floats, graph: ArcGraph | None = None, generative: bool = False
    ) -> ShardGradient:
        buffer = _buffer("weights", self.size)
        clear(buffer)
        copy_at(weights, self.numbers, buffer, self.cells)
        if self._bunches:
            self._bunches.score(buffer)
        rows = NO_ROWS
        if self.words:
            rows = self.words.score(buffer, _buffer("scores", self.words.size), _buffer("residuals", self.words.size))

        gradient = _buffer("gradient", self.size)
        clear(gradient)
        self._work.counts[:] = 0
        batch = self.batch(chain, buffer, rows)
        losses = np.full(len(self.sequence_starts) - 1, np.nan)
        if graph is None:
            batch_gradient(batch, self.targets, generative, gradient, losses)
        else:
            sizes = scratch_sizes(chain, graph, self._bundles.longest)
            work = bundle_scratch(sizes, _buffer("bundle", BUNDLE * sum(sizes.values())))
            bundle_gradient(batch, graph, work, self._bundles.members, self.targets, gradient, losses)

        if self._bunches:
            self._bunches.spread(gradient)
        if self.words:
            self.words.spread(rows, gradient)
        copy_at(gradient, self.cells, self._gradient, _IN_ORDER)
        return ShardGradient(float(losses.sum()), self._gradient, self._work.counts)


class KeptShard:
    """A shard that stays compiled if that leaves `reserve` bytes of memory, and otherwise is compiled for each pass."""

    def __init__(self, stretch: Stretch | Part, shape: Shape, reserve: int) -> None:
        shard = Shard(stretch.part(), shape)
        self._numbers = shard.numbers
        self._shape = shape
        self._kept = shard if limits.has_memory(reserve) else stretch

    def weight_numbers(self) -> UInts:
        return self._numbers

    def gradient(self, chain: Chain, weights: Floats, graph: ArcGraph | None, generative: bool) -> ShardGradient:
        shard = self._kept if isinstance(self._kept, Shard) else Shard(self._kept.part(), self._shape)
        return shard.gradient(chain, weights, graph, generative)
