"""brat's standoff format, where NAME.ann holds the spans of NAME.txt: https://brat.nlplab.org/standoff.html."""

import os
import re
from collections.abc import Iterator

from crftag.annotations.examples import Event, Events, Mark, MarkedText, Origin
from crftag.base.errors import InputError
from crftag.formats.folders import find_files
from crftag.formats.foreign import is_brat
from crftag.formats.source import read_text

_ENTITY = re.compile(
    r"T\S*\s+(?P<type>\S+) +(?P<offsets>\d{1,15} \d{1,15}(?:; ?\d{1,15} \d{1,15})*)(?:\s(?P<text>.*))?"
)
_OTHER = re.compile(r"([REAMN]\S*\d|#\S*|\*)\s")  # A relation, event, attribute, normalisation, note or equivalence.
_FILE_NAME = re.compile(r"(?P<stem>.*)\.(?P<kind>ann|txt)(\.gz)?", re.IGNORECASE | re.DOTALL)


def _marks(path: str, encoding: str, events: Events) -> Iterator[Mark]:
    for number, line in enumerate(re.split(r"\r\n|\r|\n", read_text(path, encoding)), 1):
        line = line.lstrip("\ufeff \t")
        origin = Origin(path, number)
        if entity := _ENTITY.fullmatch(line):
            fragments = [(int(start), int(end)) for start, end in map(str.split, entity["offsets"].split(";"))]
            yield Mark(fragments, entity["type"], (entity["text"] or "").strip() or None, origin)
        elif _OTHER.match(line):
            events.add(Event.NOT_A_SPAN, origin)
        elif line.strip():
            raise origin.error("is not a brat annotation; write an ID, a tab, 'TYPE START END', a tab and the text")


def _files(path: str) -> list[str]:
    """The texts and annotations under a folder, or one file of annotations and its text."""
    if not os.path.isdir(path):
        stem = path[: path.lower().rindex(".ann")]
        return [path, *filter(os.path.exists, [f"{stem}.txt", f"{stem}.txt.gz"])]
    faults: list[InputError] = []
    files = find_files([path], ["*.ann", "*.txt"], faults.append).files
    if not any(map(is_brat, files)):
        raise InputError("is a folder with none of brat's .ann files; name the files in it", path)
    if faults:
        raise faults[0]
    return [file for file in files if not os.path.basename(file).startswith("._")]  # Metadata from a Mac's archive.


def read_brat(path: str, encoding: str, events: Events) -> Iterator[MarkedText]:
    """The documents under a folder, in order of name, or the one that an .ann file annotates."""
    documents: dict[str, dict[str, str]] = {}
    for file in _files(path):
        name = _FILE_NAME.fullmatch(file)
        assert name is not None
        if documents.setdefault(name["stem"], {}).setdefault(name["kind"].lower(), file) != file:
            raise InputError("is there twice, under two endings; remove one", file)
    for files in documents.values():
        if "ann" not in files:
            events.add(Event.UNANNOTATED, Origin(files["txt"]))
            continue
        marks = list(_marks(files["ann"], encoding, events))
        if "txt" not in files:
            raise InputError("has no text; put the .txt file of the same name beside it", files["ann"])
        yield MarkedText(read_text(files["txt"], encoding), marks, Origin(files["txt"]))
