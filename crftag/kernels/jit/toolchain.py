"""Which Numba and which CPU this is, found without importing Numba."""

import os
import re
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple


class Cpu(NamedTuple):
    name: str
    features: str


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


@cache
def cpu() -> Cpu:
    """This CPU, or the one that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES describe."""
    import llvmlite.binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and not name:
        with suppress(RuntimeError):  # LLVM cannot list the features of every CPU.
            features = llvm.get_host_cpu_features().flatten()
    return Cpu(name or llvm.get_host_cpu_name(), features or "")


def target_machine() -> Any:
    """A new LLVM code generator for `cpu()`."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(*cpu(), opt=3, jit=True)
