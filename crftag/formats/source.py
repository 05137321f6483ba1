"""Files, stdin, gzip and encodings, as blocks of UTF-8 that hold whole sequences."""

import codecs
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, LimitError, OptionError
from crftag.base.files import StrPath
from crftag.kernels.arrays import Bytes
from crftag.kernels.text.interning import PADDING
from crftag.kernels.text.scan import CR, LF, count_lines, last_break

STDIN = "-"
BLOCK = 1 << 21

_FIRST_BLOCK = 1 << 17
_BLOCK_LINES = 12_000  # Memory goes by tokens, so a block of short lines has fewer bytes.
_SPARE = 2 * PADDING


class Block(NamedTuple):
    """Whole lines, in `data[:size]`. Zeros follow. The bytes are meant to be UTF-8; `check_text` finds out."""

    name: str
    first_line: int
    data: Bytes
    size: int


def display_name(path: StrPath) -> str:
    return "<stdin>" if path == STDIN else os.fspath(path)


def count_line_ends(text: str) -> int:
    """The number of LFs, CRLFs and lone CRs."""
    return text.count("\n") + ("\r" in text and text.count("\r") - text.count("\r\n"))


def check_no_leading_nul(text: str, name: str) -> None:
    """Refuse a file that starts as UTF-16 without a byte-order mark does, since that is also valid UTF-8."""
    if "\0" in text[:4]:
        raise InputError("starts with NUL bytes; if it is text, name its encoding with --encoding", name, 1)


def undecodable(error: UnicodeError, name: str, line: int, encoding: str) -> InputError:
    if isinstance(error, UnicodeDecodeError):
        line += count_line_ends(error.object[: error.start].decode(error.encoding, "replace"))
    return InputError(f"not {encoding} text; name its encoding with --encoding (such as latin-1 or utf-16)", name, line)


def check_text(block: Block) -> str:
    """The block as text, or an error that names the first line that is not UTF-8."""
    try:
        text = str(block.data.data[: block.size], "utf-8")
    except UnicodeDecodeError as error:
        raise undecodable(error, block.name, block.first_line, "UTF-8") from None
    if block.first_line == 1:
        check_no_leading_nul(text, block.name)
    return text


def text_codec(encoding: str) -> codecs.CodecInfo:
    try:
        b"\0".decode(encoding, "ignore")
        return codecs.lookup(encoding)
    except (LookupError, ValueError):
        raise OptionError(f"unknown --encoding {encoding!r}; try utf-8, latin-1, cp1252 or utf-16") from None


@contextmanager
def opened(path: StrPath) -> Iterator[Any]:
    """The bytes of a file, of a `.gz` file or of stdin. A read returns what a pipe has, without waiting for more."""
    try:
        if os.fspath(path).lower().endswith(".gz"):
            import gzip

            with gzip.open(path) as unzipped:
                yield unzipped
        else:
            with open(0 if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN) as file:
                if sys.platform == "linux" and not file.seekable():
                    import fcntl

                    with suppress(OSError):  # Larger reads, when the writer is ahead of us.
                        fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, 1 << 20)
                yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"not a whole gzip file: {error}"
        raise InputError(f"cannot read ({cause}); check the path and the file", display_name(path)) from None


class _Recoder:
    """Reads a file in another encoding as UTF-8."""

    def __init__(self, file: Any, name: str, codec: codecs.CodecInfo) -> None:
        self._file, self._name, self._encoding = file, name, codec.name
        self._decoder, self._line, self._after_cr = codec.incrementaldecoder(), 1, False
        self._ready = memoryview(b"")

    def readinto(self, target: memoryview) -> int:
        while not self._ready:
            raw = self._file.read(BLOCK // 2)
            try:
                text = self._decoder.decode(raw, final=not raw).encode()
            except UnicodeError as error:
                raise undecodable(error, self._name, self._line, self._encoding) from None
            self._line += count_lines(np.frombuffer(text + bytes(_SPARE), np.uint8), len(text))
            self._line -= self._after_cr and text.startswith(b"\n")
            self._ready, self._after_cr = memoryview(text), text.endswith(b"\r")
            if not raw:
                break
        count = min(len(target), len(self._ready))
        target[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


def _cut(read_into: Callable[[memoryview], int], name: str, block_size: int) -> Iterator[Block]:
    data, size, line, after_cr = np.empty(min(block_size, _FIRST_BLOCK) + _SPARE, np.uint8), 0, 1, False
    while True:
        if size + _SPARE >= len(data):
            if size >= limits.SEQUENCE_BYTES:
                raise LimitError("a sequence is longer than 1 GiB; put blank lines between sentences", name, line)
            if (
                size > limits.LINE_BYTES
                and not np.isin(data[size - limits.LINE_BYTES : size], (LF, CR), kind="sort").any()
            ):
                raise long_line(name, line + count_lines(data, size // 64 * 64))
            limits.require_memory(8 * size, f"{name}: the sequence at line {line}", "put blank lines between sentences")
            data = np.concatenate([data[:size], np.empty(size + _SPARE, np.uint8)])
        count = read_into(data.data[size:-_SPARE])
        size += count
        if count:
            end = last_break(data, size - count, size)
        elif end := size:
            data[size] = LF
            size = end = size + (data[size - 1] != LF).item()
        if end:
            begun = data[end:size].copy()
            data[end : end + _SPARE] = 0
            line -= bool(after_cr and data[0] == LF)  # A CRLF that the cut divided is one line end.
            n_lines, after_cr = count_lines(data, end), data[end - 1] == CR
            yield Block(name, line, data, end)
            size, line = len(begun), line + n_lines
            data = np.empty(size + min(block_size, _BLOCK_LINES * end // n_lines) + _SPARE, np.uint8)
            data[:size] = begun
        if not count:
            return


def long_line(name: str, line: int) -> LimitError:
    return LimitError(f"a line is longer than {limits.LINE_BYTES >> 20} MiB; put one token on each line", name, line)


def read_blocks(paths: Iterable[StrPath], encoding: str = "utf-8", block_size: int = BLOCK) -> Iterator[Block]:
    """Each file in turn, cut after blank lines. A sequence from a pipe is yielded as soon as its blank line comes."""
    codec = text_codec(encoding)
    for path in paths:
        name = display_name(path)
        with opened(path) as file:
            source = file if codec.name in ("utf-8", "utf-8-sig") else _Recoder(file, name, codec)
            yield from _cut(source.readinto, name, block_size)


def read_text(path: StrPath, encoding: str = "utf-8") -> str:
    """The whole of a file that is small enough to hold."""
    return "".join(map(check_text, read_blocks([path], encoding)))
