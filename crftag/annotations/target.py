"""What annotations are read for, which decides how their text is cut and their labels are spelt."""

from typing import NamedTuple

from crftag.containers.spans import Coding, Scheme, prefix_scheme
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.prediction.deciding import outer_labels


class Target(NamedTuple):
    recipe: Recipe
    model: Model | None = None  # Whose scheme the labels take. Without one they are BIO.
    learning: bool = False  # A span may then join sentences. In scoring, that would tell the model where it is.

    def scheme(self) -> tuple[Scheme, Coding]:
        if self.model is None:
            return prefix_scheme(self.recipe.default_label), "IOB2"
        scheme = Scheme(outer_labels(self.model).names, self.recipe.default_label)
        return scheme, "IOB2" if self.recipe.bioes else scheme.coding(self.model.topology.connected)
