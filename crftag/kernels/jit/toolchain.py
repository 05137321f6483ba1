"""Which Numba and which CPU this is, found without importing Numba and, if possible, without loading LLVM."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

MACHINE = platform.machine()
IS_X86_64 = MACHINE in ("x86_64", "AMD64")

_X86_LEVELS = {
    "x86-64-v2": "cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
"""The levels of the x86-64 psABI, each with LLVM's names for the features that it adds to the one before."""

LEVELS = ("x86-64-v3", "x86-64-v2", "x86-64-v4") if IS_X86_64 else ("generic",)
"""The CPUs that portable code is compiled for, as LLVM names them. The first is the commonest."""

C_MATHS = ("exp", "expf", "log", "logf", "log2", "log10", "log1p", "pow", "powf", "sqrt", "sqrtf")
"""The mathematics that object code takes from the C library."""


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


@cache
def numba_version() -> str:
    """As Numba's own version file has it. Package metadata is the second choice: importing its reader is slow."""
    spec = find_spec("numba")
    if spec and spec.origin:
        with suppress(OSError):
            text = Path(spec.origin).with_name("_version.py").read_text("utf-8")
            if found := re.search(r'"version": "(\d[^"]*)"', text):
                return found[1]
    from importlib.metadata import version

    return version("numba")


def _levels_by_numpy() -> dict[str, bool] | None:
    """Whether this CPU and system allow each x86-64 level. NumPy knows from 2.4 on, but does not promise to tell."""
    try:
        features = import_module("numpy._core._multiarray_umath").__cpu_features__
        return {level: features[f"X86_V{level[-1]}"] for level in _X86_LEVELS}
    except (ImportError, AttributeError, KeyError):
        return None


def _levels_by_llvm() -> dict[str, bool]:
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features()
    return {level: all(map(features.get, added.split())) for level, added in _X86_LEVELS.items()}


@cache
def cpu() -> str:
    """The highest level that this CPU has, unless NUMBA_CPU_NAME names another CPU."""
    if chosen := os.environ.get("NUMBA_CPU_NAME"):
        return chosen
    if not IS_X86_64:
        return LEVELS[0]
    highest = "x86-64"
    for level, is_allowed in (_levels_by_numpy() or _levels_by_llvm()).items():
        if not is_allowed:
            break
        highest = level
    return highest


def extra_features() -> str:
    """What to add to a CPU's features or take from them, as in "+avx2,-fma"."""
    return os.environ.get("NUMBA_CPU_FEATURES", "")


def target_machine(cpu: str) -> Any:
    """A new LLVM code generator."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(cpu, extra_features(), opt=3, jit=True)
