"""The fast path: a kernel as object code that stands alone, loaded and called without importing Numba."""

import ctypes
import re
import struct
import sys
from collections.abc import Iterable
from functools import cache as memoised
from typing import Any

import numpy as np

from crftag.kernels.jit import cache, elf, toolchain
from crftag.kernels.jit.definition import FLOAT, INT, Arguments, Call, Definition, Signature

CHECKED_NUMBAS = ("0.62", "0.68")
"""The release series on which the kernels' tests have passed by this path, which uses Numba's private parts."""

# status = entry(&result, &exception, packed words)
_ENTRY = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.POINTER(ctypes.c_double), ctypes.POINTER(ctypes.c_void_p), ctypes.c_char_p
)
_ADDRESS = "Q"

other_cpus: list[str] = []
"""CPUs that a kernel is compiled for as well as for this one. It is optimised once, for the first."""


class _ArrayFields(ctypes.Structure):
    """How NumPy's C struct goes on after the header of a Python object, as compiled code expects."""

    _fields_ = (("data", ctypes.c_int64), ("ndim", ctypes.c_int), ("shape", ctypes.POINTER(ctypes.c_int64)))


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


@memoised
def arrays_are_as_expected() -> bool:
    """Whether object code, whichever NumPy it was compiled beside, would find the data and shape of an array."""
    array = np.empty((2, 3))
    fields = _ArrayFields.from_address(id(array) + object.__basicsize__)
    if fields.data != array.__array_interface__["data"][0] or fields.ndim != array.ndim:
        return False
    return tuple(fields.shape[: array.ndim]) == array.shape


def load(kernel: Definition, signature: Signature) -> Call | None:
    """The kernel from the wheel or the cache, if it is there for all the CPUs that are wanted."""
    name = cache.entry_name(kernel, signature)
    code = cache.read_object(name, toolchain.cpu())
    if code is None or not all(cache.read_object(name, cpu) for cpu in other_cpus):
        return None
    return Linked(kernel, signature, link(code, name))


def build(kernel: Definition, signature: Signature, arguments: Arguments, callees: Iterable[Definition]) -> Call:
    """Compile the kernel, and put it in the cache."""
    cache.prepare_to_compile()
    from crftag.kernels.jit import compiler

    name = cache.entry_name(kernel, signature)
    machines = {cpu: toolchain.target_machine(cpu) for cpu in [*other_cpus, toolchain.cpu()]}
    codes = dict(zip(machines, compiler.object_codes(kernel, arguments, callees, name, list(machines.values()))))
    for cpu, code in codes.items():
        cache.write_object(name, cpu, code)
    return Linked(kernel, signature, link(codes[toolchain.cpu()], name))


def link(code: bytes, symbol: str) -> int:
    """Load object code into this process, and return the address of its function."""
    if sys.platform == "linux" and (address := elf.load(code, symbol)):
        return address
    return _link_by_llvm(code, symbol)


@memoised
def _engine() -> Any:
    import llvmlite.binding as llvm

    if sys.platform == "win32":  # LLVM would take them from whichever library was loaded last, even the old msvcrt.
        library = ctypes.CDLL("ucrtbase")
        for name in toolchain.C_MATHS:
            llvm.add_symbol(name, ctypes.cast(library[name], ctypes.c_void_p).value)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), toolchain.target_machine(toolchain.cpu()))


def _link_by_llvm(code: bytes, symbol: str) -> int:
    import llvmlite.binding as llvm

    engine = _engine()
    if not engine.get_function_address(symbol):
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
    return int(engine.get_function_address(symbol))
