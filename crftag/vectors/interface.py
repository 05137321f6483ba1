"""What every source of word vectors offers."""

from typing import Protocol

from crftag.kernels.arrays import Floats
from crftag.kernels.text.interning import Strings


class WordVectors(Protocol):
    """Gives every word a vector, which depends on that word alone. Threads may share one."""

    @property
    def n_dimensions(self) -> int: ...

    def of(self, words: Strings) -> Floats:
        """[word, dimension] A direction at unit length, then a last number up to 1 for how well the word is known.

        A word of which nothing is known has only zeros.
        """
