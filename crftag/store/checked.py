"""Build a `Model` from what a file holds. Kernels trust a model, so everything that they index with is checked here.

A reader calls `checked_topology`, `checked_features` and `model_from_weights`. Each raises `Impossible`, which
`store.files` reports as a damaged file.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import ModelError
from crftag.containers.alphabet import Alphabet
from crftag.crf.model import Model
from crftag.crf.topology import Topology, check_size
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Bytes, Flags, Longs, offsets_of
from crftag.kernels.crf.conjoin import WINDOW

Integers = NDArray[np.integer[Any]]
Reals = NDArray[np.floating[Any]]


class Impossible(ValueError):
    """Contents that no whole file has. The message is a clause that names the part."""


def require(condition: object, part: str) -> None:
    if not condition:
        raise Impossible(f"impossible {part}")


def require_below(numbers: Integers, bound: int, part: str) -> None:
    """Require whole numbers from 0 up to, but not including, `bound`."""
    require(numbers.dtype.kind in "iu", part)
    if numbers.size:
        require(int(numbers.max()) < bound and (numbers.dtype.kind == "u" or numbers.min() >= 0), part)


def _is_text(label: object) -> bool:
    """Whether a label can be printed. JSON can spell half a surrogate pair, and UTF-8 cannot."""
    return type(label) is str and label.encode(errors="replace").decode() == label


def checked_topology(
    labels: Sequence[str],
    orders: Sequence[int],
    start_label: int | None = None,
    permitted: Flags | None = None,
    connected: Flags | None = None,
) -> Topology:
    """The `Topology` with these fields. By default it has a start of its own, and any label may follow any other."""
    n_labels = len(labels)
    require(n_labels and all(map(_is_text, labels)) and len(set(labels)) == n_labels, "labels")
    require(orders and all(type(order) is int and order >= 0 for order in orders), "orders")
    require(list(orders) == sorted(set(orders)), "orders")
    if start_label is None:
        require(orders[-1] <= 1, "start")
    else:
        require(type(start_label) is int and 0 <= start_label < n_labels, "start")
    check_size(n_labels, tuple(orders))
    if permitted is None:
        permitted = np.ones((n_labels, n_labels), bool)
    if connected is None:
        connected = np.ones((n_labels + 1, n_labels), bool)
    require(permitted.shape == (n_labels, n_labels) and connected.shape == (n_labels + 1, n_labels), "transitions")
    require((connected[:-1] <= permitted).all(), "transitions")
    require(start_label is None or (connected[-1] == connected[start_label]).all(), "transitions")
    return Topology(tuple(labels), tuple(orders), start_label, permitted, connected)


def checked_features(text: Bytes, lengths: NDArray[Any], part: str = "features") -> Alphabet:
    """The names that stand end to end in `text`, with these lengths in bytes. They must be distinct, and UTF-8."""
    require(text.dtype == np.uint8 and len(text) <= limits.FEATURE_BYTES, part)
    require_below(lengths, len(text) + 1, part)
    require(lengths.sum() == len(text), part)
    try:
        names = Alphabet.from_arrays(text, lengths)
    except ModelError:
        raise Impossible(f"one of its {part} is listed twice") from None
    require(names.is_text(), part)
    return names


def checked_model(
    topology: Topology,
    features: Alphabet,
    starts: Longs,
    sets: Integers,
    weights: Reals,
    recipe: Recipe,
    conjunctions: Integers,
    origin: Mapping[str, Any],
) -> Model:
    """The `Model` with these fields, which are laid out as it has them. `starts` comes from `offsets_of`."""
    require(len(starts) == len(features) + 1 and starts[-1] == len(sets), "weight counts")
    highest_with_features = topology.set_orders.index(topology.orders[-1])
    require_below(sets, topology.set_offsets[highest_with_features + 1], "sets")
    in_order = np.ones(len(sets) + 1, bool)  # [weight]: it is its feature's first, or has a later set than the last.
    in_order[1:-1] = sets[1:] > sets[:-1]
    in_order[starts] = True
    require(in_order.all(), "sets")

    require(len(weights) == len(sets) + topology.n_sets + topology.n_states, "weights")
    require(weights.min() >= -limits.WEIGHT and weights.max() <= limits.WEIGHT, "weights")  # NaN fails both.

    require_below(conjunctions, WINDOW * len(features), "conjunctions")
    triples = conjunctions.astype(np.int32).reshape(-1, 3)
    first_terms, _, results = triples.T
    require((np.diff(first_terms) >= 0).all() and (results < len(features)).all(), "conjunctions")
    return Model(
        topology=topology,
        features=features,
        starts=starts,
        sets=sets.astype(np.int32),
        weights=weights.astype(np.float32, copy=False),
        recipe=recipe,
        conjunctions=triples,
        origin=origin,
    )


def model_from_weights(
    topology: Topology,
    features: Alphabet,
    *,
    owners: Integers,
    sets: Integers,
    values: Reals,
    biases: Reals,
    final: Reals,
    recipe: Recipe,
    read_from: str,
) -> Model:
    """The model of another tool's weights.

    Args:
        topology: From `checked_topology`. It numbers the weight sets.
        features: From `checked_features`.
        owners: [weight] The feature that has the weight. Weights may come in any order.
        sets: [weight] The set that the weight is in. A feature has at most one weight in each.
        values: [weight]
        biases: [set] Added wherever the set applies, whatever the features.
        final: [state] Added for ending in the state.
        recipe: How input becomes features.
        read_from: The name of the file's kind in `base.model_files`.
    """
    require(len(owners) == len(sets) == len(values), "weights")
    require(len(biases) == topology.n_sets and len(final) == topology.n_states, "weights")
    require_below(owners, len(features), "feature numbers")
    require_below(sets, topology.n_sets, "sets")
    owners = owners.astype(np.int64)
    order = np.argsort(owners * topology.n_sets + sets.astype(np.int32, copy=False), kind="stable")
    return checked_model(
        topology,
        features,
        starts=offsets_of(np.bincount(owners, minlength=len(features))),
        sets=sets[order],
        weights=np.concatenate([values[order], biases, final]),
        recipe=recipe,
        conjunctions=np.zeros(0, np.int32),
        origin={"read_from": read_from},
    )
