"""Read files of word vectors: word2vec's text and binary forms, GloVe's, and fastText's `.vec`.

In text, a line is a word and its numbers. All but GloVe's start with a header, a line with the numbers of words and of
dimensions. Numbers are parsed only on request, since most of a large file is not kept.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crftag.base.errors import InputError, LimitError, quote
from crftag.containers.strings import take
from crftag.kernels.arrays import Floats, Longs, UInts
from crftag.kernels.text.interning import PADDING, Strings
from crftag.kernels.text.vector_files import parse_numbers, scan_binary, scan_lines

MOST_FILE_DIMENSIONS = 4096
"""Finding principal components takes time in the cube of this."""

CHUNK_BYTES = 1 << 21
_ENTRY_BYTES = 1 << 20  # The longest entry: several times what the most dimensions need.
_SNIFFED_BYTES = 1 << 12  # Enough that binary numbers are sure to include a control character.

_FLOAT = np.dtype("<f4")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*\n")
_NUMBER = re.compile(rb"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FOREIGN = {
    b"\xba\x16\x4f\x2f": "is a fastText model; give the .vec file that goes with it",
    b"\x93NUMPY": "is a NumPy array, which has no words; save the vectors in word2vec's text form",
    b"\x80": "is a pickle, as gensim's own files are; write the vectors with gensim's save_word2vec_format",
    codecs.BOM_UTF16_LE: "is UTF-16 text; save it as UTF-8",
    codecs.BOM_UTF16_BE: "is UTF-16 text; save it as UTF-8",
}


class Entries(NamedTuple):
    """Some of a file's words, with their numbers as the file has them."""

    words: Strings  # Not yet known to be UTF-8.
    numbers: Strings
    places: Longs  # Each one's line or, in a binary file, its count from 1.

    def select(self, chosen: Longs) -> "Entries":
        return Entries(take(self.words, chosen), take(self.numbers, chosen), self.places[chosen])


def _count_last_numbers(line: bytes) -> int:
    """How many numbers end a line, after its first field."""
    return len(list(takewhile(_NUMBER.fullmatch, reversed(line.split()[1:]))))


def _room_for_strings(text: bytes, count: int) -> Strings:
    return Strings(np.frombuffer(text, np.uint8), np.empty(count, np.uint32), np.empty(count, np.uint32))


class VectorFile:
    """An open file of vectors, whose form is told from its start. `read(size)` gives up to so many of its bytes."""

    def __init__(self, read: Callable[[int], bytes], name: str) -> None:
        self.name = name
        self._read = read
        start = self._read_chunk(_ENTRY_BYTES).removeprefix(codecs.BOM_UTF8)
        for signature, cause in _FOREIGN.items():
            if start.startswith(signature):
                raise InputError(cause, name)

        header = _HEADER.match(start)
        self._unread = start[header.end() :] if header else start
        self._first_line = 1 + (header[0].count(b"\n") if header else 0)
        self._n_promised = int(header[1]) if header else None
        if not self._unread.strip():
            raise InputError("has no vectors; check that it was written or downloaded whole", name)

        line = self._unread.lstrip().partition(b"\n")[0].rstrip()
        n_numbers = _count_last_numbers(line)
        self.n_dimensions = int(header[2]) if header else n_numbers
        self._is_binary = bool(header) and n_numbers < self.n_dimensions and self._starts_with_binary()
        if not self._is_binary and b"\r" in line:
            raise InputError("has lines that end in a lone CR; save it with LF or CRLF line ends", name)
        if not self.n_dimensions:
            remedy = "give word2vec, GloVe or fastText vectors: on each line a word, then numbers, parted by spaces"
            raise InputError(f"does not start with a word and its vector; {remedy}", name)
        if self.n_dimensions > MOST_FILE_DIMENSIONS:
            cause = f"has vectors of {self.n_dimensions:,} numbers; shorten them to {MOST_FILE_DIMENSIONS:,} or fewer"
            raise LimitError(cause, name)

    def entries(self) -> Iterator[Entries]:
        """The whole file, a chunk at a time. It can be read only once."""
        n_found = 0
        for entries in self._binary_entries() if self._is_binary else self._text_entries():
            if len(entries.places):
                n_found += len(entries.places)
                yield entries
        if self._n_promised not in (None, n_found):
            cause = f"has {n_found:,} words, but its first line says {self._n_promised:,}"
            raise InputError(f"{cause}; fetch it again or, if you changed it, correct that line", self.name)

    def vectors(self, entries: Entries) -> Floats:
        """[entry, dimension] Any thread may call this."""
        vectors = np.empty((len(entries.places), self.n_dimensions), np.float32)
        if self._is_binary:
            windows = sliding_window_view(entries.numbers.data, _FLOAT.itemsize * self.n_dimensions)
            vectors[:] = windows[entries.numbers.starts].view(_FLOAT)
        else:
            parse_numbers(entries.numbers, vectors)
        is_finite = np.isfinite(vectors).all(axis=1)
        if not is_finite.all():
            cause = "has a value that is not a finite number, such as -0.25 or 1e-3; correct it, or remove the word"
            raise self.fault(entries, int(is_finite.argmin()), cause)
        return vectors

    def fault(self, entries: Entries, entry: int, cause: str) -> InputError:
        """An error that names an entry's word and place, and goes on with `cause`."""
        spelling = entries.words.data[entries.words.starts[entry] : entries.words.ends[entry]].tobytes()
        word = quote(spelling.decode(errors="replace"))
        place = int(entries.places[entry])
        if self._is_binary:
            return InputError(f"word {place:,}, {word}, {cause}", self.name)
        return InputError(f"the word {word} {cause}", self.name, place)

    def _starts_with_binary(self) -> bool:
        sniffed = self._unread[:_SNIFFED_BYTES]
        after_word = sniffed.partition(b" ")[2][: _FLOAT.itemsize * self.n_dimensions].partition(b"\n")[0]
        return bool(_CONTROL.search(sniffed)) or not after_word.isascii()

    def _read_chunk(self, size: int) -> bytes:
        """So many bytes, or all that are left, however few a pipe gives at a time."""
        parts = []
        while size and (part := self._read(size)):
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _binary_entries(self) -> Iterator[Entries]:
        vector_bytes = _FLOAT.itemsize * self.n_dimensions
        n_found = 0
        while True:
            chunk = self._read_chunk(CHUNK_BYTES)
            text = b"".join([self._unread, chunk, bytes(PADDING)])
            size = len(text) - PADDING
            words = _room_for_strings(text, size // vector_bytes)
            count = scan_binary(size, vector_bytes, words)
            words = take(words, slice(count))
            numbers = Strings(words.data, words.ends + 1, words.ends + 1 + vector_bytes)
            entries = Entries(words, numbers, n_found + 1 + np.arange(count))
            self._check_in_step(entries)
            yield entries
            n_found += count
            self._unread = text[numbers.ends[-1] if count else 0 : size]
            if not chunk or len(self._unread) > _ENTRY_BYTES:
                break
        if self._unread.strip():
            raise InputError(f"is cut short or damaged after word {n_found:,}; fetch it again", self.name)

    def _check_in_step(self, entries: Entries) -> None:
        """Refuse a binary file whose line ends were converted, which shifts its numbers."""
        words = entries.words
        after_crlf = (words.data[words.starts] == ord("\r")) & (words.data[words.starts + 1] == ord("\n"))
        if after_crlf.any():
            raise InputError(
                "is binary, but its line ends were converted as if it were text; fetch it again", self.name
            )

    def _text_entries(self) -> Iterator[Entries]:
        line = self._first_line
        while True:
            chunk = self._read_chunk(CHUNK_BYTES)
            text = b"".join([self._unread, chunk or b"\n", bytes(PADDING)])
            size = text.rfind(b"\n") + 1
            words = _room_for_strings(text, size)
            line_ends = np.empty(size, np.uint32)
            n_fields = np.empty(size, np.uint32)
            n_lines = scan_lines(size, words, line_ends, n_fields)

            filled = np.flatnonzero(n_fields[:n_lines])
            words = take(words, filled)
            entries = Entries(words, Strings(words.data, words.ends, line_ends[filled]), line + filled)
            self._mend_words(text, entries, n_fields[filled])
            yield entries

            line += n_lines
            self._unread = text[size:-PADDING]
            if len(self._unread) > _ENTRY_BYTES:
                raise LimitError("the line is over 1 MiB long; give each word a line of its own", self.name, line)
            if not chunk:
                return

    def _mend_words(self, text: bytes, entries: Entries, n_fields: UInts) -> None:
        """Find the words that are not one field, being blank or holding spaces, and refuse ragged lines."""
        words = entries.words
        for entry in np.flatnonzero(n_fields != self.n_dimensions + 1).tolist():
            start = int(words.starts[entry])
            line = text[start : entries.numbers.ends[entry]]
            is_indented = start > 0 and text[start - 1] != ord("\n")
            if is_indented and n_fields[entry] == self.n_dimensions and _NUMBER.fullmatch(line.split()[0]):
                words.ends[entry] = start
                continue
            word, *numbers = line.rsplit(None, self.n_dimensions)
            if len(numbers) < self.n_dimensions or _count_last_numbers(word):
                count = _count_last_numbers(line)
                cause = f"is followed by {count:,} numbers, not {self.n_dimensions:,}; correct or remove the line"
                raise self.fault(entries, entry, cause)
            words.ends[entry] = start + len(word)  # This array is also where the numbers start.
