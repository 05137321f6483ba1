"""What `crftag ner` prints: JSON Lines, marked text, columns or a page."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.containers.printing import decimals, integers, joined, json_strings, line_ends, text_of
from crftag.containers.strings import buffer, pack, take
from crftag.crf.model import Model
from crftag.kernels.arrays import Longs
from crftag.kernels.text.interning import Strings
from crftag.ner.finder import Finder, Found
from crftag.ner.passages import Passage, PassageText
from crftag.ner.tokenizer import END_OF_FILE

_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")
_UNSAFE_IN_JSON = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")  # More controls, and Unicode's line ends.
_CUT = b"\xff"  # Never part of UTF-8.
_COLOURS = (36, 33, 32, 35, 34, 31)  # ANSI. The page has as many.


@dataclass(frozen=True)
class EntityStyle:
    """How text is split, and what is printed."""

    output: str = "jsonl"
    split: str = "auto"
    min_confidence: float = 0.0
    headings: bool = False  # Show where each file starts.
    colour: bool = False


class Printed(NamedTuple):
    output: bytes
    n_bytes: int  # Of input.


def _for_terminal(text: bytes) -> bytes:
    """Text with plain line ends, and a replacement character for each control but tab."""
    for old, new in [(END_OF_FILE, ""), ("\ufeff", ""), ("\r\n", "\n"), ("\r", "\n"), ("\f", "\n")]:
        text = text.replace(old.encode(), new.encode())
    return _CONTROLS.sub("\ufffd".encode(), text)


def _for_page(text: bytes) -> bytes:
    return _for_terminal(text).replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b'"', b"&quot;")


def _encoded(name: str) -> bytes:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="backslashreplace")


def _shown(name: str, escape: Callable[[bytes], bytes]) -> str:
    return escape(_encoded(name)).decode()


def _marked(layout: PassageText, marks: list[tuple[Longs, Strings]], escape: Callable[[bytes], bytes]) -> bytes:
    """The escaped text, with each mark put in before its character. Marks at one place keep their order."""
    positions = np.concatenate([places for places, _ in marks])
    order = np.argsort(positions, kind="stable")
    text = escape(np.insert(layout.data[: layout.size], layout.in_bytes(positions[order]), _CUT[0]).tobytes())
    data = buffer(text)
    cuts = np.concatenate([[-1], np.flatnonzero(data == _CUT[0]), [len(text)]])
    stretches = Strings(data, (cuts[1:-1] + 1).astype(np.uint32), cuts[2:].astype(np.uint32))
    lengths = np.concatenate([strings.ends - strings.starts for _, strings in marks])
    ends = np.cumsum(lengths, dtype=np.uint32)
    inserted = Strings(buffer(b"".join(text_of(strings).tobytes() for _, strings in marks)), ends - lengths, ends)
    return text[: cuts[1]] + text_of(take(inserted, order), stretches).tobytes()


def _headings(passage: Passage, heading: Callable[[str], str]) -> tuple[Longs, Strings]:
    opening = [part for part in passage.parts if part.offset == 0]
    return np.array([part.start for part in opening], np.int64), pack([heading(part.name) for part in opening])


class EntityPrinter:
    """Turns a passage into its output, which goes between `head` and `tail`. Threads may share it."""

    def __init__(self, model: Model, style: EntityStyle) -> None:
        self._style, self._finder = style, Finder(model, style.split, style.min_confidence)
        self._types, self._labels = self._finder.scheme.types, pack([*model.labels, model.recipe.default_label])
        self._outside = model.recipe.default_label
        self._print = {"jsonl": self._lines, "text": self._text, "conll": self._columns, "html": self._page}[
            style.output
        ]
        self.head = self.tail = b""
        if style.output == "html":
            legend = " ".join(f"{start}>{end}" for start, end in zip(*self._tags()))
            page = (Path(__file__).parent / "page.html").read_text("utf-8")
            head, tail = page.split("{text}")
            self.head, self.tail = head.replace("{legend}", legend).encode(), tail.encode()

    def __call__(self, passage: Passage) -> Printed:
        layout = PassageText(passage)
        return Printed(self._print(passage, layout, self._finder.search(passage, layout)), passage.n_bytes)

    def _lines(self, passage: Passage, layout: PassageText, found: Found) -> bytes:
        parts, starts, lines = layout.locate(found.starts)
        names = pack([_encoded(json.dumps(part.name, ensure_ascii=False)).decode() for part in passage.parts])
        texts = layout.cut(found.starts, found.ends)
        members = {
            '{"file": ': take(names, parts),
            ', "start": ': integers(starts),
            ', "end": ': integers(starts + found.ends - found.starts),
            ', "line": ': integers(lines),
            ', "text": ': json_strings(texts),
            ', "label": ': take(json_strings(pack(self._types)), found.types),
            ', "confidence": ': decimals(found.confidences),
        }
        text = text_of(*(column for member in members.items() for column in member), "}\n").tobytes()
        if not any(_UNSAFE_IN_JSON.search(strings.data.data) for strings in (names, joined(texts))):
            return text
        return _UNSAFE_IN_JSON.sub(lambda c: b"\\u%04x" % ord(c[0].decode()), text)

    def _columns(self, passage: Passage, layout: PassageText, found: Found) -> bytes:
        starts, ends, sentence_starts, *_ = passage.sentences
        rows = joined(layout.cut(starts, ends), "\t", take(self._labels, found.labels), line_ends(sentence_starts))
        offsets = np.append(0, rows.ends)
        openings = [part.start for part in passage.parts if part.offset == 0 and self._style.headings]
        pieces = np.split(rows.data[: offsets[-1]], offsets[np.searchsorted(starts, openings)])
        return f"-DOCSTART-\t{self._outside}\n\n".encode().join(piece.tobytes() for piece in pieces)

    def _text(self, passage: Passage, layout: PassageText, found: Found) -> bytes:
        def styled(code: object) -> str:
            return f"\x1b[{code}m" * self._style.colour

        openers = [styled(f"1;{_COLOURS[k % len(_COLOURS)]}") + "[" for k in range(len(self._types))]
        closers = [f" {styled(22)}{_shown(name, _for_terminal)}]{styled(0)}" for name in self._types]
        marks = [(found.ends, take(pack(closers), found.types)), (found.starts, take(pack(openers), found.types))]
        if self._style.headings:
            marks.insert(1, _headings(passage, lambda name: f"==> {_shown(name, _for_terminal)} <==\n"))
        return _marked(layout, marks, _for_terminal)

    def _tags(self) -> tuple[list[str], list[str]]:
        """For each type, its opening tag without the `>`, and what closes it."""
        openers = [f'<mark class="c{k % len(_COLOURS)}"' for k in range(len(self._types))]
        return openers, [f"<small>{_shown(name, _for_page)}</small></mark>" for name in self._types]

    def _page(self, passage: Passage, layout: PassageText, found: Found) -> bytes:
        openers, closers = (take(pack(tags), found.types) for tags in self._tags())
        marks = [
            (found.ends, closers),
            _headings(passage, lambda name: f"<h2>{_shown(name, _for_page)}</h2>"),
            (found.starts, joined(openers, ' title="confidence ', decimals(found.confidences.round(3)), '">')),
        ]
        return _marked(layout, marks, _for_page)
