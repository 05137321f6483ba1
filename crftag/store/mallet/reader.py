"""The model file of Mallet's SimpleTagger as a `Model`. Kernels trust a model, so all of it is checked here."""

import re
import struct
import warnings
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from crftag.base import limits
from crftag.base.errors import CrftagWarning, ModelError, OptionError, quote
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import buffer, interleave, pack
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.java import stream as java
from crftag.java.reader import Record, StreamError, StringRun, read_stream
from crftag.java.stream import JavaClass
from crftag.kernels.arrays import Floats, Ints, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import TAB
from crftag.store.mallet import classes
from crftag.store.mallet.states import State, read_states


def check_start(start: bytes) -> None:
    """Refuse a Java stream whose first bytes show that it holds something other than a CRF."""
    if root := re.match(rb"sr\0(.)", start[len(java.MAGIC) :], re.DOTALL):
        name = start[len(java.MAGIC) + root.end() :][: root[1][0]].decode(errors="replace")
        if not classes.CRF.name.startswith(name):
            raise ModelError(f"holds a Java {quote(name)}, not a Mallet CRF; give a model that SimpleTagger wrote")


def decode(data: bytes) -> Model:
    """The model in a file's bytes. Its `origin["read_from"]` is "mallet" or "mallet-2.1"."""
    try:
        return _model(read_stream(data, classes.omits_fields), data)
    except StreamError as error:
        cause = str(error)
    except (ValueError, TypeError, LookupError, AttributeError, OptionError, struct.error):
        cause = "it lacks the parts of a SimpleTagger CRF"
    raise ModelError(f"the Mallet model is damaged or cut short ({cause}); copy or train it again")


def _require(condition: object, part: str) -> None:
    if not condition:
        raise StreamError(f"impossible {part}")


def _part(record: Record, kind: JavaClass) -> list[Any]:
    return record.parts[kind.name]


def _numbers(array: Any, code: str, count: int, part: str) -> Any:
    _require(array.dtype == java.PRIMITIVES[code] and len(array) == count, part)
    return array


def _alphabet(record: Record, data: bytes, part: str) -> Alphabet:
    items = _part(record, classes.ALPHABET)
    head, entries = items[0], items[1:-3]
    _require(sum(len(entry) for entry in entries if type(entry) is str) <= len(data), part)
    texts, sizes = [np.zeros(0, np.uint8)], [np.zeros(0, np.uint32)]
    for kind, group in groupby(entries, type):
        for strings in [_unpacked(run, data) for run in group] if kind is StringRun else [pack(list(group))]:
            texts.append(interleave([strings]))
            sizes.append(strings.ends - strings.starts)
    text, lengths = np.concatenate(texts), np.concatenate(sizes)
    _require(struct.unpack_from(">ii", head)[1] == len(lengths) and len(text) <= limits.FEATURE_BYTES, part)
    try:
        alphabet = Alphabet.from_arrays(text, lengths)
    except ModelError:
        raise StreamError(f"impossible {part}") from None
    _require(alphabet.is_text(), part)
    return alphabet


def _unpacked(run: StringRun, data: bytes) -> Strings:
    first, last = run.bounds[[0, -1]]
    _require(last - first <= limits.FEATURE_BYTES, "text")
    bounds = (run.bounds - first).astype(np.uint32)
    return java.from_modified(Strings(buffer(data[first:last]), bounds[:-1] + np.uint32(3), bounds[1:]))


def needs_mallet_splitting(features: Alphabet) -> bool:
    """Whether a feature is empty or holds a tab, so that only Mallet's way of cutting a line can find it."""
    text, lengths = features.arrays()
    return bool((lengths == 0).any() or (text == TAB).any())


def _state(record: Record, index: int) -> State:
    _, name, place, destinations, _, sets, labels, _ = _part(record, classes.STATE)
    _require(place == struct.pack(">i", index) and type(name) is str, "states")
    _require(type(destinations) is type(labels) is type(sets) is list, "states")
    return State(name, destinations, labels, sets)


def _vector(record: Record) -> tuple[Ints, Floats]:
    """A set's feature numbers and weights. A dense vector lists no numbers."""
    (block,) = _part(record, classes.VECTOR)
    _, n_indices, n_values = struct.unpack_from(">iii", block)
    start = 12 + 4 * max(n_indices, 0)
    _require(n_indices in (-1, n_values) and n_values >= 0 and len(block) == start + 8 * n_values, "weights")
    indices = np.arange(n_values, dtype=np.int32) if n_indices < 0 else np.frombuffer(block, ">i4", n_values, 12)
    return indices, np.frombuffer(block, ">f8", n_values, start)


def _model(crf: Record, data: bytes) -> Model:
    _, inputs, outputs, state_list, _, _, factors, *_ = _part(crf, classes.CRF)
    _, set_alphabet, vectors, biases, _, initial, final = _part(factors, classes.FACTORS)
    features, labels = _alphabet(inputs, data, "features"), _alphabet(outputs, data, "labels")
    set_names = _alphabet(set_alphabet, data, "weight names").to_list()
    states = [_state(record, index) for index, record in enumerate(_part(state_list, classes.LIST)[2:])]
    _require(sum(len(state.sets) for state in states) <= len(data), "states")
    _require(all(numbers.dtype == ">i4" for state in states for numbers in state.sets), "states")
    (starts,) = np.nonzero(_numbers(initial[: len(states)], "D", len(states), "states") != -np.inf)
    if len(starts) != 1:
        raise ModelError(f"the CRF has {len(starts)} start states, so SimpleTagger did not build it; train it again")
    _require(np.isfinite(initial[starts[0]]) and len(labels), "states")
    topology, default_label, rows, sources = read_states(states, starts[0], labels.to_list(), set_names)

    used = np.flatnonzero(sources >= 0)
    chosen = [vectors[source] for source in sources[used].tolist()]
    # Sets may share a vector, but not so often that a small file makes a huge model.
    _require(sum(len(_part(vector, classes.VECTOR)[0]) for vector in chosen) <= 4 * len(data), "weights")
    indices, values = zip(*map(_vector, chosen))
    owners, sets = np.concatenate(indices), np.repeat(used.astype(np.int32), [len(part) for part in indices])
    _require(((owners >= 0) & (owners < len(features))).all(), "feature numbers")
    _require(((owners[1:] > owners[:-1]) | (sets[1:] != sets[:-1])).all(), "feature numbers")
    order = np.argsort(owners, kind="stable")
    all_biases, all_final = np.zeros(topology.n_sets), np.zeros(topology.n_rows)
    all_biases[used] = _numbers(biases[: len(set_names)], "D", len(set_names), "weights")[sources[used]]
    all_final[rows] = _numbers(final[: len(states)], "D", len(states), "weights")
    weights = np.concatenate([np.concatenate(values)[order], all_biases, all_final[: topology.n_states]])
    _require((np.abs(weights) <= limits.WEIGHT).all(), "weights")
    if topology.start_label is None and sets.max(initial=0) < topology.n_labels:
        topology = replace(topology, orders=(0,))

    pipe = _part(crf, classes.TRANSDUCER)[1]
    if pipe is None or pipe.kind.name != classes.PIPE.name:
        notice = "this Mallet model was not made by SimpleTagger; the input must list the features that its pipe made"
        warnings.warn(notice, CrftagWarning, stacklevel=1)
    newer = _part(inputs, classes.ALPHABET)[-1].kind.name == classes.UUID.name
    return Model(
        topology,
        features,
        offsets_of(np.bincount(owners, minlength=len(features))),
        sets[order],
        weights.astype(np.float32),
        Recipe(default_label=default_label, mallet_splitting=needs_mallet_splitting(features)),
        origin={"read_from": "mallet-2.1" if newer else "mallet"},
    )
