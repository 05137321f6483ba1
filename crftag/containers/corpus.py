"""Sequences as flat arrays of feature and label numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.alphabet import Alphabet
from crftag.kernels.arrays import Floats, Ints, Longs, offsets_of, ranges
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.scan import drop_repeats

NO_VALUES: Floats = np.zeros(0, np.float32)
UNKNOWN = "\n"
"""The label of tokens that came without one. No file can spell it."""

_PART_TOKENS = 8192  # Their scores fit in a core's cache, and take long enough to hide the cost of a call.


def without_repeats(tokens: Tokens) -> Tokens:
    """The tokens with only the first use of each known feature. Overwrites their `ids` and `values`."""
    kept_starts = np.empty_like(tokens.token_starts)
    widest = int(np.diff(tokens.token_starts).max(initial=0))
    seen = np.zeros(max(1024, 4 << widest.bit_length()), np.int64)  # A hash table, at most a quarter full.
    drop_repeats(tokens.ids, tokens.values, tokens.token_starts, seen, kept_starts)
    count = kept_starts[-1]
    return Tokens(tokens.ids[:count], tokens.values[:count], kept_starts, tokens.sequence_starts)


def sequence_range(tokens: Tokens, first: int, stop: int) -> Tokens:
    """Sequences `first` to `stop`, sharing their features with `tokens`."""
    sequence_starts = tokens.sequence_starts[first : stop + 1]
    token_starts = tokens.token_starts[sequence_starts[0] : sequence_starts[-1] + 1]
    used = slice(token_starts[0], token_starts[-1])
    return Tokens(
        tokens.ids[used], tokens.values[used], token_starts - token_starts[0], sequence_starts - sequence_starts[0]
    )


def even_ranges(sequence_starts: Longs, count: int) -> list[tuple[int, int]]:
    """At most `count` ranges of whole sequences, as even in tokens as they can be."""
    cuts = np.searchsorted(sequence_starts, np.arange(1, count) * sequence_starts[-1] // count)
    return list(pairwise(sorted({0, *cuts.tolist(), len(sequence_starts) - 1})))


def small_parts(tokens: Tokens) -> list[Tokens]:
    """The sequences in order, in parts that suit a thread and its cache."""
    cuts = even_ranges(tokens.sequence_starts, len(tokens.token_starts) // _PART_TOKENS + 1)
    return [sequence_range(tokens, *cut) for cut in cuts] if len(cuts) > 1 else [tokens]


def join_tokens(parts: Sequence[Tokens]) -> Tokens:
    def offsets(runs: list[Longs]) -> Longs:
        return offsets_of(np.concatenate([np.diff(run) for run in runs]))

    values = NO_VALUES
    if any(len(part.values) for part in parts):
        values = np.concatenate([p.values if len(p.values) else np.ones(len(p.ids), np.float32) for p in parts])
    return Tokens(
        np.concatenate([part.ids for part in parts]),
        values,
        offsets([part.token_starts for part in parts]),
        offsets([part.sequence_starts for part in parts]),
    )


@dataclass(frozen=True, eq=False)
class Corpus:
    """Labelled sequences, and where each token came from."""

    tokens: Tokens
    features: Alphabet
    labels: Ints  # For each token, an index into `label_names`.
    label_names: tuple[str, ...]
    files: Ints  # For each token, an index into `file_names`.
    file_names: tuple[str, ...]
    lines: Longs
    sequence_weights: Floats | None = None  # How many times each sequence counts, if any does not count once.
    documents: Longs | None = None  # For each sequence, the number of its document. None if each is its own.

    def __len__(self) -> int:
        return len(self.tokens.sequence_starts) - 1

    def error(self, message: str, token: Any) -> InputError:
        """An error that names the file and line of a token."""
        return InputError(message, self.file_names[self.files[token]], int(self.lines[token]))

    def select(self, sequences: Any) -> "Corpus":
        """The sequences that a NumPy index selects, in its order. Features and labels keep their numbers."""
        ids, values, token_starts, sequence_starts = self.tokens
        lengths = np.diff(sequence_starts)[sequences]
        kept = ranges(sequence_starts[:-1][sequences], lengths)
        sizes = np.diff(token_starts)[kept]
        used = ranges(token_starts[kept], sizes)
        tokens = Tokens(ids[used], values[used] if len(values) else values, offsets_of(sizes), offsets_of(lengths))
        weights = None if self.sequence_weights is None else self.sequence_weights[sequences]
        return replace(
            self,
            tokens=tokens,
            labels=self.labels[kept],
            files=self.files[kept],
            lines=self.lines[kept],
            sequence_weights=weights,
            documents=None if self.documents is None else self.documents[sequences],
        )
