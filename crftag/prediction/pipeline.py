"""The one way from rows to labels, which every command and the API take, for files, lists and raw text."""

from typing import NamedTuple

import numpy as np

from crftag.base.errors import quote
from crftag.containers.alphabet import Alphabet
from crftag.context.featurising import featurise
from crftag.context.votes import Votes
from crftag.crf.decoder import Paths
from crftag.crf.masks import FREE, allowed_by, choices_in, dead_end, make_masks
from crftag.crf.model import Model
from crftag.features.featuriser import Featuriser
from crftag.formats.layout import LayoutOptions
from crftag.formats.rows import Rows, first_of
from crftag.kernels.arrays import Doubles, Flags, Floats, Ints
from crftag.kernels.crf.scores import Tokens
from crftag.prediction.deciding import AdjustedLattices, Decider, outer_labels
from crftag.reading.label_column import Known
from crftag.reading.reader import Reader


class Pins(NamedTuple):
    """Token t may take the labels in `allowed[choices[t]]`."""

    allowed: Flags  # [choice, inner label]
    choices: Ints  # [token]


class Prediction(NamedTuple):
    """Labels are outer ones. Probabilities are conditional on the pins, and are empty unless asked for."""

    tokens: Tokens  # The features that were used.
    lattices: AdjustedLattices  # For further questions, which are in inner labels.
    inner_labels: Ints  # [token]: those of the best path.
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


def reader_for(model: Model, options: LayoutOptions, encoding: str = "utf-8", prompt: bool = False) -> Reader:
    """A reader of input to a model: files that are laid out as its training data was, unless `options` say not."""
    known = Known(outer_labels(model).names, Featuriser(model.recipe, model.features))
    return Reader(model.recipe, options, encoding, known, prompt)


class Pipeline:
    """A model, ready to label rows. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._decider = Decider(model)
        self.decoder = self._decider.decoder
        self._outer = self._decider.outer
        self.labels = self._outer.names
        """The labels that people give and get."""
        self._featuriser = Featuriser(model.recipe, model.features)

    def predict(
        self,
        rows: Rows,
        n_best: int = 1,
        probabilities: bool = False,
        posterior: bool = False,
        pinned: bool = False,
        mallet_ranking: bool = False,
        votes: Votes | None = None,
    ) -> Prediction:
        """The `n_best` paths of each sequence or, with `posterior`, the likeliest label of each token.

        If `pinned`, only the paths that obey the rows' labels exist: `?` is free and `A|B` is a choice. `votes`
        are added to the scores of some tokens' inner labels, for these questions and all later ones.
        """
        n_labels = len(self.labels)
        featured = featurise(self._featuriser, rows)
        lattices = self._decider.lattices(featured)
        if votes is not None:
            lattices.add_votes(votes, lattices.best())
        pins = self._read_pins(rows) if pinned else None
        masks = make_masks(*pins) if pins else None
        paths = lattices.best(n_best, masks, mallet_ranking)
        if (sequence := first_of(paths.scores[:, 0] == -np.inf)) is not None:
            raise self._no_path(rows, sequence, pins)
        inner_labels = paths.labels[0]
        paths = Paths(self._outer.labels(paths.labels), paths.scores)
        if not (probabilities or posterior):
            no_marginals = np.zeros((0, n_labels), np.float32)
            return Prediction(featured.tokens, lattices, inner_labels, paths, np.zeros((0, n_best)), no_marginals)
        inner_marginals, log_z = lattices.posteriors(masks)
        marginals = self._outer.marginals(inner_marginals)
        if posterior:
            labels = marginals.argmax(axis=1).astype(np.int32)
            only_those = make_masks(np.eye(n_labels, dtype=bool)[:, self._outer.of_inner], labels)
            paths = Paths(labels[None], lattices.best(1, only_those).scores)
        path_probabilities = np.exp(np.minimum(paths.scores - log_z[:, None], 0))
        return Prediction(featured.tokens, lattices, inner_labels, paths, path_probabilities, marginals)

    def _read_pins(self, rows: Rows) -> Pins:
        labels = self.labels
        distinct = Alphabet()
        choices = distinct.add(rows.labels)
        fields = distinct.to_list()
        for number, field in enumerate(fields):
            if unknown := [name for name in choices_in(field, labels) if name not in labels]:
                cause = f"the pin {quote(unknown[0])} is not a label of the model"
                raise rows.error(f"{cause}; give a label, A|B, or {FREE} for any", int((choices == number).argmax()))
        return Pins(allowed_by(fields, labels).take(self._outer.of_inner, axis=1), choices)

    def _no_path(self, rows: Rows, sequence: int, pins: Pins | None) -> Exception:
        """The error for a sequence that has no path, at the first token that none can reach."""
        topology = self.model.topology
        first, stop = rows.sequence_starts[sequence : sequence + 2]
        allowed, choices = pins or Pins(np.ones((1, topology.n_labels), bool), np.zeros(len(rows), np.int32))
        token = dead_end(topology, allowed, choices[first:stop])
        message = "the model's restrictions allow no label here; train it with fewer"
        if pins:
            message = f"this pin is impossible: the model allows no path to it; change it, or one before it, to {FREE}"
        return rows.error(message, first + token if token >= 0 else stop - 1)
