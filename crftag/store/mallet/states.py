"""Mallet's list of named states and transitions as a `Topology`, and back.

Mallet names a state or a weight set by joining its labels with commas. Labels may hold commas too, so a name is
never split: it is looked up among the names that the labels can make.

A transition is numbered as in `Topology.sets`: its state's row times the number of labels, plus its label.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import ModelError, quote
from crftag.crf.topology import Topology, check_size
from crftag.kernels.arrays import Flags, Ints, Longs
from crftag.store.checked import checked_topology

_OWN_START = "<start after {}>"  # The name of the default model's start. It carries the default label.
_BYTES_PER_LABEL = 100  # Of a state's name and its list of labels, besides the label's text, roughly.


class State(NamedTuple):
    """A state, and an item for each transition out of it."""

    name: str
    destinations: Sequence[str]
    labels: Sequence[str]
    sets: Sequence[Ints] | Ints  # The numbers of the weight sets that the transition adds up.


class Structure(NamedTuple):
    """What a file's states amount to, and how their numbers map to the topology's."""

    topology: Topology
    default_label: str
    rows: Longs  # The topology's row for each of the file's states.
    sources: Longs  # The file's set for each of the topology's, or -1.


def _require(condition: object) -> None:
    if not condition:
        raise ModelError(
            "the CRF's states are not those that SimpleTagger builds; the file is damaged or from another program"
        )


def _names(labels: Sequence[str], history: int) -> list[str]:
    """The name of every state that remembers `history` labels, by row."""
    check_size(len(labels), (history,))
    size = len(labels) ** history * history * (_BYTES_PER_LABEL + max(map(len, labels)))
    limits.require_memory(size, "naming the model's states", "use a model of lower order")
    return [",".join(run) for run in product(labels, repeat=history)]


def _start(name: str, labels: Sequence[str]) -> tuple[str | None, int]:
    """The label that the start state repeats, and how often. The default model's start has none."""
    for label in labels:
        count = (len(name) + 1) // (len(label) + 1)
        if 0 < count <= limits.ORDER and name == ",".join([label] * count):
            return label, count
    return None, 1


def _orders(state: State, run: Sequence[str], set_names: Sequence[str]) -> tuple[int, ...]:
    """The order of each set of a state's first transition, whose labels are `run`."""
    order_of = {",".join(run[-1 - k :]): k for k in range(len(run))}
    orders = tuple(order_of.get(set_names[number], -1) for number in state.sets[0][: len(run) + 1])
    _require(orders and orders[0] >= 0 and list(orders) == sorted(set(orders)))
    return orders


def _label_pairs(rows: Longs, transitions: Longs, n_labels: int, history: int) -> tuple[Flags, Flags]:
    """`Topology.permitted` and `Topology.connected`, as the states and transitions that exist imply them."""
    sources, emitted = np.divmod(transitions, n_labels)
    from_own_start = sources == n_labels**history
    last_labels = np.where(from_own_start, n_labels, sources % n_labels)
    connected = np.zeros((n_labels + 1, n_labels), bool)
    connected[last_labels, emitted] = True
    if history == 1:  # A state then holds no pair.
        return np.ones((n_labels, n_labels), bool), connected
    permitted = connected[:-1].copy()
    for age in range(history - 1):  # A row's digits, in base `n_labels`, are its state's labels.
        later = rows // n_labels**age % n_labels
        earlier = rows // n_labels ** (age + 1) % n_labels
        permitted[earlier, later] = True
    return permitted, connected


def _set_sources(states: Sequence[State], topology: Topology, transitions: Longs) -> Longs:
    """The file's set for each of the topology's, or -1. Transitions that share a set must do so in the file too."""
    n_orders = len(topology.orders)
    _require(all(len(sets) == n_orders for state in states for sets in state.sets))
    theirs = np.concatenate([sets for state in states for sets in state.sets]).reshape(-1, n_orders).T
    ours = topology.sets[:, transitions]  # Both are [order, transition].
    sources = np.full(topology.n_sets, -1)
    sources[ours] = theirs
    _require(theirs.min() >= 0 and np.array_equal(sources[ours], theirs))
    return sources


def read_states(states: Sequence[State], start: int, alphabet: Sequence[str], set_names: Sequence[str]) -> Structure:
    """The topology of a file's states. Labels that Mallet met after it built the states are left out."""
    start_name = states[start].name
    default, history = _start(start_name, alphabet)
    own_start = [start_name] if default is None else []  # A state that is no run of labels.
    runs = dict(zip(_names(alphabet, history), product(alphabet, repeat=history))) | dict.fromkeys(own_start, ())
    _require(len({state.name for state in states} & runs.keys()) == len(states))
    _require(all(len(s.destinations) == len(s.labels) == len(s.sets) <= len(alphabet) for s in states))
    present = {label for state in states for label in runs[state.name]}
    labels = tuple(label for label in alphabet if label in present)
    _require(labels and any(state.labels for state in states))
    number_of = {label: number for number, label in enumerate(labels)}
    names = _names(labels, history)
    row_of = {name: row for row, name in enumerate(names + own_start)}

    rows = np.array([row_of[state.name] for state in states])
    transitions = np.repeat(rows * len(labels), [len(state.labels) for state in states])
    transitions += [number_of[label] for state in states for label in state.labels]
    destinations = [row_of[name] for state in states for name in state.destinations]
    _require(np.array_equal(destinations, transitions % len(names)))
    permitted, connected = _label_pairs(rows, transitions, len(labels), history)
    if default is None:
        start_label = None
        default = next((label for label in labels if _OWN_START.format(label) == start_name), "O")
    else:
        start_label = number_of[default]
        connected[-1] = connected[start_label]

    first = next(state for state in states if state.labels)
    orders = _orders(first, [*(runs[first.name] or [first.name]), first.labels[0]], set_names)
    topology = checked_topology(labels, orders, start_label, permitted, connected)
    # The topology was inferred from parts of the file, so it must now account for the whole.
    _require(topology.history == history and topology.set_orders == orders)
    _require(np.array_equal(np.sort(transitions), np.flatnonzero(topology.allowed)))
    _require(topology.states.sum() + len(own_start) == len(states))
    return Structure(topology, default, rows, _set_sources(states, topology, transitions))


def _set_names(topology: Topology, transitions: Longs, start_name: str) -> dict[int, str]:
    """A distinct name for each weight set that the transitions use, in order of first use."""
    names: dict[int, str] = {}
    taken = set()
    for transition, sets in zip(transitions.tolist(), topology.sets[:, transitions].T.tolist()):
        for order, number in zip(topology.set_orders, sets):
            if number in names:
                continue
            row, label = divmod(transition, topology.n_labels)
            before = topology.state_labels(row) if row < topology.n_states else (start_name,)
            name = ",".join([*before, topology.labels[label]][-1 - order :])
            while name in taken:  # A label with a comma can have the name of a pair.
                name += "'"
            names[number] = name
            taken.add(name)
    return names


def write_states(topology: Topology, default_label: str) -> tuple[dict[int, State], dict[int, str]]:
    """The state for each row that exists, and the name of each weight set that is used, in the file's order."""
    n_labels = topology.n_labels
    start_name = _OWN_START.format(default_label)
    names = _names(topology.labels, topology.history)
    rows = np.flatnonzero(topology.states).tolist()
    if not topology.is_mallet:
        names.append(start_name)
        rows.append(topology.start)
    row_of = {names[row]: row for row in rows}
    for row in rows:
        if row_of[names[row]] != row:
            raise ModelError(
                f"Mallet cannot represent this model: two of its states would both be named {quote(names[row])}; "
                "rename the labels that hold commas"
            )
    transitions = np.flatnonzero(topology.allowed)
    set_names = _set_names(topology, transitions, start_name)
    renumbered = np.zeros(topology.n_sets, np.int32)
    renumbered[list(set_names)] = np.arange(len(set_names))
    states = {}
    for row in rows:
        first, stop = np.searchsorted(transitions, [row * n_labels, (row + 1) * n_labels])
        leaving = transitions[first:stop]
        states[row] = State(
            name=names[row],
            destinations=[names[destination] for destination in (leaving % topology.n_states).tolist()],
            labels=[topology.labels[label] for label in (leaving % n_labels).tolist()],
            sets=renumbered[topology.sets[:, leaving].T],
        )
    return states, set_names
