"""A model in words and tables, and all its weights as text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from crftag.base.terminal import WIDTH, clipped, safe_json, table, width, wrapped
from crftag.containers.printing import decimals, json_strings, text_of
from crftag.containers.strings import pack, take
from crftag.crf.model import Model
from crftag.crf.topology import Topology
from crftag.features.word_vectors import term_name
from crftag.formats.layout import NO_COLUMN
from crftag.formats.table import LAST
from crftag.kernels.arrays import Doubles, Floats, Ints, offsets_of, ranges
from crftag.kernels.text.interning import Strings

END = "<end>"

_LARGEST_TABLE = 3200  # In cells: about 56 labels, which take several screens.
_EXTREMES = 20  # The weights shown at each end of a larger table.
# The most columns for a name.
_COLUMN_NAME_WIDTH = 20
_ROW_NAME_WIDTH = 30
_TITLE_NAME_WIDTH = 50
_SPACING = 2  # Before each column of a table.
_DUMPED_AT_ONCE = 1 << 16  # Lines, which bounds the memory that a dump takes.


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.8g}"
    return str(value)


def _settings(values: Mapping[str, Any]) -> list[list[str]]:
    """A name and a value for each that is set."""
    return [[name.replace("_", " "), _shown(value)] for name, value in values.items() if value not in (None, "", [])]


def _kind(model: Model) -> str:
    topology = model.topology
    if not topology.is_mallet:
        return "features on labels, and a weight for each pair of labels"
    if model.recipe.count_repeats and topology.orders == (0,):
        return "counted features on labels, and a weight for each label"
    return f"Mallet's, with features on the orders {_shown(topology.orders)}"


def _overview(model: Model) -> list[str]:
    topology = model.topology
    recipe = model.recipe
    layout = recipe.layout
    sizes = {
        "kind": _kind(model),
        "labels": f"{topology.n_labels:,}",
        "transitions": f"{topology.allowed.sum():,}",
        "features": f"{len(model.features):,}",
        "induced_features": f"{len(model.conjunctions):,}" if len(model.conjunctions) else None,
        "weights": f"{model.n_weights:,}",
    }
    reading = {
        "format": layout.format,
        "token_column": layout.token_column,
        "label_column": "last" if layout.label_column == LAST else layout.label_column,
        "sequence_column": None if layout.sequence_column == NO_COLUMN else layout.sequence_column,
        "label_key": layout.label_key,
        "header": list(layout.header),
        "default_label": recipe.default_label,
        "feature_set": recipe.feature_set,
        "template_rules": len(recipe.template.splitlines()) or None,
        "lexicons": recipe.lexicon_names,
        "context_window": recipe.context_window or None,
        "scheme": "BIO, with BIOES inside" if recipe.bioes else None,
        "vectors": list(dict.fromkeys(rule.source for rule in recipe.vectors.rules)) if recipe.vectors else None,
    }
    lines = ["Model", *table(_settings(sizes), "<<", 2), "", "Input", *table(_settings(reading), "<<", 2)]
    origin = dict(model.origin)
    options = origin.pop("options", None)
    if facts := _settings(origin):
        lines += ["", "Training", *table(facts, "<<", 2)]
    if isinstance(options, dict):
        lines += ["", "Options", *wrapped([f"{name.replace(' ', '-')} {text}" for name, text in _settings(options)])]
    return [*lines, "", "Labels", *wrapped(model.labels)]


def _transition_weights(model: Model) -> Doubles:
    """[row, label, then the end]: the score of each step without features, or NaN where there is no such step."""
    topology = model.topology
    steps = model.biases[topology.sets].sum(axis=0, dtype=np.float64).reshape(topology.allowed.shape)
    ends = np.full(topology.n_sources, np.nan)
    ends[: topology.n_states][topology.states] = model.final[topology.states]
    return np.column_stack([np.where(topology.allowed, steps, np.nan), ends])


def _transitions(model: Model) -> list[str]:
    """The table of transition weights, or its extremes if it is too large."""
    weights = _transition_weights(model)
    rows = np.flatnonzero(~np.isnan(weights).all(axis=1)).tolist()
    if len(rows) * weights.shape[1] > _LARGEST_TABLE:
        return _extreme_transitions(model.topology, weights)
    return _transition_table(model.topology, weights, rows)


def _extreme_transitions(topology: Topology, weights: Doubles) -> list[str]:
    targets = [*topology.labels, END]
    ranked = np.argsort(-weights, axis=None)[: np.count_nonzero(~np.isnan(weights))]  # NaN sorts last.
    highest = ranked[:_EXTREMES]
    lowest = ranked[_EXTREMES:][-_EXTREMES:]
    cells = []
    for transition in np.concatenate([highest, lowest]).tolist():
        row, target = divmod(transition, len(targets))
        cells.append([f"{weights[row, target]:.3f}", " > ".join([*topology.state_labels(row), targets[target]])])
    return ["Highest and lowest transition weights (--dump gives all)", *table(cells, "><", indent=2)]


def _transition_table(topology: Topology, weights: Doubles, rows: list[int]) -> list[str]:
    """These rows of the table, cut into strips of columns that fit the page. Each strip repeats the rows' names."""
    names = ["", *(clipped(" ".join(topology.state_labels(row)), _ROW_NAME_WIDTH) for row in rows)]
    room = WIDTH - _SPACING - max(map(width, names))
    strips = [[names]]
    used = 0
    for target, column_weights in zip([*topology.labels, END], weights[rows].T):
        column = [clipped(target, _COLUMN_NAME_WIDTH)]
        column += ["." if np.isnan(weight) else f"{weight:.2f}" for weight in column_weights]
        size = _SPACING + max(map(width, column))
        if used and used + size > room:
            strips.append([names])
            used = 0
        strips[-1].append(column)
        used += size
    lines = ["Transition weights, from the row to the column (a dot is ruled out)"]
    for strip in strips:
        lines += [*table(list(zip(*strip)), "<" + ">" * (len(strip) - 1), indent=_SPACING), ""]
    return lines[:-1]


def _vector_strengths(model: Model) -> list[str]:
    """For each label and step, the length of the vectors' weights: about the most that they can add to its score."""
    vectors = model.recipe.vectors
    if vectors is None:
        return []
    known = model.vector_ids >= 0
    features = model.vector_ids[known]
    steps, step_of_feature = np.unique(vectors.steps, return_inverse=True)
    sizes = np.diff(model.starts)[features]
    weights = ranges(model.starts[features], sizes)
    squares = np.zeros((len(model.labels), len(steps)))
    cells = model.sets[weights] % len(model.labels), step_of_feature[known].repeat(sizes)
    np.add.at(squares, cells, np.square(model.weights[weights] * vectors.scales[known].repeat(sizes), dtype=float))
    rows = [[label, *(f"{length:.2f}" for length in row)] for label, row in zip(model.labels, np.sqrt(squares))]
    head = ["", *map(term_name, steps.tolist())]
    title = "Length of the weights on word vectors, by place from the token"
    return ["", title, *table([head, *rows], "<" + ">" * len(steps), indent=_SPACING)]


def _strongest(model: Model, top: int) -> list[str]:
    """For each label, its `top` largest feature weights, besides those of vectors."""
    weights = model.feature_weights
    label_of_weight = (model.sets % len(model.labels)).astype(np.uint16)  # NumPy sorts 16 bits in linear time.
    by_label = np.argsort(label_of_weight, kind="stable")
    if len(model.vector_ids):
        by_label = by_label[~np.isin(model.owners, model.vector_ids)[by_label]]
    bounds = offsets_of(np.bincount(label_of_weight[by_label], minlength=len(model.labels)))
    lines = []
    for number, label in enumerate(model.labels):
        own = by_label[bounds[number] : bounds[number + 1]]
        if len(own) > top:
            own = np.sort(own[np.argpartition(-weights[own], top)[:top]])
        cells = [_weight_cells(model, k) for k in own[np.argsort(-weights[own], kind="stable")].tolist()]
        lines += ["", f"Strongest features for {clipped(label, _TITLE_NAME_WIDTH)}"]
        lines += table(cells, "><<", indent=2) if cells else ["  none"]
    return lines


def _weight_cells(model: Model, number: int) -> list[str]:
    """A feature weight's value, its feature, and the labels that it must come after."""
    feature = model.features[int(np.searchsorted(model.starts, number, "right")) - 1]
    before = " ".join(model.topology.set_labels(int(model.sets[number]))[:-1])
    return [f"{model.feature_weights[number]:.3f}", feature, f"after {before}" if before else ""]


def describe(model: Model, top: int = 10) -> list[str]:
    """The lines that `inspect` prints, with the `top` largest feature weights of each label."""
    lines = [*_overview(model), "", *_transitions(model), *_vector_strengths(model)]
    if top:
        lines += _strongest(model, top)
    return lines


def _escaped(strings: Strings) -> Strings:
    """As in JSON, without the quotes."""
    data, starts, ends = json_strings(strings)
    return Strings(data, starts + np.uint32(1), ends - np.uint32(1))


def _set_names(topology: Topology, sets: Ints) -> Strings:
    distinct, places = np.unique(sets, return_inverse=True)
    return take(_escaped(pack([" ".join(topology.set_labels(number)) for number in distinct.tolist()])), places)


def _slices(count: int) -> Iterator[slice]:
    return (slice(first, first + _DUMPED_AT_ONCE) for first in range(0, count, _DUMPED_AT_ONCE))


def _dumped(kind: str, features: Strings | str, labels: Strings, weights: Floats) -> bytes:
    return safe_json(text_of(f"{kind}\t", features, "\t", labels, "\t", decimals(weights), "\n").tobytes())


def dump(model: Model) -> Iterator[bytes]:
    """Every weight, as lines of kind, feature, labels and weight, with tabs between. Names are escaped as in JSON."""
    topology = model.topology
    biased = np.flatnonzero(topology.biased | (topology.used & (model.biases != 0))).astype(np.int32)
    for part in _slices(len(biased)):
        yield _dumped("transition", "", _set_names(topology, biased[part]), model.biases[biased[part]])
    states = np.flatnonzero(topology.states)
    for part in _slices(len(states)):
        names = _escaped(pack([" ".join(topology.state_labels(state)) for state in states[part].tolist()]))
        yield _dumped("final", "", names, model.final[states[part]])
    owners = model.owners
    for part in _slices(len(owners)):
        features = _escaped(take(model.features.strings, owners[part]))
        yield _dumped("feature", features, _set_names(topology, model.sets[part]), model.feature_weights[part])
