"""Wapiti's model file: lines for the patterns, the labels, the observations and the weights that are not 0."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np

from crftag.base.errors import ModelError
from crftag.containers.alphabet import Alphabet
from crftag.containers.printing import integers, text_of
from crftag.containers.raw_bytes import as_bytes, as_text, bytes_of, pack_bytes, unpack_bytes
from crftag.containers.strings import buffer
from crftag.crf.model import Model
from crftag.features.dialects import WAPITI, bias_rule
from crftag.features.templates import Rule
from crftag.kernels.arrays import Doubles, Longs, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.store import chains
from crftag.store.checked import Impossible, require, require_below

LINES_APART = "lines_apart"
"""In a model's `origin`: it was trained with Wapiti's `me` option, under which each line is a sequence."""

# Older files lack the type, and the switch for that option.
_MODEL = re.compile(rb"#mdl#(?:(?P<type>[012])#)?(?P<count>\d{1,10})\n")
_READER = re.compile(rb"#rdr#(?P<count>\d{1,10})/\d+(?:/(?P<lines_apart>[01]))?\n")
_QUARK = re.compile(rb"#qrk#(?P<count>\d{1,10})\n")
_MEMM = b"1"
_NAMED_PADDING = 4  # Further from a sequence, Wapiti has one name for every place.
_REMEDY = "train it with 'crftag wapiti train', which follows Wapiti's rules"


def _listed(strings: Strings) -> bytes:
    return text_of(integers(strings.ends - strings.starts), ":", strings, ",\n").tobytes()


class _Lines:
    """A file's lines, read in turn. Observations are made of fields, so none holds a line end."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._bytes = buffer(data)
        self._starts = np.append(0, np.flatnonzero(self._bytes == ord("\n")) + 1)
        self._colons = np.append(np.flatnonzero(self._bytes == ord(":")), len(data))
        self._line = 0

    def header(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        found = pattern.match(self._data, self._starts[self._line])
        if found is None:
            raise Impossible("impossible header")
        self._line += 1
        return found

    def strings(self, header: re.Match[bytes], part: str) -> Strings:
        """As many lines of the form LENGTH:BYTES, as the header says."""
        count = int(header["count"])
        bounds = self._starts[self._line : self._line + count + 1]
        require(len(bounds) == count + 1, "file size")
        self._line += count
        starts = self._colons[np.searchsorted(self._colons, bounds[:-1])] + 1
        ends = bounds[1:] - len(",\n")
        require((starts <= ends).all(), part)
        strings = Strings(self._bytes, starts.astype(np.uint32), ends.astype(np.uint32))
        require(_listed(strings) == self._data[bounds[0] : bounds[-1]], part)
        return strings

    def weights(self, count: int) -> tuple[Longs, Doubles]:
        """The positions and values of the remaining lines, POSITION=VALUE, in hexadecimal or decimal."""
        try:
            words = self._data[self._starts[self._line] :].decode("ascii").replace("=", " ").split()
            require(len(words) == 2 * count and self._data.endswith(b"\n"), "file size")
            values = [float.fromhex(word) if "0x" in word else float(word) for word in words[1::2]]
            return np.array(list(map(int, words[::2])), np.int64), np.array(values)
        except Impossible:
            raise
        except (ValueError, OverflowError):
            raise Impossible("impossible weights") from None


def decode(data: bytes) -> Model:
    chains.require_room(data)
    require(len(data) < 1 << 32, "file size")
    if re.match(rb".*\r\n", data):
        data = data.replace(b"\r\n", b"\n")
    lines = _Lines(data)
    head = lines.header(_MODEL)
    reader = lines.header(_READER)
    patterns = list(map(as_text, unpack_bytes(lines.strings(reader, "patterns"))))
    labels = chains.checked_names(lines.strings(lines.header(_QUARK), "labels"), "labels")
    names = lines.strings(lines.header(_QUARK), "observations")
    positions, values = lines.weights(int(head["count"]))
    if head["type"] == _MEMM:
        raise ModelError("is a MEMM, and crftag reads only Wapiti's CRF and maxent models; train it as a CRF")

    runs = chains.weight_runs(names, len(labels))
    starts = offsets_of(runs.sizes)
    require_below(positions, int(starts[-1]), "weights")
    owners = np.searchsorted(starts, positions, "right") - 1
    weights = chains.Weights(owners, positions - starts[owners] + runs.first_sets[owners], values)
    if reader["lines_apart"] != b"1":
        recipe = chains.checked_recipe(WAPITI, patterns)
        features = chains.checked_names(names, "observations")
        return chains.chain_model(labels, features, weights, chains.bias_feature(features, recipe), recipe, "wapiti")
    if patterns:
        raise ModelError("has patterns and yet takes each line alone, which crftag does not read; train it as a CRF")
    require((runs.sizes == len(labels)).all(), "observations")
    fields = chains.checked_names(names._replace(starts=names.starts + np.uint32(len("u"))), "observations")
    model = chains.chain_model(labels, fields, weights, None, chains.recipe_of("", ""), "wapiti")
    return replace(model, origin={**model.origin, LINES_APART: True})


def _respelt(name: str) -> str:
    """A rule or a feature of crftag's or CRF++'s, with Wapiti's first letter and its names for the padding."""
    return name[0].lower() + re.sub(r"_B(?=[-+][1-4])", "_x", name[1:])


def _may_repeat(rules: tuple[Rule, ...]) -> bool:
    return any(one.literals[0].startswith(other.literals[0]) for one, other in permutations(rules, 2))


def _in_dialect(model: Model) -> Model:
    """The model with patterns from which Wapiti makes the same features."""
    recipe = model.recipe
    if recipe.dialect == WAPITI:
        return model
    if recipe.fields_are_features:
        raise chains.unfit("Wapiti", f"its features are not made by a template; {_REMEDY}")
    for rule in recipe.rules:
        if any(m.attribute.command != "x" or m.absolute or abs(m.row) > _NAMED_PADDING for m in rule.macros):
            raise chains.unfit("Wapiti", f"it would read the rule {rule} in another way; {_REMEDY}")
    if _may_repeat(recipe.rules) and not recipe.dialect:
        raise chains.unfit("Wapiti", f"it would count twice a feature that two rules make; {_REMEDY}")
    if any(recipe.layout.field_of(column) != column for column in recipe.columns):
        raise chains.unfit("Wapiti", f"its label is not in the last column; move it there, and {_REMEDY}")
    features = Alphabet(list(map(_respelt, model.features.to_list())))
    if len(features) < len(model.features):
        raise chains.unfit("Wapiti", f"it would spell two features alike; {_REMEDY}")
    template = "".join(f"{_respelt(str(rule))}\n" for rule in recipe.rules)
    return replace(model, features=features, recipe=chains.recipe_of(WAPITI, template))


def encode(model: Model) -> list[bytes]:
    """A model's file, with only the observations that have weights. Raises ModelError if Wapiti cannot hold it."""
    converted = _in_dialect(model)
    chains.require_plain_chain(model, "Wapiti")
    rules = converted.recipe.rules
    patterns = list(map(str, rules))
    model = converted.keeping(converted.feature_weights != 0)
    if model.biases.any():
        name = str(bias_rule(rules) or "b")
        if bias_rule(rules) is None:
            patterns.append(name)
        model = chains.with_bias_feature(model, name)
    _, positions = chains.positions_in_runs(model)
    weights = [f"{k}={w.hex()}\n" for k, w in zip(positions.tolist(), model.feature_weights.tolist()) if w]
    return [
        f"#mdl#2#{len(weights)}\n#rdr#{len(patterns)}/{max(model.recipe.columns, default=0)}/0\n".encode(),
        _listed(pack_bytes(list(map(as_bytes, patterns)))),
        f"#qrk#{len(model.labels)}\n".encode(),
        _listed(bytes_of(Alphabet(model.labels))),
        f"#qrk#{len(model.features)}\n".encode(),
        _listed(bytes_of(model.features)),
        "".join(weights).encode(),
    ]
