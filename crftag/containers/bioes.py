"""BIOES inside a model whose data is BIO.

Such a model has two more labels for a type: S, a B that ends its entity, and E, an I that does. Each BIO path is then
exactly one path of the model, provided that no entity is left unfinished at the end of a sequence.
"""

from collections.abc import Sequence

import numpy as np

from crftag.containers.spans import Scheme
from crftag.kernels.arrays import Flags, Floats, Ints

ENDING_ROLES = {"B": "S", "I": "E"}
"""What each role becomes on an entity's last token."""


class OuterLabels:
    """The labels that people give and get, for a model's inner ones. They are the same unless `bioes`."""

    def __init__(self, inner: Sequence[str], outside: str, bioes: bool) -> None:
        self.differ = bioes
        self.may_end: Flags = np.ones(len(inner), bool)
        """For each inner label, whether a sequence may end with it."""
        outer = list(inner)
        if bioes:
            scheme = Scheme(inner, outside)
            for role, ending_role in ENDING_ROLES.items():
                for label in np.flatnonzero(scheme.roles == ending_role).tolist():
                    outer[label] = scheme.label(role, scheme.types[scheme.type_of[label]])
            is_split = np.isin(scheme.type_of, scheme.type_of[scheme.roles == "E"])
            self.may_end = ~(is_split & np.isin(scheme.roles, list(ENDING_ROLES)))
        numbers = {name: number for number, name in enumerate(dict.fromkeys(outer))}
        self.names = tuple(numbers)
        self.of_inner: Ints = np.array([numbers[name] for name in outer], np.int32)

    def labels(self, inner: Ints) -> Ints:
        """The outer label for each of these."""
        return self.of_inner.take(inner) if self.differ else inner

    def marginals(self, inner: Floats) -> Floats:
        """[token, outer label], from [token, inner label]."""
        if not self.differ:
            return inner
        sums = np.zeros((len(inner), len(self.names)), np.float32)
        for label, outer in enumerate(self.of_inner.tolist()):
            sums[:, outer] += inner[:, label]
        return np.minimum(sums, 1, out=sums)
