"""The records of a JSON file, one at a time: JSON Lines, a list, or objects that each take several lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crftag.annotations.examples import Origin
from crftag.base import limits
from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.formats.source import CHUNK, Chunk, chunks_of, count_line_ends, opened

_GAP = re.compile(r"[\s,\ufeff]*")
_PAIR_START = re.compile(r'\[\s*"')  # spaCy's ["text", {...}] is one record. Any other list holds records.
_LINE_END = re.compile(r"[\r\n]")
_LOOKAHEAD = 1024  # Characters that show what comes next, even after deep indentation.
_BYTES_PER_CHARACTER = 20  # The memory that parsed JSON takes.


class _Scanner:
    """A place in a file's text, of which only the unread part is kept."""

    def __init__(self, chunks: Iterator[Chunk], name: str) -> None:
        self._chunks = chunks
        self._name = name
        self._decoder = json.JSONDecoder()
        self._text = ""
        self._at = 0
        self.line = 1

    def _read_more(self) -> bool:
        """Double the unread text, so that a long record is parsed only a few times. False at the end of the file."""
        pieces = [self._text[self._at :]]
        n_added = 0
        for chunk in self._chunks:
            pieces.append(chunk.text)
            n_added += len(chunk.text)
            if n_added > len(pieces[0]):
                break
        job = f"{self._name}: the record at line {self.line}"
        limits.require_memory(_BYTES_PER_CHARACTER * n_added, job, "split it into shorter texts")
        self._text = "".join(pieces)
        self._at = 0
        return n_added > 0

    def _move_to(self, end: int) -> None:
        self.line += count_line_ends(self._text[self._at : end])
        self._at = end

    def _gap_end(self) -> int:
        gap = _GAP.match(self._text, self._at)
        assert gap is not None
        return gap.end()

    def peek(self) -> str:
        """Move to the next record or bracket, and return its first character. That is empty at the end of the file."""
        while self._gap_end() + _LOOKAHEAD > len(self._text) and self._read_more():
            pass
        self._move_to(self._gap_end())
        return self._text[self._at : self._at + 1]

    def at_pair(self) -> bool:
        return _PAIR_START.match(self._text, self._at) is not None

    def skip_bracket(self) -> None:
        self._at += 1

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No string or number goes on past a line end, so more text can mend only a fault on the last line.
                line = self.line + count_line_ends(self._text[self._at : error.pos].rstrip())
                if _LINE_END.search(self._text, error.pos) or not self._read_more():
                    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
                    raise InputError(
                        f"is not valid JSON ({cause}); mend it or export again", self._name, line
                    ) from None
            except (RecursionError, ValueError):
                cause = "has JSON that is nested too deeply, or a number that is too long"
                raise InputError(f"{cause}; mend it or export again", self._name, self.line) from None
            else:
                self._move_to(end)
                return value


def read_values(path: StrPath, encoding: str, chunk_size: int = CHUNK) -> Iterator[tuple[Any, Origin]]:
    """Each record, with the line on which it starts."""
    with opened(path) as source:
        scanner = _Scanner(chunks_of(source, encoding, chunk_size), source.name)
        n_items = None  # Outside a list.
        while first := scanner.peek():
            if n_items is None and first == "[" and not scanner.at_pair():
                scanner.skip_bracket()
                n_items = 0
            elif n_items is not None and first == "]":
                scanner.skip_bracket()
                n_items = None
            elif first in "{[":
                if n_items is not None:
                    n_items += 1
                origin = Origin(source.name, scanner.line, n_items)
                yield scanner.value(), origin
            else:
                remedy = 'give a JSON export or a brat folder, or `format="conll"` for one token a line'
                raise InputError(f"is not a JSON record; {remedy}", source.name, scanner.line)
        if n_items is not None:
            raise InputError("ends before its list does, so it was cut short; export again", source.name, scanner.line)
