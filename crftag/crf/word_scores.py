"""Score each distinct word once. `kernels.crf.words` describes kinds, slots and reads.

The rows of scores are found by the kernels that score tokens: each word's slot passes for a token. Vectors add
to them a matrix product, and each row of that matrix, the weights of one dimension, passes for a token too.
"""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.containers.corpus import NO_VALUES, flattened
from crftag.crf.weight_layout import make_design, trimmed
from crftag.kernels.arrays import Floats, Ints, Longs, UInts, aligned, clear, offsets_of
from crftag.kernels.crf.products import Lanes, Matrix, add_product
from crftag.kernels.crf.scores import Tokens, WeightLayout, add_up, spread
from crftag.kernels.crf.words import Reads, WordRows, Words, mark_read, mark_repeats
from crftag.kernels.runs import picked
from crftag.kernels.text.expand import OUTSIDE

if TYPE_CHECKING:
    from crftag.features.word_vectors import VectorFeatures

_WIDEST = 128  # In channels. Most features have weights in few of so many, and are cheaper to add one by one.
_MOST_LANES = 1 << 31  # In a table: positions are 32-bit.
_REMEDY = "use fewer labels or more blank lines"


class _Slots(NamedTuple):
    of_kinds: Longs  # [kind]: its slot.
    single_steps: list[int]  # Those of the first slots, which have one read each.
    shared_steps: dict[int, list[int]]  # Those of each other slot, by its one kind.


class _Product(NamedTuple):
    """One vector rule's share of the scores: `scores += vectors @ matrix`."""

    word_vectors: UInts  # [word]: where its vector starts.
    word_rows: UInts  # [word]: where its first slot's row starts.
    slot_offset: int  # From there to the rule's slot.
    dimensions: UInts  # [feature]: its place in a vector.
    matrix_rows: UInts  # [feature]: where its weights start in the matrix.


def _slots(words: Words, vector_steps: set[int]) -> _Slots:
    """One slot for each step, and one for each kind that has several steps."""
    steps_of_kinds: dict[int, list[int]] = {}
    for kind, step in zip(words.kinds.tolist(), words.steps.tolist()):
        steps_of_kinds.setdefault(kind, []).append(step)
    single_steps = sorted({steps[0] for steps in steps_of_kinds.values() if len(steps) == 1} | vector_steps)
    shared_steps = {kind: steps for kind, steps in steps_of_kinds.items() if len(steps) > 1}
    shared_slots = {kind: slot for slot, kind in enumerate(shared_steps, len(single_steps))}
    of_kinds = [shared_slots[k] if k in shared_slots else single_steps.index(s[0]) for k, s in steps_of_kinds.items()]
    return _Slots(np.array(of_kinds, np.int64), single_steps, shared_steps)


def _reads(words: Words, slots: _Slots, width: int, positions: UInts, spare: int) -> Reads:
    by_slot = [*([step] for step in slots.single_steps), *slots.shared_steps.values()]
    steps = np.array([step for own in by_slot for step in own], np.int64)
    offsets = np.array([slot * width for slot, own in enumerate(by_slot) for _ in own], np.int64)
    repeats = np.zeros(len(words.places), np.uint32)
    first = len(slots.single_steps)
    for kind, own in slots.shared_steps.items():
        mark_repeats(words, kind, steps, first, first + len(own), np.empty_like(words.track), repeats)
        first += len(own)
    return Reads(words.places, picked(positions, words.track), steps, offsets, repeats, spare, len(by_slot) * width)


def by_word(tokens: Tokens, width: int, vectors: "VectorFeatures | None") -> tuple[Tokens, "WordFeatures | None"]:
    """The tokens, with the features that are to be scored for each of them, and any to be scored for each word."""
    if vectors is None and width > _WIDEST:
        tokens = flattened(tokens)
    if not len(tokens.words.places) or (vectors is None and not len(tokens.words.kinds)):
        return tokens, None
    return tokens, WordFeatures(tokens.words, width, vectors)


class WordFeatures:
    """The features that some tokens get from their words, as rows of `width` channels."""

    def __init__(self, words: Words, width: int, vectors: "VectorFeatures | None") -> None:
        self._words = words
        self._slots = slots = _slots(words, {rule.step for rule in vectors.rules} if vectors else set())
        self.steps = slots.single_steps
        self.width = width
        self.n_slots = len(slots.single_steps) + len(slots.shared_steps)
        self.texts = words.texts
        self.vectors = vectors
        n_words = len(words.features)
        self.n_rows = n_words * self.n_slots
        self.size = (self.n_rows + 1) * width  # Lanes in a table.
        if max(self.size, n_words * vectors.n_dimensions if vectors else 0) >= _MOST_LANES:
            raise LimitError(f"the scores of {n_words:,} distinct words need more than 8 GiB; {_REMEDY}")
        limits.require_memory(8 * self.size, f"scoring {n_words:,} distinct words", _REMEDY)

    def reads_at(self, positions: UInts, spare: int) -> Reads:
        """The reads of a table in which the rows of word w start at `positions[w]`."""
        return _reads(self._words, self._slots, self.width, positions, spare)

    @cached_property
    def reads(self) -> Reads:
        """The reads of a table of just these words."""
        spare = self.n_rows * self.width
        return self.reads_at(np.arange(0, spare, self.n_slots * self.width, dtype=np.uint32), spare)

    @cached_property
    def slots(self) -> Tokens:
        """Each word's slots, as one sequence of tokens."""
        of_kinds = self._slots.of_kinds
        n_words, n_kinds = self._words.features.shape
        ids = self._words.features.take(np.argsort(of_kinds, kind="stable"), axis=1).ravel()
        slot_starts = offsets_of(np.bincount(of_kinds, minlength=self.n_slots))[:-1]
        starts = np.append(np.arange(n_words)[:, None] * n_kinds + slot_starts, n_words * n_kinds)
        return Tokens(ids, NO_VALUES, starts, np.array([0, self.n_rows]))

    def drop_unread(self) -> None:
        """Forget the features of the rows that no token adds. Which of them are known depends on the blocks read."""
        is_read = np.zeros(self.n_rows + 1, bool)
        mark_read(self.reads, self.width, is_read)
        self.slots.ids[np.repeat(~is_read[:-1], np.diff(self.slots.token_starts))] = -1


class VectorMatrix:
    """The weights of the vectors' features, whose numbers in the model are `ids`, as [feature, channel]."""

    def __init__(self, vectors: "VectorFeatures", ids: Ints, layout: WeightLayout) -> None:
        self.n_features = len(ids)
        each_alone = Tokens(ids, vectors.scales, np.arange(len(ids) + 1), np.array([0, len(ids)]))
        self.design = make_design(layout, each_alone)

    def empty(self) -> Floats:
        return aligned(self.n_features * self.design.width)

    def of(self, weights: Floats) -> Floats:
        """The matrix under a buffer of weights."""
        matrix = self.empty()
        add_up(self.design, weights, 0, self.n_features, matrix)
        return matrix

    def spread(self, matrix: Floats, gradient: Floats) -> None:
        """The transpose of `of`."""
        spread(self.design, matrix, 0, self.n_features, gradient)


class VectorScorer:
    """Adds the vectors' part to the rows of some words."""

    def __init__(self, features: WordFeatures, vectors: "VectorFeatures", matrix: VectorMatrix) -> None:
        self._vectors = vectors
        self.matrix = matrix
        self._values = vectors.of(features.texts)
        self._width = features.width
        self._word_lanes = features.n_slots * features.width
        self._steps = features.steps
        self.every_word = self.products(np.arange(OUTSIDE, OUTSIDE + len(features.texts.starts)))

    def products(self, words: Longs) -> list[_Product]:
        """The products for these distinct words, none of them a place outside."""
        vectors = self._vectors

        def starts_of(words: Longs) -> tuple[UInts, UInts]:
            in_vectors = (words - OUTSIDE) * vectors.n_dimensions
            return in_vectors.astype(np.uint32), (words * self._word_lanes).astype(np.uint32)

        of_all = starts_of(words)
        of_capitalised = starts_of(words[self._values.capitalised[words - OUTSIDE]])
        matrix_rows = np.arange(self.matrix.n_features, dtype=np.uint32) * np.uint32(self._width)
        return [
            _Product(
                *(of_capitalised if rule.if_capitalised else of_all),
                slot_offset=self._steps.index(rule.step) * self._width,
                dimensions=vectors.dimensions[r],
                matrix_rows=matrix_rows[vectors.starts[r] : vectors.starts[r + 1]],
            )
            for r, rule in enumerate(vectors.rules)
        ]

    def add(self, products: list[_Product], weights: Floats, scores: Floats) -> None:
        """Add the products, under a buffer of weights, to a table of scores."""
        matrix = self.matrix.of(weights)
        for product in products:
            vectors = Matrix(self._values.vectors.ravel(), product.word_vectors, product.dimensions)
            out = Lanes(scores[product.slot_offset :], product.word_rows)
            add_product(vectors, Lanes(matrix, product.matrix_rows), self._width, out)

    def spread(self, products: list[_Product], residuals: Floats, gradient: Floats) -> None:
        """The transpose of `add`."""
        matrix = self.matrix.empty()
        for product in products:
            transposed = Matrix(self._values.vectors.ravel(), product.dimensions, product.word_vectors)
            rows = Lanes(residuals[product.slot_offset :], product.word_rows)
            add_product(transposed, rows, self._width, Lanes(matrix, product.matrix_rows))
        self.matrix.spread(matrix, gradient)


class WordScorer:
    """Makes the rows of some words from a buffer of weights, and takes their residuals back to its gradient."""

    def __init__(self, features: WordFeatures, layout: WeightLayout, matrix: VectorMatrix | None) -> None:
        self.size = features.size
        self.reads = features.reads
        self.word_lanes = features.n_slots * features.width
        self._n_rows = features.n_rows
        self._width = features.width
        self._design = make_design(layout, features.slots)
        self.vectors: VectorScorer | None = None
        if features.vectors and matrix:
            self.vectors = VectorScorer(features, features.vectors, matrix)

    def trim(self) -> None:
        """Give back spare room, for keeping."""
        self._design = trimmed(self._design)

    def score(self, weights: Floats, scores: Floats, residuals: Floats = NO_VALUES) -> WordRows:
        """The rows under these weights. The tables have `size` lanes, and are overwritten."""
        add_up(self._design, weights, 0, self._n_rows, scores)
        scores[-self._width :] = 0
        if self.vectors:
            self.vectors.add(self.vectors.every_word, weights, scores)
        clear(residuals)
        return WordRows(self.reads, scores, residuals)

    def spread(self, rows: WordRows, gradient: Floats) -> None:
        """Add the residuals that tokens have left in `rows` to the gradient of the buffer."""
        spread(self._design, rows.residuals, 0, self._n_rows, gradient)
        if self.vectors:
            self.vectors.spread(self.vectors.every_word, rows.residuals, gradient)
