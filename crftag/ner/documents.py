"""Files of raw text, as streams of decoded chunks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crftag.base.errors import InputError
from crftag.base.files import StrPath
from crftag.formats.foreign import is_json
from crftag.formats.source import CHUNK, Chunk, chunks_of, display_name, opened, text_codec


class Document(NamedTuple):
    name: str
    chunks: Iterable[Chunk]


def _chunks(path: StrPath, encoding: str, chunk_size: int) -> Iterator[Chunk]:
    with opened(path) as source:
        for number, chunk in enumerate(chunks_of(source, encoding, chunk_size)):
            if number == 0 and is_json(chunk.text):
                cause = "is JSON, whose keys and escapes would be read as text"
                raise InputError(f"{cause}; take the text out first, as 'jq -r .text' does", source.name)
            yield chunk


def read_documents(paths: Iterable[StrPath], encoding: str = "utf-8", chunk_size: int = CHUNK) -> Iterator[Document]:
    """Each file's text, with its line ends as they are. A file is opened when its chunks are drawn."""
    text_codec(encoding)  # Refuses an unknown one before any file is opened.
    return (Document(display_name(path), _chunks(path, encoding, chunk_size)) for path in paths)
