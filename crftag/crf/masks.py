"""Label choices for each token: pins, partial labels and the windows of span confidence."""

from collections.abc import Sequence

import numpy as np

from crftag.crf.topology import Topology
from crftag.kernels.arrays import Flags, Ints, padded
from crftag.kernels.crf.chain import Masks
from crftag.kernels.crf.support import first_dead_end

FREE = "?"
EITHER = "|"


def choices_in(field: str, labels: Sequence[str] = ()) -> list[str]:
    """The labels that a label field names: none for `?`, each of `A|B`, or the field itself if it is in `labels`."""
    if field == FREE:
        return []
    if field in labels:
        return [field]
    return [label for label in field.split(EITHER) if label] or [field]


def allowed_by(fields: Sequence[str], labels: Sequence[str]) -> Flags:
    """[field, label]: whether the field allows the label. Names that are not in `labels` allow nothing."""
    numbers = {label: number for number, label in enumerate(labels)}
    allowed = np.zeros((len(fields), len(labels)), bool)
    for row, field in zip(allowed, fields):
        if field == FREE:
            row[:] = True
        else:
            row[[numbers[label] for label in choices_in(field, labels) if label in numbers]] = True
    return allowed


def only_labels(allowed: Flags) -> Ints:
    """For each row of `allowed`, the one label that it allows, or -1."""
    return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), -1).astype(np.int32)


def make_masks(allowed: Flags, choices: Ints) -> Masks:
    """Masks under which token t may take the labels in row `choices[t]` of `allowed`."""
    rows = np.full((len(allowed) + 1, padded(allowed.shape[1])), -np.inf, np.float32)
    rows[0, : allowed.shape[1]] = 0  # The kernels' own choice, which allows every label.
    rows[1:, : allowed.shape[1]][allowed] = 0
    return Masks(rows.ravel(), choices + np.int32(1))


def no_masks(n_labels: int) -> Masks:
    return make_masks(np.zeros((0, n_labels), bool), np.zeros(0, np.int32))


def dead_end(topology: Topology, allowed: Flags, choices: Ints) -> int:
    """The first token of one sequence that no path can reach under these choices, or -1."""
    scratch = np.zeros((2, topology.n_labels), np.uint8)
    return first_dead_end(
        topology.connected.view(np.uint8), topology.n_labels, allowed.view(np.uint8), choices, scratch
    )
