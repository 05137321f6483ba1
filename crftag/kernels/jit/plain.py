"""The plain path: a kernel as `numba.njit` compiles and caches it. It starts more slowly, as it imports Numba."""

import re
import sys
from collections.abc import Iterable
from functools import cache as memoised
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from crftag.kernels.jit import cache, lowering
from crftag.kernels.jit.definition import Arguments, Call, Definition, Signature


def _options(kernel: Definition) -> dict[str, Any]:
    """Each `int` parameter is an int64, as on the fast path, even if its argument comes from a narrower array."""
    annotations = kernel.function.__annotations__
    ints = {name: numba.int64 for name, annotation in annotations.items() if annotation is int and name != "return"}
    return lowering.OPTIONS | {"locals": ints}


@memoised
def _allow_calls_to(kernel: Definition) -> None:
    options = _options(kernel) | {"forceinline": kernel.inlined}
    overload(kernel, jit_options=options, strict=False)(lambda *_: kernel.function)


def _dispatcher(kernel: Definition, entry: Path) -> Any:
    """Numba notices edits only to a function's own file, so it caches in a folder that is named by our key."""
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(entry)
    try:
        return numba.njit(nogil=True, cache=cache.is_writable(), **_options(kernel))(kernel.function)
    finally:
        numba.config.CACHE_DIR = usual_folder


def build(kernel: Definition, signature: Signature, arguments: Arguments, callees: Iterable[Definition]) -> Call:
    """The kernel from Numba's cache, or newly compiled."""
    for callee in list(callees):
        _allow_calls_to(callee)
    versions = f"{numba.__version__}-{np.__version__}-{sys.implementation.cache_tag}"
    entry = cache.folder() / f"{cache.entry_name(kernel, signature)}.{re.sub(r'[.+]', '_', versions)}.numba"
    if not entry.is_dir():
        cache.prepare_to_compile()
    cache.note_use(entry)
    dispatcher = _dispatcher(kernel, entry)
    # Calling the dispatcher itself would compile again for each read-only array and each width of int.
    compiled = dispatcher.compile(tuple(map(lowering.type_of, arguments)))
    result_type = kernel.result_type

    def call(arguments: Arguments, _: list[Any], _owner_of_the_code: Any = dispatcher) -> Any:
        result = compiled(*arguments)
        return None if result_type is None else result_type(result)

    return call
