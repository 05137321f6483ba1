"""Other tools' strings, which are any bytes, as text and back.

A byte that is no part of a UTF-8 character is a stray. It becomes a private-use character of the last plane, so that a
model's names can always be stored and printed.
"""

import re

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.printing import text_of
from crftag.containers.strings import buffer, pack, take
from crftag.kernels.arrays import offsets_of
from crftag.kernels.text.interning import Strings

_TO_PRIVATE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}  # From what "surrogateescape" makes.
_TO_SURROGATE = {private: surrogate for surrogate, private in _TO_PRIVATE.items()}
_STRAY = re.compile(b"\xf4\x8f[\xba\xbb]")  # How the UTF-8 of those characters starts.


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape").translate(_TO_PRIVATE)


def as_bytes(text: str) -> bytes:
    return text.translate(_TO_SURROGATE).encode(errors="surrogateescape")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def has_strays(names: Alphabet) -> bool:
    return _STRAY.search(names.arrays()[0].data) is not None


def pack_bytes(items: list[bytes]) -> Strings:
    offsets = offsets_of(np.fromiter(map(len, items), np.int64, len(items))).astype(np.uint32)
    return Strings(buffer(b"".join(items)), offsets[:-1], offsets[1:])


def unpack_bytes(strings: Strings) -> list[bytes]:
    view = strings.data.data
    return [bytes(view[start:end]) for start, end in zip(strings.starts.tolist(), strings.ends.tolist())]


def texts_of(strings: Strings) -> Strings:
    """`as_text` of each string."""
    if is_utf8(text_of(strings, "\n").tobytes()):
        return strings
    distinct = Alphabet()
    numbers = distinct.add(strings)
    return take(pack(list(map(as_text, unpack_bytes(distinct.strings)))), numbers)


def bytes_of(names: Alphabet) -> Strings:
    """`as_bytes` of each name."""
    return pack_bytes(list(map(as_bytes, names.to_list()))) if has_strays(names) else names.strings
