"""The file that holds a table of piece vectors: a header, then arrays of bytes that are used where they lie.

It holds no hash table. One is quick to build, and the file then outlasts any change to the hash function.
"""

import mmap
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.base.errors import ModelError
from crftag.kernels.arrays import Bytes, offsets_of

_MAGIC = b"crfpiece"
_HEADER = struct.Struct("<8s6I")  # Magic, then the size of each array in `PieceFile`.


class PieceFile(NamedTuple):
    """The parts of `wordpiece.Pieces`. Each text is its pieces end to end in UTF-8, and their lengths are in bytes."""

    head_text: Bytes
    head_lengths: Bytes
    tail_text: Bytes
    tail_lengths: Bytes
    traits: Bytes
    codes: Bytes  # Flat.


def encode(parts: PieceFile) -> bytes:
    return _HEADER.pack(_MAGIC, *map(len, parts)) + b"".join(part.tobytes() for part in parts)


def mapped(path: Path) -> PieceFile:
    """The arrays of a file, of which only the pages that are used get read."""
    damaged = ModelError("the table of piece vectors is missing or damaged; install crftag again", str(path))
    try:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        magic, *sizes = _HEADER.unpack_from(data)
    except (OSError, ValueError, struct.error):
        raise damaged from None
    if magic != _MAGIC or _HEADER.size + sum(sizes) != len(data):
        raise damaged
    body = np.frombuffer(data, np.uint8, offset=_HEADER.size)
    parts = PieceFile(*np.split(body, offsets_of(np.array(sizes))[1:-1]))
    if parts.head_lengths.sum() != len(parts.head_text) or parts.tail_lengths.sum() != len(parts.tail_text):
        raise damaged
    return parts
