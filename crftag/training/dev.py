"""Score a model in training as `eval` would: with its votes, and in the data's own labels."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from crftag.containers.corpus import Corpus
from crftag.context.featurising import Featured
from crftag.crf.model import Model
from crftag.evaluation import score
from crftag.parallel.workers import Workers
from crftag.prediction.deciding import Decider
from crftag.training.heldout import gold_in


def dev_score(
    corpus: Corpus, parts: Sequence[Featured], unmarked: Collection[str], workers: Workers, model: Model
) -> float:
    """Entity F1, or accuracy if the labels are not spans. `parts` are the corpus's sequences, in order.

    The `unmarked` types are not scored, unless this data marks them.
    """
    decider = Decider(model)
    inner = np.concatenate(workers.map(lambda part: decider.lattices(part).best().labels[0], parts))
    gold, names = gold_in(corpus, decider.outer.names)
    predicted = decider.outer.labels(inner)
    scores = score(gold, predicted, corpus.tokens.sequence_starts, names, model.recipe.default_label)
    classes = {name: counts for name, counts in scores.classes.items() if counts.support or name not in unmarked}
    return replace(scores, classes=classes).headline
