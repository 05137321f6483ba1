"""Write files so that none is lost: not to a failure or a kill, and not to a mistaken name."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crftag.base.errors import OptionError, OutputError
from crftag.base.output_kinds import START_BYTES, OutputKind

StrPath = str | os.PathLike[str]

_STDIN, _STDOUT = 0, 1

_unfinished: set[Path] = set()


def file_name(path: object) -> str:
    """A path as text. Refuses anything else, such as a number, which `open` would take for a file descriptor."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise OptionError(f"the path must be text or a Path, not {type(path).__name__}")
    name = os.fsdecode(path)
    if "\0" in name:
        raise OptionError("the path holds a NUL character; give a file's name, not its content")
    return name


def start_of(path: StrPath | None) -> bytes:
    """The first bytes of a plain file. Anything else has none, since reading a pipe would use them up."""
    if path is not None and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(START_BYTES)
    return b""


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
    """A free name in the folder of `target`. A file left under it is removed, unless `_keep` has taken it."""
    temporary = target.with_name(f".crftag-{os.urandom(6).hex()}.tmp")
    _unfinished.add(temporary)
    try:
        yield temporary
    finally:
        if temporary in _unfinished:
            temporary.unlink(missing_ok=True)
            _unfinished.discard(temporary)


def _keep(temporary: Path, target: Path) -> Path:
    """Spare a finished file from the clean-up, under a name like that of `target` if it can be renamed."""
    _unfinished.discard(temporary)
    try:
        return temporary.rename(target.with_stem(f"{target.stem}.new-{os.urandom(4).hex()}"))
    except OSError:
        return temporary


def _is_special(path: StrPath) -> bool:
    """Devices and pipes are written in place: renaming would replace them with a plain file."""
    return os.path.exists(path) and not os.path.isfile(path)


def check_replaceable(path: StrPath | None, kind: OutputKind) -> None:
    """The rule for every output: it takes the place only of an empty file, or of one of its own kind."""
    if path is None or not os.path.isfile(path):
        return
    with _reporting(path):
        if os.path.getsize(path) == 0:
            return
        with open(path, "rb") as file:
            if kind.holds(file):
                return
    raise OutputError(
        f"exists and is not {kind.noun}, yet would be overwritten; choose another name, or delete the file",
        os.fspath(path),
    )


@contextmanager
def replacing(path: StrPath, kind: OutputKind | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, keeping its permissions, only once it is whole and on disk.

    With a `kind`, it is a user's output: `check_replaceable` applies, and if the old file cannot be replaced, as on
    Windows while it is open, the new one is kept beside it. Without one it is crftag's own, such as a cache entry.
    """
    if kind is not None:
        check_replaceable(path, kind)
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
            try:
                os.replace(temporary, target)
            except OSError as error:
                if kind is None:
                    raise
                raise OutputError(
                    f"cannot be replaced ({error.strerror}), so the new file is kept as {_keep(temporary, target)}; "
                    "close any program that has the old one open, then rename the new one",
                    os.fspath(path),
                ) from None


def _identity(path: StrPath) -> object:
    """What all the names of one file have in common."""
    try:
        status = os.fstat(_STDIN) if path == "-" else os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_stdout(inputs: Iterable[StrPath], descriptor: int = _STDOUT) -> None:
    """Refuse an input that stdout, or its stand-in, goes to: `>` has emptied it, and `>>` would feed it without end."""
    try:
        status = os.fstat(descriptor)
    except OSError:
        return
    if not stat.S_ISREG(status.st_mode):
        return
    for path in inputs:
        if _identity(path) == (status.st_dev, status.st_ino):
            remedy = "redirect to a different path, outside any folder that is read"
            raise OutputError(f"is both an input and the output; {remedy}", os.fspath(path))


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


def check_target(path: StrPath | None, kind: OutputKind, inputs: Iterable[StrPath | None] = ()) -> None:
    """`check_outputs` and `check_replaceable`, for a job that has one output."""
    check_outputs([path], inputs)
    check_replaceable(path, kind)
