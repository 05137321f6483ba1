"""Load and save model files."""

import os

from crftag.errors import CrftagError, ModelError
from crftag.files import StrPath, replacing
from crftag.model import Model
from crftag.store import native


def load_model(path: StrPath) -> Model:
    """The model in a file. The file is read once and closed, so it may be replaced while the model is in use."""
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(len(native.MAGIC))
            if start != native.MAGIC:
                raise ModelError("is not a model file; check that the model and the data are not swapped")
            if file.seekable():
                file.seek(0)
                start = b""
            return native.decode(start + file.read())
    except OSError as error:
        raise ModelError(f"cannot read the model ({error.strerror}); check the path", os.fspath(path)) from None
    except CrftagError as error:
        error.file = os.fspath(path)
        raise


def save_model(model: Model, path: StrPath) -> None:
    """Write a model. Whatever was at `path` stays until the new file is whole."""
    with replacing(path) as file:
        file.writelines(native.encode(model))
