"""Where compiled kernels are kept: the names of entries, reading and writing them, and pruning the folder."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from crftag.base.errors import OutputError
from crftag.base.files import replacing
from crftag.kernels.jit import toolchain
from crftag.kernels.jit.definition import Definition, Signature

try:
    from _blake2 import blake2b  # The same as hashlib's, without the milliseconds that it takes to load OpenSSL.
except ImportError:
    from hashlib import blake2b

SHIPPED = Path(__file__).with_name("objects")
"""The entries that were compiled when the wheel was built. A checkout has none."""

listeners: list[Callable[[Path, bool], None]] = []
"""Each is told, before a kernel is compiled, the cache folder and whether the result can be kept there."""

lock = threading.RLock()
"""Held while a kernel is loaded or compiled. A fork waits for it, or the child would find it locked for ever."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

UNUSED_SECONDS = 30 * 24 * 3600
"""An entry is deleted when unused for this long. Another key is no reason, since installs share the folder."""

_KEY_BYTES = 12
_ENTRY_NAME = re.compile(rf"\w+_[0-9a-f]{{{2 * _KEY_BYTES}}}(\.[\w-]+)?\.(o|numba|begun)")
_SEAL_BYTES = 32
_FOLDER_MODE = 0o755  # An image is often built by one user and run by another.


def folder() -> Path:
    """Where compiled kernels are kept."""
    if chosen := os.environ.get("CRFTAG_CACHE_DIR"):
        return Path(chosen)
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        if base := os.environ.get(variable):
            return Path(base, "crftag")
    return Path(os.path.expanduser("~/.cache"), "crftag")


def source_digest(package: Path) -> bytes:
    """A hash of the names and text of all modules in a package, whichever line ends Git gave them."""
    digest = blake2b()
    for parent, subfolders, names in os.walk(package):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", SHIPPED.name})
        prefix = parent.removeprefix(str(package)).replace(os.sep, "/")
        for name in sorted(names):
            if name.endswith(".py") and not name.startswith("."):
                with open(os.path.join(parent, name), "rb", buffering=0) as file:
                    digest.update(f"{prefix}/{name}\0".encode() + file.read().replace(b"\r\n", b"\n") + b"\0")
    return digest.digest()


@cache
def _common_key() -> bytes:
    """What any kernel's code depends on. That is all of `kernels/`, since any kernel may call any other.

    Object code stands alone, so the versions of Python and of the libraries that compiled it are no part of this.
    """
    platform = (sys.platform, toolchain.MACHINE, object.__basicsize__)
    settings = (toolchain.extra_features(), toolchain.is_set("NUMBA_BOUNDSCHECK"))
    return source_digest(Path(__file__).parents[1]) + repr((platform, settings)).encode()


def keyed(name: str, details: str = "") -> str:
    return f"{name}_{blake2b(_common_key() + details.encode(), digest_size=_KEY_BYTES).hexdigest()}"


def _spelt(kind: str | type | tuple[np.dtype[np.generic], int]) -> str:
    """An item of a signature, in words that no release of NumPy changes."""
    if isinstance(kind, tuple):
        dtype, ndim = kind
        return f"{dtype.str}[{ndim}]"
    if isinstance(kind, type):
        return f"{kind.__module__}.{kind.__name__}{getattr(kind, '_fields', ())}"
    return kind


def entry_name(kernel: Definition, signature: Signature) -> str:
    """The kernel's name and its key. This is also its symbol in object code."""
    function = kernel.function
    return keyed(function.__name__, " ".join([function.__module__, *map(_spelt, signature)]))


def note_use(entry: Path) -> None:
    """Save an entry from pruning. Access times will not do, as many disks do not keep them."""
    with suppress(OSError):
        os.utime(entry)


def _seal(file_name: str, code: bytes) -> bytes:
    return blake2b(file_name.encode() + code, digest_size=_SEAL_BYTES).digest()


def _unsealed(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    code = stored[_SEAL_BYTES:]
    return code if stored[:_SEAL_BYTES] == _seal(path.name, code) else None


def read_object(name: str, cpu: str) -> bytes | None:
    """The object code that is shipped or cached under a name, unless it is missing or damaged."""
    file_name = f"{name}.{cpu}.o"
    if code := _unsealed(SHIPPED / file_name):
        return code
    path = folder() / file_name
    if code := _unsealed(path):
        note_use(path)
    return code


def write_object(name: str, cpu: str, code: bytes) -> None:
    """Keep object code, if the folder allows."""
    file_name = f"{name}.{cpu}.o"
    with suppress(OutputError), replacing(folder() / file_name) as file:
        file.write(_seal(file_name, code) + code)


def prepare_to_compile() -> None:
    """Make the folder, prune it and tell the listeners."""
    path = folder()
    with suppress(OSError):
        path.mkdir(mode=_FOLDER_MODE, parents=True, exist_ok=True)
        _prune(path)
    for listener in listeners.copy():
        listener(path, is_writable())


def is_writable() -> bool:
    return os.path.isdir(folder()) and os.access(folder(), os.W_OK)


@cache  # Once in a process is enough.
def _prune(path: Path) -> None:
    """Delete the entries that have long been unused. Other files are left alone: the folder may be the user's."""
    oldest_kept = time.time() - UNUSED_SECONDS
    for entry in path.iterdir():
        with suppress(OSError):
            if _ENTRY_NAME.fullmatch(entry.name) and entry.stat().st_mtime < oldest_kept:
                if entry.is_dir():
                    shutil.rmtree(entry)
                else:
                    entry.unlink()
