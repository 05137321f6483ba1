"""The one form that every corpus is brought to: documents of raw text, with spans counted in characters."""

import gzip
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

PARAGRAPH_BREAK = "\n\n"
UNKNOWN = "?"
"""The type of a stretch whose labels are not known. It may hold entities or not, so it is neither learnt nor scored."""

_TREEBANK_SPELLINGS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "``": '"', "''": '"', "`": "'"}
_CLITIC = re.compile(r"(?i)s|t|d|m|re|ve|ll")
_JOINS_PREVIOUS = re.compile(r"(?i)[.,;:!?%)\]}”’'/]|\.\.\.|['’](s|d|m|re|ve|ll)|n['’]t")
_JOINS_NEXT = re.compile(r"[(\[{“‘£€#/]|[A-Z]{0,2}\$")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*$")


class Span(NamedTuple):
    start: int
    end: int
    type: str
    probability: float = 1.0  # Below 1 only where a model gave the span.

    def shifted(self, by: int) -> "Span":
        return self._replace(start=self.start + by, end=self.end + by)


class Document(NamedTuple):
    """Spans are in order and do not overlap. In a labelled document, text outside every span holds no entity."""

    text: str
    spans: tuple[Span, ...] = ()

    @property
    def key(self) -> str:
        """A hash of the text, under which a model's labels for it are saved."""
        return hashlib.blake2b(self.text.encode(), digest_size=6).hexdigest()


def files(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise SystemExit(f"{folder} has no {pattern}; give the folder that holds the corpora")
    return paths


def read(path: Path) -> str:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        return file.read()


def read_json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in read(path).split("\n") if line]


def spans_of(labels: list[str]) -> list[Span]:
    """Spans counted in words, from IOB1 or IOB2 labels."""
    spans: list[Span] = []
    for position, label in enumerate(labels):
        if label.startswith("I-") and spans and spans[-1].end == position and spans[-1].type == label[2:]:
            spans[-1] = spans[-1]._replace(end=position + 1)
        elif label != "O":
            spans.append(Span(position, position + 1, label[2:]))
    return spans


def outermost(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Spans in order. Of those that overlap, the first to start is kept, and then the longest."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.type)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return tuple(kept)


def from_text(text: str, words: list[str], spans: Iterable[Span]) -> Document:
    """A sentence from its text, the words that make it up, and spans counted in those words."""
    starts = []
    ends = [0]
    for word in words:
        starts.append(text.index(word, ends[-1]))
        ends.append(starts[-1] + len(word))
    return Document(text, tuple(span._replace(start=starts[span.start], end=ends[span.end]) for span in spans))


def _joints(words: list[str], split_hyphens: bool) -> set[int]:
    """The positions of the words that have no space before them."""
    joints = {0}
    open_quotes: set[str] = set()
    for at, word in enumerate(words):
        following = words[at + 1 :]
        is_apostrophe = word in ("'", "’") and following and _CLITIC.fullmatch(following[0])
        if is_apostrophe or (split_hyphens and word in ("-", "–")):
            joints |= {at, at + 1}
        elif word in open_quotes:
            open_quotes.remove(word)
            joints.add(at)
        elif word == '"' or (word == "'" and "'" in following):
            open_quotes.add(word)
            joints.add(at + 1)
        else:
            if _JOINS_PREVIOUS.fullmatch(word):
                joints.add(at)
            if _JOINS_NEXT.fullmatch(word):
                joints.add(at + 1)
    return joints


def from_words(words: list[str], spans: Iterable[Span] = (), *, split_hyphens: bool = False) -> Document:
    """A tokenised sentence, spaced as a person would type it. `split_hyphens` says that the corpus splits at them."""
    words = [_TREEBANK_SPELLINGS.get(word, word) for word in words]
    joints = _joints(words, split_hyphens)
    return from_text("".join(word if at in joints else " " + word for at, word in enumerate(words)), words, spans)


def from_sentences(sentences: Iterable[Document]) -> Document:
    """Sentences as running text. One with no final punctuation, such as a heading, ends its paragraph."""
    text = ""
    spans: list[Span] = []
    separator = ""
    for sentence in sentences:
        text += separator
        spans += [span.shifted(len(text)) for span in sentence.spans]
        text += sentence.text
        separator = " " if _SENTENCE_END.search(sentence.text) else PARAGRAPH_BREAK
    return Document(text, tuple(spans))


def from_paragraphs(paragraphs: Iterable[str]) -> Document:
    """An unlabelled document with its spacing tidied."""
    tidied = (" ".join(paragraph.split()) for paragraph in paragraphs)
    return Document(PARAGRAPH_BREAK.join(filter(None, tidied)))
