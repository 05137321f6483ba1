"""Load and save every kind of model file that `base.model_files` lists."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from crftag.base.errors import CrftagError, ModelError, OptionError
from crftag.base.files import StrPath, check_target, file_name, replacing
from crftag.base.model_files import JAVA_MAGIC, NATIVE, WRITERS, ModelFile, recognise
from crftag.base.output_kinds import MODEL, START_BYTES
from crftag.crf.model import Model
from crftag.store.checked import Impossible

_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
ENGLISH = "english"
"""As a model's path, the bundled model, unless a file has that name."""
BUNDLED = Path(__file__).parents[1] / "models" / f"{ENGLISH}.crf"


def _imported(place: str) -> Any:
    """The reader or writer that the table names."""
    module, function = place.split(":")
    return getattr(import_module(f"crftag.store.{module}"), function)


def _not_a_model(start: bytes) -> ModelError:
    if start.startswith(JAVA_MAGIC):
        from crftag.store.mallet.reader import not_a_crf

        return not_a_crf(start)
    if start.startswith(_PICKLE_STARTS):
        remedy = "if it holds a sklearn-crfsuite CRF that you trust, load it and copy the file at its modelfile.name"
        return ModelError(f"is a Python pickle, which can run code, so crftag never loads one; {remedy}")
    return ModelError("is not a model file; check that the model and the data are not swapped")


def _kind_of(start: bytes) -> ModelFile:
    kind = recognise(start)
    if kind is None:
        raise _not_a_model(start[:START_BYTES])
    return kind


def _read(name: str) -> bytes:
    """A model file's bytes. Any other file is refused before the rest of it is read."""
    with open(name, "rb", buffering=0) as file:
        start = b""
        while len(start) < START_BYTES and (more := file.read(START_BYTES - len(start))):
            start += more
        _kind_of(start)
        if not file.seekable():
            return start + file.read()
        file.seek(0)  # Reading the start again is cheaper than copying the whole to join the two.
        return file.read()


def decode_model(data: bytes) -> Model:
    """The model in the bytes of a file of any kind."""
    try:
        model: Model = _imported(_kind_of(data).reader)(data)
    except Impossible as error:
        raise ModelError(f"the model is damaged ({error}); copy or train it again") from None
    return model


def load_with_format(path: StrPath) -> tuple[Model, str]:
    """The model in a file, and the name of the file's kind."""
    name = file_name(path)
    if name == ENGLISH and not os.path.isfile(name):
        name = file_name(BUNDLED)
    try:
        data = _read(name)
        model = decode_model(data)
    except OSError as error:
        raise ModelError(f"cannot read the model ({error.strerror}); check the path", name) from None
    except CrftagError as error:
        error.file = name
        raise
    if recognise(data) is NATIVE:
        return model, NATIVE.name
    return model, model.origin["read_from"]  # Only the reader can tell apart kinds that share their magic.


def load_model(path: StrPath) -> Model:
    """The model in a file. The file is read once and closed, so it may be replaced while the model is in use."""
    return load_with_format(path)[0]


def save_model(model: Model, path: StrPath, format: str = NATIVE.name) -> None:
    """Write a model as the kind of file that `format` names.

    Only an empty file or another model is replaced, and it stays until the new file is whole. Raises OutputError
    for any other file, and ModelError, with the reason, if the format cannot represent the model.
    """
    name = file_name(path)
    if not isinstance(format, str) or format not in WRITERS:
        raise OptionError(f"`format` must be one of {', '.join(WRITERS)}, not {format!r}")
    check_target(name, MODEL)  # Before the writer does its work, or warns about a file that is never written.
    pieces = _imported(WRITERS[format])(model)
    with replacing(name, MODEL) as file:
        file.writelines(pieces)
