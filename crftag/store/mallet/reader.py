"""The model file of Mallet's SimpleTagger as a `Model`.

Each Java object is unpacked in the order in which its class's write method wrote it, as `writer` does too.
"""

import re
import struct
import warnings
from collections.abc import Sequence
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
from crftag.formats.layout import Layout
from crftag.java import stream as java
from crftag.java.reader import Record, StreamError, StringRun, read_stream
from crftag.java.stream import JavaClass
from crftag.kernels.arrays import Doubles, Ints, Longs
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import TAB
from crftag.store.checked import Impossible, checked_features, model_from_weights, require
from crftag.store.mallet import classes
from crftag.store.mallet.states import State, read_states

_VECTOR_HEAD = struct.Struct(">iii")  # Version, number of indices (-1 if dense), number of values.
_MOST_SHARING = 4  # Sets may share a vector, but not so often that a small file makes a huge model.


def not_a_crf(start: bytes) -> ModelError:
    """The error for a Java stream that does not start with a CRF."""
    after_magic = start[len(java.MAGIC) :]
    if head := re.match(rb"sr\0(?P<length>.)", after_magic, re.DOTALL):  # An object, and its class's name.
        name = after_magic[head.end() :][: ord(head["length"])].decode(errors="replace")
        if not classes.CRF.name.startswith(name):
            return ModelError(f"holds a Java {quote(name)}, not a Mallet CRF; give a model that SimpleTagger wrote")
    return _damaged("it does not start with a CRF")


def _damaged(cause: str) -> ModelError:
    return ModelError(f"the Mallet model is damaged or cut short ({cause}); copy or train it again")


def decode(data: bytes) -> Model:
    """The model in a file's bytes. Its `origin["read_from"]` is "mallet" or "mallet-2.1"."""
    try:
        return _model(read_stream(data, classes.omits_fields), data)
    except (StreamError, Impossible) as error:
        raise _damaged(str(error)) from None
    except (ValueError, TypeError, LookupError, AttributeError, OptionError, struct.error):
        raise _damaged("it lacks the parts of a SimpleTagger CRF") from None


def _part(record: Record, kind: JavaClass) -> list[Any]:
    return record.parts[kind.name]


def _doubles(array: Any, count: int, part: str) -> Doubles:
    """The first `count` numbers of a Java array, which Mallet may have left with room to grow."""
    require(array.dtype == java.PRIMITIVES["D"] and len(array) >= count, part)
    numbers: Doubles = array[:count]
    return numbers


def _alphabet(record: Record, data: bytes, part: str) -> Alphabet:
    head, *rest = _part(record, classes.ALPHABET)
    entries = rest[:-3]  # After them come a flag, their class and the alphabet's identity.
    # References could repeat one long string until a small file filled the memory.
    require(sum(len(entry) for entry in entries if type(entry) is str) <= len(data), part)
    batches = []
    for kind, group in groupby(entries, type):
        if kind is StringRun:
            batches += [_unpacked(run, data) for run in group]
        else:
            batches.append(pack(list(group)))
    text = np.concatenate([np.zeros(0, np.uint8), *(interleave([strings]) for strings in batches)])
    lengths = np.concatenate([np.zeros(0, np.uint32), *(strings.ends - strings.starts for strings in batches)])
    _version, count = struct.unpack_from(">ii", head)
    require(count == len(lengths), part)
    return checked_features(text, lengths, part)


def _unpacked(run: StringRun, data: bytes) -> Strings:
    first, last = run.bounds[[0, -1]]
    require(last - first <= limits.FEATURE_BYTES, "text")
    bounds = (run.bounds - first).astype(np.uint32)
    starts = bounds[:-1] + np.uint32(java.STRING_HEAD)
    return java.from_modified(Strings(buffer(data[first:last]), starts, bounds[1:]))


def needs_mallet_splitting(features: Alphabet) -> bool:
    """Whether a feature is empty or holds a tab, so that only Mallet's way of cutting a line can find it."""
    text, lengths = features.arrays()
    return bool((lengths == 0).any() or (text == TAB).any())


def _state(record: Record, index: int) -> State:
    _version, name, own_index, destinations, _linked_states, sets, labels, _crf = _part(record, classes.STATE)
    require(own_index == struct.pack(">i", index) and type(name) is str, "states")
    require(type(destinations) is type(labels) is type(sets) is list, "states")
    return State(name, destinations, labels, sets)


def _states(state_list: Record, file_size: int) -> list[State]:
    _size, _capacity, *records = _part(state_list, classes.LIST)
    states = [_state(record, index) for index, record in enumerate(records)]
    require(sum(len(state.sets) for state in states) <= file_size, "states")
    require(all(numbers.dtype == java.PRIMITIVES["I"] for state in states for numbers in state.sets), "states")
    return states


def _start_state(initial_weights: Doubles) -> int:
    (starts,) = np.nonzero(initial_weights != -np.inf)
    if len(starts) != 1:
        raise ModelError(f"the CRF has {len(starts)} start states, so SimpleTagger did not build it; train it again")
    require(np.isfinite(initial_weights[starts[0]]), "states")
    return int(starts[0])


def _vector(packed: bytes) -> tuple[Ints, Doubles]:
    """A set's feature numbers, which ascend, and their weights. A dense vector lists no numbers."""
    _version, n_indices, n_values = _VECTOR_HEAD.unpack_from(packed)
    require(n_indices in (-1, n_values) and n_values >= 0, "weights")
    values_start = _VECTOR_HEAD.size + 4 * max(n_indices, 0)
    require(len(packed) == values_start + 8 * n_values, "weights")
    values = np.frombuffer(packed, ">f8", n_values, values_start)
    if n_indices < 0:
        return np.arange(n_values, dtype=np.int32), values
    indices = np.frombuffer(packed, ">i4", n_values, _VECTOR_HEAD.size)
    require((indices[1:] > indices[:-1]).all(), "feature numbers")
    return indices, values


def _feature_weights(vectors: Sequence[Record], sets: Longs, file_size: int) -> tuple[Ints, Ints, Doubles]:
    """Each weight's feature, set and value, where `vectors[k]` holds the weights of `sets[k]`."""
    packed = [only for (only,) in (_part(vector, classes.VECTOR) for vector in vectors)]
    require(sum(map(len, packed)) <= _MOST_SHARING * file_size, "weights")
    indices, values = zip(*map(_vector, packed))
    counts = [len(numbers) for numbers in indices]
    return np.concatenate(indices), np.repeat(sets.astype(np.int32), counts), np.concatenate(values)


def _model(crf: Record, data: bytes) -> Model:
    _version, inputs, outputs, state_list, _initial_states, _states_by_name, factors, *_ = _part(crf, classes.CRF)
    _version, set_alphabet, vectors, file_biases, _frozen, initial, file_final = _part(factors, classes.FACTORS)
    features = _alphabet(inputs, data, "features")
    labels = _alphabet(outputs, data, "labels").to_list()
    set_names = _alphabet(set_alphabet, data, "weight names").to_list()
    states = _states(state_list, len(data))
    start = _start_state(_doubles(initial, len(states), "states"))
    require(labels, "states")
    topology, default_label, rows, sources = read_states(states, start, labels, set_names)

    used = np.flatnonzero(sources >= 0)
    owners, sets, values = _feature_weights([vectors[source] for source in sources[used].tolist()], used, len(data))
    biases = np.zeros(topology.n_sets)
    biases[used] = _doubles(file_biases, len(set_names), "weights")[sources[used]]
    final = np.zeros(topology.n_sources)
    final[rows] = _doubles(file_final, len(states), "weights")
    if not topology.is_mallet and sets.max(initial=0) < topology.n_labels:
        topology = replace(topology, orders=(0,))  # An export of the default model: its label pairs have only biases.

    identity = _part(inputs, classes.ALPHABET)[-1]  # Its class tells Mallet's versions apart.
    model = model_from_weights(
        topology,
        features,
        owners=owners,
        sets=sets,
        values=values,
        biases=biases,
        final=final[: topology.n_states],
        recipe=Recipe(Layout(mallet_splitting=needs_mallet_splitting(features)), default_label=default_label),
        read_from="mallet-2.1" if identity.kind.name == classes.UUID.name else "mallet",
    )
    _version, pipe, *_ = _part(crf, classes.TRANSDUCER)
    if pipe is None or pipe.kind.name != classes.PIPE.name:
        notice = "this Mallet model was not made by SimpleTagger; the input must list the features that its pipe made"
        warnings.warn(notice, CrftagWarning, stacklevel=1)
    return model
