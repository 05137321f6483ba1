"""A `Model` as the model file of Mallet's SimpleTagger."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from crftag.base.errors import CrftagWarning, ModelError
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack
from crftag.crf.model import Model
from crftag.java import stream as java
from crftag.java.writer import Writer
from crftag.kernels.arrays import offsets_of
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.scan import SPACE
from crftag.store.mallet import classes
from crftag.store.mallet.states import State, write_states

_CRF, _FEATURES, _LABELS = object(), object(), object()  # Keys of the objects that are named more than once.
_MAP_CAPACITY = 16  # The defaults of Java's HashMap.
_MAP_LOAD = 0.75


def for_mallet_decoder(model: Model) -> Model:
    """The same model, with the final weights that its Mallet file has.

    Mallet's decoder takes a positive final weight for zero. Lowering all of the default model's alike changes no
    probability and makes that decoder exact. Mallet's own model, and any that was read from its file, is left alone.
    """
    if model.topology.is_mallet or "read_from" in model.origin:
        return model
    final = model.final - max(model.final.max(), np.float32(0))
    return replace(model, weights=np.concatenate([model.feature_weights, model.biases, final]))


def _unfit(reason: str) -> ModelError:
    return ModelError(f"Mallet cannot represent this model: {reason}")


def _as_printed(features: Alphabet) -> Alphabet:
    """The features under the names that `crftag features` prints, where spaces and control characters are `_`."""
    text, lengths = features.arrays()
    if text.min(initial=255) > SPACE:
        return features
    try:
        return Alphabet.from_arrays(np.where(text > SPACE, text, np.uint8(ord("_"))), lengths)
    except ModelError:
        raise _unfit("two features differ only as a space and '_'; train on what 'crftag features' prints") from None


class _CrfWriter(Writer):
    """Each method writes what the write method of the Mallet class does. An object's first int is a version."""

    def __init__(self, model: Model, uuids: bool) -> None:
        import hashlib  # Here, since tagging imports this module too.

        super().__init__()
        self._model = model
        self._uuids = uuids
        self._digest = hashlib.sha256(repr(model.labels).encode())
        for array in (*model.features.arrays(), model.starts, model.sets, model.weights):
            self._digest.update(array.tobytes())

    def _identity(self) -> None:
        """Java merges objects with equal ids, so each is a digest of the model: distinct, and the same every run."""
        self._digest.update(b"next")
        unique = self._digest.digest()
        if self._uuids:
            self.begin(classes.UUID)
            self.fields("16s", unique)
        else:
            self.begin(classes.VMID)
            self.numbers(classes.BYTES, np.frombuffer(unique[-8:], np.int8))
            self.begin(classes.UID)
            self.fields("14s", unique)

    def _entries(self, strings: Strings) -> None:
        self.block("ii", 1, len(strings.starts))
        self.strings(strings)
        self.block("?", False)  # The alphabet may still grow.
        self.begin(classes.STRING, tag=java.CLASS)
        self._identity()
        self.end()

    def _list(self, count: int) -> None:
        self.begin(classes.LIST)
        self.fields("i", count)
        self.block("i", count)

    def _pipe(self) -> None:
        self.begin(classes.PIPE)
        self.block("i", 0)
        self.begin(classes.ALPHABET, _FEATURES)
        self._entries(self._model.features.strings)
        self.begin(classes.LABEL_ALPHABET, _LABELS)
        self._entries(pack(self._model.labels))
        self._list(len(self._model.labels))
        for number in range(len(self._model.labels)):
            self.begin(classes.LABEL)
            self.block("i", 0)
            self.refer(_LABELS)
            self.block("i", number)
            self.end()
        self.end()
        self.block("???", False, False, True)
        self._identity()
        self.end()

    def _names(self, names: Iterable[str], count: int) -> None:
        self.array(classes.STRINGS, count)
        for name in names:
            self.string(name)

    def _state(self, state: State, index: int) -> None:
        count = len(state.labels)
        self.begin(classes.STATE, index)
        self.block("i", 0)
        self.end()
        self.block("i", 0)
        self.string(state.name)
        self.block("i", index)
        self._names(state.destinations, count)
        self.array(classes.STATES, count)
        self.nulls(count)  # Mallet finds destinations by name. Nested states would overflow its stack.
        self.array(classes.INT_ROWS, count)
        for sets in state.sets:
            self.numbers(classes.INTS, sets)
        self._names(state.labels, count)
        self.refer(_CRF)
        self.end()

    def _states(self, states: list[State]) -> None:
        self._list(len(states))
        for index, state in enumerate(states):
            self._state(state, index)
        self.end()
        self._list(len(states))  # The initial states. Their initial weights rule out all but one.
        self.refer(*range(len(states)))
        self.end()
        self.begin(classes.MAP)  # The states by name.
        capacity = max(_MAP_CAPACITY, 2 << len(states).bit_length())
        self.fields("fi", _MAP_LOAD, int(capacity * _MAP_LOAD))
        self.block("ii", capacity, len(states))
        for index, state in enumerate(states):
            self.refer(state.name, index)
        self.end()

    def _factors(self, rows: list[int], set_names: dict[int, str]) -> None:
        model = self._model
        topology = model.topology
        self.begin(classes.FACTORS)
        self.block("i", 1)
        self.begin(classes.ALPHABET)
        self._entries(pack(list(set_names.values())))
        order = np.argsort(model.sets.astype(np.min_scalar_type(topology.n_sets)), kind="stable")
        owners = model.owners[order].astype(">i4")
        values = model.feature_weights[order].astype(">f8")
        bounds = offsets_of(np.bincount(model.sets, minlength=topology.n_sets)).tolist()
        self.array(classes.VECTORS, len(set_names))
        for number in set_names:
            first, stop = bounds[number : number + 2]
            body = owners[first:stop].tobytes() + values[first:stop].tobytes()
            self.begin(classes.INDEXED_VECTOR)
            self.block(f"iii{len(body)}s", 1, stop - first, stop - first, body)
            self.end()
            self.block("i", 0)
            self.end()
        self.numbers(classes.DOUBLES, model.biases[list(set_names)])
        self.numbers(classes.BOOLEANS, np.zeros(len(set_names)))  # No set is frozen.
        self.numbers(classes.DOUBLES, np.where(np.array(rows) == topology.start, 0, -np.inf))  # Initial weights.
        self.numbers(classes.DOUBLES, np.append(model.final, 0)[rows])  # The 0 is for a start of its own.
        self.end()

    def crf(self) -> None:
        states, set_names = write_states(self._model.topology, self._model.recipe.default_label)
        self.begin(classes.CRF, _CRF)
        self.block("i", 1)
        self._pipe()
        self.nulls()  # The output pipe.
        for factory in classes.LATTICE_FACTORIES:
            self.begin(factory)
            self.block("i", 1)
            self.end()
        self.end()
        self.block("i", 1)
        self.refer(_FEATURES, _LABELS)
        self._states(list(states.values()))
        self._factors(list(states), set_names)
        self.nulls()  # No selection of features, for the whole model or for any set.
        self.array(classes.SELECTIONS, len(set_names))
        self.nulls(len(set_names))
        self._list(0)  # No feature inducers.
        self.end()
        self.block("iiii", 0, 0, -1, 0)
        self.end()


def _encode(model: Model, uuids: bool) -> list[bytearray]:
    recipe = model.recipe
    if len(model.conjunctions):
        raise _unfit("it has induced conjunctions of features; train it without `feature_induction`")
    if recipe.count_repeats:
        raise _unfit("its features have counts or values, and Mallet's are binary; train a CRF on the mallet format")
    if recipe.vector_rules or recipe.context_window or recipe.bioes:
        remedy = 'train it with `vectors="none"`, `context="none"` and `bioes=False`'
        raise _unfit(f"it has word vectors, document context or BIOES inside; {remedy}")
    makes_features = recipe.layout.format != "mallet" or recipe.template or recipe.first_field_only
    if makes_features:
        model = replace(model, features=_as_printed(model.features))
    writer = _CrfWriter(for_mallet_decoder(model), uuids)
    writer.crf()
    if makes_features:
        notice = "Mallet cannot make this model's features; give it what 'crftag features -m MODEL --no-labels' prints"
        warnings.warn(notice, CrftagWarning, stacklevel=1)
    return [writer.data]


def encode_2_0(model: Model) -> list[bytearray]:
    """A model's file for Mallet 2.0. Raises ModelError if Mallet cannot represent it."""
    return _encode(model, uuids=False)


def encode_2_1(model: Model) -> list[bytearray]:
    """The same for Mallet 2.1, whose objects have a UUID where those of 2.0 have a VMID."""
    return _encode(model, uuids=True)
