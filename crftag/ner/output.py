"""What `crftag ner` prints: JSON Lines, marked text, columns or a page."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.base.terminal import UNSAFE_IN_JSON, safe_json
from crftag.containers.printing import decimals, integers, joined, json_strings, line_ends, text_of
from crftag.containers.strings import buffer, pack, take
from crftag.crf.model import Model
from crftag.features.folding import LINE_ENDS, folded
from crftag.kernels.arrays import Longs
from crftag.kernels.text.interning import Strings
from crftag.ner.finder import Finder, Found, check_search
from crftag.ner.names import OUTPUTS
from crftag.ner.passages import Passage, PassageText
from crftag.ner.tokenizer import END_OF_FILE
from crftag.prediction.pipeline import Pipeline

_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")  # In UTF-8; not tab or the line ends.
_TABS_AND_LINE_ENDS = re.compile("[\t\n\f\r\u2028\u2029]")
_REPLACEMENT = "\ufffd"
_CUT = 0xFF  # A byte that is never part of UTF-8.
_COLOURS = (36, 33, 32, 35, 34, 31, 96, 93, 92, 95)  # ANSI. The page has as many.
_BOLD, _NOT_BOLD, _RESET = 1, 22, 0  # ANSI.

Escape = Callable[[bytes], bytes]


@dataclass(frozen=True)
class EntityStyle:
    """How text is split, and what is printed."""

    output: str = "jsonl"  # One of names.OUTPUTS.
    split: str = "auto"  # One of names.SPLITS.
    min_confidence: float = 0.0
    headings: bool = False  # Show where each file starts.
    colour: bool = False
    types: str | None = None  # Those to print, with commas between them. None is all.


class Printed(NamedTuple):
    output: bytes
    n_bytes: int  # Of input.


class _Marks(NamedTuple):
    """Strings to put into a passage's text, each before the character at its position."""

    positions: Longs
    strings: Strings


def _for_terminal(text: bytes) -> bytes:
    """Text with plain line ends, and a replacement character for each control but tab."""
    for old, new in [(END_OF_FILE, ""), ("\ufeff", ""), ("\r\n", "\n"), ("\r", "\n"), ("\f", "\n")]:
        text = text.replace(old.encode(), new.encode())
    return _CONTROLS.sub(_REPLACEMENT.encode(), text)


def _for_page(text: bytes) -> bytes:
    return _for_terminal(text).replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b'"', b"&quot;")


def _valid(name: str) -> str:
    """A file's name need not be valid Unicode, and what is not is escaped."""
    return name.encode(errors="backslashreplace").decode()


def _shown(name: str, escape: Escape = _for_terminal) -> str:
    """A label or a file's name, escaped and kept to one field of one line."""
    return escape(_TABS_AND_LINE_ENDS.sub(_REPLACEMENT, _valid(name)).encode()).decode()


def _concatenated(groups: list[Strings]) -> Strings:
    lengths = np.concatenate([strings.ends - strings.starts for strings in groups])
    ends = np.cumsum(lengths, dtype=np.uint32)
    return Strings(buffer(b"".join(text_of(strings).tobytes() for strings in groups)), ends - lengths, ends)


def _marked(text: PassageText, marks: list[_Marks], escape: Escape) -> bytes:
    """The escaped text, with the marks put in as they are. Marks at one place keep their order.

    Escaping moves characters, so each place is held by a _CUT byte while the whole text is escaped at once.
    """
    positions = np.concatenate([group.positions for group in marks])
    order = np.argsort(positions, kind="stable")
    escaped = escape(np.insert(text.data[: text.size], text.in_bytes(positions[order]), _CUT).tobytes())
    data = buffer(escaped)
    cuts = np.append(np.flatnonzero(data == _CUT), len(escaped)).astype(np.uint32)
    after_each_mark = Strings(data, cuts[:-1] + np.uint32(1), cuts[1:])
    inserted = take(_concatenated([group.strings for group in marks]), order)
    return escaped[: cuts[0]] + text_of(inserted, after_each_mark).tobytes()


def _headings(passage: Passage, heading: Callable[[str], str]) -> _Marks:
    """A mark, made from its name, for each document that starts in this passage."""
    opening = [part for part in passage.parts if part.offset == 0]
    return _Marks(np.array([part.start for part in opening], np.int64), pack([heading(part.name) for part in opening]))


class EntityPrinter:
    """Turns a passage into its output, which goes between `head` and `tail`. Threads may share it."""

    def __init__(self, model: Model, style: EntityStyle) -> None:
        check_search(style.split, style.min_confidence)
        self._style = style
        self._finder = Finder(Pipeline(model))
        self._types = self._finder.types
        self._chosen = self._finder.chosen(style.types)
        self._outside = _shown(self._finder.scheme.outside)
        printers = dict(zip(OUTPUTS, (self._json_lines, self._text, self._columns, self._page), strict=True))
        self._print = printers[style.output]
        self.head = b""
        self.tail = b""
        if style.output == "html":
            legend = " ".join(f"{opener}>{closer}" for opener, closer in compress(zip(*self._tags()), self._chosen))
            head, tail = (Path(__file__).parent / "page.html").read_text("utf-8").split("{text}")
            self.head = head.replace("{legend}", legend).encode()
            self.tail = tail.encode()

    def __call__(self, passage: Passage) -> Printed:
        text = PassageText(passage)
        found = self._finder.search(passage, text, self._style.min_confidence, self._chosen)
        return Printed(self._print(passage, text, found), passage.n_bytes)

    def _json_lines(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        located = text.locate(found.starts)
        names = pack([_valid(json.dumps(part.name, ensure_ascii=False)) for part in passage.parts])
        types = pack(self._types)
        mentions = text.cut(found.starts, found.ends)
        members = {
            '{"file": ': take(names, located.parts),
            ', "start": ': integers(located.offsets),
            ', "end": ': integers(located.offsets + found.ends - found.starts),
            ', "line": ': integers(located.lines),
            ', "text": ': json_strings(mentions),
            ', "label": ': take(json_strings(types), found.types),
            ', "confidence": ': decimals(found.confidences),
        }
        lines = text_of(*(column for member in members.items() for column in member), "}\n").tobytes()
        # Searching only what came from users is much quicker than searching all the output.
        unsafe = any(UNSAFE_IN_JSON.search(strings.data.data) for strings in (names, types, joined(mentions)))
        return safe_json(lines) if unsafe else lines

    def _columns(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        """The only control characters in a token are those of a line end that broke it, and folding mends that."""
        sentences = passage.sentences
        words = folded(text.cut(sentences.starts, sentences.ends), only=LINE_ENDS)
        names, labels = self._finder.labelling(found, sentences.sentence_starts)
        shown = pack([*map(_shown, names), self._outside])  # The last is for -1.
        rows = joined(words, "\t", take(shown, labels), line_ends(sentences.sentence_starts))
        row_starts = np.append(0, rows.ends)
        output = rows.data[: row_starts[-1]]
        if not self._style.headings:
            return output.tobytes()
        document_starts = [part.start for part in passage.parts if part.offset == 0]
        documents = np.split(output, row_starts[np.searchsorted(sentences.starts, document_starts)])
        return f"-DOCSTART-\t{self._outside}\n\n".encode().join(document.tobytes() for document in documents)

    def _ansi(self, *codes: int) -> str:
        return f"\x1b[{';'.join(map(str, codes))}m" if self._style.colour else ""

    def _text(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        openers = [self._ansi(_BOLD, _COLOURS[k % len(_COLOURS)]) + "[" for k in range(len(self._types))]
        closers = [f" {self._ansi(_NOT_BOLD)}{_shown(name)}]{self._ansi(_RESET)}" for name in self._types]
        marks = [_Marks(found.ends, take(pack(closers), found.types))]
        if self._style.headings:
            marks.append(_headings(passage, lambda name: f"==> {_shown(name)} <==\n"))
        marks.append(_Marks(found.starts, take(pack(openers), found.types)))
        return _marked(text, marks, _for_terminal)

    def _tags(self) -> tuple[list[str], list[str]]:
        """For each type, its opening tag without the `>`, and what closes it."""
        openers = [f'<mark class="c{k % len(_COLOURS)}"' for k in range(len(self._types))]
        closers = [f"<small>{_shown(name, _for_page)}</small></mark>" for name in self._types]
        return openers, closers

    def _page(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        openers, closers = (take(pack(tags), found.types) for tags in self._tags())
        confidences = decimals(found.confidences.round(3))
        marks = [
            _Marks(found.ends, closers),
            _headings(passage, lambda name: f"<h2>{_shown(name, _for_page)}</h2>"),
            _Marks(found.starts, joined(openers, ' title="confidence ', confidences, '">')),
        ]
        return _marked(text, marks, _for_page)
