"""Read the entries of a lexicon's file. docs/features.md gives the forms."""

import os
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from crftag.base.errors import InputError, LimitError, warn
from crftag.base.files import StrPath
from crftag.features.vector_files import HEAD_BYTES, holds_vectors
from crftag.formats.source import display_name, opened, read_text
from crftag.kernels.text.matching import PHRASE_WORDS

Phrase = tuple[str, ...]
_Lines = dict[int, list[str]]  # The tab-separated fields of each line, by its number.

MOST_LAYERS = 16

_BROWN_PREFIXES = (4, 6, 10, 20)  # Lengths of a word's path among Brown clusters, as in Ratinov and Roth (2009).
_STRAY_CLASS = re.compile(r"\S( +([0-9]+|[A-Z][-A-Z_]{2,})|[,;][-\w]+)$")  # `cat 12`, `Lima LOC` or `Lima,city`.
_QUOTED = re.compile(r'".*"')


class Entry(NamedTuple):
    phrase: Phrase
    classes: list[str]  # One for each layer; empty if the line names none.


def _refuse_vectors(head: bytes, name: str) -> None:
    if holds_vectors(head):
        raise InputError(
            "holds word vectors, but `lexicon` takes words and their classes; train with it as `vectors`",
            name,
        )


def _text(path: StrPath, encoding: str) -> str:
    name = display_name(path)
    if os.path.isfile(path):  # Vectors may be binary, or gigabytes long. A pipe can be read only once.
        with opened(path) as file:
            _refuse_vectors(file.read(HEAD_BYTES), name)
    text = read_text(path, encoding)
    _refuse_vectors(text[:HEAD_BYTES].lstrip("\ufeff").encode(), name)
    return unicodedata.normalize("NFC", text)


def _lines(text: str, name: str) -> _Lines:
    """The lines that are neither blank nor comments."""
    lines: _Lines = {}
    late_comments = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw.lstrip("\ufeff").rstrip(" \t")
        if line.startswith("# ") and "\t" not in line:
            if lines:
                late_comments.append(number)
        elif line:
            lines[number] = line.split("\t")
    # A comment at the top is a heading. Among phrases that have no tab either, it may have been meant as one of them.
    if late_comments and any(len(fields) == 1 for fields in lines.values()):
        message = (
            f"starts with '# ', so it is skipped as a comment ({len(late_comments):,} in all among the entries);"
            " if it is a phrase, add a tab and its class"
        )
        warn(InputError(message, name, late_comments[0]))
    return lines


def _unquoted(lines: _Lines) -> _Lines:
    """Without the quotes that a spreadsheet or R puts around every text field, if they are there."""
    if not all(_QUOTED.fullmatch(fields[0]) for fields in lines.values()):
        return lines
    plain = {
        number: [field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field for field in fields]
        for number, fields in lines.items()
    }
    return {number: fields for number, fields in plain.items() if any(fields)}


def _is_brown(fields: list[str]) -> bool:
    """Whether a line is `bits<TAB>word<TAB>count`."""
    return len(fields) == 3 and bool(fields[0]) and not fields[0].strip("01") and fields[2].isdigit()


def _as_phrases_and_classes(lines: _Lines, name: str) -> _Lines:
    """The lines with the phrase first, whichever form the file has."""
    not_brown = [number for number, fields in lines.items() if not _is_brown(fields)]
    if not not_brown:
        return {number: [word, *(bits[:size] for size in _BROWN_PREFIXES)] for number, (bits, word, _) in lines.items()}
    if 2 * len(not_brown) < len(lines):
        problem = "is not 'bits<TAB>word<TAB>count', as the file's other Brown clusters are; mend or remove it"
        raise InputError(problem, name, not_brown[0])
    if len(lines) > 1 and all(len(fields) == 1 and _STRAY_CLASS.search(fields[0]) for fields in lines.values()):
        raise InputError("every line seems to end with a class, but has no tab; write 'phrase<TAB>class'", name)
    return lines


def read_entries(path: StrPath, encoding: str) -> Iterator[Entry]:
    """An entry for each line of `phrase`, or of `phrase<TAB>class` with any further classes. There is at least one."""
    name = display_name(path)
    lines = _as_phrases_and_classes(_unquoted(_lines(_text(path, encoding), name)), name)
    if not lines:
        raise InputError("has no entries; write one word or phrase a line", name)
    for number, (phrase, *classes) in lines.items():
        words = tuple(word for word in phrase.split(" ") if word)
        if not words:
            raise InputError("has no phrase before its tab; write 'phrase<TAB>class', or remove the line", name, number)
        if len(words) > PHRASE_WORDS or len(classes) > MOST_LAYERS:
            limit = f"more than {PHRASE_WORDS} words or {MOST_LAYERS} classes"
            raise LimitError(f"an entry has {limit}; write one 'phrase<TAB>class' a line", name, number)
        classes = ["_".join(class_name.split()) for class_name in classes]
        yield Entry(words, classes)
        pieces = tuple(phrase.split())  # A no-break space may lie within a token, or between two.
        if pieces != words and 0 < len(pieces) <= PHRASE_WORDS:
            yield Entry(pieces, classes)
