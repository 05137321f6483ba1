"""crftag's own model file: a JSON header, flat arrays and a checksum. docs/model.md gives the layout."""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import CrftagError, ModelError
from crftag.containers.alphabet import Alphabet
from crftag.crf.model import Model
from crftag.crf.topology import Topology, check_size
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import offsets_of
from crftag.kernels.crf.conjoin import WINDOW

MAGIC = b"\x89crftag\n"
VERSION = 1

_PREFIX = struct.Struct("<8sII")  # Magic, version, header bytes.
_TYPES = ("|b1", "|u1", "<u2", "<u4", "<u8", "|i1", "<i2", "<i4", "<i8", "<f4")
_RECIPE = "recipe."


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.min_scalar_type(int(array.max(initial=0)))).ravel()


def encode(model: Model) -> Iterator[bytes | memoryview]:
    """The pieces of a model's file."""
    topology, (text, lengths) = model.topology, model.features.arrays()
    arrays = {
        "permitted": np.packbits(topology.permitted),
        "connected": np.packbits(topology.connected),
        "feature_text": text,
        "feature_lengths": _narrowed(lengths),
        "weight_counts": _narrowed(np.diff(model.starts)),
        "sets": _narrowed(model.sets),
        "weights": model.weights,
        "conjunctions": _narrowed(model.conjunctions),
    } | {_RECIPE + name: np.ravel(table) for name, table in model.recipe.tables.items()}
    header = {
        "labels": topology.labels,
        "orders": topology.orders,
        "start_label": topology.start_label,
        "recipe": model.recipe.settings(),
        "origin": dict(model.origin),
        "arrays": [[name, array.dtype.str, len(array)] for name, array in arrays.items()],
    }
    encoded = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
    checksum = 0
    pieces: list[Any] = [_PREFIX.pack(MAGIC, VERSION, len(encoded)), encoded, *(a.data for a in arrays.values())]
    for piece in pieces:
        padding = bytes(-memoryview(piece).nbytes % 8)
        checksum = zlib.crc32(padding, zlib.crc32(piece, checksum))
        yield from (piece, padding)
    yield checksum.to_bytes(4, "little")


def decode(data: bytes) -> Model:
    """The model in a file's bytes. Kernels trust a model, so everything that they index with is checked here."""
    whole = len(data) >= _PREFIX.size + 4 and zlib.crc32(memoryview(data)[:-4]).to_bytes(4, "little") == data[-4:]
    _, version, header_size = _PREFIX.unpack(data[: _PREFIX.size].ljust(_PREFIX.size, b"\0"))
    if version > VERSION:
        damaged = "" if whole else "is damaged, or "
        raise ModelError(f"the model {damaged}has format version {version}, newer than this crftag's; upgrade crftag")
    if not whole:
        raise ModelError("the model is damaged or cut short (its checksum is wrong); copy or train it again")
    try:
        _require(version == VERSION, "format version")
        header = json.loads(data[_PREFIX.size : _PREFIX.size + header_size])
        return _model(header, _arrays(data, _PREFIX.size + header_size, header["arrays"]))
    except (CrftagError, ValueError) as error:
        cause = str(error)
    except (TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        cause = "its header is malformed"
    raise ModelError(f"the model is invalid ({cause}); train it again")


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"impossible {part}")


def _arrays(data: bytes, position: int, listed: list[Any]) -> dict[str, NDArray[Any]]:
    arrays = {}
    for name, kind, count in listed:
        _require(kind in _TYPES and count >= 0, "array type or size")
        position += -position % 8
        arrays[name] = np.frombuffer(data, kind, count, position)
        position += arrays[name].nbytes
    _require(position + -position % 8 + 4 == len(data), "file size")
    return arrays


def _below(array: NDArray[Any], bound: int, part: str) -> NDArray[Any]:
    _require(array.dtype.kind == "u" and (len(array) == 0 or int(array.max()) < bound), part)
    return array


def _topology(header: Any, arrays: dict[str, NDArray[Any]]) -> Topology:
    labels, orders, start = tuple(header["labels"]), tuple(header["orders"]), header["start_label"]
    n = len(labels)
    _require(n and all(type(label) is str for label in labels) and len(set(labels)) == n, "labels")
    "".join(labels).encode()
    _require(
        orders and all(type(k) is int and k >= 0 for k in orders) and list(orders) == sorted(set(orders)), "orders"
    )
    _require(orders[-1] <= 1 if start is None else type(start) is int and 0 <= start < n, "start")
    check_size(n, orders)
    permitted, connected = (
        np.unpackbits(arrays[name])[: rows * n].reshape(rows, n).view(bool)
        for name, rows in [("permitted", n), ("connected", n + 1)]
    )
    _require((connected[:-1] <= permitted).all(), "transitions")
    _require(start is None or (connected[-1] == connected[start]).all(), "transitions")
    return Topology(labels, orders, start, permitted, connected)


def _features(text: NDArray[Any], lengths: NDArray[Any]) -> Alphabet:
    _require(text.dtype == np.uint8 and len(text) <= limits.FEATURE_BYTES, "feature text")
    _require(_below(lengths, len(text) + 1, "feature lengths").sum() == len(text), "feature lengths")
    features = Alphabet.from_arrays(text, lengths)
    _require(features.is_text(), "feature text")
    return features


def _model(header: Any, arrays: dict[str, NDArray[Any]]) -> Model:
    topology = _topology(header, arrays)
    features = _features(arrays["feature_text"], arrays["feature_lengths"])
    starts = offsets_of(_below(arrays["weight_counts"], topology.n_sets + 1, "weight counts"))
    sets = _below(arrays["sets"], topology.set_offsets[topology.set_orders.index(topology.orders[-1]) + 1], "sets")
    _require(len(starts) == len(features) + 1 and starts[-1] == len(sets), "weight counts")
    ascending = np.ones(len(sets) + 1, bool)
    ascending[1:-1] = sets[1:] > sets[:-1]
    ascending[starts] = True
    _require(ascending.all(), "sets")
    weights = arrays["weights"]
    _require(weights.dtype == np.float32 and len(weights) == len(sets) + topology.n_sets + topology.n_states, "weights")
    _require(weights.min() >= -limits.WEIGHT and weights.max() <= limits.WEIGHT, "weights")
    conjunctions = (
        _below(arrays["conjunctions"], WINDOW * len(features), "conjunctions").astype(np.int32).reshape(-1, 3)
    )
    _require((np.diff(conjunctions[:, 0]) >= 0).all() and (conjunctions[:, 2] < len(features)).all(), "conjunctions")
    tables = {name.removeprefix(_RECIPE): array for name, array in arrays.items() if name.startswith(_RECIPE)}
    recipe = Recipe.restore(header["recipe"], tables)
    return Model(topology, features, starts, sets.astype(np.int32), weights, recipe, conjunctions, {**header["origin"]})
