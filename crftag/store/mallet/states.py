"""Mallet's list of named states and transitions as a `Topology`, and back.

Mallet names a state or a weight set by joining its labels with commas. Labels may hold commas too, so a name is
never split: it is looked up among the names that the labels can make.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import ModelError, quote
from crftag.crf.topology import Topology, check_size
from crftag.kernels.arrays import Ints, Longs

_OWN_START = "<start after {}>"


class State(NamedTuple):
    """A state, and an item for each transition out of it."""

    name: str
    destinations: Sequence[str]
    labels: Sequence[str]
    sets: Sequence[Ints] | Ints  # The numbers of the weight sets that the transition adds up.


class Shape(NamedTuple):
    """What a file's states amount to."""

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
    check_size(len(labels), (history,))
    size = len(labels) ** history * history * (100 + max(map(len, labels)))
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


def read_states(states: Sequence[State], start: int, alphabet: Sequence[str], set_names: Sequence[str]) -> Shape:
    """The topology of a file's states. Labels that Mallet met after it built the states are left out."""
    default, history = _start(states[start].name, alphabet)
    runs = dict(zip(_names(alphabet, history), product(alphabet, repeat=history)))
    if default is None:
        runs[states[start].name] = ()
    _require(len({state.name for state in states} & runs.keys()) == len(states))
    _require(all(len(s.destinations) == len(s.labels) == len(s.sets) <= len(alphabet) for s in states))
    present = {label for state in states for label in runs[state.name]}
    labels = tuple(label for label in alphabet if label in present)
    n, number_of = len(labels), {label: number for number, label in enumerate(labels)}
    _require(n and any(state.labels for state in states))
    names = _names(labels, history)
    row_of = {name: row for row, name in enumerate(names + [states[start].name] * (default is None))}

    rows = np.array([row_of[state.name] for state in states])
    cells = np.repeat(rows * n, [len(state.labels) for state in states])
    cells += [number_of[label] for state in states for label in state.labels]
    _require(np.array_equal([row_of[name] for state in states for name in state.destinations], cells % len(names)))
    connected = np.zeros((n + 1, n), bool)
    connected[np.where(cells < len(names) * n, cells // n % n, n), cells % n] = True
    permitted = connected[:-1] | (history == 1)
    for k in range(history - 1):
        permitted[rows // n ** (k + 1) % n, rows // n**k % n] = True
    if default is not None:
        connected[-1] = connected[number_of[default]]

    first = next(state for state in states if state.labels)
    orders = _orders(first, [*(runs[first.name] or [first.name]), first.labels[0]], set_names)
    topology = Topology(labels, orders, None if default is None else number_of[default], permitted, connected)
    _require(topology.history == history and topology.set_orders == orders)
    _require(np.array_equal(np.sort(cells), np.flatnonzero(topology.allowed)))
    _require(topology.states.sum() + (default is None) == len(states))
    _require(all(len(sets) == len(orders) for state in states for sets in state.sets))
    theirs = np.concatenate([sets for state in states for sets in state.sets]).reshape(-1, len(orders)).T
    sources = np.full(topology.n_sets, -1)
    sources[topology.sets[:, cells]] = theirs
    _require(theirs.min() >= 0 and np.array_equal(sources[topology.sets[:, cells]], theirs))
    if default is None:
        default = next((label for label in labels if _OWN_START.format(label) == states[start].name), "O")
    return Shape(topology, default, rows, sources)


def write_states(topology: Topology, default_label: str) -> tuple[dict[int, State], dict[int, str]]:
    """The state for each row that exists, and the name of each weight set that is used, in the file's order."""
    n, names = topology.n_labels, _names(topology.labels, topology.history)
    rows = np.flatnonzero(topology.states).tolist()
    if topology.start_label is None:
        names.append(_OWN_START.format(default_label))
        rows.append(topology.start)
    row_of = {names[row]: row for row in rows}
    for row in rows:
        if row_of[names[row]] != row:
            raise ModelError(
                f"Mallet cannot represent this model: two of its states would both be named {quote(names[row])}; "
                "rename the labels that hold commas"
            )
    cells = np.flatnonzero(topology.allowed)
    uses = topology.sets[:, cells].T
    set_names: dict[int, str] = {}
    taken = set[str]()
    for cell, sets in zip(cells.tolist(), uses.tolist()):
        for order, number in zip(topology.set_orders, sets):
            if number not in set_names:
                run = topology.state_labels(cell // n) if cell < topology.n_states * n else names[-1:]
                name = ",".join([*run, topology.labels[cell % n]][-1 - order :])
                while name in taken:
                    name += "'"
                set_names[number] = name
                taken.add(name)
    renumbered = np.zeros(topology.n_sets, np.int32)
    renumbered[list(set_names)] = np.arange(len(set_names))
    states = {}
    for row in rows:
        own = slice(*np.searchsorted(cells, [row * n, row * n + n]))
        destinations = [names[cell % topology.n_states] for cell in cells[own].tolist()]
        emitted = [topology.labels[cell % n] for cell in cells[own].tolist()]
        states[row] = State(names[row], destinations, emitted, renumbered[uses[own]])
    return states, set_names
