"""Load and save model files: crftag's own, and those of Mallet's SimpleTagger."""

import os

from crftag.base.errors import CrftagError, ModelError, OptionError
from crftag.base.files import StrPath, replacing
from crftag.crf.model import Model
from crftag.store import native

FORMATS = ("crftag", "mallet", "mallet-2.1")

_JAVA = b"\xac\xed\x00\x05"
_START = 128  # Enough bytes to refuse a foreign file before the rest is read.


def load_with_format(path: StrPath) -> tuple[Model, str]:
    """The model in a file, and which of `FORMATS` the file has."""
    try:
        with open(path, "rb", buffering=0) as file:
            start = b""
            while len(start) < _START and (more := file.read(_START - len(start))):
                start += more
            if is_java := start.startswith(_JAVA):
                from crftag.store.mallet import reader as mallet_reader

                mallet_reader.check_start(start)
            elif not start.startswith(native.MAGIC):
                raise ModelError("is not a model file; check that the model and the data are not swapped")
            if file.seekable():
                file.seek(0)
                start = b""
            data = start + file.read()
        if not is_java:
            return native.decode(data), "crftag"
        model = mallet_reader.decode(data)
        return model, model.origin["read_from"]
    except OSError as error:
        raise ModelError(f"cannot read the model ({error.strerror}); check the path", os.fspath(path)) from None
    except CrftagError as error:
        error.file = os.fspath(path)
        raise


def load_model(path: StrPath) -> Model:
    """The model in a file. The file is read once and closed, so it may be replaced while the model is in use."""
    return load_with_format(path)[0]


def save_model(model: Model, path: StrPath, format: str = "crftag") -> None:
    """Write a model in one of `FORMATS`. Whatever was at `path` stays until the new file is whole.

    Raises ModelError, with the reason, if the format cannot represent the model.
    """
    if format not in FORMATS:
        raise OptionError(f"the model format must be one of {', '.join(FORMATS)}, not {format!r}")
    if format == "crftag":
        pieces = native.encode(model)
    else:
        from crftag.store.mallet import writer as mallet_writer

        pieces = iter([memoryview(mallet_writer.encode(model, newer=format == "mallet-2.1"))])
    with replacing(path) as file:
        file.writelines(pieces)
