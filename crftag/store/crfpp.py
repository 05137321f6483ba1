"""CRF++'s model files, binary and text: labels, a template, keys that each own a run of weights, and the weights."""

import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.containers.printing import integers, text_of
from crftag.containers.raw_bytes import as_bytes, as_text, bytes_of, pack_bytes
from crftag.crf.model import Model
from crftag.features.dialects import CRFPP, bias_rule
from crftag.kernels.arrays import Longs, offsets_of, ranges
from crftag.kernels.text.interning import PADDING, Strings
from crftag.store import chains
from crftag.store.checked import Impossible, require

_HEADER = struct.Struct("<IidIII")  # Version, type, cost factor, weights, columns and the trie's bytes.
_SIZE = struct.Struct("<I")
_CELL = np.dtype([("base", "<i4"), ("check", "<u4")])
_TEXT_HEADER = re.compile(rb"version: 100\ncost-factor: \S+\nmaxid: (\d{1,10})\nxsize: \d+\n")
_EMPTY_LINE = re.compile(rb"(?<=\n)\n")
_TEXT_PARTS = 5

# Keys share their beginnings, so a small trie can spell a great deal. Real keys have tens of bytes.
_LONGEST_KEY = 1 << 15
_KEY_BYTES_PER_TRIE_BYTE = 32


def _model(labels: list[bytes], rules: list[bytes], keys: Strings, firsts: Longs, weights: NDArray[Any]) -> Model:
    """The model in which each key's run of `weights` begins at its item of `firsts`."""
    require(rules, "template")
    recipe = chains.checked_recipe(CRFPP, list(map(as_text, rules)))
    names = chains.checked_names(pack_bytes(labels), "labels")
    features = chains.checked_names(keys, "features")
    first_sets, sizes = chains.weight_runs(features.strings, len(names))
    order = np.argsort(firsts)  # The runs must fill the weights.
    require(sizes.sum() == len(weights) and (offsets_of(sizes[order])[:-1] == firsts[order]).all(), "weight counts")
    owners = np.arange(len(features)).repeat(sizes)
    found = chains.Weights(owners, ranges(first_sets, sizes), weights[ranges(firsts, sizes)])
    return chains.chain_model(names, features, found, chains.bias_feature(features, recipe), recipe, "crf++")


def _keys(trie: NDArray[Any]) -> tuple[Strings, Longs]:
    """The keys of a double-array trie, and their numbers.

    A node is a number b. The byte c leads from it to the node `base[b + c + 1]` if that cell's `check` is b, and a key
    ends at it if cell b's own `check` is b.
    """
    base = trie["base"].astype(np.int64)
    check = trie["check"].astype(np.int64)
    steps = np.arange(len(trie)) - check
    ends = np.flatnonzero((check > 0) & (steps == 0) & (base < 0))
    edges = np.flatnonzero((check > 0) & (steps >= 1) & (steps <= 256))
    require(((base[edges] > 0) & (base[edges] < len(trie))).all(), "keys")
    edge_into = np.full(len(trie), -1)
    edge_into[base[edges]] = edges

    def backwards() -> Iterator[tuple[Longs, Longs]]:
        """The keys that have a last byte, with that byte; then the same for the byte before, and so on."""
        keys = np.arange(len(ends))
        nodes = ends
        n_bytes = 0
        for _ in range(_LONGEST_KEY):
            below_root = nodes != base[0]
            keys = keys[below_root]
            if not len(keys):
                return
            cells = edge_into[nodes[below_root]]
            n_bytes += len(keys)
            require((cells >= 0).all() and n_bytes <= _KEY_BYTES_PER_TRIE_BYTE * trie.nbytes, "keys")
            yield keys, steps[cells] - 1
            nodes = check[cells]
        raise Impossible("impossible keys")

    lengths = np.zeros(len(ends), np.int64)
    for keys, _ in backwards():
        lengths[keys] += 1
    offsets = offsets_of(lengths)
    require(offsets[-1] < 1 << 32, "keys")
    text = np.zeros(offsets[-1] + PADDING, np.uint8)
    for back, (keys, found) in enumerate(backwards(), 1):
        text[offsets[keys + 1] - back] = found
    return Strings(text, offsets[:-1].astype(np.uint32), offsets[1:].astype(np.uint32)), -base[ends] - 1


def _strings(data: bytes, at: int) -> tuple[list[bytes], int]:
    """The NUL-ended strings that follow their size at `at`, and where they end."""
    require(at + _SIZE.size <= len(data), "file size")
    end = at + _SIZE.size + _SIZE.unpack_from(data, at)[0]
    return list(filter(None, data[at + _SIZE.size : end].split(b"\0"))), end


def decode(data: bytes) -> Model:
    """The model in a binary file. As in `crf_test`, the file's own cost factor is not used."""
    chains.require_room(data)
    labels, at = _strings(data, _HEADER.size)
    rules, at = _strings(data, at)
    _, _, _, n_weights, _, trie_size = _HEADER.unpack_from(data)
    require(at + trie_size + 4 * n_weights == len(data) and trie_size and trie_size % _CELL.itemsize == 0, "file size")
    keys, firsts = _keys(np.frombuffer(data, _CELL, trie_size // _CELL.itemsize, at))
    return _model(labels, rules, keys, firsts, np.frombuffer(data, "<f4", n_weights, at + trie_size))


def decode_text(data: bytes) -> Model:
    chains.require_room(data)
    if data.startswith(b"version: 100\r"):
        data = data.replace(b"\r\n", b"\n")
    parts = _EMPTY_LINE.split(data, _TEXT_PARTS - 1)
    require(len(parts) == _TEXT_PARTS and data.endswith(b"\n"), "file size")
    labels, rules, keys = (part.split(b"\n")[:-1] for part in parts[1:-1])
    numbered = [line.partition(b" ") for line in keys]
    try:
        firsts = np.array([int(number) for number, _, _ in numbered], np.int64)
        weights = np.array(list(map(float, parts[-1].split())))
    except (ValueError, OverflowError):
        raise Impossible("impossible numbers") from None
    header = _TEXT_HEADER.fullmatch(parts[0])
    require(header and int(header[1]) == len(weights), "weight counts")
    return _model(labels, rules, pack_bytes([key for _, _, key in numbered]), firsts, weights)


def encode_text(model: Model) -> list[bytes]:
    """The text file of a model in CRF++'s dialect, from which CRF++'s own `crf_learn -C` makes its binary one."""
    rules = model.recipe.rules
    bias = bias_rule(rules)
    if bias is not None:
        model = chains.with_bias_feature(model, str(bias))
    starts, positions = chains.positions_in_runs(model)
    weights = np.zeros(starts[-1])
    weights[positions] = model.feature_weights
    n_columns = max(model.recipe.columns, default=-1) + 1
    header = ["version: 100", "cost-factor: 1", f"maxid: {len(weights)}", f"xsize: {n_columns}"]
    ordered = sorted(rules, key=lambda rule: rule.on_pairs)
    lines = [*header, "", *model.labels, "", *map(str, ordered), "", ""]
    keys = text_of(integers(starts[:-1]), " ", bytes_of(model.features), "\n").tobytes().splitlines(keepends=True)
    keys.sort(key=lambda line: line.partition(b" ")[2][:-1])
    return [as_bytes("\n".join(lines)), *keys, b"\n", "".join(f"{w:.16f}\n" for w in weights.tolist()).encode()]
