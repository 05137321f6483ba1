"""Model files as bytes."""

import zlib

from crftag.store import native


def encoded(model):
    return b"".join(native.encode(model))


def sealed(body):
    return bytes(body) + zlib.crc32(body).to_bytes(4, "little")
