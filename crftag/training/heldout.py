"""Score models on labelled data that they were not trained on."""

import numpy as np

from crftag.containers.corpus import Corpus, small_parts
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.evaluation import score
from crftag.parallel.workers import Workers


def held_out_score(corpus: Corpus, workers: Workers, model: Model) -> float:
    """Entity F1, or accuracy if the labels are not spans. The corpus must number its features as the model does."""
    decoder = Decoder(model)
    predicted = workers.map(lambda part: decoder.lattices(part).best().labels[0], small_parts(corpus.tokens))
    numbers = {label: number for number, label in enumerate(dict.fromkeys([*model.labels, *corpus.label_names]))}
    gold = np.array([numbers[label] for label in corpus.label_names], np.int32)[corpus.labels]
    starts, outside = corpus.tokens.sequence_starts, model.recipe.default_label
    return score(gold, np.concatenate(predicted), starts, list(numbers), outside).headline
