"""Train the model from labelled documents."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from documents import Document
from gazetteer import write_gazetteer
from lexis import Lexis
from mixture import mixture
from tokens import OUTSIDE, RULES, Story, story_of
from vectors import N_DIMENSIONS, write_vectors

from crftag.containers.corpus import Corpus, with_only
from crftag.crf.model import Model
from crftag.features.word_vectors import OWN, VectorRule
from crftag.kernels.arrays import Flags, Floats, Longs
from crftag.parallel.workers import Workers
from crftag.store.files import save_model
from crftag.training.problem import occurrences
from crftag.training.run import Training

TEMPLATE = Path(__file__).parent / "english.template"
SETTINGS = {"context": "document", "partial": True, "algorithm": "sgd", "gaussian_variance": 0.15}

_PASSES = 2
_MIN_COUNT = 3
_FEATURES = 110_000  # With the vectors and the gazetteer, these stay within 16 MB.
_USES_POWER = 0.3  # A small weight matters more on a common feature, though others can then stand in for it.
_LEAST_WEIGHT = 0.02
_OUTSIDE_HANDICAP = 0.2  # A name whose odds are spread over types and boundaries would too often lose to no name.
_VOTE_WEIGHT = 3.0  # Below the usual, since a model of this much text is seldom helped by overruling it.
_VECTOR_RULES = [
    *(VectorRule(OWN, step, N_DIMENSIONS, 6.0 if step == 0 else 3.0) for step in range(-3, 4)),
    *(VectorRule(OWN, step, N_DIMENSIONS, 6.0 if step == 0 else 3.0, if_capitalised=True) for step in (-1, 0, 1)),
]


class View(NamedTuple):
    """What one of the averaged models may see."""

    share: float
    hidden_rules: tuple[str, ...]  # Of the template.


# One model would explain most names by the word itself, and learn too little from the rest to find new ones. So it is
# averaged with one that lacks the word (Sutton, Sindelar and McCallum, "Reducing Weight Undertraining in
# Structured Discriminative Learning", 2006).
_VIEWS = [View(0.6, ()), View(0.4, ("Uw", "Ul", "Up3", "Ue2", "Ue3", "Ue4"))]


def write_stories(stories: list[Story], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for story in stories:
            file.write(f"-DOCSTART-\t{OUTSIDE}\n\n")
            for sentence in story:
                file.write("".join(f"{word}\t{label}\n" for word, label in sentence) + "\n")


def _useful_features(corpus: Corpus, rough: Model) -> Flags:
    """The features of a corpus that matter most to a model of it."""
    n_features = len(corpus.features)
    owners = corpus.features.find(rough.features.strings)[rough.owners]
    squares = np.bincount(owners, np.square(rough.feature_weights), n_features)
    uses = occurrences(corpus.tokens, n_features, np.ones(len(corpus), np.float32))
    kept = np.zeros(n_features, bool)
    kept[np.argsort(-squares * uses**_USES_POWER, kind="stable")[:_FEATURES]] = True
    return kept


def _fit_view(training: Training, corpus: Corpus, useful: Flags, view: View) -> Model:
    is_shown = np.array([name.partition(":")[0] not in view.hidden_rules for name in corpus.features.to_list()])
    model, _ = training.fit(replace(corpus, tokens=with_only(corpus.tokens, useful & is_shown)), iterations=_PASSES)
    return model


def _weights_as_in(whole: Model, part: Model) -> Floats:
    """The weights of `part`, in the places that they have in `whole`, with zeros between."""

    def keys(model: Model) -> Longs:
        features = whole.features.find(model.features.strings).astype(np.int64)
        return features[model.owners] * whole.topology.n_sets + model.sets

    _, places, sources = np.intersect1d(keys(whole), keys(part), return_indices=True)
    feature_weights = np.zeros_like(whole.feature_weights)
    feature_weights[places] = part.feature_weights[sources]
    return np.concatenate([feature_weights, part.biases, part.final])


def _finished(model: Model) -> Model:
    """Without its slightest weights, and with the grammar and the rules that split its text."""
    is_vector = np.isin(model.owners, model.vector_ids)
    model = model.keeping(is_vector | (np.abs(model.feature_weights) >= _LEAST_WEIGHT))
    recipe = replace(model.recipe, splitting=RULES.settings(), english_patterns=True, vote_weight=_VOTE_WEIGHT)
    weights = model.weights.copy()
    weights[len(model.sets) + model.labels.index(OUTSIDE)] -= _OUTSIDE_HANDICAP  # The bias of that label's set.
    return replace(model, recipe=recipe, weights=weights)


def train(work: Path) -> Model:
    """A rough fit chooses the features. Weights that were only pruned would no longer suit each other."""
    tables = {"lexicon": [work / "g.tsv"], "vectors": work / "vectors.bin"}
    with Workers(None) as workers:
        training = Training(workers, format="conll", template=TEMPLATE, min_count=_MIN_COUNT, **tables, **SETTINGS)
        corpus = training.read(work / "train.conll")
        training.reader.recipe = replace(training.reader.recipe, vector_rules=_VECTOR_RULES)
        rough, _ = training.fit(corpus, iterations=_PASSES)
        useful = _useful_features(corpus, rough)
        weights = sum(view.share * _weights_as_in(rough, _fit_view(training, corpus, useful, view)) for view in _VIEWS)
    return _finished(replace(rough, weights=weights))


def build(corpora: dict[str, list[Document]], lexis: Lexis, folder: Path, work: Path) -> None:
    """Write english.crf in `work`. `folder` has the lists of names."""
    stories = mixture({name: list(map(story_of, documents)) for name, documents in corpora.items()}, folder)
    write_vectors(stories, lexis, work / "vectors.bin")
    write_gazetteer(folder, work / "g.tsv")
    write_stories(stories, work / "train.conll")
    save_model(train(work), work / "english.crf")
