"""A user's word vectors, in the compact form that a model keeps."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crftag.base.errors import ModelError
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take, unpack
from crftag.kernels.arrays import Floats, narrowed
from crftag.kernels.text.interning import Strings
from crftag.vectors.projection import Reals, at_unit_length

MOST_TABLE_DIMENSIONS = 1024

Codes = NDArray[np.int8]

_LARGEST_CODE = 127
_IN_LOWER_CASE = 0.5  # The last dimension of a word that is found only so. Found as typed, it has 1.


def codes_of(vectors: Reals) -> Codes:
    """[word, component] Directions in eight bits. Each fills the range, since its length is not needed."""
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    largest[largest == 0] = 1
    codes: Codes = np.rint(vectors / largest * _LARGEST_CODE).astype(np.int8)
    return codes


def in_lower_case(words: Strings) -> Strings:
    return pack([word.lower() for word in unpack(words)])


class WordTable:
    """`WordVectors` for a list of words, which are looked up as typed and then in lower case."""

    def __init__(self, words: Alphabet, codes: Codes) -> None:
        self.words = words
        self.n_dimensions: int = codes.shape[1] + 1
        self._codes = codes

    def of(self, words: Strings) -> Floats:
        vectors = np.zeros((len(words.starts), self.n_dimensions), np.float32)
        ids = self.words.find(words)
        missing = np.flatnonzero(ids < 0)
        ids[missing] = self.words.find(in_lower_case(take(words, missing)))
        found = np.flatnonzero(ids >= 0)
        vectors[found, :-1] = at_unit_length(self._codes[ids[found]].astype(np.float32))
        vectors[found, -1] = 1
        vectors[missing, -1] *= _IN_LOWER_CASE
        return vectors

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The whole table as flat arrays, for a model's file."""
        text, lengths = self.words.arrays()
        return {
            "text": text,
            "lengths": narrowed(lengths),
            "codes": self._codes.ravel(),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The table whose `arrays` these are. They may come from anyone, so all that kernels rely on is checked."""
        impossible = ModelError("impossible word vectors")
        if set(arrays) != {"text", "lengths", "codes"} or any(array.ndim != 1 for array in arrays.values()):
            raise impossible
        text = arrays["text"]
        lengths = arrays["lengths"]
        codes = arrays["codes"]
        if text.dtype != np.uint8 or lengths.dtype not in (np.uint8, np.uint16, np.uint32) or codes.dtype != np.int8:
            raise impossible
        if not len(lengths) or lengths.sum(dtype=np.uint64) != len(text):
            raise impossible
        n_components, left_over = divmod(len(codes), len(lengths))
        if left_over or not 0 < n_components < MOST_TABLE_DIMENSIONS:
            raise impossible
        try:
            words = Alphabet.from_arrays(text, lengths)
        except ModelError:
            raise impossible from None
        if not words.is_text():
            raise impossible
        return cls(words, codes.reshape(-1, n_components))
