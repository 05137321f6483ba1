"""Wrong labels in their context, and how well confidence foretells them."""

from typing import NamedTuple

import numpy as np

from crftag.base.terminal import clipped, printable
from crftag.containers.strings import take, unpack
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Flags, Floats, Longs
from crftag.kernels.text.interning import Strings

_CONTEXT_WORDS = 4  # On each side of a token.
_EXCERPT_WIDTH = 60  # The most columns for a token, and for each side of it.
_BINS = 10


class Place(NamedTuple):
    """A token, with some of the words around it in its sequence."""

    file: str
    line: int
    before: str
    token: str
    after: str

    @property
    def address(self) -> str:
        return f"{printable(self.file)}:{self.line}"

    @property
    def excerpt(self) -> str:
        before, token, after = (clipped(text, _EXCERPT_WIDTH) for text in (self.before, self.token, self.after))
        return f"{before} [{token}] {after}".strip()


def sequence_around(sequence_starts: Longs, token: int) -> range:
    """The tokens of the sequence that holds this one."""
    following = np.searchsorted(sequence_starts, token, "right")
    return range(int(sequence_starts[following - 1]), int(sequence_starts[following]))


def place_of(rows: Rows, words: Strings, token: int) -> Place:
    """Where a token is. `words` are `rows.words`."""
    sequence = sequence_around(rows.sequence_starts, token)
    first = max(sequence.start, token - _CONTEXT_WORDS)
    stop = min(sequence.stop, token + _CONTEXT_WORDS + 1)
    near = unpack(take(words, slice(first, stop)))
    at = token - first
    return Place(rows.name, int(rows.line_numbers[token]), " ".join(near[:at]), near[at], " ".join(near[at + 1 :]))


class Mistake(NamedTuple):
    place: Place
    gold: str
    predicted: str
    confidence: float | None  # Known only if a model made the prediction.

    def to_json(self) -> dict[str, object]:
        return self.place._asdict() | {"gold": self.gold, "predicted": self.predicted, "confidence": self.confidence}

    def __str__(self) -> str:
        confidence = "" if self.confidence is None else f" ({self.confidence:.2f})"
        labels = printable(f"gold {self.gold}, predicted {self.predicted}")
        return f"{self.place.address}: {labels}{confidence}: {self.place.excerpt}"


class Bin(NamedTuple):
    """The tokens whose confidence is in one tenth of the range, with their means."""

    tokens: int
    confidence: float
    accuracy: float


class Calibration:
    """Running sums of confidence and of right labels, by confidence."""

    def __init__(self) -> None:
        self._tokens = np.zeros(_BINS, np.int64)
        self._confidence = np.zeros(_BINS)
        self._right = np.zeros(_BINS)

    def add(self, confidences: Floats, right: Flags) -> None:
        bins = np.minimum(confidences * _BINS, _BINS - 1).astype(np.intp)
        self._tokens += np.bincount(bins, minlength=_BINS)
        self._confidence += np.bincount(bins, confidences, _BINS)
        self._right += np.bincount(bins, right, _BINS)

    def bins(self) -> list[Bin]:
        """The bins that are not empty, least confident first."""
        sums = zip(self._tokens.tolist(), self._confidence.tolist(), self._right.tolist())
        return [Bin(tokens, confidence / tokens, right / tokens) for tokens, confidence, right in sums if tokens]
