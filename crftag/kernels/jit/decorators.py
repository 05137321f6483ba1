"""The decorators that make a function a kernel, and the call from Python into its machine code.

A kernel is an ordinary Numba function. It takes C-contiguous arrays, ints, floats and NamedTuples of those, returns
an int, a float or nothing, and neither allocates nor raises. Its machine code therefore needs no Numba runtime, and a
run with a warm cache never imports Numba.
"""

import ctypes
import os
import struct
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from crftag.kernels.jit import cache

Function = TypeVar("Function", bound=Callable[..., Any])

_INTERPRETED = os.environ.get("NUMBA_DISABLE_JIT", "0") != "0"


def _flatten(arguments: tuple[Any, ...], values: list[Any], kinds: list[Any]) -> None:
    for argument in arguments:
        if type(argument) is int:
            values.append(argument)
            kinds.append("q")
        elif isinstance(argument, np.ndarray):
            if not argument.flags.c_contiguous:
                raise TypeError("kernels take C-contiguous arrays")
            values.append(id(argument))
            kinds.append((argument.dtype, argument.ndim))
        elif isinstance(argument, tuple):
            kinds.append(type(argument))
            _flatten(argument, values, kinds)
        else:
            values.append(argument)
            kinds.append("d" if isinstance(argument, (float, np.floating)) else "q")


class Kernel:
    """A function that is compiled, or fetched from the cache, when first called with each set of types."""

    def __init__(self, function: Callable[..., Any], inlined: bool) -> None:
        update_wrapper(self, function)
        self.function, self.inlined = function, inlined
        self._returns = function.__annotations__.get("return")
        self._entries: dict[tuple[Any, ...], tuple[cache.Entry, struct.Struct]] = {}

    @property
    def _numba_type_(self) -> Any:
        """How Numba sees this kernel where another one calls it."""
        from crftag.kernels.jit import compiler

        return compiler.callee(self.function, self.inlined)

    def __call__(self, *arguments: Any) -> Any:
        return self.run(arguments, 0, [], [])

    def run(self, arguments: tuple[Any, ...], known: int, values: list[Any], kinds: list[Any]) -> Any:
        """Call with arguments of which the first `known` are flattened already."""
        if _INTERPRETED:
            with np.errstate(all="ignore"):
                return self.function(*arguments)
        _flatten(arguments[known:], values, kinds)
        entry, layout = self._entries.get(tuple(kinds)) or self._load(tuple(kinds), arguments)
        result = ctypes.c_double()
        if entry(result, ctypes.c_void_p(), layout.pack(*values)):
            raise IndexError(f"an index is out of bounds in kernel {self.function.__name__}")
        return int(result.value) if self._returns is int else self._returns and result.value

    def _load(self, kinds: tuple[Any, ...], arguments: tuple[Any, ...]) -> tuple[cache.Entry, struct.Struct]:
        def build(symbol: str) -> bytes:
            from crftag.kernels.jit import compiler

            return compiler.object_code(self, arguments, self._returns is not None, symbol)

        codes = [kind if isinstance(kind, str) else "Q" for kind in kinds if not isinstance(kind, type)]
        self._entries[kinds] = cache.entry(self.function, repr(kinds), build), struct.Struct("".join(codes))
        return self._entries[kinds]


def kernel(function: Function) -> Function:
    """Make a kernel, callable from Python and from other kernels. It runs without the GIL."""
    return cast(Function, Kernel(function, inlined=False))


def inline(function: Function) -> Function:
    """Make a small piece of a kernel, which is merged into its callers. It may take and return vectors and tuples."""
    return cast(Function, Kernel(function, inlined=True))


def bind(function: Callable[..., Any], *leading: Any) -> Callable[..., Any]:
    """A kernel with its first arguments given, and looked over only once."""
    values: list[Any] = []
    kinds: list[Any] = []
    _flatten(leading, values, kinds)
    return lambda *rest: cast(Kernel, function).run(leading + rest, len(leading), values.copy(), kinds.copy())
