"""Choose a model's labels and transitions from the data and the options."""

from collections.abc import Sequence

import numpy as np

from crftag.base.errors import OptionError
from crftag.containers.spans import Scheme
from crftag.crf.topology import Topology, check_size
from crftag.java.regex import compile_java
from crftag.kernels.arrays import Flags, Ints, Longs
from crftag.training.options import Options


def choose_labels(names: Sequence[str], options: Options, old: Topology | None) -> tuple[str, ...]:
    """Labels by first appearance, after those of an old model, or after the default label in Mallet's model."""
    first: tuple[str, ...] = ()
    if old:
        first = old.labels
    elif options.orders:
        first = (options.default_label,)
    labels = tuple(dict.fromkeys([*first, *names]))
    check_size(len(labels), old.orders if old else options.orders or (0,))
    return labels


def _matching(pattern: str, option: str, firsts: Sequence[str], seconds: Sequence[str]) -> Flags:
    try:
        matches = compile_java(pattern, set("".join([",", *firsts, *seconds]))).fullmatch
    except ValueError as error:
        raise OptionError(f"`{option}` is not a valid Java regular expression ({error}); correct it") from None
    return np.array([[matches(f"{a},{b}") is not None for b in seconds] for a in firsts])


def _pairs_seen(gold: Ints, sequence_starts: Longs, n_labels: int) -> Flags:
    """[a, b]: whether label b ever follows a. The last row is the start of a sequence."""
    previous = np.roll(gold, 1)
    previous[sequence_starts[:-1]] = n_labels
    known = (previous >= 0) & (gold >= 0)
    seen = np.zeros((n_labels + 1, n_labels), bool)
    seen[previous[known], gold[known]] = True
    return seen


def choose_topology(
    labels: tuple[str, ...], gold: Ints, sequence_starts: Longs, options: Options, old: Topology | None
) -> Topology:
    """The topology for `gold` label numbers, where -1 is unknown. An old model's is kept, and extended."""
    n = len(labels)
    orders = old.orders if old else options.orders or (0,)
    start = 0 if options.orders else None
    if old:
        start = old.start_label
    previous = [*labels, options.default_label if start is None else labels[start]]
    permitted = np.ones((n + 1, n), bool)
    if options.forbidden is not None:
        permitted &= ~_matching(options.forbidden, "forbidden", previous, labels)
    if options.allowed is not None:
        permitted &= _matching(options.allowed, "allowed", previous, labels)
    seen = _pairs_seen(gold, sequence_starts, n)
    connected = permitted.copy()
    if not options.fully_connected:
        connected &= seen | np.array([label == previous[-1] for label in previous])[:, None]
    ill_formed = np.zeros_like(seen)
    if options.well_formed and start is None:
        ill_formed = Scheme(labels, options.default_label).ill_formed(seen)
        connected &= seen | ~ill_formed
    if old:
        known = np.ix_([*range(old.n_labels), n], range(old.n_labels))
        # A pair that was only ruled out as ill-formed comes back if the new data uses it.
        connected[known] = permitted[known] & (old.connected | (seen & ill_formed)[known])
        permitted[: old.n_labels, : old.n_labels] &= old.permitted
        connected[:-1] &= permitted[:-1]
    return Topology(labels, orders, start, permitted[:-1], connected)
