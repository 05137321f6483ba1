"""Score models on labelled data that they were not trained on."""

from collections.abc import Sequence

import numpy as np

from crftag.containers.corpus import Corpus
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.evaluation import score
from crftag.kernels.arrays import Ints
from crftag.parallel.workers import Workers


def gold_in(corpus: Corpus, labels: Sequence[str]) -> tuple[Ints, list[str]]:
    """The corpus's labels as indexes into a list of `labels` and then any others, and that list."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys([*labels, *corpus.label_names]))}
    gold = np.array([numbers[label] for label in corpus.label_names], np.int32)[corpus.labels]
    return gold, list(numbers)


def best_labels(model: Model, corpus: Corpus, workers: Workers) -> Ints:
    """Each token's label on the best path. The corpus must number its features as the model does."""
    return np.concatenate(Decoder(model).over(corpus.tokens, workers, lambda lattices: lattices.best().labels[0]))


def held_out_score(corpus: Corpus, workers: Workers, model: Model) -> float:
    """Entity F1, or accuracy if the labels are not spans. The corpus must number its features as the model does."""
    predicted = best_labels(model, corpus, workers)
    gold, names = gold_in(corpus, model.labels)
    starts = corpus.tokens.sequence_starts
    return score(gold, predicted, starts, names, model.recipe.default_label).headline
