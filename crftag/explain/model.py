"""A model in words and tables, and all its weights as text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from crftag.base.terminal import WIDTH, clipped, table, width, wrapped
from crftag.containers.printing import decimals, json_strings, text_of
from crftag.containers.strings import pack, take
from crftag.crf.model import Model
from crftag.crf.topology import Topology
from crftag.kernels.arrays import Bytes, Doubles, Ints, offsets_of
from crftag.kernels.text.interning import Strings

END = "<end>"

_TABLE_CELLS = 3200
_EXTREMES = 20
_NAME = 20
_CHUNK = 1 << 16


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return f"{value:.8g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)


def _settings(values: Mapping[str, Any]) -> list[list[str]]:
    return [[name.replace("_", " "), _shown(value)] for name, value in values.items() if value not in (None, "", [])]


def _overview(model: Model) -> list[str]:
    topology, recipe, origin = model.topology, model.recipe, dict(model.origin)
    kind = "features on labels, and a weight for each pair of labels"
    if recipe.count_repeats and topology.start_label is not None and topology.orders == (0,):
        kind = "counted features on labels, and a weight for each label"
    elif topology.start_label is not None:
        kind = f"Mallet's, with features on the orders {_shown(topology.orders)}"
    sizes = {
        "kind": kind,
        "labels": f"{topology.n_labels:,}",
        "transitions": f"{topology.allowed.sum():,}",
        "features": f"{len(model.features):,}",
        "induced_features": f"{len(model.conjunctions):,}" if len(model.conjunctions) else None,
        "weights": f"{model.n_weights:,}",
    }
    reading = {
        "format": recipe.format,
        "token_column": recipe.token_column,
        "label_column": "last" if recipe.label_column < 0 else recipe.label_column,
        "default_label": recipe.default_label,
        "feature_set": recipe.feature_set,
        "template_rules": len(recipe.template.splitlines()) or None,
        "lexicons": recipe.lexicon_names,
    }
    lines = ["Model", *table(_settings(sizes), "<<", 2), "", "Input", *table(_settings(reading), "<<", 2)]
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
    ends = np.full(topology.n_rows, np.nan)
    ends[: topology.n_states][topology.states] = model.final[topology.states]
    return np.column_stack([np.where(topology.allowed, steps, np.nan), ends])


def _transitions(model: Model) -> list[str]:
    """The table, cut into strips that fit the page, or its extremes if it is too large."""
    topology, weights = model.topology, _transition_weights(model)
    rows, targets = np.flatnonzero(~np.isnan(weights).all(axis=1)).tolist(), [*model.labels, END]
    if len(rows) * len(targets) > _TABLE_CELLS:
        cells = np.argsort(-weights, axis=None)[: np.count_nonzero(~np.isnan(weights))]
        extremes = np.concatenate([cells[:_EXTREMES], cells[_EXTREMES:][-_EXTREMES:]])
        listing = [
            [f"{weights[row, k]:.3f}", " > ".join([*topology.state_labels(row), targets[k]])]
            for row, k in (divmod(cell, len(targets)) for cell in extremes.tolist())
        ]
        return ["Highest and lowest transition weights (--dump gives all)", *table(listing, "><", 2)]
    names = ["", *(clipped(" ".join(topology.state_labels(row)), _NAME + 10) for row in rows)]
    room = WIDTH - 2 - max(map(width, names))
    strips, used = [[names]], 0
    for target, column in zip(targets, weights[rows].T):
        texts = [clipped(target, _NAME), *("." if np.isnan(weight) else f"{weight:.2f}" for weight in column)]
        size = 2 + max(map(width, texts))
        if used and used + size > room:
            strips, used = [*strips, [names]], 0
        strips[-1].append(texts)
        used += size
    lines = ["Transition weights, from the row to the column (a dot is ruled out)"]
    for strip in strips:
        lines += [*table(list(zip(*strip)), "<" + ">" * (len(strip) - 1), 2), ""]
    return lines[:-1]


def _strongest(model: Model, top: int) -> list[str]:
    weights, labels = model.feature_weights, (model.sets % len(model.labels)).astype(np.uint16)
    by_label = np.argsort(labels, kind="stable")
    bounds = offsets_of(np.bincount(labels, minlength=len(model.labels)))
    lines = []
    for k, label in enumerate(model.labels):
        own = by_label[bounds[k] : bounds[k + 1]]
        if len(own) > top:
            own = np.sort(own[np.argpartition(-weights[own], top)[:top]])
        cells = []
        for weight in own[np.argsort(-weights[own], kind="stable")]:
            feature = model.features[int(np.searchsorted(model.starts, weight, "right")) - 1]
            before = " ".join(model.topology.set_labels(int(model.sets[weight]))[:-1])
            cells.append([f"{weights[weight]:.3f}", feature, before and f"after {before}"])
        lines += [
            "",
            f"Strongest features for {clipped(label, 50)}",
            *(table(cells, "><<", 2) if cells else ["  none"]),
        ]
    return lines


def describe(model: Model, top: int = 10) -> list[str]:
    """The lines that `inspect` prints, with the `top` largest feature weights of each label."""
    return [*_overview(model), "", *_transitions(model), *(_strongest(model, top) if top else [])]


def _escaped(strings: Strings) -> Strings:
    data, starts, ends = json_strings(strings)
    return Strings(data, starts + np.uint32(1), ends - np.uint32(1))


def _set_names(topology: Topology, sets: Ints) -> Strings:
    distinct, places = np.unique(sets, return_inverse=True)
    return take(_escaped(pack([" ".join(topology.set_labels(number)) for number in distinct.tolist()])), places)


def dump(model: Model) -> Iterator[Bytes]:
    """Every weight, as lines of kind, feature, labels and weight, with tabs between. Names are escaped as in JSON."""
    topology, owners = model.topology, model.owners

    def chunks(count: int) -> Iterator[slice]:
        return (slice(first, first + _CHUNK) for first in range(0, count, _CHUNK))

    biased = np.flatnonzero(topology.biased | (topology.used & (model.biases != 0))).astype(np.int32)
    for part in chunks(len(biased)):
        sets = biased[part]
        yield text_of("transition\t\t", _set_names(topology, sets), "\t", decimals(model.biases[sets]), "\n")
    states = np.flatnonzero(topology.states)
    for part in chunks(len(states)):
        names = _escaped(pack([" ".join(topology.state_labels(state)) for state in states[part].tolist()]))
        yield text_of("final\t\t", names, "\t", decimals(model.final[states[part]]), "\n")
    for part in chunks(len(owners)):
        features, names = _escaped(take(model.features.strings, owners[part])), _set_names(topology, model.sets[part])
        yield text_of("feature\t", features, "\t", names, "\t", decimals(model.feature_weights[part]), "\n")
