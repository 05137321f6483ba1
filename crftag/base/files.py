"""Write files so that a failure or a kill never harms the one already there."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crftag.base.errors import InputError, OutputError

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


def start_of(path: StrPath | None) -> bytes:
    """The first bytes of a plain file. Anything else has none, since reading a pipe would use them up."""
    if path is not None and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(4096)
    return b""


def check_not_model(start: bytes, name: str) -> None:
    """Refuse data that starts as a model does, whether raw or read as Latin-1."""
    if any(start.startswith((mark.encode("latin-1"), mark.encode())) for mark in ("\x89crftag", "\xac\xed\x00\x05")):
        raise InputError("is a model, not data; name the model with -m, and check that the two are not swapped", name)


def _overwriting(path: StrPath, kind: str) -> OutputError:
    cause = f"holds data, not a {kind}, and would be overwritten; give the {kind} another name, or delete the file"
    return OutputError(cause, os.fspath(path))


def check_model_output(path: StrPath | None) -> None:
    """Refuse to put a model in the place of text, as `train -m *.txt` would do to the first file."""
    start = start_of(path)
    is_text = len(start.splitlines()) > 2 and b"\0" not in start
    if path and (is_text or start.startswith((b"\x1f\x8b", b"\xff\xfe"))):
        raise _overwriting(path, "model")


def check_report_output(path: StrPath | None, suffix: str, opening: bytes) -> None:
    """Refuse to put a report in the place of a file that is neither named like one nor starts like one."""
    start = start_of(path)
    if path and start.strip() and not start.startswith(opening) and not os.fspath(path).lower().endswith(suffix):
        raise _overwriting(path, "report")


def check_stdout(inputs: Iterable[StrPath]) -> None:
    """Refuse an input that stdout goes to: `>` has emptied it, and `>>` would feed it without end."""
    with suppress(OSError):
        status = os.fstat(1)
        for path in inputs if stat.S_ISREG(status.st_mode) else ():
            if _identity(path) == (status.st_dev, status.st_ino):
                raise OutputError("is both an input and the output; redirect to a different path", os.fspath(path))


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
