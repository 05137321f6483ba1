"""What every path knows of a kernel: its function, and the types of a call's arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np

Arguments = tuple[Any, ...]

Signature = tuple[Any, ...]
"""The types of flattened arguments: INT, FLOAT, an array's (dtype, ndim), or a tuple's class before its items."""

INT, FLOAT = "q", "d"  # As `struct` spells int64 and float64.

_ARRAY = np.ndarray  # Looking it up in NumPy each time would be a tenth of a call.

Call = Callable[[Arguments, list[Any]], Any]
"""A kernel compiled for one signature. It is given the arguments, and the same as `flatten`'s words."""


class Definition:
    """A kernel's Python function. An `inlined` one is merged into its callers."""

    def __init__(self, function: Callable[..., Any], inlined: bool = False) -> None:
        self.function = function
        self.inlined = inlined
        self.result_type = function.__annotations__.get("return")


def flatten(arguments: Arguments, words: list[Any], signature: list[Any]) -> None:
    """Append each number and each array's address to `words`, and their types to `signature`."""
    for argument in arguments:
        if type(argument) is int:  # The commonest case, so it skips the slower tests.
            words.append(argument)
            signature.append(INT)
        elif isinstance(argument, _ARRAY):
            if not argument.flags.c_contiguous:
                raise TypeError("kernels take C-contiguous arrays")
            words.append(id(argument))
            signature.append((argument.dtype, argument.ndim))
        elif isinstance(argument, tuple):
            signature.append(type(argument))
            flatten(argument, words, signature)
        else:
            words.append(argument)
            signature.append(FLOAT if isinstance(argument, (float, np.floating)) else INT)
