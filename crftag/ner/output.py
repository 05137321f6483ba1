"""What `crftag ner` prints: JSON Lines, CSV, marked text, columns or a page, each a passage at a time."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crftag.base.errors import InputError
from crftag.base.terminal import UNSAFE_IN_JSON, safe_json
from crftag.containers.printing import decimals, integers, joined, json_strings, line_ends, text_of
from crftag.containers.strings import buffer, pack, take, unpack
from crftag.crf.model import Model
from crftag.features.folding import LINE_ENDS, folded
from crftag.kernels.arrays import Longs
from crftag.kernels.text.interning import Strings
from crftag.ner.finder import Found
from crftag.ner.passages import Passage, PassageText
from crftag.ner.style import EntityStyle
from crftag.ner.tokenizer import END_OF_FILE

_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")  # In UTF-8; not tab or the line ends.
_TABS_AND_LINE_ENDS = re.compile("[\t\n\f\r\u2028\u2029]")
_REPLACEMENT = "\ufffd"
_CUT = 0xFF  # A byte that is never part of UTF-8.
_COLOURS = (36, 33, 32, 35, 34, 31, 96, 93, 92, 95)  # ANSI. The page has as many.
_BOLD, _NOT_BOLD, _RESET = 1, 22, 0  # ANSI.
_MEMBERS = ("start", "end", "line", "text", "label", "confidence")  # Of an entity, after those of its source.

Escape = Callable[[bytes], bytes]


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


def json_values(values: list[Any]) -> Strings:
    """Each of some names or ids as JSON. There may be one for each record, so the usual kinds have short cuts."""
    kinds = set(map(type, values))
    if kinds == {int}:
        return pack(list(map(str, values)))
    if kinds == {str}:
        with suppress(InputError):  # For a lone surrogate.
            return json_strings(pack(values))
    return pack([_valid(json.dumps(value, ensure_ascii=False)) for value in values])


def json_object(members: Mapping[str, Strings | str]) -> list[Strings | str]:
    """The pieces of a JSON object for each item."""
    pieces: list[Strings | str] = []
    for name, value in members.items():
        opening = ", " if pieces else "{"
        pieces += [f'{opening}"{name}": ', value]
    return [*pieces, "}"]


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


def _part_name(passage: Passage, part: int) -> str:
    """What a heading calls a part's document."""
    name = passage.parts[part].name
    if passage.records is None:
        return name
    lines, ids, fields, _ = passage.records
    names = [name, f"line {lines[part]}" if ids is None else f"id {ids[part]}"]
    return ", ".join([*names, fields[part]] if fields else names)


def _headings(passage: Passage, heading: Callable[[str], str]) -> _Marks:
    """A mark, made from its name, for each document that starts in this passage."""
    opening = [number for number, part in enumerate(passage.parts) if part.offset == 0]
    starts = np.array([passage.parts[number].start for number in opening], np.int64)
    return _Marks(starts, pack([heading(_part_name(passage, number)) for number in opening]))


def _source(passage: Passage, name: str, parts: Longs, spell: Callable[[list[Any]], Strings]) -> Strings:
    """The `file`, `id` or `field` of each of these parts, which ascend."""
    if name == "file":
        values = [part.name for part in passage.parts]
    else:
        assert passage.records is not None
        values = (passage.records.ids if name == "id" else passage.records.fields) or []
    is_new = np.diff(parts, prepend=-1) > 0
    return take(spell([values[part] for part in parts[is_new].tolist()]), np.cumsum(is_new) - 1)


class EntityPrinter:
    """Turns a passage into its output, which goes between `head` and `tail`. Threads may share it."""

    def __init__(self, model: Model, style: EntityStyle) -> None:
        self._style = style
        self.search = style.search(model)
        self._finder = self.search.finder
        self._types = self._finder.types
        self._outside = _shown(self._finder.scheme.outside)
        self._has_headings = style.headings or bool(style.text_fields) or style.least_sure is not None
        printers = {
            "jsonl": self._json_lines,
            "csv": self._rows,
            "text": self._text,
            "conll": self._columns,
            "html": self._page,
        }
        self._print = printers[style.output]
        self.head = b""
        self.tail = b""
        if style.output == "csv":
            self.head = (",".join([*style.sources, *_MEMBERS]) + "\n").encode()
        if style.output == "html":
            tags = compress(zip(*self._tags()), self.search.chosen)
            legend = " ".join(f"{opener}>{closer}" for opener, closer in tags)
            head, tail = (Path(__file__).parent / "page.html").read_text("utf-8").split("{text}")
            self.head = head.replace("{legend}", legend).encode()
            self.tail = tail.encode()

    def __call__(self, passage: Passage) -> Printed:
        text = PassageText(passage)
        return Printed(self._print(passage, text, self.search(passage, text)), passage.n_bytes)

    def _members(
        self,
        passage: Passage,
        text: PassageText,
        found: Found,
        mentions: Strings,
        spell: Callable[[list[Any]], Strings],
    ) -> dict[str, Strings]:
        """Each member of each entity. `spell` escapes users' values, as `mentions` already are."""
        parts, offsets, lines = text.locate(found.starts)
        if passage.records is not None:
            lines = np.array(passage.records.lines, np.int64)[parts]
        sources = {name: _source(passage, name, parts, spell) for name in self._style.sources}
        places = map(integers, (offsets, offsets + found.ends - found.starts, lines))
        labels = take(spell(list(self._types)), found.types)
        return sources | dict(zip(_MEMBERS, (*places, mentions, labels, decimals(found.confidences)), strict=True))

    def _json_lines(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        mentions = text.cut(found.starts, found.ends)
        members = self._members(passage, text, found, json_strings(mentions), json_values)
        lines = text_of(*json_object(members), "\n").tobytes()
        # Searching only what came from users is much quicker than searching all the output.
        from_users = [joined(mentions), *(members[name] for name in (*self._style.sources, "label"))]
        unsafe = any(UNSAFE_IN_JSON.search(strings.data[: strings.ends.max(initial=0)].data) for strings in from_users)
        return safe_json(lines) if unsafe else lines

    def _rows(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        from crftag.ner.cells import cells

        first, *others = self._members(
            passage, text, found, cells(unpack(text.cut(found.starts, found.ends))), cells
        ).values()
        return text_of(first, *(piece for column in others for piece in (",", column)), "\n").tobytes()

    def _columns(self, passage: Passage, text: PassageText, found: Found) -> bytes:
        """The only control characters in a token are those of a line end that broke it, and folding mends that."""
        sentences = passage.sentences
        words = folded(text.cut(sentences.starts, sentences.ends), only=LINE_ENDS)
        names, labels = self._finder.labelling(found, sentences.sentence_starts)
        shown = pack([*map(_shown, names), self._outside])  # The last is for -1.
        rows = joined(words, "\t", take(shown, labels), line_ends(sentences.sentence_starts))
        row_starts = np.append(0, rows.ends)
        output = rows.data[: row_starts[-1]]
        if not self._has_headings:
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
        if self._has_headings:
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
