"""The table of model files. It lies in the lowest layer, since readers of data and writers of files must know a model.

To add a kind, write its module in `store/` and give it a line in `MODEL_FILES`. The table only names the functions,
and `store.files` imports one when it is needed.
"""

from typing import NamedTuple

from crftag.base.errors import InputError

CRFTAG_MAGIC = b"\x89crftag"
JAVA_MAGIC = b"\xac\xed\x00\x05"

# Java's tags for an object and its class, then the class's name after its length.
_MALLET_MAGIC = JAVA_MAGIC + b"sr\x00\x11cc.mallet.fst.CRF"


class ModelFile(NamedTuple):
    """A kind of model file. Its reader and writer are each "module:function", within `crftag.store`."""

    name: str  # As `Tagger.save` and `convert` take it.
    magic: bytes  # What every such file starts with. Kinds that share it share their reader too.
    reader: str  # Takes the file's bytes and returns a `Model`, made by `store.checked`.
    writer: str | None = None  # Takes a `Model` and returns the file's bytes in pieces, or raises ModelError.


NATIVE = ModelFile("crftag", CRFTAG_MAGIC, "native:decode", "native:encode")

MODEL_FILES = (
    NATIVE,
    ModelFile("mallet", _MALLET_MAGIC, "mallet.reader:decode", "mallet.writer:encode_2_0"),
    ModelFile("mallet-2.1", _MALLET_MAGIC, "mallet.reader:decode", "mallet.writer:encode_2_1"),
    ModelFile("crfsuite", b"lCRF", "crfsuite:decode", "crfsuite:encode"),
    ModelFile("wapiti", b"#mdl#", "wapiti:decode", "wapiti:encode"),
    ModelFile("crf++", b"d\0\0\0\0\0\0\0", "crfpp:decode"),  # It has no magic but its version, 100, and its type, 0.
    ModelFile("crf++", b"version: 100\ncost-factor:", "crfpp:decode_text"),
    ModelFile("crf++", b"version: 100\r\ncost-factor:", "crfpp:decode_text"),
)

WRITERS = {kind.name: kind.writer for kind in MODEL_FILES if kind.writer}
"""The writer of each kind that has one."""


def recognise(start: bytes) -> ModelFile | None:
    """The kind of model that starts with these bytes, if any does."""
    return next((kind for kind in MODEL_FILES if start.startswith(kind.magic)), None)


def check_not_model(start: bytes, name: str) -> None:
    """Refuse data that starts as a model does, whether `start` is raw or was recoded from Latin-1 to UTF-8."""

    def starts_with(magic: bytes) -> bool:
        return start.startswith((magic, magic.decode("latin-1").encode()))

    if any(starts_with(kind.magic) for kind in MODEL_FILES):
        raise InputError("is a model, not data; give it as `model_file`, and check that the two are not swapped", name)
    if starts_with(JAVA_MAGIC):
        raise InputError("holds Java objects, not text; give the text that they were made from", name)
