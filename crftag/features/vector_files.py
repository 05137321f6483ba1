"""Recognise files of word vectors, which people give as lexicons by mistake."""

import re

import numpy as np

HEAD_BYTES = 1 << 16
"""Enough of a file for a few vectors of any usual size."""

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_HEADER = re.compile(rb"[0-9]+ (?P<dimensions>[0-9]{1,5}) ?\r?\n")  # word2vec's: the words, then the dimensions.
_NUMBER = rb"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TEXT_VECTOR = re.compile(rb"\S+(?P<numbers>(?:[ \t]+%b){2,})" % _NUMBER)
_LARGEST_COORDINATE = 1e3  # Real ones are near 1. Letters, read as float32, are far larger.


def _starts_binary_vector(body: bytes, dimensions: int) -> bool:
    """Whether the first word is followed by a space and that many float32 coordinates."""
    coordinates = body.partition(b" ")[2][: 4 * dimensions]
    if len(coordinates) != 4 * dimensions or re.fullmatch(rb"[ -~\s]*", coordinates):
        return False
    return bool((np.abs(np.frombuffer(coordinates, "<f4")) < _LARGEST_COORDINATE).all())


def _holds_text_vectors(body: bytes) -> bool:
    """Whether most lines are a word and two or more numbers, in a form that classes do not take.

    Classes in layers may be numbers too, but those have no fraction, or else only tabs between them and no sign.
    """
    lines = [line.strip() for line in body.splitlines() if line.strip()]
    vectors = [found["numbers"] for line in lines if (found := _TEXT_VECTOR.fullmatch(line))]
    numbers = b"".join(vectors)
    return 2 * len(vectors) > len(lines) and b"." in numbers and (b" " in numbers or b"-" in numbers)


def holds_vectors(head: bytes) -> bool:
    """Whether a file that starts so is word2vec's text or binary format, GloVe's, or fastText's .vec or .bin."""
    if head.startswith(_FASTTEXT_MAGIC):
        return True
    header = _HEADER.match(head)
    if header is None:
        return _holds_text_vectors(head)
    body = head[header.end() :]
    return _holds_text_vectors(body) or _starts_binary_vector(body, int(header["dimensions"]))
