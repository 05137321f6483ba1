"""Files of raw text, as streams of decoded chunks."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crftag.base.errors import InputError, OptionError
from crftag.base.files import StrPath
from crftag.formats.foreign import is_json
from crftag.formats.source import CHUNK, Chunk, chunks_of, display_name, opened, text_codec

_RECORD_GLOBS = ("*.jsonl", "*.ndjson", "*.csv", "*.tsv")


class Document(NamedTuple):
    name: str
    chunks: Iterable[Chunk]


def field_names(text_field: str | Iterable[str] | None) -> tuple[str, ...]:
    """The distinct fields that an argument names."""
    if text_field is None:
        return ()
    names = list(text_field) if isinstance(text_field, Iterable) and not isinstance(text_field, str) else [text_field]
    if not all(isinstance(name, str) for name in names):
        raise OptionError(f"`text_field` must be a field's name, or a list of them, not {text_field!r}")
    return tuple(dict.fromkeys(names))


def globs_for(paths: Sequence[str], globs: Sequence[str], are_records: bool) -> Sequence[str]:
    """The patterns by which files are found in any folders among the paths. None means those of plain text."""
    return _RECORD_GLOBS if are_records and not globs and any(map(os.path.isdir, paths)) else globs


def _chunks(path: StrPath, encoding: str, chunk_size: int) -> Iterator[Chunk]:
    with opened(path) as source:
        for number, chunk in enumerate(chunks_of(source, encoding, chunk_size)):
            if number == 0 and is_json(chunk.text):
                cause = "is JSON, whose keys and escapes would be read as text"
                raise InputError(f"{cause}; name the key that holds the text with `text_field`", source.name)
            yield chunk


def read_documents(paths: Iterable[StrPath], encoding: str = "utf-8", chunk_size: int = CHUNK) -> Iterator[Document]:
    """Each file's text, with its line ends as they are. A file is opened when its chunks are drawn."""
    text_codec(encoding)  # Refuses an unknown one before any file is opened.
    return (Document(display_name(path), _chunks(path, encoding, chunk_size)) for path in paths)
