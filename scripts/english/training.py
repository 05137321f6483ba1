"""Train the model from labelled documents."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from documents import Document
from gazetteer import write_gazetteer
from mixture import mixture
from tokens import OUTSIDE, Story, story_of
from vectors import N_DIMENSIONS, write_word_tables

from crftag.containers.corpus import Corpus, with_only
from crftag.crf.model import Model
from crftag.features.word_vectors import OWN, VectorRule
from crftag.parallel.workers import Workers
from crftag.store.files import save_model
from crftag.training.problem import occurrences
from crftag.training.run import Training

TEMPLATE = Path(__file__).parent / "english.template"
SETTINGS = {"context": "document", "partial": True, "algorithm": "sgd", "gaussian_variance": 0.3}

_ROUGH_PASSES = 2
_PASSES = 4
_MIN_COUNT = 3
_FEATURES = 150_000  # With the tables of words, these fill 16 MB.
_USES_POWER = 0.3  # A small weight matters more on a common feature, though others can then stand in for it.
_LEAST_WEIGHT = 0.02
_VECTOR_RULES = [
    *(VectorRule(OWN, step, N_DIMENSIONS, 2.0) for step in (-2, -1, 1, 2)),
    VectorRule(OWN, 0, N_DIMENSIONS, 4.0),
    VectorRule(OWN, 0, N_DIMENSIONS, 4.0, if_capitalised=True),
]


def write_stories(stories: list[Story], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for story in stories:
            file.write(f"-DOCSTART-\t{OUTSIDE}\n\n")
            for sentence in story:
                file.write("".join(f"{word}\t{label}\n" for word, label in sentence) + "\n")


def _with_useful_features(corpus: Corpus, rough: Model) -> Corpus:
    """The corpus with only the features that matter most to a model of it."""
    n_features = len(corpus.features)
    owners = corpus.features.find(rough.features.strings)[rough.owners]
    squares = np.bincount(owners, np.square(rough.feature_weights), n_features)
    uses = occurrences(corpus.tokens, n_features, np.ones(len(corpus), np.float32))
    kept = np.zeros(n_features, bool)
    kept[np.argsort(-squares * uses**_USES_POWER, kind="stable")[:_FEATURES]] = True
    return replace(corpus, tokens=with_only(corpus.tokens, kept))


def _finished(model: Model) -> Model:
    """Without its slightest weights, and with the grammar. Its tokens came from the usual rules, all folded."""
    is_vector = np.isin(model.owners, model.vector_ids)
    model = model.keeping(is_vector | (np.abs(model.feature_weights) >= _LEAST_WEIGHT))
    return replace(model, recipe=replace(model.recipe, splitting={"unfolded": ""}, english_patterns=True))


def train(work: Path) -> Model:
    """Fit twice, first to choose the features. Weights that were only pruned would no longer suit each other."""
    tables = {"lexicon": [work / "w.tsv", work / "g.tsv"], "vectors": work / "vectors.bin"}
    with Workers(None) as workers:
        training = Training(workers, format="conll", template=TEMPLATE, min_count=_MIN_COUNT, **tables, **SETTINGS)
        corpus = training.read(work / "train.conll")
        training.reader.recipe = replace(training.reader.recipe, vector_rules=_VECTOR_RULES)
        rough, _ = training.fit(corpus, iterations=_ROUGH_PASSES)
        model, _ = training.fit(_with_useful_features(corpus, rough), iterations=_PASSES)
    return _finished(model)


def build(corpora: dict[str, list[Document]], folder: Path, work: Path) -> None:
    """Write english.crf in `work`. `folder` has the lists of names."""
    stories = {name: list(map(story_of, documents)) for name, documents in corpora.items()}
    sentences = [sentence for corpus in stories.values() for story in corpus for sentence in story]
    write_word_tables(sentences, work / "vectors.bin", work / "w.tsv")
    write_gazetteer(folder, work / "g.tsv")
    write_stories(mixture(stories, folder), work / "train.conll")
    save_model(train(work), work / "english.crf")
