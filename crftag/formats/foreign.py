"""Say what a file is, where its start shows for certain that it is not the text that a reader expects."""

import json
import os
import re

from crftag.base.errors import InputError
from crftag.base.model_files import check_not_model

_SIGNATURES = {
    b"\x1f\x8b": "is compressed; give it a name that ends in .gz, or unzip it",
    b"PK\x03\x04": "is a ZIP archive, as .docx and .xlsx files are; unpack it, or save it as plain text or CSV",
    b"\xd0\xcf\x11\xe0\xa1\xb1": "is an old Word or Excel file; save it as plain text or CSV",
    b"%PDF-": "is a PDF file; extract its text first, as pdftotext does",
    b"{\\rtf1": "is an RTF document; save it as plain text",
    b"PAR1\x15": "is a Parquet table; save it as CSV",
    b"BZh91AY&SY": "is compressed with bzip2; unpack it",
    b"\xfd7zXZ\x00": "is compressed with xz; unpack it",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard; unpack it",
}
_LONGEST_SIGNATURE = 256  # With room for those of models.
_JSON_START = re.compile(r'[\ufeff\s]*(\[\s*)?\{\s*(?=")')
_PAIR_START = re.compile(
    r'[\ufeff\s]*(\[\s*){1,2}"([^"\\]|\\.)*+"\s*,\s*\{\s*"entities"\s*:'
)  # spaCy's training pairs.


def check_not_binary(data: bytes | memoryview, name: str) -> None:
    """Refuse a file whose first bytes are those of a model, an archive or a document."""
    start = bytes(data[:_LONGEST_SIGNATURE])
    check_not_model(start, name)
    for signature, cause in _SIGNATURES.items():
        if start.startswith(signature):
            raise InputError(cause, name)


def is_brat(path: str) -> bool:
    """Whether labelled data at this path can only be brat's: a folder, or a file of annotations."""
    return os.path.isdir(path) or path.lower().endswith((".ann", ".ann.gz"))


def is_json(start: str) -> bool:
    """Whether some text opens as JSON records do: with an object, or a list of them, and its first key."""
    if _PAIR_START.match(start):
        return True
    if not (opening := _JSON_START.match(start)):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(start, opening.end())
    except ValueError:
        return False
    return start[end:].lstrip().startswith(":")
