"""A trained model: everything needed to tag, and no data or training state."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.crf.topology import Topology
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Flags, Floats, Ints, Longs, offsets_of
from crftag.kernels.crf.conjoin import WINDOW


@dataclass(frozen=True, eq=False)
class Model:
    """Feature f has the weights `starts[f]` up to `starts[f + 1]`, and weight k belongs to the set `sets[k]`."""

    topology: Topology
    features: Alphabet
    starts: Longs  # [feature + 1]
    sets: Ints  # [feature weight]. Ascending within each feature.
    weights: Floats  # The features' weights, then a bias for each set, then a final weight for each state.
    recipe: Recipe = field(default_factory=Recipe)
    conjunctions: Ints = field(default_factory=lambda: np.zeros((0, 3), np.int32))
    """Sorted rows (a, b, c): a token gets the feature c where the terms a and b of `kernels.crf.conjoin` hold."""
    origin: Mapping[str, Any] = field(default_factory=dict)  # How it was trained, or what it was read from.

    @property
    def labels(self) -> tuple[str, ...]:
        return self.topology.labels

    @property
    def feature_weights(self) -> Floats:
        return self.weights[: len(self.sets)]

    @property
    def biases(self) -> Floats:
        return self.weights[len(self.sets) : len(self.sets) + self.topology.n_sets]

    @property
    def final(self) -> Floats:
        return self.weights[len(self.sets) + self.topology.n_sets :]

    @property
    def owners(self) -> Ints:
        """The feature of each of `feature_weights`."""
        return np.repeat(np.arange(len(self.features), dtype=np.int32), np.diff(self.starts))

    @cached_property
    def vector_ids(self) -> Ints:
        """The number of each feature of the recipe's vectors, or -1 for one that has no weights left."""
        vectors = self.recipe.vectors
        return np.zeros(0, np.int32) if vectors is None else self.features.find(vectors.names)

    @property
    def n_weights(self) -> int:
        """Weights that training sets. For Mallet's model this is Mallet's count, which leaves out the final ones."""
        topology = self.topology
        n_final = 0 if topology.is_mallet else topology.n_states
        return len(self.sets) + int(topology.biased.sum()) + n_final

    def keeping(self, kept: Flags) -> "Model":
        """The model with only the chosen `feature_weights`, and without the features that are then of no use."""
        counts = np.bincount(self.owners[kept], minlength=len(self.features))
        alive = counts > 0
        conjunctions = self.conjunctions[alive[self.conjunctions[:, 2]]]
        features, places = np.divmod(conjunctions[:, :2], WINDOW)
        alive[features] = True  # A conjunction needs its terms, even those with no weights.
        numbers = np.cumsum(alive, dtype=np.int32) - 1
        return replace(
            self,
            features=self.features.subset(alive),
            starts=offsets_of(counts[alive]),
            sets=self.sets[kept],
            weights=np.concatenate([self.feature_weights[kept], self.biases, self.final]),
            conjunctions=np.column_stack([numbers[features] * WINDOW + places, numbers[conjunctions[:, 2]]]),
        )
