"""The decorators that make a function a kernel, and the choice of the path by which it runs.

A kernel is an ordinary Numba function. It takes C-contiguous arrays, ints, floats and NamedTuples of those, returns
an int, a float or nothing, and neither allocates nor raises. Its machine code therefore needs no Numba runtime, and a
run with a warm cache need not import Numba.
"""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, TypeVar, cast

from crftag.kernels.jit import cache, standalone
from crftag.kernels.jit.definition import Arguments, Call, Definition, Signature, flatten
from crftag.kernels.jit.toolchain import is_set

Function = TypeVar("Function", bound=Callable[..., Any])

_defined: list[Definition] = []
"""Every kernel so far. Numba is told of them all before it compiles one, as that may call any."""


def _fast(kernel: Definition, signature: Signature, arguments: Arguments) -> Call | None:
    """The kernel as object code, unless there is none and this Numba is not trusted to make it."""
    # Only code that was compiled after a passed self-check is kept, so loading it needs none, nor a checked Numba.
    if call := standalone.load(kernel, signature):
        return call
    if not standalone.numba_is_checked():
        return None
    if kernel.function.__module__.startswith("crftag."):
        from crftag.kernels.jit import ahead

        ahead.fill_once()
        if call := standalone.load(kernel, signature):
            return call
    from crftag.kernels.jit import self_check

    return standalone.build(kernel, signature, arguments, _defined) if self_check.passes() else None


def _prepare(kernel: Definition, signature: Signature, arguments: Arguments) -> Call:
    """The kernel ready to call, by the first path that applies."""
    if is_set("NUMBA_DISABLE_JIT"):
        from crftag.kernels.jit import interpreted

        return lambda arguments, _: interpreted.run(kernel, arguments)

    may_be_fast = not is_set("CRFTAG_PLAIN_NUMBA") and standalone.arrays_are_as_expected()
    if may_be_fast and (call := _fast(kernel, signature, arguments)):
        return call

    from crftag.kernels.jit import plain

    return plain.build(kernel, signature, arguments, _defined)


class Kernel(Definition):
    """A function that is compiled, or fetched from the cache, when first called with each signature."""

    def __init__(self, function: Callable[..., Any], inlined: bool) -> None:
        super().__init__(function, inlined)
        update_wrapper(self, function)
        self._calls: dict[Signature, Call] = {}
        _defined.append(self)

    def __call__(self, *arguments: Any) -> Any:
        words: list[Any] = []
        signature: list[Any] = []
        flatten(arguments, words, signature)
        return self.prepared(tuple(signature), arguments)(arguments, words)

    def prepared(self, signature: Signature, arguments: Arguments) -> Call:
        """The code for this signature, of which `arguments` is an example."""
        if call := self._calls.get(signature):
            return call
        with cache.lock:
            if signature not in self._calls:
                self._calls[signature] = _prepare(self, signature, arguments)
            return self._calls[signature]


def kernel(function: Function) -> Function:
    """Make a kernel, callable from Python and from other kernels. It runs without the GIL."""
    return cast(Function, Kernel(function, inlined=False))


def inline(function: Function) -> Function:
    """Make a small piece of a kernel, which is merged into its callers. It may take and return vectors and tuples."""
    return cast(Function, Kernel(function, inlined=True))


def bind(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """A kernel with all its arguments given. They are prepared only once, which is most of a short call's cost."""
    words: list[Any] = []
    signature: list[Any] = []
    flatten(arguments, words, signature)
    call = cast(Kernel, function).prepared(tuple(signature), arguments)
    if isinstance(call, standalone.Linked):
        return partial(call.packed, arguments, call.pack(*words))
    return partial(call, arguments, words)
