"""Cut a file into blocks of UTF-8 that hold whole sequences, in flat memory."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.base.files import StrPath
from crftag.formats.layout import Layout
from crftag.formats.source import Source, TextDecoder, chunks_of, names_utf8, opened
from crftag.kernels.arrays import Bytes
from crftag.kernels.text.interning import PADDING
from crftag.kernels.text.scan import CR, LF, count_lines, last_break

if TYPE_CHECKING:
    from crftag.formats.rows import Rows

BLOCK = 1 << 21
"""The usual size of a block, in bytes."""

_FIRST_BLOCK = 1 << 17  # Small, since the length of the lines is not known yet.
_BLOCK_LINES = 12_000  # Memory goes by tokens, so a block of short lines has fewer bytes.
_LONG_BLOCK = 4  # Times as many lines. Beyond this, their words' scores outgrow the cache.
_SPARE = 2 * PADDING  # Zeros after a block, which kernels read as whole vectors.
_FIRST_NON_ASCII = 0x80
_BYTES_PER_BYTE = 8  # The memory that cutting and tagging take for each byte of a block.


class Block(NamedTuple):
    """Whole lines, in `data[:size]`. Zeros follow. The bytes are meant to be UTF-8; `text` finds out."""

    name: str
    first_line: int
    data: Bytes
    size: int
    layout: Layout = Layout()
    urgent: bool = False  # From a pipe, whose writer may be waiting for the answer.
    lead_in: "Rows | None" = None  # For its rows.

    def text(self) -> str:
        return TextDecoder("utf-8", self.name, self.first_line).whole(self.data.data[: self.size])

    def check_text(self) -> None:
        """Refuse a block that is not UTF-8. Decoding holds the GIL, so plain ASCII is spared it."""
        if self.first_line == 1 or self.data[: self.size].max(initial=0) >= _FIRST_NON_ASCII:
            self.text()

    def to_bytes(self) -> bytes:
        return self.data[: self.size].tobytes()

    def holding(self, lines: bytes) -> "Block":
        """A block like this one, of other lines."""
        return self._replace(data=np.frombuffer(lines + bytes(_SPARE), np.uint8), size=len(lines))


class _Recoder:
    """Reads a file in another encoding as UTF-8."""

    def __init__(self, source: Source, encoding: str) -> None:
        self._chunks = (chunk.text.encode() for chunk in chunks_of(source, encoding) if chunk.text)
        self._ready = memoryview(b"")

    def read_into(self, target: memoryview) -> int:
        self._ready = self._ready or memoryview(next(self._chunks, b""))
        count = min(len(target), len(self._ready))
        target[:count] = self._ready[:count]
        self._ready = self._ready[count:]
        return count


def long_line(name: str, line: int) -> LimitError:
    return LimitError(f"a line is longer than {limits.LINE_BYTES >> 20} MiB; put one token on each line", name, line)


def check_sequence_size(size: int, name: str, line: int) -> None:
    """Refuse a sequence that has `size` bytes so far, if that is too many."""
    if size >= limits.SEQUENCE_BYTES:
        raise LimitError("a sequence is longer than 1 GiB; put blank lines between sentences", name, line)
    job = f"{name}: the sequence at line {line}"
    limits.require_memory(_BYTES_PER_BYTE * size, job, "put blank lines between sentences")


def _doubled(data: Bytes, size: int, name: str, line: int) -> Bytes:
    """More room for an unfinished sequence, which fills `data[:size]` and starts at `line`."""
    if size > limits.LINE_BYTES and not np.isin(data[size - limits.LINE_BYTES : size], (LF, CR), kind="sort").any():
        raise long_line(name, line + count_lines(data, size // PADDING * PADDING))
    check_sequence_size(size, name, line)
    return np.concatenate([data[:size], np.empty(size + _SPARE, np.uint8)])


def _last_line_end(data: Bytes, floor: int, size: int) -> int:
    """The position after the last line that ends within `data[floor:size]`, or 0. A final CR may be half a CRLF."""
    fresh = data[floor:size].tobytes().removesuffix(b"\r")
    last = max(fresh.rfind(b"\n"), fresh.rfind(b"\r"))
    return floor + last + 1 if last >= 0 else 0


def _cut(
    read_into: Callable[[memoryview], int],
    last_end: Callable[[Bytes, int, int], int],
    name: str,
    block_size: int,
    block_lines: int,
) -> Iterator[Block]:
    data = np.empty(min(block_size, _FIRST_BLOCK) + _SPARE, np.uint8)
    size = 0
    line = 1
    after_cr = False
    at_end = False
    while not at_end:
        if size + _SPARE >= len(data):
            data = _doubled(data, size, name, line)
        count = read_into(data.data[size:-_SPARE])
        at_end = not count
        size += count
        if at_end and size and data[size - 1] != LF:
            data[size] = LF
            size += 1
        end = size if at_end else last_end(data, size - count, size)
        if not end:
            continue
        rest = data[end:size].copy()
        data[end : end + _SPARE] = 0
        if after_cr and data[0] == LF:  # A CRLF that the cut divided is one line end.
            line -= 1
        n_lines = count_lines(data, end)
        after_cr = bool(data[end - 1] == CR)
        yield Block(name, line, data, end)
        line += n_lines
        size = len(rest)
        data = np.empty(size + min(block_size, block_lines * end // n_lines) + _SPARE, np.uint8)
        data[:size] = rest


def read_blocks(
    path: StrPath, encoding: str = "utf-8", block_size: int = BLOCK, at_any_line: bool = False, long: bool = False
) -> Iterator[Block]:
    """A file, cut after blank lines or `at_any_line`. What a pipe holds is yielded as soon as it can be cut.

    `long` blocks hold more lines, but no more than `block_size` bytes.
    """
    last_end = _last_line_end if at_any_line else last_break
    block_lines = _LONG_BLOCK * _BLOCK_LINES if long else _BLOCK_LINES
    with opened(path) as source:
        read_into = source.read_into if names_utf8(encoding) else _Recoder(source, encoding).read_into
        for block in _cut(read_into, last_end, source.name, block_size, block_lines):
            yield block._replace(urgent=source.is_pipe)
