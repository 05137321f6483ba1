"""Files, folders and stdin as streams of decoded text."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.formats.source import (
    STDIN,
    check_no_leading_nul,
    count_line_ends,
    display_name,
    opened,
    text_codec,
    undecodable,
)

CHUNK = 1 << 18

Report = Callable[[InputError], None]
"""Hears of each file that is skipped."""


class Chunk(NamedTuple):
    text: str
    n_bytes: int = 0  # Of the file.
    urgent: bool = False  # From a pipe, whose writer may be waiting for the answer.


class Document(NamedTuple):
    name: str
    chunks: Iterable[Chunk]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    return len(parts) >= len(pattern) and all(map(fnmatchcase, parts[-len(pattern) :], pattern))


def _walk(folder: str, pattern: list[str], above: tuple[str, ...], report: Report) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        report(InputError(f"cannot read ({error.strerror}); check the folder's permissions", folder))
        return
    for entry in entries:
        name = entry.name.lower()
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, pattern, (*above, name), report)
        # Pipes and devices could block for ever. A dangling link is listed, so that it is reported.
        elif _matches([*above, name], pattern) and (os.path.isfile(entry) or not os.path.exists(entry)):
            yield entry.path


def find_files(paths: Iterable[StrPath], glob: str, report: Report) -> list[str]:
    """The paths, with each folder replaced by the files under it that match `glob` in any case, in order of name."""
    pattern = [part for part in glob.lower().split("/") if part != "**"] or ["*"]
    files = []
    for path in (os.fspath(path) for path in paths):
        if path == STDIN or not os.path.isdir(path):
            files.append(path)
        elif found := list(_walk(path, pattern, (), report)):
            files += found
        else:
            report(InputError(f"has no file that matches {glob!r}; give another pattern with --glob", path))
    return files


def _chunks(path: StrPath, encoding: str, chunk_size: int) -> Iterator[Chunk]:
    codec, name = text_codec(encoding), display_name(path)
    decoder, line, last = codec.incrementaldecoder(), 1, ""
    with opened(path) as file:
        urgent = not file.seekable()
        while True:
            raw = file.read(chunk_size)
            try:
                text = decoder.decode(raw, final=not raw)
                if not text.isascii():
                    text.encode()  # Some codecs let lone surrogates through.
            except UnicodeError as error:
                raise undecodable(error, name, line, codec.name) from None
            if not last:
                check_no_leading_nul(text, name)
            if not (raw or text):
                return
            yield Chunk(text, len(raw), urgent)
            line += count_line_ends(text) - (last == "\r" and text.startswith("\n"))
            last = text[-1:] or last


def read_documents(paths: Iterable[StrPath], encoding: str = "utf-8", chunk_size: int = CHUNK) -> Iterator[Document]:
    """Each file's text, with its line ends as they are. A file is opened when its chunks are drawn."""
    text_codec(encoding)
    return (Document(display_name(path), _chunks(path, encoding, chunk_size)) for path in paths)
