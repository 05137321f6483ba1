"""States, transitions and the weight sets that score them.

A state is the last n labels, numbered as in `kernels.crf.chain`. A transition leaves a source, which is a state or
the default model's start. A weight set is a label n-gram: for order k, the label and the k before it. Sets are numbered
order by order, then as numbers in base `n_labels`.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError, OptionError
from crftag.kernels.arrays import Flags, Ints

START = "<start>"


def check_size(n_labels: int, orders: tuple[int, ...]) -> None:
    """Refuse a topology past the limits, before any table is built."""
    if n_labels > limits.LABELS:
        raise LimitError(f"{n_labels:,} labels, and the limit is {limits.LABELS:,}; check the label column")
    if orders[-1] > limits.ORDER or n_labels ** (orders[-1] + 1) > limits.TRANSITIONS:
        raise LimitError(
            f"order {orders[-1]} with {n_labels} labels is past the limit of order {limits.ORDER} and "
            f"{limits.TRANSITIONS:,} transitions; lower `orders`"
        )


@dataclass(frozen=True, eq=False)
class Topology:
    """The shape of a model.

    Mallet's model starts in the state of all `start_label`, and has a bias and features on each of `orders`. The
    default model has a start of its own (`start_label` is None), features on order 0 and a bias on order 1.
    """

    labels: tuple[str, ...]
    orders: tuple[int, ...]  # Those that have features, ascending.
    start_label: int | None
    permitted: Flags  # [a, b]: a state may hold b right after a.
    connected: Flags  # [a, b]: a transition emits b after a; within `permitted`. The last row is the start's.

    def __post_init__(self) -> None:
        check_size(len(self.labels), self.orders)
        if self.start_label is not None and not self.states[self.start]:
            name = self.labels[self.start_label]
            raise OptionError(
                f"order {self.history} starts in the state {name},{name}, which the patterns rule out; "
                "permit that pair or choose another `default_label`"
            )

    @property
    def is_mallet(self) -> bool:
        """Whether this is Mallet's model, rather than the default one."""
        return self.start_label is not None

    @property
    def n_labels(self) -> int:
        return len(self.labels)

    @property
    def history(self) -> int:
        """How many labels a state remembers."""
        return max(1, self.orders[-1])

    @property
    def n_states(self) -> int:
        return int(self.n_labels**self.history)

    @property
    def n_groups(self) -> int:
        """The groups of states that differ only in their last label."""
        return self.n_states // self.n_labels

    @property
    def n_sources(self) -> int:
        """The sources: the states, and the start if it is not one of them."""
        return self.n_states if self.is_mallet else self.n_states + 1

    @property
    def start(self) -> int:
        """The source that a sequence's first token leaves."""
        if self.start_label is None:
            return self.n_states
        return sum(self.start_label * self.n_labels**k for k in range(self.history))

    @cached_property
    def states(self) -> Flags:
        """Which states exist."""
        exists = np.ones(self.n_labels, bool)
        for _ in range(self.history - 1):
            exists = (exists.reshape(-1, self.n_labels, 1) & self.permitted).ravel()
        return exists

    @cached_property
    def allowed(self) -> Flags:
        """[source, label]: which transitions exist."""
        allowed = self.states[:, None] & np.tile(self.connected[:-1], (self.n_groups, 1))
        return allowed if self.is_mallet else np.vstack([allowed, self.connected[-1]])

    @property
    def set_orders(self) -> tuple[int, ...]:
        """The orders that have weight sets, with or without features."""
        return self.orders if self.is_mallet else (0, 1)

    @cached_property
    def set_offsets(self) -> list[int]:
        """The first set of each of `set_orders`, then the number of sets."""
        sizes = [(self.n_sources if k == self.history else self.n_labels**k) * self.n_labels for k in self.set_orders]
        return [0, *accumulate(sizes)]

    @property
    def n_sets(self) -> int:
        return self.set_offsets[-1]

    @cached_property
    def sets(self) -> Ints:
        """[position in `set_orders`, source * n_labels + label]: the sets that each transition adds up."""
        transitions = np.arange(self.n_sources * self.n_labels, dtype=np.int32)
        return np.stack([first + transitions % (stop - first) for first, stop in pairwise(self.set_offsets)])

    @property
    def feature_sets(self) -> Ints:
        """The rows of `sets` that may have features."""
        return self.sets[[self.set_orders.index(k) for k in self.orders]]

    @cached_property
    def used(self) -> Flags:
        """Which sets some transition uses."""
        return np.bincount(self.sets[:, self.allowed.ravel()].ravel(), minlength=self.n_sets) > 0

    @cached_property
    def biased(self) -> Flags:
        """Which sets have a bias to learn."""
        biased = self.used.copy()
        if not self.is_mallet:
            biased[: self.n_labels] = False  # Order 0.
        return biased

    def _labels_of(self, number: int, count: int) -> tuple[str, ...]:
        """The `count` labels that a number spells in base `n_labels`. Numbers past those begin with the start."""
        if number >= self.n_labels**count:
            return (START, *self._labels_of(number - self.n_labels**count, count - 1))
        return tuple(self.labels[number // self.n_labels**k % self.n_labels] for k in reversed(range(count)))

    def state_labels(self, source: int) -> tuple[str, ...]:
        """The labels that a source remembers, oldest first."""
        return self._labels_of(source, self.history)

    def set_labels(self, number: int) -> tuple[str, ...]:
        """The n-gram of a weight set."""
        position = bisect_right(self.set_offsets, number) - 1
        return self._labels_of(number - self.set_offsets[position], self.set_orders[position] + 1)
