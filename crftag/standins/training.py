"""What `crf_learn` and `wapiti train` share."""

import math
from collections.abc import Iterable

from crftag.containers.corpus import Corpus
from crftag.features.featuriser import Featuriser
from crftag.formats.rows import Rows
from crftag.reading.collect import CorpusBuilder
from crftag.standins.input import for_features
from crftag.training.options import Options


def options_of(l1: float, l2: float, iterations: int | None, min_count: int = 1) -> Options:
    """The tools' model, in which a feature has a weight for every label, under l1 * |w| + l2 * w^2 / 2."""
    variance = 1 / l2 if l2 else math.inf
    return Options.of(
        l1=l1,
        gaussian_variance=variance,
        iterations=iterations,
        min_count=min_count,
        all_weights=True,
        well_formed=False,
        end_weights=False,
    )


def collect(parts: Iterable[Rows], featuriser: Featuriser, name: str) -> Corpus:
    builder = CorpusBuilder(featuriser)
    for rows in parts:
        builder.add(for_features(rows, featuriser.recipe.fields_are_features))
    return builder.corpus(name)
