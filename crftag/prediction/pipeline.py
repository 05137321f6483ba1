"""Labels for rows of input, with their probabilities and under their pins."""

from typing import NamedTuple

import numpy as np

from crftag.base.errors import quote
from crftag.containers.alphabet import Alphabet
from crftag.crf.decoder import Decoder, Paths
from crftag.crf.masks import FREE, allowed_by, choices_in, dead_end, make_masks
from crftag.crf.topology import Topology
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Doubles, Flags, Floats, Ints
from crftag.kernels.crf.scores import Tokens


class Pins(NamedTuple):
    """Token t may take the labels in `allowed[choices[t]]`."""

    allowed: Flags
    choices: Ints


class Prediction(NamedTuple):
    """Probabilities are conditional on the pins, and are empty unless asked for."""

    paths: Paths
    probabilities: Doubles  # [sequence, rank]
    marginals: Floats  # [token, label]

    @property
    def labels(self) -> Ints:
        best: Ints = self.paths.labels[0]
        return best

    @property
    def confidences(self) -> Floats:
        """The marginal of each token's label."""
        return self.marginals[np.arange(len(self.labels)), self.labels]


def read_pins(rows: Rows, labels: tuple[str, ...]) -> Pins:
    """The pins in the rows' label column, where `?` is free and `A|B` is a choice."""
    alphabet = Alphabet()
    choices, fields, known = alphabet.add(rows.labels), alphabet.to_list(), set(labels)
    for number, field in enumerate(fields):
        for name in choices_in(field, labels):
            if name not in known:
                message = f"the pin {quote(name)} is not a label of the model; give a label, A|B, or {FREE} for any"
                raise rows.error(message, int((choices == number).argmax()))
    return Pins(allowed_by(fields, labels), choices)


def _require_paths(topology: Topology, rows: Rows, paths: Paths, pins: Pins | None) -> None:
    for s in np.flatnonzero(paths.scores[:, 0] == -np.inf)[:1]:
        first, stop = rows.sequence_starts[s : s + 2]
        allowed, choices = pins or (np.ones((1, topology.n_labels), bool), np.zeros(len(rows), np.int32))
        token = dead_end(topology, allowed, choices[first:stop])
        message = "the model's restrictions allow no label here; train it with fewer"
        if pins:
            message = f"this pin is impossible: the model allows no path to it; change it, or one before it, to {FREE}"
        raise rows.error(message, first + token if token >= 0 else stop - 1)


def predict(
    decoder: Decoder,
    rows: Rows,
    tokens: Tokens,
    n_best: int = 1,
    probabilities: bool = False,
    posterior: bool = False,
    pins: Pins | None = None,
) -> Prediction:
    """The best paths for `tokens`, the features of `rows`, or with `posterior` the likeliest label of each token."""
    topology, lattices = decoder.model.topology, decoder.lattices(tokens)
    masks = make_masks(*pins) if pins else None
    paths = lattices.best(n_best, masks)
    _require_paths(topology, rows, paths, pins)
    if not (probabilities or posterior):
        return Prediction(paths, np.zeros((0, n_best)), np.zeros((0, topology.n_labels), np.float32))
    marginals, log_z = lattices.posteriors(masks)
    if posterior:
        labels = marginals.argmax(axis=1).astype(np.int32)
        only = make_masks(np.eye(topology.n_labels, dtype=bool), labels)
        paths = Paths(labels[None], lattices.best(1, only).scores)
    return Prediction(paths, np.exp(np.minimum(paths.scores - log_z[:, None], 0)), marginals)
