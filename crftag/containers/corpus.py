"""Sequences as flat arrays of feature and label numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base.errors import InputError
from crftag.containers.alphabet import Alphabet
from crftag.containers.words import have_same_rules, join_words, words_of_runs
from crftag.kernels.arrays import Flags, Floats, Ints, Longs, offsets_of, ranges
from crftag.kernels.crf.scores import Tokens, list_all
from crftag.kernels.crf.words import NO_WORDS
from crftag.kernels.runs import runs_of, zipped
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
    return tokens._replace(ids=tokens.ids[:count], values=tokens.values[:count], token_starts=kept_starts)


def flattened(tokens: Tokens) -> Tokens:
    """The tokens with the features of their words made their own, after the others. The words stay, for vectors."""
    words = tokens.words
    if not len(words.kinds):
        return tokens
    room = len(tokens.ids) + len(words.places) * len(words.kinds)
    values = np.ones(room, np.float32) if len(tokens.values) else NO_VALUES
    out = Tokens(np.empty(room, np.int32), values, np.empty_like(tokens.token_starts), tokens.sequence_starts)
    list_all(tokens, out)
    count = out.token_starts[-1]
    bare = words._replace(features=words.features[:, :0].copy(), kinds=words.kinds[:0], steps=words.steps[:0])
    return out._replace(ids=out.ids[:count], values=out.values[:count], words=bare)


def with_only(tokens: Tokens, kept: Flags) -> Tokens:
    """The tokens with every feature made unknown that is not `kept`."""

    def known(ids: Ints) -> Ints:
        return np.where(kept[ids], ids, np.int32(-1))

    return tokens._replace(ids=known(tokens.ids), words=tokens.words._replace(features=known(tokens.words.features)))


def side_by_side(left: Tokens, right: Tokens) -> Tokens:
    """Each token with the features that it has in both. At most one of them has words."""
    ids = zipped(left.ids, left.token_starts, right.ids, right.token_starts)
    values = NO_VALUES
    if len(left.values) or len(right.values):
        values = zipped(_values(left), left.token_starts, _values(right), right.token_starts)
    words = left.words if len(left.words.places) else right.words
    return Tokens(ids, values, left.token_starts + right.token_starts, left.sequence_starts, words)


def _values(tokens: Tokens) -> Floats:
    return tokens.values if len(tokens.values) else np.ones(len(tokens.ids), np.float32)


def sequence_range(tokens: Tokens, first: int, stop: int) -> Tokens:
    """Sequences `first` to `stop`, sharing their own features with `tokens`."""
    sequence_starts = tokens.sequence_starts[first : stop + 1]
    token_starts = tokens.token_starts[sequence_starts[0] : sequence_starts[-1] + 1]
    used = slice(token_starts[0], token_starts[-1])
    return Tokens(
        tokens.ids[used],
        tokens.values[used],
        token_starts - token_starts[0],
        sequence_starts - sequence_starts[0],
        words_of_runs(tokens.words, sequence_starts[:-1], np.diff(sequence_starts)),
    )


def select_sequences(tokens: Tokens, sequences: Longs) -> tuple[Tokens, Longs]:
    """A copy of these sequences, in this order, and the number that each of their tokens had."""
    ids, values, token_starts, sequence_starts, words = tokens
    firsts = sequence_starts[sequences]
    lengths = sequence_starts[sequences + 1] - firsts
    kept = ranges(firsts, lengths)
    first_uses = token_starts[firsts]
    n_uses = token_starts[firsts + lengths] - first_uses
    selected = Tokens(
        runs_of(ids, first_uses, n_uses),
        runs_of(values, first_uses, n_uses) if len(values) else values,
        offsets_of(token_starts[kept + 1] - token_starts[kept]),
        offsets_of(lengths),
        words_of_runs(words, firsts, lengths),
    )
    return selected, kept


def sequences_from(tokens: Tokens, first: int) -> Tokens:
    """The sequences from `first` on. It is quicker than `sequence_range`, since it keeps the words of the others."""
    if not first:
        return tokens
    own = sequence_range(tokens._replace(words=NO_WORDS), first, len(tokens.sequence_starts) - 1)
    return own._replace(words=tokens.words._replace(places=tokens.words.places[tokens.sequence_starts[first] :]))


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
        joined = np.zeros(sum(len(run) - 1 for run in runs) + 1, np.int64)
        done = 0
        for run in runs:
            np.add(run[1:], joined[done] - run[0], out=joined[done + 1 : done + len(run)])
            done += len(run) - 1
        return joined

    if not all(have_same_rules(part.words, parts[0].words) for part in parts):  # Their files differ in layout.
        parts = [flattened(part) for part in parts]
    values = NO_VALUES
    if any(len(part.values) for part in parts):
        values = np.concatenate([_values(part) for part in parts])
    return Tokens(
        np.concatenate([part.ids for part in parts]),
        values,
        offsets([part.token_starts for part in parts]),
        offsets([part.sequence_starts for part in parts]),
        join_words([part.words for part in parts]),
    )


@dataclass(frozen=True, eq=False)
class Corpus:
    """Labelled sequences, and where each token came from."""

    tokens: Tokens
    features: Alphabet
    labels: Ints  # For each token, an index into `label_names`.
    label_names: tuple[str, ...]
    files: NDArray[np.integer]  # For each token, an index into `file_names`.
    file_names: tuple[str, ...]
    lines: NDArray[np.integer]
    sequence_weights: Floats | None = None  # How many times each sequence counts, if any does not count once.
    documents: Longs | None = None  # For each sequence, the number of its document. None if each is its own.

    def __len__(self) -> int:
        return len(self.tokens.sequence_starts) - 1

    def error(self, message: str, token: Any) -> InputError:
        """An error that names the file and line of a token."""
        return InputError(message, self.file_names[self.files[token]], int(self.lines[token]))

    def select(self, sequences: Any) -> "Corpus":
        """The sequences that a NumPy index selects, in its order. Features and labels keep their numbers."""
        tokens, kept = select_sequences(self.tokens, np.arange(len(self))[sequences])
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
