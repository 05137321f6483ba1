"""The folder of compiled kernels: the names of its entries, reading and writing them, and pruning old ones."""

import hashlib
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

listeners: list[Callable[[Path, bool], None]] = []
"""Each is told, before a kernel is compiled, the cache folder and whether the result can be kept there."""

lock = threading.RLock()
"""Held while a kernel is loaded or compiled. A fork waits for it, or the child would find it locked for ever."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

UNUSED_SECONDS = 30 * 24 * 3600
"""An entry is deleted when unused for this long. Another key is no reason, since installs share the folder."""

_KEY_DIGITS = 24
_ENTRY_NAME = re.compile(rf"\w+_[0-9a-f]{{{_KEY_DIGITS}}}\.(o|numba)")
_SEAL_BYTES = hashlib.sha256().digest_size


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
    modules = {path.relative_to(package).as_posix(): path for path in package.rglob("[!.]*.py")}
    digest = hashlib.sha256()
    for name, path in sorted(modules.items()):
        digest.update(name.encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n") + b"\0")
    return digest.digest()


@cache
def _common_key() -> bytes:
    """What any kernel's code depends on. That is all of `kernels/`, since any kernel may call any other."""
    import llvmlite

    versions = (sys.version, np.__version__, toolchain.numba_version(), llvmlite.__version__)
    target = (sys.platform, object.__basicsize__, toolchain.cpu(), os.environ.get("NUMBA_BOUNDSCHECK"))
    return source_digest(Path(__file__).parents[1]) + repr((versions, target)).encode()


def entry_name(kernel: Definition, signature: Signature) -> str:
    """The kernel's name and its key. This is also its symbol in object code."""
    function = kernel.function
    key = hashlib.sha256(_common_key() + f"{function.__module__}.{function.__name__}{signature!r}".encode())
    return f"{function.__name__}_{key.hexdigest()[:_KEY_DIGITS]}"


def note_use(entry: Path) -> None:
    """Save an entry from pruning. Access times will not do, as many disks do not keep them."""
    with suppress(OSError):
        os.utime(entry)


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def read_object(name: str) -> bytes | None:
    """The object code kept under a name, unless it is missing or damaged."""
    path = folder() / f"{name}.o"
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    code = stored[_SEAL_BYTES:]
    if stored[:_SEAL_BYTES] != _seal(name, code):
        return None
    note_use(path)
    return code


def write_object(name: str, code: bytes) -> None:
    """Keep object code, if the folder allows."""
    with suppress(OutputError), replacing(folder() / f"{name}.o") as file:
        file.write(_seal(name, code) + code)


def prepare_to_compile() -> None:
    """Make the folder, prune it and tell the listeners."""
    path = folder()
    with suppress(OSError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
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
