"""Score each distinct word once. `kernels.crf.words` describes kinds, slots and reads.

The rows of scores are found by the kernels that score tokens: each word's slot passes for a token.
"""

from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.containers.corpus import NO_VALUES, flattened
from crftag.crf.weight_layout import make_design
from crftag.kernels.arrays import Floats, Ints, Longs, aligned, offsets_of
from crftag.kernels.crf.scores import Tokens, WeightLayout, add_up, spread
from crftag.kernels.crf.words import Reads, WordRows, Words, fill_rows

_WIDEST = 128  # In channels. Most features have weights in few of so many, and are cheaper to add one by one.
_MOST_LANES = 1 << 31  # In a table: positions are 32-bit.
_REMEDY = "use fewer labels or more blank lines"


class _Slots(NamedTuple):
    reads: Reads
    of_kinds: Longs  # [kind]: its slot.


def _slots(words: Words) -> _Slots:
    """One slot for each step, and one for each kind that has several steps."""
    steps_of_kinds: dict[int, list[int]] = {}
    for kind, step in zip(words.kinds.tolist(), words.steps.tolist()):
        steps_of_kinds.setdefault(kind, []).append(step)
    single_steps = sorted({steps[0] for steps in steps_of_kinds.values() if len(steps) == 1})
    reads = [(slot, step, -1) for slot, step in enumerate(single_steps)]
    n_slots = len(single_steps)
    of_kinds = []
    for kind, steps in steps_of_kinds.items():
        if len(steps) == 1:
            of_kinds.append(single_steps.index(steps[0]))
        else:
            of_kinds.append(n_slots)
            reads += [(n_slots, step, kind) for step in steps]
            n_slots += 1
    slots, read_steps, kinds = np.array(reads, np.int64).T.copy()
    return _Slots(Reads(slots, read_steps, kinds, n_slots), np.array(of_kinds, np.int64))


def for_width(tokens: Tokens, width: int) -> Tokens:
    """The tokens in the form that is quicker to score in this many channels."""
    return flattened(tokens) if width > _WIDEST else tokens


class WordFeatures:
    """The features that some tokens get from their words, as rows of `width` channels."""

    def __init__(self, words: Words, width: int) -> None:
        reads, of_kinds = _slots(words)
        self.width = width
        n_words, n_kinds = words.features.shape
        self.n_rows = n_words * reads.n_slots
        self.size = (self.n_rows + 1) * width  # Lanes in a table.
        if self.size >= _MOST_LANES:
            raise LimitError(f"the scores of {n_words:,} distinct words need more than 8 GiB; {_REMEDY}")
        limits.require_memory(8 * self.size, f"scoring {n_words:,} distinct words", _REMEDY)
        self.rows = np.empty((len(words.places), len(reads.slots)), np.uint32)
        fill_rows(words, reads, width, np.empty(len(reads.slots), np.int32), self.rows)
        by_slot = np.argsort(of_kinds, kind="stable")
        slot_starts = offsets_of(np.bincount(of_kinds, minlength=reads.n_slots))[:-1]
        starts = np.append(np.arange(n_words)[:, None] * n_kinds + slot_starts, n_words * n_kinds)
        self.slots = Tokens(words.features.take(by_slot, axis=1).ravel(), NO_VALUES, starts, np.array([0, self.n_rows]))
        """Each word's slots, as one sequence of tokens."""

    def drop_unread(self) -> None:
        """Forget the features of the rows that no token adds. Which of them are known depends on the blocks read."""
        is_read = np.zeros(self.n_rows + 1, bool)
        is_read[self.rows // self.width] = True
        self.slots.ids[np.repeat(~is_read[:-1], np.diff(self.slots.token_starts))] = -1

    @property
    def ids(self) -> Ints:
        """Each use of a feature in making the rows."""
        return self.slots.ids


class WordScorer:
    """Makes the rows of some words from a buffer of weights, and takes their residuals back to its gradient."""

    def __init__(self, features: WordFeatures, layout: WeightLayout) -> None:
        self.size = features.size
        self._rows = features.rows
        self._n_rows = features.n_rows
        self._width = features.width
        self._design = make_design(layout, features.slots)

    def score(self, weights: Floats, scores: Floats | None = None, residuals: Floats = NO_VALUES) -> WordRows:
        """The rows under these weights. Tables that are given have `size` lanes, and are overwritten."""
        if scores is None:
            scores = aligned(self.size)
        add_up(self._design, weights, 0, self._n_rows, scores)
        scores[-self._width :] = 0
        residuals[:] = 0
        return WordRows(self._rows, scores, residuals)

    def spread(self, rows: WordRows, gradient: Floats) -> None:
        """Add the residuals that tokens have left in `rows` to the gradient of the buffer."""
        spread(self._design, rows.residuals, 0, self._n_rows, 1.0, gradient)
