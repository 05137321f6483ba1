"""The fast path: a kernel as object code that stands alone, loaded and called without importing Numba."""

import ctypes
import re
import struct
from collections.abc import Iterable
from functools import cache as memoised
from typing import Any

from crftag.kernels.jit import cache, toolchain
from crftag.kernels.jit.definition import FLOAT, INT, Arguments, Call, Definition, Signature

CHECKED_NUMBAS = ("0.62", "0.68")
"""The release series on which the kernels' tests have passed by this path, which uses Numba's private parts."""

# status = entry(&result, &exception, packed words)
_ENTRY = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.POINTER(ctypes.c_double), ctypes.POINTER(ctypes.c_void_p), ctypes.c_char_p
)
_ADDRESS = "Q"


class Linked:
    """The `Call` of a kernel whose object code is at `address`."""

    def __init__(self, kernel: Definition, signature: Signature, address: int) -> None:
        self._kernel = kernel
        self._entry = _ENTRY(address)
        word_types = [kind for kind in signature if not isinstance(kind, type)]  # A tuple has no word of its own.
        self.pack = struct.Struct("".join(kind if kind in (INT, FLOAT) else _ADDRESS for kind in word_types)).pack

    def __call__(self, arguments: Arguments, words: list[Any]) -> Any:
        return self.packed(arguments, self.pack(*words))

    def packed(self, _: Arguments, words: bytes) -> Any:
        """The call, given what `pack` makes of the words. Holding the arguments keeps their addresses valid."""
        result = ctypes.c_double()
        if self._entry(result, ctypes.c_void_p(), words):  # Only a bounds check can raise.
            raise IndexError(f"an index is out of bounds in kernel {self._kernel.function.__name__}")
        result_type = self._kernel.result_type
        if result_type is int:
            return int(result.value)
        return None if result_type is None else result.value


def numba_is_checked() -> bool:
    """Whether this Numba is a final release of a checked series."""
    release = re.fullmatch(r"(\d+\.\d+)\.\d+", toolchain.numba_version())
    return release is not None and release[1] in CHECKED_NUMBAS


def load(kernel: Definition, signature: Signature) -> Call | None:
    """The kernel from the cache, if it is there."""
    name = cache.entry_name(kernel, signature)
    code = cache.read_object(name)
    return None if code is None else _link(kernel, signature, name, code)


def build(kernel: Definition, signature: Signature, arguments: Arguments, callees: Iterable[Definition]) -> Call:
    """Compile the kernel, and put it in the cache."""
    cache.prepare_to_compile()
    from crftag.kernels.jit import compiler

    name = cache.entry_name(kernel, signature)
    code = compiler.object_code(kernel, arguments, callees, name, toolchain.target_machine())
    cache.write_object(name, code)
    return _link(kernel, signature, name, code)


@memoised
def _engine() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), toolchain.target_machine())


def _link(kernel: Definition, signature: Signature, symbol: str, code: bytes) -> Call:
    """Load object code into this process."""
    import llvmlite.binding as llvm

    engine = _engine()
    if not engine.get_function_address(symbol):
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
    return Linked(kernel, signature, engine.get_function_address(symbol))
