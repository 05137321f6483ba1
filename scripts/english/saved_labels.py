"""Files of a model's labels, which hold none of the text.

A line is a document: its key, then a tab before each span. A span is four fields with spaces between them: the
characters since the end of the span before, its length, its type, and its probability in percent. A file whose name
ends in .xz is compressed.
"""

import lzma
from collections.abc import Callable, Iterable
from pathlib import Path

from documents import Document, Span


def _line(key: str, spans: Iterable[Span]) -> str:
    fields = [key]
    end = 0
    for span in spans:
        fields.append(f"{span.start - end} {span.end - span.start} {span.type} {round(100 * span.probability)}")
        end = span.end
    return "\t".join(fields) + "\n"


def _spans(fields: list[str]) -> tuple[Span, ...]:
    spans = []
    end = 0
    for gap, length, type_, percent in map(str.split, fields):
        start = end + int(gap)
        end = start + int(length)
        spans.append(Span(start, end, type_, int(percent) / 100))
    return tuple(spans)


def load_labels(path: Path) -> dict[str, tuple[Span, ...]]:
    """Spans by the key of their document. A last line that is still being written is left out."""
    opener = lzma.open if path.suffix == ".xz" else open
    with opener(path, "rt", encoding="ascii") as file:
        lines = [line.removesuffix("\n").split("\t") for line in file if line.endswith("\n")]
    return {key: _spans(fields) for key, *fields in lines}


def pack_labels(source: Path, packed: Path) -> None:
    text = "".join(_line(key, spans) for key, spans in load_labels(source).items())
    packed.write_bytes(lzma.compress(text.encode("ascii")))


def add_labels(path: Path, documents: Iterable[Document], find: Callable[[str], Iterable[Span]]) -> None:
    """Label the documents that the file lacks. Each is saved at once, so the work can be stopped and taken up again."""
    with path.open("a+b", buffering=0) as file:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)
        done = set(load_labels(path))
        for document in documents:
            if document.key not in done:
                file.write(_line(document.key, find(document.text)).encode("ascii"))
                done.add(document.key)
