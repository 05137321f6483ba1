"""The kinds of file that crftag writes, and how each is known by its content. A file's name says nothing."""

import json
import re
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from crftag.base.model_files import recognise

START_BYTES = 4096
"""Enough of a file to tell most kinds apart."""

_GZIP_MAGIC = b"\x1f\x8b"
_MOST_READ = 1 << 26  # Far more than any training report, or than the comments above a network.
_REPORT_KEYS = {"objective", "iterations", "weights", "seconds", "history"}
_REPORT_HEAD = re.compile(rb"<!doctype html>.*default-src 'none'.*</style>\s*<title>Evaluation of ", re.DOTALL)
_NETWORK_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#[^\r\n]*+)*+(?:MARKOV|BAYES)(?:(?:\s|#[^\r\n]*+)++\d++){2}\s")


class OutputKind(NamedTuple):
    noun: str  # With its article, for messages.
    holds: Callable[[BinaryIO], bool]  # Whether a file, open at its start, is of this kind.


def _is_model(file: BinaryIO) -> bool:
    return recognise(file.read(START_BYTES)) is not None


def _is_training_report(file: BinaryIO) -> bool:
    if file.read(1) != b"{":
        return False
    try:
        return _REPORT_KEYS.issubset(json.loads(b"{" + file.read(_MOST_READ)))
    except (ValueError, RecursionError):
        return False


def _is_html_report(file: BinaryIO) -> bool:
    return _REPORT_HEAD.match(file.read(2 * START_BYTES)) is not None  # The title follows the style sheet.


def _is_network(file: BinaryIO) -> bool:
    start = file.read(_MOST_READ)
    if start.startswith(_GZIP_MAGIC):
        import zlib

        try:
            start = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS).decompress(start, _MOST_READ)  # 16 selects gzip.
        except zlib.error:
            return False
    return _NETWORK_START.match(start) is not None


def _is_viterbi_output(file: BinaryIO) -> bool:
    return re.match(rb"Viterbi path for \w+ instance #0", file.read(START_BYTES)) is not None


def _is_text(file: BinaryIO) -> bool:
    """What `crf_test` and `wapiti label` write cannot be told from other data."""
    start = file.read(START_BYTES)
    return recognise(start) is None and b"\0" not in start


MODEL = OutputKind("a model", _is_model)
TRAINING_REPORT = OutputKind("a training report", _is_training_report)
HTML_REPORT = OutputKind("an HTML report of crftag's", _is_html_report)
NETWORK = OutputKind("a UAI network", _is_network)
LABELLED_TEXT = OutputKind("text", _is_text)
VITERBI_OUTPUT = OutputKind("a list of Viterbi paths", _is_viterbi_output)
