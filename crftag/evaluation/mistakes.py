"""Wrong labels in their context, and how well confidence foretells them."""

from typing import NamedTuple

import numpy as np

from crftag.base.terminal import clipped, printable
from crftag.containers.strings import take, unpack
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Doubles, Flags, Floats
from crftag.kernels.text.interning import Strings

_CONTEXT = 4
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
        return f"{clipped(self.before, 60)} [{clipped(self.token, 60)}] {clipped(self.after, 60)}".strip()


def place_of(rows: Rows, words: Strings, token: int) -> Place:
    """Where a token is. `words` are `rows.words`."""
    sequence = np.searchsorted(rows.sequence_starts, token, "right")
    first, stop = rows.sequence_starts[sequence - 1 : sequence + 1].tolist()
    first, stop = max(first, token - _CONTEXT), min(stop, token + _CONTEXT + 1)
    near, k = unpack(take(words, slice(first, stop))), token - first
    return Place(rows.name, int(rows.line_numbers[token]), " ".join(near[:k]), near[k], " ".join(near[k + 1 :]))


class Mistake(NamedTuple):
    place: Place
    gold: str
    predicted: str
    confidence: float | None  # Known only if a model made the prediction.

    def to_json(self) -> dict[str, object]:
        fields = self._asdict()
        return {**fields.pop("place")._asdict(), **fields}

    def __str__(self) -> str:
        sure = "" if self.confidence is None else f" ({self.confidence:.2f})"
        labels = printable(f"gold {self.gold}, predicted {self.predicted}")
        return f"{self.place.address}: {labels}{sure}: {self.place.excerpt}"


class Bin(NamedTuple):
    """The tokens whose confidence is in one tenth of the range, with their means."""

    tokens: int
    confidence: float
    accuracy: float


class Calibration:
    """Running sums of confidence and of right labels, by confidence."""

    def __init__(self) -> None:
        self._sums: Doubles = np.zeros((3, _BINS))

    def add(self, confidences: Floats, right: Flags) -> None:
        bins = np.minimum(confidences * _BINS, _BINS - 1).astype(np.intp)
        self._sums += [np.bincount(bins, weights, _BINS) for weights in (None, confidences, right)]

    def bins(self) -> list[Bin]:
        """The bins that are not empty, least confident first."""
        return [Bin(int(n), sure / n, right / n) for n, sure, right in self._sums.T.tolist() if n]
