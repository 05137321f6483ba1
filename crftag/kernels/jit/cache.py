"""Keep the kernels' object code on disk, and load it without importing Numba."""

import ctypes
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crftag.base.errors import OutputError
from crftag.base.files import replacing

Entry = Callable[[ctypes.c_double, ctypes.c_void_p, bytes], int]

listeners: list[Callable[[Path, bool], None]] = []
"""Each is told, before a kernel is compiled, the cache folder and whether the result can be kept there."""

_PROTOTYPE = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.POINTER(ctypes.c_double), ctypes.POINTER(ctypes.c_void_p), ctypes.c_char_p
)
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def folder() -> Path:
    """Where object code is kept."""
    if chosen := os.environ.get("CRFTAG_CACHE_DIR"):
        return Path(chosen)
    bases = (os.environ.get(name) for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"))
    return Path(next(filter(None, bases), os.path.expanduser("~/.cache")), "crftag")


@cache
def _cpu() -> tuple[str, str]:
    import llvmlite.binding as llvm

    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = ""
        if not name:
            with suppress(RuntimeError):
                features = llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    """LLVM's code generator for this CPU, or for the one that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES describe."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(*_cpu(), opt=3, jit=True)


@cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


@cache
def _source_digest() -> bytes:
    """A hash of every module in `kernels/`, since any kernel may call any other."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


@cache
def _toolchain_digest() -> bytes:
    import llvmlite

    spec = find_spec("numba")
    numba_version = Path(str(spec and spec.origin)).with_name("_version.py").read_bytes()
    settings = (llvmlite.__version__, sys.platform, object.__basicsize__, _cpu(), os.environ.get("NUMBA_BOUNDSCHECK"))
    return _source_digest() + numba_version + repr(settings).encode()


def _object_code(symbol: str, build: Callable[[str], bytes]) -> bytes:
    """The cached code if it is whole; otherwise newly built, and cached if the folder allows."""
    path = folder() / f"{symbol}.o"

    def seal(code: bytes) -> bytes:
        return hashlib.sha256(symbol.encode() + code).digest() + code

    with suppress(OSError):
        stored = path.read_bytes()
        if stored == seal(stored[32:]):
            return stored[32:]
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for listener in listeners:
        listener(path.parent, os.access(path.parent, os.W_OK) and path.parent.is_dir())
    code = build(symbol)
    with suppress(OutputError), replacing(path) as file:
        file.write(seal(code))
    return code


def entry(function: Callable[..., Any], signature: str, build: Callable[[str], bytes]) -> Entry:
    """The machine code of `function` for one signature. `build(symbol)` compiles it when the cache has none."""
    import llvmlite.binding as llvm

    with _lock:
        name = f"{function.__module__}.{function.__name__}({signature})"
        key = hashlib.sha256(_toolchain_digest() + name.encode()).hexdigest()
        symbol = f"{function.__name__}_{key[:24]}"
        engine = _engine()
        if not engine.get_function_address(symbol):
            engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code(symbol, build)))
            engine.finalize_object()
        return _PROTOTYPE(engine.get_function_address(symbol))
