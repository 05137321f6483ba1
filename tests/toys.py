"""Random models and input as files, small enough to enumerate every path."""

from dataclasses import replace

import numpy as np
import pytest

from crftag.formats.layout import LayoutOptions
from crftag.reading.settings import make_recipe
from crftag.store.files import save_model
from tests import naive

CASES = pytest.mark.parametrize(("orders", "seed"), [(o, k) for o in (None, (1,), (0, 1, 2)) for k in range(4)])


class Toy:
    """Odd seeds rule out transitions. Seed 2 has real-valued features, and seed 3 the conjunction f5 of f0 and f1."""

    def __init__(self, folder, orders, seed, lengths=(1, 4, 2, 5)):
        self.rng = np.random.default_rng(seed)
        self.valued = seed == 2
        model = naive.random_model(self.rng, orders, restricted=seed % 2)
        self.typed = naive.random_sequences(self.rng, lengths, 5, self.valued)
        self.sequences = self.typed
        if self.valued:
            model = replace(model, recipe=make_recipe(LayoutOptions("crfsuite")))
        if seed == 3:
            model = replace(model, conjunctions=np.array([[4, 1, 5]], np.int32))
            self.typed[-1][0].update({0: 1.0, 1: 1.0})
            self.sequences = [[t | {5: 1.0} if {0, 1} <= set(t) else t for t in part] for part in self.typed]
        self.model = model
        self.twin = naive.Twin(model)
        self.path = folder / "toy.crf"
        save_model(model, self.path)

    def names(self, path):
        return [self.model.labels[label] for label in path]

    def any_paths(self):
        """A possible path for each sequence."""
        return [self.rng.choice(list(self.twin.paths(sequence))) for sequence in self.sequences]

    def write(self, labels=None):
        """The sequences as a file, with a label column if `labels` holds a list for each."""
        text = ""
        for s, sequence in enumerate(self.typed):
            for t, token in enumerate(sequence):
                label = [labels[s][t]] if labels else []
                if self.valued:
                    text += "\t".join([*(label or ["O"]), "unknown", *(f"f{k}:{v}" for k, v in token.items())]) + "\n"
                else:
                    text += " ".join(["unknown", *(f"f{k}" for k in token), *label]) + "\n"
            text += "\n"
        path = self.path.with_name("toy.txt")
        path.write_bytes(text.encode())
        return path
