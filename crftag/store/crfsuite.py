"""CRFsuite's model file: a header, then chunks for the weights, the labels, the attributes and two indexes."""

import struct
import warnings

import numpy as np

from crftag.base.errors import CrftagWarning, LimitError
from crftag.containers.alphabet import Alphabet
from crftag.containers.raw_bytes import bytes_of
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.formats.layout import usual_layout
from crftag.kernels.arrays import Longs, offsets_of
from crftag.store import chains, cqdb
from crftag.store.checked import require, require_below

RECIPE = Recipe(usual_layout("crfsuite"), count_repeats=True, normalise=False)
"""That of every CRFsuite model: a token's fields are its attributes, as they are typed."""

HEADER = struct.Struct("<4sI4s9I")
HEADER_FIELDS = (
    *("magic", "size", "type", "version", "num_features", "num_labels", "num_attrs"),
    *("off_features", "off_labels", "off_attrs", "off_labelrefs", "off_attrrefs"),
)
_VERSION = 100
_CHUNK = struct.Struct("<4sII")  # Its name, its size and how many items it has.
_WEIGHT = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("value", "<f8")])
_STATE, _TRANSITION = 0, 1  # The kinds of weight, whose source is an attribute or the previous label.
_MOST_BYTES = 1 << 32


def decode(data: bytes) -> Model:
    require(len(data) >= HEADER.size, "file size")
    _, size, kind, version, _, n_labels, n_attributes, at, labels_at, attributes_at, _, _ = HEADER.unpack_from(data)
    require(size == len(data), "file size")
    require(kind == b"FOMC" and version == _VERSION and at + _CHUNK.size <= size, "header")
    chains.require_room(data)
    name, _, count = _CHUNK.unpack_from(data, at)
    require(name == b"FEAT" and at + _CHUNK.size + count * _WEIGHT.itemsize <= size, "weights")
    weights = np.frombuffer(data, _WEIGHT, count, at + _CHUNK.size)
    labels = chains.checked_names(cqdb.decode(data, labels_at, n_labels, "labels"), "labels")
    attributes = chains.checked_names(cqdb.decode(data, attributes_at, n_attributes, "attributes"), "attributes")
    sources = weights["source"].astype(np.int64)
    is_pair = weights["kind"] == _TRANSITION
    require_below(weights["kind"], _TRANSITION + 1, "weights")
    require_below(weights["label"], n_labels, "weights")
    require((sources < np.where(is_pair, n_labels, n_attributes)).all(), "weights")
    owners = np.where(is_pair, n_attributes, sources)
    sets = np.where(is_pair, n_labels * (1 + sources), 0) + weights["label"]
    found = chains.Weights(owners, sets, weights["value"])
    return chains.chain_model(labels, attributes, found, n_attributes, RECIPE, "crfsuite")


def _index(name: bytes, at: int, counts: Longs, first_weight: int, n_unused: int = 0) -> bytes:
    """The chunk at `at` that lists each source's weights, which are consecutive: offsets, then counted lists."""
    n_offsets = len(counts) + n_unused
    starts = offsets_of(counts)
    lists = np.insert(np.arange(starts[-1]) + first_weight, starts[:-1], counts)
    offsets = at + _CHUNK.size + 4 * (n_offsets + starts[:-1] + np.arange(len(counts)))
    body = np.concatenate([offsets, np.zeros(n_unused, np.int64), lists]).astype("<u4").tobytes()
    return _CHUNK.pack(name, _CHUNK.size + len(body), n_offsets) + body


def encode(model: Model) -> list[bytes]:
    """A model's file, with only the weights that are not 0. Raises ModelError if CRFsuite cannot represent it."""
    chains.require_plain_chain(model, "CRFsuite")
    n_labels = len(model.labels)
    if (model.sets >= n_labels).any():
        raise chains.unfit("CRFsuite", "it has features on label pairs; train it with only U rules and a bare B")
    model = model.keeping(model.feature_weights != 0)
    if model.recipe.dialect and model.recipe.rules and (model.features.arrays()[0] <= ord(" ")).any():
        raise chains.unfit("CRFsuite", "'crftag features' cannot print the spaces in its rules; train it without them")
    pairs = chains.pair_biases(model)
    previous, following = np.nonzero(pairs)
    n_states = len(model.sets)
    weights = np.empty(n_states + len(previous), _WEIGHT)
    weights["kind"] = np.repeat([_STATE, _TRANSITION], [n_states, len(previous)])
    weights["source"] = np.concatenate([model.owners, previous])
    weights["label"] = np.concatenate([model.sets, following])
    weights["value"] = np.concatenate([model.feature_weights, pairs[previous, following]])

    chunks = [
        _CHUNK.pack(b"FEAT", _CHUNK.size + weights.nbytes, len(weights)) + weights.tobytes(),
        cqdb.encode(bytes_of(Alphabet(model.labels))),
        cqdb.encode(bytes_of(model.features)),
    ]

    def end() -> int:
        return HEADER.size + sum(map(len, chunks))

    chunks[-1] += bytes(-end() % 4)  # The indexes are aligned.
    # CRFsuite leaves room for two more labels, a start and an end.
    chunks.append(_index(b"LFRF", end(), np.count_nonzero(pairs, axis=1), n_states, n_unused=2))
    chunks.append(_index(b"AFRF", end(), np.diff(model.starts), 0))
    if end() >= _MOST_BYTES:
        raise LimitError("the model is past the 4 GiB that a CRFsuite file can hold; train it with `l1` or `min_count`")
    offsets = HEADER.size + offsets_of(np.array([len(chunk) for chunk in chunks]))[:-1]
    if model.recipe.template or model.recipe.first_field_only:
        notice = "CRFsuite cannot make this model's features; give it those that 'crftag features -m MODEL' prints"
        warnings.warn(notice, CrftagWarning, stacklevel=1)
    return [HEADER.pack(b"lCRF", end(), b"FOMC", _VERSION, 0, n_labels, len(model.features), *offsets), *chunks]
