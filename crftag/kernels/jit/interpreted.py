"""The interpreted path: a kernel as the Python that it is written in, with the integers of compiled code."""

from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from crftag.kernels.jit.definition import Arguments, Definition


class _IntegerArray(np.ndarray[Any, Any]):
    """Items are widened to 64 bits when read and cut to size when written, where NumPy would overflow or raise."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        if isinstance(item, np.integer) and item.itemsize < 8:
            return np.int64(item)
        return item

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, np.asarray(value).astype(self.dtype))


def _as_compiled(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return value.view(_IntegerArray)
    if isinstance(value, tuple):
        items = map(_as_compiled, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value


@cache
def _python_function(kernel: Definition) -> FunctionType:
    """A copy of the kernel's function that calls other kernels as Python too, and reads constant tables as above."""
    function = kernel.function
    names = dict(function.__globals__)
    for name in names.keys() & function.__code__.co_names:
        value = names[name]
        names[name] = _python_function(value) if isinstance(value, Definition) else _as_compiled(value)
    return FunctionType(function.__code__, names, function.__name__, function.__defaults__)


def run(kernel: Definition, arguments: Arguments) -> Any:
    """Call a kernel. An index that is out of bounds raises an IndexError."""
    with np.errstate(all="ignore"):
        result = _python_function(kernel)(*_as_compiled(arguments))
    return None if kernel.result_type is None else kernel.result_type(result)
