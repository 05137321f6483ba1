"""Look up a property of every character in a text at once."""

import sys
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from crftag.kernels.arrays import UInts

Number = TypeVar("Number", bound=np.integer)


class CharacterTable(Generic[Number]):
    """`function(character)` for each code point, worked out when the character is first met.

    Filling all 1.1 million entries would cost more than a short run takes. A zero marks an entry that is not yet
    known, so `function` should rarely return it. Threads may share a table, as they can only write the same values.
    """

    def __init__(self, function: Callable[[str], int], dtype: type[Number]) -> None:
        self._function = function
        self._known: NDArray[Number] = np.zeros(sys.maxunicode + 1, dtype)

    def take(self, code_points: UInts) -> NDArray[Number]:
        """The function's value for each code point."""
        values = self._known.take(code_points)
        if values.all():
            return values
        for code_point in set(code_points[values == 0].tolist()):
            self._known[code_point] = self._function(chr(code_point))
        return self._known.take(code_points)
