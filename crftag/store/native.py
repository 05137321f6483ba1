"""crftag's own model file: a JSON header, flat arrays and a checksum. docs/model.md gives the layout."""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base.errors import CrftagError, ModelError
from crftag.base.model_files import CRFTAG_MAGIC
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Flags, narrowed, offsets_of
from crftag.store.checked import checked_features, checked_model, checked_topology, require, require_below

MAGIC = CRFTAG_MAGIC + b"\n"
VERSION = 2
"""The newest. A model is saved in the oldest version that holds it, so that more releases can open it."""

_PREFIX = struct.Struct("<8sII")  # Magic, version, header bytes.
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 8  # Every piece starts at a multiple of this, so that an array can be used where it lies.
_TYPES = ("|b1", "|u1", "<u2", "<u4", "<u8", "|i1", "<i2", "<i4", "<i8", "<f4")
_UNSIGNED = ("feature_lengths", "weight_counts", "sets", "conjunctions")
_RECIPE = "recipe."
_FORMATS_OF_VERSION_1 = ("mallet", "conll", "conllu", "crfsuite")
_SETTINGS_OF_VERSION_1 = frozenset(
    [
        "count_repeats",
        "default_label",
        "feature_set",
        "fewest_columns",
        "fields_are_features",
        "first_field_only",
        "format",
        "label_column",
        "lexicon_names",
        "mallet_splitting",
        "most_columns",
        "prose",
        "template",
        "token_column",
    ]
)


def _padding(size: int) -> int:
    return -size % _ALIGNMENT


def _settings(recipe: Recipe) -> dict[str, Any]:
    """The recipe's settings, without those that version 1 lacks unless they are in use."""
    defaults = Recipe().settings()
    return {
        name: value
        for name, value in recipe.settings().items()
        if name in _SETTINGS_OF_VERSION_1 or value != defaults[name]
    }


def _version(settings: dict[str, Any]) -> int:
    if settings.keys() <= _SETTINGS_OF_VERSION_1 and settings["format"] in _FORMATS_OF_VERSION_1:
        return 1
    return VERSION


def encode(model: Model) -> Iterator[bytes | memoryview]:
    """The pieces of a model's file."""
    topology = model.topology
    text, lengths = model.features.arrays()
    arrays = {
        "permitted": np.packbits(topology.permitted),
        "connected": np.packbits(topology.connected),
        "feature_text": text,
        "feature_lengths": narrowed(lengths),
        "weight_counts": narrowed(np.diff(model.starts)),
        "sets": narrowed(model.sets),
        "weights": model.weights,
        "conjunctions": narrowed(model.conjunctions),
    } | {_RECIPE + name: np.ravel(table) for name, table in model.recipe.tables.items()}
    settings = _settings(model.recipe)
    header = {
        "labels": topology.labels,
        "orders": topology.orders,
        "start_label": topology.start_label,
        "recipe": settings,
        "origin": dict(model.origin),
        "arrays": [[name, array.dtype.str, len(array)] for name, array in arrays.items()],
    }
    encoded = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
    pieces: list[Any] = [_PREFIX.pack(MAGIC, _version(settings), len(encoded)), encoded]
    pieces += [array.data for array in arrays.values()]
    checksum = 0
    for piece in pieces:
        for part in piece, bytes(_padding(memoryview(piece).nbytes)):
            checksum = zlib.crc32(part, checksum)
            yield part
    yield _CHECKSUM.pack(checksum)


def _is_whole(data: bytes) -> bool:
    body_size = len(data) - _CHECKSUM.size
    return body_size >= _PREFIX.size and _CHECKSUM.pack(zlib.crc32(memoryview(data)[:body_size])) == data[body_size:]


def decode(data: bytes) -> Model:
    """The model in a file's bytes. Its weights are a view of them."""
    whole = _is_whole(data)
    _, version, header_size = _PREFIX.unpack(data[: _PREFIX.size].ljust(_PREFIX.size, b"\0"))
    if version > VERSION:
        damaged = "" if whole else "is damaged, or "
        raise ModelError(f"the model {damaged}has format version {version}, newer than this crftag's; upgrade crftag")
    if not whole:
        raise ModelError("the model is damaged or cut short (its checksum is wrong); copy or train it again")
    try:
        require(version >= 1, "format version")
        header_end = _PREFIX.size + header_size
        header = json.loads(data[_PREFIX.size : header_end])
        return _model(header, _arrays(data, header_end, header["arrays"]))
    except (CrftagError, ValueError) as error:
        cause = str(error)
    except (TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        cause = "its header is malformed"
    raise ModelError(f"the model is invalid ({cause}); train it again")


def _arrays(data: bytes, position: int, listed: list[Any]) -> dict[str, NDArray[Any]]:
    """The arrays that follow `position`, by the header's list of their names, types and lengths."""
    arrays = {}
    for name, dtype, count in listed:
        require(dtype in _TYPES and count >= 0, "array type or size")
        position += _padding(position)
        arrays[name] = np.frombuffer(data, dtype, count, position)
        position += arrays[name].nbytes
    require(position + _padding(position) + _CHECKSUM.size == len(data), "file size")
    return arrays


def _unpacked(bits: NDArray[Any], n_rows: int, n_labels: int) -> Flags:
    return np.unpackbits(bits)[: n_rows * n_labels].reshape(n_rows, n_labels).view(bool)


def _model(header: Any, arrays: dict[str, NDArray[Any]]) -> Model:
    require(all(arrays[name].dtype.kind == "u" for name in _UNSIGNED), "array type")
    require(arrays["weights"].dtype == np.float32, "array type")
    n_labels = len(header["labels"])
    topology = checked_topology(
        header["labels"],
        header["orders"],
        header["start_label"],
        permitted=_unpacked(arrays["permitted"], n_labels, n_labels),
        connected=_unpacked(arrays["connected"], n_labels + 1, n_labels),
    )
    require_below(arrays["weight_counts"], topology.n_sets + 1, "weight counts")
    tables = {name.removeprefix(_RECIPE): array for name, array in arrays.items() if name.startswith(_RECIPE)}
    return checked_model(
        topology,
        checked_features(arrays["feature_text"], arrays["feature_lengths"]),
        starts=offsets_of(arrays["weight_counts"]),
        sets=arrays["sets"],
        weights=arrays["weights"],
        recipe=Recipe.restore(header["recipe"], tables),
        conjunctions=arrays["conjunctions"],
        origin={**header["origin"]},
    )
