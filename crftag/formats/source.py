"""Open files, stdin and gzip, and turn bytes into text. No other module decodes input."""

import codecs
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from crftag.base import limits
from crftag.base.errors import InputError, OptionError
from crftag.base.files import StrPath
from crftag.formats.foreign import check_not_binary

STDIN = "-"
CHUNK = 1 << 18
"""Bytes that are decoded at a time."""

_PARSED_BYTES = 40  # The memory that a character takes once Python has cut its text into words.
_PIPE_BYTES = 1 << 20  # The most that Linux lets any user's pipe hold.


class Chunk(NamedTuple):
    """Some of a file's text, cut anywhere."""

    text: str
    n_bytes: int = 0  # Of the file.
    urgent: bool = False  # From a pipe, whose writer may be waiting for the answer.


def display_name(path: StrPath) -> str:
    return "<stdin>" if path == STDIN else os.fspath(path)


def is_gzip(path: StrPath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def count_line_ends(text: str) -> int:
    """The number of LFs, CRLFs and lone CRs."""
    if "\r" not in text:
        return text.count("\n")
    return text.count("\n") + text.count("\r") - text.count("\r\n")


class Source:
    """An open file. A read returns what a pipe has, without waiting for more."""

    def __init__(self, file: Any, name: str, is_pipe: bool) -> None:
        self.name = name
        self.is_pipe = is_pipe
        self._file = file
        self._started = False

    def read_into(self, target: memoryview) -> int:
        count: int = self._file.readinto(target)
        self._check_start(target[:count])
        return count

    def read(self, size: int) -> bytes:
        data: bytes = self._file.read(size)
        self._check_start(data)
        return data

    def _check_start(self, data: bytes | memoryview) -> None:
        if not self._started:
            self._started = True
            check_not_binary(data, self.name)


def _widen(pipe: Any) -> None:
    """Allow larger reads, for when the writer is ahead of us."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


@contextmanager
def opened(path: StrPath) -> Iterator[Source]:
    """The bytes of a file, of a `.gz` file or of stdin."""
    if not isinstance(path, (str, os.PathLike)):
        raise OptionError(f"a file must be named by a path, not by {type(path).__name__}")
    name = display_name(path)
    if path != STDIN and os.path.isdir(path):
        raise InputError("is a folder; name the files in it", name)
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(open(0 if path == STDIN else path, "rb", 0, closefd=path != STDIN))
            is_pipe = not stat.S_ISREG(os.fstat(file.fileno()).st_mode)  # Windows calls its pipes seekable.
            if is_pipe:
                _widen(file)
            if is_gzip(path):
                import gzip

                file = stack.enter_context(gzip.open(file))
            yield Source(file, name, is_pipe)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"not a whole gzip file: {error}"
        raise InputError(f"cannot read ({cause}); check the path and the file", name) from None


def text_codec(encoding: str) -> codecs.CodecInfo:
    try:
        b"\0".decode(encoding, "ignore")  # Refuses codecs such as base64, which make no text.
        return codecs.lookup(encoding)
    except (LookupError, ValueError, TypeError):
        raise OptionError(f"unknown `encoding` {encoding!r}; try utf-8, latin-1, cp1252 or utf-16") from None


def names_utf8(encoding: str) -> bool:
    return text_codec(encoding).name in ("utf-8", "utf-8-sig")


class TextDecoder:
    """Decodes consecutive bytes of one file, from the start of `line` on. An error names its line."""

    def __init__(self, encoding: str, name: str, line: int = 1) -> None:
        self._codec = text_codec(encoding)
        self._decoder = self._codec.incrementaldecoder()
        self._name = name
        self._line = line
        self._at_start = line == 1
        self._after_cr = False

    def whole(self, data: memoryview) -> str:
        """Bytes that end with a whole character. Unlike `part`, this does not copy them first."""
        return self._checked(lambda: str(data, self._codec.name))

    def part(self, data: bytes) -> str:
        """Bytes that are cut anywhere. No bytes are the end."""
        text = self._checked(lambda: self._decoder.decode(data, final=not data))
        if text:
            self._line += self._line_ends_in(text)
            self._at_start = False
            self._after_cr = text.endswith("\r")
        return text

    def _checked(self, decode: Callable[[], str]) -> str:
        try:
            text = decode()
            if self._codec.name != "utf-8" and not text.isascii():
                text.encode()  # Some codecs let lone surrogates through.
        except UnicodeError as error:
            raise self._undecodable(error) from None
        if self._at_start and "\0" in text[:4]:  # UTF-16 without a byte-order mark is also valid UTF-8.
            raise InputError("starts with NUL bytes; if it is text, name its encoding with `encoding`", self._name, 1)
        return text

    def _line_ends_in(self, text: str) -> int:
        ends_divided_crlf = self._after_cr and text.startswith("\n")
        return count_line_ends(text) - ends_divided_crlf

    def _undecodable(self, error: UnicodeError) -> InputError:
        line = self._line
        if isinstance(error, UnicodeDecodeError):
            line += self._line_ends_in(error.object[: error.start].decode(error.encoding, "replace"))
        cause = f"not {self._codec.name.upper()} text; name its encoding with `encoding` (such as latin-1 or utf-16)"
        return InputError(cause, self._name, line)


def chunks_of(source: Source, encoding: str, chunk_size: int = CHUNK) -> Iterator[Chunk]:
    """An open file's text, with its line ends as they are."""
    decoder = TextDecoder(encoding, source.name)
    while data := source.read(chunk_size):
        yield Chunk(decoder.part(data), len(data), source.is_pipe)
    if text := decoder.part(b""):
        yield Chunk(text, 0, source.is_pipe)


def read_text(path: StrPath, encoding: str = "utf-8") -> str:
    """The whole of a file that is small enough to parse in memory."""
    texts = []
    size = 0
    with opened(path) as source:
        for chunk in chunks_of(source, encoding):
            texts.append(chunk.text)
            size += len(chunk.text)
            limits.require_memory(_PARSED_BYTES * size, f"reading {source.name}", "use a smaller file")
    return "".join(texts)
