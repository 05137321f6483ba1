"""Write files so that a failure or a kill never harms the one already there."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crftag.errors import OutputError

StrPath = str | os.PathLike[str]

_unfinished: set[Path] = set()


def discard_unfinished() -> None:
    """Remove half-written files, before an exit that skips the usual clean-up."""
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()


@contextmanager
def _reporting(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write ({error.strerror}); choose another path", os.fspath(path)) from None


@contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    temporary = target.with_name(f".crftag-{os.urandom(6).hex()}.tmp")
    _unfinished.add(temporary)
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


def _is_special(path: StrPath) -> bool:
    """Devices and pipes are written in place: renaming would replace them with a plain file."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, keeping its permissions, only once it is whole and on disk."""
    with _reporting(path):
        if _is_special(path):
            with open(path, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        with _temporary_beside(target) as temporary:
            with open(temporary, "xb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)


def _identity(path: StrPath) -> object:
    try:
        status = os.fstat(0) if path == "-" else os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_model_output(path: StrPath | None) -> None:
    """Refuse to put a model in the place of text, as `train -m *.txt` would do to the first file."""
    if path is not None and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            start = file.read(4096)
            if start.startswith((b"\x1f\x8b", b"\xff\xfe")) or (len(start.splitlines()) > 2 and b"\0" not in start):
                cause = "holds data, not a model, and would be overwritten; give -m another name, or delete the file"
                raise OutputError(cause, os.fspath(path))


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would overwrite a file in use."""
    taken = {_identity(path) for path in inputs if path is not None}
    for path in outputs:
        if path is None:
            continue
        name = os.fspath(path)
        if os.path.isdir(path) or name.endswith(("/", os.sep)) or name in ("", "-"):
            raise OutputError("is not a file name; name a file to write", name)
        if _is_special(path):
            continue
        if _identity(path) in taken:
            raise OutputError("is also an input or another output; write to a different path", name)
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise OutputError("is read-only; choose another path", name)
        taken.add(_identity(path))
        with _reporting(path), _temporary_beside(Path(os.path.realpath(path))) as temporary:
            temporary.touch()
