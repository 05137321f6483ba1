"""Fixed parts of the training data, each compiled to compute its share of the gradient."""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.crf.arc_layout import bundle_scratch, make_bundles, scratch_sizes
from crftag.crf.group_scores import GroupScorer, group_features
from crftag.crf.model import Model
from crftag.crf.transition_layout import TransitionLayout, make_scratch
from crftag.crf.weight_layout import make_design, place_weights, trimmed
from crftag.crf.word_scores import VectorMatrix, WordScorer, by_word
from crftag.kernels.arrays import Doubles, Floats, Ints, Longs, UInts, aligned, clear
from crftag.kernels.crf.bundles import BUNDLE, Graph, bundle_gradient
from crftag.kernels.crf.chain import Chain
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.gradient import batch_gradient, copy_at
from crftag.kernels.crf.scores import count_uses
from crftag.kernels.crf.words import NO_ROWS, WordRows
from crftag.training.parts import Part, Stretch
from crftag.training.problem import uses_of

if TYPE_CHECKING:
    from crftag.features.word_vectors import VectorFeatures

_BYTES_TO_COMPILE = 500  # For each token of a shard, while that is going on.
_IN_ORDER = np.zeros(0, np.uint32)
_scratch = threading.local()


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


def _buffer(name: str, size: int) -> Floats:
    """A buffer that the calling thread reuses from shard to shard, so that it stays in its cache."""
    if len(getattr(_scratch, name, ())) <= size:
        setattr(_scratch, name, aligned(size + 1))
    buffer: Floats = getattr(_scratch, name)
    return buffer[:size]


class Shard:
    """A part with a compact copy of just the weights that it uses.

    Only a shape with a graph, which is for whole passes, gets groups of features and bundles of sequences.
    """

    def __init__(self, part: Part, shape: Shape) -> None:
        chain, starts, channels, vectors, vector_ids, graph = shape
        tokens, self.targets, self.masks = part
        self.sequence_starts = tokens.sequence_starts
        lengths = np.diff(tokens.sequence_starts)
        self._work = make_scratch(chain, int(lengths.max()))

        tokens, words = by_word(tokens, chain.n_channels, vectors)
        uses = uses_of(tokens.ids, len(starts) - 1)
        grouped = None
        if graph is not None and not len(tokens.values):
            grouped = group_features(tokens, uses, starts, chain.n_channels)
            tokens = grouped.tokens
            uses = grouped.uses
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
        self._groups = GroupScorer(grouped, placement) if grouped else None
        self.size = self._groups.size if self._groups else placement.size
        layout = self._groups.with_groups(placement.layout) if self._groups else placement.layout
        self._design = trimmed(make_design(layout, tokens))

        if graph is not None:
            fully_labelled = np.flatnonzero(self.targets.gold[tokens.sequence_starts[:-1]] >= 0)
            self._bundles = make_bundles(chain, graph, lengths, fully_labelled)
            if len(fully_labelled) == len(lengths):
                self.masks = self.masks._replace(choices=np.zeros(0, np.int32))  # Only partial labels need them.

    def batch(self, chain: Chain, buffer: Floats, words: WordRows = NO_ROWS) -> Batch:
        return Batch(chain, self._work, self._design, buffer, self.masks, self.sequence_starts, words)

    def gradient(
        self, chain: Chain, weights: Floats, graph: Graph | None = None, generative: bool = False
    ) -> ShardGradient:
        buffer = _buffer("weights", self.size)
        clear(buffer)
        copy_at(weights, self.numbers, buffer, self.cells)
        if self._groups:
            self._groups.score(buffer)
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

        if self._groups:
            self._groups.spread(gradient)
        if self.words:
            self.words.spread(rows, gradient)
        copy_at(gradient, self.cells, self._gradient, _IN_ORDER)
        return ShardGradient(float(losses.sum()), self._gradient, self._work.counts)


class KeptShard:
    """A shard that stays compiled if that leaves `reserve` bytes of memory, and otherwise is compiled for each pass."""

    def __init__(self, stretch: Stretch | Part, shape: Shape, reserve: int, n_threads: int) -> None:
        shard = Shard(stretch.part(), shape)
        self._numbers = shard.numbers
        self._shape = shape
        fits = limits.has_memory(reserve + n_threads * _BYTES_TO_COMPILE * len(shard.targets.gold))
        self._kept = shard if fits else stretch

    def weight_numbers(self) -> UInts:
        return self._numbers

    def gradient(self, chain: Chain, weights: Floats, graph: Graph | None, generative: bool) -> ShardGradient:
        shard = self._kept if isinstance(self._kept, Shard) else Shard(self._kept.part(), self._shape)
        return shard.gradient(chain, weights, graph, generative)
